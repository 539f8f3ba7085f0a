//! Initial weights, chosen so that CTC soon leaves the plateau on which it emits only blanks.

use candle_core::{Device, Tensor};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::error::Error;
use crate::layer::{Block, Layer};
use crate::spec::{Output, Spec};

/// With this gain on its input weights, the signal of the image survives several LSTMs.
const INPUT_GAIN: f32 = 1.5;
const RECURRENT_GAIN: f32 = 0.6;
const DENSE_GAIN: f32 = 1.0;
/// A summarising LSTM must still remember the top of a column when it reaches the bottom.
const SUMMARY_FORGET_BIAS: f32 = 2.0;
/// Most steps are blank. An output layer that starts by saying so keeps the lower layers from having to learn it.
const BLANK_BIAS: f32 = 3.0;
/// Most cells of a map are empty too.
const MAP_BIAS: f32 = -1.0;
/// The index of the forget gate among an LSTM's four.
const FORGET_GATE: usize = 2;

/// Returns a tensor for each of the network's blocks.
pub(crate) fn initialise(spec: &Spec, classes: usize, blank: usize, seed: u64) -> Result<Vec<Tensor>, Error> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    // The output layer is not among the layers, so its block comes after the last of these.
    let layer_by_block: Vec<Layer> = spec.layers().iter().flat_map(|&layer| vec![layer; layer.block_count()]).collect();

    let mut tensors = Vec::new();
    for (index, block) in spec.blocks(classes).into_iter().enumerate() {
        let is_output_layer = index == layer_by_block.len();
        let sees_the_image = index == 0 && !is_output_layer;
        let summarises = matches!(layer_by_block.get(index), Some(Layer::Lstm { summarise: true, .. }));
        let (rows, columns) = block.dimensions();

        let mut values = Vec::with_capacity(block.weights());
        for row in 0..rows {
            match block {
                Block::Lstm { inputs, units } => {
                    values.extend(uniform(inputs, INPUT_GAIN, &mut random));
                    values.extend(uniform(units, RECURRENT_GAIN, &mut random));
                    let is_forget_gate = row / units == FORGET_GATE;
                    values.push(if summarises && is_forget_gate { SUMMARY_FORGET_BIAS } else { 0.0 });
                }
                Block::Dense { inputs, .. } => {
                    let weights = uniform(inputs, DENSE_GAIN, &mut random);
                    let bias = if is_output_layer && spec.output() == Output::Map {
                        MAP_BIAS
                    } else if is_output_layer && row == blank {
                        BLANK_BIAS
                    } else if sees_the_image {
                        // Paper is +1 everywhere, so with this bias a filter gives 0 on blank paper.
                        -weights.iter().sum::<f32>()
                    } else {
                        0.0
                    };
                    values.extend(weights);
                    values.push(bias);
                }
            }
        }
        tensors.push(Tensor::from_vec(values, (rows, columns), &Device::Cpu)?);
    }
    Ok(tensors)
}

/// Draws `fan_in` uniform weights whose standard deviation is `gain / sqrt(fan_in)`.
fn uniform(fan_in: usize, gain: f32, random: &mut ChaCha8Rng) -> Vec<f32> {
    let bound = gain * (3.0 / fan_in as f32).sqrt();
    (0..fan_in).map(|_| random.random_range(-bound..bound)).collect()
}
