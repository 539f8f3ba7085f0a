//! `ocrtrain train-segmenter`

use anyhow::{Result, ensure};

use crate::cli::program::with_probe;
use crate::cli::run_monitor::Monitor;
use crate::cli::{interrupt, launcher, terminal};
use crate::{Event, StopReason, TrainSegmenterConfig};

/// Train or fine-tune a line finder on pages with PAGE or ALTO
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: TrainSegmenterConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        ensure!(launcher::processes() == 1, "train-segmenter runs in one process; start it without MPI");
        self.config.compute = with_probe(&self.config.compute);
        let mut monitor = Monitor::default();
        let summary = crate::train_segmenter(&self.config, |event| {
            monitor.show(event);
            if let Event::PagesPrepared(_) = event {
                interrupt::catch(&self.config.stop);
            }
        })?;
        summary.fields().iter().for_each(terminal::result);
        if summary.stop_reason == StopReason::Interrupted {
            return Err(interrupt::interrupted().into());
        }
        Ok(())
    }
}
