//! Right-to-left transcriptions that were stored backwards.

use ocrtrain_data::{Kind, Line, Problem};
use ocrtrain_text::{Order, is_right_to_left, reorder};
use strsim::levenshtein;

/// Hebrew and Arabic letters that only end words.
const FINAL_LETTERS: [char; 7] = ['ך', 'ם', 'ן', 'ף', 'ץ', 'ة', 'ى'];
/// The Arabic article.
const ARTICLE: &str = "ال";

fn backwards(line: &Line, evidence: &str) -> Problem {
    let (found, wanted) = if line.order() == Order::Logical {
        ("visual", "logical order, as it is typed")
    } else {
        ("logical", "visual order, from left to right")
    };
    Kind::Reversed
        .problem(format!("the text looks as if it is in {found} order: {evidence}"), format!("store it in {wanted}"))
}

/// By where the letters that begin and end words stand.
pub(crate) fn reversed(line: &Line) -> Option<Problem> {
    if line.text().is_ascii() || !is_right_to_left(line.text()) {
        return None;
    }
    let signs = |text: &str| -> usize {
        let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 2);
        words.map(|word| usize::from(word.ends_with(FINAL_LETTERS)) + usize::from(word.starts_with(ARTICLE))).sum()
    };
    let (as_stored, turned) = (signs(line.text()), signs(&line.text().chars().rev().collect::<String>()));
    let (expected, contrary) = if line.order() == Order::Logical { (as_stored, turned) } else { (turned, as_stored) };
    (contrary >= 2 * expected + 2).then(|| backwards(line, "its words end as words begin"))
}

/// By whether a model's reading, in the line's own order, is much nearer to the text reversed than to the text.
pub fn reversed_against(line: &Line, reading: &str) -> Option<Problem> {
    let text = line.text();
    let is_nearer = |other: &str| 3 * levenshtein(other, reading) + 3 < 2 * levenshtein(text, reading);
    if !is_right_to_left(text) {
        None
    } else if is_nearer(&reorder(text)) {
        Some(backwards(line, "the model reads it the other way round"))
    } else {
        let words = text.split(' ').rev().collect::<Vec<_>>().join(" ");
        is_nearer(&words).then(|| {
            Kind::Reversed.problem("the model reads its words in the opposite order", "reverse the order of the words")
        })
    }
}
