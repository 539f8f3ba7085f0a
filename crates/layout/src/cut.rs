//! Cuts a line out of its page by its outline.

use std::ops::Range;

use ocrtrain_files::{Kind, Problem};
use ocrtrain_image::{Image, Rect};

use super::geometry::{Bounds, Point, crossings, is_upright_box};
use super::heading::Heading;
use super::page::{LayoutLine, Scale};
use super::straighten::LineAxes;

/// An outline is grown by this many pixels. Outlines often hug the ink, and would cut off its soft edge.
const GROWTH: i32 = 2;
const MAX_POINTS: usize = 10_000;

/// A line as it was cut out.
pub struct Cut {
    /// The image, rotated and straightened so that the text is horizontal.
    pub image: Image,
    /// Whether the line ran down or up the page.
    pub ran_vertically: bool,
    /// Its corners on the page, clockwise from the top of its beginning.
    pub corners: [Point; 4],
    /// What is doubtful about the cut.
    pub warning: Option<Problem>,
}

impl LayoutLine {
    /// Cuts the line out of its page as it lies.
    pub fn cut(&self, page: &Image, scale: Scale) -> Result<Cut, Problem> {
        if !(3..=MAX_POINTS).contains(&self.outline.len()) || self.baseline.len() > MAX_POINTS {
            return Err(Problem::new(format!("it has no valid outline of 3 to {MAX_POINTS} points; draw it again")));
        }
        let on_page = |point: &Point| Point {
            x: (point.x * scale.x).clamp(0.0, page.width() as f64),
            y: (point.y * scale.y).clamp(0.0, page.height() as f64),
        };
        let outline: Vec<Point> = self.outline.iter().map(on_page).collect();
        let bounds = Bounds::of(&outline);
        let padding = GROWTH + 1;
        let area = Rect {
            left: (bounds.left as i32 - padding).max(0),
            top: (bounds.top as i32 - padding).max(0),
            right: bounds.right as i32 + padding,
            bottom: bounds.bottom as i32 + padding,
        };
        let mut crop = match page.crop(area) {
            Some(crop) if bounds.width() >= 1.0 && bounds.height() >= 1.0 => crop,
            _ => {
                let cause =
                    format!("its outline is empty or lies outside the {} x {} page", page.width(), page.height());
                return Err(Kind::Undecodable.problem(cause, "draw it again"));
            }
        };

        let in_crop = |point: Point| Point { x: point.x - f64::from(area.left), y: point.y - f64::from(area.top) };
        let mut outline: Vec<Point> = outline.into_iter().map(in_crop).collect();
        let baseline: Vec<Point> = self.baseline.iter().map(on_page).map(in_crop).collect();
        let Heading { direction, follows_baseline, warning } = self.heading(&outline, &baseline);
        if baseline.len() <= 2
            && let Some(tilted) = tilted_within(&outline, direction)
        {
            outline = tilted.to_vec();
        }
        let paper = paper_colour(&crop);
        erase_outside(&mut crop, &outline, &paper);

        let axes = LineAxes::new(direction, if follows_baseline { &baseline } else { &[] });
        let image = axes.straighten(&crop, &outline, &paper)?;
        let on_page = |point: Point| Point { x: point.x + f64::from(area.left), y: point.y + f64::from(area.top) };
        let corners = axes.corners(&outline).map(on_page);
        Ok(Cut { image, ran_vertically: direction.y.abs() > direction.x.abs(), corners, warning })
    }
}

/// The outline of a skewed line that has only an upright box, whose corners hold parts of the lines beside it.
fn tilted_within(outline: &[Point], direction: Point) -> Option<[Point; 4]> {
    /// The letters at the ends, which touch the box, need not be the line's tallest. So this fraction is added twice.
    const SLACK: f64 = 0.12;
    let upright = Bounds::of(outline);
    if !is_upright_box(outline) || !upright.is_skewed(direction) {
        return None;
    }
    let mut tilted = upright.inscribed(direction)?;
    let slack = SLACK * tilted.height();
    tilted.top -= slack;
    tilted.bottom += slack;
    Some(tilted.corners().map(|corner| corner.to_page(direction)))
}

/// Returns the median of each channel. Most of a line is paper, so that is the paper's colour.
fn paper_colour(image: &Image) -> Vec<u8> {
    let median = |channel: usize| {
        let mut samples = image.channel(channel);
        let middle = samples.len() / 2;
        samples.select_nth_unstable(middle);
        samples[middle]
    };
    (0..image.channels()).map(median).collect()
}

/// Paints what lies outside the grown outline, such as parts of the lines above and below, in the colour `paper`.
fn erase_outside(image: &mut Image, outline: &[Point], paper: &[u8]) {
    let (width, height, channels) = (image.width(), image.height(), image.channels());
    let mut inside = vec![false; width * height];
    for row in 0..height {
        let y = row as f64 + 0.5;
        // A row enters the outline at one crossing and leaves it at the next.
        for span in crossings(outline, y).chunks_exact(2) {
            let columns = grown_range(span[0], span[1], width);
            for near_row in grown_range(y, y, height) {
                inside[near_row * width..][columns.clone()].fill(true);
            }
        }
    }
    for (pixel, is_inside) in image.pixels_mut().chunks_exact_mut(channels).zip(inside) {
        if !is_inside {
            pixel.copy_from_slice(paper);
        }
    }
}

/// Returns the pixels from `from` to `to` and [`GROWTH`] more at each end, within an image side of this `size`.
fn grown_range(from: f64, to: f64, size: usize) -> Range<usize> {
    let within = |edge: i32| (edge.max(0) as usize).min(size);
    within((from as i32).saturating_sub(GROWTH))..within((to as i32).saturating_add(1 + GROWTH))
}
