//! Cuts lines out of images by their box files, so that none can be lost to layout analysis.

use std::collections::BTreeMap;
use std::path::Path;

use ocrtrain_files::{Error, InFile, Kind, Origin, Problem, read_text, read_within};
use ocrtrain_image::{Image, ImageFile, LINE_MARGIN, MAX_DECODED_BYTES, MAX_LINE_PIXELS, Rect, check_size};
use ocrtrain_text::{Order, clean_line};
use rayon::prelude::*;

use crate::boxes::{self, Entry};
use crate::dataset::Dataset;
use crate::line::Line;

/// The lines of a box file. There is at least one.
pub(super) struct BoxFile<'a> {
    pub path: &'a Path,
    pub lines: Vec<Vec<Entry>>,
    is_vertical: bool,
}

struct NumberedLine<'a> {
    /// It is counted from 1, through all pages of the file.
    number: u32,
    boxes: &'a [Entry],
}

impl<'a> BoxFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self, Error> {
        let lines = boxes::parse(&read_text(path)?).in_file(path)?;
        if lines.is_empty() {
            return Err(Error::new(path, Kind::Empty.problem("it has no boxes", "make it again, or remove it")));
        }
        Ok(Self { path, is_vertical: boxes::are_vertical(&lines), lines })
    }

    /// Whether it has the same characters as `text`, in whatever order and with whatever spaces.
    pub fn agrees_with(&self, text: &str) -> bool {
        let sorted_characters = |text: &str| {
            let mut characters: Vec<char> = clean_line(text, Order::Logical).chars().filter(|&c| c != ' ').collect();
            characters.sort_unstable();
            characters
        };
        let own_text: String = self.lines.iter().map(|line| text_of(line)).collect();
        sorted_characters(text) == sorted_characters(&own_text)
    }

    /// Whether it has one line, which takes up less than half of an image of this size.
    pub fn marks_a_part_of(&self, (width, height): (usize, usize)) -> bool {
        let [line] = &self.lines[..] else { return false };
        let Some(bounds) = bounds(line, height) else { return false };
        // tesstrain gives every character the whole image as its box. Such boxes mark nothing, even if the image has
        // since been enlarged.
        let starts_in_the_corner = bounds.left == 0 && bounds.bottom == height as i32;
        let Rect { left, top, right, bottom } = bounds.grown(LINE_MARGIN, LINE_MARGIN);
        let area = (f64::from(right) - f64::from(left)) * (f64::from(bottom) - f64::from(top));
        !starts_in_the_corner && fits(line, (width, height)) && 2.0 * area < (width * height) as f64
    }

    /// Cuts out the line that `boxes` cover, and gives it `text`.
    pub fn cut(
        &self,
        page: &Image,
        boxes: &[Entry],
        text: &str,
        order: Order,
        origin: Origin,
    ) -> Result<Line, Problem> {
        let area = bounds(boxes, page.height()).map(|bounds| bounds.grown(LINE_MARGIN, LINE_MARGIN));
        let Some(image) = area.and_then(|area| page.crop(area)) else {
            let cause = format!("its boxes lie outside the {} x {} page", page.width(), page.height());
            return Err(Kind::Undecodable.problem(cause, "use the image that they were made for"));
        };
        check_size(image.width() as u32, image.height() as u32, MAX_LINE_PIXELS)?;
        let image = if self.is_vertical { image.turned_left() } else { image };
        Ok(Line { vertical: self.is_vertical, ..Line::new(&image, text, order, origin)? })
    }

    /// Cuts out every line, with the text that the boxes give it. The lines of each page go through `postprocess` as
    /// soon as they have been cut.
    pub fn cut_all(&self, image: &Path, postprocess: impl Fn(Dataset) -> Dataset + Sync) -> Result<Dataset, Error> {
        let bytes = read_within(image, MAX_DECODED_BYTES)?;
        let image_file = ImageFile::new(&bytes);
        let origin = Origin::file(image);
        let mut lines_by_page = BTreeMap::<u32, Vec<NumberedLine>>::new();
        for (number, boxes) in (1..).zip(&self.lines) {
            lines_by_page.entry(boxes[0].page()).or_default().push(NumberedLine { number, boxes });
        }

        let pages = lines_by_page.into_par_iter();
        let parts = pages.map(|(page, lines)| postprocess(self.cut_page(&image_file, page, &lines, &origin)));
        let mut dataset = Dataset::concat(parts.collect());
        if !self.is_vertical && boxes::lack_spaces(&self.lines) {
            let cause = "it has no spaces between its words, and a model that learns from it will print none";
            let remedy = "add a row for each space, or make the boxes with `tesseract IMAGE NAME wordstrbox`";
            dataset.warn(&Origin::file(self.path), Kind::NoSpaces.problem(cause, remedy));
        }
        Ok(dataset)
    }

    fn cut_page(&self, image_file: &ImageFile, page_number: u32, lines: &[NumberedLine], file: &Origin) -> Dataset {
        let origin_of = |line: &NumberedLine| file.line(Some(page_number), line.number);
        let decoded = match image_file.decode_page(page_number) {
            Ok(decoded) => decoded,
            Err(problem) => {
                let skipped = lines.iter().map(|line| Dataset::from_skipped(problem.clone(), &origin_of(line)));
                return Dataset::concat(skipped.collect());
            }
        };

        let mut dataset = Dataset::default();
        let (page, warning) = decoded.into_fitting(|size| lines.iter().all(|line| fits(line.boxes, size)));
        if let Some(warning) = warning {
            dataset.warn(&Origin::file(self.path), warning);
        }
        for line in lines {
            let origin = origin_of(line);
            let cut = self.cut(&page, line.boxes, &text_of(line.boxes), Order::Visual, origin.clone());
            dataset.append(Dataset::from_line(cut, &origin));
        }
        dataset
    }
}

fn text_of(boxes: &[Entry]) -> String {
    boxes.iter().map(|entry| entry.text.as_str()).collect()
}

fn bounds(boxes: &[Entry], page_height: usize) -> Option<Rect> {
    boxes.iter().map(|entry| entry.rect(page_height)).reduce(Rect::union)
}

/// Whether the boxes lie on a page of this size, or only just beyond it.
fn fits(boxes: &[Entry], (width, height): (usize, usize)) -> bool {
    bounds(boxes, height).is_some_and(|bounds| bounds.right <= width as i32 + LINE_MARGIN && bounds.top >= -LINE_MARGIN)
}
