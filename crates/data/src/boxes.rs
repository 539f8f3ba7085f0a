//! Tesseract's box files.
//!
//! Each row is `text left bottom right top page`, with y counted up from the bottom of the page. A row without a page
//! belongs to the first page.

use std::{fmt, mem};

use ocrtrain_files::Problem;
use ocrtrain_image::Rect;
use ocrtrain_text::is_unspaced;

/// The text of the entry that ends a line.
pub const LINE_END: &str = "\t";
/// A row that starts with this word has a whole line of text after a `#`.
const WHOLE_LINE: &str = "WordStr";

/// One row of a box file. `Display` writes it, without a line break.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// A character, a cluster, a space, a [`LINE_END`] or, from a `WordStr` row, a whole line.
    pub text: String,
    left: i32,
    bottom: i32,
    right: i32,
    top: i32,
    page: u32,
}

impl Entry {
    /// Creates an entry for `rect` on a page of this height. Pages are counted from 0.
    pub fn new(text: &str, rect: Rect, page: u32, page_height: usize) -> Self {
        let flip = |y: i32| page_height as i32 - y;
        let Rect { left, top, right, bottom } = rect;
        Self { text: text.into(), left, bottom: flip(bottom), right, top: flip(top), page }
    }

    /// Returns its rectangle on a page of this height, with y counted down from the top.
    pub fn rect(&self, page_height: usize) -> Rect {
        let flip = |y: i32| (page_height as i32).saturating_sub(y);
        Rect { left: self.left, top: flip(self.top), right: self.right, bottom: flip(self.bottom) }
    }

    /// Its page, counted from 0.
    pub fn page(&self) -> u32 {
        self.page
    }

    fn parse(row: &str) -> Option<Self> {
        // The first character is text even if it is a space or a tab.
        let (first_field_end, _) = row.char_indices().skip(1).find(|&(_, c)| c == ' ' || c == '\t')?;
        let (numbers, text) = match row.split_at(first_field_end) {
            (WHOLE_LINE, rest) => rest.split_once('#')?,
            (text, rest) => (rest, text),
        };
        let mut numbers: Vec<i32> =
            numbers.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?;
        if numbers.len() == 4 {
            let first_page = 0;
            numbers.push(first_page);
        }
        let [left, bottom, right, top, page] = numbers[..] else { return None };
        Some(Self { text: text.into(), left, bottom, right, top, page: page.try_into().ok()? })
    }

    fn band(&self) -> Band {
        Band { bottom: self.bottom.into(), top: self.top.into() }
    }

    /// Whether this box starts a new line, after a line that covers `line` and ends with the box `last`.
    ///
    /// It must lie wholly above or below that line, and either back to the left or far away.
    fn starts_new_line(&self, line: Band, last: &Self) -> bool {
        let own = self.band();
        let gap = (line.bottom - own.top).max(own.bottom - line.top);
        // A dot above or below its letter is clear of the line too, but it is small and close.
        let is_dot = own.height() + gap <= line.height() / 2;
        let goes_back = self.left <= last.left && !is_dot;
        let is_far = gap > 2 * own.height().max(line.height());
        gap >= 0 && (goes_back || is_far)
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { text, left, bottom, right, top, page } = self;
        write!(out, "{text} {left} {bottom} {right} {top} {page}")
    }
}

/// The heights that some boxes cover. It has 64 bits, so that no coordinates in a file can overflow it.
#[derive(Clone, Copy, Default)]
struct Band {
    bottom: i64,
    top: i64,
}

impl Band {
    fn height(self) -> i64 {
        self.top - self.bottom
    }

    fn union(self, other: Self) -> Self {
        Self { bottom: self.bottom.min(other.bottom), top: self.top.max(other.top) }
    }
}

/// Returns the entries of each text line, without the line ends. No line is empty, and none spans two pages.
///
/// In a file that marks no line ends, a line also ends where the boxes go back to the left at another height.
pub fn parse(text: &str) -> Result<Vec<Vec<Entry>>, Problem> {
    let has_line_ends = text.lines().any(|row| row.starts_with(LINE_END) && !row.trim().is_empty());
    let mut lines = Vec::new();
    let mut line = Vec::<Entry>::new();
    let mut band = Band::default();
    for (row, number) in text.lines().zip(1..) {
        if row.trim().is_empty() {
            continue;
        }
        let entry = Entry::parse(row).ok_or_else(|| {
            Problem::new(format!("row {number} is not `text left bottom right top page` or a WordStr row; correct it"))
        })?;

        if let Some(last) = line.last() {
            let has_moved_on = !has_line_ends && entry.starts_new_line(band, last);
            if entry.text == LINE_END || entry.page != last.page || has_moved_on {
                lines.push(mem::take(&mut line));
            }
        }
        if row.starts_with(WHOLE_LINE) && !has_line_ends {
            lines.push(mem::take(&mut line));
            lines.push(vec![entry]);
        } else if entry.text != LINE_END {
            band = if line.is_empty() { entry.band() } else { band.union(entry.band()) };
            line.push(entry);
        }
    }
    lines.push(line);
    lines.retain(|line| !line.is_empty());
    Ok(lines)
}

/// Whether the lines of a file run down the page more than across it.
pub(crate) fn are_vertical(lines: &[Vec<Entry>]) -> bool {
    // These are twice the coordinates of a box's centre.
    let x = |entry: &Entry| i64::from(entry.left) + i64::from(entry.right);
    let y = |entry: &Entry| i64::from(entry.bottom) + i64::from(entry.top);
    let mut down = 0;
    let mut across = 0;
    for line in lines {
        if let [first, .., last] = &line[..] {
            down += y(first) - y(last);
            across += (x(last) - x(first)).abs();
        }
    }
    down > across
}

/// Whether a file has gaps that look like those between words, but no entry for a space. `tesseract makebox` writes
/// such files.
pub(crate) fn lack_spaces(lines: &[Vec<Entry>]) -> bool {
    let has_space = lines.iter().flatten().any(|entry| entry.text.contains(' '));
    !has_space && lines.iter().any(|line| has_word_gap(line))
}

/// Whether two neighbouring letters, of a script that uses spaces, are more than a third of the line's height apart.
fn has_word_gap(line: &[Entry]) -> bool {
    let height = line.iter().map(Entry::band).reduce(Band::union).map_or(0, Band::height);
    let is_spaced_letter = |entry: &Entry| entry.text.starts_with(|c: char| c.is_alphabetic() && !is_unspaced(c));
    line.array_windows().any(|[first, second]| {
        let gap_rightwards = i64::from(second.left) - i64::from(first.right);
        let gap_leftwards = i64::from(first.left) - i64::from(second.right);
        is_spaced_letter(first) && is_spaced_letter(second) && 3 * gap_rightwards.max(gap_leftwards) > height
    })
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
