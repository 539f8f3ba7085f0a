//! `ocrtrain recognize`

use anyhow::{Result, ensure};
use ocrtrain_job::phrases::count;

use crate::cli::page_monitor::PageMonitor;
use crate::cli::program::with_probe;
use crate::cli::terminal;
use crate::{Format, RecognizeConfig};

/// Read line images or pages, and print their text, or its positions and confidences too
#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    config: RecognizeConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.config.compute = with_probe(&self.config.compute);
        let config = self.config;
        let print =
            |line: &str| if config.format == Format::Json { terminal::json_text(line) } else { terminal::result(line) };
        let mut monitor = PageMonitor::without_bar();
        let failures = crate::recognize(&config, print, move |event| monitor.show(event))?;
        ensure!(failures == 0, "{} could not be read", count(failures, if config.pages { "page" } else { "image" }));
        Ok(())
    }
}
