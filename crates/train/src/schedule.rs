//! What each step of a run does, when it evaluates, and when it stops.
//!
//! A new network first emits only blanks, and leaving that plateau takes many updates rather than many lines. So a run
//! from scratch opens with small batches of plain lines. Once the loss has fallen, it turns to larger batches with
//! augmentation and dropout. The learning rate warms up, is held, and falls linearly over the end of the budget.

use ocrtrain_nn::Dropout;
use ocrtrain_nn::kernels::AdamW;

use crate::batch::Round;
use crate::budget::{Budget, StopReason};
use crate::progress::Progress;
use crate::recipe::{Augment, Recipe};

/// A round has up to this many batches, and fewer if they would have more than [`ROUND_LINES`] lines.
const ROUND_BATCHES: usize = 8;
const ROUND_LINES: usize = 256;
/// The loss per character, in nats, below which the opening ends. On the plateau it is above 3.
const OPENING_LOSS: f64 = 0.6;
/// On handwriting and photographs, a network reaches that only by learning its lines by heart.
const RESTYLED_OPENING_LOSS: f64 = 1.8;
/// Without a budget, a network has this many lines in which to leave the plateau.
const OPENING_PATIENCE: u64 = 20_000;
const WARM_UP_STEPS: f32 = 20.0;
/// The share of a budget over which the learning rate falls.
const DECAY_SHARE: f64 = 0.6;

/// The decisions of a run. Each depends only on these fields and on the run's [`Progress`].
pub(crate) struct Schedule {
    pub recipe: Recipe,
    pub budget: Budget,
    pub epoch_lines: u64,
    /// The number of lines between evaluations.
    pub evaluation_interval: u64,
}

/// A number of lines at which a run ends.
#[derive(Clone, Copy)]
struct LineLimit {
    lines: u64,
    reason: StopReason,
}

impl Schedule {
    fn is_opening(&self, progress: &Progress) -> bool {
        self.recipe.from_scratch && !progress.past_opening
    }

    /// The one of a recipe's two values that applies now.
    fn for_phase<T>(&self, progress: &Progress, [during_opening, afterwards]: [T; 2]) -> T {
        if self.is_opening(progress) { during_opening } else { afterwards }
    }

    /// Whether lines are distorted and dropout is applied now.
    fn is_augmenting(&self, progress: &Progress) -> bool {
        match self.recipe.augment {
            Augment::Always => true,
            Augment::Never => false,
            Augment::Auto => {
                let is_short = self.recipe.from_scratch && self.budget.is_short(self.epoch_lines);
                !self.is_opening(progress) && !is_short
            }
        }
    }

    pub fn dropout(&self, progress: &Progress) -> Dropout {
        if self.is_augmenting(progress) {
            Dropout { between: self.recipe.dropout / 2.0, last: self.recipe.dropout }
        } else {
            Dropout::default()
        }
    }

    /// The lines to train on next. They end at `pause_at` lines or before.
    pub fn next_round(&self, progress: &Progress, pause_at: u64) -> Round {
        let batch_size = self.for_phase(progress, self.recipe.batch_sizes);
        let batches = (ROUND_LINES / batch_size).clamp(1, ROUND_BATCHES);
        let mut end = pause_at.min(progress.lines + (batches * batch_size) as u64);
        if let Some(limit) = self.line_limit(progress) {
            end = end.min(limit.lines);
        }
        let distortion = if self.is_augmenting(progress) { self.recipe.distortion } else { 0.0 };
        let splicing = if self.is_augmenting(progress) { self.recipe.splicing } else { 0.0 };
        Round {
            positions: progress.lines..end,
            batch_size,
            distortion,
            has_uneven_ink: self.recipe.uneven_ink,
            restyles: self.recipe.restyling,
            splicing,
            is_opening: self.is_opening(progress),
        }
    }

    /// The update for the next batch, whose lines have this many labels in all.
    pub fn update(&self, progress: &Progress, labels: usize) -> AdamW {
        let step = progress.steps + 1;
        let peak_rate = self.for_phase(progress, self.recipe.learning_rates);
        let warm_up = (step as f32 / WARM_UP_STEPS).min(1.0);
        AdamW {
            step,
            rate: peak_rate * warm_up * self.decay_factor(progress) as f32,
            beta1: 0.9,
            beta2: 0.98,
            epsilon: 1e-8,
            // Weight decay applies to all weights alike, and would shrink the frozen ones.
            weight_decay: if self.recipe.frozen_layers == 0 { self.recipe.weight_decay } else { 0.0 },
            gradient_scale: 1.0 / labels as f32,
            max_norm: 1.0,
        }
    }

    /// The share of its peak that the learning rate has now.
    fn decay_factor(&self, progress: &Progress) -> f64 {
        let factor = if let Some((start, end)) = self.decay_without_budget(progress) {
            end.saturating_sub(progress.lines) as f64 / end.saturating_sub(start).max(1) as f64
        } else if let Some(done) = self.share_done(progress) {
            (1.0 - done) / DECAY_SHARE
        } else {
            1.0
        };
        factor.clamp(0.0, 1.0)
    }

    /// The start and the end of a decay that the run has begun by itself. A budget that is given later overrides it.
    fn decay_without_budget(&self, progress: &Progress) -> Option<(u64, u64)> {
        if self.budget.is_unlimited() { progress.decay } else { None }
    }

    /// The nearest limit on the number of lines, if there is any.
    fn line_limit(&self, progress: &Progress) -> Option<LineLimit> {
        if let Some((_, end)) = self.decay_without_budget(progress) {
            return Some(LineLimit { lines: end, reason: StopReason::NoImprovement });
        }
        let of_lines = self.budget.lines.map(|lines| LineLimit { lines, reason: StopReason::MaxLines });
        let of_epochs = self
            .budget
            .epochs
            .map(|epochs| LineLimit { lines: epochs.saturating_mul(self.epoch_lines), reason: StopReason::Epochs });
        [of_lines, of_epochs].into_iter().flatten().min_by_key(|limit| limit.lines)
    }

    /// How much of the run is done, from 0 to 1, if its end is known.
    pub fn share_done(&self, progress: &Progress) -> Option<f64> {
        let of_lines = self.line_limit(progress).map(|limit| progress.lines as f64 / limit.lines.max(1) as f64);
        let of_time = self.budget.seconds.map(|seconds| progress.seconds / seconds);
        let largest = [of_lines, of_time].into_iter().flatten().reduce(f64::max)?;
        Some(largest.min(1.0))
    }

    /// The limit that the run has reached, if any.
    pub fn stop_reason(&self, progress: &Progress) -> Option<StopReason> {
        if let Some(limit) = self.line_limit(progress)
            && progress.lines >= limit.lines
        {
            return Some(limit.reason);
        }
        if self.budget.seconds.is_some_and(|seconds| progress.seconds >= seconds) {
            return Some(StopReason::MaxTime);
        }
        None
    }

    /// A run is evaluated at intervals, and once more when it reaches a limit.
    pub fn is_evaluation_due(&self, progress: &Progress) -> bool {
        let is_ending = self.stop_reason(progress).is_some();
        match progress.latest {
            Some((_, evaluated_at)) if is_ending => progress.lines > evaluated_at,
            Some((_, evaluated_at)) => progress.lines >= evaluated_at + self.evaluation_interval,
            // A trained model is evaluated before it is changed, because it may stay the best.
            None => is_ending || !self.recipe.from_scratch || progress.lines >= self.evaluation_interval,
        }
    }

    /// Ends the opening if the loss has fallen far enough. Returns whether it did so just now.
    pub fn end_opening(&self, progress: &mut Progress) -> bool {
        let limit = if self.recipe.restyling { RESTYLED_OPENING_LOSS } else { OPENING_LOSS };
        let ends = self.is_opening(progress) && progress.loss.is_some_and(|loss| loss < limit);
        if ends {
            progress.past_opening = true;
        }
        ends
    }

    /// Starts the decay of a run without a budget if its error has stopped falling. Returns whether it did so just now.
    pub fn start_decay(&self, progress: &mut Progress) -> bool {
        if !self.budget.is_unlimited() || progress.decay.is_some() {
            return false;
        }
        let patience = if self.is_opening(progress) {
            OPENING_PATIENCE
        } else {
            (3 * self.evaluation_interval).max(progress.lines / 4)
        };
        let has_stalled = progress.last_improvement.is_some_and(|(_, lines)| progress.lines >= lines + patience);
        if has_stalled {
            progress.decay = Some((progress.lines, progress.lines + progress.lines.div_ceil(3)));
        }
        has_stalled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fine_tuning(budget: Budget) -> Schedule {
        Schedule { recipe: Recipe::new(false, 2), budget, epoch_lines: 500, evaluation_interval: 1000 }
    }

    /// The learning rate after the warm-up and this many lines, as a share of its peak.
    fn rate(schedule: &Schedule, progress: Progress, lines: u64) -> f32 {
        schedule.update(&Progress { lines, steps: 100, ..progress }, 1).rate / schedule.recipe.learning_rates[1]
    }

    #[test]
    fn the_rate_falls_to_zero_over_the_nearest_limit() {
        let schedule = fine_tuning(Budget { lines: Some(5000), epochs: Some(2), seconds: Some(100.0) });
        let start = Progress::default();
        assert_eq!([0, 400, 700, 1000].map(|lines| rate(&schedule, start, lines)), [1.0, 1.0, 0.5, 0.0]);
        assert_eq!(rate(&schedule, Progress { seconds: 70.0, ..start }, 10), 0.5);
        assert_eq!(schedule.stop_reason(&Progress { lines: 999, ..start }), None);
        assert_eq!(schedule.stop_reason(&Progress { lines: 1000, ..start }), Some(StopReason::Epochs));
        assert_eq!(schedule.stop_reason(&Progress { seconds: 100.0, ..start }), Some(StopReason::MaxTime));
    }

    #[test]
    fn a_new_network_is_spared_augmentation_on_a_short_budget() {
        let is_augmented = |recipe, lines| {
            let schedule = Schedule { recipe, ..fine_tuning(Budget { lines, ..Budget::default() }) };
            schedule.is_augmenting(&Progress { past_opening: true, ..Progress::default() })
        };
        let from_scratch = Recipe::new(true, 2);
        let continued = Recipe::new(false, 2);
        assert!(!is_augmented(from_scratch, Some(2999)));
        assert!(is_augmented(from_scratch, Some(3000)));
        assert!(is_augmented(from_scratch, None));
        assert!(is_augmented(continued, Some(100)));
    }

    #[test]
    fn without_a_budget_the_rate_holds_until_the_error_stalls() {
        let schedule = fine_tuning(Budget::default());
        let mut progress = Progress::default();
        for (cer, starts) in [(9.0, false), (6.0, false), (5.0, false), (4.95, false), (5.2, false), (5.1, true)] {
            progress.lines += 1000;
            progress.record_evaluation(cer);
            assert_eq!(schedule.start_decay(&mut progress), starts);
        }
        assert_eq!(progress.best, Some((4.95, 4000)));
        assert_eq!([6000, 7000, 8000].map(|lines| rate(&schedule, progress, lines)), [1.0, 0.5, 0.0]);
        assert_eq!(schedule.stop_reason(&Progress { lines: 8000, ..progress }), Some(StopReason::NoImprovement));
    }
}
