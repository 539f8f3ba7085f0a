//! `ocrtrain train`

mod flags;

use anyhow::{Result, ensure};

use crate::cli::run_monitor::Monitor;
use crate::cli::{interrupt, launcher, terminal};
use crate::{CrossValidation, Event, Notice, Run, StopReason};

pub use flags::Arguments;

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
    let mut monitor = Monitor::default();

    let summary = folds.train(|event| {
        if let Event::Notice(Notice::Fold { .. }) = event {
            monitor = Monitor::default();
        }
        monitor.show(event);
        if let Event::Prepared(_) = event {
            interrupt::catch(&stop);
        }
    })?;

    for field in summary.fields() {
        terminal::result(field);
    }
    if summary.eval_cer.is_none() {
        return Err(interrupt::interrupted().into());
    }
    Ok(())
}

/// Of several processes, only that of rank 0 prints.
fn train(run: Run, rank: usize) -> Result<()> {
    let config = run.config().clone();
    let stop = run.stop_handle();
    let mut monitor = Monitor::default();

    let summary = run.train(|event| {
        if rank == 0 {
            monitor.show(event);
        }
        // A signal is caught only while there is work to save. Before and after, it ends the process at once.
        match event {
            Event::Prepared(_) => interrupt::catch(&stop),
            Event::Stopped(StopReason::Interrupted) => {}
            Event::Stopped(_) | Event::Failed => interrupt::release(),
            _ => {}
        }
    })?;

    if rank == 0 {
        for field in summary.fields(&config) {
            terminal::result(field);
        }
    }
    if summary.stop_reason == StopReason::Interrupted {
        return Err(interrupt::interrupted().into());
    }
    Ok(())
}
