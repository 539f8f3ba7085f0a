//! Printing. File names and transcriptions are other people's text, so control characters are shown escaped.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use ocrtrain_data::{Dataset, Finding, Kind};
use ocrtrain_render::LeftOut;
use ocrtrain_text::describe;

const FIELD_WIDTH: usize = 12;

pub fn escaped(text: impl Display) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.to_string().chars().map(escape).collect()
}

/// One line on standard error. If that is closed, there is nowhere to say so.
pub fn message(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", escaped(text));
}

/// One line on standard output. A reader that has stopped, such as `head`, is no failure.
pub fn result(text: impl Display) -> Result<()> {
    verbatim((escaped(text) + "\n").as_bytes())
}

/// One line of JSON on standard output. JSON leaves some control characters bare, and has its own escapes for them.
pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    result(serde_json::to_string(value)?.chars().map(escape).collect::<String>())
}

/// Output of our own, which needs no escaping.
pub fn verbatim(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// A row of a two-column listing.
pub fn field(name: &str, value: impl Display) -> String {
    format!("{name:<FIELD_WIDTH$}{value}")
}

/// The two columns of such a row.
pub fn split_field(row: &str) -> (&str, &str) {
    row.split_at_checked(FIELD_WIDTH).map_or(("", row), |(name, value)| (name.trim_end(), value))
}

/// `1 line`, `2 lines`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// A path as it must be typed in a shell.
pub fn quoted(path: impl AsRef<Path>) -> String {
    let path = path.as_ref().to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
}

/// Names everything that was skipped. Each cause is given once, with the first place that it was found.
pub fn skipped_rows(skipped: &[Finding]) -> Vec<String> {
    let mut by_cause = BTreeMap::<String, Vec<&Finding>>::new();
    skipped.iter().for_each(|item| by_cause.entry(item.problem.to_string()).or_default().push(item));
    let row = |(index, item): (usize, &Finding)| match index {
        0 => format!("skipped {item}"),
        _ => format!("  likewise {}", item.origin),
    };
    by_cause.into_values().flat_map(|items| items.into_iter().enumerate().map(row)).collect()
}

/// Names what was skipped, and then the first of each kind of doubt that the reader had.
pub fn dataset_rows(dataset: &Dataset) -> Vec<String> {
    let mut rows = skipped_rows(&dataset.skipped);
    let mut by_kind = BTreeMap::<Kind, Vec<&Finding>>::new();
    dataset.warnings.iter().for_each(|found| by_kind.entry(found.problem.kind()).or_default().push(found));
    for findings in by_kind.into_values() {
        rows.push(match findings.len() - 1 {
            0 => format!("warning: {}", findings[0]),
            more => format!("warning: {} (`ocrtrain check` lists {more} more of this kind)", findings[0]),
        });
    }
    rows
}

/// Prints what was skipped or is doubtful, and fails if everything was skipped.
pub fn account_for(dataset: &Dataset) -> Result<()> {
    dataset_rows(dataset).iter().for_each(message);
    require_lines(dataset)
}

pub fn require_lines(dataset: &Dataset) -> Result<()> {
    match (dataset.lines.len(), dataset.skipped.len()) {
        (0, 0) => bail!("no ground truth found; expected images with .gt.txt, .box or .xml files, or .lstmf files"),
        (0, skipped) => bail!("no usable line: {skipped} skipped, for the reasons above"),
        _ => Ok(()),
    }
}

/// Names the words that were not drawn, with one row for each character that was the cause.
pub fn left_out_rows<'a>(words: impl Iterator<Item = &'a LeftOut>, reason: &str) -> Vec<String> {
    let mut by_character = BTreeMap::<char, Vec<&str>>::new();
    for LeftOut { character, word } in words {
        by_character.entry(*character).or_default().push(word);
    }
    let row = |(character, words): (char, Vec<&str>)| {
        format!("left out {}, as {reason} {}: {}", count(words.len(), "word"), describe(character), words.join(" "))
    };
    by_character.into_iter().map(row).collect()
}
