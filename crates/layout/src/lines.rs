//! Cuts all lines out of a page, whatever text they have or lack.

use ocrtrain_files::Problem;
use ocrtrain_image::{Image, Rect};

use super::geometry::{Bounds, Point};
use super::page::{LayoutLine, PageLayout, Scale};

/// A line that has been cut from its page.
#[derive(Clone, Debug)]
pub struct CutLine {
    /// A line of vertical text stands as it does on the page. Any other has been turned to lie flat.
    pub image: Image,
    /// The upright box around it on the page.
    pub bounds: Rect,
    /// Its own corners on the page, clockwise from the top of its beginning.
    pub corners: [Point; 4],
    /// Whether it is vertical text, and stands upright.
    pub runs_down: bool,
}

impl CutLine {
    /// An image that shows nothing but one line. `vertical` says that the text is vertical.
    pub fn whole(image: Image, vertical: bool) -> Self {
        let bounds = Rect { left: 0, top: 0, right: image.width() as i32, bottom: image.height() as i32 };
        let runs_down = vertical && !image.lies_flat();
        let mut corners = Bounds::from(bounds).corners();
        corners.rotate_left(usize::from(runs_down));
        Self { image, bounds, corners, runs_down }
    }

    /// The same line, for a page that is upside down.
    pub fn turned_over(&self) -> Self {
        let [a, b, c, d] = self.corners;
        Self { image: self.image.turned_right().turned_right(), corners: [c, d, a, b], ..*self }
    }
}

impl PageLayout {
    /// The text of each line, in reading order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.ordered_lines().map(|line| line.text.as_str())
    }

    /// Returns each line in reading order, or the reason why it cannot be cut. `vertical` says that the text is vertical.
    pub fn cut(&self, page: &Image, vertical: bool) -> Result<Vec<Result<CutLine, Problem>>, Problem> {
        let scale = self.scale((page.width(), page.height()))?;
        let cut_line = |line: &LayoutLine| {
            let bounds = line.bounds_on(page, scale);
            let (image, corners) = if line.is_plain_box {
                let crop = page.crop(bounds).ok_or_else(|| Problem::new("it has no box on the page; draw it again"))?;
                let quarters =
                    if vertical { 0 } else { ((line.rotation / 90.0).round() as i64).rem_euclid(4) as usize };
                let mut corners = Bounds::from(bounds).corners();
                corners.rotate_right(if vertical && !crop.lies_flat() { 3 } else { quarters });
                (turned_clockwise(crop, quarters), corners)
            } else {
                let cut = line.cut(page, scale)?;
                (if vertical && cut.ran_vertically { cut.image.turned_right() } else { cut.image }, cut.corners)
            };
            Ok(CutLine { runs_down: vertical && !image.lies_flat(), image, bounds, corners })
        };
        Ok(self.ordered_lines().map(cut_line).collect())
    }
}

impl LayoutLine {
    fn bounds_on(&self, page: &Image, scale: Scale) -> Rect {
        let scaled: Vec<Point> =
            self.outline.iter().map(|point| Point { x: point.x * scale.x, y: point.y * scale.y }).collect();
        let Bounds { left, top, right, bottom } = Bounds::of(&scaled);
        let within = |edge: f64, size: usize| edge.round().clamp(0.0, size as f64) as i32;
        Rect {
            left: within(left, page.width()),
            top: within(top, page.height()),
            right: within(right, page.width()),
            bottom: within(bottom, page.height()),
        }
    }
}

fn turned_clockwise(image: Image, quarters: usize) -> Image {
    match quarters {
        1 => image.turned_right(),
        2 => image.turned_right().turned_right(),
        3 => image.turned_left(),
        _ => image,
    }
}
