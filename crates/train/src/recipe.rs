//! The hyperparameters of a run, and their defaults.

use ocrtrain_nn::{Arithmetic, Optimiser};
use serde::{Deserialize, Serialize};

const OPENING_BATCH: usize = 4;
const MAIN_BATCH: usize = 8;
const OPENING_RATE: f32 = 0.004;
const MAIN_RATE: f32 = 0.005;
const FINE_TUNING_RATE: f32 = 0.002;
const WEIGHT_DECAY: f32 = 0.02;
const DROPOUT: f32 = 0.2;
const DISTORTION: f32 = 1.0;

/// When training lines are distorted and dropout is applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Augment {
    /// Once the network has begun to read, unless it is new and the budget is short.
    Auto,
    /// From the first line.
    Always,
    /// Not at all.
    Never,
}

/// The choices that stay fixed for the whole of a run.
///
/// A run from scratch has two phases. Its *opening* lasts until the network has begun to read, and has a batch size and
/// a learning rate of its own. A run that continues a trained model has no opening.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The seed of every random draw.
    pub seed: u64,
    /// The update rule.
    pub optimiser: Optimiser,
    /// The numbers that the CPU multiplies. A checkpoint from before there was a choice has float32.
    #[serde(default)]
    pub arithmetic: Arithmetic,
    /// The number of lines in an update, during the opening and after it.
    pub batch_sizes: [usize; 2],
    /// The learning rate before it decays, during the opening and after it.
    pub learning_rates: [f32; 2],
    /// The share of each weight that an update takes away, as a multiple of the learning rate. It does not apply if
    /// any layer is frozen.
    pub weight_decay: f32,
    /// When lines are distorted and dropout is applied.
    pub augment: Augment,
    /// Whether the weights start untrained, so that there is an opening.
    pub from_scratch: bool,
    /// The share of values that is dropped before the output layer. Between LSTMs, half of this share is dropped.
    pub dropout: f32,
    /// The strength of augmentation.
    pub distortion: f32,
    /// Whether the distortion of scanned lines includes uneven ink.
    pub uneven_ink: bool,
    /// Whether it gives them other styles and contrasts, as suits handwriting and photographs. A checkpoint from before
    /// there was a choice has none of that.
    #[serde(default)]
    pub restyling: bool,
    /// The share of scanned lines in which, while the run augments, words are replaced with words of other lines.
    pub splicing: f32,
    /// How many of the first layers are not trained.
    pub frozen_layers: usize,
}

impl Recipe {
    /// A recipe for AdamW, whose batches have at least one line for each of `lanes`. AdamW learns less from larger
    /// batches, so prefer [`Workload::recipe`](crate::Workload::recipe).
    pub fn new(from_scratch: bool, lanes: usize) -> Self {
        Self {
            seed: 0,
            optimiser: Optimiser::AdamW,
            arithmetic: Arithmetic::Float32,
            batch_sizes: [OPENING_BATCH, MAIN_BATCH.max(lanes)],
            learning_rates: if from_scratch { [OPENING_RATE, MAIN_RATE] } else { [FINE_TUNING_RATE; 2] },
            weight_decay: WEIGHT_DECAY,
            augment: Augment::Auto,
            from_scratch,
            dropout: DROPOUT,
            distortion: DISTORTION,
            uneven_ink: false,
            restyling: false,
            splicing: 0.0,
            frozen_layers: 0,
        }
    }
}
