//! Cuts text into tokens, between which a line may break. It works for scripts with and without spaces.

use std::ops::Range;

use icu_properties::{CodePointMapData, props::LineBreak};
use icu_segmenter::{LineSegmenter, options::LineBreakOptions};
use ocrtrain_text::{Order, clean_line};

/// The soft hyphen, the zero-width space and the word joiner only say where a line may break.
const LINE_BREAK_HINTS: [char; 3] = ['\u{AD}', '\u{200B}', '\u{2060}'];

/// Returns a row of text as it is drawn: cleaned, and without the invisible hints for line breaking.
pub(crate) fn drawn_text(row: &str) -> String {
    clean_line(&row.replace(LINE_BREAK_HINTS, ""), Order::Logical)
}

/// Cuts a cleaned row into tokens. A token that follows a space begins with that space, and so does the first token.
pub(crate) fn tokenise(row: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    for word in row.split_whitespace() {
        if !word.contains(can_break_without_space) {
            tokens.push([" ", word].concat());
            continue;
        }
        let breaks: Vec<usize> = LineSegmenter::new_auto(LineBreakOptions::default()).segment_str(word).collect();
        for &[start, end] in breaks.array_windows() {
            let space = if start == 0 { " " } else { "" };
            tokens.push([space, &word[start..end]].concat());
        }
    }
    tokens
}

fn can_break_without_space(character: char) -> bool {
    if character.is_ascii() {
        return false;
    }
    let class = CodePointMapData::<LineBreak>::new().get(character);
    matches!(class, LineBreak::Ideographic | LineBreak::ComplexContext)
}

/// A list of strings that lie end to end in one buffer. A text can have millions of tokens.
#[derive(Default)]
pub(crate) struct StringList {
    text: String,
    ends: Vec<usize>,
}

impl StringList {
    pub fn push(&mut self, string: &str) {
        self.text.push_str(string);
        self.ends.push(self.text.len());
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn get(&self, index: usize) -> &str {
        self.joined(index..index + 1)
    }

    /// Returns the strings in a range as one.
    pub fn joined(&self, range: Range<usize>) -> &str {
        let offset = |index: usize| if index == 0 { 0 } else { self.ends[index - 1] };
        &self.text[offset(range.start)..offset(range.end)]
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
        assert_eq!(tokenise("well-known 你好。再见"), [" well-known", " 你", "好。", "再", "见"]);
        assert_eq!(tokenise("ภาษาไทย"), [" ภาษา", "ไทย"]);
    }
}
