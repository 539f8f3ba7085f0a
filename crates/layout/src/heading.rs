//! Works out which way a line runs on its page, from its baseline, its outline and the rotation that its file states.

use ocrtrain_files::{Kind, Problem};
use ocrtrain_text::has_right_to_left;

use super::geometry::{Bounds, Point, is_upright_box, long_axis};
use super::page::LayoutLine;

/// A stated rotation of fewer degrees than this is skew. A page may have been straightened since it was measured, and
/// skew does not say which end of a baseline comes first.
const MIN_ROTATION: f64 = 10.0;
/// The baseline of upright letters lies below this fraction of their outline's height, measured from the top.
const HIGHEST_BASELINE: f64 = 0.55;

/// The way in which a line runs.
pub struct Heading {
    /// A unit vector that points from the left to the right of the text when it is upright.
    pub direction: Point,
    /// Whether the baseline runs that way, so that the line can be straightened along it.
    pub follows_baseline: bool,
    /// What is doubtful about it.
    pub warning: Option<Problem>,
}

impl LayoutLine {
    /// Returns the line's heading. `outline` and `baseline` are the line's own, converted to pixels.
    pub fn heading(&self, outline: &[Point], baseline: &[Point]) -> Heading {
        let stated = self.is_turned().then(|| Point::at_degrees(self.rotation));
        let drawn = match baseline {
            [first, .., last] => Point { x: last.x - first.x, y: last.y - first.y },
            _ => Point { x: 0.0, y: 0.0 },
        };
        let length = drawn.x.hypot(drawn.y);
        if length < 1.0 {
            return Heading { direction: self.direction_of(outline), follows_baseline: false, warning: None };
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

    /// Whether the file states a rotation that is more than skew.
    fn is_turned(&self) -> bool {
        ((self.rotation + 180.0).rem_euclid(360.0) - 180.0).abs() >= MIN_ROTATION
    }

    /// The direction of a line without a baseline. An outline that follows the line knows it best.
    fn direction_of(&self, outline: &[Point]) -> Point {
        let stated = Point::at_degrees(self.rotation);
        let bounds = Bounds::of(outline);
        let is_box = is_upright_box(outline);
        let direction = if is_box { stated } else { long_axis(outline, stated).unwrap_or(stated) };
        let fits = !is_box || bounds.inscribed(direction).is_some();
        let is_steep = direction.skew() >= MIN_ROTATION.to_radians().sin();
        if is_steep || (fits && bounds.is_skewed(direction)) { direction } else { direction.nearest_quarter() }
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
