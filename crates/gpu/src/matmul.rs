//! Matrix products, by the vendor's library or by our own kernel, and the other sums over all cells.

use ocrtrain_nn::Result;

use crate::driver::{Driver, Kernel, Product, Value, View};
use crate::matrix::{Matrix, arguments, structure};
use crate::queue::Queue;

/// As in `matmul.c`.
const TILE: usize = 64;
const MATMUL: Kernel = Kernel::essential("matmul");
/// A long shared dimension is cut until there are about this many blocks, into parts no shorter than this.
const BLOCKS_WANTED: usize = 512;
const SHORTEST_PART: usize = 256;

/// The kernels' `Strides`.
fn strides<D: Driver>(view: View<D>) -> Value {
    if view.is_transposed {
        structure![view.start, 1usize, view.pitch]
    } else {
        structure![view.start, view.pitch, 1usize]
    }
}

/// The three products of a layer. `weights` has a row for each of its sums, which starts with the weights of the inputs.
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
    /// `parts` is for partial sums.
    pub fn multiply(&mut self, product: Product<D>, parts: &mut Matrix<D>) -> Result<()> {
        if product.m * product.n * product.k == 0 || self.multiply_in_library(&product)? {
            return Ok(());
        }
        // Only sums over cells are cut, so an output is summed in the same order in any batch.
        let Product { a, result, m, n, k, accumulates, .. } = product;
        let count =
            if accumulates && a.is_transposed { (k / SHORTEST_PART).min(BLOCKS_WANTED / tiles(m, n)) } else { 1 };
        if count <= 1 {
            return self.multiply_built_in(product, 1);
        }
        self.resize(parts, count * m, n)?;
        self.multiply_built_in(Product { result: parts.view(), accumulates: false, ..product }, count)?;
        self.add_parts(parts, m, result)
    }

    /// Cuts the shared dimension into `parts`, whose results go one below another.
    pub fn multiply_built_in(&mut self, product: Product<D>, parts: usize) -> Result<()> {
        let Product { a, b, result, m, n, k, accumulates, .. } = product;
        let part_depth = k.div_ceil(parts);
        self.launch(
            MATMUL,
            tiles(m, n) * parts,
            &arguments![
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
            ],
        )
    }

    /// Adds matrices of `rows` rows, which lie one below another in `parts`, to `result`.
    pub fn add_parts(&mut self, parts: &Matrix<D>, rows: usize, result: View<D>) -> Result<()> {
        self.for_each(
            "add_parts",
            rows * parts.columns,
            &arguments![parts, parts.rows / rows, rows, parts.columns, result, result.start, result.pitch],
        )
    }
}

fn tiles(rows: usize, columns: usize) -> usize {
    rows.div_ceil(TILE) * columns.div_ceil(TILE)
}
