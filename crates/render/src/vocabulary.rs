//! Makes lines of text from the words of a sample, varied enough that a network learns glyphs and not the sample.

use std::collections::BTreeSet;

use ocrtrain_text::script_of;
use rand::{Rng, RngExt, seq::IndexedRandom};

/// In characters. Short lines give more updates in the same time.
const LINE_LENGTH: std::ops::Range<usize> = 12..50;
/// The chances that a word is random characters, is taken from elsewhere in the text, or changes case.
const NONSENSE: f64 = 0.15;
const JUMP: f64 = 0.3;
const CAPITALS: f64 = 0.06;
const CAPITALISED: f64 = 0.08;

pub(crate) struct Vocabulary {
    /// In the order of the text. Never empty.
    words: Vec<String>,
    characters: BTreeSet<char>,
    /// Characters that can stand in any order: no marks, and no scripts that join or reorder.
    loose: Vec<char>,
}

impl Vocabulary {
    pub fn new(words: Vec<String>) -> Option<Self> {
        let characters: BTreeSet<char> = words.iter().flat_map(|word| word.chars()).collect();
        let is_loose = |c: &char| matches!(script_of(*c), "Latin" | "Greek" | "Cyrillic") || c.is_ascii_graphic();
        let loose = characters.iter().copied().filter(is_loose).collect();
        (!words.is_empty()).then_some(Self { words, characters, loose })
    }

    /// A line that uses only the sample's characters.
    pub fn line(&self, random: &mut impl Rng) -> String {
        let (length, mut next) = (random.random_range(LINE_LENGTH), random.random_range(0..self.words.len()));
        let mut line = Vec::<String>::new();
        while line.iter().map(|word| word.chars().count() + 1).sum::<usize>() < length {
            next = if random.random_bool(JUMP) {
                random.random_range(0..self.words.len())
            } else {
                (next + 1) % self.words.len()
            };
            let word = &self.words[next];
            let varied: String = if !self.loose.is_empty() && random.random_bool(NONSENSE) {
                (0..random.random_range(1..8)).filter_map(|_| self.loose.choose(random)).collect()
            } else if random.random_bool(CAPITALS) {
                word.to_uppercase()
            } else if random.random_bool(CAPITALISED) {
                word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
            } else {
                word.clone()
            };
            line.push(if varied.chars().all(|c| self.characters.contains(&c)) { varied } else { word.clone() });
        }
        line.join(" ")
    }
}
