//! Sums the lanes' gradients and applies AdamW.

use ocrtrain_nn::kernels::AdamW;
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::{InstructionSet, Parameters, matrix::add_to, simd::dispatch};

/// The floats in one parallel task. It is fixed, so the order of every sum is too.
const TASK: usize = 1 << 14;

/// Updates the weights, clears the gradients, and returns the norm of their scaled sum.
pub(crate) fn update(
    set: InstructionSet,
    loss: f64,
    gradients: &mut [&mut [f32]],
    parameters: &mut Parameters,
    adam: &AdamW,
) -> f32 {
    let norm = sum_into_first(set, gradients).sqrt() as f32 * adam.gradient_scale;
    if !norm.is_finite() || !loss.is_finite() {
        gradients[0].fill(0.0);
        return norm;
    }
    let scale = adam.gradient_scale * (adam.max_norm / norm).min(1.0);
    let (&AdamW { beta1, beta2, epsilon, .. }, [keep, stride, unbias_square]) = (adam, adam.factors());

    let Parameters { weights, means, squares, .. } = parameters;
    let tasks = [&mut weights[..], means, squares, gradients[0]].map(|values| values.par_chunks_mut(TASK));
    let [weights, means, squares, gradient] = tasks;
    (weights, means, squares, gradient).into_par_iter().for_each(|(weights, means, squares, gradient)| {
        dispatch!(set, |_isa| {
            for (((weight, mean), square), sum) in weights.iter_mut().zip(means).zip(squares).zip(gradient) {
                let gradient = std::mem::take(sum) * scale;
                *mean = beta1 * *mean + (1.0 - beta1) * gradient;
                *square = beta2 * *square + (1.0 - beta2) * gradient * gradient;
                *weight = keep * *weight - stride * *mean / ((*square * unbias_square).sqrt() + epsilon);
            }
        })
    });
    parameters.refresh();
    norm
}

/// Moves every gradient into the first, and returns the sum of its squares.
pub(crate) fn sum_into_first(set: InstructionSet, gradients: &mut [&mut [f32]]) -> f64 {
    let mut tasks: Vec<Vec<&mut [f32]>> = (0..gradients[0].len().div_ceil(TASK)).map(|_| Vec::new()).collect();
    for gradient in gradients {
        tasks.iter_mut().zip(gradient.chunks_mut(TASK)).for_each(|(task, part)| task.push(part));
    }
    let sum = |mut parts: Vec<&mut [f32]>| {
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
    tasks.into_par_iter().map(sum).collect::<Vec<_>>().iter().sum()
}
