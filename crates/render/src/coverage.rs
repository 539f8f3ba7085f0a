//! How much of a text a font can draw, and which fonts suit it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use crate::{Font, words::drawn_text};

/// A font suits a text if it draws this share of what the best font does. Fonts for one script often lack punctuation.
const SUITABLE: f64 = 0.85;
/// Fonts are compared on this many of the commonest characters.
const COMPARED: usize = 60;

/// The characters of a text, with how often each occurs.
pub struct Repertoire {
    /// The commonest first.
    characters: Vec<char>,
    counts: HashMap<char, usize>,
}

/// What a font makes of a text.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Coverage {
    /// The share of the text's characters that it draws, from 0 to 1.
    pub share: f64,
    /// The characters that it lacks, the commonest first.
    pub missing: Vec<char>,
}

/// Fonts sorted by whether they are worth using for a text.
#[derive(Default)]
#[non_exhaustive]
pub struct Selection {
    /// Those to use.
    pub fonts: Vec<Font>,
    /// Those that draw other shapes for letters.
    pub symbolic: Vec<Font>,
    /// Those that lack much of the text, and have nothing that the chosen ones lack.
    pub unsuited: Vec<Font>,
    /// Those that draw the text just as one of the chosen does.
    pub repeated: Vec<Font>,
}

impl Repertoire {
    /// Counts all characters but spaces.
    pub fn new(text: &str) -> Self {
        let mut counts = HashMap::new();
        for row in text.lines() {
            drawn_text(row).chars().filter(|&c| c != ' ').for_each(|c| *counts.entry(c).or_default() += 1);
        }
        let mut characters: Vec<char> = counts.keys().copied().collect();
        characters.sort_by_key(|character| (Reverse(counts[character]), *character));
        Self { characters, counts }
    }

    /// The number of different characters.
    pub fn len(&self) -> usize {
        self.characters.len()
    }

    /// Whether the text has only spaces.
    pub fn is_empty(&self) -> bool {
        self.characters.is_empty()
    }

    /// What `font` can and cannot draw.
    pub fn coverage(&self, font: &Font) -> Coverage {
        let missing = font.missing(self.characters.iter().copied());
        let total =
            |characters: &[char]| characters.iter().map(|character| self.counts[character]).sum::<usize>() as f64;
        Coverage { share: 1.0 - total(&missing) / total(&self.characters).max(1.0), missing }
    }

    /// Picks the fonts to use when nobody has named any, and keeps their order.
    pub fn choose(&self, candidates: Vec<Font>) -> Selection {
        let (symbolic, candidates): (Vec<_>, Vec<_>) = candidates.into_iter().partition(Font::is_symbolic);
        let compared = &self.characters[..self.characters.len().min(COMPARED)];
        let measure = |(place, font): (usize, Font)| (place, self.coverage(&font), font.likeness(compared), font);
        let mut ranked: Vec<_> = candidates.into_par_iter().enumerate().map(measure).collect();
        ranked.sort_by(|a, b| b.1.share.total_cmp(&a.1.share));

        let enough = ranked.first().map_or(0.0, |best| SUITABLE * best.1.share);
        let (mut selection, mut chosen) = (Selection { symbolic, ..Selection::default() }, Vec::new());
        let (mut undrawn, mut seen) = (self.characters.clone(), HashSet::new());
        for (place, Coverage { share, missing }, likeness, font) in ranked {
            let (missing, before): (HashSet<char>, _) = (missing.into_iter().collect(), undrawn.len());
            undrawn.retain(|character| missing.contains(character));
            let (is_needed, is_new) = (undrawn.len() < before || chosen.is_empty(), seen.insert(likeness));
            match (is_needed, share >= enough && share > 0.0, is_new) {
                (false, false, _) => selection.unsuited.push(font),
                (false, true, false) => selection.repeated.push(font),
                _ => chosen.push((place, font)),
            }
        }
        chosen.sort_by_key(|&(place, _)| place);
        Selection { fonts: chosen.into_iter().map(|(_, font)| font).collect(), ..selection }
    }
}
