//! `ocrtrain eval`

use anyhow::Result;
use ocrtrain_job::phrases::{count, interval};
use ocrtrain_text::{Confusion, quoted};

use crate::cli::page_monitor::PageMonitor;
use crate::cli::program::with_probe;
use crate::cli::terminal::{self, result};
use crate::{EvalConfig, Misreading, PageScore, Scores};

/// Measure a model's character and word error rates, with its commonest confusions and worst lines
#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: EvalConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.config.compute = with_probe(&self.config.compute);
        let config = &self.config;
        let mut monitor = PageMonitor::default();
        let scores = crate::evaluate_with_progress(config, move |event| monitor.show(event))?;
        if self.json {
            terminal::json(&scores.to_json(config.listed()));
        } else {
            print(&scores, config.listed());
        }
        if let Some(report) = &config.report {
            terminal::message(format_args!("wrote {}", report.display()));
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
    if let Some(errors) = scores.with_language_model {
        result(format_args!(
            "with the language model, as recognize reads: CER {:.2}%, WER {:.2}%",
            errors.cer(),
            errors.wer()
        ));
    }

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
