//! Muon's Newton-Schulz iteration. The equations are on [`Muon`].
//!
//! Our weights are the transposes of Tesseract's, so this module iterates on `Y = X'`: `A = Y' Y` and
//! `Y = Y (a I + b A + c A A)`. In that form, every factor is read where it lies.

use ocrtrain_nn::Arithmetic;
use ocrtrain_nn::kernels::Muon;
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::gemm::{Mode, Product};
use crate::indirect::{IndirectProduct, Scales};
use crate::int16::{Columns, Rounding};
use crate::matrix::{Matrix, padded};
use crate::products::Factor;
use crate::simd::{InstructionSet, dispatch};

/// The rows of a symmetric product that one parallel task computes. They are whole panels on every instruction set.
const BAND: usize = 48;

/// The memory in which one matrix is orthogonalised. The padding of every row is zero.
#[derive(Default)]
pub(crate) struct Workspace {
    /// The matrix, before and after.
    pub y: Matrix,
    next_y: Matrix,
    gram: Matrix,
    polynomial: Matrix,
    rounded: Columns,
}

impl Workspace {
    /// Takes the singular values of `y` towards 1.
    pub fn orthogonalise(&mut self, set: InstructionSet, arithmetic: Arithmetic) {
        let Self { y, next_y, gram, polynomial, rounded } = self;
        let size = y.columns();
        next_y.resize(y.rows(), size);
        gram.resize_to_zeros(size, size);
        polynomial.resize_to_zeros(size, size);
        normalise(set, y);

        let [a, b, c] = Muon::COEFFICIENTS;
        for _ in 0..Muon::ITERATIONS {
            write_gram(set, y, round(set, arithmetic, y, rounded), gram);
            // `gram` is symmetric, so its own Gram matrix is its square.
            write_gram(set, gram, round(set, arithmetic, gram, rounded), polynomial);
            dispatch!(set, |_isa| {
                for row in 0..size {
                    for (square, value) in polynomial.vectors_mut(row).iter_mut().zip(gram.vectors(row)) {
                        *square = b * value + c * *square;
                    }
                    polynomial.row_mut(row)[row] += a;
                }
            });
            let rounded = round(set, arithmetic, polynomial, rounded);
            let factor = Factor { set, floats: polynomial.panels(0), rounded, n: padded(size) };
            factor.write_rows(y.left(0, 0), size, next_y, 0..y.rows());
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

/// The columns of a matrix in int16, if that is the arithmetic.
fn round<'a>(
    set: InstructionSet,
    arithmetic: Arithmetic,
    matrix: &Matrix,
    rounded: &'a mut Columns,
) -> Option<&'a Columns> {
    if arithmetic != Arithmetic::Int16 {
        return None;
    }
    rounded.round(set, Rounding::Scaled, matrix.panels(0), [matrix.rows(), matrix.columns()]);
    Some(rounded)
}

/// `gram = matrix' matrix`. It is symmetric, so each band is computed only up to the diagonal, and the rest is copied.
fn write_gram(set: InstructionSet, matrix: &Matrix, rounded: Option<&Columns>, gram: &mut Matrix) {
    gram.bands_mut(0..gram.rows(), BAND).for_each(|mut band| {
        let rows = band.rows.clone();
        let n = padded(rows.end);
        if let Some(rounded) = rounded {
            let scales = Some(Scales { rows: &rounded.scales[rows.clone()], columns: &rounded.scales });
            let product = IndirectProduct { left: rounded.transposed(rows), right: rounded.right(0), n, scales };
            product.run(set, band.panels_mut(), Mode::Overwrite);
        } else {
            let left = matrix.transposed(0).skip_rows(rows.start);
            let product = Product { left, right: matrix.panels(0), m: rows.len(), k: matrix.rows(), n };
            product.run(set, band.panels_mut(), Mode::Overwrite);
        }
    });
    gram.mirror_bands(BAND);
}
