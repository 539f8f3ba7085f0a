//! The listing of what a run achieved.

use std::path::Path;

use ocrtrain_run::language::DictionaryUse;
use ocrtrain_run::run_files;
use ocrtrain_run::train::{DictionaryChoice, ErrorRates, FoldsSummary, Spread, Summary, TrainConfig};
use ocrtrain_train::StopReason;

use super::phrases::{Field, count, duration, interval, shell_quoted, unworded};

/// Why the run stopped, where its files are, how well its model reads, and how to use it.
pub fn summary(summary: &Summary, config: &TrainConfig) -> Vec<Field> {
    let work = format!("{} in {}", count(summary.lines_trained, "line"), duration(summary.seconds));
    let stopped = format!("after {work} ({:.0} lines/s): {}", summary.lines_per_second, reason(summary.stop_reason));
    let mut fields = vec![
        Field::new("stopped", stopped),
        Field::new("model", summary.model.display()),
        Field::new("report", config.output.join(run_files::REPORT).display()),
    ];

    let measured = &summary.measurements;
    let noun = if measured.is_held_out { "held-out line" } else { "training line" };
    if let Some(rates) = measured.own
        && let Some(best_at) = summary.best_at_lines
    {
        let detail = format!("from the best weights, at {}", count(best_at, "line"));
        fields.push(Field::new("CER", error_rates(rates, noun, &detail)));
        if !measured.is_held_out {
            fields.push(Field::new("", "it has been trained on these lines, so others will read worse"));
        } else if measured.is_rendered {
            fields.push(Field::new(
                "",
                "these lines are only rendered, and real ones will read worse; score some with ocrtrain eval",
            ));
        } else if rates.has_too_few_lines() {
            fields.push(Field::new(
                "",
                "too few lines to tell how others will read; add more, or cross-validate with --folds 5",
            ));
        }
    }
    if let Some(rates) = measured.old_domain {
        fields.push(Field::new("old domain", error_rates(rates, "rendered line", "of the starting model's own words")));
    }
    if let Some(choice) = measured.dictionaries {
        fields.push(Field::new("dictionary", dictionaries(choice)));
    }
    if let Some(rates) = measured.tesseract
        && let Some(version) = &measured.tesseract_version
    {
        fields.push(Field::new("Tesseract", error_rates(rates, noun, &format!("by {version} with --psm 13"))));
    }

    // The images of a narrow job each show one short line, in which Tesseract's layout analysis finds nothing.
    let page_mode = if config.has_whole_lines() { " --psm 13" } else { "" };
    fields.push(Field::new("use it", tesseract_command(&config.output, &config.name) + page_mode));
    fields
}

/// The command that reads an image with the model of this language, which lies in this folder.
pub fn tesseract_command(folder: &Path, language: &str) -> String {
    format!("tesseract IMAGE - --tessdata-dir {} -l {}", shell_quoted(folder), shell_quoted(language))
}

/// The CER of each fold of a cross-validation, and their mean and spread.
pub fn folds(summary: &FoldsSummary) -> Vec<Field> {
    let mut fields = Vec::new();
    for (run, number) in summary.runs.iter().zip(1..) {
        let value = match run.measurements.own {
            Some(rates) if run.stop_reason != StopReason::Interrupted => {
                error_rates(rates, "held-out line", &format!("by {}", run.model.display()))
            }
            _ => reason(run.stop_reason).into(),
        };
        fields.push(Field::new(format_args!("fold {number}"), value));
    }
    let spreads =
        [("CER", summary.eval_cer), ("before", summary.eval_cer_before), ("Tesseract", summary.tesseract_cer)];
    for (name, spread) in spreads {
        if let Some(Spread { mean, deviation, min, max, .. }) = spread {
            let value = format!("mean {mean:.2}%, standard deviation {deviation:.2}, from {min:.2}% to {max:.2}%");
            fields.push(Field::new(name, value));
        }
    }
    fields
}

fn reason(reason: StopReason) -> &'static str {
    match reason {
        StopReason::MaxLines => "--max-lines was reached",
        StopReason::Epochs => "--epochs was reached",
        StopReason::MaxTime => "--max-time was reached",
        StopReason::TargetReached => "--target-cer was reached",
        StopReason::Interrupted => "it was interrupted; add --resume to go on",
        StopReason::NoImprovement => "CER had stopped improving",
        _ => "it had ended",
    }
}

fn dictionaries(choice: DictionaryChoice) -> String {
    let words = format!("{} from the training lines", count(choice.new_entries, "word"));
    match (choice.chosen, choice.comparison) {
        (DictionaryUse::Unchanged, _) => "unchanged".into(),
        (DictionaryUse::Extended, None) => format!("extended by {words}"),
        (DictionaryUse::Extended, Some(cer)) => {
            format!(
                "extended by {words}, as Tesseract's CER is {:.2}% with it and {:.2}% without",
                cer.extended, cer.off
            )
        }
        (DictionaryUse::Off, None) => "off".into(),
        (DictionaryUse::Off, Some(cer)) => {
            format!(
                "off, as Tesseract's CER is {:.2}% without it and {:.2}% with it and {words}",
                cer.off, cer.extended
            )
        }
        (other, _) => unworded(other),
    }
}

fn error_rates(rates: ErrorRates, noun: &str, detail: &str) -> String {
    let range = rates.interval.map(|range| format!(" ({})", interval(range))).unwrap_or_default();
    let mut text = format!("{:.2}% on {}{range}, {detail}", rates.after, count(rates.lines, noun));
    if let Some(before) = rates.before {
        text += &format!("; {before:.2}% before");
    }
    text
}
