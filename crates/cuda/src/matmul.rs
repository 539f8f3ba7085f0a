//! Matrix products, by cuBLAS or by our own kernel.

use ocrtrain_nn::Result;

use crate::Cuda;
use crate::driver::Address;
use crate::queue::{Argument, Grid, arguments};

/// As in `matmul.cu`.
const TILE: usize = 64;
const THREADS: usize = 256;
/// A long shared dimension is cut until there are about this many blocks, into parts no shorter than this.
const BLOCKS_WANTED: usize = 512;
const SHORTEST_PART: usize = 256;

/// A matrix whose element `(i, j)` is at `i * pitch + j`, or at `j * pitch + i` if it is transposed.
#[derive(Clone, Copy)]
pub(crate) struct Factor {
    pub address: Address,
    pub pitch: usize,
    pub transposed: bool,
}

impl Factor {
    pub fn rows(address: Address, pitch: usize) -> Self {
        Self { address, pitch, transposed: false }
    }

    pub fn columns(address: Address, pitch: usize) -> Self {
        Self { address, pitch, transposed: true }
    }
}

impl From<Factor> for Argument {
    fn from(Factor { address, pitch, transposed }: Factor) -> Self {
        let (row_step, column_step) = if transposed { (1, pitch) } else { (pitch, 1) };
        Self::of(arguments![address, row_step, column_step])
    }
}

/// `a b'`, for `a` of `m` x `k` and `b` of `n` x `k`. The rows of the result lie `pitch` apart.
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub a: Factor,
    pub b: Factor,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub result: Address,
    pub pitch: usize,
}

impl Cuda {
    /// Sets the result, or adds to it.
    pub(crate) fn multiply(&mut self, product: Product, accumulate: bool) -> Result<()> {
        let Product { a, b, m, n, k, result, pitch } = product;
        if m * n * k == 0 {
            return Ok(());
        }
        if let Ok(blas) = &self.blas {
            return self.queue.timed(|_| blas.multiply(product, accumulate));
        }
        // Only sums over cells are cut, so an output is summed in the same order in any batch.
        let tiles = m.div_ceil(TILE) * n.div_ceil(TILE);
        let parts = if accumulate && a.transposed { (k / SHORTEST_PART).min(BLOCKS_WANTED / tiles) } else { 1 };
        if parts <= 1 {
            return self.queue.launch(
                c"matmul",
                Grid(tiles, THREADS, 0),
                arguments![a, b, result, pitch, m, n, k, k, accumulate],
            );
        }
        let sums = self.parts.resize(&self.queue, parts * m, n)?;
        self.queue.launch(
            c"matmul",
            Grid(tiles * parts, THREADS, 0),
            arguments![a, b, sums, n, m, n, k, k.div_ceil(parts), false],
        )?;
        self.add_parts(parts, (m, n), result, pitch)
    }

    /// Adds the first `count` matrices of this shape in `self.parts` to `result`.
    pub(crate) fn add_parts(
        &mut self,
        count: usize,
        (rows, columns): (usize, usize),
        result: Address,
        pitch: usize,
    ) -> Result<()> {
        self.queue.launch(
            c"add_parts",
            Grid::each(rows * columns),
            arguments![self.parts.address, count, rows, columns, result, pitch],
        )
    }
}
