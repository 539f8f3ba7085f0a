//! A line as the network knows it: a baseline, with a height above it and a depth below it.

use ocrtrain_layout::{Bounds, LineAxes, Point};

/// All lengths are in pixels of the page.
#[derive(Clone, Debug)]
pub(crate) struct TextLine {
    /// It has at least two points, and runs from the left to the right of the text when that is upright.
    pub baseline: Vec<Point>,
    pub ascent: f64,
    pub descent: f64,
}

/// Where a point lies in relation to a baseline.
#[derive(Clone, Copy)]
pub(crate) struct Offset {
    /// How far it is beyond the nearer end. Between the ends, this is negative.
    pub beyond: f64,
    /// How far it is below the baseline.
    pub below: f64,
}

impl TextLine {
    pub fn height(&self) -> f64 {
        self.ascent + self.descent
    }

    pub fn ends(&self) -> [Point; 2] {
        [self.baseline[0], self.baseline[self.baseline.len() - 1]]
    }

    pub fn length(&self) -> f64 {
        let [start, end] = self.ends();
        (end - start).length()
    }

    pub fn direction(&self) -> Point {
        let [start, end] = self.ends();
        (end - start) * self.length().max(f64::MIN_POSITIVE).recip()
    }

    /// An upright box that holds all of the line, and a little more.
    pub fn reach(&self) -> Bounds {
        Bounds::of(&self.baseline).grown(self.height())
    }

    pub fn axes(&self) -> Axes {
        let direction = self.direction();
        let Bounds { left: start, right: end, .. } = Bounds::along(&self.baseline, direction);
        Axes { direction, start, end, straightened: LineAxes::new(direction, &self.baseline) }
    }
}

/// A line's own coordinates, in which x runs along it and y is measured down from its baseline.
pub(crate) struct Axes {
    pub direction: Point,
    /// The x of its two ends.
    pub start: f64,
    pub end: f64,
    straightened: LineAxes,
}

impl Axes {
    pub fn to_page(&self, x: f64, below: f64) -> Point {
        Point { x, y: self.straightened.baseline_at(x) + below }.to_page(self.direction)
    }

    pub fn offset(&self, point: Point) -> Offset {
        let Point { x, y } = point.to_line(self.direction);
        Offset { beyond: (self.start - x).max(x - self.end), below: y - self.straightened.baseline_at(x) }
    }
}
