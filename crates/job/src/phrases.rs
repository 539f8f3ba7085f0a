//! The small pieces that many messages are made of.

use std::fmt::{self, Display};
use std::path::Path;

use ocrtrain_files::Kind;

/// The width of the first column of a listing.
const NAME_WIDTH: usize = 12;
/// A longer list of fonts is counted, and only its first few are named.
const MAX_NAMED_FONTS: usize = 4;
/// Of a longer list of words or characters, this many are shown.
pub(crate) const MAX_EXAMPLES: usize = 10;

/// One entry of a two-column listing. `Display` aligns the columns.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub value: String,
}

impl Field {
    /// An entry with a short name.
    pub fn new(name: impl Display, value: impl Display) -> Self {
        Self { name: name.to_string(), value: value.to_string() }
    }
}

impl Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:<NAME_WIDTH$}{}", self.name, self.value)
    }
}

/// The lines of a listing.
pub fn lines_of(fields: &[Field]) -> Vec<String> {
    fields.iter().map(Field::to_string).collect()
}

/// A number with its noun: `1 line`, `2 lines`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// `45 s`, `3 min 20 s`, `2 h 5 min`
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        whole @ ..60 => format!("{whole} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}

/// A path as it must be typed in a shell.
pub fn shell_quoted(path: impl AsRef<Path>) -> String {
    let path = path.as_ref().to_string_lossy();
    shlex::try_quote(&path).map_or_else(|_| path.to_string(), String::from)
}

/// Findings by kind: `2 duplicated, 5 rare character`.
pub fn tally(counts: &[(Kind, usize)]) -> String {
    if counts.is_empty() {
        return "none".into();
    }
    let parts: Vec<_> =
        counts.iter().map(|(kind, count)| format!("{count} {}", kind.name().replace('_', " "))).collect();
    parts.join(", ")
}

/// `95% interval 1.20 to 3.40`
pub fn interval([low, high]: [f64; 2]) -> String {
    format!("95% interval {low:.2} to {high:.2}")
}

/// A few fonts by name, or many by number and example.
pub fn font_list(names: &[String]) -> String {
    if names.len() <= MAX_NAMED_FONTS {
        return names.join(", ");
    }
    format!("{} ({}, ...)", count(names.len(), "font"), names[..MAX_NAMED_FONTS - 1].join(", "))
}

/// The command that reads an image with the model of this language, which lies in this folder.
pub fn tesseract_command(folder: &Path, language: &str) -> String {
    format!("tesseract IMAGE - --tessdata-dir {} -l {}", shell_quoted(folder), shell_quoted(language))
}
