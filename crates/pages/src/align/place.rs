//! Gives each line of a page its place in the running text.
//!
//! Long lines are looked up in the whole text, and short ones only beside the lines that have been placed. The order
//! of the lines only settles ties, so columns and paragraphs may come in another order than they do in the text.

use std::ops::Range;

use super::key::KeyedLine;
use super::search::{EDIT, Match, Step, best_match, matches_anywhere};
use super::text::{Gap, RunningText};

/// A line is long if it has the keys of this many runs of the index.
const LONG_LINE_GRAMS: usize = 2;
/// No printed line has more keys than this, and comparing one would take long.
const MAX_KEYS: usize = 1000;
/// A match may have up to this many edits for each key.
const MAX_EDIT_RATE: f64 = 0.4;
/// A match whose cost is within this of another's is about as good.
const CLOSE_COST: u32 = 2 * EDIT;
/// If no more than this many keys lie between two lines, they probably belong to one of the two.
const MAX_LEFTOVER: usize = 3;
/// A short line is looked for in twice its length of text, and in this many keys more.
const SLACK: usize = 8;

/// What is known about one end of a line's match from the page's other lines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Neighbour {
    /// Another line, or the file, ends exactly there.
    Adjoining,
    /// Another line ends near there, so that a few keys belong to both lines or to neither.
    Disputing,
    Absent,
}

pub(super) struct Placement {
    pub found: Match,
    pub before: Neighbour,
    pub after: Neighbour,
    /// Whether a different stretch of the text fits about as well.
    pub has_rival: bool,
    /// The keys of this line and of the lines that it is joined to, directly or through others.
    pub support: usize,
}

pub(super) fn edit_rate(found: &Match) -> f64 {
    f64::from(found.cost) / f64::from(EDIT) / found.span.len() as f64
}

pub(super) fn place_lines(text: &RunningText, page_name: &str, lines: &[KeyedLine]) -> Vec<Option<Placement>> {
    let mut page = PagePlaces { text, lines, own_file: text.file_of(page_name), places: vec![None; lines.len()] };
    let candidates: Vec<Vec<Match>> = lines.iter().map(|line| best_candidates(text, line)).collect();

    // Lines with only one good place go first, so that a refrain can be placed beside them.
    let mut order: Vec<usize> = (0..lines.len()).collect();
    order.sort_by_key(|&index| (candidates[index].len() > 1, lines[index].0.len() < 4 * text.gram_length));
    for index in order {
        page.places[index] = page.choose(index, &candidates[index]);
    }
    while page.place_short_lines() {}
    page.join_broken_words();

    let placement = |(index, candidates): (usize, &Vec<Match>)| {
        let found = page.places[index].clone()?;
        let is_rival = |other: &Match| {
            shared_keys(&other.span, &found.span) == 0 && text.keys[other.span.clone()] != text.keys[found.span.clone()]
        };
        Some(Placement {
            before: page.neighbour(index, found.span.start, |span| span.end),
            after: page.neighbour(index, found.span.end, |span| span.start),
            has_rival: candidates.iter().any(is_rival),
            support: page.support(&found.span),
            found,
        })
    };
    candidates.iter().enumerate().map(placement).collect()
}

/// The best match of a long line, and those that are about as good.
fn best_candidates(text: &RunningText, line: &KeyedLine) -> Vec<Match> {
    if !(LONG_LINE_GRAMS * text.gram_length..=MAX_KEYS).contains(&line.0.len()) {
        return Vec::new();
    }
    let mut matches = matches_anywhere(text, line);
    let least_cost = matches.iter().map(|found| found.cost).min().unwrap_or(0);
    matches.retain(|found| found.cost <= least_cost + CLOSE_COST && edit_rate(found) <= MAX_EDIT_RATE);
    matches
}

fn shared_keys(a: &Range<usize>, b: &Range<usize>) -> usize {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

struct PagePlaces<'a> {
    text: &'a RunningText,
    lines: &'a [KeyedLine],
    own_file: Option<Range<usize>>,
    places: Vec<Option<Match>>,
}

impl PagePlaces<'_> {
    fn spans(&self) -> impl Iterator<Item = &Range<usize>> {
        self.places.iter().flatten().map(|found| &found.span)
    }

    /// Of the matches that no other line has taken, returns the one that fits best with the lines placed so far.
    fn choose(&self, index: usize, matches: &[Match]) -> Option<Match> {
        let is_free = |found: &&Match| self.spans().all(|span| 2 * shared_keys(span, &found.span) < found.span.len());
        let previous_end = self.places[..index].iter().flatten().next_back().map(|found| found.span.end);
        let expected_start = previous_end.or(self.own_file.as_ref().map(|file| file.start)).unwrap_or(0);
        let rank = |found: &&Match| {
            let joints = self.spans().filter(|span| span.end == found.span.start || span.start == found.span.end);
            let cost = i64::from(found.cost) - i64::from(CLOSE_COST) * joints.count() as i64;
            (cost, found.span.start.abs_diff(expected_start))
        };
        matches.iter().filter(is_free).min_by_key(rank).cloned()
    }

    /// Looks for each line without a place in the free text beside the placed lines. Returns whether it placed any.
    fn place_short_lines(&mut self) -> bool {
        let mut has_placed = false;
        for (index, line) in self.lines.iter().enumerate() {
            if self.places[index].is_some() || !(1..=MAX_KEYS).contains(&line.0.len()) {
                continue;
            }
            let windows = self.free_windows(2 * line.0.len() + SLACK);
            let mut matches: Vec<Match> = windows.filter_map(|window| best_match(self.text, line, window)).collect();
            matches.retain(|found| edit_rate(found) <= MAX_EDIT_RATE);
            self.places[index] = self.choose(index, &matches);
            has_placed |= self.places[index].is_some();
        }
        has_placed
    }

    /// A match prefers to begin where a word or a row of the text does, even at the price of a key. This moves its
    /// beginning by that key, if another line breaks a word there.
    fn join_broken_words(&mut self) {
        let broken = self.places.iter().flatten().filter(|found| found.breaks_word);
        let breaks: Vec<usize> = broken.map(|found| found.span.end).collect();
        for (line, place) in self.lines.iter().zip(&mut self.places) {
            let Some(found) = place.as_mut().filter(|found| found.span.len() > 1) else { continue };
            let start = found.span.start;
            match found.steps[0] {
                Step::Missed { .. } if breaks.contains(&(start + 1)) => {
                    found.steps.remove(0);
                    found.span.start += 1;
                }
                Step::Added { read }
                    if breaks.iter().any(|&end| end + 1 == start) && line.0[read].key == self.text.keys[start - 1] =>
                {
                    found.steps[0] = Step::Paired { read, text: start - 1 };
                    found.span.start -= 1;
                }
                _ => continue,
            }
            found.cost -= EDIT;
        }
    }

    /// Up to `reach` keys at each end of every stretch that lies beside a placed line or in the page's own file.
    fn free_windows(&self, reach: usize) -> impl Iterator<Item = Range<usize>> {
        let mut taken: Vec<Range<usize>> = self.spans().cloned().collect();
        if let Some(file) = &self.own_file {
            taken.extend([file.start..file.start, file.end..file.end]);
        }
        taken.sort_by_key(|span| (span.start, span.end));

        let mut windows = Vec::new();
        for (index, span) in taken.iter().enumerate() {
            let previous_end = taken[..index].last().map_or(0, |previous| previous.end);
            let next_start = taken.get(index + 1).map_or(usize::MAX, |next| next.start);
            windows.push(span.start.saturating_sub(reach).max(previous_end)..span.start);
            windows.push(span.end..(span.end + reach).min(next_start));
        }
        windows.into_iter().filter(|window| !window.is_empty())
    }

    /// `facing_end` gives the end of another line's span that would touch this line at `position`.
    fn neighbour(&self, index: usize, position: usize, facing_end: fn(&Range<usize>) -> usize) -> Neighbour {
        let others = self.places.iter().enumerate().filter(|&(other, _)| other != index);
        let ends = others.filter_map(|(_, place)| Some(facing_end(&place.as_ref()?.span)));
        match ends.map(|end| end.abs_diff(position)).min() {
            _ if self.text.gap(position) == Gap::FileEdge => Neighbour::Adjoining,
            Some(0) => Neighbour::Adjoining,
            Some(1..=MAX_LEFTOVER) => Neighbour::Disputing,
            _ => Neighbour::Absent,
        }
    }

    fn support(&self, span: &Range<usize>) -> usize {
        let mut chain = span.clone();
        let extends = |other: &Range<usize>, chain: &Range<usize>| {
            let is_near = other.start <= chain.end + MAX_LEFTOVER && chain.start <= other.end + MAX_LEFTOVER;
            is_near && (other.start < chain.start || other.end > chain.end)
        };
        while let Some(other) = self.spans().find(|other| extends(other, &chain)) {
            chain = chain.start.min(other.start)..chain.end.max(other.end);
        }
        chain.len()
    }
}
