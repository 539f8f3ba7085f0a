//! `ocrtrain extract`

use std::path::PathBuf;

use anyhow::Result;
use clap::ArgGroup;
use ocrtrain_job::phrases::count;

use crate::cli::terminal::{self, field};
use crate::extract::FileKind;
use crate::{ExtractConfig, Extracted};

/// Collect ground truth, or pages rendered from a text, into line records, a unicharset and a starter traineddata
#[derive(clap::Args)]
#[command(group(ArgGroup::new("material").required(true).multiple(true).args(["inputs", "lang", "text"])))]
// These spellings are those of tesstrain.sh, as are the two flags below.
#[command(mut_arg("names", |fonts| fonts.num_args(1..).visible_alias("fontlist")))]
pub struct Arguments {
    #[arg(long = "linedata_only", alias = "noextract_font_properties", hide = true, action = clap::ArgAction::Count)]
    linedata_only: u8,
    #[arg(long = "tessdata_dir", hide = true)]
    tessdata_dir: Option<PathBuf>,
    #[command(flatten)]
    config: ExtractConfig,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if self.linedata_only > 0 {
            terminal::no_effect("linedata_only", "nothing is ever made for the legacy engine");
        }
        if self.tessdata_dir.is_some() {
            terminal::no_effect("tessdata_dir", "lines are cut out by their boxes, without Tesseract");
        }
        print(&crate::extract(&self.config, terminal::notice)?);
        Ok(())
    }
}

fn print(extracted: &Extracted) {
    let lines = count(extracted.lines, "line");
    let characters = count(extracted.characters, "character");
    field("extracted", format_args!("{lines}, {characters}, {} skipped", extracted.skipped));
    if let Some(dictionaries) = &extracted.dictionaries {
        field("dictionary", dictionaries);
    }
    for file in &extracted.files {
        let label = match file.kind {
            FileKind::Records => "records",
            FileKind::TrainingRecords => "train",
            FileKind::EvaluationRecords => "eval",
            FileKind::Lstmf => "lstmf",
            FileKind::List => "list",
            FileKind::Unicharset => "unicharset",
            FileKind::Starter => "starter",
            FileKind::CharacterCounts => "counts",
            FileKind::LineImages => "line images",
        };
        field(label, file.path.display());
    }
}
