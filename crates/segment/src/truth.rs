//! A page whose lines somebody has marked, in the form that a line finder learns from.

use ocrtrain_files::{Kind, Problem};
use ocrtrain_image::Image;
use ocrtrain_layout::{LayoutLine, PageLayout, Point, crossings};
use ocrtrain_text::is_right_to_left;

use crate::maps::{LINE_HEIGHT, median, weighted_median};
use crate::pyramid::Pyramid;
use crate::text_line::TextLine;

/// A line's heights are measured at this many places.
const SAMPLES: u8 = 15;
/// The pixels are kept for up to this many times the scale that the network works at.
const MAX_MAGNIFICATION: f64 = 1.4;

pub(crate) struct TrueLine {
    pub shape: TextLine,
    /// It is `None` if the line has no letters to tell by.
    pub is_right_to_left: Option<bool>,
}

/// A page with its true lines.
pub struct TruePage {
    /// What messages call it.
    pub name: String,
    /// A hash of its pixels and its lines.
    pub fingerprint: u64,
    /// The lines that cannot be used, by their numbers from 1.
    pub skipped: Vec<(u32, Problem)>,
    pub(crate) pyramid: Pyramid,
    pub(crate) lines: Vec<TrueLine>,
    pub(crate) line_height: f64,
}

impl TruePage {
    /// Takes the baselines and the outlines of `layout`, whose text may be missing.
    pub fn new(name: String, image: &Image, layout: &PageLayout) -> Result<Self, Problem> {
        let layout = layout.in_pixels_of((image.width(), image.height()))?;
        let mut lines = Vec::new();
        let mut skipped = Vec::new();
        for (number, line) in (1..).zip(&layout.lines) {
            let has_letters = line.text.contains(char::is_alphabetic);
            match shape_of(line) {
                Some(shape) => {
                    lines.push(TrueLine { shape, is_right_to_left: has_letters.then(|| is_right_to_left(&line.text)) })
                }
                None => {
                    skipped.push((number, Problem::new("it has no outline with a length and a height; draw it again")))
                }
            }
        }
        let line_height = weighted_median(lines.iter().map(|line| (line.shape.height(), line.shape.length())))
            .ok_or_else(|| Kind::Empty.problem("it has no line with an outline", "mark its lines, or leave it out"))?;
        let mut pyramid = Pyramid::new(image);
        pyramid.limit_scale(MAX_MAGNIFICATION * LINE_HEIGHT / line_height);

        let mut hasher = crc32fast::Hasher::new();
        for TrueLine { shape, .. } in &lines {
            let numbers =
                shape.baseline.iter().flat_map(|point| [point.x, point.y]).chain([shape.ascent, shape.descent]);
            numbers.for_each(|number| hasher.update(&(number.round() as i64).to_le_bytes()));
        }
        let fingerprint = image.fingerprint() ^ u64::from(hasher.finalize());
        Ok(Self { name, fingerprint, skipped, pyramid, lines, line_height })
    }

    /// The number of its lines.
    pub fn lines(&self) -> usize {
        self.lines.len()
    }
}

pub(crate) fn shape_of(line: &LayoutLine) -> Option<TextLine> {
    let mut line = line.clone();
    line.complete_baseline();
    let direction = line.heading(&line.outline, &line.baseline).direction;
    let flat: Vec<Point> = line.outline.iter().map(|point| point.to_line(direction)).collect();
    let mut baseline = Some(line.baseline).filter(|baseline| baseline.len() > 1)?;
    baseline.sort_by(|a, b| a.to_line(direction).x.total_cmp(&b.to_line(direction).x));

    let mut shape = TextLine { baseline, ascent: 0.0, descent: 0.0 };
    let axes = shape.axes();
    let transposed: Vec<Point> = flat.iter().map(|point| Point { x: point.y, y: point.x }).collect();
    let heights_at = |sample: u8| {
        let x = axes.start + (axes.end - axes.start) * (f64::from(sample) + 0.5) / f64::from(SAMPLES);
        let on_baseline = axes.to_page(x, 0.0).to_line(direction);
        let edges = crossings(&transposed, on_baseline.x);
        Some((on_baseline.y - edges.first()?, edges.last()? - on_baseline.y))
    };
    let (ascents, descents): (Vec<f64>, Vec<f64>) = (0..SAMPLES).filter_map(heights_at).unzip();
    let (ascent, descent) = (median(ascents)?, median(descents)?);
    // A baseline may have been drawn at the very edge of its outline.
    let least = 0.05 * (ascent + descent);
    (shape.ascent, shape.descent) = (ascent.max(least), descent.max(least));
    (shape.length() >= 1.0 && ascent + descent >= 1.0).then_some(shape)
}
