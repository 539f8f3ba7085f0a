//! What stands between two words, or two lines, when they are put together as running text.

use crate::properties::script_of;

/// Printers and transcribers put one of these where a word is broken.
pub const HYPHENS: [char; 5] = ['-', '\u{2010}', '\u{2011}', '⸗', '¬'];
/// It marks where a word may be broken, and is printed only there.
pub const SOFT_HYPHEN: char = '\u{AD}';

/// Whether no space belongs between two words that end and begin with these characters.
///
/// Korean has spaces, although [Tesseract treats it](crate::is_unspaced) like the scripts that have none.
pub fn joins_without_space(before: &str, after: &str) -> bool {
    let is_wide_punctuation =
        |character| matches!(character, '\u{3001}'..='\u{303F}' | 'ー' | '・' | '\u{FF01}'..='\u{FF65}');
    let has_no_spaces = |character| {
        matches!(script_of(character), "Han" | "Hiragana" | "Katakana" | "Thai" | "Lao" | "Khmer" | "Myanmar")
    };
    let Some((last, first)) = before.chars().next_back().zip(after.chars().next()) else { return true };
    is_wide_punctuation(last) || is_wide_punctuation(first) || (has_no_spaces(last) && has_no_spaces(first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_scripts_without_spaces_are_joined() {
        for (before, after) in [("春天", "来了"), ("来了", "，"), ("。", "A"), ("コーヒー", "を"), ("", "a")]
        {
            assert!(joins_without_space(before, after), "{before}{after}");
        }
        for (before, after) in [("우리", "마을"), ("a", "b"), ("春天", "a")] {
            assert!(!joins_without_space(before, after), "{before} {after}");
        }
    }
}
