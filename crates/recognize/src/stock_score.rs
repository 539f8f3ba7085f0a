//! The error measures that Tesseract's trainer logs. They ignore the order of characters and words, so they can be far
//! lower than the true error rates.

use std::collections::HashMap;
use std::hash::Hash;

use ocrtrain_data::Line;
use ocrtrain_nn::Probabilities;
use ocrtrain_text::{Codec, Order};

use crate::labels::{KnownCodes, known_codes};
use crate::transcription::transcription;

/// How one line was read, by the measures of `lstmtraining`. The rates run from 0 to 1.
#[derive(Clone, Debug)]
pub struct StockScore {
    /// The transcription, in visual order.
    pub truth: String,
    /// What was read, also in visual order.
    pub reading: String,
    /// The codes that one text has more of than the other, divided by the codes of the transcription. A substitution
    /// counts twice.
    pub bcer: f64,
    /// The share of the transcription's words that were not read anywhere in the line.
    pub bwer: f64,
    /// The root mean square distance of the network's outputs from their CTC targets.
    pub rms: f64,
    /// The number of outputs that miss their target by a half or more, divided by the number of steps.
    pub delta: f64,
}

impl StockScore {
    pub(crate) fn new(line: &Line, output: &Probabilities, codec: &Codec) -> Self {
        let truth = line.visual_text();
        let reading = transcription(&output.decode(codec), Order::Visual);
        let labels = known_codes(codec, &truth);
        let bcer = code_error_rate(&labels, &known_codes(codec, &reading).codes);
        let bwer = word_error_rate(&truth, &reading);

        let targets = output.targets(&labels.codes, codec.blank());
        let mut squares = 0.0;
        let mut misses: usize = 0;
        let mut outputs = 0;
        for (step, targets) in output.steps().zip(&targets) {
            let mut squares_of_step = 0.0;
            for (&probability, target) in step.iter().zip(targets) {
                let distance = (f64::from(probability) - target).abs();
                squares_of_step += distance * distance;
                if distance >= 0.5 {
                    misses += 1;
                }
            }
            squares += squares_of_step;
            outputs += step.len();
        }
        let rms = (squares / outputs.max(1) as f64).sqrt();
        let delta = misses as f64 / targets.len().max(1) as f64;
        Self { truth, reading, bcer, bwer, rms, delta }
    }
}

/// A character that the alphabet lacks counts as one code that was not read.
fn code_error_rate(truth: &KnownCodes, reading: &[u32]) -> f64 {
    let differing: i64 = surplus(&truth.codes, reading).map(i64::abs).sum();
    let wrong = truth.unknown as i64 + differing;
    let total = truth.codes.len() + truth.unknown;
    (wrong as f64 / total.max(1) as f64).min(1.0)
}

fn word_error_rate(truth: &str, reading: &str) -> f64 {
    let missed: i64 = surplus(truth.split(' '), reading.split(' ')).map(|count| count.max(0)).sum();
    missed as f64 / truth.split(' ').count() as f64
}

/// For each distinct item, how many more times it occurs in `first` than in `second`.
fn surplus<T: Hash + Eq>(
    first: impl IntoIterator<Item = T>,
    second: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = i64> {
    let mut counts = HashMap::new();
    for item in first {
        *counts.entry(item).or_default() += 1;
    }
    for item in second {
        *counts.entry(item).or_default() -= 1;
    }
    counts.into_values()
}
