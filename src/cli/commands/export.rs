//! `ocrtrain export`

use anyhow::Result;
use ocrtrain_job::phrases::tesseract_command;

use crate::cli::terminal;
use crate::{ExportConfig, Precision};

/// Write a model as a .traineddata file, keeping any dictionaries, or as ONNX
#[derive(clap::Args)]
pub struct Arguments {
    /// Store 8-bit weights, which take an eighth of the space and are faster in Tesseract [default: as the model has them]
    #[arg(long, conflicts_with = "float")]
    int8: bool,
    /// Store float weights
    #[arg(long)]
    float: bool,
    #[command(flatten)]
    config: ExportConfig,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut config = self.config;
        config.precision = self.int8.then_some(Precision::Int8).or(self.float.then_some(Precision::Float));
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
