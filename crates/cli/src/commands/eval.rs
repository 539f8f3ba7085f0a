//! `ocrtrain eval`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_nn::Network;
use ocrtrain_train::Recogniser;

use crate::{
    device::{DeviceArguments, with_lanes},
    models, report,
};

/// Measure a model's character and word error rates, without its dictionaries
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = models::HELP)]
    model: PathBuf,
    #[arg(required = true, value_name = "INPUT", help = super::INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    device: DeviceArguments,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let model = models::load(&self.model)?;
        let lanes = self.device.choose_for_reading(model.spec())?;
        let dataset = ocrtrain_data::read(&self.inputs)?;
        report::account_for(&dataset)?;

        let evaluation = with_lanes!(lanes, |lanes| Recogniser::new(&mut Network::new(&model, lanes)?, &model)
            .evaluate(&dataset.lines))?;
        report::skipped_rows(&evaluation.skipped).iter().for_each(report::message);
        ensure!(evaluation.lines > 0, "no usable line, for the reasons above");

        let (cer, wer) = (evaluation.errors.cer(), evaluation.errors.wer());
        let (lines, skipped) = (evaluation.lines, dataset.skipped.len() + evaluation.skipped.len());
        if self.json {
            report::result(serde_json::json!({ "cer": cer, "wer": wer, "lines": lines, "skipped": skipped }))
        } else {
            report::result(format_args!(
                "CER {cer:.2}%, WER {wer:.2}% on {}, {skipped} skipped",
                report::count(lines, "line")
            ))
        }
    }
}
