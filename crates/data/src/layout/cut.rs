//! Cuts a line out of its page by its outline, and straightens it along its baseline.

use super::heading::Heading;
use super::{LayoutLine, Point};
use crate::image::{MAX_LINE_PIXELS, check_size};
use crate::{Image, Problem, Rect};

/// Outlines often hug the ink, and would shave its soft edge.
const GROWTH: i32 = 2;
/// As Tesseract leaves around a line.
const MARGIN: f64 = crate::LINE_MARGIN as f64;
const MAX_POINTS: usize = 10_000;

/// A line as it was cut out.
pub(crate) struct Cut {
    /// It lies flat.
    pub image: Image,
    /// Whether it ran down or up the page.
    pub was_standing: bool,
    pub warning: Option<Problem>,
}

impl LayoutLine {
    /// `scale` turns the layout's coordinates into pixels of `page`.
    pub fn cut(&self, page: &Image, scale: Point) -> Result<Cut, Problem> {
        if !(3..=MAX_POINTS).contains(&self.outline.len()) || self.baseline.len() > MAX_POINTS {
            return Err(Problem::new(format!("it has no valid outline of 3 to {MAX_POINTS} points; draw it again")));
        }
        let on_page = |&(x, y): &Point| {
            ((x * scale.0).clamp(0.0, page.width as f64), (y * scale.1).clamp(0.0, page.height as f64))
        };
        let outline: Vec<Point> = self.outline.iter().map(on_page).collect();
        let [left, top, right, bottom] = bounds(outline.iter().copied());
        let edge = |edge: f64, outwards: i32| edge as i32 + outwards * (GROWTH + 1);
        let area = Rect {
            left: edge(left, -1).max(0),
            top: edge(top, -1).max(0),
            right: edge(right, 1),
            bottom: edge(bottom, 1),
        };
        let mut piece = page.crop(area).filter(|_| right - left >= 1.0 && bottom - top >= 1.0).ok_or_else(|| {
            Problem::new(format!(
                "its outline is empty or lies outside the {} x {} page; draw it again",
                page.width, page.height
            ))
        })?;

        let in_piece = |(x, y): Point| (x - f64::from(area.left), y - f64::from(area.top));
        let outline: Vec<Point> = outline.into_iter().map(in_piece).collect();
        let paper = erase_outside(&mut piece, &outline);
        let baseline: Vec<Point> = self.baseline.iter().map(on_page).map(in_piece).collect();
        let Heading { direction, follows_baseline, warning } = self.heading(&baseline);
        let frame = Frame::along(direction, if follows_baseline { &baseline } else { &[] });
        let image = frame.straighten(&piece, &outline, &paper)?;
        Ok(Cut { image, was_standing: direction.1.abs() > direction.0.abs(), warning })
    }
}

/// Left, top, right and bottom.
fn bounds(points: impl Iterator<Item = Point>) -> [f64; 4] {
    let start = [f64::MAX, f64::MAX, f64::MIN, f64::MIN];
    points.fold(start, |[left, top, right, bottom], (x, y)| [left.min(x), top.min(y), right.max(x), bottom.max(y)])
}

fn edges(outline: &[Point]) -> impl Iterator<Item = (Point, Point)> {
    outline.iter().copied().zip(outline.iter().copied().cycle().skip(1))
}

/// Paints what lies outside the outline, such as parts of the lines above and below, in the colour of the paper.
fn erase_outside(piece: &mut Image, outline: &[Point]) -> Vec<u8> {
    let Image { width, height, channels, .. } = *piece;
    let mut inside = vec![false; width * height];
    let grown = |from: f64, to: f64, size: usize| {
        (from as i32 - GROWTH).max(0) as usize..((to as i32 + 1 + GROWTH) as usize).min(size)
    };
    for y in (0..height).map(|row| row as f64 + 0.5) {
        let crossing = |((x0, y0), (x1, y1)): (Point, Point)| {
            ((y0 < y) != (y1 < y)).then(|| x0 + (y - y0) / (y1 - y0) * (x1 - x0))
        };
        let mut crossings: Vec<f64> = edges(outline).filter_map(crossing).collect();
        crossings.sort_by(f64::total_cmp);
        for span in crossings.chunks_exact(2) {
            grown(y, y, height).for_each(|row| inside[row * width..][grown(span[0], span[1], width)].fill(true));
        }
    }
    // Most of a line is paper, so that is the median of each channel.
    let median = |channel: usize| {
        let mut values: Vec<u8> = piece.pixels.iter().skip(channel).step_by(channels).copied().collect();
        let middle = values.len() / 2;
        *values.select_nth_unstable(middle).1
    };
    let paper: Vec<u8> = (0..channels).map(median).collect();
    piece
        .pixels
        .chunks_exact_mut(channels)
        .zip(inside)
        .filter(|(_, inside)| !inside)
        .for_each(|(pixel, _)| pixel.copy_from_slice(&paper));
    paper
}

/// Coordinates along the direction of a line, and down from the baseline itself.
struct Frame {
    /// A unit vector.
    direction: Point,
    /// The baseline in the turned coordinates, from left to right. It is empty if there is none.
    curve: Vec<Point>,
}

impl Frame {
    fn along(direction: Point, baseline: &[Point]) -> Self {
        let mut frame = Self { direction, curve: Vec::new() };
        frame.curve = baseline.iter().map(|&point| frame.turn(point)).collect();
        frame.curve.sort_by(|a, b| a.0.total_cmp(&b.0));
        frame
    }

    fn turn(&self, (x, y): Point) -> Point {
        (x * self.direction.0 + y * self.direction.1, y * self.direction.0 - x * self.direction.1)
    }

    /// The height of the baseline. Beyond its ends it is level.
    fn level(&self, along: f64) -> f64 {
        let next = self.curve.partition_point(|point| point.0 <= along);
        match (self.curve.get(next.wrapping_sub(1)), self.curve.get(next)) {
            (Some(a), Some(b)) => a.1 + (b.1 - a.1) * (along - a.0) / (b.0 - a.0),
            (a, b) => a.or(b).map_or(0.0, |end| end.1),
        }
    }

    fn straighten(&self, piece: &Image, outline: &[Point], paper: &[u8]) -> Result<Image, Problem> {
        const POINTS_PER_EDGE: u8 = 8;
        let between = |(a, b): (Point, Point)| {
            (0..POINTS_PER_EDGE)
                .map(|step| f64::from(step) / f64::from(POINTS_PER_EDGE))
                .map(move |share| (a.0 + (b.0 - a.0) * share, a.1 + (b.1 - a.1) * share))
        };
        let flattened = edges(outline)
            .flat_map(between)
            .map(|point| self.turn(point))
            .map(|(along, down)| (along, down - self.level(along)));
        // Whole numbers keep a level line on the pixel grid, so that it is copied and not blurred.
        let [left, top, right, bottom] = bounds(flattened).map(f64::round);
        let [width, height] = [right - left, bottom - top].map(|side| (side + 2.0 * MARGIN) as u32);
        check_size(width, height, MAX_LINE_PIXELS)?;

        let (width, height, channels) = (width as usize, height as usize, piece.channels);
        let at = |x: f64, y: f64, channel: usize| match x >= 0.0
            && y >= 0.0
            && x < piece.width as f64
            && y < piece.height as f64
        {
            true => f64::from(piece.pixels[(y as usize * piece.width + x as usize) * channels + channel]),
            false => f64::from(paper[channel]),
        };
        let (mut pixels, (cos, sin)) = (vec![0; width * height * channels], self.direction);
        for column in 0..width {
            let along = left - MARGIN + column as f64;
            let first = top - MARGIN + self.level(along);
            for row in 0..height {
                let down = first + row as f64;
                let (x, y) = (along * cos - down * sin, along * sin + down * cos);
                let (x0, y0, mix) = (x.floor(), y.floor(), |a: f64, b: f64, share: f64| a + (b - a) * share);
                for (channel, pixel) in pixels[(row * width + column) * channels..][..channels].iter_mut().enumerate() {
                    let [above, below] =
                        [y0, y0 + 1.0].map(|y| mix(at(x0, y, channel), at(x0 + 1.0, y, channel), x - x0));
                    *pixel = (mix(above, below, y - y0) + 0.5) as u8;
                }
            }
        }
        Ok(Image { width, height, channels, pixels })
    }
}
