//! Which way a line runs on its page, going by its baseline and by the rotation that its file states.

use ocrtrain_text::has_right_to_left;

use super::{LayoutLine, Point};
use crate::{Kind, Problem};

/// A stated rotation of fewer degrees is skew, which the network learns to read. To undo it would blur the line.
const MIN_ROTATION: f64 = 10.0;
/// Upright letters stand on a baseline that is lower than this share of their outline's height.
const HIGHEST_BASELINE: f64 = 0.55;

pub(super) struct Heading {
    /// A unit vector, which points from the left to the right of upright text.
    pub direction: Point,
    /// Whether the baseline runs that way, so that the line can be straightened along it.
    pub follows_baseline: bool,
    pub warning: Option<Problem>,
}

impl LayoutLine {
    /// `baseline` is the line's own, in pixels.
    pub(super) fn heading(&self, baseline: &[Point]) -> Heading {
        let degrees = (self.rotation + 180.0).rem_euclid(360.0) - 180.0;
        let (sin, cos) = degrees.to_radians().sin_cos();
        // Rounding keeps a quarter turn on the pixel grid.
        let exact = |value: f64| (value * 1e9).round() / 1e9;
        let stated = (degrees.abs() >= MIN_ROTATION).then_some((exact(cos), exact(-sin)));

        let ends = baseline.first().zip(baseline.last());
        let (dx, dy) = ends.map_or((0.0, 0.0), |(first, last)| (last.0 - first.0, last.1 - first.1));
        let length = dx.hypot(dy);
        if length < 1.0 {
            return Heading { direction: stated.unwrap_or((1.0, 0.0)), follows_baseline: false, warning: None };
        }

        let mut warning = None;
        let agreement = stated.map_or(0.0, |(x, y)| (x * dx + y * dy) / length);
        let is_drawn_backwards = if agreement.abs() > 0.5 {
            agreement < 0.0
        } else if -dx <= dy.abs() {
            false
        } else if !self.baseline_is_high() {
            true
        } else if has_right_to_left(&self.text) {
            // Hebrew is often marked by the line that it hangs from.
            let cause = "its baseline runs leftwards above its text, which was taken to be upright";
            warning =
                Some(Kind::Orientation.problem(cause, "if it is upside down, give its region an orientation of 180"));
            true
        } else {
            false
        };
        let length = if is_drawn_backwards { -length } else { length };
        Heading { direction: (dx / length, dy / length), follows_baseline: true, warning }
    }

    /// Whether the baseline lies in the upper part of the outline, as it does when text is upside down.
    fn baseline_is_high(&self) -> bool {
        let middle = |points: &[Point]| {
            let (top, bottom) = vertical_span(points);
            (top + bottom) / 2.0
        };
        let (top, bottom) = vertical_span(&self.outline);
        let (highest, lowest) = vertical_span(&self.baseline);
        // On a sloping line, the outline spans the baseline's rise as well as the height of the letters.
        let height = bottom - top - (lowest - highest);
        middle(&self.baseline) - middle(&self.outline) < (HIGHEST_BASELINE - 0.5) * height
    }
}

fn vertical_span(points: &[Point]) -> (f64, f64) {
    points.iter().fold((f64::MAX, f64::MIN), |(top, bottom), &(_, y)| (top.min(y), bottom.max(y)))
}
