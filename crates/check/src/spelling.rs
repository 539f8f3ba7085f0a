//! Characters that are not what they seem.

use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};
use ocrtrain_data::{Kind, Problem};
use ocrtrain_text::{describe, script_of};

/// The scripts that share letter shapes.
const ALIKE: [&str; 3] = ["Latin", "Greek", "Cyrillic"];

pub(crate) fn invisible(text: &str) -> Option<Problem> {
    // In Arabic and Indic scripts, joiners change the shapes of their neighbours.
    let shapes = || text.chars().any(|c| c.is_alphabetic() && !ALIKE.contains(&script_of(c)));
    let ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let found = text
        .chars()
        .find(|&c| !c.is_ascii() && ignorable.contains(c) && !(matches!(c, '\u{200C}' | '\u{200D}') && shapes()))?;
    Some(
        Kind::InvisibleCharacter
            .problem(format!("the text has the invisible {}", describe(found)), "remove it, or type what is printed"),
    )
}

pub(crate) fn look_alike(text: &str) -> Option<Problem> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_ascii()).find_map(|word| {
        let count = |script: &&str| word.chars().filter(|&c| script_of(c) == *script).count();
        let main = ALIKE.into_iter().rev().max_by_key(count)?;
        let stranger = word.chars().find(|&c| script_of(c) != main && ALIKE.contains(&script_of(c)))?;
        let cause = format!("the {main} word {word:?} has the {} letter {}", script_of(stranger), describe(stranger));
        Some(Kind::LookAlike.problem(cause, format!("retype it in {main}, unless the print really mixes them")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_strangers_within_a_word_are_flagged() {
        assert!(look_alike("a c\u{430}t").unwrap().cause().contains("Cyrillic letter 'а' (U+0430)"));
        assert!(look_alike("λόγoς").unwrap().cause().contains("Latin letter 'o'"));
        assert_eq!(look_alike("λόγος, word, слово; Größe 5µm"), None);
    }

    #[test]
    fn joiners_are_invisible_only_where_they_shape_nothing() {
        assert!(invisible("soft\u{AD}ware").is_some() && invisible("Auf\u{200C}lage").is_some());
        assert_eq!(invisible("می\u{200C}خواهم"), None);
    }
}
