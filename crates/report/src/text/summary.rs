//! The listing of what a run achieved.

use ocrtrain_run::language::DictionaryUse;
use ocrtrain_run::run_files;
use ocrtrain_run::train::{DictionaryChoice, ErrorRates, Summary, TrainConfig};
use ocrtrain_train::StopReason;

use super::phrases::{Field, count, duration, shell_quoted, unworded};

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

    let folder = shell_quoted(&config.output);
    let language = shell_quoted(&config.name);
    fields.push(Field::new("use it", format_args!("tesseract IMAGE - --tessdata-dir {folder} -l {language}")));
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
    let mut text = format!("{:.2}% on {}, {detail}", rates.after, count(rates.lines, noun));
    if let Some(before) = rates.before {
        text += &format!("; {before:.2}% before");
    }
    text
}
