//! What each step does, and when to stop.
//!
//! A new network first emits only blanks, and leaving that plateau takes many updates rather than many lines. So a run
//! from scratch opens with small, plain batches, and turns to larger ones with augmentation and dropout once the loss
//! has fallen. The rate is held, then falls linearly over the end of the budget.

use ocrtrain_nn::{Dropout, kernels::AdamW};
use serde::{Deserialize, Serialize};

const OPENING_BATCH: usize = 4;
const MAIN_BATCH: usize = 8;
const OPENING_RATE: f32 = 0.004;
const MAIN_RATE: f32 = 0.005;
const CONTINUING_RATE: f32 = 0.002;
/// The loss for each character, in nats, below which the opening ends. The plateau is above 3.
const OPENING_LOSS: f64 = 0.6;
const DROPOUT: f32 = 0.2;
const DISTORTION: f32 = 1.0;
const WEIGHT_DECAY: f32 = 0.02;
const WARM_UP_STEPS: f32 = 20.0;
/// The share of a budget over which the rate falls.
const DECAY_SHARE: f64 = 0.6;
/// How many lines the running mean of the loss remembers.
const LOSS_MEMORY: f64 = 200.0;
/// A budget is short if it is under both of these.
const SHORT_LINES: u64 = 15_000;
const SHORT_EPOCHS: u64 = 6;
/// Without a budget, a network gets this many lines to leave the plateau.
const OPENING_PATIENCE: u64 = 20_000;

/// When training lines are distorted and dropout is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Augment {
    /// Once the network has begun to read, unless it is new and the budget [is short](Budget::is_short).
    Auto,
    /// From the first line.
    Always,
    /// Not at all.
    Never,
}

/// The choices that stay fixed for the whole of a run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recipe {
    /// Decides every random draw.
    pub seed: u64,
    /// Lines in an update: during the opening, and after it.
    pub batch_sizes: [usize; 2],
    /// The learning rate before it decays: during the opening, and after it.
    pub learning_rates: [f32; 2],
    /// When lines are distorted.
    pub augment: Augment,
    /// Whether the weights start untrained, so that there is an opening.
    pub from_scratch: bool,
    /// The share of values that is dropped before the output layer. Between LSTMs it is half of this.
    pub dropout: f32,
    /// The strength of augmentation.
    pub distortion: f32,
    /// How many of the first layers are not trained.
    pub frozen_layers: usize,
}

impl Recipe {
    /// The defaults for a device with this many lanes, each of which needs a line to work on.
    pub fn new(from_scratch: bool, lanes: usize) -> Self {
        let batch_sizes = [OPENING_BATCH, MAIN_BATCH.max(lanes)];
        let learning_rates = if from_scratch { [OPENING_RATE, MAIN_RATE] } else { [CONTINUING_RATE; 2] };
        Self {
            seed: 0,
            batch_sizes,
            learning_rates,
            augment: Augment::Auto,
            from_scratch,
            dropout: DROPOUT,
            distortion: DISTORTION,
            frozen_layers: 0,
        }
    }
}

/// How long to train. The first limit to be reached ends the run. With none, it ends when the error stops falling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Budget {
    /// Lines trained on.
    pub lines: Option<u64>,
    /// Passes over the training lines.
    pub epochs: Option<u64>,
    /// Time spent training.
    pub seconds: Option<f64>,
}

impl Budget {
    /// Whether a new network would still be far from fitting its lines at the end, so that augmentation only slows it.
    pub fn is_short(&self, epoch_lines: u64) -> bool {
        let limits = self.lines.into_iter().chain(self.epochs.map(|epochs| epochs.saturating_mul(epoch_lines)));
        limits.min().is_some_and(|lines| lines < SHORT_LINES.min(SHORT_EPOCHS.saturating_mul(epoch_lines)))
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The budget of lines was used.
    MaxLines,
    /// The budget of epochs was used.
    Epochs,
    /// The budget of time was used.
    MaxTime,
    /// There was no budget, and the error had stopped falling.
    NoImprovement,
    /// The error was as low as it was asked to be.
    TargetReached,
    /// It was told to stop, and can be resumed.
    Interrupted,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// Lines trained on.
    pub lines: u64,
    /// Updates made.
    pub steps: u64,
    /// Time spent, evaluation included.
    pub seconds: f64,
    /// The recent CTC loss for each character.
    pub loss: Option<f64>,
    /// The latest character error rate, with the number of lines trained on by then.
    pub latest: Option<(f64, u64)>,
    /// The lowest, likewise.
    pub best: Option<(f64, u64)>,
    /// The learning rate of the latest update.
    #[serde(default)]
    pub rate: f32,
    /// Updates that were left out, as their loss or gradient was not a number.
    #[serde(default)]
    pub refused: u64,
    /// The last that was clearly lower than the one marked before it.
    pub(crate) marked: Option<(f64, u64)>,
    pub(crate) past_opening: bool,
    /// Without a budget: the lines at which the decay began and at which it ends.
    pub(crate) decay: Option<(u64, u64)>,
}

impl Progress {
    pub(crate) fn record_loss(&mut self, lines: usize, loss: f64) {
        let share = (lines as f64 / LOSS_MEMORY).min(1.0);
        self.loss = Some(self.loss.map_or(loss, |mean| mean + share * (loss - mean)));
    }

    /// Returns whether this is the best so far. Of equals, the later has trained more and wins.
    pub(crate) fn record_evaluation(&mut self, cer: f64) -> bool {
        self.latest = Some((cer, self.lines));
        if self.marked.is_none_or(|(marked, _)| cer < (0.97 * marked).min(marked - 0.1)) {
            self.marked = self.latest;
        }
        let is_best = self.best.is_none_or(|(best, _)| cer <= best);
        if is_best {
            self.best = self.latest;
        }
        is_best
    }
}

pub(crate) struct Schedule {
    pub recipe: Recipe,
    pub budget: Budget,
    pub epoch_lines: u64,
    /// Lines between evaluations.
    pub interval: u64,
}

impl Schedule {
    pub fn is_opening(&self, progress: &Progress) -> bool {
        self.recipe.from_scratch && !progress.past_opening
    }

    pub fn batch_size(&self, progress: &Progress) -> usize {
        self.recipe.batch_sizes[usize::from(!self.is_opening(progress))]
    }

    /// The dropout, if lines are to be augmented.
    pub fn regularisation(&self, progress: &Progress) -> Option<Dropout> {
        let is_short = self.recipe.from_scratch && self.budget.is_short(self.epoch_lines);
        let auto = self.recipe.augment == Augment::Auto && !self.is_opening(progress) && !is_short;
        (auto || self.recipe.augment == Augment::Always)
            .then_some(Dropout { between: self.recipe.dropout / 2.0, last: self.recipe.dropout })
    }

    /// The update for a batch with this many labels in all.
    pub fn update(&self, progress: &Progress, labels: usize) -> AdamW {
        let decay = match progress.decay.filter(|_| self.budget == Budget::default()) {
            Some((start, end)) => end.saturating_sub(progress.lines) as f64 / end.saturating_sub(start).max(1) as f64,
            None => self.share_done(progress).map_or(1.0, |done| (1.0 - done) / DECAY_SHARE),
        };
        let (step, peak) = (progress.steps + 1, self.recipe.learning_rates[usize::from(!self.is_opening(progress))]);
        AdamW {
            step,
            rate: peak * (step as f32 / WARM_UP_STEPS).min(1.0) * decay.clamp(0.0, 1.0) as f32,
            beta1: 0.9,
            beta2: 0.98,
            epsilon: 1e-8,
            // Decay applies to all weights alike, and would shrink the frozen ones.
            weight_decay: if self.recipe.frozen_layers == 0 { WEIGHT_DECAY } else { 0.0 },
            gradient_scale: 1.0 / labels as f32,
            max_norm: 1.0,
        }
    }

    /// The number of lines at which the run ends, if that is known.
    pub fn last_line(&self, progress: &Progress) -> Option<(u64, StopReason)> {
        let Budget { lines, epochs, .. } = self.budget;
        let ends = [
            lines.map(|lines| (lines, StopReason::MaxLines)),
            epochs.map(|epochs| (epochs.saturating_mul(self.epoch_lines), StopReason::Epochs)),
            progress
                .decay
                .filter(|_| self.budget == Budget::default())
                .map(|(_, end)| (end, StopReason::NoImprovement)),
        ];
        ends.into_iter().flatten().min_by_key(|&(lines, _)| lines)
    }

    /// From 0 to 1, if the end is known.
    pub fn share_done(&self, progress: &Progress) -> Option<f64> {
        let of_lines = self.last_line(progress).map(|(lines, _)| progress.lines as f64 / lines.max(1) as f64);
        let of_time = self.budget.seconds.map(|seconds| progress.seconds / seconds);
        of_lines.into_iter().chain(of_time).reduce(f64::max).map(|share| share.min(1.0))
    }

    pub fn stop_reason(&self, progress: &Progress) -> Option<StopReason> {
        let out_of_lines = self.last_line(progress).filter(|&(lines, _)| progress.lines >= lines);
        let out_of_time = self.budget.seconds.is_some_and(|seconds| progress.seconds >= seconds);
        out_of_lines.map(|(_, reason)| reason).or(out_of_time.then_some(StopReason::MaxTime))
    }

    /// Ends the opening if its work is done, and returns whether it did so just now.
    pub fn end_opening(&self, progress: &mut Progress) -> bool {
        let ends = self.is_opening(progress) && progress.loss.is_some_and(|loss| loss < OPENING_LOSS);
        progress.past_opening |= ends;
        ends
    }

    /// Starts the decay of a run without a budget if its error has stopped falling, and returns whether it did so just
    /// now.
    pub fn start_decay(&self, progress: &mut Progress) -> bool {
        let patience =
            if self.is_opening(progress) { OPENING_PATIENCE } else { (3 * self.interval).max(progress.lines / 4) };
        let stalled = progress.marked.is_some_and(|(_, lines)| progress.lines >= lines + patience);
        let starts = stalled && progress.decay.is_none() && self.budget == Budget::default();
        if starts {
            progress.decay = Some((progress.lines, progress.lines + progress.lines.div_ceil(3)));
        }
        starts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(budget: Budget) -> Schedule {
        Schedule { recipe: Recipe::new(false, 2), budget, epoch_lines: 500, interval: 1000 }
    }

    fn rate(schedule: &Schedule, progress: Progress, lines: u64) -> f32 {
        schedule.update(&Progress { lines, steps: 100, ..progress }, 1).rate / CONTINUING_RATE
    }

    #[test]
    fn the_rate_falls_to_zero_over_the_nearest_limit() {
        let schedule = schedule(Budget { lines: Some(5000), epochs: Some(2), seconds: Some(100.0) });
        let start = Progress::default();
        assert_eq!([0, 400, 700, 1000].map(|lines| rate(&schedule, start, lines)), [1.0, 1.0, 0.5, 0.0]);
        assert_eq!(rate(&schedule, Progress { seconds: 70.0, ..start }, 10), 0.5);
        assert_eq!(schedule.stop_reason(&Progress { lines: 999, ..start }), None);
        assert_eq!(schedule.stop_reason(&Progress { lines: 1000, ..start }), Some(StopReason::Epochs));
        assert_eq!(schedule.stop_reason(&Progress { seconds: 100.0, ..start }), Some(StopReason::MaxTime));
    }

    #[test]
    fn a_new_network_is_spared_augmentation_on_a_short_budget() {
        let is_augmented = |from_scratch, lines| {
            let schedule =
                Schedule { recipe: Recipe::new(from_scratch, 2), ..schedule(Budget { lines, ..Budget::default() }) };
            schedule.regularisation(&Progress { past_opening: true, ..Progress::default() }).is_some()
        };
        assert!(!is_augmented(true, Some(2999)));
        assert!(is_augmented(true, Some(3000)) && is_augmented(true, None) && is_augmented(false, Some(100)));
    }

    #[test]
    fn without_a_budget_the_rate_holds_until_the_error_stalls() {
        let (schedule, mut progress) = (schedule(Budget::default()), Progress::default());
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
