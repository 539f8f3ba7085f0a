//! Tesseract's list of the characters that a model can print.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;

use crate::{Error, Units, properties};

/// Bounds on glyph size and position, which only Tesseract's legacy engine reads.
const ANY_METRICS: &str = "0,255,0,255,0,0,0,0,0,0";
/// The space, `Joined` and `|Broken|0|1`, which open every unicharset.
pub(crate) const SPECIAL_ENTRIES: usize = 3;
/// Where an entry's direction stands among its columns, and some directions as ICU numbers them.
const DIRECTION_FIELD: usize = 4;
const EUROPEAN_NUMBER: &str = "2";
const NUMBER_TERMINATOR: &str = "4";
const ARABIC_NUMBER: &str = "5";
const NEUTRAL: &str = "10";
const ARABIC_PERCENT_SIGNS: [char; 3] = ['\u{66A}', '\u{609}', '\u{60A}'];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Entry {
    text: String,
    /// The other columns, kept as written so that a stock model's unicharset passes through unchanged.
    columns: String,
}

/// Characters, or short sequences of them, numbered in file order. `Display` writes the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unicharset {
    entries: Vec<Entry>,
}

impl Unicharset {
    /// One entry for each code point of `texts`, in code point order, with its Unicode properties.
    pub fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from_units(texts, Units::CodePoints)
    }

    /// The same with entries of any size. The texts are in visual order.
    pub fn from_units<'a>(texts: impl IntoIterator<Item = &'a str>, units: Units) -> Self {
        // Of a million lines, only a few have a code point that is new.
        let mut is_seen = vec![false; char::MAX as usize + 1];
        let mut has_news = |text: &&str| {
            let new = text.chars().filter(|&character| !std::mem::replace(&mut is_seen[character as usize], true));
            units != Units::CodePoints || new.count() > 0
        };
        let found: foldhash::HashSet<&str> =
            texts.into_iter().filter(&mut has_news).flat_map(|text| units.split(text)).collect();
        let with_letters = found.iter().flat_map(|entry| spelled_out(entry).iter().chain([entry]));
        Self::from_entries(with_letters.copied().collect::<BTreeSet<_>>())
    }

    /// These entries in this order, each once, after the space and the two markers.
    pub fn from_entries<'a>(entries: impl IntoIterator<Item = &'a str>) -> Self {
        let special = [
            (" ", "0 Common 0".to_owned()),
            ("Joined", format!("7 {ANY_METRICS} Latin 1 0 1 Joined")),
            ("|Broken|0|1", format!("f {ANY_METRICS} Common 2 10 2 |Broken|0|1")),
        ];
        let mut unicharset =
            Self { entries: special.map(|(text, columns)| Entry { text: text.into(), columns }).to_vec() };
        let mut seen = HashSet::from([" ", "", "Joined", "|Broken|0|1"]);
        let with_letters = entries.into_iter().flat_map(|entry| spelled_out(entry).iter().copied().chain([entry]));
        unicharset.append(&with_letters.filter(|&entry| seen.insert(entry)).collect::<Vec<_>>());
        unicharset
    }

    /// Adds entries, none of which may be there yet.
    pub(crate) fn append(&mut self, texts: &[&str]) {
        let ids: HashMap<&str, usize> = self.texts().chain(texts.iter().copied()).zip(0..).collect();
        let entry = |&text: &&str| {
            let id_of = |change: fn(char) -> char| {
                ids.get(&*text.chars().map(change).collect::<String>()).unwrap_or(&ids[text])
            };
            let first = text.chars().next().unwrap_or_default();
            let columns = format!(
                "{:x} {ANY_METRICS} {} {} {} {} {}",
                text.chars().fold(0, |flags, character| flags | properties::flags(character)),
                properties::script_of(first),
                id_of(properties::other_case),
                properties::direction(first),
                id_of(properties::mirrored),
                text.chars().map(properties::folded).collect::<String>(),
            );
            Entry { text: text.into(), columns }
        };
        let entries: Vec<Entry> = texts.iter().map(entry).collect();
        self.entries.extend(entries);
    }

    /// Reads the text of a unicharset file.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let error = |line, cause: String| Error::Unicharset { line, cause };
        let mut lines = text.lines().zip(1..).filter(|(line, _)| !line.trim_ascii().is_empty());
        let count: usize = (lines.next().and_then(|(line, _)| line.trim().parse().ok()))
            .ok_or_else(|| error(1, "expected the number of entries".into()))?;
        let entry = |(line, number): (&str, usize)| match line.trim_ascii_start().split_once([' ', '\t']) {
            Some((text, columns)) => {
                Ok(Entry { text: if text == "NULL" { " " } else { text }.into(), columns: columns.into() })
            }
            None => Err(error(number, "expected a character and its properties".into())),
        };
        let entries: Vec<Entry> = lines.map(entry).collect::<Result<_, _>>()?;
        if entries.len() != count {
            return Err(error(1, format!("it promises {count} entries, but {} follow", entries.len())));
        }
        if entries.first().is_none_or(|first| first.text != " ") {
            return Err(error(2, "the first entry must be NULL, which stands for the space".into()));
        }
        Ok(Self { entries })
    }

    /// The same with directions under which Tesseract prints numbers in Arabic-Indic digits the right way round.
    ///
    /// Within right-to-left text it keeps only European numbers in their order, and turns all else round. It takes a
    /// percent sign for a part of such a number, where Unicode does not.
    pub(crate) fn with_numbers_in_order(&self) -> Self {
        let mut changed = self.clone();
        for Entry { text, columns } in &mut changed.entries {
            let mut fields: Vec<&str> = columns.split_ascii_whitespace().collect();
            let Some(direction) = fields.get_mut(DIRECTION_FIELD) else { continue };
            *direction = match *direction {
                ARABIC_NUMBER => EUROPEAN_NUMBER,
                NUMBER_TERMINATOR if text.starts_with(ARABIC_PERCENT_SIGNS) => NEUTRAL,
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
        let is_marker = |id: usize, text: &str| id < SPECIAL_ENTRIES && matches!(text, "Joined" | "|Broken|0|1");
        self.texts().enumerate().filter(move |&(id, text)| !is_marker(id, text))
    }
}

/// Tesseract's trainer spells two ligatures out before it looks them up, so their letters must be entries too.
fn spelled_out(entry: &str) -> &'static [&'static str] {
    match entry {
        "\u{FB01}" => &["f", "i"],
        "\u{FB02}" => &["f", "l"],
        _ => &[],
    }
}

impl fmt::Display for Unicharset {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{}", self.entries.len())?;
        for Entry { text, columns } in &self.entries {
            writeln!(out, "{} {columns}", if text == " " { "NULL" } else { text })?;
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
        let written = Unicharset::from_texts(["7%ب٣٪"]).with_numbers_in_order().to_string();
        let directions: Vec<&str> = written.lines().skip(4).filter_map(|row| row.split(' ').nth(5)).collect();
        assert_eq!(directions, ["4", "2", "13", "2", "10"]);
    }

    #[test]
    fn a_wrong_count_is_explained() {
        let error = Unicharset::parse("3\nNULL 0\na 3\n").unwrap_err();
        assert!(error.to_string().contains("promises 3 entries, but 2 follow"));
    }
}
