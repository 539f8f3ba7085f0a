//! The page that sets models side by side, each with the interval of its error.

use std::path::{Path, PathBuf};

use maud::{Markup, html};
use ocrtrain_data::ReadingGroundTruth;
use ocrtrain_job::eval_config::EvalConfig;
use ocrtrain_job::output::with_writer;
use ocrtrain_job::phrases::Field;
use ocrtrain_job::scores::{ReadBy, Scores};
use ocrtrain_job::{Notice, Result, fail, models};

use crate::page::WebPage;
use crate::{changes, errors, markup, pages};

/// No more skipped lines than this are named.
const MAX_SKIPPED: usize = 200;

/// The web page of an evaluation, with the error by character and the worst lines as images.
pub struct EvalPage {
    path: PathBuf,
    top: Option<usize>,
}

impl EvalPage {
    /// A page that will list `top` confusions and lines, or else 10 and 20.
    ///
    /// It refuses the path of an existing file that is not a web page, so call it before the evaluation.
    pub fn new(path: &Path, top: Option<usize>) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if path.is_file() && extension != "html" && extension != "htm" {
            fail!("{} exists and is not a web page; give --report another name", path.display());
        }
        Ok(Self { path: path.into(), top })
    }

    /// Writes the page for the scores that these settings gave.
    pub fn write(&self, config: &EvalConfig, scores: &Scores, mut notify: impl FnMut(Notice)) -> Result<()> {
        let evaluation = &scores.first.evaluation;
        let figures = [
            Field::new("CER", format_args!("{:.2}%", evaluation.errors.cer())),
            Field::new("WER", format_args!("{:.2}%", evaluation.errors.wer())),
            Field::new("lines", evaluation.lines),
            Field::new("skipped", scores.skipped),
        ];
        let letters: Vec<String> = (0..scores.all().count()).map(letter).collect();
        let too_few =
            scores.has_too_few_lines().then(|| "These lines are too few to tell how others will read.".into());
        let body = html! {
            (comparison(scores, &letters))
            (pages::sections(&scores.pages, &letters))
            @for (other, letter) in scores.compared.iter().zip(&letters[1..]) {
                (changes::section((&letters[0], &scores.first), (letter, other), self.top.unwrap_or(errors::TABLE_ROWS)))
            }
            (errors::sections(evaluation, self.top))
            @for other in &scores.compared {
                details {
                    summary { "The errors of " (markup::text(other.model.display())) }
                    (errors::sections(&other.evaluation, self.top))
                }
            }
            @if scores.skipped > 0 {
                h2 { "Skipped" @if scores.skipped > MAX_SKIPPED { ", the first " (MAX_SKIPPED) } }
                ul { @for finding in scores.unscored.iter().take(MAX_SKIPPED) { li { (markup::text(finding)) } } }
            }
            (markup::fields("Settings", &[reader(&scores.reader), settings(config)].concat()))
        };
        let inputs: Vec<_> = config.inputs.iter().map(|input| input.display().to_string()).collect();
        let page = WebPage {
            title: &scores.first.model.display().to_string(),
            subtitle: &format!("Evaluated on {}", inputs.join(", ")),
            is_live: false,
            figures: &figures,
            warnings: too_few.as_slice(),
            body,
        };
        with_writer("eval", &mut notify, |writer, _| {
            let writer = writer.reading(config.models().flat_map(models::files)).reading_ground_truth(&config.inputs);
            page.write(&writer, &self.path)
        })
    }
}

fn reader(reader: &ReadBy) -> Vec<Field> {
    match reader {
        ReadBy::Ocrtrain(device) => {
            let mut fields = vec![Field::new("read by", "ocrtrain, without dictionaries")];
            fields.extend(device.fields());
            fields
        }
        ReadBy::Tesseract { version, psm } => vec![Field::new("read by", format_args!("{version} with --psm {psm}"))],
    }
}

/// The settings that change what is counted as an error.
fn settings(config: &EvalConfig) -> Vec<Field> {
    let rules = config.ground_truth.rules.iter().map(|file| Field::new("rules", file.display()));
    rules.chain(config.ignore_case.then(|| Field::new("letter case", "ignored"))).collect()
}

/// What a model is called where there is no room for its name.
fn letter(index: usize) -> String {
    ('A'..='Z').nth(index).map_or_else(|| (index + 1).to_string(), String::from)
}

fn comparison(scores: &Scores, letters: &[String]) -> Markup {
    let widest = scores.all().map(|score| score.interval[1]).fold(f64::MIN_POSITIVE, f64::max);
    let position = |cer: f64| format!("{:.1}%", 100.0 * cer / widest);
    html! {
        h2 { "Models" }
        p.note {
            "The 95% interval says where the CER on other lines of this kind would lie."
            @if letters.len() > 1 { " A difference is in points against A, and is clear if its interval does not hold 0." }
        }
        table.models {
            tr { th { "Model" } th.number { "WER" } th.number { "CER" } th.number { "Interval" } th.wide {} }
            @for (score, letter) in scores.all().zip(letters) {
                @let cer = score.evaluation.errors.cer();
                @let [low, high] = score.interval;
                tr {
                    td {
                        @if letters.len() > 1 { b { (letter) } " " }
                        (markup::text(score.model.display()))
                    }
                    td.number { (format!("{:.2}%", score.evaluation.errors.wer())) }
                    td.number { (format!("{cer:.2}%")) }
                    td.number { (format!("{low:.2} to {high:.2}")) }
                    td.wide {
                        svg height="12" aria-hidden="true" {
                            line.interval x1=(position(low)) x2=(position(high)) y1="6" y2="6" {}
                            circle cx=(position(cer)) cy="6" r="4" {}
                        }
                    }
                }
                @if let Some(difference) = &score.difference {
                    tr { td.note colspan="5" { (letter) " against A: " (difference) } }
                }
            }
        }
    }
}
