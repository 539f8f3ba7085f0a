//! What the network says about each cell of a view of the page.

use ocrtrain_layout::Point;
use ocrtrain_nn::{Line, Probabilities, Result};

use crate::pyramid::{Pyramid, View};

/// The side of a cell, in pixels of the network's input.
pub const CELL: usize = 4;
/// The network sees a page at the scale at which its lines are this many pixels high.
pub const LINE_HEIGHT: f64 = 22.0;
/// The height of the network's input. A page is given to it in strips.
pub(crate) const STRIP: usize = 256;
/// Strips overlap by at least this many pixels, so that every line is seen whole.
const OVERLAP: usize = 40;
/// No more strips than have this many pixels are in memory at once.
const PIXELS_AT_ONCE: usize = 4 << 20;
/// An ascent or a descent of `h` pixels is given as `h / (h + unit)`, with these units.
pub const HEIGHT_UNITS: [f64; 2] = [16.0, 6.0];

/// The outputs for each cell.
#[derive(Clone, Copy)]
pub(crate) enum Channel {
    /// A baseline passes through it.
    Baseline,
    /// It lies just beyond the end of a baseline.
    End,
    /// It lies within a line of any size and direction. The channels that follow describe that line.
    Text,
    Ascent,
    Descent,
    Sideways,
    UpsideDown,
    RightToLeft,
}

pub(crate) const CHANNELS: usize = 8;
/// The names of the outputs for each cell, in their order.
pub const CHANNEL_NAMES: [&str; CHANNELS] =
    ["baseline", "end", "text", "ascent", "descent", "sideways", "upside_down", "right_to_left"];

/// Runs a line finder's network on some strips.
pub type RunNetwork<'a> = &'a mut dyn FnMut(&[Line]) -> Result<Vec<Probabilities>>;

#[derive(Clone, Copy, Default)]
pub(crate) struct Cell([f32; CHANNELS]);

impl Cell {
    pub fn get(self, channel: Channel) -> f64 {
        self.0[channel as usize].into()
    }

    /// The ascent and the descent, in pixels of the view.
    pub fn heights(self) -> [f64; 2] {
        let pixels = |channel, unit: f64| {
            let share = self.get(channel).clamp(0.02, 0.98);
            unit * share / (1.0 - share)
        };
        [pixels(Channel::Ascent, HEIGHT_UNITS[0]), pixels(Channel::Descent, HEIGHT_UNITS[1])]
    }

    pub fn height(self) -> f64 {
        self.heights().iter().sum()
    }

    pub fn is_text(self) -> bool {
        self.get(Channel::Text) > 0.5
    }
}

pub(crate) struct Maps {
    pub view: View,
    pub columns: usize,
    pub rows: usize,
    /// They lie column after column.
    cells: Vec<Cell>,
}

impl Maps {
    pub fn of(page: &Pyramid, view: View, run: RunNetwork) -> Result<Self> {
        let (columns, rows) = (view.width / CELL, view.height / CELL);
        let mut maps = Self { view, columns, rows, cells: vec![Cell::default(); columns * rows] };
        if maps.cells.is_empty() {
            return Ok(maps);
        }
        let strip_rows = STRIP / CELL;
        let last_top = rows.saturating_sub(strip_rows);
        let steps = last_top.div_ceil((STRIP - OVERLAP) / CELL);
        let tops: Vec<usize> = (0..=steps).map(|strip| strip * last_top / steps.max(1)).collect();
        // Where two strips overlap, each gives the half that is nearer to its middle.
        let mut previous_end: usize = 0;
        for tops in tops.chunks(PIXELS_AT_ONCE.div_ceil(view.width * STRIP)) {
            let strip =
                |&top: &usize| Line { pixels: page.rows_of(view, top * CELL, STRIP), seed: 1, ..Line::default() };
            for (&top, output) in tops.iter().zip(run(&tops.iter().map(strip).collect::<Vec<_>>())?) {
                let own_rows = top + previous_end.saturating_sub(top) / 2..rows;
                for (index, values) in output.steps().enumerate() {
                    let (column, row) = (index / strip_rows, top + index % strip_rows);
                    if own_rows.contains(&row) {
                        maps.cells[column * rows + row].0.copy_from_slice(values);
                    }
                }
                previous_end = top + strip_rows;
            }
        }
        Ok(maps)
    }

    /// A cell beyond the edge is empty.
    pub fn cell(&self, column: usize, row: usize) -> Cell {
        if column < self.columns && row < self.rows { self.cells[column * self.rows + row] } else { Cell::default() }
    }

    /// Where the middle of a cell lies on the page.
    pub fn to_page(&self, column: f64, row: f64) -> Point {
        self.view.to_page(Point { x: column + 0.5, y: row + 0.5 } * CELL as f64)
    }

    fn text(&self) -> impl Iterator<Item = Cell> {
        self.cells.iter().copied().filter(|cell| cell.is_text())
    }

    /// The mean of a channel over all text.
    pub fn share_of_text(&self, channel: Channel) -> f64 {
        self.text().map(|cell| cell.get(channel)).sum::<f64>() / self.text().count().max(1) as f64
    }

    /// The height in pixels of the page that most of the text has, counted by its length.
    pub fn line_height(&self) -> Option<f64> {
        let heights = self.text().map(Cell::height).map(|height| (height, height.recip()));
        Some(weighted_median(heights)? / self.view.scale)
    }
}

/// Takes values with their weights.
pub(crate) fn weighted_median(values: impl IntoIterator<Item = (f64, f64)>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut remaining = values.iter().map(|&(_, weight)| weight).sum::<f64>() / 2.0;
    let middle = values.into_iter().find(|&(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    middle.map(|(value, _)| value)
}

pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    weighted_median(values.into_iter().map(|value| (value, 1.0)))
}
