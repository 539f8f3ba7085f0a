//! How strongly a model disagrees with a transcription. This finds mistakes in ground truth.

use ocrtrain_data::Line;
use ocrtrain_nn::Probabilities;
use ocrtrain_text::Codec;

use crate::labels::known_codes;
use crate::transcription::transcription;

/// A model's own reading of a line, weighed against the line's transcription.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// What the model reads, in the transcription's order.
    pub reading: String,
    /// How much likelier the model finds its own reading than the transcription, in nats. The figure is reduced where
    /// the model is unsure of its own reading too.
    pub doubt: f64,
}

impl Comparison {
    pub(crate) fn new(line: &Line, output: &Probabilities, codec: &Codec) -> Self {
        let log_likelihood = |text: &str| output.log_likelihood(&known_codes(codec, text).codes, codec.blank());
        let decoded = output.decode(codec);
        let of_reading = log_likelihood(&decoded);
        let of_truth = log_likelihood(&line.visual_text());
        let doubt = (of_reading - of_truth) / (1.0 - of_reading).sqrt();
        Self { reading: transcription(&decoded, line.order()), doubt: doubt.max(0.0) }
    }
}
