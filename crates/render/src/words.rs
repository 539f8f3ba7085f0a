//! Cuts text where a line may break, in scripts with spaces and without.

use icu_properties::{CodePointMapData, props::LineBreak};
use icu_segmenter::{LineSegmenter, options::LineBreakOptions};
use ocrtrain_text::{Order, clean_line};

/// A row of text as it is drawn and labelled: cleaned, and without the invisible hints for line breaking.
pub(crate) fn drawn_text(row: &str) -> String {
    clean_line(&row.replace(['\u{AD}', '\u{200B}', '\u{2060}'], ""), Order::Logical)
}

/// The pieces of a cleaned row, which together are the row with a space before it. A piece that follows a space begins
/// with that space.
pub(crate) fn pieces(row: &str) -> Vec<String> {
    let breaks_without_spaces = |c: char| {
        !c.is_ascii()
            && matches!(CodePointMapData::<LineBreak>::new().get(c), LineBreak::Ideographic | LineBreak::ComplexContext)
    };
    let mut pieces = Vec::new();
    for word in row.split_whitespace() {
        let ends: Vec<usize> = match word.contains(breaks_without_spaces) {
            true => LineSegmenter::new_auto(LineBreakOptions::default()).segment_str(word).collect(),
            false => vec![0, word.len()],
        };
        pieces.extend(
            ends.array_windows().map(|&[start, end]| [if start == 0 { " " } else { "" }, &word[start..end]].concat()),
        );
    }
    pieces
}

/// Many pieces, end to end. A text can have millions.
#[derive(Default)]
pub(crate) struct Pieces {
    text: String,
    ends: Vec<usize>,
}

impl Pieces {
    pub fn push(&mut self, piece: &str) {
        self.text += piece;
        self.ends.push(self.text.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn get(&self, index: usize) -> &str {
        self.run(index..index + 1)
    }

    /// The text of some neighbours.
    pub fn run(&self, pieces: std::ops::Range<usize>) -> &str {
        let end = |count: usize| count.checked_sub(1).map_or(0, |last| self.ends[last]);
        &self.text[end(pieces.start)..end(pieces.end)]
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unspaced_scripts_break_between_words_and_never_before_a_stop() {
        assert_eq!(pieces("well-known 你好。再见"), [" well-known", " 你", "好。", "再", "见"]);
        assert_eq!(pieces("ภาษาไทย"), [" ภาษา", "ไทย"]);
    }
}
