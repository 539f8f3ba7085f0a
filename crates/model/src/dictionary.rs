//! A model's list of words, in which a word can be followed letter by letter.

use std::collections::HashMap;

use crate::container::WORDS;
use crate::error::Error;
use crate::model::Model;
use crate::word_graph::Graph;

/// The words of a model, as they stand on the page from left to right.
pub struct Dictionary {
    graph: Graph,
    ids: HashMap<String, usize>,
}

/// The beginning of one or more words of a [`Dictionary`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WordPrefix {
    /// Whether it is a whole word.
    pub is_word: bool,
    node: Option<usize>,
}

impl WordPrefix {
    /// The one with no letters.
    pub const EMPTY: Self = Self { is_word: false, node: Some(0) };
}

impl Dictionary {
    /// Adds an entry of the alphabet to a prefix, unless no word begins like that.
    pub fn extend(&self, prefix: WordPrefix, entry: &str) -> Option<WordPrefix> {
        let (is_word, node) = self.graph.follow(prefix.node?, *self.ids.get(entry)?)?;
        Some(WordPrefix { is_word, node })
    }
}

impl Model {
    /// Its words, if it has any.
    pub fn dictionary(&self) -> Result<Option<Dictionary>, Error> {
        let Some(bytes) = self.others.get(WORDS) else { return Ok(None) };
        let ids = self.codec().unicharset().texts().map(String::from).zip(0..).collect();
        Ok(Some(Dictionary { graph: Graph::read(bytes)?, ids }))
    }
}
