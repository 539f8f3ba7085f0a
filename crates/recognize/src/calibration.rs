//! Turns the probability that a network gives to a reading into the chance that the reading is exactly right.

use ocrtrain_files::Problem;
use serde::{Deserialize, Serialize};

use crate::versioned;

const KIND: &str = "calibration";
/// The odds of a reading are taken to be no better than e to this power, as the network computes in floats.
const MAX_LOG_ODDS: f64 = 14.0;
/// How firmly a fit holds to no change at all. It is worth about ten lines.
const PRIOR: f64 = 2.0;

/// A straight line from the network's log odds to the true ones (Platt, 1999).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    slope: f64,
    offset: f64,
}

impl Default for Calibration {
    fn default() -> Self {
        Self { slope: 1.0, offset: 0.0 }
    }
}

fn log_odds(probability: f64) -> f64 {
    (probability / (1.0 - probability)).ln().min(MAX_LOG_ODDS)
}

impl Calibration {
    /// Fits the probabilities of some readings, each with whether it was right.
    ///
    /// A fit never makes a sure reading surer, as held-out lines are more like the training lines than others will be.
    pub fn fit(readings: &[(f64, bool)]) -> Self {
        let points: Vec<(f64, bool)> = readings
            .iter()
            .map(|&(probability, is_right)| (log_odds(probability).max(-MAX_LOG_ODDS), is_right))
            .collect();
        let cost = |candidate: &Self| {
            let surprise = |&(odds, is_right): &(f64, bool)| {
                let odds = candidate.slope * odds + candidate.offset;
                (if is_right { -odds } else { odds }).exp().ln_1p()
            };
            points.iter().map(surprise).sum::<f64>()
                + PRIOR * ((candidate.slope - 1.0).powi(2) + candidate.offset.powi(2) / 4.0)
        };
        let grid = (4..=20).flat_map(|slope| {
            (-30..=5).map(move |offset| Self { slope: f64::from(slope) / 20.0, offset: f64::from(offset) / 10.0 })
        });
        let cautious = grid.filter(|candidate| candidate.apply(0.9) <= 0.9 + 1e-9);
        cautious
            .map(|candidate| (cost(&candidate), candidate))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map_or_else(Self::default, |(_, best)| best)
    }

    pub(crate) fn apply(self, probability: f64) -> f64 {
        1.0 / (1.0 + (-self.slope * log_odds(probability) - self.offset).exp())
    }

    /// Reads its file.
    pub fn from_json(text: &str) -> Result<Self, Problem> {
        versioned::from_json(text, KIND)
    }

    /// Writes its file.
    pub fn to_json(self) -> String {
        versioned::to_json(&self, KIND)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_that_is_too_sure_gets_the_share_that_it_was_right() {
        let readings = |probability: f64, right: usize| (0..200).map(move |line| (probability, line < right));
        let fit = Calibration::fit(&readings(0.99, 160).chain(readings(0.6, 70)).collect::<Vec<_>>());
        assert!((fit.apply(0.99) - 0.8).abs() < 0.03 && (fit.apply(0.6) - 0.35).abs() < 0.03, "{fit:?}");
        assert_eq!(Calibration::fit(&[]), Calibration::default());
        assert_eq!(fit.apply(0.0), 0.0);
    }
}
