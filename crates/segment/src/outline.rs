//! Draws the outline of a line: around its own ink, and between that and the ink of the lines above and below.
//!
//! The outline lies close to the ink on every side, because stock models read marks into a blank margin.

use std::ops::Range;

use image::{GrayImage, Luma};
use imageproc::contrast::otsu_level;
use imageproc::geometry::approximate_polygon_dp;
use imageproc::point::Point as Pixel;
use ocrtrain_image::Image;
use ocrtrain_layout::{LayoutLine, PageLayout, Point};

use crate::pyramid::Pyramid;
use crate::text_line::TextLine;
use crate::truth::shape_of;

/// The line is straightened and scaled to this height. The lengths that follow are in those pixels.
const HEIGHT: f64 = 36.0;
/// How far beyond each end, and beyond the expected height and depth, the outline may reach.
const REACH: usize = 16;
/// Beyond an end, ink belongs to the line as long as no wider gap than this comes first.
const MAX_GAP: usize = 5;
/// A pixel is ink if it is darker than this, between paper at 0 and the usual ink at 1.
const INK: f32 = 0.45;
/// The cost for a border of being one pixel from where it is expected, where crossing black ink costs 1.
const STRAYING_COST: f32 = 0.01;
/// A border keeps this share of the ascent or the descent between itself and the baseline.
const CORE: f64 = 0.55;
/// An outline's corners are dropped as long as it moves by no more than this.
const TOLERANCE: f64 = 1.0;

/// How dark each pixel around a line is, from 0 for paper to 1 for ink.
struct Darkness {
    rows: usize,
    /// They lie column after column.
    values: Vec<f32>,
}

impl Darkness {
    /// Tells ink from paper by the pixels in these `columns` and `rows`. Whichever is rarer there is the ink.
    fn new(shades: Vec<f32>, all_rows: usize, columns: &Range<usize>, rows: Range<usize>) -> Self {
        let to_byte = |shade: f32| (128.0 + 60.0 * shade) as u8;
        let at =
            |x: u32, y: u32| Luma([to_byte(shades[(columns.start + x as usize) * all_rows + rows.start + y as usize])]);
        let sample = GrayImage::from_fn(columns.len() as u32, rows.len() as u32, at);
        let threshold = otsu_level(&sample);
        let (mut ink, mut paper): (Vec<u8>, Vec<u8>) = sample.iter().partition(|&&shade| shade <= threshold);
        // Bold letters can cover a little more than half.
        if ink.len() > 2 * paper.len() {
            std::mem::swap(&mut ink, &mut paper);
        }
        let mean =
            |shades: Vec<u8>| shades.iter().map(|&shade| f32::from(shade)).sum::<f32>() / shades.len().max(1) as f32;
        let (ink, paper) = (mean(ink), mean(paper));
        let darkness = |shade| ((f32::from(to_byte(shade)) - paper) / (ink - paper)).clamp(0.0, 1.0);
        Self { rows: all_rows, values: shades.into_iter().map(darkness).collect() }
    }

    fn columns(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks_exact(self.rows)
    }

    /// For each column, the row of the path through `rows` that crosses the least ink and stays near row `expected`.
    fn seam(&self, rows: Range<usize>, expected: f64) -> Vec<usize> {
        let straying: Vec<f32> = rows.clone().map(|row| STRAYING_COST * (row as f32 - expected as f32).abs()).collect();
        let mut costs = vec![0.0; rows.len()];
        let near = |row: usize| row.saturating_sub(1)..rows.len().min(row + 2);
        for column in self.columns() {
            let previous = costs.len() - rows.len();
            for (row, straying) in straying.iter().enumerate() {
                let before = near(row).map(|row| costs[previous + row]).fold(f32::INFINITY, f32::min);
                // The pixels above and below count too, so that the path keeps clear of the ink.
                let ink: f32 = column[rows.start + row - 1..][..3].iter().sum();
                costs.push(before + ink / 3.0 + straying);
            }
        }
        let mut choices = 0..rows.len();
        let cheapest = |costs: &[f32]| {
            let row = choices.clone().min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0);
            choices = near(row);
            rows.start + row
        };
        let mut path: Vec<usize> = costs[rows.len()..].rchunks_exact(rows.len()).map(cheapest).collect();
        path.reverse();
        path
    }
}

/// The same lines with outlines like the finder's own. `layout` is in the pixels of `page`.
pub fn trimmed_to_ink(page: &Image, mut layout: PageLayout) -> PageLayout {
    /// A line that is more than this many times as long as it is high has a faulty outline, and is left as it is.
    const MAX_ASPECT: f64 = 300.0;
    let page = Pyramid::new(page);
    let is_sound = |shape: &TextLine| {
        let plausible = 1.0..=page.width.max(page.height) as f64;
        plausible.contains(&shape.height()) && shape.length() <= MAX_ASPECT * shape.height()
    };
    for line in &mut layout.lines {
        if let Some(shape) = shape_of(line).filter(is_sound) {
            *line = with_outline(&page, &shape);
        }
    }
    layout
}

pub(crate) fn with_outline(page: &Pyramid, line: &TextLine) -> LayoutLine {
    let scale = HEIGHT / line.height();
    let axes = line.axes();
    let (ascent, descent) = (line.ascent * scale, line.descent * scale);
    let baseline = REACH + ascent as usize;
    let rows = baseline + descent as usize + REACH;
    let expected = REACH..REACH + ((axes.end - axes.start) * scale).ceil().max(1.0) as usize;
    let along = |column: f64| axes.start + (column - REACH as f64) / scale;
    let to_page = |column: f64, row: f64| axes.to_page(along(column), (row - baseline as f64) / scale);
    let down = Point { x: 0.0, y: scale.recip() }.to_page(axes.direction);
    let shades = page.columns((expected.end + REACH, rows), |column| to_page(column, 0.0), down);
    let darkness = Darkness::new(shades, rows, &expected, REACH..rows - REACH);

    let upper = darkness.seam(1..baseline - (CORE * ascent) as usize, REACH as f64);
    let lower = darkness.seam(baseline + (CORE * descent) as usize..rows - 1, (rows - REACH) as f64);
    let ink_in = |(column, (&top, &bottom)): (&[f32], (&usize, &usize))| {
        let mut inked = (top..=bottom).filter(|&row| column[row] > INK);
        let first = inked.next()?;
        Some(first..inked.next_back().unwrap_or(first) + 1)
    };
    let ink: Vec<Option<Range<usize>>> = darkness.columns().zip(upper.iter().zip(&lower)).map(ink_in).collect();
    let columns = inked_columns(&ink, expected);
    let inked = || ink[columns.clone()].iter().flatten();
    let top = inked().map(|rows| rows.start).min().unwrap_or(REACH).min(baseline - (CORE * ascent) as usize);
    let bottom = inked().map(|rows| rows.end).max().unwrap_or(rows - REACH).max(baseline + 1);

    let border = |row_at: &dyn Fn(usize) -> usize| {
        // The baseline's own bends are simplified with the rest, so the border is taken to the page first.
        let corner = |column: usize| to_page(column as f64, row_at(column.min(columns.end - 1)) as f64);
        simplified((columns.start..=columns.end).map(corner), TOLERANCE / scale)
    };
    let mut outline = border(&|column| upper[column].max(top));
    outline.extend(border(&|column| (lower[column] + 1).min(bottom)).into_iter().rev());
    let on_baseline = |column: usize| to_page(column as f64, baseline as f64);
    let baseline = simplified((columns.start..=columns.end).map(on_baseline), TOLERANCE / scale);
    let within_page = |points: Vec<Point>| {
        let clamp = |Point { x, y }| Point {
            x: x.round().clamp(0.0, page.width as f64),
            y: y.round().clamp(0.0, page.height as f64),
        };
        points.into_iter().map(clamp).collect()
    };
    let rotation = axes.direction.degrees();
    LayoutLine { outline: within_page(outline), baseline: within_page(baseline), rotation, ..LayoutLine::default() }
}

/// Moves the `expected` ends of a line outwards over the letters that they cut through, and inwards over blank paper.
fn inked_columns(ink: &[Option<Range<usize>>], expected: Range<usize>) -> Range<usize> {
    let has_ink = |&column: &usize| ink[column].is_some();
    let mut within = expected.clone().filter(has_ink);
    let Some(mut first) = within.next() else { return expected };
    let mut last = within.next_back().unwrap_or(first);
    while let Some(column) = (first.saturating_sub(MAX_GAP)..first).find(has_ink) {
        first = column;
    }
    while let Some(column) = (last + 1..ink.len().min(last + 1 + MAX_GAP)).rfind(has_ink) {
        last = column;
    }
    first..(last + 1).max(first + MAX_GAP).min(ink.len())
}

fn simplified(path: impl Iterator<Item = Point>, tolerance: f64) -> Vec<Point> {
    let path: Vec<Pixel<f64>> = path.map(|Point { x, y }| Pixel::new(x, y)).collect();
    approximate_polygon_dp(&path, tolerance, false).into_iter().map(|Pixel { x, y }| Point { x, y }).collect()
}
