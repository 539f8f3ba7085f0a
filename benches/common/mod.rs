//! Synthetic lines of the size of real ones.

use ocrtrain_model::Model;
use ocrtrain_nn::Line;
use ocrtrain_text::Codec;

/// The mean width of the Fraktur lines at height 36.
const WIDTH: usize = 714;

/// An untrained model for printable ASCII.
pub fn model(spec: &str) -> Model {
    let alphabet: String = ('!'..='~').collect();
    Model::new(spec.parse().unwrap(), Codec::from_texts([alphabet.as_str()]), 0).unwrap()
}

pub fn lines(model: &Model, count: usize) -> Vec<Line> {
    let line = |index: usize| Line {
        pixels: (0..WIDTH * model.spec().height()).map(|pixel| ((pixel + index) as f32 * 0.37).sin()).collect(),
        labels: (0..50).map(|position| ((position * 7 + index) % 90) as u32).collect(),
        seed: index as u64,
    };
    (0..count).map(line).collect()
}
