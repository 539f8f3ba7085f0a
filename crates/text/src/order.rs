//! Converts between the order in which text is typed and the order in which it stands on the page.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

/// The order of the characters in a transcription. The two differ only for right-to-left scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The order in which the text is typed and read. `.gt.txt` files use it.
    Logical,
    /// The order from left to right on the page. Box files, lstmf files and the network's output use it.
    Visual,
}

fn is_strongly_right_to_left(character: char) -> bool {
    // No such script comes before Hebrew, so most text needs no look-up.
    character >= '\u{590}' && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// Whether any letter runs from right to left.
pub fn has_right_to_left(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(is_strongly_right_to_left)
}

/// Whether a line as a whole runs from right to left.
///
/// The majority of its letters decides. Unicode's rule goes by the first letter, which would give different answers for
/// the two orders of one line.
pub fn is_right_to_left(text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let left_to_right = text.chars().filter(|&c| bidi_class(c) == BidiClass::L).count();
    let right_to_left = text.chars().filter(|&c| is_strongly_right_to_left(c)).count();
    right_to_left > left_to_right
}

/// Turns a line in logical order into visual order, or back. Brackets keep their code points, as in Tesseract's models.
///
/// Several logical lines can look the same, so converting from visual order gives the likeliest of them.
pub fn reorder(text: &str) -> String {
    if !has_right_to_left(text) {
        return text.to_owned();
    }
    let level = if is_right_to_left(text) { Level::rtl() } else { Level::ltr() };
    ParagraphBidiInfo::new(text, Some(level)).reorder_line(0..text.len()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reordering_keeps_digits_and_bracket_code_points() {
        for (logical, visual) in [
            ("plain (text) 12", "plain (text) 12"),
            ("אבג (דה) 123", "123 )הד( גבא"),
            ("some אבג words", "some גבא words"),
        ] {
            assert_eq!(reorder(logical), visual);
            assert_eq!(reorder(visual), logical);
        }
    }
}
