//! Puts what has been read back on the page.

use ocrtrain_image::Rect;
use ocrtrain_layout::{Bounds, CutLine, Glyph, LayoutLine, PageLayout, Point, RegionKind};
use ocrtrain_recognize::{Character, Reading};

/// A line that comes without a baseline gets one at this share of its height.
const BASELINE: f64 = 0.75;

/// A reading with its place, but without its image.
pub(crate) struct PlacedLine {
    pub bounds: Rect,
    /// Its own corners, clockwise from the top of its beginning, and the number of columns in which it was read.
    corners: [Point; 4],
    columns: usize,
    runs_down: bool,
    pub reading: Reading,
}

impl PlacedLine {
    pub fn new(cut: &CutLine, reading: Reading) -> Self {
        let columns = if cut.runs_down { cut.image.height() } else { cut.image.width() };
        Self { bounds: cut.bounds, corners: cut.corners, columns, runs_down: cut.runs_down, reading }
    }

    /// The top and the bottom of a column of the line's image, on the page.
    fn edge(&self, column: u32) -> [Point; 2] {
        let [top_start, top_end, bottom_end, bottom_start] = self.corners;
        let fraction = f64::from(column) / self.columns as f64;
        [top_start.towards(top_end, fraction), bottom_start.towards(bottom_end, fraction)]
    }

    /// Where a straight baseline passes a column.
    pub fn on_baseline(&self, column: u32) -> Point {
        let [top, bottom] = self.edge(column);
        top.towards(bottom, BASELINE)
    }

    pub fn ends(&self) -> [Point; 2] {
        [0, self.columns as u32].map(|column| self.on_baseline(column))
    }

    pub fn height(&self) -> f64 {
        let [top, bottom] = self.edge(0);
        (bottom - top).length()
    }

    fn glyph(&self, character: &Character) -> Glyph {
        let Rect { left, top, right, bottom } = self.bounds;
        let within = |point: &Point| {
            let x = (point.x.round() as i32).clamp(left, right);
            let y = (point.y.round() as i32).clamp(top, bottom);
            Rect { left: x, top: y, right: x, bottom: y }
        };
        let corners = [character.left, character.right].map(|column| self.edge(column));
        let bounds = corners.as_flattened().iter().map(within).reduce(Rect::union).unwrap_or(self.bounds);
        Glyph { text: character.text.clone(), bounds, confidence: character.confidence }
    }

    /// Gives a line of a layout this reading, and a baseline if it has none.
    pub fn fill(&self, line: &mut LayoutLine) {
        line.text = self.reading.text.clone();
        line.glyphs = Some(self.reading.characters.iter().map(|character| self.glyph(character)).collect());
        line.runs_down = self.runs_down;
        if line.baseline.len() < 2 {
            line.baseline = self.ends().into();
        }
    }

    /// A line image as a page with one line.
    pub fn to_page(&self) -> PageLayout {
        let mut page = PageLayout::blank((self.bounds.right as usize, self.bounds.bottom as usize));
        let mut line = LayoutLine { outline: Bounds::from(self.bounds).corners().into(), ..LayoutLine::default() };
        self.fill(&mut line);
        page.add_region(RegionKind::Paragraph, line.outline.clone(), vec![line]);
        page
    }
}
