//! Fills lines and pages with text, and draws each page with a box for every cluster.

use std::collections::{BTreeSet, HashMap};

use ocrtrain_data::boxes::{Entry, LINE_END};
use ocrtrain_data::{Image, Rect};
use ocrtrain_text::{Order, clean_line, describe, is_right_to_left};

use crate::glyph::{GlyphCache, ink, print};
use crate::{Error, Font, LeftOut, shape::Pen};

/// Tesseract keeps box coordinates in 16 bits, and reads no larger image.
const MAX_SIDE: u32 = 32_767;
const MAX_PIXELS: u32 = 200_000_000;
const POINTS_PER_INCH: f32 = 72.0;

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
    /// Extra space between characters, in ems.
    pub character_spacing: f32,
    /// Thickens the strokes, or thins them if negative.
    pub exposure: i8,
    /// Whether every line of the text starts a new line. Otherwise only a blank line does.
    pub keep_line_breaks: bool,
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
            character_spacing: 0.0,
            exposure: 0,
            keep_line_breaks: false,
        }
    }
}

/// A black and white page.
pub struct Page {
    /// Its pixels.
    pub image: Image,
    /// Its clusters, spaces and line ends, each line from left to right.
    pub boxes: Vec<Entry>,
}

/// A text in one font, broken into lines. Its pages can be drawn in any order, and in parallel.
pub struct Document<'a> {
    pen: Pen<'a>,
    style: PageStyle,
    lines: Vec<String>,
    lines_per_page: usize,
    left_out: BTreeSet<LeftOut>,
    cache: GlyphCache,
}

impl<'a> Document<'a> {
    /// Breaks `text` into lines, without the words that `font` cannot draw. It fails if that leaves none.
    pub fn new(text: &str, font: &'a Font, style: PageStyle) -> Result<Self, Error> {
        let size = style.size * style.resolution as f32 / POINTS_PER_INCH;
        let pen = Pen { font, size, spacing: style.character_spacing, exposure: style.exposure };
        let PageStyle { width, height, margin, leading, .. } = style;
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
        let [room_across, room_down] = [width, height].map(|side| side as f32 - 2.0 * margin as f32);
        let line_height = pen.extents().0 + pen.extents().1;
        if room_down < line_height || room_across < 2.0 * size {
            let cause =
                format!("a {width} x {height} page with margins of {margin} has no room for type of {size:.0} pixels");
            return Err(Error::Style(cause));
        }
        let lines_per_page = 1 + ((room_down - line_height) / (line_height + leading as f32)) as usize;

        let mut document = Self {
            pen,
            style,
            lines: Vec::new(),
            lines_per_page,
            left_out: BTreeSet::new(),
            cache: GlyphCache::default(),
        };
        document.fill(text, room_across)?;
        match document.left_out.first() {
            _ if !document.lines.is_empty() => Ok(document),
            Some(first) => {
                let (font, example) = (font.name(), describe(first.character));
                Err(Error::Font(format!(
                    "{font} can draw none of its words, having no glyph for {example} and the like; choose another font"
                )))
            }
            None => Err(Error::Empty),
        }
    }

    fn fill(&mut self, text: &str, room: f32) -> Result<(), Error> {
        let (space, mut widths) = (self.pen.width(" ")?, HashMap::new());
        // The width of the last line, while more can be added to it.
        let mut used = None;
        for row in text.lines().map(|row| clean_line(row, Order::Logical)) {
            if row.is_empty() || self.style.keep_line_breaks {
                used = None;
            }
            for mut word in row.split_whitespace() {
                if let Some(character) = self.pen.font.lacks(word) {
                    self.left_out.insert(LeftOut { character, word: word.into() });
                    continue;
                }
                while !word.is_empty() {
                    let (length, width) = match widths.get(word) {
                        Some(&width) => (word.len(), width),
                        None => self.longest_start(word, room)?,
                    };
                    let part;
                    (part, word) = word.split_at(length);
                    widths.insert(part.to_owned(), width);
                    used = match (used, self.lines.last_mut()) {
                        (Some(used), Some(line)) if used + space + width <= room => {
                            line.extend([" ", part]);
                            Some(used + space + width)
                        }
                        _ => {
                            self.lines.push(part.into());
                            Some(width)
                        }
                    }
                    .filter(|_| word.is_empty());
                }
            }
        }
        Ok(())
    }

    /// The length and width of as many whole clusters of `word` as fit on a line, and at least one.
    fn longest_start(&self, word: &str, room: f32) -> Result<(usize, f32), Error> {
        // Text without spaces is one long word, of which only a line's worth needs shaping.
        let enough = word.floor_char_boundary(64 + (64.0 * room / self.pen.size) as usize);
        let mut clusters = self.pen.shape(&word[..enough])?;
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

    /// The words that the font cannot draw.
    pub fn left_out(&self) -> impl Iterator<Item = &LeftOut> {
        self.left_out.iter()
    }

    /// The number of lines.
    pub fn lines(&self) -> usize {
        self.lines.len()
    }

    /// The number of pages.
    pub fn pages(&self) -> usize {
        self.lines.len().div_ceil(self.lines_per_page)
    }

    /// Draws the page at `index`. Its boxes say that it is page `number` of their file.
    pub fn draw(&self, index: usize, number: u32) -> Result<Page, Error> {
        let PageStyle { width, height, margin, leading, .. } = self.style;
        let paper = Rect { left: 0, top: 0, right: width as i32, bottom: height as i32 };
        let (ascent, descent) = self.pen.extents();
        let (mut all_stamps, mut boxes) = (Vec::new(), Vec::new());
        let mut add_box = |text: &str, rect: Rect| {
            let (left, top) = (rect.left.clamp(0, paper.right - 1), rect.top.clamp(0, paper.bottom - 1));
            let (right, bottom) = (rect.right.clamp(left + 1, paper.right), rect.bottom.clamp(top + 1, paper.bottom));
            boxes.push(Entry::new(text, Rect { left, top, right, bottom }, number, height as usize));
        };
        for (row, line) in self.lines.iter().skip(index * self.lines_per_page).take(self.lines_per_page).enumerate() {
            let clusters = self.pen.shape(line)?;
            let length = clusters.last().map_or(0.0, |cluster| cluster.span.end);
            let x = if is_right_to_left(line) { (width - margin) as f32 - length } else { margin as f32 };
            let y = (margin as f32 + ascent + row as f32 * (ascent + descent + leading as f32)).round();
            let stamps = clusters.iter().map(|cluster| self.cache.stamps(self.pen, 0, cluster, (x, y)));
            let stamps = stamps.collect::<Result<Vec<_>, _>>()?;
            // A cluster without ink, such as a space, is as high as the ink of its line.
            let band =
                ink(stamps.iter().flatten()).unwrap_or(Rect { top: (y - ascent) as i32, bottom: y as i32, ..paper });
            for (cluster, stamps) in clusters.iter().zip(&stamps) {
                let empty =
                    Rect { left: (x + cluster.span.start) as i32, right: (x + cluster.span.end) as i32, ..band };
                add_box(&cluster.text, ink(stamps).unwrap_or(empty));
            }
            add_box(LINE_END, Rect { left: band.right, right: band.right + 1, top: y as i32 - 1, bottom: y as i32 });
            all_stamps.extend(stamps);
        }
        Ok(Page { image: print(all_stamps.iter().flatten(), paper, true)?, boxes })
    }
}
