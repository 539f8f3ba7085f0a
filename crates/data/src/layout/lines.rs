//! Cuts all lines out of a page, whatever text they have or lack.

use super::geometry::{Bounds, Point};
use super::page::{LayoutLine, PageLayout, Scale};
use crate::image::Image;
use crate::problem::Problem;
use crate::rect::Rect;

/// A line that has been cut from its page.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CutLine {
    /// A line of vertical text stands as it does on the page. Any other has been turned to lie flat.
    pub image: Image,
    /// Where it lies on the page.
    pub bounds: Rect,
    /// Whether it is vertical text, and stands upright.
    pub runs_down: bool,
}

impl PageLayout {
    /// The text of each line.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| line.text.as_str())
    }

    /// Returns each line of the page, or the reason why it cannot be cut. `vertical` says that the text is vertical.
    pub fn cut(&self, page: &Image, vertical: bool) -> Result<Vec<Result<CutLine, Problem>>, Problem> {
        let scale = self.scale((page.width, page.height))?;
        let cut_line = |line: &LayoutLine| {
            let bounds = line.bounds_on(page, scale);
            let image = if self.has_plain_boxes {
                let crop = page.crop(bounds).ok_or_else(|| Problem::new("it has no box on the page; draw it again"))?;
                if vertical { crop } else { turned_clockwise(crop, line.rotation) }
            } else {
                let cut = line.cut(page, scale)?;
                if vertical && cut.ran_vertically { cut.image.turned_right() } else { cut.image }
            };
            Ok(CutLine { runs_down: vertical && !image.lies_flat(), image, bounds })
        };
        Ok(self.lines.iter().map(cut_line).collect())
    }
}

impl LayoutLine {
    fn bounds_on(&self, page: &Image, scale: Scale) -> Rect {
        let scaled: Vec<Point> =
            self.outline.iter().map(|point| Point { x: point.x * scale.x, y: point.y * scale.y }).collect();
        let Bounds { left, top, right, bottom } = Bounds::of(&scaled);
        let within = |edge: f64, size: usize| edge.round().clamp(0.0, size as f64) as i32;
        Rect {
            left: within(left, page.width),
            top: within(top, page.height),
            right: within(right, page.width),
            bottom: within(bottom, page.height),
        }
    }
}

/// Rotates an image by the nearest number of quarter turns.
fn turned_clockwise(image: Image, degrees: f64) -> Image {
    match ((degrees / 90.0).round() as i64).rem_euclid(4) {
        1 => image.turned_right(),
        2 => image.turned_right().turned_right(),
        3 => image.turned_left(),
        _ => image,
    }
}
