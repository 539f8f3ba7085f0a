//! Pages of text, with a box for every cluster.

use ocrtrain_data::boxes::{Entry, LINE_END};
use ocrtrain_data::seed_from_key;
use ocrtrain_image::{Image, LINE_MARGIN, Rect};
use ocrtrain_text::{describe, is_right_to_left};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::canvas::{self, Shades, ink_bounds};
use crate::coverage::{LeftOut, Repertoire};
use crate::degrade::{Degrader, Target};
use crate::error::Error;
use crate::font::Font;
use crate::glyph_cache::GlyphCache;
use crate::line::{Anchor, Rendered, TypesetLine, Underlining};
use crate::page_style::{MAX_SIDE, PageSize, PageStyle};
use crate::shape::Typesetter;
use crate::warp::Warp;
use crate::wrap::WrappedText;
use crate::writing::Writing;

/// A degraded page is rotated by at most this many radians, at a strength of 1.
const MAX_ROTATION: f32 = 0.015;

/// A black and white page.
pub struct RenderedPage {
    /// Its pixels.
    pub image: Image,
    /// The boxes of its clusters, spaces and line ends. Each line runs from left to right, or from top to bottom.
    pub boxes: Vec<Entry>,
}

/// What a random generator is for. Each purpose has its own stream of numbers.
#[derive(Clone, Copy)]
enum Purpose {
    Underline,
    Page,
    Line,
}

/// A text in one font, broken into lines. Its pages can be drawn in any order, and in parallel.
pub struct Document<'a> {
    typesetter: Typesetter<'a>,
    style: PageStyle,
    /// The page with its lines along x. For vertical writing, that is the page rotated anticlockwise.
    paper: Rect,
    wrapped: WrappedText,
    lines_per_page: usize,
    cache: GlyphCache,
}

impl<'a> Document<'a> {
    /// Breaks `text` into lines, and leaves out the words that `font` cannot draw. It fails if no word is left.
    pub fn new(text: &str, font: &'a Font, style: PageStyle) -> Result<Self, Error> {
        Self::with_repertoire(text, &Repertoire::new(text), font, style)
    }

    /// Does the same as [`new`](Self::new) without counting the text again. `repertoire` must be that of `text`.
    pub fn with_repertoire(
        text: &str,
        repertoire: &Repertoire,
        font: &'a Font,
        style: PageStyle,
    ) -> Result<Self, Error> {
        style.check()?;
        let PageStyle { page_size: PageSize { width, height }, margin, .. } = style;
        let em = style.em();
        let typesetter = Typesetter {
            letter_spacing: style.character_spacing,
            exposure: style.exposure,
            ..Typesetter::new(font, em, style.writing)
        };
        let paper = match style.writing {
            Writing::Horizontal => Rect { left: 0, top: 0, right: width as i32, bottom: height as i32 },
            _ => Rect { left: 0, top: 0, right: height as i32, bottom: width as i32 },
        };

        let text_width = paper.right as f32 - 2.0 * margin as f32;
        let text_height = paper.bottom as f32 - 2.0 * margin as f32;
        let line_height = typesetter.line_metrics().height();
        if text_height < line_height || text_width < 2.0 * em {
            let page = format!("a {width} x {height} page with margins of {margin}");
            return Err(Error::Style(format!("{page} has no room for type of {em:.0} pixels")));
        }
        let lines_per_page = 1 + ((text_height - line_height) / style.line_pitch(line_height)) as usize;

        let wrapped = WrappedText::new(text, repertoire, typesetter, &style, text_width)?;
        if wrapped.lines.is_empty() {
            let Some(example) = wrapped.left_out.first() else { return Err(Error::Empty) };
            return Err(Error::Font(format!(
                "{} can draw none of its words, having no glyph for {} and the like; choose another font",
                font.name(),
                describe(example.character)
            )));
        }
        Ok(Self { typesetter, style, paper, wrapped, lines_per_page, cache: GlyphCache::hinted(typesetter) })
    }

    /// The words that the font cannot draw.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.wrapped.left_out.iter()
    }

    /// The number of lines on its pages.
    pub fn lines(&self) -> usize {
        let all = self.wrapped.lines.len();
        match self.style.max_pages.filter(|&pages| pages > 0) {
            Some(pages) => all.min(pages.saturating_mul(self.lines_per_page)),
            None => all,
        }
    }

    /// The number of lines that the limit on pages leaves out.
    pub fn lines_beyond_limit(&self) -> usize {
        self.wrapped.lines.len() - self.lines()
    }

    /// The number of pages.
    pub fn pages(&self) -> usize {
        self.lines().div_ceil(self.lines_per_page)
    }

    /// The text of a line, in logical order.
    pub fn text(&self, line: usize) -> Option<&str> {
        (line < self.lines()).then(|| self.wrapped.lines.get(line))
    }

    /// Draws one line alone. It is degraded on its own, and not in the same way as its page.
    pub fn draw_line(&self, line: usize) -> Result<Rendered, Error> {
        let typeset = self.typeset(line)?;
        let strength = self.style.degradation;
        let random = &mut self.random(Purpose::Line, line);
        let Rendered { image, text } = if strength == 0.0 {
            typeset.draw_clean(LINE_MARGIN + self.box_padding())?
        } else if self.style.capture.unwrap_or_default().is_photo(random) {
            typeset.draw_photographed(None, strength, random)?
        } else {
            typeset.draw_scanned(strength, random)?
        };
        Ok(Rendered { image: self.style.polarity.apply(image, line as u64), text })
    }

    /// Draws the page at `index`. Its boxes say that it is page `number` of their file.
    pub fn draw(&self, index: usize, number: u32) -> Result<RenderedPage, Error> {
        let first_line = index.saturating_mul(self.lines_per_page);
        let end = first_line.saturating_add(self.lines_per_page).min(self.lines());
        let lines = (first_line..end).map(|line| self.typeset(line)).collect::<Result<Vec<_>, _>>()?;
        let masks = lines.iter().flat_map(TypesetLine::masks);

        let strength = self.style.degradation;
        let mut warp = None;
        let grey_image = if strength > 0.0 {
            let random = &mut self.random(Purpose::Page, index);
            let warp = warp.insert(self.random_warp(random));
            let warped = warp.apply(self.paper, |area| canvas::draw(masks, area, Shades::Grey));
            Degrader { em: self.typesetter.size, strength, random }.apply(warped, Target::Page)?
        } else {
            canvas::draw(masks, self.paper, Shades::BlackAndWhite)
        };

        let image = self.style.polarity.apply(grey_image.into_image()?, number.into());
        let image = if self.style.writing == Writing::Horizontal { image } else { image.turned_right() };
        Ok(RenderedPage { image, boxes: self.boxes(&lines, warp.as_ref(), number) })
    }

    /// Returns the generator for one line or page. Each font and exposure has its own, so the result does not depend on
    /// what else is rendered.
    fn random(&self, purpose: Purpose, index: usize) -> ChaCha8Rng {
        let font = crc32fast::hash(self.typesetter.font.name().as_bytes());
        let font_and_exposure = (u64::from(font) << 8) | u64::from(self.typesetter.exposure as u8);
        ChaCha8Rng::from_seed(seed_from_key([self.style.seed, font_and_exposure, purpose as u64, index as u64]))
    }

    /// Sets a line in its place on its page.
    fn typeset(&self, line: usize) -> Result<TypesetLine, Error> {
        let text = self.text(line).ok_or(Error::Empty)?;
        let margin = self.style.margin as f32;
        let metrics = self.typesetter.line_metrics();
        let lines_above = (line % self.lines_per_page) as f32;
        let baseline = (margin + metrics.ascent + lines_above * self.style.line_pitch(metrics.height())).round();
        let anchor = if is_right_to_left(text) {
            Anchor::RightAt(self.paper.right as f32 - margin)
        } else {
            Anchor::LeftAt(margin)
        };

        let mut typeset = TypesetLine::new(self.typesetter, &self.cache, text, anchor, baseline)?;
        let PageStyle { underline: starts, underline_continue: continues, .. } = self.style;
        typeset.underline(Underlining { starts, continues }, &mut self.random(Purpose::Underline, line));
        Ok(typeset)
    }

    /// Chooses a warp that cannot move any of the text off the page. The rotation and the waves may each use half of
    /// the margin.
    fn random_warp(&self, random: &mut ChaCha8Rng) -> Warp {
        let em = self.typesetter.size;
        let strength = self.style.degradation;
        let max_shift = if self.style.is_warped { self.style.margin as f32 / 2.0 } else { 0.0 };
        let longer_side = self.paper.right.max(self.paper.bottom) as f32;
        let max_slope = (MAX_ROTATION * strength).min(2.0 * max_shift / longer_side);
        let max_amplitude = (0.08 * strength * em).min(max_shift);
        Warp::random(self.paper, em, max_slope, max_amplitude, random)
    }

    fn box_padding(&self) -> i32 {
        self.style.box_padding.min(MAX_SIDE) as i32
    }

    fn boxes(&self, lines: &[TypesetLine], warp: Option<&Warp>, page: u32) -> Vec<Entry> {
        // On a degraded page, the ink spreads beyond the outlines.
        let ink_spread = (0.03 * self.style.degradation * self.typesetter.size).ceil() as i32;
        let padding = self.box_padding() + ink_spread;
        let entry = |text: &str, rect: Rect| {
            let warped = warp.map_or(rect, |warp| warp.moved(rect));
            Entry::new(text, self.on_page(warped.grown(padding, padding)), page, self.style.page_size.height as usize)
        };

        let mut boxes = Vec::new();
        for line in lines {
            let line_ink = ink_bounds(line.masks()).unwrap_or(line.bounds());
            for cluster in &line.clusters {
                // A cluster without ink, such as a space, is as high as the ink of its line.
                let blank = Rect { left: cluster.span.start as i32, right: cluster.span.end as i32, ..line_ink };
                boxes.push(entry(&cluster.text, ink_bounds(&cluster.masks).unwrap_or(blank)));
            }
            let Rect { right, bottom, .. } = line_ink;
            boxes.push(entry(LINE_END, Rect { left: right, top: bottom - 1, right: right + 1, bottom }));
        }
        boxes
    }

    /// Clips a rectangle to the paper, keeping at least one pixel. For vertical writing, it also rotates the rectangle
    /// with the page.
    fn on_page(&self, rect: Rect) -> Rect {
        let left = rect.left.clamp(0, self.paper.right - 1);
        let top = rect.top.clamp(0, self.paper.bottom - 1);
        let right = rect.right.clamp(left + 1, self.paper.right);
        let bottom = rect.bottom.clamp(top + 1, self.paper.bottom);
        match self.style.writing {
            Writing::Horizontal => Rect { left, top, right, bottom },
            _ => Rect { left: self.paper.bottom - bottom, top: left, right: self.paper.bottom - top, bottom: right },
        }
    }
}
