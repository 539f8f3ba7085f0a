//! How far a run has come. Checkpoints store these fields under their names.

use serde::{Deserialize, Serialize};

/// About how many lines the running mean of the loss remembers.
const LOSS_MEMORY: f64 = 200.0;
/// An error rate is a clear improvement if it is under this share of the one before, and also lower by
/// [`IMPROVEMENT_POINTS`] percentage points.
const IMPROVEMENT_RATIO: f64 = 0.97;
const IMPROVEMENT_POINTS: f64 = 0.1;
/// Two equally good models may differ by this many times the square root of their errors, just by chance.
const CHANCE: f64 = 1.5;

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The number of lines that have been trained on.
    pub lines: u64,
    /// The number of updates that have been made.
    pub steps: u64,
    /// The time that has been spent, evaluation included.
    pub seconds: f64,
    /// The running mean of the CTC loss per character.
    pub loss: Option<f64>,
    /// The latest character error rate, with the number of lines that had been trained on by then.
    pub latest: Option<(f64, u64)>,
    /// The character error rate of the best model, in the same form.
    pub best: Option<(f64, u64)>,
    /// The learning rate of the latest update.
    #[serde(default)]
    pub rate: f32,
    /// The number of updates that were left out because their loss or gradient was not a number.
    #[serde(default)]
    pub refused: u64,
    /// The last error rate that was a clear improvement on the one stored here before it, in the same form as `latest`.
    #[serde(rename = "marked")]
    pub(crate) last_improvement: Option<(f64, u64)>,
    /// The character error rate before any training, if it has been measured.
    #[serde(default)]
    pub(crate) untrained_cer: Option<f64>,
    pub(crate) past_opening: bool,
    /// In a run without a budget, the numbers of lines at which the learning rate began to decay and will reach zero.
    pub(crate) decay: Option<(u64, u64)>,
}

impl Progress {
    /// Takes the loss per character of a batch of this many lines into the running mean.
    pub(crate) fn record_loss(&mut self, lines: usize, loss: f64) {
        let weight = (lines as f64 / LOSS_MEMORY).min(1.0);
        self.loss = match self.loss {
            Some(mean) => Some(mean + weight * (loss - mean)),
            None => Some(loss),
        };
    }

    /// Notes an error rate, and returns whether it is the best so far. In a tie the later model wins, because it has
    /// been trained for longer.
    pub(crate) fn record_evaluation(&mut self, cer: f64) -> bool {
        self.latest = Some((cer, self.lines));
        if self.lines == 0 {
            self.untrained_cer = Some(cer);
        }
        let is_improvement = match self.last_improvement {
            Some((before, _)) => cer < (IMPROVEMENT_RATIO * before).min(before - IMPROVEMENT_POINTS),
            None => true,
        };
        if is_improvement {
            self.last_improvement = self.latest;
        }
        let is_best = self.best.is_none_or(|(best, _)| cer <= best);
        if is_best {
            self.best = self.latest;
        }
        is_best
    }

    /// Makes the latest model the best one, unless it is clearly worse, or is worse than the run's starting model.
    /// Returns whether it did. `edits` is the number of its errors.
    ///
    /// This is for the end of a run. The lowest of many error rates on a few lines owes much to luck, and the weights
    /// from after the learning rate has decayed read other lines better.
    pub(crate) fn prefer_latest(&mut self, edits: usize) -> bool {
        let (Some((latest, _)), Some((best, _))) = (self.latest, self.best) else { return false };
        let extra_edits = edits as f64 * (1.0 - best / latest);
        let is_preferred =
            extra_edits <= CHANCE * (edits as f64).sqrt() && self.untrained_cer.is_none_or(|start| latest < start);
        if is_preferred {
            self.best = self.latest;
        }
        is_preferred
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The best CER after evaluations with these error rates on 10,000 characters, of which the first is the start's.
    fn best_at_the_end(rates: [f64; 3]) -> f64 {
        let mut progress = Progress::default();
        for cer in rates {
            progress.record_evaluation(cer);
            progress.lines += 1000;
        }
        progress.prefer_latest((100.0 * rates[2]) as usize);
        progress.best.unwrap().0
    }

    #[test]
    fn the_last_weights_win_unless_they_are_clearly_worse_or_worse_than_the_start() {
        assert_eq!(best_at_the_end([5.0, 1.0, 1.15]), 1.15);
        assert_eq!(best_at_the_end([5.0, 1.0, 1.2]), 1.0);
        assert_eq!(best_at_the_end([1.1, 1.0, 1.15]), 1.0);
    }
}
