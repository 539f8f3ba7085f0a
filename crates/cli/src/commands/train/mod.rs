//! `ocrtrain train`

mod flags;
mod monitor;

use anyhow::{Context, Result, ensure};
use ocrtrain::{CrossValidation, Event, Notice, Run, StopReason};
use ocrtrain_report::text;

use crate::interrupt::Signals;
use crate::{launcher, terminal};
pub use flags::Arguments;
use monitor::Monitor;

impl Arguments {
    pub fn run(self) -> Result<()> {
        let config = self.config()?;
        if config.trains_every_fold() {
            return cross_validate(CrossValidation::new(config)?);
        }
        launcher::launch(Run::new(config)?, train)
    }
}

fn cross_validate(folds: CrossValidation) -> Result<()> {
    ensure!(launcher::processes() == 1, "--folds runs in one process; for several, give each run a --fold");
    let stop = folds.stop_handle();
    let signals = Signals::default();
    let mut caught = None;
    let mut monitor = Monitor::default();

    let summary = folds.train(|event| {
        if let Event::Notice(Notice::Fold { .. }) = event {
            monitor = Monitor::default();
        }
        monitor.show(event);
        if let Event::Prepared(_) = event {
            caught.get_or_insert_with(|| signals.catch(&stop).inspect_err(|_| stop.stop()));
        }
    })?;
    caught.transpose().context("cannot catch signals")?;

    for field in text::folds(&summary) {
        terminal::result(field);
    }
    if summary.eval_cer.is_none() {
        return Err(signals.interrupted().into());
    }
    Ok(())
}

/// Of several processes, only that of rank 0 prints.
fn train(run: Run, rank: usize) -> Result<()> {
    let config = run.config().clone();
    let stop = run.stop_handle();
    let signals = Signals::default();
    let mut caught = Ok(());
    let mut monitor = Monitor::default();

    let summary = run.train(|event| {
        if rank == 0 {
            monitor.show(event);
        }
        // A signal is caught only while there is work to save. Before and after, it ends the process at once.
        match event {
            Event::Prepared(_) => caught = signals.catch(&stop).inspect_err(|_| stop.stop()),
            Event::Stopped(StopReason::Interrupted) => {}
            Event::Stopped(_) | Event::Failed => signals.release(),
            _ => {}
        }
    })?;
    caught.context("cannot catch signals")?;

    if rank == 0 {
        for field in text::summary(&summary, &config) {
            terminal::result(field);
        }
    }
    if summary.stop_reason == StopReason::Interrupted {
        return Err(signals.interrupted().into());
    }
    Ok(())
}
