//! What a traineddata knows of its language: three dictionaries, and settings for Tesseract.

use ocrtrain_text::{Codec, has_right_to_left, mirrored};

use crate::container::{CONFIG, Container, NUMBERS, PUNCTUATION, WORDS};
use crate::error::Error;
use crate::word_graph::{self, Graph};

/// A language's lists, in the form that Tesseract's langdata has them. Their entries are in logical order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Language {
    /// Whole words.
    pub words: Vec<String>,
    /// Patterns in which a space stands for a digit.
    pub numbers: Vec<String>,
    /// Patterns in which a space stands for a word.
    pub punctuation: Vec<String>,
    /// Tesseract's settings, with `variable value` on each row.
    pub config: Option<String>,
    /// Whether the punctuation surrounds right-to-left words. If this is `None`, the alphabet decides.
    pub is_right_to_left: Option<bool>,
}

impl Language {
    pub(crate) fn read(container: &Container, codec: &Codec) -> Result<Self, Error> {
        let texts: Vec<&str> = codec.unicharset().texts().collect();
        let is_right_to_left = codec.is_right_to_left();
        let read_list = |slot: usize| -> Result<Vec<String>, Error> {
            let mut entries = Vec::new();
            if let Some(bytes) = container.get(slot) {
                Graph::read(bytes)?.list(|ids| {
                    let entry: Option<String> = ids.iter().map(|&id| texts.get(id).copied()).collect();
                    entries.push(convert_order(entry.ok_or_else(word_graph::damaged)?, slot, is_right_to_left));
                    Ok(())
                })?;
            }
            Ok(entries)
        };
        Ok(Self {
            words: read_list(WORDS)?,
            numbers: read_list(NUMBERS)?,
            punctuation: read_list(PUNCTUATION)?,
            config: container.get(CONFIG).map(|bytes| String::from_utf8_lossy(bytes).into_owned()),
            is_right_to_left: None,
        })
    }

    /// Replaces the parts of `container` that this has, and returns the entries that the alphabet cannot spell.
    pub(crate) fn write(&self, container: &mut Container, codec: &Codec) -> Vec<&str> {
        let is_right_to_left = self.is_right_to_left.unwrap_or_else(|| codec.is_right_to_left());
        let mut left_out = Vec::new();
        for (slot, entries) in [(WORDS, &self.words), (NUMBERS, &self.numbers), (PUNCTUATION, &self.punctuation)] {
            let mut spelled = Vec::new();
            for entry in entries {
                match codec.ids(&convert_order(entry.clone(), slot, is_right_to_left)) {
                    Ok(ids) if (1..=word_graph::MAX_WORD).contains(&ids.len()) => spelled.push(ids),
                    _ => left_out.push(entry.as_str()),
                }
            }
            if let Some(graph) = word_graph::write(spelled, codec.unicharset().texts().len()) {
                container.set(slot, graph);
            }
        }
        if let Some(config) = &self.config {
            container.set(CONFIG, config.clone().into());
        }
        left_out
    }
}

/// Converts an entry of the dictionary in `slot` from logical order to the order in which it is stored, or back.
///
/// Tesseract stores right-to-left entries as it meets them on the page, with their brackets mirrored.
fn convert_order(entry: String, slot: usize, language_is_right_to_left: bool) -> String {
    let is_stored_reversed = match slot {
        WORDS => has_right_to_left(&entry),
        PUNCTUATION => language_is_right_to_left,
        _ => false,
    };
    if is_stored_reversed { entry.chars().rev().map(mirrored).collect() } else { entry }
}
