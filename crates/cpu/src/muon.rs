//! Muon's update. The equations are on [`Muon`].
//!
//! Our weights are the transposes of Tesseract's, so this module iterates on `Y = X'`: `A = Y' Y` and
//! `Y = Y (a I + b A + c A A)`. In that form, every factor is read where it lies.

use std::ops::Range;

use ocrtrain_model::Block;
use ocrtrain_nn::kernels::{AdamW, Muon};
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::gemm::Product;
use crate::matrix::{Matrix, padded};
use crate::parameters::{Parameters, Shape};
use crate::simd::{InstructionSet, dispatch};

/// The rows of a product that one parallel task computes. They are a whole number of tiles on every instruction set.
const BAND: usize = 48;

/// The memory in which one matrix is orthogonalised. The padding of every row is zero.
#[derive(Default)]
pub(crate) struct Workspace {
    y: Matrix,
    next_y: Matrix,
    gram: Matrix,
    polynomial: Matrix,
}

/// Applies and clears the gradient of some blocks. `adam.gradient_scale` must already clip it.
pub(crate) fn apply(
    set: InstructionSet,
    adam: &AdamW,
    gradient: &mut [f32],
    parameters: &mut Parameters,
    blocks: Range<usize>,
) {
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
    tasks.into_par_iter().for_each(|task| task.run(set, adam));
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
    fn run(self, set: InstructionSet, adam: &AdamW) {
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
            workspace.orthogonalise(set);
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

impl Workspace {
    /// Takes the singular values of `y` towards 1.
    fn orthogonalise(&mut self, set: InstructionSet) {
        let Self { y, next_y, gram, polynomial } = self;
        let size = y.columns();
        next_y.resize(y.rows(), size);
        gram.resize_to_zeros(size, size);
        polynomial.resize_to_zeros(size, size);
        normalise(set, y);

        let [a, b, c] = Muon::COEFFICIENTS;
        for _ in 0..Muon::ITERATIONS {
            write_gram(set, y, gram);
            // `gram` is symmetric, so its own Gram matrix is its square.
            write_gram(set, gram, polynomial);
            dispatch!(set, |_isa| {
                for row in 0..size {
                    for (square, value) in polynomial.vectors_mut(row).iter_mut().zip(gram.vectors(row)) {
                        *square = b * value + c * *square;
                    }
                    polynomial.row_mut(row)[row] += a;
                }
            });
            next_y.bands_mut(BAND).for_each(|(rows, band)| {
                let left = y.left(rows.start, 0);
                Product { left, right: polynomial.panels(0), m: rows.len(), k: size, n: padded(size) }.write(set, band);
            });
            std::mem::swap(y, next_y);
        }
    }
}

/// Divides a matrix by its Frobenius norm.
fn normalise(set: InstructionSet, matrix: &mut Matrix) {
    dispatch!(set, |isa| {
        let ops = isa.f32();
        let mut squares = ops.zero();
        for row in 0..matrix.rows() {
            for values in matrix.vectors(row).chunks_exact(ops.len()) {
                squares = ops.mul_add(ops.load(values), ops.load(values), squares);
            }
        }
        let factor = 1.0 / (ops.sum(squares).sqrt() + Muon::EPSILON);
        for row in 0..matrix.rows() {
            for value in matrix.vectors_mut(row) {
                *value *= factor;
            }
        }
    });
}

/// `gram = matrix' matrix`. It is symmetric, so each band is computed only up to the diagonal, and the rest is copied.
fn write_gram(set: InstructionSet, matrix: &Matrix, gram: &mut Matrix) {
    gram.bands_mut(BAND).for_each(|(rows, band)| {
        let left = matrix.transposed(0).skip_rows(rows.start);
        Product { left, right: matrix.panels(0), m: rows.len(), k: matrix.rows(), n: padded(rows.end) }
            .write(set, band);
    });
    gram.mirror_bands(BAND);
}
