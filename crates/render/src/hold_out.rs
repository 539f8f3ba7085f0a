//! Sets aside passages of a text, so that a model can be evaluated on text that it was not trained on.

use std::collections::{BTreeSet, HashMap};

use crate::tokens::StringList;

/// The text is cut into passages of this many tokens.
pub(crate) const PASSAGE_TOKENS: usize = 8;
/// At most one passage in this many is held out.
const MIN_PASSAGE_STRIDE: usize = 10;
/// In a long text the stride grows, so that about this many passages are held out.
pub(crate) const MAX_HELD_OUT: usize = 300;

pub(crate) struct Split {
    pub training: StringList,
    /// The tokens of each held-out passage.
    pub held_out: Vec<Vec<String>>,
}

/// Holds out evenly spaced passages. A passage stays in training if the text has it a second time, or if training would
/// otherwise lose the last example of some character.
pub(crate) fn split(tokens: &StringList) -> Split {
    let passage = |start: usize| tokens.joined(start..start + PASSAGE_TOKENS);
    let all_starts = 0..(tokens.len() + 1).saturating_sub(PASSAGE_TOKENS);
    let passage_stride = (tokens.len() / (PASSAGE_TOKENS * MAX_HELD_OUT)).max(MIN_PASSAGE_STRIDE);
    let stride = PASSAGE_TOKENS * passage_stride;
    let candidates: Vec<usize> = (stride - PASSAGE_TOKENS..all_starts.end).step_by(stride).collect();

    let mut occurrences: HashMap<&str, usize> = candidates.iter().map(|&start| (passage(start), 0)).collect();
    for start in all_starts {
        if let Some(count) = occurrences.get_mut(passage(start)) {
            *count += 1;
        }
    }

    let mut characters_left = count_characters(tokens.joined(0..tokens.len()));
    let mut held_starts = BTreeSet::new();
    for start in candidates {
        if occurrences[passage(start)] == 1 && take_if_spare(passage(start), &mut characters_left) {
            held_starts.insert(start);
        }
    }

    let mut training = StringList::default();
    for (index, token) in tokens.iter().enumerate() {
        let passage_start = index - index % PASSAGE_TOKENS;
        if !held_starts.contains(&passage_start) {
            training.push(token);
        }
    }
    let tokens_from = |start: usize| (start..start + PASSAGE_TOKENS).map(|index| tokens.get(index).into()).collect();
    Split { training, held_out: held_starts.into_iter().map(tokens_from).collect() }
}

/// Holds out evenly spaced rows, unless training would lose the last example of some character. Each is one passage.
pub(crate) fn split_rows(rows: &StringList) -> Split {
    let stride = (rows.len() / MAX_HELD_OUT).max(MIN_PASSAGE_STRIDE);
    let mut characters_left = count_characters(rows.joined(0..rows.len()));
    let mut split = Split { training: StringList::default(), held_out: Vec::new() };
    for (row, number) in rows.iter().zip(1..) {
        if number % stride == 0 && take_if_spare(row, &mut characters_left) {
            split.held_out.push(vec![row.into()]);
        } else {
            split.training.push(row);
        }
    }
    split
}

fn count_characters(text: &str) -> HashMap<char, usize> {
    let mut counts = HashMap::new();
    for character in text.chars() {
        *counts.entry(character).or_default() += 1;
    }
    counts
}

/// Subtracts the characters of a passage from `counts`, unless that would use one of them up. Returns whether it did.
fn take_if_spare(passage: &str, counts: &mut HashMap<char, usize>) -> bool {
    let needed = count_characters(passage);
    if needed.iter().any(|(character, &count)| counts[character] <= count) {
        return false;
    }
    for (character, count) in needed {
        counts.entry(character).and_modify(|left| *left -= count);
    }
    true
}
