//! The words for a [`Notice`].

use std::collections::BTreeMap;

use ocrtrain_data::Finding;
use ocrtrain_files::Kind;
use ocrtrain_render::{Fallback, LeftOut};
use ocrtrain_text::describe;

use crate::notice::{FontFault, MissingFrom, Notice};
use crate::phrases::{Field, MAX_EXAMPLES, count, font_list, lines_of, tally};

impl Notice {
    /// The lines that tell a user of it. They may hold control characters from other people's text.
    pub fn lines(&self) -> Vec<String> {
        let line = match self {
            Self::Device(device) => return lines_of(&device.fields()),
            Self::RankDevice { rank, machine, device } => return lines_of(&device.fields_of_rank(*rank, machine)),
            Self::Skipped(findings) => return skipped(findings),
            Self::Doubtful(findings) => return doubtful(findings),
            Self::WordsLeftOut { words, missing_from } => return left_out(words, "word", missing_from),
            Self::LinesLeftOut { lines, missing_from } => return left_out(lines, "line", missing_from),
            Self::Fallbacks(all) => return fallbacks(all),

            Self::NoGpuUsed => "no GPU is used, as ocrtrain runs no model itself".into(),
            Self::NoEffect { flag, reason } => format!("note: --{flag} has no effect: {reason}"),
            Self::Checked { unusable, warnings, sample } => {
                let scope = sample.map(|lines| format!(" in a sample of {lines} lines")).unwrap_or_default();
                let advice = if warnings.is_empty() { "" } else { " (`ocrtrain check` lists them)" };
                let value = format!("unusable: {}; warnings{scope}: {}{advice}", tally(unusable), tally(warnings));
                Field::new("check", value).to_string()
            }

            Self::SymbolFont(font) => {
                format!("warning: {font} draws other shapes for letters, so its images will not match the text")
            }
            Self::FontsLeftOut { fonts, fault } => fonts_left_out(fonts, *fault),
            Self::LinesBeyondLastPage { font, lines } => {
                format!("left out the last {} in {font}, for --max-pages", count(*lines, "line"))
            }

            Self::Dictionaries(lists) => Field::new("dictionary", lists).to_string(),
            Self::SettingChanged(change) => Field::new("config", change).to_string(),
            Self::LayoutSettingsAdded(settings) => {
                let settings: Vec<_> = settings.iter().map(|(name, value)| format!("{name} {value}")).collect();
                let purpose = "so that Tesseract keeps dots and accents with their lines";
                Field::new("config", format_args!("{}, {purpose}", settings.join(", "))).to_string()
            }
            Self::Int8Clips(layer) => {
                format!("warning: in int8, Tesseract cuts the outputs of {layer} off at 1; check the result with eval")
            }
            Self::Int8Loses { points } => format!(
                "warning: Tesseract's int8 cannot hold this model, and costs it {points:.2} points; deploy it as float"
            ),
            Self::UnknownSetting(name) => {
                format!(
                    "warning: the installed Tesseract has no variable {name}; `tesseract --print-parameters` lists them"
                )
            }
            Self::NoPdfFont(folder) => format!(
                "no installed pdf.ttf was found to copy into {}; Tesseract 5 does without it, but 4 needs it for a PDF",
                folder.display()
            ),

            Self::Fold { fold, folds } => Field::new("fold", format_args!("{fold} of {folds}")).to_string(),
            Self::ConfigNotWritten(cause) => format!("warning: the run has no config.toml, as {cause}"),
            Self::CheckpointDamaged { cause, lines } => {
                format!("warning: {cause}; falling back to the previous checkpoint, at {}", count(*lines, "line"))
            }
            Self::RendererChanged => {
                "this release renders other lines than the one that wrote the checkpoint; CER is measured afresh".into()
            }
            Self::SystemFontsChanged => {
                "warning: the fonts on this machine have changed since the run was saved, so its \
            rendered lines differ from here on; for the same result as an unbroken run, restore the fonts"
                    .into()
            }

            Self::Wrote(written) => written.to_string(),
            Self::WriteWarning(warning) => format!("warning: {warning}"),
            Self::MoreFilesKept => "warning: more files were there before, and each is kept in the same way".into(),
            Self::CorrectionsKept(lines) => {
                format!("left {} alone, whose text has been corrected", count(*lines, "line"))
            }
            Self::StaleFile { path, flags } => {
                format!("warning: {} is from an earlier call; add {flags} to renew it", path.display())
            }
            Self::StaleLineImages { first, count: lines } => format!(
                "warning: an earlier call left {} of another text, from {} on; remove what you do not want to train on",
                count(*lines, "more line"),
                first.display()
            ),
        };
        vec![line]
    }
}

/// Names everything that was skipped, but for drafts and other splits. Each cause is spelled out once, with the first place that has it.
fn skipped(findings: &[Finding]) -> Vec<String> {
    let mut by_cause = BTreeMap::<String, Vec<&Finding>>::new();
    for finding in findings {
        by_cause.entry(finding.problem.to_string()).or_default().push(finding);
    }
    let mut lines = Vec::new();
    for same in by_cause.into_values() {
        // Nothing is wrong with these, and there may be thousands.
        if same.len() > 1 && matches!(same[0].problem.kind(), Kind::Draft | Kind::OtherSplit) {
            lines.push(format!("skipped {} ({} more likewise)", same[0], same.len() - 1));
            continue;
        }
        lines.push(format!("skipped {}", same[0]));
        lines.extend(same[1..].iter().map(|finding| format!("  likewise {}", finding.origin)));
    }
    lines
}

/// Names the first doubt of each kind.
fn doubtful(findings: &[Finding]) -> Vec<String> {
    let mut by_kind = BTreeMap::<Kind, Vec<&Finding>>::new();
    for finding in findings {
        by_kind.entry(finding.problem.kind()).or_default().push(finding);
    }
    let line = |same: Vec<&Finding>| match same.len() - 1 {
        0 => format!("warning: {}", same[0]),
        more => format!("warning: {} (`ocrtrain check` lists {more} more of this kind)", same[0]),
    };
    by_kind.into_values().map(line).collect()
}

/// Names the words or lines that are not drawn, with one line for each missing character.
fn left_out(words: &[LeftOut], noun: &str, missing_from: &MissingFrom) -> Vec<String> {
    let reason = match missing_from {
        MissingFrom::Font(font) => format!("{font} has no"),
        MissingFrom::FontsOrModel => "the fonts or the model lack".into(),
        MissingFrom::FontsOrAlphabet => "the fonts or --alphabet lack".into(),
        MissingFrom::Fonts => "the fonts lack".into(),
    };
    let mut by_character = BTreeMap::<char, Vec<&str>>::new();
    for LeftOut { character, word } in words {
        by_character.entry(*character).or_default().push(word);
    }
    let line = |(character, words): (char, Vec<&str>)| {
        let separator = if words.iter().any(|word| word.contains(' ')) { " | " } else { " " };
        format!("left out {}, as {reason} {}: {}", count(words.len(), noun), describe(character), words.join(separator))
    };
    by_character.into_iter().map(line).collect()
}

fn fallbacks(all: &[Fallback]) -> Vec<String> {
    let (shown, others) = all.split_at(all.len().min(MAX_EXAMPLES));
    let mut lines: Vec<String> = shown.iter().map(fallback).collect();
    if let Some(largest) = others.iter().map(|other| other.share).reduce(f64::max) {
        let rest = format!("{} more, each for at most {:.2}% of the text", others.len(), 100.0 * largest);
        lines.push(Field::new("fallback", rest).to_string());
    }
    lines
}

fn fallback(fallback: &Fallback) -> String {
    let Fallback { font, drawn_by, characters, occurrences, share, .. } = fallback;
    let mut named: Vec<String> =
        characters.iter().take(MAX_EXAMPLES).map(|&named| ocrtrain_text::quoted_character(named)).collect();
    if characters.len() > named.len() {
        named.push(format!("and {} more", characters.len() - named.len()));
    }
    let how_often = format!("{}, or {:.2}% of the text", count(*occurrences, "time"), 100.0 * share);
    Field::new("fallback", format_args!("{drawn_by} draws {} for {font}: {how_often}", named.join(" "))).to_string()
}

fn fonts_left_out(fonts: &[String], fault: FontFault) -> String {
    let reason = match fault {
        FontFault::Symbolic => "drawing symbols for letters",
        FontFault::PoorCoverage => "lacking much of the text",
        FontFault::Duplicate => "looking like another",
        FontFault::NoWord => return format!("left out fonts that can draw no word of the text: {}", fonts.join(", ")),
    };
    format!("left out for {reason}: {}", font_list(fonts))
}
