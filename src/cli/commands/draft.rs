//! `ocrtrain draft` and `ocrtrain align`

use anyhow::{Result, ensure};
use ocrtrain_job::phrases::count;

use crate::cli::page_monitor::PageMonitor;
use crate::cli::program::with_probe;
use crate::cli::terminal;
use crate::{AlignConfig, DraftConfig, Drafted};

/// Cut pages into line images, each with a model's reading as a draft to correct
#[derive(clap::Args)]
pub struct Draft {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: DraftConfig,
}

/// Make ground truth from pages and their running text, and leave the lines that are not sure as drafts
#[derive(clap::Args)]
pub struct Align {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: AlignConfig,
}

impl Draft {
    pub fn run(mut self) -> Result<()> {
        self.config.compute = with_probe(&self.config.compute);
        let mut monitor = PageMonitor::default();
        let drafted = crate::draft(&self.config, move |event| monitor.show(event))?;
        finish(&drafted, &self.config, self.json)
    }
}

impl Align {
    pub fn run(mut self) -> Result<()> {
        self.config.draft.compute = with_probe(&self.config.draft.compute);
        let mut monitor = PageMonitor::default();
        let drafted = crate::align(&self.config, move |event| monitor.show(event))?;
        finish(&drafted, &self.config.draft, self.json)
    }
}

fn finish(drafted: &Drafted, config: &DraftConfig, as_json: bool) -> Result<()> {
    if as_json {
        terminal::json(&serde_json::to_value(drafted)?);
    } else {
        drafted.fields(config).iter().for_each(terminal::result);
    }
    ensure!(drafted.failed_pages == 0, "{} could not be used", count(drafted.failed_pages, "page"));
    Ok(())
}
