//! The error measures that Tesseract's trainer logs. They ignore order, so they are lower bounds at best.

use std::collections::HashMap;
use std::hash::Hash;

use ocrtrain_nn::Probabilities;
use ocrtrain_text::Codec;

/// How one line was read. The rates run from 0 to 1.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StockScore {
    /// The transcription, in visual order.
    pub truth: String,
    /// What was read, likewise.
    pub reading: String,
    /// The codes that either has more of than the other, over those of the transcription. A substitution costs two.
    pub bcer: f64,
    /// The share of the transcription's words that were not read anywhere.
    pub bwer: f64,
    /// The root mean square distance of the outputs from their CTC targets.
    pub rms: f64,
    /// The outputs that are half or more off target, for each step.
    pub delta: f64,
}

/// For each item, how many more the first has than the second.
fn surplus<T: Hash + Eq>(
    first: impl IntoIterator<Item = T>,
    second: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = i64> {
    let mut counts = HashMap::new();
    first.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    second.into_iter().for_each(|item| *counts.entry(item).or_default() -= 1);
    counts.into_values()
}

/// The codes of a text without the characters that the alphabet lacks, and the number of those.
pub(crate) fn known_codes(codec: &Codec, text: &str) -> (Vec<u32>, usize) {
    let mut known = text.to_owned();
    loop {
        match codec.encode(&known) {
            Ok(codes) => return (codes, text.chars().count() - known.chars().count()),
            Err(unknown) => known = known.replace(unknown, ""),
        }
    }
}

impl StockScore {
    pub(crate) fn new(truth: String, reading: String, output: &Probabilities, codec: &Codec) -> Self {
        let (codes, unknown) = known_codes(codec, &truth);
        let wrong = unknown as i64 + surplus(&codes, &known_codes(codec, &reading).0).map(i64::abs).sum::<i64>();
        let missed: i64 = surplus(truth.split(' '), reading.split(' ')).map(|count| count.max(0)).sum();
        let (bcer, bwer) =
            (wrong as f64 / (codes.len() + unknown).max(1) as f64, missed as f64 / truth.split(' ').count() as f64);

        let (mut squares, mut far, mut steps, mut outputs) = (0.0, 0, 0, 0);
        for (step, targets) in output.steps().zip(output.targets(&codes, codec.blank())) {
            let distances = || step.iter().zip(&targets).map(|(output, target)| (f64::from(*output) - target).abs());
            squares += distances().map(|distance| distance * distance).sum::<f64>();
            far += distances().filter(|&distance| distance >= 0.5).count();
            (steps, outputs) = (steps + 1, outputs + step.len());
        }
        let (rms, delta) = ((squares / outputs.max(1) as f64).sqrt(), far as f64 / f64::from(steps.max(1)));
        Self { truth, reading, bcer: bcer.min(1.0), bwer, rms, delta }
    }
}
