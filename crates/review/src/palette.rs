//! Chooses the characters that the page offers as buttons.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::RangeInclusive;

use ocrtrain_pages::guess::is_hard_to_type;
use ocrtrain_text::{Order, clean_line};

const MAX_CHARACTERS: usize = 400;
/// What Fraktur has beside the long s, and Tesseract's own models cannot print: the double hyphen, the small e above a
/// vowel, and the round r.
const BESIDE_LONG_S: &str = "⸗\u{364}ꝛ";
const POLYTONIC: RangeInclusive<char> = '\u{1F00}'..='\u{1FF7}';

/// The hard-to-type characters of the texts, the commonest first, and then those that such texts may yet need.
pub(crate) fn choose(texts: impl Iterator<Item = String>, alphabet: &str) -> Vec<char> {
    let mut uses = HashMap::<char, usize>::new();
    for text in texts {
        for character in clean_line(&text, Order::Logical).chars().filter(|&character| is_hard_to_type(character)) {
            *uses.entry(character).or_default() += 1;
        }
    }
    let mut palette: Vec<char> = uses.keys().copied().collect();
    palette.sort_by_key(|character| (Reverse(uses[character]), *character));

    let mut others = String::new();
    if uses.contains_key(&'ſ') {
        others += BESIDE_LONG_S;
    }
    if uses.keys().any(|character| POLYTONIC.contains(character)) {
        others.extend(POLYTONIC.filter(|letter| letter.is_lowercase()));
    }
    // Normalising turns the duplicates among the polytonic letters into the characters that a transcription has.
    let normalised = |character: char| clean_line(&character.to_string(), Order::Logical).parse::<char>().ok();
    for character in others.chars().chain(alphabet.chars()).filter_map(normalised) {
        if palette.len() < MAX_CHARACTERS && is_hard_to_type(character) && !palette.contains(&character) {
            palette.push(character);
        }
    }
    palette.truncate(MAX_CHARACTERS);
    palette
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_texts_need_comes_before_the_rest_of_the_alphabet() {
        let alphabet: String = ('\u{A1}'..'\u{250}').collect();
        assert_eq!(choose(["Waſſer für".into()].into_iter(), &alphabet)[..4], ['ſ', 'ü', '⸗', '\u{364}']);
        let greek = choose(["τὸ τῆς".into()].into_iter(), &alphabet);
        assert!(greek[0] == 'τ' && "ὁἡὰ".chars().all(|letter| greek.contains(&letter)));
    }
}
