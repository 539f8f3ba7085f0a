//! How sure an error rate is, and whether two models really differ, by a paired bootstrap over the lines.

use std::fmt;

use ocrtrain_train::Evaluation;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

const DRAWS: usize = 2000;
/// The draws beyond each end of a 95% interval.
const TAIL: usize = DRAWS / 40;

/// One model's result.
pub struct Score {
    pub name: String,
    pub evaluation: Evaluation,
    /// Of its CER.
    pub interval: [f64; 2],
    /// From the first model, for each of the others.
    pub difference: Option<Difference>,
}

/// In points of CER.
pub struct Difference {
    pub points: f64,
    pub interval: [f64; 2],
}

impl fmt::Display for Difference {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let verdict = match self.interval {
            [_, high] if high < 0.0 => "better",
            [low, _] if low > 0.0 => "worse",
            _ => "no clear difference",
        };
        write!(out, "{:+.2} ({:+.2} to {:+.2}): {verdict}", self.points, self.interval[0], self.interval[1])
    }
}

/// The CER of each of many sets that are drawn from these edits and lengths. As many lines get the same draws.
fn resample(lines: &[(usize, usize)]) -> Vec<f64> {
    let draw = |seed: usize| {
        let mut random = ChaCha8Rng::seed_from_u64(seed as u64);
        let drawn = lines.iter().map(|_| lines[random.random_range(0..lines.len())]);
        let (edits, characters) = drawn.fold((0, 0), |sum, line| (sum.0 + line.0, sum.1 + line.1));
        100.0 * edits as f64 / characters.max(1) as f64
    };
    (0..DRAWS).into_par_iter().map(draw).collect()
}

fn interval(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    [values[TAIL], values[DRAWS - 1 - TAIL]]
}

impl Score {
    /// Every model must have read the same lines.
    pub fn of_all(models: Vec<(String, Evaluation)>) -> Vec<Self> {
        let mut first: Option<(f64, Vec<f64>)> = None;
        let score = |(name, evaluation): (String, Evaluation)| {
            let (cer, draws) = (evaluation.errors.cer(), resample(evaluation.by_line()));
            let difference = first.as_ref().map(|(first_cer, first_draws)| Difference {
                points: cer - first_cer,
                interval: interval(draws.iter().zip(first_draws).map(|(ours, theirs)| ours - theirs)),
            });
            let score = Self { name, evaluation, interval: interval(draws.iter().copied()), difference };
            first.get_or_insert((cer, draws));
            score
        };
        models.into_iter().map(score).collect()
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
