//! The product of a line's windows with some weights. It serves the forward pass, and the gradient at the input.

use std::ops::Range;

use ocrtrain_model::Size;

use super::windows::{Outside, fill_table};
use crate::gemm::{Mode, Panels};
use crate::indirect::{IndirectProduct, Scales};
use crate::int16::{Columns, Rounding, Rows};
use crate::matrix::Matrix;
use crate::simd::InstructionSet;

/// Some weights, and the line that they are being applied to.
pub(super) struct Filter {
    set: InstructionSet,
    window: Size,
    /// It is `None` for products in float32.
    rounding: Option<Rounding>,
    /// A row for each feature at each position of the window.
    weights: Matrix,
    rounded_weights: Columns,
    table: Vec<u32>,
    rounded_cells: Rows,
}

impl Filter {
    /// `weight(position, feature, output)` gives the weights, for cells of `depth` features.
    pub fn new(
        set: InstructionSet,
        rounding: Option<Rounding>,
        window: Size,
        [depth, outputs]: [usize; 2],
        weight: impl Fn(usize, usize, usize) -> f32,
    ) -> Self {
        // In int16, each cell is a whole number of pairs.
        let rows_per_cell = if rounding.is_some() { depth.next_multiple_of(2) } else { depth };
        let mut weights = Matrix::default();
        weights.resize_to_zeros(window.area() * rows_per_cell, outputs);
        for position in 0..window.area() {
            for feature in 0..depth {
                for (output, value) in weights.row_mut(position * rows_per_cell + feature).iter_mut().enumerate() {
                    *value = weight(position, feature, output);
                }
            }
        }
        let mut rounded_weights = Columns::default();
        if let Some(rounding) = rounding {
            rounded_weights.round(set, rounding, weights.panels(0), [weights.rows(), outputs]);
        }
        Self { set, window, rounding, weights, rounded_weights, table: Vec::new(), rounded_cells: Rows::default() }
    }

    /// The multiplications for one cell.
    pub fn cost(&self) -> usize {
        self.weights.rows() * self.weights.columns()
    }

    /// Turns to a line of this `size`. `cells` has a row for each of its cells, and then the rows of `outside`.
    pub fn begin_line(&mut self, cells: &Matrix, size: Size, outside: Outside) {
        fill_table(&mut self.table, self.window, size, outside);
        if let Some(rounding) = self.rounding {
            self.rounded_cells.round_alike(self.set, rounding, cells, self.window.area());
        }
    }

    /// Writes the sums for some `rows` of the `cells` that [`begin_line`](Self::begin_line) was given.
    pub fn write(&self, cells: &Matrix, rows: Range<usize>, sums: Panels<&mut [f32]>) {
        let positions = self.window.area();
        let n = self.weights.padded_columns();
        let product = if self.rounding.is_some() {
            let left = self.rounded_cells.joined(&self.table, positions).rows(rows);
            let scales = Scales { rows: &self.rounded_cells.scales, columns: &self.rounded_weights.scales };
            IndirectProduct { left, right: self.rounded_weights.right(0), n, scales: Some(scales) }
        } else {
            let left = cells.segmented(&self.table, positions).rows(rows);
            IndirectProduct { left, right: self.weights.panels(0), n, scales: None }
        };
        product.run(self.set, sums, Mode::Overwrite);
    }
}
