//! Pages of text, with a box for every cluster.

use ocrtrain_data::boxes::{Entry, LINE_END};
use ocrtrain_data::{Image, Rect};
use ocrtrain_text::{describe, is_right_to_left};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::degrade::{Scan, Wear};
use crate::glyph::{GlyphCache, ink, print};
use crate::line::SetLine;
use crate::{Error, Font, LeftOut, Rendered, Writing, flow::Flow, shape::Pen, warp::Warp};

/// Tesseract keeps box coordinates in 16 bits, and reads no larger image.
const MAX_SIDE: u32 = 32_767;
const MAX_PIXELS: u32 = 200_000_000;
const POINTS_PER_INCH: f32 = 72.0;
/// The most that a degraded page is turned, in radians.
const MAX_ROTATION: f32 = 0.015;

/// How text is set. Lengths are in pixels unless they say otherwise. The defaults are those of `text2image`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PageStyle {
    /// The type size, in points.
    pub size: f32,
    /// Dots to the inch.
    pub resolution: u32,
    /// Of the page.
    pub width: u32,
    /// Of the page.
    pub height: u32,
    /// On all four sides.
    pub margin: u32,
    /// Extra space between lines.
    pub leading: u32,
    /// Taken from the space between lines, down to half of their height.
    pub overlap: u32,
    /// Extra space between characters, in ems.
    pub character_spacing: f32,
    /// Thickens the strokes, or thins them if negative.
    pub exposure: i8,
    /// Whether every line of the text starts a new line. Otherwise only a blank line does.
    pub keep_line_breaks: bool,
    /// Which way the lines run.
    pub writing: Writing,
    /// The chance that a word begins an underline, and that the next word goes on with it.
    pub underline: [f32; 2],
    /// Added to every side of every box.
    pub box_padding: u32,
    /// The lines that do not fit on this many pages are left out.
    pub max_pages: Option<usize>,
    /// How worn the print and how poor the scan is: 0 is clean, and 1 spans ordinary scans.
    pub degradation: f32,
    /// Whether a degraded page is also turned and bent.
    pub is_warped: bool,
    /// Decides the underlines and the degradation.
    pub seed: u64,
}

impl PageStyle {
    /// From one baseline to the next.
    fn pitch(&self, line_height: f32) -> f32 {
        (line_height + self.leading as f32 - self.overlap as f32).max(line_height / 2.0)
    }
}

impl Default for PageStyle {
    fn default() -> Self {
        Self {
            size: 12.0,
            resolution: 300,
            width: 3600,
            height: 4800,
            margin: 100,
            leading: 12,
            overlap: 0,
            character_spacing: 0.0,
            exposure: 0,
            keep_line_breaks: false,
            writing: Writing::Horizontal,
            underline: [0.0; 2],
            box_padding: 0,
            max_pages: None,
            degradation: 0.0,
            is_warped: true,
            seed: 0,
        }
    }
}

/// A black and white page.
pub struct Page {
    /// Its pixels.
    pub image: Image,
    /// Its clusters, spaces and line ends, each line from left to right or from top to bottom.
    pub boxes: Vec<Entry>,
}

/// What a random draw is for.
#[derive(Clone, Copy)]
enum Purpose {
    Underline,
    Page,
    Line,
}

/// A text in one font, broken into lines. Its pages can be drawn in any order, and in parallel.
pub struct Document<'a> {
    pen: Pen<'a>,
    style: PageStyle,
    /// The page with its lines lying along x, which for vertical writing is the page on its left side.
    paper: Rect,
    flow: Flow,
    lines_per_page: usize,
    cache: GlyphCache,
}

impl<'a> Document<'a> {
    /// Breaks `text` into lines, without the words that `font` cannot draw. It fails if that leaves none.
    pub fn new(text: &str, font: &'a Font, style: PageStyle) -> Result<Self, Error> {
        let size = style.size * style.resolution as f32 / POINTS_PER_INCH;
        let pen =
            Pen { spacing: style.character_spacing, exposure: style.exposure, ..Pen::new(font, size, style.writing) };
        let PageStyle { width, height, margin, .. } = style;
        if width.max(height) > MAX_SIDE || width * height > MAX_PIXELS {
            return Err(Error::Style(format!(
                "a page may have sides of up to {MAX_SIDE} pixels, and {MAX_PIXELS} in all"
            )));
        }
        if !(4.0..=1000.0).contains(&size) {
            return Err(Error::Style(format!(
                "this size and resolution give type of {size:.0} pixels; it must be 4 to 1000"
            )));
        }
        let sides = if style.writing == Writing::Horizontal { [width, height] } else { [height, width] };
        let [room_across, room_down] = sides.map(|side| side as f32 - 2.0 * margin as f32);
        let line_height = pen.extents().0 + pen.extents().1;
        if room_down < line_height || room_across < 2.0 * size {
            let cause =
                format!("a {width} x {height} page with margins of {margin} has no room for type of {size:.0} pixels");
            return Err(Error::Style(cause));
        }
        let lines_per_page = 1 + ((room_down - line_height) / style.pitch(line_height)) as usize;

        let flow = Flow::new(text, pen, room_across, style.keep_line_breaks)?;
        match flow.left_out.first() {
            _ if flow.lines.len() > 0 => {
                let paper = Rect { left: 0, top: 0, right: sides[0] as i32, bottom: sides[1] as i32 };
                Ok(Self { pen, style, paper, flow, lines_per_page, cache: GlyphCache::hinted(pen) })
            }
            Some(first) => {
                let (font, example) = (font.name(), describe(first.character));
                Err(Error::Font(format!(
                    "{font} can draw none of its words, having no glyph for {example} and the like; choose another font"
                )))
            }
            None => Err(Error::Empty),
        }
    }

    /// The words that the font cannot draw.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.flow.left_out.iter()
    }

    /// The number of lines on its pages.
    pub fn lines(&self) -> usize {
        self.flow
            .lines
            .len()
            .min(self.style.max_pages.map_or(usize::MAX, |pages| pages.saturating_mul(self.lines_per_page)))
    }

    /// The number of lines that the limit on pages leaves out.
    pub fn lines_beyond_limit(&self) -> usize {
        self.flow.lines.len() - self.lines()
    }

    /// The number of pages.
    pub fn pages(&self) -> usize {
        self.lines().div_ceil(self.lines_per_page)
    }

    /// The text of a line, in logical order.
    pub fn text(&self, line: usize) -> Option<&str> {
        (line < self.lines()).then(|| self.flow.lines.get(line))
    }

    /// Each font and exposure of a text has its own draws, and they do not depend on what else is rendered.
    fn random(&self, purpose: Purpose, index: usize) -> ChaCha8Rng {
        let font = crc32fast::hash(self.pen.font.name().as_bytes());
        let key =
            [self.style.seed, u64::from(font) << 8 | u64::from(self.pen.exposure as u8), purpose as u64, index as u64];
        ChaCha8Rng::from_seed(std::array::from_fn(|byte| key[byte / 8].to_le_bytes()[byte % 8]))
    }

    fn set(&self, line: usize) -> Result<SetLine, Error> {
        let text = self.text(line).ok_or(Error::Empty)?;
        let (margin, (ascent, descent)) = (self.style.margin as f32, self.pen.extents());
        let y = (margin + ascent + (line % self.lines_per_page) as f32 * self.style.pitch(ascent + descent)).round();
        let start =
            |length| (if is_right_to_left(text) { self.paper.right as f32 - margin - length } else { margin }, y);
        let mut set = SetLine::new(self.pen, &self.cache, text, start)?;
        set.underline(self.style.underline, &mut self.random(Purpose::Underline, line));
        Ok(set)
    }

    /// Draws one line alone, in shades of grey. Its degradation is its own, and not that of its page.
    pub fn draw_line(&self, line: usize) -> Result<Rendered, Error> {
        match self.style.degradation {
            0.0 => self.set(line)?.cut_out(ocrtrain_data::LINE_MARGIN + self.style.box_padding.min(MAX_SIDE) as i32),
            strength => self.set(line)?.scan(strength, &mut self.random(Purpose::Line, line)),
        }
    }

    /// Draws the page at `index`. Its boxes say that it is page `number` of their file.
    pub fn draw(&self, index: usize, number: u32) -> Result<Page, Error> {
        let lines = (0..self.lines()).skip(index.saturating_mul(self.lines_per_page)).take(self.lines_per_page);
        let lines = lines.map(|line| self.set(line)).collect::<Result<Vec<_>, _>>()?;
        let (paper, em, strength) = (self.paper, self.pen.size, self.style.degradation);
        let (stamps, mut random) = (lines.iter().flat_map(SetLine::stamps), self.random(Purpose::Page, index));

        // No corner of the text may be moved off the page.
        let room = if self.style.is_warped { self.style.margin as f32 / 2.0 } else { 0.0 };
        let slope = (MAX_ROTATION * strength).min(2.0 * room / paper.right.max(paper.bottom) as f32);
        let warp =
            (strength > 0.0).then(|| Warp::random(paper, em, slope, (0.08 * strength * em).min(room), &mut random));
        let plane = match &warp {
            Some(warp) => {
                let warped = warp.apply(paper, |area| print(stamps, area, false));
                Wear { em, strength, random: &mut random }.apply(warped, Scan::Page)?
            }
            None => print(stamps, paper, true),
        };

        // Spreading ink outgrows the outlines.
        let padding = self.style.box_padding.min(MAX_SIDE) as i32 + (0.03 * strength * em).ceil() as i32;
        let mut boxes = Vec::new();
        let mut add_box = |text: &str, rect: Rect| {
            let rect = warp.as_ref().map_or(rect, |warp| warp.moved(rect)).grown(padding, padding);
            boxes.push(self.entry(text, rect, number));
        };
        for line in &lines {
            // A cluster without ink, such as a space, is as high as the ink of its line.
            let band = ink(line.stamps()).unwrap_or(line.bounds());
            for sort in &line.sorts {
                let empty = Rect { left: sort.span.start as i32, right: sort.span.end as i32, ..band };
                add_box(&sort.text, ink(&sort.stamps).unwrap_or(empty));
            }
            add_box(LINE_END, Rect { left: band.right, right: band.right + 1, top: band.bottom - 1, ..band });
        }
        let image = plane.into_image()?;
        Ok(Page { image: if self.style.writing == Writing::Horizontal { image } else { image.turned_right() }, boxes })
    }

    fn entry(&self, text: &str, rect: Rect, page: u32) -> Entry {
        let (left, top) = (rect.left.clamp(0, self.paper.right - 1), rect.top.clamp(0, self.paper.bottom - 1));
        let (right, bottom) =
            (rect.right.clamp(left + 1, self.paper.right), rect.bottom.clamp(top + 1, self.paper.bottom));
        let rect = match self.style.writing {
            Writing::Horizontal => Rect { left, top, right, bottom },
            _ => Rect { left: self.paper.bottom - bottom, top: left, right: self.paper.bottom - top, bottom: right },
        };
        Entry::new(text, rect, page, self.style.height as usize)
    }
}
