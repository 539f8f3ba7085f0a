//! Finds the stretches of the running text that are most like one line.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use super::key::{KeyedLine, is_closing};
use super::text::{Gap, RunningText};

/// The cost of a key that is added, missed, or read as another letter.
pub(super) const EDIT: u32 = 2;
const OTHER_PUNCTUATION: u32 = 1;
const PUNCTUATION_FOR_LETTER: u32 = 3;
/// The cost of an end within a word or before a comma. It is more than that of a missed key, and less than that of two.
const ODD_END: u32 = 3;
/// Runs of keys count towards one place if they agree on the line's beginning to within about this many keys.
const BAND: usize = 16;
/// How many places are tried for a line.
const MAX_PLACES: usize = 6;

/// How one key of a reading, of the text, or of both is accounted for. Each field is a position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step {
    /// The keys stand for each other, though they may differ.
    Paired { read: usize, text: usize },
    /// The reading has a key that the text lacks.
    Added { read: usize },
    /// The text has a key that was not read.
    Missed { text: usize },
}

/// A stretch of the text, aligned with a line's reading.
#[derive(Clone, Debug)]
pub(super) struct Match {
    pub span: Range<usize>,
    pub cost: u32,
    pub steps: Vec<Step>,
    /// Whether the line ends in a hyphen that the text lacks, as the text has the word whole.
    pub breaks_word: bool,
}

/// The best match at each of the places that share the most runs of keys with the line.
pub(super) fn matches_anywhere(text: &RunningText, line: &KeyedLine) -> Vec<Match> {
    let keys: Vec<char> = line.0.iter().map(|character| character.key).collect();
    let mut votes = BTreeMap::<usize, usize>::new();
    for (offset, gram) in keys.windows(text.gram_length).enumerate() {
        for position in text.occurrences(gram) {
            *votes.entry(position.saturating_sub(offset) / BAND).or_default() += 1;
        }
    }
    let mut bands: Vec<(usize, usize)> = votes.into_iter().collect();
    bands.sort_by_key(|&(_, votes)| Reverse(votes));

    let mut matches = Vec::<Match>::new();
    for &(band, _) in bands.iter().take(MAX_PLACES) {
        let slack = BAND + keys.len() / 4;
        let window = (band * BAND).saturating_sub(slack)..(band + 1) * BAND + keys.len() + slack;
        if let Some(found) = best_match(text, line, window)
            && matches.iter().all(|other| other.span != found.span)
        {
            matches.push(found);
        }
    }
    matches
}

/// The stretch within a window of the text that takes the cheapest edits to become the reading.
pub(super) fn best_match(text: &RunningText, line: &KeyedLine, window: Range<usize>) -> Option<Match> {
    let window = window.start..window.end.min(text.keys.len());
    if window.is_empty() {
        return None;
    }
    let table = Table::new(text, line, window);
    let length = line.0.len();

    // Of equally good ends, the first of these is taken.
    let mut ends = Vec::new();
    for column in (1..=table.window.len()).rev() {
        let position = table.window.start + column;
        ends.push((table.cost(length, column) + boundary_cost(text, position), false, column));
        let may_break_word = text.gap(position) != Gap::FileEdge && text.gap(position) != Gap::Space;
        if line.ends_in_hyphen() && may_break_word && text.keys[position].is_alphabetic() {
            ends.push((table.cost(length - 1, column), true, column));
        }
    }
    let (cost, breaks_word, column) = ends.into_iter().min_by_key(|&(cost, breaks_word, _)| (cost, breaks_word))?;
    let (start, steps) = table.trace_back(if breaks_word { length - 1 } else { length }, column);
    let span = start..table.window.start + column;
    (!span.is_empty()).then_some(Match { span, cost, steps, breaks_word })
}

fn boundary_cost(text: &RunningText, position: usize) -> u32 {
    let is_natural = text.is_word_boundary(position) && !text.keys.get(position).copied().is_some_and(is_closing);
    if is_natural || text.gap(position) == Gap::FileEdge { 0 } else { ODD_END }
}

fn pairing_cost(read: char, written: char) -> u32 {
    match (read.is_alphanumeric(), written.is_alphanumeric()) {
        _ if read == written => 0,
        (true, true) => EDIT,
        (false, false) => OTHER_PUNCTUATION,
        _ => PUNCTUATION_FOR_LETTER,
    }
}

/// For each number of the reading's keys and of the window's, the least cost of a match that ends there.
struct Table<'a> {
    text: &'a RunningText,
    line: &'a KeyedLine,
    window: Range<usize>,
    costs: Vec<u32>,
}

impl<'a> Table<'a> {
    fn new(text: &'a RunningText, line: &'a KeyedLine, window: Range<usize>) -> Self {
        let mut costs: Vec<u32> = Vec::with_capacity((line.0.len() + 1) * (window.len() + 1));
        for position in window.start..=window.end {
            let after_a_miss = costs.last().map_or(u32::MAX, |cost| cost + EDIT);
            costs.push(boundary_cost(text, position).min(after_a_miss));
        }
        let columns = costs.len();
        for (row, character) in line.0.iter().enumerate() {
            let above = row * columns;
            let mut left = costs[above] + EDIT;
            costs.push(left);
            for (column, &written) in text.keys[window.clone()].iter().enumerate() {
                let paired = costs[above + column] + pairing_cost(character.key, written);
                left = paired.min(costs[above + column + 1] + EDIT).min(left + EDIT);
                costs.push(left);
            }
        }
        Self { text, line, window, costs }
    }

    fn cost(&self, row: usize, column: usize) -> u32 {
        self.costs[row * (self.window.len() + 1) + column]
    }

    /// Returns where the match that ends in this cell begins in the text, and its steps.
    fn trace_back(&self, mut row: usize, mut column: usize) -> (usize, Vec<Step>) {
        let mut steps = Vec::new();
        loop {
            let cost = self.cost(row, column);
            let position = self.window.start + column;
            if row == 0 && cost == boundary_cost(self.text, position) {
                steps.reverse();
                return (position, steps);
            }
            let pairing = || pairing_cost(self.line.0[row - 1].key, self.text.keys[position - 1]);
            if row > 0 && column > 0 && cost == self.cost(row - 1, column - 1) + pairing() {
                steps.push(Step::Paired { read: row - 1, text: position - 1 });
                row -= 1;
                column -= 1;
            } else if column > 0 && cost == self.cost(row, column - 1) + EDIT {
                steps.push(Step::Missed { text: position - 1 });
                column -= 1;
            } else {
                steps.push(Step::Added { read: row - 1 });
                row -= 1;
            }
        }
    }
}
