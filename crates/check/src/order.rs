//! Finds right-to-left transcriptions that were stored backwards.

use ocrtrain_data::Line;
use ocrtrain_files::{Kind, Problem};
use ocrtrain_text::{Order, is_right_to_left, reorder};
use strsim::levenshtein;

/// These Hebrew and Arabic letters stand only at the end of a word.
const FINAL_LETTERS: [char; 7] = ['ך', 'ם', 'ן', 'ף', 'ץ', 'ة', 'ى'];
/// The Arabic article, which stands at the start of a word.
const ARTICLE: &str = "ال";

/// Finds out whether a line is backwards, from the letters with which its words begin and end.
pub(crate) fn check_word_ends(line: &Line) -> Option<Problem> {
    let text = line.text();
    if !is_right_to_left(text) {
        return None;
    }
    let as_stored = signs_of_logical_order(text);
    let when_reversed = signs_of_logical_order(&text.chars().rev().collect::<String>());
    let outweighs = |against: usize, in_favour: usize| against >= 2 * in_favour + 2;
    let is_backwards = match line.order() {
        Order::Logical => outweighs(when_reversed, as_stored),
        Order::Visual => outweighs(as_stored, when_reversed),
    };
    is_backwards.then(|| wrong_order(line, "its words begin with letters that should end them, or the reverse"))
}

/// Counts the words that end in a final letter, and those that begin with the article.
fn signs_of_logical_order(text: &str) -> usize {
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 2);
    words.map(|word| usize::from(word.ends_with(FINAL_LETTERS)) + usize::from(word.starts_with(ARTICLE))).sum()
}

/// Reports a line if a model's `reading` is much nearer to the reversed text than to the text as it is stored.
///
/// The reading must be in the line's own order.
pub fn reversed_against(line: &Line, reading: &str) -> Option<Problem> {
    let text = line.text();
    if !is_right_to_left(text) {
        return None;
    }
    let distance = levenshtein(text, reading);
    let is_much_nearer = |other: &str| 3 * levenshtein(other, reading) + 3 < 2 * distance;
    if is_much_nearer(&reorder(text)) {
        return Some(wrong_order(line, "the model reads it the other way round"));
    }
    let words_reversed = text.split(' ').rev().collect::<Vec<_>>().join(" ");
    if is_much_nearer(&words_reversed) {
        let cause = "the model reads its words in the opposite order";
        return Some(Kind::Reversed.problem(cause, "reverse the order of the words"));
    }
    None
}

fn wrong_order(line: &Line, evidence: &str) -> Problem {
    let (found, remedy) = match line.order() {
        Order::Logical => ("visual", "store it in logical order, as it is typed"),
        Order::Visual => ("logical", "store it in visual order, from left to right"),
    };
    Kind::Reversed.problem(format!("the text looks as if it is in {found} order: {evidence}"), remedy)
}
