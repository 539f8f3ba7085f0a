//! Words to add to a language's text, so that it has the characters that other texts in that language will have.

use std::collections::{BTreeMap, BTreeSet};

use ocrtrain_text::{is_mark, script_of};

/// How many words are sought for each missing letter.
const EXAMPLES: usize = 3;
/// The punctuation that every language has use for. A space stands for a word.
const PUNCTUATION: [&str; 15] =
    [" .", " ,", " :", " ;", " !", " ?", " -", " /", " %", " ’", "( )", "\" \"", "' '", "“ ”", "« »"];
const ARABIC_PUNCTUATION: [&str; 3] = [" ،", " ؛", " ؟"];

/// Words with the digits, capitals and punctuation that `text` lacks, and with those of `alphabet` that it lacks.
///
/// Where it can, it takes them from the text itself or from `word_list`. They have only characters that are `allowed`.
pub fn missing_words(text: &str, word_list: &[String], alphabet: &str, allowed: impl Fn(char) -> bool) -> Vec<String> {
    let present: BTreeSet<char> = text.chars().collect();
    let script = main_script(text);
    let arabic = if script == "Arabic" { &ARABIC_PUNCTUATION[..] } else { &[] };
    let patterns = [&PUNCTUATION, arabic].concat();

    let mut wanted: BTreeSet<char> = ('0'..='9').chain(alphabet.chars()).chain(patterns.concat().chars()).collect();
    if script == "Latin" {
        wanted.extend(('a'..='z').chain('A'..='Z'));
    }
    wanted.extend(present.iter().filter_map(|&letter| other_case(letter)));
    wanted.retain(|&character| !present.contains(&character) && character != ' ' && allowed(character));
    if wanted.is_empty() {
        return Vec::new();
    }

    let own_words = || text.split_whitespace().filter(|word| word.chars().all(|c| c.is_alphabetic() || is_mark(c)));
    let punctuated = patterns.iter().zip(own_words().cycle()).map(|(pattern, word)| pattern.replace(' ', word));
    let recased = own_words().map(capitalised).chain(own_words().map(str::to_uppercase));
    let candidates = punctuated.chain(recased).chain(word_list.iter().cloned());

    let mut examples: BTreeMap<char, usize> = wanted.into_iter().map(|character| (character, 0)).collect();
    let mut words = Vec::new();
    for word in candidates {
        let is_needed = word.chars().any(|character| examples.get(&character).is_some_and(|&count| count < EXAMPLES));
        if is_needed && word.chars().all(|c| examples.contains_key(&c) || (present.contains(&c) && allowed(c))) {
            for character in word.chars() {
                examples.entry(character).and_modify(|count| *count += 1);
            }
            words.push(word);
        }
    }
    // What no word has stands alone, as a digit does. A mark cannot.
    let unmet = examples.into_iter().filter(|&(character, count)| count == 0 && !is_mark(character));
    words.extend(unmet.map(|(character, _)| character.to_string()));
    words
}

fn main_script(text: &str) -> &'static str {
    let mut letters = BTreeMap::<&str, usize>::new();
    for letter in text.chars().filter(|character| character.is_alphabetic()) {
        *letters.entry(script_of(letter)).or_default() += 1;
    }
    letters.into_iter().max_by_key(|&(_, count)| count).map_or("Common", |(script, _)| script)
}

/// Unicode gives Georgian and Cherokee a second case, which running text hardly ever has.
fn other_case(letter: char) -> Option<char> {
    let other =
        if letter.is_uppercase() { letter.to_lowercase().to_string() } else { letter.to_uppercase().to_string() };
    other
        .parse()
        .ok()
        .filter(|&other| script_of(other) == script_of(letter) && !matches!(script_of(letter), "Georgian" | "Cherokee"))
}

fn capitalised(word: &str) -> String {
    let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
    initial.to_uppercase() + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_text_gains_digits_capitals_and_punctuation() {
        let added = missing_words("ένα μικρό κείμενο", &["ψάρι".into(), "cat".into()], "ψά§", |_| true);
        let characters = added.concat();
        assert!("0123456789ΈΜΚΊΌ.,;!?()§".chars().all(|character| characters.contains(character)), "{added:?}");
        assert!(added.contains(&"Μικρό".into()) && added.contains(&"ψάρι".into()), "{added:?}");
        assert!(!characters.contains('c'));
    }

    #[test]
    fn georgian_and_cherokee_gain_no_second_case_and_a_limit_holds() {
        assert_eq!(missing_words("ენა ᏣᎳᎩ", &[], "", |character| character.is_alphabetic() || character == '7'), ["7"]);
    }

    #[test]
    fn a_whole_text_gains_nothing() {
        let text = "a few words";
        let whole = format!("{text} {}", missing_words(text, &[], "", |_| true).join(" "));
        assert_eq!(missing_words(&whole, &[], "", |_| true), [""; 0]);
    }
}
