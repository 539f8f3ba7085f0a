//! The rule that chooses a recipe. `docs/training.md` describes it for users.
//!
//! The rule starts from the number of lines that the run is expected to train on. A longer run can afford larger
//! batches, a larger batch takes a higher rate, and a run that sees each line more often needs more regularisation.

use ocrtrain_nn::Optimiser;

use crate::budget::Budget;
use crate::recipe::Recipe;

/// The rule is calibrated on a run of this many lines, in batches of this size, at these rates.
const REFERENCE_LINES: f64 = 20_000.0;
const REFERENCE_BATCH: f64 = 16.0;
const REFERENCE_RATE: f64 = 0.01;
const REFERENCE_FINE_TUNING_RATE: f64 = 0.005;

/// A shorter run is planned as if it had this many lines, so that its recipe still suits it if it is extended.
const MIN_LINES: f64 = 5000.0;
/// A run without a budget is expected to last for this many epochs, and for at least this many lines.
const UNLIMITED_EPOCHS: f64 = 15.0;
const MIN_UNLIMITED_LINES: f64 = 10_000.0;

/// The opening has the rate that suits this batch size. Its batches are of this size, or half the later ones if less.
const OPENING_BATCH: usize = 8;
const MAX_BATCH: f64 = 256.0;
/// A network with fewer weights than this has narrow layers and larger weights, so it needs a higher rate.
const SMALL_NETWORK: f64 = 200_000.0;
/// The rate stops growing at this multiple of the reference.
const MAX_RATE_FACTOR: f64 = 3.0;

/// Weight decay makes a network forget over `batch / (rate * decay)` lines. That span is set to one of these multiples
/// of the geometric mean of an epoch and the whole run. A trained model has more to lose, so it forgets more slowly.
const MEMORY: f64 = 1.3;
const FINE_TUNING_MEMORY: f64 = 13.0;
const MAX_WEIGHT_DECAY: f64 = 0.3;

/// From this many epochs on, this share of scanned lines is spliced, unless an epoch has more lines than this. Those of
/// a larger set are not kept decoded, and would have to be decoded again for every word.
const SPLICING_EPOCHS: f64 = 3.0;
const SPLICING: f32 = 0.5;
const MAX_SPLICED_EPOCH: usize = 10_000;
/// From this many epochs on, a new network gets stronger distortion and dropout.
const MANY_EPOCHS: f64 = 20.0;
const STRONG_DISTORTION: f32 = 1.25;
const STRONG_DROPOUT: f32 = 0.3;

/// What a run trains on, as far as its recipe depends on that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hardware {
    /// This many threads, over all processes.
    Cpu(usize),
    /// One or more GPUs.
    Gpu,
}

impl Hardware {
    /// A round figure for the speed. It is not measured, so that the same command gets the same recipe.
    fn lines_per_second(self) -> f64 {
        match self {
            Self::Cpu(threads) => 60.0 * threads as f64,
            Self::Gpu => 2000.0,
        }
    }

    /// The most lines that a run without a budget is expected to have.
    fn max_unlimited_lines(self) -> f64 {
        match self {
            Self::Cpu(_) => 200_000.0,
            Self::Gpu => 3_000_000.0,
        }
    }
}

/// The facts from which a recipe is chosen.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// Whether the weights start untrained.
    pub from_scratch: bool,
    /// The number of weights in the network.
    pub weights: usize,
    /// The number of lines in an epoch.
    pub epoch_lines: usize,
    /// Whether any of them are scans. Rendered lines are new each time, and have a degradation of their own.
    pub has_scans: bool,
    /// Whether the scans are of print, and not handwriting or photographs.
    pub is_print: bool,
    /// Whether the rendered ones come from a pattern.
    pub has_patterns: bool,
    /// How long the run may last.
    pub budget: Budget,
    /// What it trains on.
    pub hardware: Hardware,
}

impl Workload {
    /// A run from scratch and without a budget, on scanned lines.
    pub fn new(weights: usize, epoch_lines: usize, hardware: Hardware) -> Self {
        Self {
            from_scratch: true,
            weights,
            epoch_lines,
            has_scans: true,
            is_print: true,
            has_patterns: false,
            budget: Budget::default(),
            hardware,
        }
    }

    /// The recipe for this run. If a batch size is given, the rate and the weight decay are chosen to suit it.
    ///
    /// The batches and rates of AdamW are the same for every workload.
    pub fn recipe(&self, optimiser: Optimiser, batch_size: Option<usize>) -> Recipe {
        let mut recipe = Recipe::new(self.from_scratch, 1);
        if self.has_patterns && !self.has_scans {
            // No line comes twice, and their clutter is hard enough to learn.
            recipe.dropout = 0.0;
            recipe.distortion = 0.0;
        }
        if optimiser == Optimiser::AdamW {
            recipe.batch_sizes = batch_size.map_or(recipe.batch_sizes, |size| [size; 2]);
            return recipe;
        }

        recipe.optimiser = optimiser;
        if let Some(size) = batch_size {
            recipe.batch_sizes = [size; 2];
            recipe.learning_rates = [self.learning_rate(size); 2];
        } else {
            let size = self.batch_size();
            recipe.batch_sizes = [OPENING_BATCH.min(size / 2), size];
            recipe.learning_rates = [self.learning_rate(OPENING_BATCH), self.learning_rate(size)];
        }
        recipe.weight_decay = self.weight_decay(recipe.batch_sizes[1]);
        if self.has_scans {
            let epochs = self.expected_lines() / self.epoch_lines as f64;
            // Uneven ink would ruin thin and faint strokes.
            recipe.uneven_ink = self.is_print;
            recipe.restyling = !self.is_print;
            if epochs >= SPLICING_EPOCHS && self.epoch_lines <= MAX_SPLICED_EPOCH {
                recipe.splicing = SPLICING;
            }
            if epochs >= MANY_EPOCHS && self.from_scratch {
                recipe.distortion = STRONG_DISTORTION;
                recipe.dropout = STRONG_DROPOUT;
            }
        }
        recipe
    }

    /// The number of lines that the run is expected to train on.
    fn expected_lines(&self) -> f64 {
        let epoch_lines = self.epoch_lines as f64;
        let limits = [
            self.budget.lines.map(|lines| lines as f64),
            self.budget.epochs.map(|epochs| epochs as f64 * epoch_lines),
            self.budget.seconds.map(|seconds| seconds * self.hardware.lines_per_second()),
        ];
        match limits.into_iter().flatten().reduce(f64::min) {
            Some(lines) => lines.max(MIN_LINES),
            None => (UNLIMITED_EPOCHS * epoch_lines).clamp(MIN_UNLIMITED_LINES, self.hardware.max_unlimited_lines()),
        }
    }

    /// The batch grows with the square root of the run's length. It is a power of two, which threads share evenly.
    fn batch_size(&self) -> usize {
        let ideal = REFERENCE_BATCH * (self.expected_lines() / REFERENCE_LINES).sqrt();
        ideal.min(MAX_BATCH).log2().round().exp2() as usize
    }

    /// The rate grows with the square root of the batch, and in a small network as its width shrinks.
    fn learning_rate(&self, batch_size: usize) -> f32 {
        let reference = if self.from_scratch { REFERENCE_RATE } else { REFERENCE_FINE_TUNING_RATE };
        let for_batch = (batch_size as f64 / REFERENCE_BATCH).sqrt();
        let for_network = (SMALL_NETWORK / self.weights as f64).sqrt().sqrt().max(1.0);
        to_two_digits(reference * (for_batch * for_network).min(MAX_RATE_FACTOR))
    }

    fn weight_decay(&self, batch_size: usize) -> f32 {
        let lines = self.expected_lines();
        // No rendered line comes twice, so a run on those alone is one long epoch.
        let epoch_lines = if self.has_scans { lines.min(self.epoch_lines as f64) } else { lines };
        let memory = (lines * epoch_lines).sqrt() * if self.from_scratch { MEMORY } else { FINE_TUNING_MEMORY };
        let decay = batch_size as f64 / (f64::from(self.learning_rate(batch_size)) * memory);
        to_two_digits(decay.min(MAX_WEIGHT_DECAY))
    }
}

/// Rounds to two significant digits, so that the value which a run prints is the one that it uses.
fn to_two_digits(value: f64) -> f32 {
    let unit = 10f64.powi(value.log10().floor() as i32 - 1);
    ((value / unit).round() * unit) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    const WEIGHTS: usize = 467_425;

    fn with_lines(lines: Option<u64>, epoch_lines: usize, hardware: Hardware) -> Workload {
        Workload { budget: Budget { lines, ..Budget::default() }, ..Workload::new(WEIGHTS, epoch_lines, hardware) }
    }

    /// The batch size, the rate and the weight decay after the opening.
    fn settings(workload: Workload, batch_size: Option<usize>) -> (usize, f32, f32) {
        let recipe = workload.recipe(Optimiser::Muon, batch_size);
        (recipe.batch_sizes[1], recipe.learning_rates[1], recipe.weight_decay)
    }

    #[test]
    fn the_examples_in_the_manual_hold() {
        let cpu = Hardware::Cpu(2);
        let fine_tuning = |workload| Workload { from_scratch: false, ..workload };
        assert_eq!(settings(fine_tuning(with_lines(None, 50, cpu)), None), (16, 0.005, 0.3));
        assert_eq!(settings(with_lines(Some(5000), 2300, cpu), None), (8, 0.0071, 0.26));
        assert_eq!(settings(with_lines(Some(20_000), 2300, cpu), None), (16, 0.01, 0.18));
        assert_eq!(settings(with_lines(Some(60_000), 2300, cpu), None), (32, 0.014, 0.15));
        assert_eq!(settings(with_lines(Some(60_000), 2300, cpu), Some(64)), (64, 0.02, 0.21));
        assert_eq!(settings(with_lines(None, 1_000_000, cpu), None), (64, 0.02, 0.012));
        assert_eq!(settings(with_lines(None, 1_000_000, Hardware::Gpu), None), (256, 0.03, 0.0038));
    }

    #[test]
    fn a_short_run_opens_with_smaller_batches_and_a_small_network_gets_a_higher_rate() {
        let recipe = |lines, weights| {
            let workload = Workload { weights, ..with_lines(Some(lines), 2300, Hardware::Gpu) };
            let recipe = workload.recipe(Optimiser::Muon, None);
            (recipe.batch_sizes, recipe.learning_rates)
        };
        assert_eq!(recipe(60_000, WEIGHTS), ([8, 32], [0.0071, 0.014]));
        assert_eq!(recipe(100, WEIGHTS), ([4, 8], [0.0071, 0.0071]));
        assert_eq!(recipe(100, 12_500), ([4, 8], [0.014, 0.014]));
    }

    #[test]
    fn threads_change_a_recipe_only_by_buying_more_lines_in_a_given_time() {
        for optimiser in [Optimiser::Muon, Optimiser::AdamW] {
            for lines in [None, Some(0), Some(60_000), Some(10_000_000)] {
                let recipe = |threads| with_lines(lines, 100_000, Hardware::Cpu(threads)).recipe(optimiser, None);
                assert_eq!(recipe(1), recipe(64));
            }
        }
        let budget = Budget { seconds: Some(600.0), ..Budget::default() };
        let batch_size =
            |threads| settings(Workload { budget, ..Workload::new(WEIGHTS, 2300, Hardware::Cpu(threads)) }, None).0;
        assert_eq!([1, 4, 64].map(batch_size), [16, 32, 128]);
    }

    #[test]
    fn what_is_not_print_gets_restyling_in_place_of_uneven_ink() {
        let print = with_lines(Some(30_000), 1400, Hardware::Gpu);
        let recipes = [print, Workload { is_print: false, ..print }].map(|run| run.recipe(Optimiser::Muon, None));
        assert_eq!(recipes.map(|recipe| (recipe.uneven_ink, recipe.restyling)), [(true, false), (false, true)]);
    }

    #[test]
    fn only_scans_that_come_again_and_again_are_regularised_strongly() {
        let regularisation = |workload: Workload| {
            let recipe = workload.recipe(Optimiser::Muon, None);
            (recipe.uneven_ink, recipe.splicing, recipe.dropout)
        };
        let run = |epoch_lines| with_lines(Some(60_000), epoch_lines, Hardware::Gpu);
        assert_eq!(regularisation(run(15_000)), (true, 0.0, 0.2));
        assert_eq!(regularisation(run(10_000)), (true, 0.5, 0.2));
        assert_eq!(regularisation(run(2000)), (true, 0.5, 0.3));
        assert_eq!(regularisation(Workload { has_scans: false, ..run(2000) }), (false, 0.0, 0.2));
        assert_eq!(regularisation(Workload { has_scans: false, has_patterns: true, ..run(2000) }), (false, 0.0, 0.0));
    }
}
