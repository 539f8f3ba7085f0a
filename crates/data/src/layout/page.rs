//! A page and its lines, in one form for every kind of XML.

use ocrtrain_text::is_right_to_left;

use super::geometry::Point;
use crate::problem::{Kind, Problem};

/// An image counts as a scaled copy of the page if its proportions differ by no more than this fraction.
const MAX_DISTORTION: f64 = 0.02;
/// Checking the order of words takes quadratic time, so it is not done for a line that is past either of these.
const MAX_CHECKED_WORDS: usize = 1_000;
const MAX_CHECKED_BYTES: usize = 10_000;

/// The lines of one page.
#[derive(Debug)]
pub struct PageLayout {
    /// The name of the image as the file gives it, which may be a path or a URL from another machine.
    pub(crate) image_name: String,
    /// The width and the height, in the unit of the coordinates.
    pub(super) size: Option<Point>,
    /// Whether that unit is pixels.
    pub(super) in_pixels: bool,
    pub(crate) lines: Vec<LayoutLine>,
    /// Whether the text comes with an engine's confidences, and with no sign that anybody corrected it.
    pub(super) has_confidences: bool,
    /// Whether the outlines are rectangles that are to be cut out as they are, with nothing erased or straightened.
    pub(super) has_plain_boxes: bool,
}

#[derive(Debug)]
pub(crate) struct LayoutLine {
    pub text: String,
    /// It is empty if it is missing or malformed, and so is the baseline.
    pub(super) outline: Vec<Point>,
    pub(super) baseline: Vec<Point>,
    /// By how many degrees the file says that the text must be rotated clockwise to lie flat.
    pub(super) rotation: f64,
    /// Whether the file keeps corrections apart from OCR results, and this line has only an OCR result.
    pub(super) is_uncorrected: bool,
    /// It is empty if the file does not divide the line into words.
    pub(super) words: Vec<Word>,
}

#[derive(Debug)]
pub(super) struct Word {
    pub text: String,
    pub left: f64,
}

/// The factors that turn a layout's coordinates into the pixels of its image.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    pub x: f64,
    pub y: f64,
}

impl PageLayout {
    /// Returns a warning that concerns the whole page, if there is one.
    pub(crate) fn warning(&self) -> Option<Problem> {
        let cause = "its text has an OCR engine's confidences, so it may be that engine's output";
        self.has_confidences.then(|| Kind::Uncorrected.problem(cause, "use it only if it has been corrected"))
    }

    /// Returns the scale for an image of this size, which may be a scaled copy of the one that was transcribed.
    pub(crate) fn scale(&self, (width, height): (usize, usize)) -> Result<Scale, Problem> {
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
