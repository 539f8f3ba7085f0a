//! Measures how much of a text a font can draw, and chooses the fonts that suit the text.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::font::Font;
use crate::tokens::drawn_text;

/// A font suits a text if it draws at least this fraction of what the best font draws. The fraction is not higher
/// because fonts for one script often lack punctuation.
const SUITABLE_FRACTION: f64 = 0.85;
/// To find duplicates, fonts are compared on this many of the commonest characters.
const COMPARED_CHARACTERS: usize = 60;

/// The characters of a text, with how often each occurs.
pub struct Repertoire {
    /// They are sorted with the commonest first.
    characters: Vec<char>,
    counts: HashMap<char, usize>,
}

/// How much of a text a font can draw.
#[derive(Clone, Debug)]
pub struct Coverage {
    /// The fraction of the text's characters that the font draws, from 0 to 1.
    pub share: f64,
    /// The characters that the font lacks, with the commonest first.
    pub missing: Vec<char>,
}

/// A word that was not drawn, so that no character appears as an empty box.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LeftOut {
    /// The first character of the word that could not be used.
    pub character: char,
    /// The word.
    pub word: String,
}

/// Fonts, sorted by whether they are worth using for a text.
#[derive(Default)]
pub struct Selection {
    /// The fonts to use.
    pub fonts: Vec<Font>,
    /// The fonts that draw symbols in place of letters.
    pub symbolic: Vec<Font>,
    /// The fonts that lack much of the text, and have nothing that the chosen ones lack.
    pub unsuited: Vec<Font>,
    /// The fonts that draw the text exactly as one of the chosen ones does.
    pub repeated: Vec<Font>,
}

/// A font that has been measured against a text.
struct Candidate {
    font: Font,
    /// Its position in the list that the caller gave.
    index: usize,
    coverage: Coverage,
    fingerprint: u64,
}

impl Repertoire {
    /// Counts all characters of `text` except spaces.
    pub fn new(text: &str) -> Self {
        let mut counts = HashMap::new();
        for row in text.lines() {
            for character in drawn_text(row).chars().filter(|&character| character != ' ') {
                *counts.entry(character).or_default() += 1;
            }
        }
        let mut characters: Vec<char> = counts.keys().copied().collect();
        characters.sort_by_key(|character| (Reverse(counts[character]), *character));
        Self { characters, counts }
    }

    /// The number of different characters.
    pub fn len(&self) -> usize {
        self.characters.len()
    }

    /// Whether the text has nothing but spaces.
    pub fn is_empty(&self) -> bool {
        self.characters.is_empty()
    }

    /// Measures what `font` can and cannot draw.
    pub fn coverage(&self, font: &Font) -> Coverage {
        let missing = font.missing(&self.characters);
        let share = 1.0 - self.occurrences(&missing) / self.all_occurrences();
        Coverage { share, missing }
    }

    /// It is at least 1.
    pub(crate) fn all_occurrences(&self) -> f64 {
        self.occurrences(&self.characters).max(1.0)
    }

    pub(crate) fn occurrences(&self, characters: &[char]) -> f64 {
        characters.iter().map(|character| self.counts[character]).sum::<usize>() as f64
    }

    /// Chooses the fonts to use when the user has named none. The chosen ones keep their order.
    ///
    /// Fonts are considered from the best coverage down. One is chosen if it draws a character that none before it
    /// does, or if it suits the text and does not duplicate an earlier one.
    pub fn choose(&self, candidates: Vec<Font>) -> Selection {
        let (symbolic, candidates): (Vec<_>, Vec<_>) = candidates.into_iter().partition(Font::is_symbolic);
        let ranked = self.rank(candidates);
        let suitable_share = ranked.first().map_or(0.0, |best| SUITABLE_FRACTION * best.coverage.share);

        let mut selection = Selection { symbolic, ..Selection::default() };
        let mut chosen = Vec::new();
        let mut undrawn = self.characters.clone();
        let mut fingerprints = HashSet::new();
        for Candidate { font, index, coverage, fingerprint } in ranked {
            let missing: HashSet<char> = coverage.missing.into_iter().collect();
            let undrawn_before = undrawn.len();
            undrawn.retain(|character| missing.contains(character));
            let is_needed = undrawn.len() < undrawn_before || chosen.is_empty();
            let is_suitable = coverage.share >= suitable_share && coverage.share > 0.0;
            let is_duplicate = !fingerprints.insert(fingerprint);
            if is_needed || (is_suitable && !is_duplicate) {
                chosen.push((index, font));
            } else if is_suitable {
                selection.repeated.push(font);
            } else {
                selection.unsuited.push(font);
            }
        }
        chosen.sort_by_key(|&(index, _)| index);
        selection.fonts = chosen.into_iter().map(|(_, font)| font).collect();
        selection
    }

    /// Measures fonts, and sorts them with the best coverage first.
    fn rank(&self, fonts: Vec<Font>) -> Vec<Candidate> {
        let commonest = &self.characters[..self.characters.len().min(COMPARED_CHARACTERS)];
        let measure = |(index, font): (usize, Font)| Candidate {
            index,
            coverage: self.coverage(&font),
            fingerprint: font.fingerprint(commonest),
            font,
        };
        let mut ranked: Vec<Candidate> = fonts.into_par_iter().enumerate().map(measure).collect();
        ranked.sort_by(|a, b| b.coverage.share.total_cmp(&a.coverage.share));
        ranked
    }
}
