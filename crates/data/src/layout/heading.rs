//! Works out which way a line runs on its page, from its baseline and from the rotation that its file states.

use ocrtrain_text::has_right_to_left;

use super::geometry::{Bounds, Point};
use super::page::LayoutLine;
use crate::problem::{Kind, Problem};

/// A stated rotation of fewer degrees than this is skew, which the network learns to read. Undoing it would blur the
/// line.
const MIN_ROTATION: f64 = 10.0;
/// The baseline of upright letters lies below this fraction of their outline's height, measured from the top.
const HIGHEST_BASELINE: f64 = 0.55;
const RIGHTWARDS: Point = Point { x: 1.0, y: 0.0 };

pub(super) struct Heading {
    /// A unit vector that points from the left to the right of the text when it is upright.
    pub direction: Point,
    /// Whether the baseline runs that way, so that the line can be straightened along it.
    pub follows_baseline: bool,
    pub warning: Option<Problem>,
}

impl LayoutLine {
    /// Returns the line's heading. `baseline` is the line's own, converted to pixels.
    pub(super) fn heading(&self, baseline: &[Point]) -> Heading {
        let stated = self.stated_direction();
        let drawn = match baseline {
            [first, .., last] => Point { x: last.x - first.x, y: last.y - first.y },
            _ => Point { x: 0.0, y: 0.0 },
        };
        let length = drawn.x.hypot(drawn.y);
        if length < 1.0 {
            return Heading { direction: stated.unwrap_or(RIGHTWARDS), follows_baseline: false, warning: None };
        }

        // A baseline may have been drawn from either end. One that runs leftwards belongs either to upright text, whose
        // baseline is low in its outline, or to text that is upside down.
        let cosine_to_stated = stated.map_or(0.0, |stated| (stated.x * drawn.x + stated.y * drawn.y) / length);
        let runs_rightwards_or_vertically = -drawn.x <= drawn.y.abs();
        let mut warning = None;
        let is_drawn_backwards = if cosine_to_stated.abs() > 0.5 {
            cosine_to_stated < 0.0
        } else if runs_rightwards_or_vertically {
            false
        } else if !self.baseline_is_high() {
            true
        } else if has_right_to_left(&self.text) {
            // Hebrew is often marked by the line that it hangs from.
            let cause = "its baseline runs leftwards above its text, which was taken to be upright";
            let remedy = "if it is upside down, give its region an orientation of 180";
            warning = Some(Kind::Orientation.problem(cause, remedy));
            true
        } else {
            false
        };
        let signed_length = if is_drawn_backwards { -length } else { length };
        let direction = Point { x: drawn.x / signed_length, y: drawn.y / signed_length };
        Heading { direction, follows_baseline: true, warning }
    }

    /// Returns the direction that the file's rotation gives, unless that is only skew.
    fn stated_direction(&self) -> Option<Point> {
        let degrees = (self.rotation + 180.0).rem_euclid(360.0) - 180.0;
        let (sin, cos) = degrees.to_radians().sin_cos();
        // Rounding keeps a quarter turn on the pixel grid.
        let round = |value: f64| (value * 1e9).round() / 1e9;
        if degrees.abs() >= MIN_ROTATION { Some(Point { x: round(cos), y: round(-sin) }) } else { None }
    }

    /// Whether the baseline lies in the upper part of the outline, as it does when text is upside down.
    fn baseline_is_high(&self) -> bool {
        let outline = Bounds::of(&self.outline);
        let baseline = Bounds::of(&self.baseline);
        // On a sloping line, the outline spans the baseline's rise as well as the height of the letters.
        let letter_height = outline.height() - baseline.height();
        baseline.middle_y() - outline.middle_y() < (HIGHEST_BASELINE - 0.5) * letter_height
    }
}
