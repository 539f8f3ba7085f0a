//! How sure an error rate is, and whether two models really differ.
//!
//! Errors come in bunches: a smudged line has many, and so has a faint page. So the variance is taken from the spread
//! among the lines, and also among their pages if there are enough, and the wider of the two intervals counts.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use serde::Serialize;

/// With fewer lines than this, one bad line can double an error rate.
pub const ENOUGH_LINES: usize = 30;
/// With fewer lines than this, no difference is called clear.
const ENOUGH_TO_COMPARE: usize = 10;
/// The spread among fewer pages than this says nothing.
const ENOUGH_PAGES: usize = 4;

/// The errors of one line.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LineErrors {
    pub edits: f64,
    pub length: f64,
    /// A hash of its page, if that is known.
    pub page: Option<u64>,
}

/// A model's CER minus that of another on the same lines, in percentage points.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Difference {
    /// The difference on these lines.
    pub points: f64,
    /// Its 95% confidence interval. The difference is clear if this does not hold 0.
    pub interval: [f64; 2],
    /// Whether there are too few lines to tell, whatever the interval is.
    pub too_few_lines: bool,
}

/// The 95% interval of a CER of `edits` in `length` characters, in percent.
///
/// It is the score interval of a count whose variance is a multiple of its mean. That is never below 0, is wider above
/// than below, and has a width even if there is no error.
pub(crate) fn of_rate(lines: &[LineErrors], edits: f64, length: f64) -> [f64; 2] {
    let spread =
        groupings(lines).map(|units| t_quantile(units.len()).powi(2) * (variance(&units) / edits.max(1.0)).max(1.0));
    let spread = spread.fold(0.0, f64::max);
    let half_width = (spread * edits + spread * spread / 4.0).sqrt();
    let [low, high] = [-half_width, half_width].map(|offset| 100.0 * (edits + spread / 2.0 + offset) / length.max(1.0));
    [low.max(0.0), high.min(100.0f64.max(200.0 * edits / length.max(1.0)))]
}

/// Pairs the lines, so that what makes a line hard for both models does not widen the interval.
pub(crate) fn of_difference(own: &[LineErrors], other: &[LineErrors], points: f64) -> Difference {
    let lines: Vec<_> =
        own.iter().zip(other).map(|(own, other)| LineErrors { edits: own.edits - other.edits, ..*own }).collect();
    // Lines that happen to differ alike are no proof that all would, so each edit counts as a chance event at least.
    let least_variance: f64 = lines.iter().map(|line| line.edits.abs()).sum();
    let half_widths =
        groupings(&lines).map(|units| t_quantile(units.len()) * variance(&units).max(least_variance).sqrt());
    let half_width =
        100.0 * half_widths.fold(0.0, f64::max) / lines.iter().map(|line| line.length).sum::<f64>().max(1.0);
    Difference {
        points,
        interval: [points - half_width, points + half_width],
        too_few_lines: lines.len() < ENOUGH_TO_COMPARE,
    }
}

/// The edits and the length of each line, and then those of each page if that is possible.
fn groupings(lines: &[LineErrors]) -> impl Iterator<Item = Vec<[f64; 2]>> {
    let mut pages = BTreeMap::<Option<u64>, [f64; 2]>::new();
    for line in lines {
        let [edits, length] = pages.entry(line.page).or_default();
        *edits += line.edits;
        *length += line.length;
    }
    let has_pages = pages.len() >= ENOUGH_PAGES && !pages.contains_key(&None);
    let by_line = lines.iter().map(|line| [line.edits, line.length]).collect();
    std::iter::once(by_line).chain(has_pages.then(|| pages.into_values().collect()))
}

/// The variance of the sum of the edits, for a given sum of the lengths.
fn variance(units: &[[f64; 2]]) -> f64 {
    let [edits, length] = [0, 1].map(|part| units.iter().map(|unit| unit[part]).sum::<f64>());
    let squares: f64 =
        units.iter().map(|[own_edits, own_length]| (own_edits - own_length * edits / length.max(1.0)).powi(2)).sum();
    squares * units.len() as f64 / (units.len() as f64 - 1.0).max(1.0)
}

/// The 97.5% quantile of Student's t for a sample of this size. The series is within 0.4% of it.
fn t_quantile(size: usize) -> f64 {
    match size {
        ..=2 => 12.71,
        3 => 4.30,
        4 => 3.18,
        _ => {
            let degrees = size as f64 - 1.0;
            1.96 + 2.36 / degrees + 3.5 / degrees.powi(2)
        }
    }
}

/// Such as `+0.40 (+0.10 to +0.70): worse`.
impl Display for Difference {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.too_few_lines {
            return write!(out, "{:+.2}: too few lines to tell", self.points);
        }
        let [low, high] = self.interval;
        let judgement = if high < 0.0 {
            "better"
        } else if low > 0.0 {
            "worse"
        } else {
            "no clear difference"
        };
        write!(out, "{:+.2} ({low:+.2} to {high:+.2}): {judgement}", self.points)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(edits: impl IntoIterator<Item = usize>) -> Vec<LineErrors> {
        edits.into_iter().map(|edits| LineErrors { edits: edits as f64, length: 50.0, page: None }).collect()
    }

    fn interval(lines: &[LineErrors]) -> [f64; 2] {
        of_rate(lines, lines.iter().map(|line| line.edits).sum(), 50.0 * lines.len() as f64)
    }

    #[test]
    fn many_lines_give_the_normal_approximation() {
        // 0 or 2 edits in 50 characters: a mean of 2% and a deviation of 2%, so 1.96 * 2 / sqrt(400) on each side.
        let [low, high] = interval(&lines((0..400).map(|line| line % 2 * 2)));
        assert!((low - 1.804).abs() < 0.02 && (high - 2.196).abs() < 0.02, "{low} {high}");
    }

    #[test]
    fn a_few_lines_give_an_interval_that_holds_the_truth() {
        let population = [0, 0, 0, 1, 1, 2, 2, 3, 6, 15];
        let holds = |draw: usize| {
            let [low, high] = interval(&lines([draw % 10, draw / 10 % 10, draw / 100].map(|index| population[index])));
            (low..=high).contains(&6.0)
        };
        assert!((0..1000).filter(|&draw| holds(draw)).count() >= 950);
    }

    #[test]
    fn pages_that_differ_widen_the_interval() {
        let mut by_page = lines((0..100).map(|line| line / 20));
        let [low, high] = interval(&by_page);
        for line in &mut by_page {
            line.page = Some(line.edits as u64);
        }
        let [paged_low, paged_high] = interval(&by_page);
        assert!(paged_high - paged_low > 3.0 * (high - low));
    }

    #[test]
    fn pairing_shows_a_difference_that_the_spread_between_lines_hides() {
        let model = |extra: usize| lines((0..100).map(|line| line % 10 * 5 + extra));
        assert!(interval(&model(0))[1] > interval(&model(1))[0]);
        let difference = of_difference(&model(1), &model(0), 2.0);
        assert!(difference.interval[0] > 1.5 && !difference.too_few_lines);
        assert!(of_difference(&model(1)[..1], &model(0)[..1], 2.0).too_few_lines);
    }
}
