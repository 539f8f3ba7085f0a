//! Sums the lanes' gradients, clips them, and applies AdamW and Muon.

use std::ops::Range;

use ocrtrain_nn::kernels::AdamW;
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::matrix::add_to;
use crate::muon;
use crate::parameters::Parameters;
use crate::simd::{InstructionSet, dispatch};

/// The floats in one parallel task. It does not depend on the number of threads, so neither does the order of any sum.
const TASK: usize = 1 << 14;

/// Updates the weights, clears the gradients, and returns the norm of their scaled sum. `muon_blocks` are updated by
/// Muon, and all others by AdamW.
///
/// If that norm or the loss is not finite, the weights are left as they are.
pub(crate) fn update(
    set: InstructionSet,
    loss: f64,
    gradients: &mut [&mut [f32]],
    parameters: &mut Parameters,
    adam: &AdamW,
    muon_blocks: Range<usize>,
) -> f32 {
    let norm = sum_into_first(set, gradients).sqrt() as f32 * adam.gradient_scale;
    let gradient = &mut *gradients[0];
    if !norm.is_finite() || !loss.is_finite() {
        gradient.fill(0.0);
        return norm;
    }
    let clipped = AdamW { gradient_scale: adam.gradient_scale * (adam.max_norm / norm).min(1.0), ..*adam };
    let muon_weights = parameters.span(muon_blocks.clone());
    apply_adamw(set, &clipped, gradient, parameters, 0..muon_weights.start);
    apply_adamw(set, &clipped, gradient, parameters, muon_weights.end..gradient.len());
    muon::apply(set, &clipped, gradient, parameters, muon_blocks);
    parameters.refresh();
    norm
}

/// Applies and clears one `span` of the gradient.
fn apply_adamw(
    set: InstructionSet,
    adam: &AdamW,
    gradient: &mut [f32],
    parameters: &mut Parameters,
    span: Range<usize>,
) {
    let AdamW { beta1, beta2, epsilon, gradient_scale, .. } = *adam;
    let [decay, step_size, square_correction] = adam.factors();
    let tasks = (
        parameters.weights[span.clone()].par_chunks_mut(TASK),
        parameters.means[span.clone()].par_chunks_mut(TASK),
        parameters.squares[span.clone()].par_chunks_mut(TASK),
        gradient[span].par_chunks_mut(TASK),
    );
    tasks.into_par_iter().for_each(|(weights, means, squares, gradient)| {
        dispatch!(set, |_isa| {
            for (((weight, mean), square), sum) in weights.iter_mut().zip(means).zip(squares).zip(gradient) {
                let gradient = std::mem::take(sum) * gradient_scale;
                *mean = beta1 * *mean + (1.0 - beta1) * gradient;
                *square = beta2 * *square + (1.0 - beta2) * gradient * gradient;
                *weight = decay * *weight - step_size * *mean / ((*square * square_correction).sqrt() + epsilon);
            }
        })
    });
}

/// Adds all gradients to the first and clears the others. Returns the sum of the squares of the result.
pub(crate) fn sum_into_first(set: InstructionSet, gradients: &mut [&mut [f32]]) -> f64 {
    // Each task gets the same part of every lane's gradient.
    let mut tasks: Vec<Vec<&mut [f32]>> = (0..gradients[0].len().div_ceil(TASK)).map(|_| Vec::new()).collect();
    for gradient in gradients {
        for (task, part) in tasks.iter_mut().zip(gradient.chunks_mut(TASK)) {
            task.push(part);
        }
    }
    let run_task = |mut parts: Vec<&mut [f32]>| {
        let total = parts.remove(0);
        dispatch!(set, |isa| {
            for part in parts {
                add_to(total, part);
                part.fill(0.0);
            }
            let ops = isa.f32();
            let mut squares = ops.zero();
            for values in total.chunks_exact(ops.len()) {
                squares = ops.mul_add(ops.load(values), ops.load(values), squares);
            }
            f64::from(ops.sum(squares))
        })
    };
    // The tasks' results are collected first, so that they are summed in a fixed order.
    let sums_of_squares: Vec<f64> = tasks.into_par_iter().map(run_task).collect();
    sums_of_squares.iter().sum()
}
