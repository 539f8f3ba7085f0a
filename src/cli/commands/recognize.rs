//! `ocrtrain recognize`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_job::phrases::count;

use crate::cli::flags::{MODEL_HELP, VERTICAL_HELP, compute_config};
use crate::cli::page_monitor::PageMonitor;
use crate::cli::shared_flags::{Choice, DeviceFlags, one_of};
use crate::cli::terminal;
use crate::{Format, RecognizeConfig};

/// Read line images or pages, and print their text, or its positions and confidences too
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// Images that each show one line, or pages with --pages
    #[arg(required = true, value_name = "IMAGE")]
    images: Vec<PathBuf>,
    /// The form of the result [default: text]
    #[arg(long, value_parser = one_of(vec![
        Choice::new("text", Format::Text, "One line of text for each line"),
        Choice::new("json", Format::Json, "One object for each line, with its characters"),
        Choice::new("alto", Format::Alto, "ALTO 4"),
        Choice::new("page", Format::Page, "PAGE XML"),
    ]))]
    format: Option<Format>,
    /// Write the XML of each image into this folder, as NAME.xml
    #[arg(long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The inputs are whole pages, whose lines are found as for draft
    #[arg(long)]
    pages: bool,
    /// The page segmentation mode in which Tesseract finds the lines [default: 3, or 5 with --vertical]
    #[arg(long, value_name = "N")]
    psm: Option<u8>,
    #[arg(long, help = VERTICAL_HELP)]
    vertical: bool,
    #[command(flatten)]
    device: DeviceFlags,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut config = RecognizeConfig::default();
        config.model = self.model;
        config.inputs = self.images;
        config.format = self.format.unwrap_or_default();
        config.output = self.output;
        config.pages = self.pages;
        config.psm = self.psm;
        config.vertical = self.vertical;
        config.compute = compute_config(&self.device);

        let print =
            |line: &str| if config.format == Format::Json { terminal::json_text(line) } else { terminal::result(line) };
        let mut monitor = PageMonitor::without_bar();
        let failures = crate::recognize(&config, print, move |event| monitor.show(event))?;
        ensure!(failures == 0, "{} could not be read", count(failures, if self.pages { "page" } else { "image" }));
        Ok(())
    }
}
