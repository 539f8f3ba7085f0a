//! A page and its lines, in one form for every kind of XML.

use ocrtrain_files::{Kind, Problem};
use ocrtrain_image::Rect;
use ocrtrain_text::is_right_to_left;

use super::geometry::{Bounds, Point};

/// An image counts as a scaled copy of the page if its proportions differ by no more than this fraction.
const MAX_DISTORTION: f64 = 0.02;
/// Checking the order of words takes quadratic time, so it is not done for a line that is past either of these.
const MAX_CHECKED_WORDS: usize = 1_000;
const MAX_CHECKED_BYTES: usize = 10_000;
/// Lines without text are taken for stains and rules as long as they are no more than this fraction of all, by length.
const MAX_UNTRANSCRIBED: f64 = 0.05;

/// The lines of one page.
#[derive(Clone, Debug, Default)]
pub struct PageLayout {
    /// The name of the image as the file gives it, which may be a path or a URL from another machine.
    pub image_name: String,
    /// The width and the height, in the unit of the coordinates.
    pub size: Option<Point>,
    /// Whether that unit is pixels.
    pub in_pixels: bool,
    /// The lines, in the order of the file.
    pub lines: Vec<LayoutLine>,
    /// The regions, in the order of the file.
    pub regions: Vec<Region>,
    /// Every line, and the text that belongs to no line, in reading order.
    pub passages: Vec<Passage>,
    /// Whether the text comes with an engine's confidences, and with no sign that anybody corrected it.
    pub has_confidences: bool,
    /// How many words the engine gave a confidence below one half. Only hOCR has this count.
    pub unsure_words: usize,
}

#[derive(Clone, Debug)]
pub enum Passage {
    /// An index into the lines.
    Line(usize),
    /// A region that is transcribed as a whole.
    Text(String),
}

/// A part of a page, such as a paragraph. It may have no lines.
#[derive(Clone, Debug, Default)]
pub struct Region {
    /// It is empty if the region has none yet, and so is the label.
    pub id: String,
    /// What kind of region it is.
    pub label: String,
    /// It is empty if it is missing or malformed.
    pub outline: Vec<Point>,
}

/// The kinds of region that are told apart on a page that comes without any.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum RegionKind {
    Paragraph,
    Heading,
    Marginalia,
    TableRow,
}

/// A character that has been read, which may be a space.
#[derive(Clone, Debug)]
pub struct Glyph {
    /// One or more code points.
    pub text: String,
    /// Its place on the page.
    pub bounds: Rect,
    /// It is from 0 to 1.
    pub confidence: f32,
}

/// One line of a page.
#[derive(Clone, Debug, Default)]
pub struct LayoutLine {
    /// It is empty if the line has none yet, and so is the label.
    pub id: String,
    /// What kind of line it is.
    pub label: String,
    /// The index of its region, if it is in one.
    pub region: Option<usize>,
    /// Where its element starts in the text of its file.
    pub position: usize,
    /// The characters of `text` in logical order, if this program has read the line.
    pub glyphs: Option<Vec<Glyph>>,
    /// Whether it is vertical text.
    pub runs_down: bool,
    /// Its transcription or reading.
    pub text: String,
    /// It is empty if it is missing or malformed, and so is the baseline.
    pub outline: Vec<Point>,
    /// The line on which its letters stand.
    pub baseline: Vec<Point>,
    /// Whether the outline is a rectangle that is to be cut out as it is, with nothing erased or straightened.
    pub is_plain_box: bool,
    /// By how many degrees the file says that the text must be rotated clockwise to lie flat.
    pub rotation: f64,
    /// Whether the file keeps corrections apart from OCR results, and this line has only an OCR result.
    pub is_uncorrected: bool,
    /// Whether it has no text of its own, but its region has.
    pub is_in_region_text: bool,
    /// It is empty if the file does not divide the line into words.
    pub words: Vec<Word>,
}

#[derive(Clone, Debug)]
pub struct Word {
    pub text: String,
    pub left: f64,
}

/// The factors that turn a layout's coordinates into the pixels of its image.
#[derive(Clone, Copy)]
pub struct Scale {
    /// Across the page.
    pub x: f64,
    /// Down the page.
    pub y: f64,
}

impl PageLayout {
    /// A page of this many pixels with nothing on it.
    pub fn blank((width, height): (usize, usize)) -> Self {
        Self { size: Some(Point { x: width as f64, y: height as f64 }), in_pixels: true, ..Self::default() }
    }

    /// Adds a region whose lines are read after all others.
    pub fn add_region(&mut self, kind: RegionKind, outline: Vec<Point>, lines: Vec<LayoutLine>) {
        for line in lines {
            self.passages.push(Passage::Line(self.lines.len()));
            self.lines.push(LayoutLine { region: Some(self.regions.len()), ..line });
        }
        let label = match kind {
            RegionKind::Paragraph => "paragraph",
            RegionKind::Heading => "heading",
            RegionKind::Marginalia => "marginalia",
            RegionKind::TableRow => "table-row",
        };
        self.regions.push(Region { id: String::new(), label: label.into(), outline });
    }

    /// The index of each line, in reading order.
    pub fn reading_order(&self) -> impl Iterator<Item = usize> {
        self.passages.iter().filter_map(|passage| match passage {
            Passage::Line(index) => Some(*index),
            Passage::Text(_) => None,
        })
    }

    /// The lines, in reading order.
    pub fn ordered_lines(&self) -> impl Iterator<Item = &LayoutLine> {
        self.reading_order().filter_map(|index| self.lines.get(index))
    }

    /// The same page in the pixels of an image of this size.
    pub fn in_pixels_of(&self, size: (usize, usize)) -> Result<Self, Problem> {
        let scale = self.scale(size)?;
        let mut page = Self { size: Self::blank(size).size, in_pixels: true, ..self.clone() };
        let of_lines = page.lines.iter_mut().flat_map(|line| line.outline.iter_mut().chain(&mut line.baseline));
        for point in of_lines.chain(page.regions.iter_mut().flat_map(|region| &mut region.outline)) {
            *point = Point { x: point.x * scale.x, y: point.y * scale.y };
        }
        Ok(page)
    }

    /// Returns a warning that concerns the whole page, if there is one.
    pub fn warning(&self) -> Option<Problem> {
        let cause = "its text has an OCR engine's confidences, so it may be that engine's output";
        self.has_confidences.then(|| Kind::Uncorrected.problem(cause, "use it only if it has been corrected"))
    }

    /// The text of the whole page in reading order, with a row for each line. It is empty if the file has only outlines.
    pub fn text(&self) -> String {
        let rows = self.passages.iter().map(|passage| match passage {
            Passage::Line(index) => self.lines[*index].text.trim(),
            Passage::Text(text) => text.trim(),
        });
        rows.filter(|row| !row.is_empty()).collect::<Vec<_>>().join("\n")
    }

    /// Refuses a [`text`](Self::text) that is known not to be all that the page shows, as it shows it.
    pub fn check_text(&self) -> Result<(), Problem> {
        if self.lines.iter().any(|line| line.is_uncorrected) {
            return Err(Kind::Uncorrected.problem("some of its lines have only an OCR result", "transcribe them"));
        }
        if 2 * self.lines.iter().filter(|line| line.has_reversed_words()).count() > self.lines.len() {
            return Err(Kind::Reversed.problem("its words are stored from left to right", "reverse their order"));
        }
        let length = |line: &LayoutLine| {
            let bounds = Bounds::of(&line.outline);
            bounds.width().max(bounds.height()).max(1.0)
        };
        let lacks_text = |line: &&LayoutLine| line.text.trim().is_empty() && !line.is_in_region_text;
        let untranscribed: f64 = self.lines.iter().filter(lacks_text).map(length).sum();
        if untranscribed > MAX_UNTRANSCRIBED * self.lines.iter().map(length).sum::<f64>() {
            let cause = format!("{} of its lines have no text", self.lines.iter().filter(lacks_text).count());
            return Err(Kind::Empty.problem(cause, "transcribe them, or remove those that show none"));
        }
        Ok(())
    }

    /// Returns the scale for an image of this size, which may be a scaled copy of the one that was transcribed.
    pub fn scale(&self, (width, height): (usize, usize)) -> Result<Scale, Problem> {
        let Some(size) = self.size.filter(|size| size.x > 0.0 && size.y > 0.0) else {
            if self.in_pixels {
                return Ok(Scale { x: 1.0, y: 1.0 });
            }
            return Err(Problem::new("its coordinates are not pixels, and it gives no page size; export it in pixels"));
        };
        let scale = Scale { x: width as f64 / size.x, y: height as f64 / size.y };
        if (scale.x / scale.y - 1.0).abs() > MAX_DISTORTION {
            let cause = format!("it describes a page of {} x {}, but the image is {width} x {height}", size.x, size.y);
            return Err(Kind::Undecodable.problem(cause, "use the image that was transcribed"));
        }
        Ok(scale)
    }
}

impl LayoutLine {
    /// Gives a line that has only an outline a straight baseline, where that of print usually lies.
    pub fn complete_baseline(&mut self) {
        const USUAL_ASCENT: f64 = 0.75;
        if self.baseline.len() < 2 && !self.outline.is_empty() {
            let direction = self.heading(&self.outline, &[]).direction;
            let bounds = Bounds::along(&self.outline, direction);
            let y = bounds.top + USUAL_ASCENT * bounds.height();
            self.baseline = [bounds.left, bounds.right].map(|x| Point { x, y }.to_page(direction)).into();
        }
    }

    /// Refuses text that is known not to be ground truth.
    pub fn check(&self) -> Result<(), Problem> {
        if self.is_uncorrected {
            let cause = "it has only an OCR result, where other lines have a transcription as TextEquiv index 0";
            return Err(Kind::Uncorrected.problem(cause, "transcribe it, or give its text index 0 if that is right"));
        }
        Ok(())
    }

    /// Whether right-to-left text lists its words as they stand from left to right, which some exports do.
    pub fn has_reversed_words(&self) -> bool {
        let can_be_checked =
            (2..=MAX_CHECKED_WORDS).contains(&self.words.len()) && self.text.len() <= MAX_CHECKED_BYTES;
        if !can_be_checked || !is_right_to_left(&self.text) {
            return false;
        }
        let mut from_the_left: Vec<&Word> = self.words.iter().collect();
        from_the_left.sort_by(|a, b| a.left.total_cmp(&b.left));
        let index_in_text = |word: &Word| self.text.split_whitespace().position(|other| other == word.text.trim());
        let indices: Vec<usize> = from_the_left.into_iter().filter_map(index_in_text).collect();
        let rising = indices.windows(2).filter(|pair| pair[0] < pair[1]).count();
        let falling = indices.windows(2).filter(|pair| pair[0] > pair[1]).count();
        rising > falling
    }
}
