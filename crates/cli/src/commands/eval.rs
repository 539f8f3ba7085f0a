//! `ocrtrain eval`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_text::Confusion;
use ocrtrain_train::{Evaluation, Misreading};
use serde_json::json;

use super::Orientation;
use crate::report::{self, count};
use crate::{device::DeviceArguments, models, tesseract};

/// Measure a model's character and word error rates, with its commonest confusions and worst lines
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = models::HELP)]
    model: PathBuf,
    #[arg(required = true, value_name = "INPUT", help = super::INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// Read with the installed Tesseract, and so with the model's dictionaries
    #[arg(long)]
    tesseract: bool,
    /// Its page segmentation mode: 13 takes each image as it is, and 6 and 7 find the line in it first [default: 13]
    #[arg(long, value_name = "N", requires = "tesseract", value_parser = super::between(3u8, 13))]
    psm: Option<u8>,
    /// How many confusions and lines to list
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    orientation: Orientation,
    #[command(flatten)]
    device: DeviceArguments,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let read = || -> Result<_> {
            let dataset = self.orientation.read(&self.inputs)?;
            report::account_for(&dataset).map(|()| dataset)
        };
        let (dataset, evaluation);
        if self.tesseract {
            self.device.without_network()?;
            let traineddata = models::traineddata(&self.model)?;
            dataset = read()?;
            evaluation = tesseract::evaluate(&traineddata, &dataset.lines, self.psm.unwrap_or(tesseract::RAW_LINE))?;
        } else {
            let model = models::load(&self.model)?;
            let lanes = self.device.choose_for_reading(model.spec())?;
            dataset = read()?;
            evaluation = lanes.evaluate(&model, &dataset.lines)?;
        }
        report::skipped_rows(&evaluation.skipped).iter().for_each(report::message);
        ensure!(evaluation.lines > 0, "no usable line, for the reasons above");
        self.print(&evaluation, dataset.skipped.len() + evaluation.skipped.len())
    }

    fn print(&self, evaluation: &Evaluation, skipped: usize) -> Result<()> {
        let (cer, wer, lines) = (evaluation.errors.cer(), evaluation.errors.wer(), evaluation.lines);
        let confusions = evaluation.confusions().into_iter().take(self.top);
        let worst = evaluation.worst().into_iter().take(self.top);
        if self.json {
            let confusion =
                |(Confusion { truth, reading }, count)| json!({ "truth": truth, "reading": reading, "count": count });
            let line = |Misreading { origin, truth, reading, edits, .. }: &Misreading| json!({ "file": origin.path(), "line": origin.number(), "truth": truth, "reading": reading, "edits": edits });
            let (confusions, worst): (Vec<_>, Vec<_>) =
                (confusions.map(confusion).collect(), worst.map(line).collect());
            let scores = json!({ "cer": cer, "wer": wer, "lines": lines, "skipped": skipped, "confusions": confusions, "worst": worst });
            return report::result(scores);
        }
        let mut rows = vec![format!("CER {cer:.2}%, WER {wer:.2}% on {}, {skipped} skipped", count(lines, "line"))];
        if confusions.len() > 0 {
            rows.extend([String::new(), "commonest confusions".into()]);
            rows.extend(confusions.map(|(Confusion { truth, reading }, count)| match (&*truth, &*reading) {
                (_, "") => format!("{count:6}  {truth:?} missed"),
                ("", _) => format!("{count:6}  {reading:?} added"),
                _ => format!("{count:6}  {truth:?} read as {reading:?}"),
            }));
            rows.extend([String::new(), "worst lines, by edits".into()]);
        }
        for Misreading { origin, truth, reading, edits, .. } in worst {
            rows.extend([
                format!("{edits:6}  {origin}"),
                format!("        truth  {truth}"),
                format!("        read   {reading}"),
            ]);
        }
        rows.iter().try_for_each(report::result)
    }
}
