//! Where a line's reading differs from what the running text has for it.

use std::ops::Range;

use ocrtrain_text::{align, is_mark};

use super::key::{DASH, key_of};

/// The model is sure of a character whose confidence is at least this.
const SURE: f32 = 0.8;
/// In [`Matched::sure_reading`], this stands for a letter that the model is not sure of.
pub(super) const UNSURE_LETTER: char = 'ǂ';

/// A line with its stretch of the running text.
#[derive(Clone, Debug)]
pub(crate) struct Matched {
    pub(super) text: String,
    pub(super) sure_reading: String,
    pub(super) differences: Vec<Difference>,
}

#[derive(Clone, Debug)]
pub(super) struct Difference {
    /// The characters that differ.
    pub letters: Stretch,
    /// The whole words that they are in.
    pub words: Stretch,
}

/// Some of the text, and what was read in its place.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    /// It counts bytes.
    pub range: Range<usize>,
    pub read: String,
    /// Whether something was read, and the model is sure of all of it.
    pub is_sure: bool,
}

pub(super) fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || is_mark(character)
}

impl Matched {
    /// `reading` has each character with its confidence.
    pub(super) fn new(reading: &[(char, f32)], text: String) -> Self {
        let read: String = reading.iter().map(|&(character, _)| character).collect();
        let is_sure: Vec<bool> = reading
            .iter()
            .flat_map(|&(character, confidence)| vec![confidence >= SURE; character.len_utf8()])
            .collect();
        let stretch = |range: Range<usize>, in_reading: Range<usize>| Stretch {
            range,
            is_sure: !in_reading.is_empty() && is_sure[in_reading.clone()].iter().all(|&is_sure| is_sure),
            read: read[in_reading].into(),
        };

        let mut differences = Vec::new();
        let mut in_text = 0..0;
        let mut in_reading = 0..0;
        for part in align(&text, &read) {
            in_text = in_text.end..in_text.end + part.truth.len();
            in_reading = in_reading.end..in_reading.end + part.reading.len();
            if !shapes(&part.truth).eq(shapes(&part.reading)) {
                let in_text = trimmed(&text, &in_text);
                let in_reading = trimmed(&read, &in_reading);
                let words = stretch(whole_words(&text, &in_text), whole_words(&read, &in_reading));
                differences.push(Difference { letters: stretch(in_text, in_reading), words });
            }
        }
        let if_sure = |&(character, confidence): &(char, f32)| {
            if confidence >= SURE || character == ' ' {
                character
            } else if is_in_word(character) {
                UNSURE_LETTER
            } else {
                ' '
            }
        };
        Self { sure_reading: reading.iter().map(if_sure).collect(), text, differences }
    }

    /// Forgets the differences at the line's ends, where its stretch of the text may be cut wrongly.
    pub(super) fn without_ends(mut self) -> Self {
        self.differences.retain(|Difference { words, .. }| words.range.start > 0 && words.range.end < self.text.len());
        self
    }
}

/// Models cannot be trusted on spaces, on the kind of a quotation mark or a dash, or on whether a dot is a comma, so
/// those make no difference.
fn shapes(text: &str) -> impl Iterator<Item = char> {
    let shape = |character| match character {
        ',' => '.',
        _ => key_of(character).filter(|key| matches!(*key, '\'' | DASH)).unwrap_or(character),
    };
    text.chars().filter(|&character| character != ' ').map(shape)
}

fn trimmed(text: &str, range: &Range<usize>) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_start().len();
    start..start + text[start..range.end].trim_end().len()
}

fn whole_words(text: &str, range: &Range<usize>) -> Range<usize> {
    let start = text[..range.start].trim_end_matches(is_in_word).len();
    start..text.len() - text[range.end..].trim_start_matches(is_in_word).len()
}
