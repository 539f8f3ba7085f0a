//! `ocrtrain export`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_job::phrases::tesseract_command;

use crate::cli::flags::{GroundTruthFlags, MODEL_HELP};
use crate::cli::terminal;
use crate::{ExportConfig, Precision};

/// Write a model as a .traineddata file, keeping any dictionaries
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    /// The file to write. Tesseract finds it if it is called LANGUAGE.traineddata
    #[arg(long, value_name = "FILE", required_unless_present = "tessdata")]
    output: Option<PathBuf>,
    /// Write the model into this folder, with all that Tesseract needs there for PDF, hOCR and its other outputs
    #[arg(long, value_name = "DIR")]
    tessdata: Option<PathBuf>,
    /// The model's language in --tessdata [default: the name that it has]
    #[arg(long)]
    name: Option<String>,
    /// Store one of Tesseract's variables in the model, such as tessedit_pageseg_mode=13; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting)]
    set: Vec<(String, String)>,
    /// Store 8-bit weights, which take an eighth of the space and are faster in Tesseract [default: as the model has them]
    #[arg(long, conflicts_with = "float")]
    int8: bool,
    /// Store float weights
    #[arg(long)]
    float: bool,
    /// Leave out the word, number and punctuation dictionaries, which can work against new characters and spellings
    #[arg(long)]
    no_dictionaries: bool,
    /// Lines on which to measure what int8 costs [default: a run's evaluation lines, or the model's own words, rendered]
    #[arg(long, value_name = "INPUT")]
    eval: Vec<PathBuf>,
    #[command(flatten)]
    ground_truth: GroundTruthFlags,
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a variable, an equals sign and a value")?;
    Ok((name.into(), value.into()))
}

impl Arguments {
    pub fn config(self) -> ExportConfig {
        let mut config = ExportConfig::new(self.model, self.output.unwrap_or_default());
        config.tessdata = self.tessdata;
        config.name = self.name;
        config.settings = self.set;
        config.ground_truth = self.ground_truth.config();
        config.no_dictionaries = self.no_dictionaries;
        config.eval = self.eval;
        if self.int8 {
            config.precision = Some(Precision::Int8);
        } else if self.float {
            config.precision = Some(Precision::Float);
        }
        config
    }

    pub fn run(self) -> Result<()> {
        let config = self.config();
        let exported = crate::export(&config, terminal::notice)?;
        for file in &exported.files {
            terminal::result(format_args!(
                "wrote {} ({}, {} bytes)",
                file.display(),
                exported.precision,
                exported.bytes
            ));
        }
        if let Some(cost) = exported.int8_cost {
            terminal::result(cost);
        }
        if let Some(folder) = &config.tessdata {
            terminal::result(format_args!("use it with: {}", tesseract_command(folder, &config.language())));
        }
        Ok(())
    }
}
