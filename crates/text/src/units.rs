//! Cuts text into the entries of a unicharset.

use icu_properties::CodePointMapData;
use icu_properties::props::{CanonicalCombiningClass, GeneralCategory, GeneralCategoryGroup};

use crate::order::has_right_to_left;
use crate::properties::script_of;
use crate::recoder::MAX_SEQUENCE;

const NON_JOINER: char = '\u{200C}';
const JOINER: char = '\u{200D}';
/// Tesseract holds an entry in 30 bytes, with its terminator.
const MAX_BYTES: usize = 29;
/// Scripts in which a consonant after a virama is written under the one before it.
const SUBSCRIPT_SCRIPTS: [&str; 5] = ["Telugu", "Kannada", "Khmer", "Myanmar", "Javanese"];

/// What one entry holds. These are Tesseract's three normalisation modes, except that they never add or drop anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Units {
    /// In mode 1, an entry is a letter with all of its marks, or a whole Indic syllable.
    #[serde(alias = "1")]
    #[cfg_attr(feature = "cli", value(name = "1", alias = "graphemes"))]
    Graphemes,
    /// In mode 2, an entry is a code point, or an Indic sequence that is drawn as one glyph.
    #[serde(alias = "2")]
    #[cfg_attr(feature = "cli", value(name = "2", alias = "glyphs"))]
    Glyphs,
    /// In mode 3, every entry is one code point.
    #[default]
    #[serde(alias = "3")]
    #[cfg_attr(feature = "cli", value(name = "3", alias = "code-points"))]
    CodePoints,
}

impl Units {
    /// Cuts a line that is in visual order into entries, and drops its spaces.
    ///
    /// A line with right-to-left letters is always cut into code points: Tesseract reverses the entries of a word when
    /// it prints them, but not the code points within an entry.
    pub fn split(self, line: &str) -> Vec<&str> {
        let units = if self != Self::CodePoints && has_right_to_left(line) { Self::CodePoints } else { self };
        let mut entries = Vec::new();
        for word in line.split_whitespace() {
            let mut start = 0;
            for (at, _) in word.char_indices().skip(1) {
                let entry = &word[start..at];
                let bytes_with_next = word.ceil_char_boundary(at + 1) - start;
                let is_full = bytes_with_next > MAX_BYTES || entry.chars().count() == MAX_SEQUENCE;
                if is_full || !units.continues(entry, &word[at..]) {
                    entries.push(entry);
                    start = at;
                }
            }
            entries.push(&word[start..]);
        }
        entries
    }

    /// Whether the first character of `rest` belongs to `entry`.
    fn continues(self, entry: &str, rest: &str) -> bool {
        let mut coming = rest.chars();
        let Some(last) = entry.chars().next_back() else { return false };
        let Some(next) = coming.next() else { return false };
        let next_is_joiner = matches!(next, JOINER | NON_JOINER);
        let is_conjunct = entry.trim_end_matches(JOINER).ends_with(is_virama) && is_letter(next);
        match self {
            Self::Graphemes => is_mark(next) || next_is_joiner || is_conjunct,
            Self::Glyphs => {
                let is_subscript =
                    is_conjunct && entry.starts_with(is_virama) && SUBSCRIPT_SCRIPTS.contains(&script_of(next));
                let is_half_form = is_letter(last) && is_virama(next) && coming.next() == Some(JOINER);
                is_subscript || is_half_form || (is_virama(last) && next_is_joiner)
            }
            Self::CodePoints => false,
        }
    }
}

fn is_in(group: GeneralCategoryGroup, character: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(character))
}

fn is_letter(character: char) -> bool {
    is_in(GeneralCategoryGroup::Letter, character)
}

/// Whether a character is drawn on, or beside, the letter before it.
pub fn is_mark(character: char) -> bool {
    is_in(GeneralCategoryGroup::Mark, character)
}

/// Whether a character is a sign that joins consonants. The Thai and Lao signs of that class join nothing.
fn is_virama(character: char) -> bool {
    CodePointMapData::<CanonicalCombiningClass>::new().get(character) == CanonicalCombiningClass::Virama
        && !matches!(script_of(character), "Thai" | "Lao")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_cuts_where_it_should() {
        for (text, graphemes, glyphs) in [
            ("q\u{323}\u{307}a b", "q\u{323}\u{307}|a|b", "q|\u{323}|\u{307}|a|b"),
            ("क्षेत्र", "क्षे|त्र", "क|्|ष|े|त|्|र"),
            ("क्\u{200D}षक्\u{200C}ष", "क्\u{200D}ष|क्\u{200C}|ष", "क्\u{200D}|ष|क|्\u{200C}|ष"),
            ("ಕನ್ನಡ", "ಕ|ನ್ನ|ಡ", "ಕ|ನ|್ನ|ಡ"),
            ("น้ำที่", "น้|ำ|ที่", "น|้|ำ|ท|ี|่"),
            ("ଦ୍ୱୈତ", "ଦ୍ୱୈ|ତ", "ଦ|୍|ୱ|ୈ|ତ"),
            ("\u{64E}ب\u{650}ا", "\u{64E}|ب|\u{650}|ا", "\u{64E}|ب|\u{650}|ا"),
        ] {
            assert_eq!(Units::Graphemes.split(text).join("|"), graphemes);
            assert_eq!(Units::Glyphs.split(text).join("|"), glyphs);
        }
    }

    #[test]
    fn an_entry_never_outgrows_what_tesseract_can_hold() {
        let piled = format!("a{}", "\u{20D7}".repeat(20));
        let entries = Units::Graphemes.split(&piled);
        assert_eq!(entries.concat(), piled);
        assert!(entries.iter().all(|entry| entry.len() <= MAX_BYTES && entry.chars().count() <= MAX_SEQUENCE));
    }
}
