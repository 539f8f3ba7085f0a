//! The products that layers are made of, in float32 or in int16.
//!
//! Large products are cut into parts, which idle threads can take. No element's sum is ever cut, so the result does
//! not depend on who takes them.

use std::ops::Range;

use ocrtrain_nn::Arithmetic;
use rayon::prelude::*;

use crate::gemm::{Left, Mode, Panels, Product, even_part, panel_width};
use crate::indirect::{IndirectProduct, Scales};
use crate::int16::{Columns, Rounding, Rows};
use crate::matrix::Matrix;
use crate::simd::InstructionSet;

/// The rows of a product that are rounded and multiplied together. They are whole tiles on every instruction set.
const BAND: usize = 120;
/// A gradient is summed over this many cells at a time. In int16, each such part has its own scales.
pub(crate) const GRADIENT_CELLS: usize = 256;
/// A part with fewer multiplications than this takes less time than waking a thread for it.
const SMALLEST_TASK: usize = 1 << 21;
/// A layer with fewer inputs is not worth rounding. The image, whose rows are not whole vectors, has only one.
const FEWEST_ROUNDED_INPUTS: usize = 16;

/// How many items, each with this many multiplications, are worth a task of their own.
pub(crate) fn items_per_task(multiplications: usize) -> usize {
    SMALLEST_TASK.div_ceil(multiplications.max(1))
}

/// A right factor of `n` columns. Products with it are in int16 if it has been rounded.
#[derive(Clone, Copy)]
pub(crate) struct Factor<'a> {
    pub set: InstructionSet,
    pub floats: Panels<&'a [f32]>,
    pub rounded: Option<&'a Columns>,
    pub n: usize,
}

impl Factor<'_> {
    /// Multiplies `m` rows of `k` values by the factor's first `k` rows, on this thread.
    pub fn multiply(self, left: Left, [m, k]: [usize; 2], scratch: &mut Rows, result: Panels<&mut [f32]>, mode: Mode) {
        let Self { set, floats, rounded, n } = self;
        let Some(right) = rounded else {
            return Product { left, right: floats, m, k, n }.run(set, result, mode);
        };
        scratch.round(set, right.rounding, left.values, left.pitch, [m, k]);
        let scales = Some(Scales { rows: &scratch.scales, columns: &right.scales });
        IndirectProduct { left: scratch.left(), right: right.right(0), n, scales }.run(set, result, mode);
    }

    /// Sets some `rows` of `result` to the product with as many rows of `k` values. Other threads may help.
    pub fn write_rows(self, left: Left, k: usize, result: &mut Matrix, rows: Range<usize>) {
        if k == 0 {
            return;
        }
        let bands = result.bands_mut(rows, BAND).with_min_len(items_per_task(BAND * k * self.n));
        bands.for_each_init(Rows::default, |scratch, mut band| {
            let left = left.skip_rows(band.rows.start);
            self.multiply(left, [band.rows.len(), k], scratch, band.panels_mut(), Mode::Overwrite);
        });
    }
}

/// The gradient of a block's weights, or of its first rows, in packed panels that have `panel_rows` rows.
pub(crate) struct WeightGradient<'a> {
    pub set: InstructionSet,
    pub arithmetic: Arithmetic,
    pub values: &'a mut [f32],
    pub panel_rows: usize,
    /// The memory for the two rounded factors.
    pub scratch: &'a mut [Columns; 2],
}

impl WeightGradient<'_> {
    /// Adds `inputs' d_sums`, over `count` rows of each from these `starts` on. Other threads may help.
    pub fn add(&mut self, inputs: &Matrix, d_sums: &Matrix, starts: [usize; 2], count: usize) {
        let part = even_part(count.max(1), GRADIENT_CELLS);
        for done in (0..count).step_by(part) {
            self.add_part(inputs, d_sums, starts.map(|start| start + done), part.min(count - done));
        }
    }

    fn add_part(&mut self, inputs: &Matrix, d_sums: &Matrix, [input_row, sum_row]: [usize; 2], k: usize) {
        let Self { set, panel_rows, .. } = *self;
        let (m, n, width) = (inputs.columns(), d_sums.padded_columns(), panel_width(set));
        let is_rounded = self.arithmetic == Arithmetic::Int16 && m >= FEWEST_ROUNDED_INPUTS;
        let [left, right] = &mut *self.scratch;
        if is_rounded {
            left.round(set, Rounding::Scaled, inputs.panels(input_row), [k, m]);
            right.round(set, Rounding::Scaled, d_sums.panels(sum_row), [k, n]);
        }

        let panels = self.values.par_chunks_mut(panel_rows * width).with_min_len(items_per_task(m * k * width));
        panels.enumerate().for_each(|(panel, values)| {
            let column = panel * width;
            let n = width.min(n - column);
            let result = Panels::Packed { values, rows: panel_rows };
            if is_rounded {
                let scales = Some(Scales { rows: &left.scales, columns: &right.scales[column..] });
                let product = IndirectProduct { left: left.transposed(0..m), right: right.right(panel), n, scales };
                product.run(set, result, Mode::Accumulate);
            } else {
                let right = d_sums.panels_from(sum_row, column);
                Product { left: inputs.transposed(input_row), right, m, k, n }.run(set, result, Mode::Accumulate);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A matrix whose rows differ in size by many powers of ten if `is_wild`, and that holds levels if not.
    fn matrix(rows: usize, columns: usize, is_wild: bool) -> Matrix {
        let mut matrix = Matrix::default();
        matrix.resize_to_zeros(rows, columns);
        for row in 0..rows {
            let size = if is_wild { 1.37 * 10f32.powi(row as i32 % 13 - 8) } else { 1.0 };
            for (column, value) in matrix.row_mut(row).iter_mut().enumerate() {
                *value = size * (((row * 31 + column * 17 + rows).pow(2) % 255) as f32 - 127.0);
            }
        }
        matrix
    }

    fn product(set: InstructionSet, rounding: Option<Rounding>, left: &Matrix, right: &Matrix) -> Vec<Vec<f32>> {
        let mut columns = Columns::default();
        columns.round(set, rounding.unwrap_or(Rounding::Exact), right.panels(0), [right.rows(), right.columns()]);
        let rounded = rounding.map(|_| &columns);
        let factor = Factor { set, floats: right.panels(0), rounded, n: right.padded_columns() };
        let mut result = Matrix::default();
        result.resize(left.rows(), right.columns());
        factor.write_rows(left.left(0, 0), left.columns(), &mut result, 0..left.rows());
        (0..left.rows()).map(|row| result.row(row).to_vec()).collect()
    }

    /// Every height of a tile, and sums that end at every place of a vector.
    fn shapes() -> impl Iterator<Item = [usize; 3]> {
        (1..=35).map(|k| [1 + k % 17, k, 7 * (1 + k % 13)]).chain([[250, 97, 50], [3, 1001, 17]])
    }

    #[test]
    fn levels_are_multiplied_exactly() {
        for set in InstructionSet::available() {
            for [m, k, n] in shapes() {
                let (left, right) = (matrix(m, k, false), matrix(k, n, false));
                let in_floats = product(set, None, &left, &right);
                assert_eq!(product(set, Some(Rounding::Exact), &left, &right), in_floats, "{set} {m} x {k} x {n}");
            }
        }
    }

    #[test]
    fn a_rounded_product_is_close_for_rows_of_any_size() {
        let norm = |values: &mut dyn Iterator<Item = f32>| values.map(|value| value * value).sum::<f32>().sqrt();
        for set in InstructionSet::available() {
            for [m, k, n] in shapes() {
                let (left, right) = (matrix(m, k, true), matrix(k, n, false));
                let expected = product(set, None, &left, &right);
                let found = product(set, Some(Rounding::Scaled), &left, &right);
                for (row, column) in (0..m).flat_map(|row| (0..n).map(move |column| (row, column))) {
                    let largest = norm(&mut left.row(row).iter().copied())
                        * norm(&mut (0..k).map(|inner| right.row(inner)[column]));
                    let error = (found[row][column] - expected[row][column]).abs();
                    // Each factor is off by at most half a step in each of its `k` values.
                    assert!(
                        error <= largest * (k as f32).sqrt() / 31_000.0,
                        "{set} {m} x {k} x {n}: {error} of {largest}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_largest_sums_do_not_overflow_and_a_value_that_is_not_finite_is_not_lost() {
        for set in InstructionSet::available() {
            let (mut left, mut right) = (matrix(5, 4000, false), matrix(4000, 2, false));
            (0..4000).for_each(|inner| right.row_mut(inner).copy_from_slice(&[3.0, -3.0]));
            for (row, value) in [2.0, 0.0, 1e-30, 2.0, 2.0].into_iter().enumerate() {
                left.row_mut(row).fill(value);
            }
            left.row_mut(3)[7] = f32::NAN;
            left.row_mut(4)[7] = f32::INFINITY;
            let found = product(set, Some(Rounding::Scaled), &left, &right);
            assert!((found[0][0] - 24_000.0).abs() < 10.0 && found[0][1] == -found[0][0], "{set}: {found:?}");
            assert_eq!(found[1..3], [[0.0; 2]; 2], "{set}");
            assert!(!found[3][0].is_finite() && !found[4][0].is_finite(), "{set}");
        }
    }
}
