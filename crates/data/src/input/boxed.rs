//! Cuts lines out of images by their box files, so that none can be lost to layout analysis.

use std::collections::BTreeMap;
use std::path::Path;

use ocrtrain_text::{Order, clean_line};
use rayon::prelude::*;

use super::{Admit, Dataset};
use crate::boxes::{self, Entry};
use crate::files::read_within;
use crate::image::{MAX_DECODED_BYTES, MAX_LINE_PIXELS, check_size};
use crate::image_file::ImageFile;
use crate::{Error, Image, Kind, LINE_MARGIN, Line, Origin, Problem, Rect, read_text};

/// The lines of a box file. There is at least one.
pub(super) struct BoxFile<'a> {
    pub path: &'a Path,
    pub lines: Vec<Vec<Entry>>,
    is_vertical: bool,
}

impl<'a> BoxFile<'a> {
    pub fn read(path: &'a Path) -> Result<Self, Error> {
        let lines = boxes::parse(&read_text(path)?).map_err(|cause| Error::new(path, cause))?;
        if lines.is_empty() {
            return Err(Error::new(path, Kind::Empty.problem("it has no boxes", "make it again, or remove it")));
        }
        Ok(Self { path, is_vertical: boxes::run_downwards(&lines), lines })
    }

    /// Whether it has the characters of `text`, in whatever order and with whatever spaces.
    pub fn agrees_with(&self, text: &str) -> bool {
        let characters = |text: &str| {
            let mut characters: Vec<char> = clean_line(text, Order::Logical).chars().filter(|&c| c != ' ').collect();
            characters.sort_unstable();
            characters
        };
        characters(text) == characters(&self.lines.iter().map(|line| text_of(line)).collect::<String>())
    }

    /// Whether its one line takes up less than half of an image of this size.
    ///
    /// tesstrain gives every character the whole image as its box. That says nothing, even if the image has since grown.
    pub fn marks_a_part_of(&self, (width, height): (usize, usize)) -> bool {
        let [line] = &self.lines[..] else { return false };
        let Some(bounds) = bounds(line, height) else { return false };
        let starts_in_the_corner = bounds.left == 0 && bounds.bottom == height as i32;
        let Rect { left, top, right, bottom } = bounds.grown(LINE_MARGIN, LINE_MARGIN);
        let area = (f64::from(right) - f64::from(left)) * (f64::from(bottom) - f64::from(top));
        !starts_in_the_corner && fits(line, (width, height)) && 2.0 * area < (width * height) as f64
    }

    /// The line within these boxes, with this text.
    pub fn cut(&self, page: &Image, boxes: &[Entry], text: &str, order: Order, at: &Origin) -> Result<Line, Problem> {
        let area = bounds(boxes, page.height).map(|bounds| bounds.grown(LINE_MARGIN, LINE_MARGIN));
        let image = area.and_then(|area| page.crop(area)).ok_or_else(|| {
            Problem::new(format!(
                "its boxes lie outside the {} x {} page; use the image that they were made for",
                page.width, page.height
            ))
        })?;
        check_size(image.width as u32, image.height as u32, MAX_LINE_PIXELS)?;
        let image = if self.is_vertical { image.turned_left() } else { image };
        Ok(Line { vertical: self.is_vertical, ..Line::new(&image, text, order, at.clone())? })
    }

    /// Every line, with the text that the boxes give it.
    pub fn cut_all(&self, image: &Path, admit: Admit) -> Result<Dataset, Error> {
        let bytes = read_within(image, MAX_DECODED_BYTES)?;
        let pages = ImageFile::new(&bytes);
        let mut by_page = BTreeMap::<u32, Vec<(u32, &[Entry])>>::new();
        for (number, boxes) in (1..).zip(&self.lines) {
            by_page.entry(boxes[0].page()).or_default().push((number, boxes));
        }
        let file = Origin::file(image);
        let cut_page = |(page, lines): (u32, Vec<_>)| admit(self.cut_page(&pages, page, &lines, &file));
        let mut dataset = Dataset::join(by_page.into_par_iter().map(cut_page).collect());
        if !self.is_vertical && boxes::lack_spaces(&self.lines) {
            let cause = "it has no spaces between its words, and a model that learns from it will print none";
            let remedy = "add a row for each space, or make the boxes with `tesseract IMAGE NAME wordstrbox`";
            dataset.warn(&Origin::file(self.path), Some(Kind::NoSpaces.problem(cause, remedy)));
        }
        Ok(dataset)
    }

    /// `lines` has the number and the boxes of each.
    fn cut_page(&self, pages: &ImageFile, number: u32, lines: &[(u32, &[Entry])], file: &Origin) -> Dataset {
        let mut dataset = Dataset::default();
        let page = pages.page(number).map(|decoded| {
            let (page, doubt) = decoded.measured_on(|size| lines.iter().all(|(_, boxes)| fits(boxes, size)));
            dataset.warn(&Origin::file(self.path), doubt);
            page
        });
        for &(line, boxes) in lines {
            let origin = file.line(Some(number), line);
            let cut = |page| self.cut(page, boxes, &text_of(boxes), Order::Visual, &origin);
            dataset.append(Dataset::of(page.as_ref().map_err(Problem::clone).and_then(cut), &origin));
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
