//! Finds other fonts for the characters that a font lacks.

use crate::coverage::Repertoire;
use crate::font::Font;

/// Characters that one font lacks, and another draws for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Fallback {
    /// The name of the font that lacks them.
    pub font: String,
    /// The name of the font that draws them.
    pub drawn_by: String,
    /// The characters, with the commonest first.
    pub characters: Vec<char>,
    /// How often they occur in the text.
    pub occurrences: usize,
    /// That as a fraction of the text's characters.
    pub share: f64,
}

impl Repertoire {
    /// Makes `font` take each of the `missing` characters from the first of the `candidates` that has it. Only as many
    /// candidates are looked at as are needed.
    pub fn add_fallbacks(
        &self,
        font: &mut Font,
        mut missing: Vec<char>,
        candidates: impl IntoIterator<Item = Font>,
    ) -> Vec<Fallback> {
        let mut candidates = candidates.into_iter();
        let mut fallbacks = Vec::new();
        while !missing.is_empty()
            && let Some(candidate) = candidates.next()
        {
            let still_missing = candidate.missing(&missing);
            let mut rest = still_missing.iter().peekable();
            let characters: Vec<char> = missing.into_iter().filter(|c| rest.next_if_eq(&c).is_none()).collect();
            missing = still_missing;
            if characters.is_empty() {
                continue;
            }
            let occurrences = self.occurrences(&characters);
            let drawn_by = candidate.name().into();
            font.add_substitute(candidate, &characters);
            fallbacks.push(Fallback {
                font: font.name().into(),
                drawn_by,
                characters,
                occurrences: occurrences as usize,
                share: occurrences / self.all_occurrences(),
            });
        }
        fallbacks
    }
}
