//! First weights, chosen so that CTC leaves its all-blank plateau early.

use candle_core::{Device, Tensor};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Block, Error, Layer, Spec};

/// Times `1 / sqrt(inputs)`, the deviation of input weights that keeps the image audible through several LSTMs.
const INPUT_GAIN: f32 = 1.5;
/// A summarising LSTM must still remember the top of a column when it reaches the bottom.
const SUMMARY_FORGET_BIAS: f32 = 2.0;
/// Most steps are blank. Starting there spares the lower layers from being bent to say so.
const BLANK_BIAS: f32 = 3.0;
const FORGET_GATE: usize = 2;

pub(crate) fn initialise(spec: &Spec, classes: usize, blank: usize, seed: u64) -> Result<Vec<Tensor>, Error> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut uniform = |count: usize, gain: f32| -> Vec<f32> {
        let bound = gain * (3.0 / count as f32).sqrt();
        (0..count).map(|_| random.random_range(-bound..bound)).collect()
    };
    let owners = spec.layers().iter().flat_map(|layer| vec![Some(*layer); layer.blocks(1).len()]).chain([None]);
    let mut tensors = Vec::new();
    for (block, owner) in spec.blocks(classes).into_iter().zip(owners) {
        let mut values = Vec::with_capacity(block.weights());
        for row in 0..block.dimensions().0 {
            match block {
                Block::Lstm { inputs, units } => {
                    let summarises = matches!(owner, Some(Layer::Lstm { summarise: true, .. }));
                    values.extend(uniform(inputs, INPUT_GAIN));
                    values.extend(uniform(units, 0.6));
                    values.push(if summarises && row / units == FORGET_GATE { SUMMARY_FORGET_BIAS } else { 0.0 });
                }
                Block::Dense { inputs, .. } => {
                    let weights = uniform(inputs, 1.0);
                    let bias = match owner {
                        None if row == blank => BLANK_BIAS,
                        // Paper is +1 everywhere, so this makes a filter over the image silent on it.
                        Some(_) if tensors.is_empty() => -weights.iter().sum::<f32>(),
                        _ => 0.0,
                    };
                    values.extend(weights.into_iter().chain([bias]));
                }
            }
        }
        tensors.push(Tensor::from_vec(values, block.dimensions(), &Device::Cpu)?);
    }
    Ok(tensors)
}
