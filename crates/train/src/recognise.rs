//! Reading lines as Tesseract does, and scoring the result.

use ocrtrain_data::{Line, Problem, Scaled, Skipped};
use ocrtrain_model::Model;
use ocrtrain_nn::{Kernels, Network, Probabilities};
use ocrtrain_text::{ErrorCounts, Order, clean_line, reorder};
use rayon::prelude::*;

use crate::Error;

/// Tesseract's `invert_threshold`: a line that is read with less confidence is also tried as white on black.
const INVERT_THRESHOLD: f32 = 0.7;
/// How many lines are in memory at once.
const CHUNK: usize = 128;

/// How well a model reads some lines.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Evaluation {
    /// Over all lines that were read. A character outside the model's alphabet is an error like any other.
    pub errors: ErrorCounts,
    /// The number of lines that were read.
    pub lines: usize,
    /// Lines whose image could not be used.
    pub skipped: Vec<Skipped>,
}

/// A loaded network with the model that says how to feed and decode it.
pub struct Recogniser<'a, K: Kernels> {
    network: &'a mut Network<K>,
    model: &'a Model,
}

impl<'a, K: Kernels> Recogniser<'a, K> {
    /// `network` must have been made from `model`, though it may have been trained since.
    pub fn new(network: &'a mut Network<K>, model: &'a Model) -> Self {
        Self { network, model }
    }

    /// The text of each line, in logical order.
    pub fn read(&mut self, images: &[Scaled]) -> Result<Vec<String>, Error> {
        Ok(self.read_visually(images)?.iter().map(|text| in_order(text, Order::Logical)).collect())
    }

    /// Reads lines and compares them with their transcriptions.
    pub fn evaluate(&mut self, lines: &[Line]) -> Result<Evaluation, Error> {
        let (mut evaluation, height) = (Evaluation::default(), self.model.spec().height());
        for lines in lines.chunks(CHUNK) {
            let scaled: Vec<Result<Scaled, Problem>> =
                lines.par_iter().map(|line| Scaled::new(&line.image()?, height)).collect();
            let (mut truths, mut images) = (Vec::new(), Vec::new());
            for (line, scaled) in lines.iter().zip(scaled) {
                match scaled {
                    Ok(image) => {
                        truths.push(line);
                        images.push(image);
                    }
                    Err(problem) => evaluation.skipped.push(Skipped { origin: line.origin().clone(), problem }),
                }
            }
            for (truth, output) in truths.iter().zip(self.read_visually(&images)?) {
                evaluation.errors.add(truth.text(), &in_order(&output, truth.order()));
            }
            evaluation.lines += truths.len();
        }
        Ok(evaluation)
    }

    fn read_visually(&mut self, images: &[Scaled]) -> Result<Vec<String>, Error> {
        let codec = self.model.codec();
        let confidence = |output: &Probabilities| output.confidence(codec.blank());
        let mut outputs = self.run(images)?;
        let doubtful: Vec<usize> =
            (0..images.len()).filter(|&index| confidence(&outputs[index]) < INVERT_THRESHOLD).collect();
        let negatives: Vec<Scaled> = doubtful.iter().map(|&index| images[index].inverted()).collect();
        for (index, negative) in doubtful.into_iter().zip(self.run(&negatives)?) {
            if confidence(&negative) > confidence(&outputs[index]) {
                outputs[index] = negative;
            }
        }
        Ok(outputs.par_iter().map(|output| output.decode(codec)).collect())
    }

    fn run(&mut self, images: &[Scaled]) -> Result<Vec<Probabilities>, Error> {
        let seed = self.model.noise_seed();
        let line = |image: &Scaled| ocrtrain_nn::Line { pixels: image.columns(), labels: Vec::new(), seed };
        Ok(self.network.read(&images.par_iter().map(line).collect::<Vec<_>>())?)
    }
}

/// The network's output in the form of a transcription.
fn in_order(visual: &str, order: Order) -> String {
    let visual = clean_line(visual, Order::Visual);
    if order == Order::Visual { visual } else { clean_line(&reorder(&visual), order) }
}
