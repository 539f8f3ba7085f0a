//! Resamples a line so that its baseline becomes horizontal and straight.

use ocrtrain_files::Problem;
use ocrtrain_image::{Image, LINE_MARGIN, MAX_LINE_PIXELS, check_size};

use super::geometry::{Bounds, Point, edges};

const MARGIN: f64 = LINE_MARGIN as f64;
/// A straight edge becomes a curve when the baseline is straightened, so it is sampled at this many points.
const POINTS_PER_EDGE: u8 = 8;

/// A line's own coordinates, in which x runs along the text and y runs down across it.
pub struct LineAxes {
    /// The x axis, as a unit vector in the image.
    direction: Point,
    /// The baseline in these coordinates, from left to right. It is empty if there is none.
    baseline: Vec<Point>,
}

impl LineAxes {
    /// Takes the direction as a unit vector, and the baseline in the coordinates of the image.
    pub fn new(direction: Point, baseline: &[Point]) -> Self {
        let mut axes = Self { direction, baseline: Vec::new() };
        axes.baseline = baseline.iter().map(|&point| point.to_line(direction)).collect();
        axes.baseline.sort_by(|a, b| a.x.total_cmp(&b.x));
        axes
    }

    /// Returns the y of the baseline at `x`. Beyond its ends, the baseline is level.
    pub fn baseline_at(&self, x: f64) -> f64 {
        let (left, right) = self.baseline.split_at(self.baseline.partition_point(|point| point.x <= x));
        match (left.last(), right.first()) {
            (Some(a), Some(b)) => a.y + (b.y - a.y) * (x - a.x) / (b.x - a.x),
            (Some(end), None) | (None, Some(end)) => end.y,
            (None, None) => 0.0,
        }
    }

    /// Returns the bounds of the outline after straightening, with y measured from the baseline.
    fn straightened_bounds(&self, outline: &[Point]) -> Bounds {
        let mut points = Vec::new();
        for (from, to) in edges(outline) {
            for step in 0..POINTS_PER_EDGE {
                let fraction = f64::from(step) / f64::from(POINTS_PER_EDGE);
                let Point { x, y } = from.towards(to, fraction).to_line(self.direction);
                points.push(Point { x, y: y - self.baseline_at(x) });
            }
        }
        // Whole numbers keep a level line on the pixel grid, so that it is copied and not blurred.
        let Bounds { left, top, right, bottom } = Bounds::of(&points);
        Bounds { left: left.round(), top: top.round(), right: right.round(), bottom: bottom.round() }
    }

    /// The corners of a straightened line in the image, clockwise from the top of its beginning.
    pub fn corners(&self, outline: &[Point]) -> [Point; 4] {
        let mut bounds = Bounds::along(outline, self.direction);
        bounds.left -= MARGIN;
        bounds.right += MARGIN;
        bounds.corners().map(|corner| corner.to_page(self.direction))
    }

    /// Returns the part of `image` around `outline`, straightened and with a margin. Whatever lies beyond the image has
    /// the colour `paper`.
    pub fn straighten(&self, image: &Image, outline: &[Point], paper: &[u8]) -> Result<Image, Problem> {
        let bounds = self.straightened_bounds(outline);
        let width = (bounds.width() + 2.0 * MARGIN) as u32;
        let height = (bounds.height() + 2.0 * MARGIN) as u32;
        check_size(width, height, MAX_LINE_PIXELS)?;

        let width = width as usize;
        let height = height as usize;
        let channels = image.channels();
        let pixel_at = |x: i64, y: i64| {
            let is_inside = (0..image.width() as i64).contains(&x) && (0..image.height() as i64).contains(&y);
            if is_inside {
                &image.pixels()[(y as usize * image.width() + x as usize) * channels..][..channels]
            } else {
                paper
            }
        };
        let mut pixels = vec![0; width * height * channels];
        for column in 0..width {
            let along = bounds.left - MARGIN + column as f64;
            let first_row = bounds.top - MARGIN + self.baseline_at(along);
            for row in 0..height {
                let Point { x, y } = Point { x: along, y: first_row + row as f64 }.to_page(self.direction);
                let (left, top) = (floor(x), floor(y));
                let rows = [top, top + 1].map(|y| [pixel_at(left, y), pixel_at(left + 1, y)]);
                let pixel = &mut pixels[(row * width + column) * channels..][..channels];
                for (channel, value) in pixel.iter_mut().enumerate() {
                    let [above, below] = rows.map(|[a, b]| lerp(a[channel].into(), b[channel].into(), x - left as f64));
                    *value = (lerp(above, below, y - top as f64) + 0.5) as u8;
                }
            }
        }
        Image::with_channels(width, channels, pixels)
    }
}

/// `f64::floor` is a call into the C library on the oldest x86-64.
fn floor(value: f64) -> i64 {
    let whole = value as i64;
    whole - i64::from(whole as f64 > value)
}

fn lerp(a: f64, b: f64, fraction: f64) -> f64 {
    a + (b - a) * fraction
}
