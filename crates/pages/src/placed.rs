//! What has been read on a page, with the place of every line, word and character.

use std::path::PathBuf;

use ocrtrain_image::Rect;
use ocrtrain_job::output::escape_controls;
use ocrtrain_layout::{CutLine, Point};
use ocrtrain_recognize::{Character, Reading};

/// A page or a line image, with what was read on it.
pub(crate) struct PlacedPage {
    pub file: PathBuf,
    /// Its position among the pages of the file, from 0.
    pub index: usize,
    pub size: (usize, usize),
    pub lines: Vec<PlacedLine>,
}

pub(crate) struct PlacedLine {
    pub bounds: Rect,
    /// Its own corners, clockwise from the top of its beginning, and the number of columns in which it was read.
    corners: [Point; 4],
    columns: usize,
    pub runs_down: bool,
    pub reading: Reading,
}

impl PlacedLine {
    pub fn new(cut: &CutLine, reading: Reading) -> Self {
        let columns = if cut.runs_down { cut.image.height() } else { cut.image.width() };
        Self { bounds: cut.bounds, corners: cut.corners, columns, runs_down: cut.runs_down, reading }
    }

    pub fn words(&self) -> impl Iterator<Item = &[Character]> {
        self.reading.characters.split(|character| character.text == " ").filter(|word| !word.is_empty())
    }

    /// The part of the line that some characters take up.
    pub fn bounds_of(&self, characters: &[Character]) -> Rect {
        let start = characters.iter().map(|character| character.left).min().unwrap_or(0);
        let end = characters.iter().map(|character| character.right).max().unwrap_or(0);
        let [top_start, top_end, bottom_end, bottom_start] = self.corners;
        let edge = |fraction: f64| [top_start.towards(top_end, fraction), bottom_start.towards(bottom_end, fraction)];
        let corners = [start, end].map(|column| edge(column as f64 / self.columns as f64));
        let Rect { left, top, right, bottom } = self.bounds;
        let within = |point: &Point| {
            let x = (point.x.round() as i32).clamp(left, right);
            let y = (point.y.round() as i32).clamp(top, bottom);
            Rect { left: x, top: y, right: x, bottom: y }
        };
        corners.as_flattened().iter().map(within).reduce(Rect::union).unwrap_or(self.bounds)
    }
}

impl PlacedPage {
    /// The rectangle around all lines, if there are any.
    pub fn text_bounds(&self) -> Option<Rect> {
        self.lines.iter().map(|line| line.bounds).reduce(Rect::union)
    }
}

pub(crate) fn text_of(characters: &[Character]) -> String {
    escape_controls(characters.iter().map(|character| character.text.as_str()).collect::<String>())
}

pub(crate) fn confidence_of(characters: &[Character]) -> String {
    format!("{:.4}", characters.iter().map(|character| character.confidence).product::<f32>())
}
