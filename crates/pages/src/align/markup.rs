//! The marks that an e-text has and its printed book has not.

use std::ops::Range;

use super::differences::Matched;

/// These take no room and change no letter's shape. The two joiners do change shapes, so they stay.
const INVISIBLE: [char; 3] = ['\u{200B}', '\u{2060}', '\u{FEFF}'];
/// A run of one of these before and after some words stands for italics or for bold type.
const EMPHASIS: [char; 2] = ['_', '*'];
const MAX_EMPHASIS_RUN: usize = 3;
/// Two runs that are further apart than this many characters are no pair.
const MAX_EMPHASISED: usize = 2000;
const TAGS: [&str; 10] = ["i", "b", "u", "em", "strong", "sc", "sup", "sub", "small", "g"];
/// Editors use these for notes and for their own additions. Printers do too, so only the page can tell.
const EDITORIAL: &str = "_*^~#|\\[]{}<>⟨⟩⟦⟧†‡⁰¹²³⁴⁵⁶⁷⁸⁹";

/// Removes what is surely markup: invisible characters, tags for styles, and pairs of marks for emphasis.
pub(super) fn removed_from(text: &str) -> String {
    let mut text = text.replace(INVISIBLE, "");
    for tag in TAGS {
        text = text.replace(&format!("<{tag}>"), "").replace(&format!("</{tag}>"), "");
    }
    for mark in EMPHASIS {
        if text.contains(mark) {
            text = without_pairs_of(mark, &text);
        }
    }
    text
}

fn without_pairs_of(mark: char, text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let mut is_markup = vec![false; characters.len()];
    let mut opening: Option<Range<usize>> = None;
    let mut end = 0;
    for run in characters.chunk_by(|&a, &b| a == mark && b == mark) {
        let here = end..end + run.len();
        end = here.end;
        if run[0] != mark || run.len() > MAX_EMPHASIS_RUN {
            continue;
        }
        let before = here.start.checked_sub(1).map_or(' ', |index| characters[index]);
        let after = characters.get(end).copied().unwrap_or(' ');
        let can_close = !before.is_whitespace() && !after.is_alphanumeric();
        match opening.take_if(|first| can_close && first.len() == run.len() && end - first.start <= MAX_EMPHASISED) {
            Some(first) => first.chain(here).for_each(|index| is_markup[index] = true),
            None if !before.is_alphanumeric() && !after.is_whitespace() => opening = Some(here),
            None => {}
        }
    }
    characters
        .into_iter()
        .zip(is_markup)
        .filter_map(|(character, is_markup)| (!is_markup).then_some(character))
        .collect()
}

/// Whether the text has an editor's mark where nothing was read, or lacks a mark that the page seems to show.
pub(super) fn is_suspected_in(matched: &Matched) -> bool {
    matched.differences.iter().any(|difference| {
        let written = &matched.text[difference.letters.range.clone()];
        let read = &difference.letters.read;
        let is_unread = written.contains(|character| EDITORIAL.contains(character))
            && read.chars().count() < written.chars().count();
        is_unread || (difference.letters.is_sure && read.contains(EMPHASIS))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_pairs_of_marks_are_removed() {
        assert_eq!(
            removed_from("a _quiet\nnight_, **twice** <i>mar\u{200B}ket</i> (*so*)"),
            "a quiet\nnight, twice market (so)"
        );
        for text in ["snake_case_name", "a note* and another*", "2 * 3 * 4", "Mr. ____ of ____", "a < b > c"] {
            assert_eq!(removed_from(text), text);
        }
    }
}
