//! Trains on lines with light ink.
//!
//! Splicing and distortion take ink to be dark. So every source gives dark ink, and a line is turned into its negative
//! only when it is otherwise ready for the network.

use std::borrow::Cow;

use ocrtrain_data::Finding;
use ocrtrain_model::Model;
use ocrtrain_render::{Polarity, Rendered};
use ocrtrain_train::{Error, Example, LineSource};

/// The whole mix of a run's lines, with the ink that the model is to read.
pub struct WithPolarity {
    pub source: Box<dyn LineSource>,
    pub polarity: Polarity,
}

impl WithPolarity {
    /// A rendered line has dark ink already. Ground truth is taken to have the run's polarity.
    fn with_dark_ink<'a>(&self, example: Cow<'a, Example>, index: usize) -> Cow<'a, Example> {
        let has_light_ink = match self.polarity {
            _ if index >= self.source.scanned_lines() => false,
            Polarity::Light => true,
            Polarity::Both => ocrtrain_check::has_light_ink(example.image.image()),
            _ => false,
        };
        if !has_light_ink {
            return example;
        }
        Cow::Owned(Example { image: example.image.inverted(), labels: example.labels.clone() })
    }
}

impl LineSource for WithPolarity {
    fn epoch_lines(&self) -> usize {
        self.source.epoch_lines()
    }

    fn example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        Ok(self.with_dark_ink(self.source.example(index, seed)?, index))
    }

    fn easy_example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        Ok(self.with_dark_ink(self.source.easy_example(index, seed)?, index))
    }

    /// Tesseract takes its black and its white from a line's middle row. In a noisy photograph those may both be
    /// shades of the ground, so that the input goes far beyond 1. An int8 model gets it cut off there and a float model
    /// does not, so half of the lines are shown in each way.
    fn finish(&self, input: &mut [f32], seed: u64) {
        let sign = if self.polarity.is_light(seed) { -1.0 } else { 1.0 };
        let limit = if seed & 2 == 0 { 1.0 } else { f32::INFINITY };
        for value in input {
            *value = sign * value.clamp(-limit, limit);
        }
    }

    fn scanned_lines(&self) -> usize {
        self.source.scanned_lines()
    }

    fn newly_skipped(&self) -> Vec<Finding> {
        self.source.newly_skipped()
    }
}

/// Gives rendered evaluation lines the run's polarity.
pub fn apply(polarity: Option<Polarity>, lines: Vec<Rendered>) -> Vec<Rendered> {
    let polarity = polarity.unwrap_or_default();
    let apply = |(Rendered { image, text }, number)| Rendered { image: polarity.apply(image, number), text };
    lines.into_iter().zip(0..).map(apply).collect()
}

/// Tells Tesseract whether to try the negative of a doubtful line. If that changes the model, it returns a sentence
/// that says how.
pub fn configure(model: &mut Model, polarity: Option<Polarity>) -> Option<String> {
    let is_dark = polarity? == Polarity::Dark;
    if !model.set_inversion(is_dark) {
        return None;
    }
    Some(if is_dark {
        "tessedit_do_invert 1, so that Tesseract tries the negative of a line with light ink".into()
    } else {
        "tessedit_do_invert 0, as the model reads light ink as it is".into()
    })
}
