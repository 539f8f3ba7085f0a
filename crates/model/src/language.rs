//! What a traineddata knows of its language: three dictionaries, and settings for Tesseract.

use ocrtrain_text::{Codec, has_right_to_left, mirrored};

use crate::container::{CONFIG, NUMBERS, PUNCTUATION, WORDS};
use crate::word_graph::{self, Graph};
use crate::{Container, Error};

/// Lists in the form of Tesseract's langdata, in logical order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Language {
    /// Whole words.
    pub words: Vec<String>,
    /// Patterns in which a space stands for a digit.
    pub numbers: Vec<String>,
    /// Patterns in which a space stands for a word.
    pub punctuation: Vec<String>,
    /// Rows of `variable value`.
    pub config: Option<String>,
    /// Whether punctuation surrounds right-to-left words. Unless it is given, the alphabet decides.
    pub is_right_to_left: Option<bool>,
}

/// Tesseract stores right-to-left entries as it meets them on the page, with their brackets mirrored.
fn turned(text: &str) -> String {
    text.chars().rev().map(mirrored).collect()
}

impl Language {
    pub(crate) fn read(container: &Container, codec: &Codec) -> Result<Self, Error> {
        let (texts, is_right_to_left) = (codec.unicharset().texts().collect::<Vec<_>>(), codec.is_right_to_left());
        let list = |slot: usize, is_turned: &dyn Fn(&str) -> bool| {
            let mut entries = Vec::new();
            let add = |ids: &[usize]| {
                let entry: String = ids.iter().map(|&id| texts.get(id).copied()).collect::<Option<_>>()?;
                entries.push(if is_turned(&entry) { turned(&entry) } else { entry });
                Some(())
            };
            container.get(slot).map(|bytes| Graph::read(bytes)?.list(add)).transpose().map(|_| entries)
        };
        Ok(Self {
            words: list(WORDS, &has_right_to_left)?,
            numbers: list(NUMBERS, &|_| false)?,
            punctuation: list(PUNCTUATION, &|_| is_right_to_left)?,
            config: container.get(CONFIG).map(|bytes| String::from_utf8_lossy(bytes).into_owned()),
            is_right_to_left: None,
        })
    }

    /// Replaces the parts of `container` that this has, and returns the entries that the alphabet cannot spell.
    pub(crate) fn write(&self, container: &mut Container, codec: &Codec) -> Vec<&str> {
        let (mut left_out, is_right_to_left) =
            (Vec::new(), self.is_right_to_left.unwrap_or_else(|| codec.is_right_to_left()));
        for (slot, entries) in [(WORDS, &self.words), (NUMBERS, &self.numbers), (PUNCTUATION, &self.punctuation)] {
            let mut spelled = Vec::new();
            for entry in entries {
                let is_turned = slot == WORDS && has_right_to_left(entry) || slot == PUNCTUATION && is_right_to_left;
                match codec.ids(&if is_turned { turned(entry) } else { entry.clone() }) {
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
