//! `ocrtrain eval`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_job::phrases::{count, interval};
use ocrtrain_job::scores::Score;
use ocrtrain_report::EvalPage;
use ocrtrain_text::{Confusion, quoted};
use serde_json::{Value, json};

use crate::cli::flags::{GroundTruthFlags, INPUT_HELP, MODEL_HELP, VERTICAL_HELP, compute_config};
use crate::cli::page_monitor::PageMonitor;
use crate::cli::shared_flags::DeviceFlags;
use crate::cli::terminal::{self, result};
use crate::{EvalConfig, Misreading, PageEvent, PageScore, Scores};

/// How many confusions and lines are printed by default.
const DEFAULT_TOP: usize = 10;

/// Measure a model's character and word error rates, with its commonest confusions and worst lines
#[derive(clap::Args)]
pub struct Arguments {
    #[arg(help = MODEL_HELP)]
    model: PathBuf,
    #[arg(required = true, value_name = "INPUT", help = INPUT_HELP)]
    inputs: Vec<PathBuf>,
    /// Another model to read the same lines, with a confidence interval for the difference; may be repeated
    #[arg(long, value_name = "MODEL")]
    compare: Vec<PathBuf>,
    /// Also write a web page, with the error by character and the worst lines as images
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Read with the installed Tesseract, which also uses the model's dictionaries
    #[arg(long)]
    tesseract: bool,
    /// The inputs are whole pages, which Tesseract reads. Each has its text in NAME.txt, or in a PAGE or ALTO file
    #[arg(long)]
    pages: bool,
    /// The text of the pages, if it is not beside them: one file, or a folder with a .txt file for each page
    #[arg(long, value_name = "FILE|DIR", requires = "pages")]
    text: Option<PathBuf>,
    /// Tesseract's page segmentation mode. 6 and 7 first find the line in an image [default: 13, or 3 with --pages]
    #[arg(long, value_name = "N")]
    psm: Option<u8>,
    /// How many confusions and lines to list [default: 10, and 20 lines in a report]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Count a capital and its small letter as the same
    #[arg(long)]
    ignore_case: bool,
    /// The text has been corrected, although it still has an OCR engine's confidences or equals its output
    #[arg(long)]
    corrected: bool,
    /// Exit with status 1 if the model's CER is above this, in percent, or if any input cannot be scored
    #[arg(long, value_name = "CER")]
    fail_above: Option<f64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[arg(long, help = VERTICAL_HELP)]
    vertical: bool,
    #[command(flatten)]
    ground_truth: GroundTruthFlags,
    #[command(flatten)]
    device: DeviceFlags,
}

impl Arguments {
    pub fn config(&self) -> EvalConfig {
        let mut config = EvalConfig::new(&self.model, PathBuf::new());
        config.inputs = self.inputs.clone();
        config.compare = self.compare.clone();
        config.tesseract = self.tesseract;
        config.psm = self.psm;
        config.vertical = self.vertical;
        config.ground_truth = self.ground_truth.config();
        config.ignore_case = self.ignore_case;
        config.corrected = self.corrected;
        config.fail_above = self.fail_above;
        config.compute = compute_config(&self.device);
        config
    }

    pub fn report_page(&self) -> crate::Result<Option<EvalPage>> {
        self.report.as_deref().map(|path| EvalPage::new(path, self.top)).transpose()
    }

    pub fn score(&self, mut on_event: impl FnMut(PageEvent) + Send) -> crate::Result<Scores> {
        if self.pages {
            crate::evaluate_pages(&self.config(), self.text.as_deref(), on_event)
        } else {
            crate::evaluate(&self.config(), |notice| on_event(PageEvent::Notice(notice)))
        }
    }

    pub fn top(&self) -> usize {
        self.top.unwrap_or(DEFAULT_TOP)
    }

    pub fn run(self) -> Result<()> {
        let config = self.config();
        let page = self.report_page()?;
        let mut monitor = PageMonitor::default();
        let scores = self.score(move |event| monitor.show(event))?;
        if self.json {
            terminal::json(&to_json(&scores, self.top()));
        } else {
            print(&scores, self.top());
        }
        if let Some(page) = page {
            page.write(&config, &scores, terminal::notice)?;
            terminal::message(format_args!("wrote {}", page.path().display()));
        }
        Ok(config.judge(&scores)?)
    }
}

fn print(scores: &Scores, top: usize) {
    let evaluation = &scores.first.evaluation;
    let rates = format!("CER {:.2}%, WER {:.2}%", evaluation.errors.cer(), evaluation.errors.wer());
    result(format_args!("{rates} on {}, {} skipped", count(evaluation.lines, "line"), scores.skipped));
    let caveat = if scores.has_too_few_lines() { "; too few lines to tell how others will read" } else { "" };
    result(format_args!("{}{caveat}", interval(scores.first.interval)));
    let exact_lines = count(scores.first.exact_lines(), "line");
    result(format_args!("exactly right: {exact_lines} ({:.2}%)", scores.first.exact()));

    if !scores.compared.is_empty() {
        heading("CER with its 95% interval, and the difference in points");
        for score in scores.all() {
            let [low, high] = score.interval;
            let cer = score.evaluation.errors.cer();
            let mut line = format!("{cer:6.2}% ({low:.2} to {high:.2})  {}", score.model.display());
            if let Some(difference) = &score.difference {
                line += &format!("  {difference}");
            }
            result(line);
        }
    }

    if !scores.pages.is_empty() {
        heading("pages by CER, worst first");
        scores.pages.iter().for_each(print_page);
    }

    let confusions = evaluation.confusions();
    if confusions.is_empty() || top == 0 {
        return;
    }
    heading("commonest confusions");
    for (Confusion { truth, reading }, times) in confusions.iter().take(top) {
        match (truth.as_str(), reading.as_str()) {
            (_, "") => result(format_args!("{times:6}  {} missed", quoted(truth))),
            ("", _) => result(format_args!("{times:6}  {} added", quoted(reading))),
            _ => result(format_args!("{times:6}  {} read as {}", quoted(truth), quoted(reading))),
        }
    }
    heading("worst lines, by edits");
    for Misreading { origin, truth, reading, edits, .. } in evaluation.worst().into_iter().take(top) {
        result(format_args!("{edits:6}  {origin}"));
        result(format_args!("        truth  {truth}"));
        result(format_args!("        read   {reading}"));
    }
}

/// Each model has a column.
fn print_page(page: &PageScore) {
    let rates: String = page.errors.iter().map(|errors| format!("{:6.2}%  ", errors.cer())).collect();
    let losses = [(page.missed.len(), "passage", "missed"), (page.invented().count(), "line", "invented")];
    let notes = losses
        .iter()
        .filter(|(number, ..)| *number > 0)
        .map(|&(number, noun, verb)| format!(", {} {verb}", count(number, noun)));
    result(format_args!("{rates}{}: {}{}", page.page, count(page.lines.len(), "line"), notes.collect::<String>()));
}

fn heading(title: &str) {
    result("");
    result(title);
}

pub fn to_json(scores: &Scores, top: usize) -> Value {
    let evaluation = &scores.first.evaluation;
    let confusion =
        |(Confusion { truth, reading }, count)| json!({ "truth": truth, "reading": reading, "count": count });
    json!({
        "cer": evaluation.errors.cer(),
        "wer": evaluation.errors.wer(),
        "lines": evaluation.lines,
        "skipped": scores.skipped,
        "exact": scores.first.exact(),
        "exact_lines": scores.first.exact_lines(),
        "cer_interval": scores.first.interval,
        "too_few_lines": scores.has_too_few_lines(),
        "pages": scores.pages.iter().map(page_json).collect::<Value>(),
        "compared": scores.compared.iter().map(compared_json).collect::<Value>(),
        "confusions": evaluation.confusions().into_iter().take(top).map(confusion).collect::<Value>(),
        "worst": evaluation.worst().into_iter().take(top).map(misreading_json).collect::<Value>(),
    })
}

fn page_json(page: &PageScore) -> Value {
    json!({
        "page": page.page,
        "cer": page.cer(),
        "wer": page.errors[0].wer(),
        "characters": page.errors[0].characters(),
        "lines": page.lines.len(),
        "missed": page.missed,
        "invented": page.invented().collect::<Vec<_>>(),
        "compared_cer": page.errors[1..].iter().map(|errors| errors.cer()).collect::<Vec<_>>(),
    })
}

fn compared_json(score: &Score) -> Value {
    json!({
        "model": score.model.to_string_lossy(),
        "cer": score.evaluation.errors.cer(),
        "wer": score.evaluation.errors.wer(),
        "exact": score.exact(),
        "cer_interval": score.interval,
        "difference": score.difference.map(|difference| difference.points),
        "difference_interval": score.difference.map(|difference| difference.interval),
    })
}

fn misreading_json(line: &Misreading) -> Value {
    json!({
        "file": line.origin.path(),
        "line": line.origin.number(),
        "truth": line.truth,
        "reading": line.reading,
        "edits": line.edits,
    })
}
