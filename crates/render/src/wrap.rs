//! Breaks a text into lines of a given width.

use std::collections::{BTreeSet, HashMap, HashSet};

use ocrtrain_text::is_right_to_left;

use crate::coverage::{LeftOut, Repertoire};
use crate::error::Error;
use crate::page_style::PageStyle;
use crate::shape::Typesetter;
use crate::tokens::{StringList, tokenise};

/// The widths of at most this many words are cached, so that memory does not grow with the text.
const MAX_CACHED_WIDTHS: usize = 50_000;

/// The lines of a text, without the words that the font cannot draw.
pub(crate) struct WrappedText {
    pub lines: StringList,
    pub left_out: BTreeSet<LeftOut>,
}

impl WrappedText {
    /// Fills lines of up to `max_width` pixels. A blank row of the text ends a line, and so does every row if the style
    /// keeps line breaks.
    pub fn new(
        text: &str,
        repertoire: &Repertoire,
        typesetter: Typesetter,
        style: &PageStyle,
        max_width: f32,
    ) -> Result<Self, Error> {
        let missing: HashSet<char> = repertoire.coverage(typesetter.font).missing.into_iter().collect();
        let mut filler = LineFiller::new(typesetter, max_width)?;
        let mut left_out = BTreeSet::new();
        for row in text.lines() {
            let row = typesetter.writing.label(row);
            if row.is_empty() || style.keep_line_breaks {
                filler.end_line();
            }
            for token in tokenise(&row) {
                let word = token.trim_start();
                filler.has_pending_space |= word.len() < token.len();
                if let Some(character) = word.chars().find(|character| missing.contains(character)) {
                    left_out.insert(LeftOut { character, word: word.into() });
                } else {
                    filler.add_word(word)?;
                }
            }
        }
        filler.end_line();
        Ok(Self { lines: filler.lines, left_out })
    }
}

/// Puts as many words on each line as fit.
struct LineFiller<'a> {
    typesetter: Typesetter<'a>,
    max_width: f32,
    space_width: f32,
    cached_widths: HashMap<String, f32>,
    lines: StringList,
    line: String,
    line_width: f32,
    /// Whether a space comes before the next word. It is kept when a word is left out.
    has_pending_space: bool,
}

/// The beginning of a word.
struct Prefix {
    bytes: usize,
    width: f32,
}

impl<'a> LineFiller<'a> {
    fn new(typesetter: Typesetter<'a>, max_width: f32) -> Result<Self, Error> {
        Ok(Self {
            typesetter,
            max_width,
            space_width: typesetter.width(" ")?,
            cached_widths: HashMap::new(),
            lines: StringList::default(),
            line: String::new(),
            line_width: 0.0,
            has_pending_space: false,
        })
    }

    /// Adds a word. One that is wider than a line is broken over several.
    fn add_word(&mut self, mut word: &str) -> Result<(), Error> {
        while !word.is_empty() {
            let prefix = self.cached_prefix(word)?;
            let gap = if self.has_pending_space { self.space_width } else { 0.0 };
            if self.line_width + gap + prefix.width > self.max_width {
                self.end_line();
            }
            if self.has_pending_space && !self.line.is_empty() {
                self.line.push(' ');
                self.line_width += gap;
            }
            self.has_pending_space = false;

            let (fitting, rest) = word.split_at(prefix.bytes);
            self.line.push_str(fitting);
            self.line_width += prefix.width;
            if !rest.is_empty() {
                self.end_line();
            }
            word = rest;
        }
        Ok(())
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.lines.push(&self.line);
            self.line.clear();
            self.line_width = 0.0;
        }
    }

    /// Returns the [`longest_prefix`](Self::longest_prefix) of a word, and caches it if it is the whole word.
    fn cached_prefix(&mut self, word: &str) -> Result<Prefix, Error> {
        if let Some(&width) = self.cached_widths.get(word) {
            return Ok(Prefix { bytes: word.len(), width });
        }
        let prefix = self.longest_prefix(word)?;
        if prefix.bytes == word.len() && self.cached_widths.len() < MAX_CACHED_WIDTHS {
            self.cached_widths.insert(word.into(), prefix.width);
        }
        Ok(prefix)
    }

    /// Returns as many whole clusters of `word` as fit on an empty line, and at least one.
    fn longest_prefix(&self, word: &str) -> Result<Prefix, Error> {
        // Of a very long word, only a line's worth needs shaping. This allows a generous 64 bytes for each em.
        let enough = word.floor_char_boundary(64 + (64.0 * self.max_width / self.typesetter.size) as usize);
        let mut clusters = self.typesetter.shape(&word[..enough])?;
        if is_right_to_left(word) {
            clusters.reverse();
        }
        let mut bytes = 0;
        let mut width = 0.0;
        for cluster in clusters {
            let advance = cluster.span.end - cluster.span.start;
            if bytes > 0 && width + advance > self.max_width {
                break;
            }
            bytes += cluster.text.len();
            width += advance;
        }
        Ok(Prefix { bytes: word.ceil_char_boundary(bytes.max(1)), width })
    }
}
