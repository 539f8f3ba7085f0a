//! Sets lines at given places on a page, and notes where each one lies.
//!
//! Places are measured from the side at which lines begin. For a right-to-left text, the page is mirrored.

use std::ops::Range;

use ocrtrain_image::Rect;
use ocrtrain_layout::{Bounds, LayoutLine, PageLayout, Point, RegionKind};
use ocrtrain_text::{Units, is_right_to_left, is_unspaced};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use crate::canvas::PlacedMask;
use crate::error::Error;
use crate::glyph_cache::GlyphCache;
use crate::line::{Anchor, TypesetLine, Underlining};
use crate::shape::Typesetter;

/// An outline leaves this many ems around the ink, as the outlines that people draw do.
const OUTLINE_MARGIN: f64 = 0.1;
/// A space is widened by no more than this many ems to justify a line.
const MAX_STRETCH: f32 = 1.2;

/// A font with words that it can draw.
pub(crate) struct Supply<'a> {
    typesetter: Typesetter<'a>,
    /// Each word has the space before it, if there is one.
    words: Vec<String>,
    next: usize,
}

impl<'a> Supply<'a> {
    pub fn new(typesetter: Typesetter<'a>, text: &str) -> Self {
        let split = |word: &str| match word.contains(is_unspaced) {
            true => Units::Graphemes.split(word).into_iter().map(String::from).collect(),
            false => vec![format!(" {word}")],
        };
        Self { typesetter, words: text.split_whitespace().flat_map(split).collect(), next: 0 }
    }

    fn peek(&self) -> &str {
        self.words.get(self.next % self.words.len().max(1)).map_or("0", String::as_str)
    }
}

/// One of the page's two fonts, at some size.
#[derive(Clone, Copy)]
pub(super) struct Type {
    pub font: usize,
    pub size: f32,
    pub letter_spacing: f32,
    pub is_upper_case: bool,
}

impl Type {
    pub fn plain(font: usize, size: f32) -> Self {
        Self { font, size: size.round(), letter_spacing: 0.0, is_upper_case: false }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Align {
    Start,
    Centre,
    End,
    Justified,
}

pub(super) struct Compositor<'a> {
    supplies: [Supply<'a>; 2],
    cache: &'a GlyphCache,
    width: f32,
    is_right_to_left: bool,
    /// The share of spaces that are typed twice.
    double_spaces: f64,
    pub random: ChaCha8Rng,
    pub masks: Vec<PlacedMask>,
    pub pictures: Vec<Rect>,
    pub layout: PageLayout,
    /// The lines of the region that has not been ended yet.
    lines: Vec<LayoutLine>,
}

impl<'a> Compositor<'a> {
    pub fn new(supplies: [Supply<'a>; 2], cache: &'a GlyphCache, size: (usize, usize), mut random: ChaCha8Rng) -> Self {
        let is_right_to_left =
            2 * supplies[0].words.iter().filter(|word| is_right_to_left(word)).count() > supplies[0].words.len();
        let (masks, pictures, lines) = Default::default();
        Self {
            supplies,
            cache,
            width: size.0 as f32,
            is_right_to_left,
            double_spaces: if random.random_bool(0.25) { 0.1 } else { 0.0 },
            random,
            masks,
            pictures,
            layout: PageLayout::blank(size),
            lines,
        }
    }

    pub fn between(&mut self, range: Range<f32>) -> f32 {
        self.random.random_range(range)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    fn typesetter(&self, Type { font, size, letter_spacing, .. }: Type) -> Typesetter<'a> {
        Typesetter { size, letter_spacing, word_spacing: letter_spacing, ..self.supplies[font].typesetter }
    }

    pub fn width_of(&self, text: &str, style: Type) -> Result<f32, Error> {
        self.typesetter(style).width(text)
    }

    /// Takes as many words as fit into `width`. That may be none.
    pub fn words(&mut self, style: Type, width: f32) -> Result<String, Error> {
        /// The line ends after this many words in a row that do not fit.
        const ATTEMPTS: usize = 3;
        let (mut text, mut left, mut attempts) = (String::new(), width, ATTEMPTS);
        while attempts > 0 {
            let supply = &self.supplies[style.font];
            let word = if text.is_empty() { supply.peek().trim_start() } else { supply.peek() };
            let capitals = style.is_upper_case.then(|| word.to_uppercase());
            let is_drawn = |capitals: &String| {
                supply.typesetter.font.missing(&capitals.trim().chars().collect::<Vec<_>>()).is_empty()
            };
            let word = capitals.filter(is_drawn).unwrap_or_else(|| word.into());
            let is_doubled = word.starts_with(' ') && self.chance(self.double_spaces);
            let word = if is_doubled { format!(" {word}") } else { word };
            let needed = self.width_of(&word, style)?.max(1.0);
            if needed <= left {
                text += &word;
                left -= needed;
            } else {
                attempts -= 1;
            }
            self.supplies[style.font].next += 1;
        }
        Ok(text)
    }

    /// A number of up to this many digits, or nothing if the font has no digits.
    pub fn number(&mut self, style: Type, digits: u32) -> String {
        let limit = 10u32.pow(self.random.random_range(1..=digits));
        let number = self.random.random_range(1..limit).to_string();
        let is_drawn =
            self.supplies[style.font].typesetter.font.missing(&number.chars().collect::<Vec<_>>()).is_empty();
        if is_drawn { number } else { String::new() }
    }

    fn on_page(&self, span: Range<f32>) -> Range<f32> {
        if self.is_right_to_left { self.width - span.end..self.width - span.start } else { span }
    }

    pub fn rect(&self, span: Range<f32>, rows: Range<f32>) -> Rect {
        let span = self.on_page(span);
        let (left, top) = (span.start as i32, rows.start as i32);
        Rect { left, top, right: (span.end as i32).max(left + 1), bottom: (rows.end as i32).max(top + 1) }
    }

    pub fn rule(&mut self, span: Range<f32>, rows: Range<f32>) {
        self.masks.push(PlacedMask::solid(self.rect(span, rows)));
    }

    /// Sets a line within `span`, unless it has no text.
    pub fn line(
        &mut self,
        text: &str,
        style: Type,
        span: Range<f32>,
        align: Align,
        baseline: f32,
    ) -> Result<(), Error> {
        if text.is_empty() {
            return Ok(());
        }
        let mut typesetter = self.typesetter(style);
        let spare = span.end - span.start - typesetter.width(text)?;
        let spaces = text.matches(' ').count();
        let stretch = if align == Align::Justified && spaces > 0 {
            (spare / style.size / spaces as f32).min(MAX_STRETCH)
        } else {
            0.0
        };
        typesetter.word_spacing += stretch;
        let indent = match align {
            Align::Start | Align::Justified => 0.0,
            Align::Centre => spare / 2.0,
            Align::End => spare,
        };
        let span = self.on_page(span.start + indent..span.end);
        let anchor = if self.is_right_to_left { Anchor::RightAt(span.end) } else { Anchor::LeftAt(span.start) };
        let mut line = TypesetLine::new(typesetter, self.cache, text, anchor, baseline)?;
        if self.chance(0.03) {
            line.underline(Underlining { starts: 0.4, continues: 0.8 }, &mut self.random);
        }

        let ink = Bounds::from(line.bounds());
        let (em, y) = (f64::from(style.size), f64::from(baseline));
        let body = Bounds { top: ink.top.min(y - 0.7 * em), bottom: ink.bottom.max(y + 0.15 * em), ..ink };
        let outline = body.grown(OUTLINE_MARGIN * em).corners().into();
        let baseline = [ink.left, ink.right].map(|x| Point { x, y }).into();
        self.lines.push(LayoutLine { text: text.into(), outline, baseline, ..LayoutLine::default() });
        self.masks.extend(line.clusters.into_iter().flat_map(|cluster| cluster.masks));
        Ok(())
    }

    /// Sets as many words as fit into this `share` of `span`.
    pub fn fill(
        &mut self,
        style: Type,
        span: Range<f32>,
        share: f32,
        align: Align,
        baseline: f32,
    ) -> Result<(), Error> {
        let text = self.words(style, share * (span.end - span.start))?;
        self.line(&text, style, span, align, baseline)
    }

    /// Makes a region of the lines since the last one.
    pub fn end_region(&mut self, kind: RegionKind) {
        let corners: Vec<Point> = self.lines.iter().flat_map(|line| line.outline.clone()).collect();
        if !corners.is_empty() {
            self.layout.add_region(kind, Bounds::of(&corners).corners().into(), std::mem::take(&mut self.lines));
        }
    }
}
