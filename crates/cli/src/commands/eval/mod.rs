//! `ocrtrain eval`

mod score;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use maud::html;
use ocrtrain_data::{Dataset, Scaled};
use ocrtrain_text::Confusion;
use ocrtrain_train::{Evaluation, Misreading};
use serde_json::{Value, json};

use super::Orientation;
use crate::device::{self, DeviceArguments};
use crate::html::{self, Page};
use crate::report::{self, count, field};
use crate::{models, output, tesseract};
pub use score::Score;

/// How many confusions and lines are printed by default.
const PRINTED: usize = 10;

/// Measure a model's character and word error rates, with its commonest confusions and worst lines
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = models::HELP)]
    model: PathBuf,
    #[arg(required = true, value_name = "INPUT", help = super::INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// Another model to read the same lines, with a confidence interval for the difference; may be repeated
    #[arg(long, value_name = "MODEL")]
    compare: Vec<PathBuf>,
    /// Also write a web page, with the error by character and the worst lines as images
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Read with the installed Tesseract, and so with the model's dictionaries
    #[arg(long)]
    tesseract: bool,
    /// Its page segmentation mode: 13 takes each image as it is, and 6 and 7 find the line in it first [default: 13]
    #[arg(long, value_name = "N", requires = "tesseract", value_parser = super::between(3u8, 13))]
    psm: Option<u8>,
    /// How many confusions and lines to list [default: 10, and 20 lines in a report]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    orientation: Orientation,
    #[command(flatten)]
    device: DeviceArguments,
}

/// What each model made of the same lines.
struct Readings {
    evaluations: Vec<Evaluation>,
    /// Lines that no model was given.
    skipped: usize,
    /// Rows that say what did the reading.
    reader: Vec<String>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        if let Some(path) = self.report.as_ref().filter(|path| path.is_file()) {
            let is_page =
                path.extension().is_some_and(|end| ["html", "htm"].iter().any(|it| end.eq_ignore_ascii_case(it)));
            ensure!(is_page, "{} exists and is not a web page; give --report another name", path.display());
        }
        let Readings { evaluations, skipped, reader } =
            if self.tesseract { self.by_tesseract() } else { self.by_us() }?;
        report::skipped_rows(&evaluations[0].skipped).iter().for_each(report::message);
        ensure!(evaluations[0].lines > 0, "no usable line, for the reasons above");
        let skipped = skipped + evaluations[0].skipped.len();
        let scores = Score::of_all(self.models().map(|name| name.display().to_string()).zip(evaluations).collect());
        if self.json {
            report::json(&self.to_json(&scores, skipped))?;
        } else {
            self.rows(&scores, skipped).iter().try_for_each(report::result)?;
        }
        self.report.as_ref().map_or(Ok(()), |path| self.write_report(path, &scores, skipped, reader))
    }

    fn models(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.model).chain(&self.compare).map(PathBuf::as_path)
    }

    fn by_tesseract(&self) -> Result<Readings> {
        self.device.without_network()?;
        let models = self.models().map(models::traineddata).collect::<Result<Vec<_>>>()?;
        let (dataset, psm) = (self.read_lines(&[])?, self.psm.unwrap_or(tesseract::RAW_LINE));
        let evaluations = models.iter().map(|model| tesseract::evaluate(model, &dataset.lines, psm));
        Ok(Readings {
            evaluations: evaluations.collect::<Result<_>>()?,
            skipped: dataset.skipped.len(),
            reader: vec![field(
                "read by",
                format_args!("{} with --psm {psm}", tesseract::version().unwrap_or_default()),
            )],
        })
    }

    fn by_us(&self) -> Result<Readings> {
        let models = self.models().map(models::load).collect::<Result<Vec<_>>>()?;
        let device = self.device.choose_for_reading(models[0].spec())?;
        let rows = device::rows(&device, models[0].spec())?;
        let dataset = self.read_lines(&models.iter().map(|model| model.spec().height()).collect::<Vec<_>>())?;
        let evaluations = models.iter().map(|model| device::evaluate(&device, model, &dataset.lines));
        Ok(Readings {
            evaluations: evaluations.collect::<Result<_>>()?,
            skipped: dataset.skipped.len(),
            reader: [field("read by", "ocrtrain, without dictionaries")].into_iter().chain(rows).collect(),
        })
    }

    /// The lines that can be scaled to each of these heights.
    fn read_lines(&self, heights: &[usize]) -> Result<Dataset> {
        let mut dataset = self.orientation.read(&self.inputs)?;
        dataset.retain(|line| heights.iter().try_for_each(|&height| Scaled::width_of(line.size(), height).map(drop)));
        report::account_for(&dataset).map(|()| dataset)
    }

    fn to_json(&self, scores: &[Score], skipped: usize) -> Value {
        let (Score { evaluation, interval, .. }, top) = (&scores[0], self.top.unwrap_or(PRINTED));
        let confusion =
            |(Confusion { truth, reading }, count)| json!({ "truth": truth, "reading": reading, "count": count });
        let line = |Misreading { origin, truth, reading, edits, .. }: &Misreading| {
            let (file, line) = (origin.path(), origin.number());
            json!({ "file": file, "line": line, "truth": truth, "reading": reading, "edits": edits })
        };
        let compared = |Score { name, evaluation, interval, difference }: &Score| {
            difference.as_ref().map(|difference| {
                json!({
                    "model": name,
                    "cer": evaluation.errors.cer(),
                    "wer": evaluation.errors.wer(),
                    "cer_interval": interval,
                    "difference": difference.points,
                    "difference_interval": difference.interval,
                })
            })
        };
        json!({
            "cer": evaluation.errors.cer(),
            "wer": evaluation.errors.wer(),
            "lines": evaluation.lines,
            "skipped": skipped,
            "cer_interval": interval,
            "compared": scores.iter().filter_map(compared).collect::<Vec<_>>(),
            "confusions": evaluation.confusions().into_iter().take(top).map(confusion).collect::<Vec<_>>(),
            "worst": evaluation.worst().into_iter().take(top).map(line).collect::<Vec<_>>(),
        })
    }

    fn write_report(&self, path: &Path, scores: &[Score], skipped: usize, reader: Vec<String>) -> Result<()> {
        let Score { name, evaluation, .. } = &scores[0];
        let figures = [
            (format!("{:.2}%", evaluation.errors.cer()), "CER"),
            (format!("{:.2}%", evaluation.errors.wer()), "WER"),
            (evaluation.lines.to_string(), "lines"),
            (skipped.to_string(), "skipped"),
        ];
        let inputs: Vec<_> = self.inputs.iter().map(|input| input.display().to_string()).collect();
        let sections = html! {
            (html::comparison::table(scores))
            (html::errors::sections(evaluation, self.top))
            @for other in &scores[1..] {
                details { summary { "The errors of " (html::text(&other.name)) } (html::errors::sections(&other.evaluation, self.top)) }
            }
            (html::fields("Settings", &reader))
        };
        let state = format!("Evaluated on {}", inputs.join(", "));
        let page = Page { title: name, state: &state, is_live: false, figures: &figures, warnings: &[] };
        let writer = output::writer("eval").reading(self.models().flat_map(models::files));
        page.write(&writer.reading_ground_truth(&self.inputs), path, sections)?;
        report::message(format_args!("wrote {}", path.display()));
        Ok(())
    }

    fn rows(&self, scores: &[Score], skipped: usize) -> Vec<String> {
        let (evaluation, top) = (&scores[0].evaluation, self.top.unwrap_or(PRINTED));
        let (cer, wer, lines) = (evaluation.errors.cer(), evaluation.errors.wer(), evaluation.lines);
        let confusions = evaluation.confusions().into_iter().take(top);
        let worst = evaluation.worst().into_iter().take(top);
        let mut rows = vec![format!("CER {cer:.2}%, WER {wer:.2}% on {}, {skipped} skipped", count(lines, "line"))];
        if scores.len() > 1 {
            rows.extend([String::new(), "CER with its 95% interval, and the difference in points".into()]);
            rows.extend(scores.iter().map(|Score { name, evaluation, interval: [low, high], difference }| {
                let difference = difference.as_ref().map(|difference| format!("  {difference}")).unwrap_or_default();
                format!("{:6.2}% ({low:.2} to {high:.2})  {name}{difference}", evaluation.errors.cer())
            }));
        }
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
        rows
    }
}
