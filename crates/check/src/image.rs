//! What can be seen in a line's image without reading it.

use ocrtrain_data::{Image, Kind, Line, Problem};

/// The pixels that are looked at form a grid of at most this many rows, and some more columns.
const ROWS: usize = 96;
/// With fewer characters, a line can have any shape: think of `=` or `I`.
const MIN_CHARACTERS: usize = 4;

pub(crate) fn look_at(line: &Line) -> Option<Problem> {
    let image = match line.image() {
        Ok(image) => image,
        Err(problem) => return Some(problem),
    };
    let characters = line.text().chars().count();
    if characters >= MIN_CHARACTERS && image.height() > image.width() * 3 / 2 {
        return Some(Kind::Vertical.problem("the line looks vertical", "add --vertical, or rotate it to lie flat"));
    }
    let dark = dark_pixels(&image);
    let share = |rows: &[&Vec<bool>]| {
        rows.iter().flat_map(|row| row.iter()).filter(|&&dark| dark).count() as f32
            / (rows.len() * rows[0].len()) as f32
    };
    if share(&dark.iter().collect::<Vec<_>>()) > 0.6 && share(&[&dark[0], &dark[dark.len() - 1]]) > 0.6 {
        return Some(Kind::Inverted.problem("it looks like light text on a dark ground", "invert it"));
    }
    let bands = text_bands(&dark);
    (bands > 1 && characters >= bands * MIN_CHARACTERS)
        .then(|| Kind::SeveralLines.problem(format!("the image seems to hold {bands} lines"), "crop it to one"))
}

/// Rows of whether each pixel is nearer to the image's darkest shades than to its lightest.
fn dark_pixels(image: &Image) -> Vec<Vec<bool>> {
    let (step, row_bytes) = (image.height().div_ceil(ROWS), image.pixels().len() / image.height());
    let channels = row_bytes / image.width();
    // Of a colour image this takes green, which is nearest to its brightness.
    let sample = |row: &[u8]| row.iter().skip(channels / 2).step_by(2 * step * channels).copied().collect::<Vec<u8>>();
    let rows: Vec<Vec<u8>> = image.pixels().chunks_exact(row_bytes).step_by(step).map(sample).collect();
    let mut counts = [0; 256];
    rows.iter().flatten().for_each(|&shade| counts[usize::from(shade)] += 1);
    let percentile = |percent: usize| {
        let mut left = (rows.len() * rows[0].len() * percent / 100) as isize;
        counts.iter().position(|&count| {
            left -= count;
            left < 0
        })
    };
    let middle = percentile(1).zip(percentile(99)).map_or(0, |(darkest, lightest)| (darkest + lightest) / 2);
    rows.iter().map(|row| row.iter().map(|&shade| usize::from(shade) < middle).collect()).collect()
}

/// The number of runs of rows that cross many strokes, not counting slivers of the lines above and below.
fn text_bands(dark: &[Vec<bool>]) -> usize {
    let strokes: Vec<usize> = dark.iter().map(|row| row.windows(2).filter(|pair| pair[0] != pair[1]).count()).collect();
    let most = strokes.iter().copied().max().unwrap_or(0);
    let is_text = |&count: &usize| 6 * count > most;
    let runs = strokes.chunk_by(|a, b| is_text(a) == is_text(b)).filter(|run| is_text(&run[0]));
    let bands: Vec<(usize, usize)> = runs.map(|run| (run.len(), run.iter().sum())).collect();
    let (rows, total) = bands.iter().copied().max_by_key(|band| band.1).unwrap_or_default();
    bands.iter().filter(|band| 10 * band.0 >= 6 * rows && 10 * band.1 >= 4 * total).count()
}
