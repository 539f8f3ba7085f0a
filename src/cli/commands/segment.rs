//! `ocrtrain segment`

use anyhow::{Result, ensure};
use ocrtrain_job::phrases::count;

use crate::SegmentConfig;
use crate::cli::page_monitor::PageMonitor;
use crate::cli::program::with_probe;

/// Find the regions, lines and reading order of pages, and write them as PAGE or ALTO
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: SegmentConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.config.compute = with_probe(&self.config.compute);
        let mut monitor = PageMonitor::default();
        let failures = crate::segment(&self.config, move |event| monitor.show(event))?;
        ensure!(failures == 0, "{} could not be used", count(failures, "page"));
        Ok(())
    }
}
