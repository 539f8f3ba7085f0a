//! How sure an error rate is, and whether two models really differ, by a paired bootstrap over the lines.

use std::path::{Path, PathBuf};

use ocrtrain_recognise::Evaluation;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

const RESAMPLES: usize = 2000;
/// How many resamples lie beyond each end of a 95% interval.
const TAIL: usize = RESAMPLES / 40;

/// One model's result.
#[derive(Debug)]
#[non_exhaustive]
pub struct Score {
    /// The model, as it was named.
    pub model: PathBuf,
    /// Its error rates, confusions and worst lines.
    pub evaluation: Evaluation,
    /// The 95% confidence interval of its CER, in percent.
    pub interval: [f64; 2],
    /// How it differs from the first model. The first model itself has none.
    pub difference: Option<Difference>,
}

/// A model's CER minus that of the first model, in percentage points.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Difference {
    /// The difference on these lines.
    pub points: f64,
    /// Its 95% confidence interval. The difference is clear if this does not hold 0.
    pub interval: [f64; 2],
}

/// The CER of each of many sets of lines that are drawn with replacement. A line is its edits and its length.
///
/// The draws depend only on the number of lines, so the results for two models are paired.
fn resample(lines: &[(usize, usize)]) -> Vec<f64> {
    let cer_of_one_set = |seed: usize| {
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        let mut edits = 0;
        let mut characters = 0;
        for _ in 0..lines.len() {
            let (line_edits, line_length) = lines[random.random_range(0..lines.len())];
            edits += line_edits;
            characters += line_length;
        }
        100.0 * edits as f64 / characters.max(1) as f64
    };
    (0..RESAMPLES).into_par_iter().map(cer_of_one_set).collect()
}

fn interval(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    [values[TAIL], values[RESAMPLES - 1 - TAIL]]
}

impl Score {
    /// How many lines were read without any error.
    pub fn exact_lines(&self) -> usize {
        self.evaluation.by_line().iter().filter(|&&(edits, _)| edits == 0).count()
    }

    /// The share of lines that were read without any error, in percent.
    pub fn exact(&self) -> f64 {
        100.0 * self.exact_lines() as f64 / self.evaluation.lines.max(1) as f64
    }

    /// Every model must have read the same lines.
    pub(super) fn of_all<'a>(models: impl Iterator<Item = (&'a Path, Evaluation)>) -> Vec<Self> {
        let mut scores: Vec<Self> = Vec::new();
        let mut first_resamples = Vec::new();
        for (model, evaluation) in models {
            let resamples = resample(evaluation.by_line());
            let difference = scores.first().map(|first| Difference {
                points: evaluation.errors.cer() - first.evaluation.errors.cer(),
                interval: interval(resamples.iter().zip(&first_resamples).map(|(own, first)| own - first)),
            });
            let interval = interval(resamples.iter().copied());
            if scores.is_empty() {
                first_resamples = resamples;
            }
            scores.push(Self { model: model.into(), evaluation, interval, difference });
        }
        scores
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_that_of_the_normal_approximation() {
        // 0 or 2 edits in 50 characters: a mean of 2% and a deviation of 2%, so 1.96 * 2 / sqrt(400) on each side.
        let lines: Vec<_> = (0..400).map(|line| (line % 2 * 2, 50)).collect();
        let [low, high] = interval(resample(&lines).into_iter());
        assert!((low - 1.804).abs() < 0.02 && (high - 2.196).abs() < 0.02, "{low} {high}");
    }

    #[test]
    fn pairing_shows_a_difference_that_the_spread_between_lines_hides() {
        let model = |extra: usize| resample(&(0..100).map(|line| (line % 10 * 5 + extra, 50)).collect::<Vec<_>>());
        assert!(interval(model(0).into_iter())[1] > interval(model(1).into_iter())[0]);
        let [low, high] = interval(model(1).into_iter().zip(model(0)).map(|(worse, better)| worse - better));
        assert!((low - 2.0).abs() < 1e-9 && (high - 2.0).abs() < 1e-9);
    }
}
