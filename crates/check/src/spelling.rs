//! Finds characters that are invisible, or that only look like the letters around them.

use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;
use ocrtrain_files::{Kind, Problem};
use ocrtrain_text::{describe, script_of};

/// These scripts share letter shapes.
const SIMILAR_SCRIPTS: [&str; 3] = ["Latin", "Greek", "Cyrillic"];
const JOINERS: [char; 2] = ['\u{200C}', '\u{200D}'];

/// Reports the first character that has no effect on what is printed.
pub(crate) fn check_invisible(text: &str) -> Option<Problem> {
    // In Arabic and Indic scripts, joiners change the shapes of their neighbours.
    let may_need_joiners = || text.chars().any(|c| c.is_alphabetic() && !SIMILAR_SCRIPTS.contains(&script_of(c)));
    let ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>();
    let is_invisible = |character: char| {
        if JOINERS.contains(&character) {
            !may_need_joiners()
        } else {
            !character.is_ascii() && ignorable.contains(character)
        }
    };
    let found = text.chars().find(|&character| is_invisible(character))?;
    let cause = format!("the text has the invisible {}", describe(found));
    Some(Kind::InvisibleCharacter.problem(cause, "remove it, or type what is printed"))
}

/// Reports the first word that mixes Latin, Greek and Cyrillic letters.
pub(crate) fn check_look_alikes(text: &str) -> Option<Problem> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_ascii()).find_map(check_word)
}

fn check_word(word: &str) -> Option<Problem> {
    let letters_in = |script: &&str| word.chars().filter(|&c| script_of(c) == *script).count();
    // `max_by_key` returns the last of equals, so reversing lets the first script win a tie.
    let main = SIMILAR_SCRIPTS.into_iter().rev().max_by_key(letters_in)?;
    let foreign = word.chars().find(|&c| script_of(c) != main && SIMILAR_SCRIPTS.contains(&script_of(c)))?;
    let cause = format!(
        "the {main} word {} has the {} letter {}",
        ocrtrain_text::quoted(word),
        script_of(foreign),
        describe(foreign)
    );
    Some(Kind::LookAlike.problem(cause, format!("retype it in {main}, unless the print really mixes them")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scripts_are_reported_only_where_one_word_mixes_them() {
        assert!(check_look_alikes("a c\u{430}t").unwrap().cause().contains("Cyrillic letter 'а' (U+0430)"));
        assert!(check_look_alikes("λόγoς").unwrap().cause().contains("Latin letter 'o'"));
        assert_eq!(check_look_alikes("λόγος, word, слово; Größe 5µm"), None);
    }

    #[test]
    fn joiners_are_invisible_only_where_they_shape_nothing() {
        assert!(check_invisible("soft\u{AD}ware").is_some());
        assert!(check_invisible("Auf\u{200C}lage").is_some());
        assert_eq!(check_invisible("می\u{200C}خواهم"), None);
    }
}
