//! The matrix product, where training spends most of its time.
//!
//! A tile of the result, two or three vectors wide and up to eight rows high, stays in registers while the shared
//! dimension passes. Weights are stored as panels already, and activations are read where they lie. A panel is copied
//! only when its rows lie far apart and many tiles use it.
//!
//! Every element is one chain of multiply-adds in order of the shared dimension, whatever the tiling. That is why a
//! line's result does not depend on its batch, to the bit.
#![allow(unsafe_code)]

use std::mem::MaybeUninit;

use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::{InstructionSet, simd::dispatch};

/// The rows of the right factor that stay in the first-level cache while rows of the left one pass.
const DEPTH_BLOCK: usize = 128;
const MAX_PANEL_WIDTH: usize = 48;
/// The rows of the left factor that stay in the second-level cache while panels pass.
const ROW_BLOCK: usize = 384;
/// How many rows of the right factor are asked for before they are needed.
const LOOK_AHEAD: usize = 12;

/// The columns in a panel.
pub(crate) fn panel_width(set: InstructionSet) -> usize {
    set.tile().1 * set.vector()
}

/// A left factor. Element `(i, k)` is at `i * pitch + k`, or at `k * pitch + i` if it is transposed.
#[derive(Clone, Copy)]
pub(crate) struct Left<'a> {
    pub values: &'a [f32],
    pub pitch: usize,
    pub transposed: bool,
}

impl Left<'static> {
    /// A column of ones, as high as needed: times a row of biases, it repeats them.
    pub const COLUMN_OF_ONES: Self = Self { values: &[1.0], pitch: 0, transposed: false };
    /// A row of ones, as long as needed: it sums the rows of the right factor.
    pub const ROW_OF_ONES: Self = Self { values: &[1.0], pitch: 0, transposed: true };
}

/// A right factor or a result.
#[derive(Clone, Copy)]
pub(crate) enum Panels<S> {
    /// Whole rows, `pitch` floats apart.
    Plain { values: S, pitch: usize },
    /// Strips of [`panel_width`] columns, each of `rows` rows that follow one another in memory.
    Packed { values: S, rows: usize },
}

impl<S: AsRef<[f32]>> Panels<S> {
    /// The values, with the distances between rows and between panels. Panics unless `rows` x `columns` lie within.
    fn checked(self, rows: usize, columns: usize, width: usize) -> (S, usize, usize) {
        let (values, row_step, panel_step) = match self {
            Self::Plain { values, pitch } => (values, pitch, width),
            Self::Packed { values, rows } => (values, width, rows * width),
        };
        let last = (columns - 1) / width * panel_step + (rows - 1) * row_step + (columns - 1) % width;
        assert!(panel_step >= width && last < values.as_ref().len());
        (values, row_step, panel_step)
    }
}

/// A product of `m` x `k` and `k` x `n` values. `n` is a whole number of vectors.
#[derive(Clone, Copy)]
pub(crate) struct Product<'a> {
    pub left: Left<'a>,
    pub right: Panels<&'a [f32]>,
    pub m: usize,
    pub k: usize,
    pub n: usize,
}

impl Product<'_> {
    /// `result = left x right`
    pub fn write(self, set: InstructionSet, result: Panels<&mut [f32]>) {
        self.run(set, result, false);
    }

    /// `result += left x right`
    pub fn add(self, set: InstructionSet, result: Panels<&mut [f32]>) {
        self.run(set, result, true);
    }

    fn run(self, set: InstructionSet, result: Panels<&mut [f32]>, accumulate: bool) {
        let Self { left, right, m, k, n } = self;
        if m == 0 || k == 0 || n == 0 {
            return;
        }
        let (width, vector) = (panel_width(set), set.vector());
        let (left_row, left_step) = if left.transposed { (1, left.pitch) } else { (left.pitch, 1) };
        assert!(n % vector == 0 && (m - 1) * left_row + (k - 1) * left_step < left.values.len());
        let (right, right_row, right_panel) = right.checked(k, n, width);
        let (result, result_row, result_panel) = result.checked(m, n, width);

        // Tiles and blocks are of nearly equal size, because a thin remainder would waste the arithmetic units.
        let evenly = |total: usize, most: usize| total.div_ceil(total.div_ceil(most));
        let tile_rows = set.tile().0;
        let depth_block = if m <= tile_rows { k } else { evenly(k, DEPTH_BLOCK) };
        let row_block = evenly(m, ROW_BLOCK).next_multiple_of(tile_rows);
        // Rows that lie far apart each cost an address translation, so a panel that many tiles use is copied together.
        let copies = right_row > 2 * width && m > 4 * tile_rows;
        let mut copy = Aligned([MaybeUninit::<f32>::uninit(); DEPTH_BLOCK * MAX_PANEL_WIDTH]);
        let result = result.as_mut_ptr();
        dispatch!(set, |isa| {
            let ops = isa.f32();
            assert_eq!(ops.len(), vector);
            for first_k in (0..k).step_by(depth_block) {
                let depth = depth_block.min(k - first_k);
                for first_row in (0..m).step_by(row_block) {
                    for panel in 0..n.div_ceil(width) {
                        let vectors = (n - panel * width).min(width) / vector;
                        let source = &right[panel * right_panel + first_k * right_row..];
                        let (right, right_row) = if copies {
                            for row in 0..depth {
                                for at in (0..vectors * vector).step_by(vector) {
                                    let values = ops.load(&source[row * right_row + at..]);
                                    ops.store_uninit(values, &mut copy.0[row * width + at..]);
                                }
                            }
                            (copy.0.as_ptr().cast(), width)
                        } else {
                            (source.as_ptr(), right_row)
                        };
                        let (mut row, end) = (first_row, m.min(first_row + row_block));
                        while row < end {
                            let rows = if end - row < 2 * tile_rows { evenly(end - row, tile_rows) } else { tile_rows };
                            // SAFETY: the tile lies within `m` x `k` x `n`, and the assertions above show that all
                            // three operands hold that much. Of a copy, it reads just what was written. `result` is
                            // borrowed mutably, so it overlaps neither factor.
                            unsafe {
                                let tile = Tile {
                                    left: left.values.as_ptr().add(row * left_row + first_k * left_step),
                                    left_pitch: left.pitch,
                                    right,
                                    right_row,
                                    result: result.add(panel * result_panel + row * result_row),
                                    result_row,
                                    depth,
                                    accumulate: accumulate || first_k > 0,
                                };
                                tile.run(isa, rows, vectors, left.transposed);
                            }
                            row += rows;
                        }
                    }
                }
            }
        });
    }
}

#[repr(align(64))]
struct Aligned<T>(T);

/// The first elements of one tile's operands.
struct Tile {
    left: *const f32,
    left_pitch: usize,
    right: *const f32,
    right_row: usize,
    result: *mut f32,
    result_row: usize,
    depth: usize,
    accumulate: bool,
}

impl Tile {
    /// Picks the copy of [`multiply`](Self::multiply) for this shape, whose conditions apply.
    #[inline(always)]
    unsafe fn run<I: Isa>(&self, isa: I, rows: usize, vectors: usize, transposed: bool) {
        macro_rules! shapes {
            ($($rows:literal)*) => {
                match (rows, vectors, transposed) {
                    $(
                        ($rows, 3, false) => self.multiply::<I, $rows, 3, false>(isa),
                        ($rows, 2, false) => self.multiply::<I, $rows, 2, false>(isa),
                        ($rows, 1, false) => self.multiply::<I, $rows, 1, false>(isa),
                        ($rows, 3, true) => self.multiply::<I, $rows, 3, true>(isa),
                        ($rows, 2, true) => self.multiply::<I, $rows, 2, true>(isa),
                        ($rows, 1, true) => self.multiply::<I, $rows, 1, true>(isa),
                    )*
                    _ => unreachable!("no tile of {rows} rows and {vectors} vectors"),
                }
            };
        }
        // SAFETY: passed on to the caller.
        unsafe { shapes!(1 2 3 4 5 6 7 8) }
    }

    /// The pointers must be valid for `ROWS` x `depth`, `depth` x `VECTORS` vectors and `ROWS` x `VECTORS` vectors.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn multiply<I: Isa, const ROWS: usize, const VECTORS: usize, const TRANSPOSED: bool>(&self, isa: I) {
        let ops = isa.f32();
        let (left_row, left_step) = if TRANSPOSED { (1, self.left_pitch) } else { (self.left_pitch, 1) };
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        // SAFETY: every offset is within the extents that the caller vouches for.
        unsafe {
            if self.accumulate {
                for i in 0..ROWS {
                    for j in 0..VECTORS {
                        sums[i][j] = ops.load_ptr(self.result.add(i * self.result_row + j * ops.len()));
                    }
                }
            }
            // The tile below is most likely the next.
            for i in ROWS..2 * ROWS {
                for line in 0..(VECTORS * ops.len()).div_ceil(16) {
                    ops.prefetch(self.result.wrapping_add(i * self.result_row + 16 * line));
                }
            }
            for k in 0..self.depth {
                if TRANSPOSED {
                    ops.prefetch(self.left.wrapping_add(k * left_step + 2 * ROWS));
                } else {
                    for line in 0..(VECTORS * ops.len()).div_ceil(16) {
                        ops.prefetch(self.right.wrapping_add((k + LOOK_AHEAD) * self.right_row + 16 * line));
                    }
                }
                let mut right = [ops.zero(); VECTORS];
                for j in 0..VECTORS {
                    right[j] = ops.load_ptr(self.right.add(k * self.right_row + j * ops.len()));
                }
                for i in 0..ROWS {
                    let left = ops.splat(*self.left.add(i * left_row + k * left_step));
                    for j in 0..VECTORS {
                        sums[i][j] = ops.mul_add(left, right[j], sums[i][j]);
                    }
                }
            }
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    ops.store_ptr(sums[i][j], self.result.add(i * self.result_row + j * ops.len()));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn products_match_plain_loops() {
        let shapes = (1..=17).map(|m| (m, 5, 16 * (1 + m % 5))).chain([(201, 3, 32), (9, 1100, 48), (2, 600, 112)]);
        for (set, (m, k, n)) in
            shapes.flat_map(|shape| InstructionSet::available().into_iter().map(move |set| (set, shape)))
        {
            for transposed in [false, true] {
                // Small integers keep every sum exact.
                let integers = |count: usize| (0..count).map(|i| (i * i % 11) as f32 - 5.0).collect::<Vec<_>>();
                let (left, right, mut result) = (integers(m * k), integers(k * n), integers(m * n));
                let at = |i: usize, k_: usize| if transposed { left[k_ * m + i] } else { left[i * k + k_] };
                let element =
                    |index: usize| (0..k).map(|k_| at(index / n, k_) * right[k_ * n + index % n]).sum::<f32>();
                let expected: Vec<f32> = (0..m * n).map(element).collect();

                let left = Left { values: &left, pitch: if transposed { m } else { k }, transposed };
                let product = Product { left, right: Panels::Plain { values: &right, pitch: n }, m, k, n };
                product.write(set, Panels::Plain { values: &mut result, pitch: n });
                assert_eq!(result, expected, "{set} {m} x {k} x {n}");
                product.add(set, Panels::Plain { values: &mut result, pitch: n });
                assert!(result.iter().zip(&expected).all(|(sum, once)| *sum == 2.0 * once), "{set} {m} x {k} x {n}");
            }
        }
    }
}
