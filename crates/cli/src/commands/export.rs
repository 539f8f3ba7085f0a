//! `ocrtrain export`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_model::{Activation, Layer, Precision};

use crate::{models, report};

/// Write a model as a .traineddata file, keeping any dictionaries
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = models::HELP)]
    model: PathBuf,
    /// The file to write. Tesseract finds it if it is called LANGUAGE.traineddata
    #[arg(long, value_name = "FILE")]
    output: PathBuf,
    /// Store 8-bit weights: an eighth of the size, and faster in Tesseract [default: as the model has them]
    #[arg(long, conflicts_with = "float")]
    int8: bool,
    /// Store float weights
    #[arg(long)]
    float: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let model = models::load(&self.model)?;
        let precision = match (self.int8, self.float) {
            (true, _) => Precision::Int8,
            (_, true) => Precision::Float,
            _ => model.precision(),
        };
        let is_unbounded = |layer: &&Layer| {
            matches!(layer, Layer::Convolution { activation: Activation::Relu | Activation::Linear, .. })
        };
        if let Some(layer) = model.spec().layers().iter().find(is_unbounded).filter(|_| precision == Precision::Int8) {
            report::message(format_args!(
                "warning: in int8, Tesseract cuts the outputs of {layer} off at 1; check the result with eval"
            ));
        }
        let bytes = model.to_traineddata(precision)?;
        ocrtrain_data::write_bytes(&self.output, &bytes)?;
        report::result(format_args!("wrote {} ({precision}, {} bytes)", self.output.display(), bytes.len()))
    }
}
