//! Traces baselines through the network's maps.

use image::{GrayImage, Luma};
use imageproc::region_labelling::{Connectivity, connected_components};
use ocrtrain_layout::Point;

use crate::maps::{CELL, Channel, Maps, median};
use crate::text_line::TextLine;

/// A baseline runs through cells that are at least this likely to have one.
const WEAK: f64 = 0.2;
/// It counts only if some cell of it is this likely.
const STRONG: f64 = 0.6;
/// The likelihood of a line's end counts this much against that of a baseline.
const END_WEIGHT: f64 = 0.5;
/// Two pieces are one line if the gap between them is no more than this, in line heights, and has no end in it.
const MAX_GAP: f64 = 1.5;
/// Wide spaces look a little like ends, so an end in a gap counts only if it is this likely.
const SURE_END: f64 = 0.7;
/// Their baselines may differ by this much, in line heights.
const MAX_STEP: f64 = 0.3;
/// A ridge that starts this near above or below another, in line heights, marks the same line again.
const SAME_LINE: f64 = 0.45;
/// A baseline has a point about every so many line heights, and is smoothed over twice that.
const POINT_SPACING: f64 = 2.5;

/// A cell on a baseline.
#[derive(Clone, Copy)]
struct Crest {
    column: usize,
    row: usize,
    /// The row of the baseline, to a fraction.
    exact_row: f64,
    strength: f64,
}

/// The crests of a line, from left to right, with one for each column.
type Ridge = Vec<Crest>;

pub(crate) fn trace(maps: &Maps) -> Vec<TextLine> {
    let mut ridges = join(maps, ridges(maps));
    ridges.retain(|ridge| ridge.len() > 1 && ridge.iter().any(|crest| crest.strength >= STRONG));
    ridges.iter().map(|ridge| to_line(maps, ridge)).collect()
}

/// Groups the cells that `is_marked` chooses, and gives the columns and rows of each group that hangs together.
pub(crate) fn components(maps: &Maps, is_marked: impl Fn(usize, usize) -> bool) -> Vec<Vec<(usize, usize)>> {
    // The image is transposed, so that each group lists its cells column by column. It has a blank border, as a single
    // pixel cannot be labelled.
    let mark = |row: u32, column: u32| Luma([u8::from(is_marked(column as usize, row as usize))]);
    let marks = GrayImage::from_fn(maps.rows as u32 + 1, maps.columns as u32 + 1, mark);
    let mut groups = Vec::new();
    for (row, column, &Luma([label])) in connected_components(&marks, Connectivity::Eight, Luma([0])).enumerate_pixels()
    {
        if let Some(index) = (label as usize).checked_sub(1) {
            groups.resize(groups.len().max(index + 1), Vec::new());
            groups[index].push((column as usize, row as usize));
        }
    }
    groups
}

fn ridges(maps: &Maps) -> Vec<Ridge> {
    let baseline = |column, row| maps.cell(column, row).get(Channel::Baseline);
    let crest = |column: usize, row: usize| {
        let own = baseline(column, row);
        let strength = own - END_WEIGHT * maps.cell(column, row).get(Channel::End);
        if strength < WEAK {
            return None;
        }
        let [above, below] = [row.wrapping_sub(1), row + 1].map(|row| baseline(column, row));
        let exact_row = row as f64 + (below - above) / (above + own + below);
        (own >= above && own > below).then_some(Crest { column, row, exact_row, strength })
    };
    let to_ridge = |cells: Vec<(usize, usize)>| {
        let strongest = |in_column: &[(usize, usize)]| {
            in_column
                .iter()
                .filter_map(|&(column, row)| crest(column, row))
                .max_by(|a, b| a.strength.total_cmp(&b.strength))
        };
        cells.chunk_by(|a, b| a.0 == b.0).filter_map(strongest).collect()
    };
    components(maps, |column, row| crest(column, row).is_some()).into_iter().map(to_ridge).collect()
}

/// Bridges the gaps that wide spaces and faint words leave in a ridge.
fn join(maps: &Maps, mut ridges: Vec<Ridge>) -> Vec<Ridge> {
    ridges.sort_by_key(|ridge| ridge[0].column);
    let mut joined: Vec<Ridge> = Vec::new();
    for ridge in ridges {
        let first = ridge[0];
        let height = maps.cell(first.column, first.row).height() / CELL as f64;
        let step_to = |last: &Crest| (last.exact_row - first.exact_row).abs();
        let is_doubled = |before: &&mut Ridge| {
            let beside = before.get(before.partition_point(|crest| crest.column < first.column));
            beside.is_some_and(|crest| step_to(crest) <= SAME_LINE * height)
        };
        if let Some(before) = joined.iter_mut().find(is_doubled) {
            let end = before[before.len() - 1].column;
            before.extend(ridge.into_iter().filter(|crest| crest.column > end));
            continue;
        }
        let continues = |last: &Crest| {
            let has_end =
                |column| [last.row, first.row].iter().any(|&row| maps.cell(column, row).get(Channel::End) > SURE_END);
            last.column < first.column
                && (first.column - last.column) as f64 <= MAX_GAP * height
                && step_to(last) <= MAX_STEP * height
                && !(last.column..=first.column).any(has_end)
        };
        let candidates = joined.iter_mut().filter(|before| before.last().is_some_and(continues));
        match candidates.max_by_key(|before| before.len()) {
            Some(before) => before.extend(ridge),
            None => joined.push(ridge),
        }
    }
    joined
}

fn to_line(maps: &Maps, ridge: &Ridge) -> TextLine {
    let height_of = |side: usize| median(ridge.iter().map(|crest| maps.cell(crest.column, crest.row).heights()[side]));
    let [ascent, descent] = [0, 1].map(|side| height_of(side).unwrap_or(1.0));
    let spacing = POINT_SPACING * (ascent + descent) / CELL as f64;
    let (start, end) = (ridge[0].column as f64 - 0.5, ridge[ridge.len() - 1].column as f64 + 0.5);
    let segments = ((end - start) / spacing).round().max(1.0);
    let point = |index: usize| -> Point {
        let column = start + (end - start) * index as f64 / segments;
        maps.to_page(column, smoothed_row(ridge, column, 2.0 * spacing))
    };
    let baseline = (0..=segments as usize).map(point).collect();
    TextLine { baseline, ascent: ascent / maps.view.scale, descent: descent / maps.view.scale }
}

/// The row at `column` of a straight line that is fitted to the crests within `reach` of it.
fn smoothed_row(ridge: &Ridge, column: f64, reach: f64) -> f64 {
    /// This keeps a line of a letter or two level.
    const STIFFNESS: f64 = 4.0;
    let [mut weights, mut x, mut y, mut xx, mut xy] = [f64::MIN_POSITIVE, 0.0, 0.0, 0.0, 0.0];
    for crest in ridge {
        let distance = crest.column as f64 - column;
        let weight = crest.strength * (1.0 - distance.abs() / reach).max(0.0);
        weights += weight;
        x += weight * distance;
        y += weight * crest.exact_row;
        xx += weight * distance * distance;
        xy += weight * distance * crest.exact_row;
    }
    let [x, y, xx, xy] = [x, y, xx, xy].map(|sum| sum / weights);
    y - x * (xy - x * y) / (xx - x * x + STIFFNESS)
}
