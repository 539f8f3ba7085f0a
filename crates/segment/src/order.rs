//! The order in which the lines of an upright page are read.
//!
//! The page is cut at its longest gutter into what lies above it, to its two sides and below it, and each part is cut in
//! the same way. Two sides whose short lines stand in the same rows are a table, and are not cut apart.

use crate::maps::median;

/// The cells on one side of a table's gutter are shorter than this, in line heights.
const MAX_CELL_LENGTH: f64 = 7.0;
/// Lines stand in one row if their baselines differ by less than this, in line heights.
const ROW_TOLERANCE: f64 = 0.4;
/// A first or a last row is a running head or foot if it is this many times further from the next than rows usually are.
const DETACHED: f64 = 1.6;
/// A marginal note's column has no more than this share of the width of the text beside it.
const MAX_NOTE_WIDTH: f64 = 0.4;
/// On a page with more lines than this, gutters are sought beside only some of them.
const MAX_TRIED_GUTTERS: usize = 300;

/// Where a line lies. On a right-to-left page, x is mirrored.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// The line's number among those of the page.
    pub index: usize,
    pub start: f64,
    pub end: f64,
    pub baseline: f64,
    pub height: f64,
}

impl Place {
    pub fn length(&self) -> f64 {
        self.end - self.start
    }

    pub fn shares_row_with(&self, other: &Self) -> bool {
        (self.baseline - other.baseline).abs() < ROW_TOLERANCE * self.height.min(other.height)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Body,
    Note,
    Table,
}

/// Lines that are read row by row.
pub(crate) struct Block {
    pub role: Role,
    pub lines: Vec<Place>,
}

/// Returns the blocks in reading order.
pub(crate) fn blocks(mut lines: Vec<Place>) -> Vec<Block> {
    lines.sort_by(|a, b| a.baseline.total_cmp(&b.baseline));
    let mut done = Vec::new();
    // This is a stack, so the part that is read next is the last entry.
    let mut waiting = vec![Block { role: Role::Body, lines }];
    while let Some(block) = waiting.pop() {
        match if block.role == Role::Table { None } else { longest_gutter(&block.lines) } {
            Some(gutter) => waiting.extend(cut(block, gutter).into_iter().rev()),
            None if block.lines.is_empty() => {}
            None => done.push(in_rows(block)),
        }
    }
    done
}

/// A stretch of lines, from top to bottom, none of which crosses `x`.
struct Gutter {
    x: f64,
    lines: std::ops::Range<usize>,
}

/// The ends of lines are not exact, so a gutter may cut off this much of them, in line heights.
const OVERHANG: f64 = 0.15;

fn is_before(line: &Place, x: f64) -> bool {
    line.end - OVERHANG * line.height <= x
}

fn longest_gutter(lines: &[Place]) -> Option<Gutter> {
    let mut best = None;
    let mut best_length = 0;
    for beside in lines.iter().step_by(lines.len().div_ceil(MAX_TRIED_GUTTERS).max(1)) {
        let x = beside.end;
        let is_clear = |line: &Place| is_before(line, x) || line.start + OVERHANG * line.height >= x;
        let mut first = 0;
        for stretch in lines.split(|line| !is_clear(line)) {
            if stretch.len() > best_length && lies_on_both_sides(stretch, x) {
                best_length = stretch.len();
                best = Some(Gutter { x, lines: first..first + stretch.len() });
            }
            first += stretch.len() + 1;
        }
    }
    best
}

/// Whether there are lines to either side of `x`, at the same height.
fn lies_on_both_sides(lines: &[Place], x: f64) -> bool {
    let span = |before: bool| {
        let mut side = lines.iter().filter(|line| is_before(line, x) == before);
        let first = side.next()?;
        Some((first.baseline - first.height / 2.0, side.next_back().unwrap_or(first).baseline))
    };
    span(true).zip(span(false)).is_some_and(|(a, b)| a.0 < b.1 && b.0 < a.1)
}

/// Returns the parts in reading order. Each is a table, or has fewer lines than `block`.
fn cut(Block { role, lines }: Block, gutter: Gutter) -> Vec<Block> {
    let part = |lines: &[Place]| Block { role, lines: lines.into() };
    let (above, below) = (&lines[..gutter.lines.start], &lines[gutter.lines.end..]);
    let beside = &lines[gutter.lines];
    let (first, second): (Vec<Place>, Vec<Place>) = beside.iter().partition(|line| is_before(line, gutter.x));
    let middle = if is_table(&first, &second) {
        vec![Block { role: Role::Table, lines: beside.into() }]
    } else if let Some(at) = detached_row(beside, if first.len() > second.len() { &first } else { &second }) {
        vec![part(&beside[..at]), part(&beside[at..])]
    } else if is_note(&first, &second) {
        vec![part(&second), Block { role: Role::Note, lines: first }]
    } else if is_note(&second, &first) {
        vec![part(&first), Block { role: Role::Note, lines: second }]
    } else {
        vec![part(&first), part(&second)]
    };
    [part(above)].into_iter().chain(middle).chain([part(below)]).collect()
}

fn rows(lines: &[Place]) -> impl DoubleEndedIterator<Item = &[Place]> {
    lines.chunk_by(Place::shares_row_with)
}

/// Where a running head ends or a foot begins. `column` shows how far apart rows usually are.
fn detached_row(lines: &[Place], column: &[Place]) -> Option<usize> {
    let baselines: Vec<f64> = rows(column).map(|row| row[0].baseline).collect();
    let pitch = median(baselines.windows(2).map(|pair| pair[1] - pair[0]))?;
    let is_gap =
        |&at: &usize| (1..lines.len()).contains(&at) && lines[at].baseline - lines[at - 1].baseline > DETACHED * pitch;
    [rows(lines).next()?.len(), lines.len() - rows(lines).next_back()?.len()].into_iter().find(is_gap)
}

fn is_table(first: &[Place], second: &[Place]) -> bool {
    let (fewer, more) = if rows(first).count() < rows(second).count() { (first, second) } else { (second, first) };
    let in_rows = fewer.iter().filter(|line| more.iter().any(|other| line.shares_row_with(other))).count();
    let has_cells =
        |side: &[Place]| median(side.iter().map(|line| line.length() / line.height)) < Some(MAX_CELL_LENGTH);
    4 * in_rows >= 3 * fewer.len()
        && 2 * rows(fewer).count() >= rows(more).count()
        && (has_cells(first) || has_cells(second))
}

fn is_note(side: &[Place], text: &[Place]) -> bool {
    let width = |lines: &[Place]| {
        lines.iter().map(|line| line.end).fold(f64::MIN, f64::max)
            - lines.iter().map(|line| line.start).fold(f64::MAX, f64::min)
    };
    let usual_length = median(text.iter().map(Place::length)).unwrap_or(0.0);
    width(side) < MAX_NOTE_WIDTH * usual_length.min(width(text))
}

fn in_rows(mut block: Block) -> Block {
    for row in block.lines.chunk_by_mut(Place::shares_row_with) {
        row.sort_by(|a, b| a.start.total_cmp(&b.start));
    }
    block
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads a drawing of a page, in which a run of one letter is a line, and returns the letters in reading order.
    fn order_of(page: &[&str]) -> String {
        let mut letters = Vec::new();
        let mut lines = Vec::new();
        for (row, text) in page.iter().enumerate() {
            let mut start = 0.0;
            for run in text.as_bytes().chunk_by(|a, b| a == b) {
                let end = start + run.len() as f64;
                if run[0] != b' ' {
                    lines.push(Place { index: letters.len(), start, end, baseline: row as f64, height: 1.0 });
                    letters.push(char::from(run[0]));
                }
                start = end;
            }
        }
        blocks(lines).iter().flat_map(|block| &block.lines).map(|line| letters[line.index]).collect()
    }

    #[test]
    fn columns_are_read_between_what_spans_them() {
        let page = [
            "aaaa               bb",
            "",
            "cccccccccc gggggggggg",
            "ddddd      hhhhhhhhhh",
            "eeeeeeeeee iiiiiiiiii",
            "ffffffffff jjjjjjjj",
            "   kkkkkkkkkkkkkkk",
            "llllllllll nnnnnnnnnn",
            "mmmmmmmmmm oooooooooo",
            "",
            "p",
        ];
        assert_eq!(order_of(&page), "abcdefghijklmnop");
    }

    #[test]
    fn a_column_that_starts_below_a_picture_still_comes_first() {
        let page = ["           cccccccccc", "           dddddddddd", "aaaaaaaaaa eeeeeeeeee", "bbbbbbbbbb ffffffffff"];
        assert_eq!(order_of(&page), "abcdef");
    }

    #[test]
    fn a_table_is_read_row_by_row() {
        let page = [
            "aaaaaaaaaaaaaaaaaaaa",
            "bbbbbbbbb  ccc  dddd",
            "eeeee      fff    gg",
            "hhhhhhhh        iiii",
            "jjjjjjjjjjjjjjjjjj",
        ];
        assert_eq!(order_of(&page), "abcdefghij");
    }

    #[test]
    fn a_note_follows_the_text_that_it_stands_beside() {
        let page = ["    aaaaaaaaaaaa", "fff bbbbbbbbbbbb", "gg  cccccccccccc", "    dddddddddddd", "    eeeeeeeeeeee"];
        assert_eq!(order_of(&page), "abcdefg");
    }

    #[test]
    fn the_parts_of_a_letter_are_read_from_the_top() {
        assert_eq!(
            order_of(&["           aaaaaa", "", "bbbbb", "ccccccccccccccccc", "           dddd", "eee"]),
            "abcde"
        );
    }
}
