//! Checks a line's image for faults that can be seen without reading it.

use ocrtrain_data::Line;
use ocrtrain_files::{Kind, Problem};
use ocrtrain_image::Image;

/// An image is sampled on a grid of at most this many rows.
const MAX_ROWS: usize = 96;
/// A line with fewer characters than this, such as `=` or `I`, can have any shape.
const MIN_CHARACTERS: usize = 4;
/// An image is taken to be inverted if more than this fraction of it, and of its top and bottom rows, is dark.
const MAX_DARK_FRACTION: f32 = 0.6;

/// Finds out whether an image is damaged, vertical or inverted, or holds several lines.
pub(crate) fn check(line: &Line) -> Option<Problem> {
    let image = match line.image() {
        Ok(image) => image,
        Err(problem) => return Some(problem),
    };
    let characters = line.text().chars().count();
    if characters >= MIN_CHARACTERS && image.height() > image.width() * 3 / 2 {
        return Some(Kind::Vertical.problem("the line looks vertical", "add --vertical, or rotate it to lie flat"));
    }

    let rows = binarise(&image);
    if is_mostly_dark(&rows) {
        let remedy = "invert it, or train with --polarity light or --polarity both";
        return Some(Kind::Inverted.problem("it looks like light text on a dark ground", remedy));
    }

    let lines = count_text_lines(&rows);
    if lines > 1 && characters >= lines * MIN_CHARACTERS {
        return Some(Kind::SeveralLines.problem(format!("the image seems to hold {lines} lines"), "crop it to one"));
    }
    None
}

/// Whether a line image looks like light text on a dark ground.
pub fn has_light_ink(image: &Image) -> bool {
    is_mostly_dark(&binarise(image))
}

fn is_mostly_dark(rows: &[Vec<bool>]) -> bool {
    let top_and_bottom = [&rows[0], &rows[rows.len() - 1]];
    dark_fraction(rows) > MAX_DARK_FRACTION && dark_fraction(top_and_bottom) > MAX_DARK_FRACTION
}

/// Samples an image row by row. A pixel is `true` if it is nearer to the darkest shades than to the lightest.
fn binarise(image: &Image) -> Vec<Vec<bool>> {
    let row_step = image.height().div_ceil(MAX_ROWS);
    let column_step = 2 * row_step;
    let row_bytes = image.pixels().len() / image.height();
    let channels = row_bytes / image.width();
    // In a colour image this is the green channel, which is nearest to the brightness.
    let channel = channels / 2;
    let sample = |row: &[u8]| row.iter().skip(channel).step_by(column_step * channels).copied().collect();
    let rows: Vec<Vec<u8>> = image.pixels().chunks_exact(row_bytes).step_by(row_step).map(sample).collect();

    let mut histogram = [0; 256];
    for &shade in rows.iter().flatten() {
        histogram[usize::from(shade)] += 1;
    }
    let threshold = (percentile(&histogram, 1) + percentile(&histogram, 99)) / 2;
    rows.iter().map(|row| row.iter().map(|&shade| usize::from(shade) < threshold).collect()).collect()
}

/// Returns the first shade at which more than `percent` of the pixels have been counted.
fn percentile(histogram: &[usize; 256], percent: usize) -> usize {
    let target = histogram.iter().sum::<usize>() * percent / 100;
    let mut counted = 0;
    for (shade, count) in histogram.iter().enumerate() {
        counted += count;
        if counted > target {
            return shade;
        }
    }
    0
}

fn dark_fraction<'a>(rows: impl IntoIterator<Item = &'a Vec<bool>>) -> f32 {
    let mut dark = 0;
    let mut all = 0;
    for row in rows {
        dark += row.iter().filter(|&&is_dark| is_dark).count();
        all += row.len();
    }
    dark as f32 / all as f32
}

/// A run of neighbouring rows that each cross many strokes.
struct Band {
    rows: usize,
    /// The number of changes between dark and light, over all of the rows.
    edges: usize,
}

/// Counts the bands that are nearly as tall and as full as the fullest. Slivers of neighbouring lines do not count.
fn count_text_lines(rows: &[Vec<bool>]) -> usize {
    let count_edges = |row: &Vec<bool>| row.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let edges_per_row: Vec<usize> = rows.iter().map(count_edges).collect();
    let most_edges = edges_per_row.iter().copied().max().unwrap_or(0);
    let is_text = |edges: usize| 6 * edges > most_edges;

    let mut bands = Vec::new();
    for run in edges_per_row.chunk_by(|&a, &b| is_text(a) == is_text(b)) {
        if is_text(run[0]) {
            bands.push(Band { rows: run.len(), edges: run.iter().sum() });
        }
    }
    let Some(fullest) = bands.iter().max_by_key(|band| band.edges) else { return 0 };
    bands.iter().filter(|band| 10 * band.rows >= 6 * fullest.rows && 10 * band.edges >= 4 * fullest.edges).count()
}
