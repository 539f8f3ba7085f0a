//! Tesseract's list of the characters that a model can print.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use crate::error::Error;
use crate::order::has_right_to_left;
use crate::properties;
use crate::units::Units;

/// Bounds that allow a glyph any size and position. Only Tesseract's legacy engine reads them.
const ANY_METRICS: &str = "0,255,0,255,0,0,0,0,0,0";
/// Every unicharset opens with three entries: the space and the two markers below.
pub(crate) const SPECIAL_ENTRIES: usize = 3;
const JOINED: &str = "Joined";
const BROKEN: &str = "|Broken|0|1";
/// The file has this word in place of the space.
const SPACE_NAME: &str = "NULL";

/// The index of the direction among the columns that follow an entry's text.
const DIRECTION_FIELD: usize = 4;
// These are directions as ICU numbers them.
const EUROPEAN_NUMBER: &str = "2";
const NUMBER_SEPARATOR: &str = "3";
const NUMBER_TERMINATOR: &str = "4";
const ARABIC_NUMBER: &str = "5";
const WHITE_SPACE: &str = "9";
const NEUTRAL: &str = "10";
const ARABIC_PERCENT_SIGNS: [char; 3] = ['\u{66A}', '\u{609}', '\u{60A}'];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    text: String,
    /// The other columns. They are kept as written, so that a stock model's unicharset passes through unchanged.
    columns: String,
}

impl Entry {
    /// Builds an entry from Unicode's properties. `ids` has the id of every entry, this one included.
    fn with_properties(text: &str, ids: &HashMap<&str, usize>) -> Self {
        // An entry that has no counterpart in the unicharset refers to itself.
        let counterpart_id = |counterpart: fn(char) -> char| {
            let other: String = text.chars().map(counterpart).collect();
            *ids.get(other.as_str()).unwrap_or(&ids[text])
        };
        let first = text.chars().next().unwrap_or_default();
        let flags = text.chars().fold(0, |flags, character| flags | properties::flags(character));
        let script = properties::script_of(first);
        let other_case = counterpart_id(properties::other_case);
        let direction = properties::direction(first);
        let mirror = counterpart_id(properties::mirrored);
        let folded: String = text.chars().map(properties::folded).collect();
        let columns = format!("{flags:x} {ANY_METRICS} {script} {other_case} {direction} {mirror} {folded}");
        Self { text: text.into(), columns }
    }

    fn parse(line: &str) -> Option<Self> {
        let (text, columns) = line.trim_ascii_start().split_once([' ', '\t'])?;
        let text = if text == SPACE_NAME { " " } else { text };
        Some(Self { text: text.into(), columns: columns.into() })
    }
}

/// A numbered list of entries, each of which is a character or a short sequence of them. `Display` writes the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unicharset {
    entries: Vec<Entry>,
}

impl Unicharset {
    /// Builds a unicharset with one entry for each code point of `texts`, in code point order.
    pub fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from_units(texts, Units::CodePoints)
    }

    /// Builds a unicharset with one entry for each of the `units` of `texts`, which are in visual order.
    pub fn from_units<'a>(texts: impl IntoIterator<Item = &'a str>, units: Units) -> Self {
        let mut is_seen = vec![false; char::MAX as usize + 1];
        let mut found = foldhash::HashSet::default();
        for text in texts {
            // Of a million lines only a few have a new code point, and the others need not be split.
            if units != Units::CodePoints || mark_code_points(text, &mut is_seen) > 0 {
                found.extend(units.split(text));
            }
        }
        let sorted: BTreeSet<&str> = found.into_iter().flat_map(with_ligature_letters).collect();
        Self::from_entries(sorted)
    }

    /// Builds a unicharset with the space, the two markers, and then these entries in this order, each once.
    pub fn from_entries<'a>(entries: impl IntoIterator<Item = &'a str>) -> Self {
        let special = vec![
            Entry { text: " ".into(), columns: "0 Common 0".into() },
            Entry { text: JOINED.into(), columns: format!("7 {ANY_METRICS} Latin 1 0 1 {JOINED}") },
            Entry { text: BROKEN.into(), columns: format!("f {ANY_METRICS} Common 2 10 2 {BROKEN}") },
        ];
        let mut seen = HashSet::from([" ", "", JOINED, BROKEN]);
        let mut texts: Vec<&str> = entries.into_iter().flat_map(with_ligature_letters).collect();
        texts.retain(|&text| seen.insert(text));

        let mut unicharset = Self { entries: special };
        unicharset.append(&texts);
        unicharset
    }

    /// Adds entries, none of which may be there yet.
    pub(crate) fn append(&mut self, texts: &[&str]) {
        let ids: HashMap<&str, usize> = self.texts().chain(texts.iter().copied()).zip(0..).collect();
        let entries: Vec<Entry> = texts.iter().map(|text| Entry::with_properties(text, &ids)).collect();
        self.entries.extend(entries);
    }

    /// Reads the text of a unicharset file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let error = |line, cause: &str| Error::Unicharset { line, cause: cause.into() };
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty());
        let count = lines.next().and_then(|(line, _)| line.trim().parse::<usize>().ok());
        let count = count.ok_or_else(|| error(1, "expected the number of entries"))?;

        let mut entries = Vec::new();
        for (line, number) in lines {
            entries.push(Entry::parse(line).ok_or_else(|| error(number, "expected a character and its properties"))?);
        }
        if entries.len() != count {
            return Err(error(1, &format!("it promises {count} entries, but {} follow", entries.len())));
        }
        if entries.first().is_none_or(|first| first.text != " ") {
            return Err(error(2, "the first entry must be NULL, which stands for the space"));
        }
        Ok(Self { entries })
    }

    /// Returns a copy whose directions make Tesseract print numbers in Arabic-Indic digits the right way round.
    ///
    /// Within right-to-left text, Tesseract keeps only European numbers in their order and reverses everything else.
    /// Unlike Unicode, it takes a percent sign for a part of such a number, and it keeps two numbers in their order if a
    /// dash or other punctuation joins them. Those characters are marked as white space, which parts the numbers.
    pub(crate) fn with_numbers_in_order(&self) -> Self {
        let has_right_to_left = self.texts().any(has_right_to_left);
        let has_arabic =
            self.texts().flat_map(str::chars).any(|character| properties::script_of(character) == "Arabic");
        let mut changed = self.clone();
        for Entry { text, columns } in &mut changed.entries {
            let mut fields: Vec<&str> = columns.split_ascii_whitespace().collect();
            let Some(direction) = fields.get_mut(DIRECTION_FIELD) else { continue };
            *direction = match *direction {
                ARABIC_NUMBER => EUROPEAN_NUMBER,
                NUMBER_TERMINATOR if text.starts_with(ARABIC_PERCENT_SIGNS) => WHITE_SPACE,
                // After a Hebrew letter, Unicode too keeps numbers together that a hyphen joins.
                NUMBER_SEPARATOR if has_arabic => WHITE_SPACE,
                NEUTRAL if has_right_to_left && ![SPACE_NAME, " ", BROKEN].contains(&text.as_str()) => WHITE_SPACE,
                _ => continue,
            };
            *columns = fields.join(" ");
        }
        changed
    }

    /// The text of every entry, by id.
    pub fn texts(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.iter().map(|entry| entry.text.as_str())
    }

    /// The id and text of each entry that a transcription can contain: the space and the ordinary characters.
    pub fn printable(&self) -> impl Iterator<Item = (usize, &str)> {
        self.texts().enumerate().filter(|&(id, text)| {
            let is_marker = id < SPECIAL_ENTRIES && matches!(text, JOINED | BROKEN);
            !is_marker
        })
    }
}

/// Marks the code points of `text` as seen, and returns how many of them were new.
fn mark_code_points(text: &str, is_seen: &mut [bool]) -> usize {
    let mut new = 0;
    for character in text.chars() {
        if !is_seen[character as usize] {
            is_seen[character as usize] = true;
            new += 1;
        }
    }
    new
}

/// Yields an entry, and before it its letters if it is the `fi` or the `fl` ligature.
///
/// Tesseract's trainer spells those two out before it looks them up, so their letters must be entries too.
fn with_ligature_letters(entry: &str) -> impl Iterator<Item = &str> {
    let letters: &[&str] = match entry {
        "\u{FB01}" => &["f", "i"],
        "\u{FB02}" => &["f", "l"],
        _ => &[],
    };
    letters.iter().copied().chain([entry])
}

impl fmt::Display for Unicharset {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.entries.len())?;
        for Entry { text, columns } in &self.entries {
            let name = if text == " " { SPACE_NAME } else { text };
            writeln!(out, "{name} {columns}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_carry_case_script_direction_and_mirror() {
        let written = Unicharset::from_texts(["aA (7)", "ب”"]).to_string().replace(ANY_METRICS, "_");
        let expected = [
            "( 10 _ Common 3 10 4 (",
            ") 10 _ Common 4 10 3 )",
            "7 8 _ Common 5 2 5 7",
            "A 5 _ Latin 7 0 6 A",
            "a 3 _ Latin 6 0 7 a",
            "ب 1 _ Arabic 8 13 8 ب",
            "” 10 _ Common 9 10 9 \"",
        ];
        assert_eq!(written.lines().skip(4).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn only_arabic_numbers_change_their_direction() {
        let written = Unicharset::from_texts(["7%-ب٣٪–"]).with_numbers_in_order().to_string();
        let directions: Vec<&str> = written.lines().skip(4).filter_map(|row| row.split(' ').nth(5)).collect();
        assert_eq!(directions, ["4", "9", "2", "13", "2", "9", "9"]);
    }

    #[test]
    fn a_wrong_count_is_explained() {
        let error = Unicharset::parse("3\nNULL 0\na 3\n").unwrap_err();
        assert!(error.to_string().contains("promises 3 entries, but 2 follow"));
    }
}
