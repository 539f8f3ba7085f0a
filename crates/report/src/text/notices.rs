//! The words for a [`Notice`].

use std::collections::BTreeMap;

use ocrtrain_data::Finding;
use ocrtrain_files::{Kind, WriteWarning};
use ocrtrain_render::{Fallback, LeftOut};
use ocrtrain_run::notice::{Dictionaries, FontFault, MissingFrom, Output};
use ocrtrain_run::{DeviceChoice, Notice};
use ocrtrain_text::describe;

use super::phrases::{Field, count, font_list, lines_of, tally, unworded};

/// How many of the entries that a dictionary cannot hold are shown, and of fallback fonts and their characters.
const LEFT_OUT_EXAMPLES: usize = 10;

/// The lines that tell a user of a notice.
pub fn notice(notice: &Notice) -> Vec<String> {
    let line = match notice {
        Notice::Device(_) | Notice::RankDevice { .. } => return lines_of(&device_fields(notice)),
        Notice::Skipped(findings) => return skipped(findings),
        Notice::Doubtful(findings) => return doubtful(findings),
        Notice::WordsLeftOut { words, missing_from } => return left_out(words, "word", missing_from),
        Notice::LinesLeftOut { lines, missing_from } => return left_out(lines, "line", missing_from),
        Notice::Fallbacks(all) => return fallbacks(all),

        Notice::NoGpuUsed => "no GPU is used, as ocrtrain runs no model itself".into(),
        Notice::Checked { unusable, warnings, sample } => {
            let scope = sample.map(|lines| format!(" in a sample of {lines} lines")).unwrap_or_default();
            let advice = if warnings.is_empty() { "" } else { " (`ocrtrain check` lists them)" };
            let value = format!("unusable: {}; warnings{scope}: {}{advice}", tally(unusable), tally(warnings));
            Field::new("check", value).to_string()
        }

        Notice::SymbolFont(font) => {
            format!("warning: {font} draws other shapes for letters, so its images will not match the text")
        }
        Notice::FontsLeftOut { fonts, fault } => fonts_left_out(fonts, *fault),
        Notice::LinesBeyondLastPage { font, lines } => {
            format!("left out the last {} in {font}, for --max-pages", count(*lines, "line"))
        }

        Notice::Dictionaries(lists) => Field::new("dictionary", dictionaries(lists)).to_string(),
        Notice::SettingChanged(change) => Field::new("config", change).to_string(),
        Notice::LayoutSettingsAdded(settings) => {
            let settings: Vec<_> = settings.iter().map(|(name, value)| format!("{name} {value}")).collect();
            let purpose = "so that Tesseract keeps dots and accents with their lines";
            Field::new("config", format_args!("{}, {purpose}", settings.join(", "))).to_string()
        }
        Notice::Int8Clips(layer) => {
            format!("warning: in int8, Tesseract cuts the outputs of {layer} off at 1; check the result with eval")
        }
        Notice::UnknownSetting(name) => {
            format!(
                "warning: the installed Tesseract has no variable {name}; `tesseract --print-parameters` lists them"
            )
        }
        Notice::NoPdfFont(folder) => format!(
            "no installed pdf.ttf was found to copy into {}; Tesseract 5 does without it, but 4 needs it for a PDF",
            folder.display()
        ),

        Notice::Fold { fold, folds } => Field::new("fold", format_args!("{fold} of {folds}")).to_string(),
        Notice::ConfigNotWritten(cause) => format!("warning: the run has no config.toml, as {cause}"),
        Notice::CheckpointDamaged { cause, lines } => {
            format!("warning: {cause}; falling back to the previous checkpoint, at {}", count(*lines, "line"))
        }
        Notice::RendererChanged => {
            "this release renders other lines than the one that wrote the checkpoint; CER is measured afresh".into()
        }
        Notice::SystemFontsChanged => {
            "warning: the fonts on this machine have changed since the run was saved, so its \
            rendered lines differ from here on; for the same result as an unbroken run, restore the fonts"
                .into()
        }

        Notice::Wrote(written) => output(written),
        Notice::WriteWarning(warning) => write_warning(warning),
        Notice::MoreFilesKept => "warning: more files were there before, and each is kept in the same way".into(),
        Notice::CorrectionsKept(lines) => {
            format!("left {} alone, whose text has been corrected", count(*lines, "line"))
        }
        Notice::StaleFile { path, flags } => {
            format!("warning: {} is from an earlier call; add {flags} to renew it", path.display())
        }
        Notice::StaleLineImages { first, count: lines } => format!(
            "warning: an earlier call left {} of another text, from {} on; remove what you do not want to train on",
            count(*lines, "more line"),
            first.display()
        ),
        other => unworded(other),
    };
    vec![line]
}

/// The listing for a notice about a device. Any other notice has none.
pub fn device_fields(notice: &Notice) -> Vec<Field> {
    if let Notice::Device(choice) = notice {
        return device(choice);
    }
    if let Notice::RankDevice { rank, machine, device } = notice {
        let place = format!("{machine}: {} ({})", device.name, device.description);
        return with_details(Field::new(format_args!("rank {rank}"), place), device);
    }
    Vec::new()
}

/// Which device it is and why, its kernels, and everything that was passed over.
pub fn device(choice: &DeviceChoice) -> Vec<Field> {
    let reason = choice.reason.as_deref().unwrap_or("as requested");
    with_details(Field::new("device", format_args!("{} ({}), {reason}", choice.name, choice.description)), choice)
}

fn with_details(heading: Field, choice: &DeviceChoice) -> Vec<Field> {
    let mut fields = vec![heading];
    for kernels in choice.kernels.iter().filter(|kernels| !kernels.is_empty()) {
        let chosen: Vec<String> = kernels.iter().map(|kernel| format!("{} {}", kernel.layer, kernel.chosen)).collect();
        fields.push(Field::new("kernels", chosen.join(", ")));
        for kernel in kernels {
            for timing in &kernel.timings {
                if let Err(cause) = &timing.outcome {
                    let value = format!("the {} kernel for {}: {cause}", timing.variant, kernel.layer);
                    fields.push(Field::new("passed over", value));
                }
            }
        }
    }
    fields.extend(choice.passed_over.iter().map(|cause| Field::new("passed over", cause)));
    fields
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
    let (shown, others) = all.split_at(all.len().min(LEFT_OUT_EXAMPLES));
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
        characters.iter().take(LEFT_OUT_EXAMPLES).map(|&named| ocrtrain_text::quoted_character(named)).collect();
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

/// The sizes of the lists that went into a model, and what of them did not.
pub fn dictionaries(lists: &Dictionaries) -> String {
    let sizes = [(lists.words, "word"), (lists.numbers, "number pattern"), (lists.punctuation, "punctuation pattern")];
    let sizes: Vec<String> =
        sizes.iter().filter(|(size, _)| *size > 0).map(|&(size, noun)| count(size, noun)).collect();
    let mut line = sizes.join(", ");
    if !lists.left_out.is_empty() {
        let examples = &lists.left_out[..lists.left_out.len().min(LEFT_OUT_EXAMPLES)];
        line += &format!("; left out {} that the alphabet cannot spell, such as {examples:?}", lists.left_out.len());
    }
    line
}

fn write_warning(warning: &WriteWarning) -> String {
    match warning {
        WriteWarning::Kept { path, kept_as } => {
            format!("warning: {} was there before, and is kept as {}", path.display(), kept_as.display())
        }
        WriteWarning::NotLocked { output, cause } => {
            format!("warning: cannot lock {} ({cause}), so nothing keeps a second run out", output.display())
        }
    }
}

fn output(written: &Output) -> String {
    match written {
        Output::Pages { image, boxes, pages, lines } => {
            let extent = format!("{} on {}", count(*lines, "line"), count(*pages, "page"));
            format!("wrote {} and {}: {extent}", image.display(), boxes.display())
        }
        Output::LineImages { pattern, lines } => {
            format!("wrote {} and their .gt.txt: {}", pattern.display(), count(*lines, "line"))
        }
        Output::Xml(path) => format!("wrote {}", path.display()),
        Output::ContactSheet { path, lines } => {
            format!("wrote {}: a contact sheet of {}", path.display(), count(*lines, "line"))
        }
    }
}
