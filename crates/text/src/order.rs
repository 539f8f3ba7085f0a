//! The order in which text is typed, and the order in which a recogniser meets it from left to right.

use unicode_bidi::{BidiClass, Level, ParagraphBidiInfo, bidi_class};

/// The order of the characters in a transcription. The two differ only for right-to-left scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// As typed and read: `.gt.txt` files.
    Logical,
    /// From left to right on the page: box and lstmf files, and what the network emits.
    Visual,
}

fn is_strongly_right_to_left(character: char) -> bool {
    // Hebrew is the first such script, and this spares most text the search.
    character >= '\u{590}' && matches!(bidi_class(character), BidiClass::R | BidiClass::AL)
}

/// Whether any letter runs from right to left.
pub fn has_right_to_left(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(is_strongly_right_to_left)
}

/// Whether a line as a whole runs from right to left.
///
/// Most of its letters decide, not the first as in Unicode's rule, so that both orders of a line get the same answer.
pub fn is_right_to_left(text: &str) -> bool {
    if text.is_ascii() {
        return false;
    }
    let left_to_right = text.chars().filter(|&c| bidi_class(c) == BidiClass::L).count();
    text.chars().filter(|&c| is_strongly_right_to_left(c)).count() > left_to_right
}

/// Turns a line in logical order into visual order, or back. Brackets keep their code points, as in Tesseract's models.
///
/// Several logical lines can look the same, so the way back gives the likeliest of them.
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
