//! Box files: on each row `text left bottom right top page`, with y counted up from the bottom of the page.
//!
//! A row without a page is on the first.

use std::fmt;

use ocrtrain_text::is_unspaced;

use crate::{Problem, Rect};

/// The text of the entry that ends a line.
pub const LINE_END: &str = "\t";
const WHOLE_LINE: &str = "WordStr";

/// One row of a box file. `Display` writes it, without a line break.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// A character, a cluster, a space, a [`LINE_END`] or, from a `WordStr` row, a whole line.
    pub text: String,
    /// Left, bottom, right and top.
    edges: [i32; 4],
    page: u32,
}

impl Entry {
    /// An entry for `rect` on a page of this height. Pages count from 0.
    pub fn new(text: &str, rect: Rect, page: u32, page_height: usize) -> Self {
        let flip = |y: i32| page_height as i32 - y;
        Self { text: text.into(), edges: [rect.left, flip(rect.bottom), rect.right, flip(rect.top)], page }
    }

    /// Where it lies on a page of this height.
    pub fn rect(&self, page_height: usize) -> Rect {
        let ([left, bottom, right, top], height) = (self.edges, page_height as i32);
        Rect { left, top: height.saturating_sub(top), right, bottom: height.saturating_sub(bottom) }
    }

    /// Its page, from 0.
    pub fn page(&self) -> u32 {
        self.page
    }

    fn parse(row: &str) -> Option<Self> {
        // The first character is text even if it is a space or a tab.
        let (end, _) = row.char_indices().skip(1).find(|&(_, c)| c == ' ' || c == '\t')?;
        let (numbers, text) = match row.split_at(end) {
            (WHOLE_LINE, rest) => rest.split_once('#')?,
            (text, rest) => (rest, text),
        };
        let numbers = numbers.split_whitespace().map(|number| number.parse().ok()).collect::<Option<Vec<i32>>>()?;
        let [left, bottom, right, top, page] = match numbers[..] {
            [left, bottom, right, top] => [left, bottom, right, top, 0],
            _ => numbers.try_into().ok()?,
        };
        Some(Self { text: text.into(), edges: [left, bottom, right, top], page: page.try_into().ok()? })
    }

    /// Whether it lies clear of a line that spans `[bottom, top]`, and either back to the left of its last box or far
    /// away.
    fn leaves(&self, [bottom, top]: [i64; 2], last: &Self) -> bool {
        let gap = (bottom - i64::from(self.edges[3])).max(i64::from(self.edges[1]) - top);
        let own_height = i64::from(self.edges[3]) - i64::from(self.edges[1]);
        // A dot above or below its letter is clear of the line too, but is small and close.
        gap >= 0
            && (self.edges[0] <= last.edges[0] && own_height + gap > (top - bottom) / 2
                || gap > 2 * own_height.max(top - bottom))
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { text, edges: [left, bottom, right, top], page } = self;
        write!(out, "{text} {left} {bottom} {right} {top} {page}")
    }
}

/// The entries of each text line, without the line ends. No line is empty, or spans two pages.
///
/// In a file that marks no line ends, a line also ends where the boxes go back to the left on another height.
pub fn parse(text: &str) -> Result<Vec<Vec<Entry>>, Problem> {
    let has_line_ends = text.lines().any(|row| row.starts_with(LINE_END) && !row.trim().is_empty());
    let (mut lines, mut line) = (Vec::new(), Vec::<Entry>::new());
    let mut band = [0; 2];
    for (row, number) in text.lines().zip(1..).filter(|(row, _)| !row.trim().is_empty()) {
        let entry = Entry::parse(row).ok_or_else(|| {
            Problem::new(format!("row {number} is not `text left bottom right top page` or a WordStr row; correct it"))
        })?;
        let ends = |last: &Entry| {
            entry.text == LINE_END || entry.page != last.page || !has_line_ends && entry.leaves(band, last)
        };
        if line.last().is_some_and(ends) {
            lines.push(std::mem::take(&mut line));
        }
        if row.starts_with(WHOLE_LINE) && !has_line_ends {
            lines.extend([std::mem::take(&mut line), vec![entry]]);
        } else if entry.text != LINE_END {
            let [bottom, top] = [entry.edges[1], entry.edges[3]].map(i64::from);
            band = if line.is_empty() { [bottom, top] } else { [band[0].min(bottom), band[1].max(top)] };
            line.push(entry);
        }
    }
    lines.push(line);
    lines.retain(|line| !line.is_empty());
    Ok(lines)
}

/// Whether the lines of a file run down the page and not across it.
pub(crate) fn run_downwards(lines: &[Vec<Entry>]) -> bool {
    let travel = |line: &Vec<Entry>| {
        let middle = |entry: &Entry, axis: usize| i64::from(entry.edges[axis]) + i64::from(entry.edges[axis + 2]);
        let (first, last) = (line.first()?, line.last()?);
        Some(middle(first, 1) - middle(last, 1) - (middle(last, 0) - middle(first, 0)).abs())
    };
    lines.iter().filter_map(travel).sum::<i64>() > 0
}

/// Whether a file has gaps that look like those between words but no space, as `tesseract makebox` writes it.
pub(crate) fn lack_spaces(lines: &[Vec<Entry>]) -> bool {
    let has_gap = |line: &Vec<Entry>| {
        let top = line.iter().map(|entry| i64::from(entry.edges[3])).max().unwrap_or(0);
        let bottom = line.iter().map(|entry| i64::from(entry.edges[1])).min().unwrap_or(0);
        line.windows(2).any(|pair| {
            let gap = i64::from(pair[1].edges[0]) - i64::from(pair[0].edges[2]);
            let reverse_gap = i64::from(pair[0].edges[0]) - i64::from(pair[1].edges[2]);
            let is_spaced = |entry: &Entry| entry.text.starts_with(|c: char| c.is_alphabetic() && !is_unspaced(c));
            pair.iter().all(is_spaced) && 3 * gap.max(reverse_gap) > top - bottom
        })
    };
    !lines.iter().flatten().any(|entry| entry.text.contains(' ')) && lines.iter().any(has_gap)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(file: &str) -> Vec<String> {
        parse(file).unwrap().iter().map(|line| line.iter().map(|entry| entry.text.as_str()).collect()).collect()
    }

    #[test]
    fn each_kind_of_box_file_gives_its_lines() {
        for file in [
            "a 0 20 5 30 0\n  5 20 9 30 0\n# 9 20 14 30 0\n\t 14 20 15 21 0\nc 0 0 5 10 0\n",
            "a 0 20 5 30 0\r\n  5 20 9 30 0\r\n\r\n# 9 20 14 30 0\r\nc 0 0 5 10 0\r\n\r\n",
            "a 0 20 5 30 0\n  5 20 9 30 0\n# 9 20 14 30 0\nc 20 20 25 30 1",
            "WordStr 0 20 14 30 0 #a #\n\t 0 20 14 30 0\nWordStr 0 0 5 10 0 #c\n\t 0 0 5 10 0\n",
            "a 0 20 5 30\n  5 20 9 30\n# 9 20 14 30\nc 0 0 5 10\n",
            "WordStr 0 20 14 30 0 #a #\nWordStr 0 0 5 10 0 #c\n",
        ] {
            assert_eq!(texts(file), ["a #", "c"], "{file:?}");
        }
    }

    #[test]
    fn a_bad_row_is_named() {
        assert!(parse("a 0 0 1 1 0\n\nb 0 0 one 1 0").unwrap_err().to_string().starts_with("row 3 "));
    }
}
