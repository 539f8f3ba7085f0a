//! Muon's update. The equations are on [`Muon`].

use std::ops::Range;

use ocrtrain_model::Block;
use ocrtrain_nn::Arithmetic;
use ocrtrain_nn::kernels::{AdamW, Muon};
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::matrix::padded;
use crate::orthogonalise::Workspace;
use crate::parameters::Parameters;
use crate::shape::Shape;
use crate::simd::{InstructionSet, dispatch};

/// Applies and clears the gradient of some blocks. `adam.gradient_scale` must already clip it.
pub(crate) fn apply(
    set: InstructionSet,
    adam: &AdamW,
    gradient: &mut [f32],
    parameters: &mut Parameters,
    blocks: Range<usize>,
) {
    let arithmetic = parameters.arithmetic;
    let span = parameters.span(blocks.clone());
    let mut gradient = &mut gradient[span.clone()];
    let mut weights = &mut parameters.weights[span.clone()];
    let mut means = &mut parameters.means[span];
    let mut tasks = Vec::new();
    for (index, workspaces) in blocks.clone().zip(&mut parameters.workspaces[blocks]) {
        let shape = parameters.shapes[index];
        let [weights, means, gradient] =
            [&mut weights, &mut means, &mut gradient].map(|rest| rest.split_off_mut(..shape.len()).unwrap_or_default());
        tasks.push(BlockUpdate { block: parameters.blocks[index], shape, weights, means, gradient, workspaces });
    }
    tasks.into_par_iter().for_each(|task| task.run(set, arithmetic, adam));
}

/// One block's part of everything that an update changes.
struct BlockUpdate<'a> {
    block: Block,
    shape: Shape,
    weights: &'a mut [f32],
    means: &'a mut [f32],
    gradient: &'a mut [f32],
    /// There is one for each matrix of the block.
    workspaces: &'a mut Vec<Workspace>,
}

impl BlockUpdate<'_> {
    fn run(self, set: InstructionSet, arithmetic: Arithmetic, adam: &AdamW) {
        let Self { block, shape, weights, means, gradient, workspaces } = self;
        let (count, outputs, _) = Muon::matrices(block);
        let vector = set.vector_length();
        // A vector never lies across two panels.
        let vector_at = |matrix: usize, row: usize, column: usize| {
            let start = shape.offset(row, matrix * padded(outputs) + column);
            start..start + vector
        };

        // This turns the gradient into the direction that is to be orthogonalised.
        let AdamW { beta1, gradient_scale, .. } = *adam;
        dispatch!(set, |_isa| {
            for (mean, sum) in means.iter_mut().zip(gradient.iter_mut()) {
                let new_part = (1.0 - beta1) * gradient_scale * *sum;
                *mean = beta1 * *mean + new_part;
                *sum = beta1 * *mean + new_part;
            }
        });

        workspaces.resize_with(count, Workspace::default);
        workspaces.par_iter_mut().enumerate().for_each(|(matrix, workspace)| {
            workspace.y.resize(shape.rows(), outputs);
            dispatch!(set, |isa| {
                let ops = isa.f32();
                for row in 0..shape.rows() {
                    for (index, values) in workspace.y.vectors_mut(row).chunks_exact_mut(ops.len()).enumerate() {
                        ops.store(ops.load(&gradient[vector_at(matrix, row, index * vector)]), values);
                    }
                }
            });
            workspace.orthogonalise(set, arithmetic);
        });
        gradient.fill(0.0);

        let [decay, ..] = adam.factors();
        let step_size = adam.rate * Muon::scale(block);
        dispatch!(set, |isa| {
            let ops = isa.f32();
            for (matrix, workspace) in workspaces.iter().enumerate() {
                for row in 0..shape.rows() {
                    for (index, y) in workspace.y.vectors(row).chunks_exact(ops.len()).enumerate() {
                        let weights = &mut weights[vector_at(matrix, row, index * vector)];
                        let decayed = ops.mul(ops.splat(decay), ops.load(weights));
                        ops.store(ops.mul_add(ops.splat(-step_size), ops.load(y), decayed), weights);
                    }
                }
            }
        });
    }
}
