//! Breaks a text into lines of a given length.

use std::collections::{BTreeSet, HashMap, HashSet};

use ocrtrain_text::is_right_to_left;

use crate::words::{Pieces, pieces};
use crate::{Error, LeftOut, Repertoire, shape::Pen};

/// How many widths of words are remembered, so that memory does not grow with the text.
const MAX_MEASURED: usize = 50_000;

/// The lines of a text, without the words that the font cannot draw.
pub(crate) struct Flow {
    pub lines: Pieces,
    pub left_out: BTreeSet<LeftOut>,
}

impl Flow {
    /// A blank row ends a line, and with `keep_line_breaks` every row does.
    pub fn new(text: &str, pen: Pen, room: f32, keep_line_breaks: bool) -> Result<Self, Error> {
        let missing: HashSet<char> = Repertoire::new(text).coverage(pen.font).missing.into_iter().collect();
        let (space, mut widths) = (pen.width(" ")?, HashMap::<String, f32>::new());
        let mut flow = Self { lines: Pieces::default(), left_out: BTreeSet::new() };
        let (mut line, mut used, mut is_spaced) = (String::new(), 0.0, false);
        for row in text.lines().map(|row| pen.writing.label(row)) {
            if row.is_empty() || keep_line_breaks {
                flow.finish(&mut line);
            }
            for piece in pieces(&row) {
                let mut word = piece.trim_start();
                is_spaced |= word.len() < piece.len();
                if let Some(character) = word.chars().find(|character| missing.contains(character)) {
                    flow.left_out.insert(LeftOut { character, word: word.into() });
                    continue;
                }
                while !word.is_empty() {
                    let (length, width) = match widths.get(word) {
                        Some(&width) => (word.len(), width),
                        None => longest_start(pen, word, room)?,
                    };
                    if widths.len() < MAX_MEASURED && length == word.len() && !widths.contains_key(word) {
                        widths.insert(word.into(), width);
                    }
                    let gap = std::mem::take(&mut is_spaced).then_some(space);
                    if line.is_empty() || used + gap.unwrap_or(0.0) + width > room {
                        flow.finish(&mut line);
                        used = 0.0;
                    } else if let Some(gap) = gap {
                        line.push(' ');
                        used += gap;
                    }
                    line += &word[..length];
                    (used, word) = (used + width, &word[length..]);
                    if !word.is_empty() {
                        flow.finish(&mut line);
                    }
                }
            }
        }
        flow.finish(&mut line);
        Ok(flow)
    }

    fn finish(&mut self, line: &mut String) {
        if !line.is_empty() {
            self.lines.push(line);
            line.clear();
        }
    }
}

/// The length and width of as many whole clusters of `word` as fit on a line, and at least one.
fn longest_start(pen: Pen, word: &str, room: f32) -> Result<(usize, f32), Error> {
    // Of a very long word, only a line's worth needs shaping.
    let enough = word.floor_char_boundary(64 + (64.0 * room / pen.size) as usize);
    let mut clusters = pen.shape(&word[..enough])?;
    if is_right_to_left(word) {
        clusters.reverse();
    }
    let (mut length, mut width) = (0, 0.0);
    for cluster in clusters {
        let advance = cluster.span.end - cluster.span.start;
        if length > 0 && width + advance > room {
            break;
        }
        (length, width) = (length + cluster.text.len(), width + advance);
    }
    Ok((word.ceil_char_boundary(length.max(1)), width))
}
