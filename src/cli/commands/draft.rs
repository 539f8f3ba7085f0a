//! `ocrtrain draft` and `ocrtrain align`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_job::phrases::count;

use crate::cli::flags::{MODEL_HELP, compute_config};
use crate::cli::page_monitor::PageMonitor;
use crate::cli::shared_flags::DeviceFlags;
use crate::cli::terminal;
use crate::{DraftConfig, Drafted};

/// Cut pages into line images, each with a model's reading as a draft to correct
#[derive(clap::Args)]
#[group(skip)]
pub struct Draft {
    /// Page images, multi-page TIFFs, PDFs, files of PAGE, ALTO or hOCR, or folders of these
    #[arg(required = true, value_name = "PAGE")]
    pages: Vec<PathBuf>,
    #[arg(long, help = MODEL_HELP)]
    model: PathBuf,
    /// The folder for the lines. Lines in it that have been corrected are left alone
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
    /// The page segmentation mode in which Tesseract finds the lines [default: 3, or 5 with --vertical]
    #[arg(long, value_name = "N")]
    psm: Option<u8>,
    /// The text is vertical
    #[arg(long)]
    vertical: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceFlags,
}

/// Make ground truth from pages and their running text, and leave the lines that are not sure as drafts
#[derive(clap::Args)]
pub struct Align {
    /// The text of the pages: one file, or a folder of .txt files. Its line breaks do not matter
    #[arg(long, value_name = "FILE|DIR")]
    pub text: PathBuf,
    /// Which form to keep where the text respells the pages: page, text, or one of the forms that align lists; may be
    /// repeated [default: such lines stay drafts]
    #[arg(long, value_name = "FORM", allow_hyphen_values = true)]
    keep: Vec<String>,
    #[command(flatten)]
    draft: Draft,
}

impl Draft {
    pub fn run(self) -> Result<()> {
        let mut monitor = PageMonitor::default();
        let drafted = crate::draft(&self.config(), move |event| monitor.show(event))?;
        self.finish(&drafted)
    }

    pub fn config(&self) -> DraftConfig {
        let mut config = DraftConfig::new(PathBuf::new(), &self.model, &self.output);
        config.pages = self.pages.clone();
        config.psm = self.psm;
        config.vertical = self.vertical;
        config.compute = compute_config(&self.device);
        config
    }

    fn finish(&self, drafted: &Drafted) -> Result<()> {
        if self.json {
            terminal::json(&serde_json::to_value(drafted)?);
        } else {
            for line in drafted.fields(&self.config()) {
                terminal::result(line);
            }
        }
        ensure!(drafted.failed_pages == 0, "{} could not be used", count(drafted.failed_pages, "page"));
        Ok(())
    }
}

impl Align {
    pub fn config(&self) -> DraftConfig {
        let mut config = self.draft.config();
        config.keep = self.keep.clone();
        config
    }

    pub fn run(self) -> Result<()> {
        let mut monitor = PageMonitor::default();
        let drafted = crate::align(&self.config(), &self.text, move |event| monitor.show(event))?;
        self.draft.finish(&drafted)
    }
}
