//! Muon's Newton-Schulz iteration. The equations are on [`Muon`].
//!
//! Our weights are the transposes of Tesseract's, so this module iterates on `Y = X'`: `A = Y' Y` and
//! `Y = Y (a I + b A + c A A)`. In that form, every factor is read where it lies.

use ocrtrain_nn::kernels::Muon;
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::gemm::Product;
use crate::matrix::{Matrix, padded};
use crate::simd::{InstructionSet, dispatch};

/// The rows of a product that one parallel task computes. They are a whole number of tiles on every instruction set.
const BAND: usize = 48;

/// The memory in which one matrix is orthogonalised. The padding of every row is zero.
#[derive(Default)]
pub(crate) struct Workspace {
    /// The matrix, before and after.
    pub y: Matrix,
    next_y: Matrix,
    gram: Matrix,
    polynomial: Matrix,
}

impl Workspace {
    /// Takes the singular values of `y` towards 1.
    pub fn orthogonalise(&mut self, set: InstructionSet) {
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
