//! The form in which readings and running text are compared.
//!
//! A key is a character without its case and its accents, and with one form for all quotation marks and one for all
//! dashes. Spaces have no key: models and editions often disagree on them.

use icu_normalizer::DecomposingNormalizerBorrowed;
use ocrtrain_text::is_mark;

pub(super) const DASH: char = '-';

/// The key of a character. A space has none, and nor has a mark, which goes with the letter before it.
pub(super) fn key_of(character: char) -> Option<char> {
    match character {
        _ if character.is_whitespace() => None,
        '"' | '\'' | '`' | '«' | '»' | '\u{2018}'..='\u{201F}' | '‹' | '›' => Some('\''),
        '=' | '¬' | '⸗' | '\u{2010}'..='\u{2015}' => Some(DASH),
        _ if character.is_ascii() => Some(character.to_ascii_lowercase()),
        _ if is_mark(character) => None,
        // A Hangul syllable would be cut down to its first consonant.
        '\u{AC00}'..='\u{D7AF}' => Some(character),
        _ => {
            let mut parts = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter([character].into_iter());
            parts.next().filter(|base| !base.is_whitespace()).unwrap_or(character).to_lowercase().next()
        }
    }
}

/// Whether a key is punctuation that closes a phrase, and so does not begin a line.
pub(super) fn is_closing(key: char) -> bool {
    matches!(key, '.' | ',' | ';' | ':' | '!' | '?' | ')' | ']' | '،' | '؛' | '؟' | '。' | '、' | '।')
}

/// One character of a reading.
#[derive(Clone, Copy, Debug)]
pub(super) struct ReadCharacter {
    pub key: char,
    pub original: char,
    pub confidence: f32,
    pub follows_space: bool,
}

/// What a model read in a line, without the spaces.
#[derive(Debug, Default)]
pub(crate) struct KeyedLine(pub(super) Vec<ReadCharacter>);

impl KeyedLine {
    /// Takes each character with its confidence.
    pub(super) fn new(characters: impl IntoIterator<Item = (char, f32)>) -> Self {
        let mut line = Vec::new();
        let mut follows_space = false;
        for (original, confidence) in characters {
            if let Some(key) = key_of(original) {
                line.push(ReadCharacter { key, original, confidence, follows_space });
            }
            follows_space = original.is_whitespace();
        }
        Self(line)
    }

    /// Whether the line ends in a dash that directly follows a letter, as it does where a word is broken.
    pub(super) fn ends_in_hyphen(&self) -> bool {
        matches!(self.0[..], [.., letter, last] if letter.key.is_alphabetic() && last.key == DASH)
    }
}
