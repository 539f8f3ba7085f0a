//! Matrix products, by the vendor's library or by our own kernel, and the other sums over all cells.

use ocrtrain_nn::Result;

use crate::arguments::{arguments, structure};
use crate::driver::{Driver, Kernel, Product, Value, View};
use crate::matrix::Matrix;
use crate::queue::Queue;

/// The side of the tile of the result that one block computes. It must match `matmul.c`.
const TILE: usize = 64;
const MATMUL: Kernel = Kernel::essential("matmul");
/// A long shared dimension is cut into parts until there are about this many blocks.
const BLOCKS_WANTED: usize = 512;
/// No part of a shared dimension is shorter than this.
const SHORTEST_PART: usize = 256;

/// The `Strides` structure that the kernels take.
fn strides<D: Driver>(view: View<D>) -> Value {
    if view.is_transposed {
        structure![view.start, 1usize, view.pitch]
    } else {
        structure![view.start, view.pitch, 1usize]
    }
}

/// The three products of a layer. `weights` has a row for each of its sums, which starts with the weights of the
/// inputs.
impl<'a, D: Driver> Product<'a, D> {
    /// `sums = input weights'`
    pub(crate) fn projection(input: &'a Matrix<D>, weights: View<'a, D>, sums: &'a Matrix<D>) -> Self {
        Self {
            a: input.view(),
            b: weights,
            result: sums.view(),
            m: input.rows,
            n: sums.columns,
            k: input.columns,
            accumulates: false,
            is_gradient: false,
        }
    }

    /// `gradient += d_sums' input`
    pub(crate) fn weight_gradient(d_sums: &'a Matrix<D>, input: &'a Matrix<D>, gradient: View<'a, D>) -> Self {
        Self {
            a: d_sums.view().transposed(),
            b: input.view().transposed(),
            result: gradient,
            m: d_sums.columns,
            n: input.columns,
            k: input.rows,
            accumulates: true,
            is_gradient: true,
        }
    }

    /// `d_input = d_sums weights`
    pub(crate) fn input_gradient(d_sums: &'a Matrix<D>, weights: View<'a, D>, d_input: &'a Matrix<D>) -> Self {
        Self {
            a: d_sums.view(),
            b: weights.transposed(),
            result: d_input.view(),
            m: d_input.rows,
            n: d_input.columns,
            k: d_sums.columns,
            accumulates: false,
            is_gradient: true,
        }
    }
}

impl<D: Driver> Queue<D> {
    /// Queues a product, in the vendor's library if there is one. `parts` is memory for partial sums.
    pub fn multiply(&mut self, product: Product<D>, parts: &mut Matrix<D>) -> Result<()> {
        if product.m * product.n * product.k == 0 || self.multiply_in_library(&product)? {
            return Ok(());
        }
        let Product { a, result, m, n, k, accumulates, .. } = product;
        // Only a sum over cells is cut into parts, so that an output is summed in the same order in any batch.
        let sums_over_cells = accumulates && a.is_transposed;
        let count = if sums_over_cells { parts_of_sum(m, n, k) } else { 1 };
        if count == 1 {
            return self.multiply_built_in(product, 1);
        }
        self.resize(parts, count * m, n)?;
        self.multiply_built_in(Product { result: parts.view(), accumulates: false, ..product }, count)?;
        self.add_parts(parts, m, result)
    }

    /// Queues a product in our own kernel. The shared dimension is cut into `parts`, whose results go one below
    /// another.
    pub fn multiply_built_in(&mut self, product: Product<D>, parts: usize) -> Result<()> {
        let Product { a, b, result, m, n, k, accumulates, .. } = product;
        let part_depth = k.div_ceil(parts);
        let arguments = arguments![
            a,
            strides(a),
            b,
            strides(b),
            result,
            result.start,
            result.pitch,
            m,
            n,
            k,
            part_depth,
            accumulates
        ];
        self.launch(MATMUL, tiles(m, n) * parts, &arguments)
    }

    /// Adds matrices of `rows` rows, which lie one below another in `parts`, to `result`.
    pub fn add_parts(&mut self, parts: &Matrix<D>, rows: usize, result: View<D>) -> Result<()> {
        let count = parts.rows / rows;
        let arguments = arguments![parts, count, rows, parts.columns, result, result.start, result.pitch];
        self.launch_elementwise("add_parts", rows * parts.columns, &arguments)
    }
}

/// How many parts the sum over `cells` is cut into, for a result of this size.
pub(crate) fn parts_of_sum(rows: usize, columns: usize, cells: usize) -> usize {
    (cells / SHORTEST_PART).min(BLOCKS_WANTED / tiles(rows, columns)).max(1)
}

/// The blocks that a result of this size needs.
pub(crate) fn tiles(rows: usize, columns: usize) -> usize {
    rows.div_ceil(TILE) * columns.div_ceil(TILE)
}
