//! Adds the words of a text to the dictionaries that a model has.

use std::collections::BTreeSet;

use ocrtrain_text::is_mark;

use crate::container::{NUMBERS, PUNCTUATION, WORDS};
use crate::error::Error;
use crate::model::Model;
use crate::word_graph::{self, Graph, MAX_WORD};

/// The id of the space. In a pattern it stands for a digit or for a word.
const SPACE: usize = 0;

/// The entries of a dictionary, as ids of the alphabet, in the order in which they stand on the page.
type Entries = BTreeSet<Vec<usize>>;

impl Model {
    /// Whether it has any of the three dictionaries.
    pub fn has_dictionaries(&self) -> bool {
        [WORDS, NUMBERS, PUNCTUATION].into_iter().any(|slot| self.others.get(slot).is_some())
    }

    /// Adds the words of some lines, and the patterns of their numbers and punctuation, to those dictionaries that the
    /// model has. The lines are in visual order. It returns the number of entries that are new.
    ///
    /// Lines that the alphabet cannot spell add nothing. A dictionary with over five million entries is left as it is.
    pub fn add_words_of<'a>(&mut self, lines: impl IntoIterator<Item = &'a str>) -> Result<usize, Error> {
        let texts: Vec<&str> = self.codec().unicharset().texts().collect();
        let is_digit = |id: usize| texts[id].chars().all(char::is_numeric);
        let is_in_word = |id: &usize| texts[*id].chars().any(|part| part.is_alphanumeric() || is_mark(part));

        let mut words = Entries::new();
        let mut numbers = Entries::new();
        let mut punctuation = Entries::new();
        for ids in lines.into_iter().filter_map(|line| self.codec().ids(line).ok()) {
            for token in ids.split(|&id| id == SPACE).filter(|token| token.len() <= MAX_WORD) {
                let Some(start) = token.iter().position(is_in_word) else { continue };
                let end = token.iter().rposition(is_in_word).unwrap_or(start) + 1;
                let word = &token[start..end];
                if word.iter().any(|&id| is_digit(id)) {
                    numbers.insert(word.iter().map(|&id| if is_digit(id) { SPACE } else { id }).collect());
                } else {
                    words.insert(word.to_vec());
                }
                punctuation.insert([&token[..start], &[SPACE], &token[end..]].concat());
            }
        }

        let mut added = 0;
        for (slot, entries) in [(WORDS, words), (NUMBERS, numbers), (PUNCTUATION, punctuation)] {
            added += self.extend_dictionary(slot, entries)?;
        }
        Ok(added)
    }

    /// Returns the number of `entries` that the dictionary did not have yet.
    fn extend_dictionary(&mut self, slot: usize, mut entries: Entries) -> Result<usize, Error> {
        let alphabet_size = self.codec().unicharset().texts().len();
        let Some(bytes) = self.others.get(slot) else { return Ok(0) };
        let graph = Graph::read(bytes)?;
        if graph.is_sampled() {
            return Ok(0);
        }
        let mut all = Vec::new();
        graph.list(|ids| {
            if ids.iter().any(|&id| id >= alphabet_size) {
                return Err(word_graph::damaged());
            }
            entries.remove(ids);
            all.push(ids.to_vec());
            Ok(())
        })?;

        let added = entries.len();
        all.extend(entries);
        if let Some(graph) = word_graph::write(all, alphabet_size) {
            self.others.set(slot, graph);
        }
        Ok(added)
    }

    /// Returns this model with the dictionaries of `other`, which must have the same alphabet.
    #[must_use]
    pub fn with_dictionaries_of(mut self, other: &Self) -> Self {
        self.drop_dictionaries();
        for slot in [WORDS, NUMBERS, PUNCTUATION] {
            if let Some(graph) = other.others.get(slot) {
                self.others.set(slot, graph.to_vec());
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::{Codec, reorder};

    use super::*;
    use crate::language::Language;

    fn model_with(alphabet: &str, language: &Language) -> Model {
        let mut model = Model::new("[1,4,0,1 O1c#]".parse().unwrap(), Codec::from_texts([alphabet]), 0).unwrap();
        assert!(model.set_language(language).is_empty());
        model
    }

    fn sorted(mut entries: Vec<String>) -> Vec<String> {
        entries.sort();
        entries
    }

    #[test]
    fn words_numbers_and_punctuation_each_join_their_own_dictionary() {
        let list = |entry: &str| vec![entry.to_owned()];
        let old = Language { words: list("alt"), numbers: list(" "), punctuation: list(" "), ..Language::default() };
        let line = "alt (neu), ge⸗ 12.5 —";
        let mut model = model_with(line, &old);
        assert_eq!(model.add_words_of([line, "unknown"]).unwrap(), 5);

        let language = model.language().unwrap();
        assert_eq!(sorted(language.words), ["alt", "ge", "neu"]);
        assert_eq!(sorted(language.numbers), [" ", "  . "]);
        assert_eq!(sorted(language.punctuation), [" ", " ⸗", "( ),"]);
        assert_eq!(model.add_words_of([line]).unwrap(), 0);
    }

    #[test]
    fn a_right_to_left_word_is_stored_as_a_list_stores_it_and_no_dictionary_is_made_up() {
        let old = Language { words: vec!["אב".into()], ..Language::default() };
        let mut model = model_with("אבג 1.", &old);
        assert_eq!(model.add_words_of([reorder("אב גבא. 1").as_str()]).unwrap(), 1);
        assert_eq!(model.language().unwrap(), Language { words: vec!["גבא".into(), "אב".into()], ..old });
    }
}
