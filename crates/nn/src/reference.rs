//! The definition of the network: one line at a time in candle, in f64, with automatic gradients.
//!
//! It is written to be checked by eye, and shares no arithmetic with the kernels. Activations are `[x, y, depth]`.

use candle_core::{DType, Device, IndexOp, Module, Tensor, Var};
use candle_nn::{Linear, ops};
use ocrtrain_model::{Activation, Axis, Layer, NetworkFile, Output, Size};

use crate::dropout::{Dropout, Mask};
use crate::error::Result;
use crate::kernels::CELL_LIMIT;
use crate::line::Line;
use crate::noise::Noise;

/// Stands for the logarithm of zero, whose gradient would not be a number.
const IMPOSSIBLE: f64 = -1e30;

/// The log-probability of each code at each step, or of each output of a map: `[cells, classes]`.
pub fn log_probabilities(model: &NetworkFile, line: &Line) -> Result<Tensor> {
    let mut weights = Vec::new();
    for block in model.weights() {
        weights.push(block.to_dtype(DType::F64)?);
    }
    let logits = forward(model, &weights, line, Dropout::default())?;
    Ok(match model.spec().output() {
        Output::Sequence => ops::log_softmax(&logits, 1)?,
        Output::Map => ops::sigmoid(&logits)?.log()?,
    })
}

/// The loss, summed over the lines, and its gradient for each of the model's blocks.
pub fn gradient(model: &NetworkFile, lines: &[Line], dropout: Dropout) -> Result<(f64, Vec<Tensor>)> {
    let mut weights = Vec::new();
    for block in model.weights() {
        weights.push(Var::from_tensor(&block.to_dtype(DType::F64)?)?.into_inner());
    }
    let loss = loss(model, &weights, lines, dropout)?;
    let store = loss.backward()?;
    let mut gradients = Vec::new();
    for block in &weights {
        gradients.push(match store.get(block) {
            Some(gradient) => gradient.clone(),
            None => block.zeros_like()?,
        });
    }
    Ok((loss.to_scalar()?, gradients))
}

fn loss(model: &NetworkFile, weights: &[Tensor], lines: &[Line], dropout: Dropout) -> Result<Tensor> {
    let mut losses = Vec::new();
    for line in lines {
        let logits = forward(model, weights, line, dropout)?;
        losses.push(match model.spec().output() {
            Output::Sequence => ctc(&ops::log_softmax(&logits, 1)?, &line.labels, model.blank())?,
            Output::Map => cross_entropy(&logits, &line.targets)?,
        });
    }
    Ok(Tensor::stack(&losses, 0)?.sum_all()?)
}

/// The logits: `[cells, classes]`.
fn forward(model: &NetworkFile, mut weights: &[Tensor], line: &Line, dropout: Dropout) -> Result<Tensor> {
    let spec = model.spec();
    let mut noise = Noise::new(line.seed);
    let mut x = constant(line.pixels.iter().copied())?.reshape(((), spec.height(), 1))?;
    for (index, &layer) in spec.layers().iter().enumerate() {
        // Each layer takes its own blocks from the front of the weights.
        let (own, rest) = weights.split_at(layer.blocks(1).len());
        weights = rest;
        x = match layer {
            Layer::MaxPool(tile) => tiles(&x, tile)?.max(2)?,
            Layer::Stack(tile) => tiles(&x, tile)?.flatten_from(2)?,
            Layer::Convolution { window, activation, .. } => {
                let sums = dense(&own[0], &windows(&x, window, &mut noise)?)?;
                match activation {
                    Activation::Tanh => sums.tanh()?,
                    Activation::Logistic => ops::sigmoid(&sums)?,
                    // Not `relu`, whose gradient candle passes on where the output is zero.
                    Activation::Relu => (&sums * sums.gt(0.0)?.to_dtype(DType::F64)?)?,
                    Activation::ClippedRelu => (&sums * sums.gt(0.0)?.to_dtype(DType::F64)?)?.minimum(1.0)?,
                    Activation::Linear => sums,
                }
            }
            Layer::Lstm { axis, direction, summarise, .. } => {
                // For an LSTM along the columns, y becomes the first dimension and is then put back.
                let swap_axes = |x: &Tensor| if axis == Axis::Y { x.transpose(0, 1) } else { Ok(x.clone()) };
                let mut outputs = Vec::new();
                for (weights, &reversed) in own.iter().zip(direction.reversals()) {
                    outputs.push(lstm(weights, &swap_axes(&x)?, reversed, summarise)?);
                }
                swap_axes(&Tensor::cat(&outputs, 2)?)?.contiguous()?
            }
        };
        let mask = Mask::new(dropout.after(spec, index), line.seed, index);
        let factors = constant((0..x.elem_count()).map(|index| mask.factor(index)))?;
        x = (&x * factors.reshape(x.shape())?)?;
    }
    dense(&weights[0], &x.flatten_to(1)?)
}

fn constant(values: impl Iterator<Item = f32>) -> Result<Tensor> {
    Ok(Tensor::from_iter(values.map(f64::from), &Device::Cpu)?)
}

/// `W [x, 1]` over the last dimension.
fn dense(weights: &Tensor, x: &Tensor) -> Result<Tensor> {
    let inputs = weights.dim(1)? - 1;
    let matrix = weights.i((.., ..inputs))?.contiguous()?;
    let bias = weights.i((.., inputs))?;
    let linear = Linear::new(matrix, Some(bias));
    Ok(linear.forward(&x.contiguous()?)?)
}

/// The whole tiles of `x`, as `[x, y, cell of the tile, depth]`.
fn tiles(x: &Tensor, tile: Size) -> Result<Tensor> {
    let (width, height, depth) = x.dims3()?;
    let across = width / tile.x;
    let down = height / tile.y;
    let whole = x.i((..across * tile.x, ..down * tile.y))?.reshape((across, tile.x, down, tile.y, depth))?;
    Ok(whole.transpose(1, 2)?.reshape((across, down, tile.area(), depth))?)
}

/// The window around each cell, as `[x, y, features]`. Windows are visited row by row, and draw noise as they need it.
fn windows(x: &Tensor, window: Size, noise: &mut Noise) -> Result<Tensor> {
    let (width, height, depth) = x.dims3()?;
    // Each source is the number of a cell. The cells of noise are numbered after those of the line.
    let inside = width * height;
    let mut outside = 0;
    let mut sources = Vec::new();
    for centre_y in 0..height {
        for centre_x in 0..width {
            for dx in 0..window.x {
                for dy in 0..window.y {
                    let x = (centre_x + dx).wrapping_sub(window.x / 2);
                    let y = (centre_y + dy).wrapping_sub(window.y / 2);
                    if x < width && y < height {
                        sources.push((x * height + y) as u32);
                    } else {
                        sources.push((inside + outside) as u32);
                        outside += 1;
                    }
                }
            }
        }
    }
    let mut cells = x.flatten_all()?;
    if outside > 0 {
        let draws = (0..outside * depth).map(|_| noise.draw());
        cells = Tensor::cat(&[cells, constant(draws)?], 0)?;
    }
    let gathered = cells.reshape(((), depth))?.index_select(&Tensor::new(sources, &Device::Cpu)?, 0)?;
    Ok(gathered.reshape((height, width, ()))?.transpose(0, 1)?)
}

/// Runs along the first dimension of `[steps, sequences, depth]`.
fn lstm(weights: &Tensor, x: &Tensor, reversed: bool, summarise: bool) -> Result<Tensor> {
    let (steps, sequences, _) = x.dims3()?;
    let mut h = Tensor::zeros((sequences, weights.dim(0)? / 4), DType::F64, &Device::Cpu)?;
    let mut c = h.clone();
    let mut outputs = vec![h.clone(); steps];
    for step in 0..steps {
        let t = if reversed { steps - 1 - step } else { step };
        let gates = dense(weights, &Tensor::cat(&[&x.i(t)?, &h], 1)?)?.chunk(4, 1)?;
        let g = gates[0].tanh()?;
        let i = ops::sigmoid(&gates[1])?;
        let f = ops::sigmoid(&gates[2])?;
        let o = ops::sigmoid(&gates[3])?;
        c = ((f * c)? + (i * g)?)?.clamp(-f64::from(CELL_LIMIT), f64::from(CELL_LIMIT))?;
        h = (o * c.tanh()?)?;
        outputs[t] = h.clone();
    }
    Ok(if summarise { h.unsqueeze(0)? } else { Tensor::stack(&outputs, 0)? })
}

/// The weighted sum of `-t ln(p) - (1 - t) ln(1 - p)`.
fn cross_entropy(logits: &Tensor, targets: &[[f32; 2]]) -> Result<Tensor> {
    let p = ops::sigmoid(&logits.flatten_all()?)?;
    let t = constant(targets.iter().map(|&[target, _]| target))?;
    let weights = constant(targets.iter().map(|&[_, weight]| weight))?;
    let likelihoods = ((&t * p.log()?)? + ((1.0 - t)? * (1.0 - p)?.log()?)?)?;
    Ok((likelihoods * weights)?.sum_all()?.neg()?)
}

/// Minus the log-probability of `labels`, summed over their alignments (Graves and others, 2006).
fn ctc(log_probabilities: &Tensor, labels: &[u32], blank: u32) -> Result<Tensor> {
    // An alignment passes through the labels, with an optional blank before, between and after them.
    let states: Vec<u32> = labels.iter().flat_map(|&code| [blank, code]).chain([blank]).collect();
    let count = states.len();
    // Adding this to a value for each state rules out the states that are not allowed.
    let only = |allowed: &dyn Fn(usize) -> bool| {
        Tensor::from_iter((0..count).map(|state| if allowed(state) { 0.0 } else { IMPOSSIBLE }), &Device::Cpu)
    };
    let may_start = only(&|state| state < 2)?;
    let may_skip = only(&|state| state >= 2 && states[state] != states[state - 2])?;
    let may_end = only(&|state| state + 2 >= count)?;
    let before_the_first = Tensor::full(IMPOSSIBLE, 2, &Device::Cpu)?;
    let emissions = log_probabilities.index_select(&Tensor::new(&states[..], &Device::Cpu)?, 1)?;

    let mut alpha = (emissions.i(0)? + may_start)?;
    for step in 1..emissions.dim(0)? {
        let shifted = Tensor::cat(&[&before_the_first, &alpha], 0)?;
        let stay = alpha;
        let advance = shifted.narrow(0, 1, count)?;
        let skip = (shifted.narrow(0, 0, count)? + &may_skip)?;
        alpha = (log_sum_exp(&Tensor::stack(&[stay, advance, skip], 0)?)? + emissions.i(step)?)?;
    }
    Ok(log_sum_exp(&(alpha + may_end)?)?.neg()?)
}

/// `ln(sum(exp(x)))` over the first dimension.
fn log_sum_exp(x: &Tensor) -> Result<Tensor> {
    let largest = x.max(0)?.detach();
    Ok((x.broadcast_sub(&largest)?.exp()?.sum(0)?.log()? + largest)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradients_match_finite_differences() -> Result<()> {
        let spec = "[1,8,0,1 Ct3,3,2 Mp2,2 Cr3,3,3 S2,1 Cs1,1,3 Lbys2 Lrx3 O1c#]".parse().unwrap();
        let model = NetworkFile::new(spec, 4, 3, 1).unwrap();
        let mut noise = Noise::new(12345);
        let lines = [Line {
            pixels: (0..8 * 11).map(|_| noise.draw()).collect(),
            labels: vec![1, 1, 2],
            seed: 7,
            ..Line::default()
        }];
        let dropout = Dropout { between: 0.1, last: 0.2 };
        let (_, gradients) = gradient(&model, &lines, dropout)?;

        for (block, gradient) in gradients.iter().enumerate() {
            let nudge = constant((0..gradient.elem_count()).map(|_| noise.draw()))?.reshape(gradient.shape())?;
            let loss_at = |distance: f64| -> Result<f64> {
                let mut weights: Vec<_> = model.weights().iter().map(|w| w.to_dtype(DType::F64).unwrap()).collect();
                weights[block] = (&weights[block] + (&nudge * distance)?)?;
                Ok(loss(&model, &weights, &lines, dropout)?.to_scalar()?)
            };
            let measured = (loss_at(1e-6)? - loss_at(-1e-6)?) / 2e-6;
            let derived: f64 = (gradient * &nudge)?.sum_all()?.to_scalar()?;
            assert!(measured.abs() > 1e-5, "block {block} has no effect");
            assert!((measured - derived).abs() < 1e-7, "block {block}: {measured} against {derived}");
        }
        Ok(())
    }

    #[test]
    fn ctc_counts_the_alignments() -> Result<()> {
        // In four steps, "aa" is aa-a, a-aa, a--a, -a-a or a-a-.
        let even = Tensor::full(0.5f64.ln(), (4, 2), &Device::Cpu)?;
        let loss: f64 = ctc(&even, &[0, 0], 1)?.to_scalar()?;
        assert!((loss + (5.0f64 / 16.0).ln()).abs() < 1e-12);
        Ok(())
    }
}
