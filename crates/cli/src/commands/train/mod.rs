//! `ocrtrain train`

mod flags;
mod monitor;

use anyhow::{Context, Result};
use ocrtrain::{Event, Run, StopReason};
use ocrtrain_report::text;

use crate::interrupt::Signals;
use crate::{launcher, terminal};
pub use flags::Arguments;
use monitor::Monitor;

impl Arguments {
    pub fn run(self) -> Result<()> {
        launcher::launch(Run::new(self.config())?, train)
    }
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
