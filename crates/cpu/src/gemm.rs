//! The matrix product in float32.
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

use crate::simd::{InstructionSet, Known, dispatch};

/// The rows of the right factor that stay in the first-level cache while rows of the left one pass.
const DEPTH_BLOCK: usize = 128;
const MAX_PANEL_WIDTH: usize = 48;
/// The rows of the left factor that stay in the second-level cache while panels pass.
const ROW_BLOCK: usize = 384;
/// How many rows of the right factor are prefetched before they are needed.
pub(crate) const LOOK_AHEAD: usize = 12;
/// The floats in a cache line, and in the widest vector.
pub(crate) const CACHE_LINE: usize = 16;

/// The number of columns in a panel, which is the width of a tile.
pub(crate) fn panel_width(set: InstructionSet) -> usize {
    set.tile_vectors() * set.vector_length()
}

/// A left factor. Element `(i, k)` is at `i * pitch + k`, or at `k * pitch + i` if it is transposed.
#[derive(Clone, Copy)]
pub(crate) struct Left<'a> {
    pub values: &'a [f32],
    pub pitch: usize,
    pub transposed: bool,
}

impl Left<'_> {
    /// A row of ones, as long as needed. Multiplied by a matrix, it sums that matrix's rows.
    pub const ROW_OF_ONES: Self = Self { values: &[1.0], pitch: 0, transposed: true };

    /// The same factor without its first rows.
    pub fn skip_rows(self, rows: usize) -> Self {
        let row_stride = if self.transposed { 1 } else { self.pitch };
        Self { values: &self.values[rows * row_stride..], ..self }
    }
}

/// A right factor or a result.
#[derive(Clone, Copy)]
pub(crate) enum Panels<S> {
    /// Whole rows, `pitch` floats apart.
    Plain { values: S, pitch: usize },
    /// Strips of [`panel_width`] columns, each of `rows` rows that follow one another in memory.
    Packed { values: S, rows: usize },
}

/// Panels whose extent has been checked, with their strides in floats.
pub(crate) struct Checked<S> {
    pub values: S,
    pub row_stride: usize,
    pub panel_stride: usize,
}

impl<S: AsRef<[f32]>> Panels<S> {
    /// Panics unless a matrix of `rows` x `columns`, in panels of this `width`, lies within the values.
    pub fn checked(self, rows: usize, columns: usize, width: usize) -> Checked<S> {
        let panels = match self {
            Self::Plain { values, pitch } => Checked { values, row_stride: pitch, panel_stride: width },
            Self::Packed { values, rows } => Checked { values, row_stride: width, panel_stride: rows * width },
        };
        let last_panel = (columns - 1) / width;
        let last = last_panel * panels.panel_stride + (rows - 1) * panels.row_stride + (columns - 1) % width;
        assert!(panels.panel_stride >= width && last < panels.values.as_ref().len());
        panels
    }
}

/// What a product does with the values that its result already holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Overwrite,
    Accumulate,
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
    /// Sets `result` to the product, or adds that to it.
    pub fn run(self, set: InstructionSet, result: Panels<&mut [f32]>, mode: Mode) {
        let Self { left, right, m, k, n } = self;
        if m == 0 || k == 0 || n == 0 {
            return;
        }
        let width = panel_width(set);
        let vector = set.vector_length();
        let left_row_stride = if left.transposed { 1 } else { left.pitch };
        let left_k_stride = if left.transposed { left.pitch } else { 1 };
        assert!(n % vector == 0 && (m - 1) * left_row_stride + (k - 1) * left_k_stride < left.values.len());
        let Checked { values: right, row_stride: right_row_stride, panel_stride: right_panel_stride } =
            right.checked(k, n, width);
        let Checked { values: result, row_stride: result_row_stride, panel_stride: result_panel_stride } =
            result.checked(m, n, width);
        let accumulate = mode == Mode::Accumulate;

        let tile_rows = set.tile_rows();
        let depth_block = if m <= tile_rows { k } else { even_part(k, DEPTH_BLOCK) };
        let row_block = even_part(m, ROW_BLOCK).next_multiple_of(tile_rows);
        // Rows that lie far apart each cost an address translation, so a panel that many tiles use is copied together.
        let copies_panels = right_row_stride > 2 * width && m > 4 * tile_rows;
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
                        let source = &right[panel * right_panel_stride + first_k * right_row_stride..];
                        let (right, right_row_stride) = if copies_panels {
                            for row in 0..depth {
                                for at in (0..vectors * vector).step_by(vector) {
                                    let values = ops.load(&source[row * right_row_stride + at..]);
                                    ops.store_uninit(values, &mut copy.0[row * width + at..]);
                                }
                            }
                            (copy.0.as_ptr().cast(), width)
                        } else {
                            (source.as_ptr(), right_row_stride)
                        };
                        let end = m.min(first_row + row_block);
                        let mut row = first_row;
                        while row < end {
                            let rows =
                                if end - row < 2 * tile_rows { even_part(end - row, tile_rows) } else { tile_rows };
                            // SAFETY: the tile lies within `m` x `k` x `n`, and the assertions above show that all
                            // three operands hold that much. Of a copy, it reads just what was written. `result` is
                            // borrowed mutably, so it overlaps neither factor.
                            unsafe {
                                let tile = Tile {
                                    left: left.values.as_ptr().add(row * left_row_stride + first_k * left_k_stride),
                                    left_pitch: left.pitch,
                                    right,
                                    right_row_stride,
                                    result: result.add(panel * result_panel_stride + row * result_row_stride),
                                    result_row_stride,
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

/// The size of the parts when `total` is cut into nearly equal parts of at most `most`. Tiles and blocks are cut like
/// this because a thin remainder would leave the arithmetic units idle.
#[inline(always)]
pub(crate) fn even_part(total: usize, most: usize) -> usize {
    total.div_ceil(total.div_ceil(most))
}

#[repr(align(64))]
struct Aligned<T>(T);

/// Pointers to the first elements of one tile's operands, with their strides.
struct Tile {
    left: *const f32,
    left_pitch: usize,
    right: *const f32,
    right_row_stride: usize,
    result: *mut f32,
    result_row_stride: usize,
    depth: usize,
    accumulate: bool,
}

impl Tile {
    /// Calls the copy of [`multiply`](Self::multiply) that was compiled for this shape.
    ///
    /// # Safety
    /// The conditions of `multiply` must hold for `rows` and `vectors`.
    #[inline(always)]
    unsafe fn run<I: Known>(&self, isa: I, rows: usize, vectors: usize, transposed: bool) {
        assert!(rows <= isa.set().tile_rows() && vectors <= isa.set().tile_vectors());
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
        // SAFETY: the caller vouches for the extents.
        unsafe { shapes!(1 2 3 4 5 6 7 8) }
    }

    /// # Safety
    /// `left` must be valid for `ROWS` x `depth` floats, `right` for `depth` x `VECTORS` vectors, and `result` for
    /// `ROWS` x `VECTORS` vectors.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn multiply<I: Isa, const ROWS: usize, const VECTORS: usize, const TRANSPOSED: bool>(&self, isa: I) {
        let ops = isa.f32();
        let left_row_stride = if TRANSPOSED { 1 } else { self.left_pitch };
        let left_k_stride = if TRANSPOSED { self.left_pitch } else { 1 };
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        // SAFETY: every offset is within the extents that the caller vouches for.
        unsafe {
            if self.accumulate {
                for i in 0..ROWS {
                    for j in 0..VECTORS {
                        sums[i][j] = ops.load_ptr(self.result.add(i * self.result_row_stride + j * ops.len()));
                    }
                }
            }
            // The tile below this one is most likely the next, so its result is prefetched.
            for i in ROWS..2 * ROWS {
                for line in 0..(VECTORS * ops.len()).div_ceil(CACHE_LINE) {
                    ops.prefetch(self.result.wrapping_add(i * self.result_row_stride + CACHE_LINE * line));
                }
            }
            for k in 0..self.depth {
                if TRANSPOSED {
                    ops.prefetch(self.left.wrapping_add(k * left_k_stride + 2 * ROWS));
                } else {
                    for line in 0..(VECTORS * ops.len()).div_ceil(CACHE_LINE) {
                        ops.prefetch(
                            self.right.wrapping_add((k + LOOK_AHEAD) * self.right_row_stride + CACHE_LINE * line),
                        );
                    }
                }
                let mut right = [ops.zero(); VECTORS];
                for j in 0..VECTORS {
                    right[j] = ops.load_ptr(self.right.add(k * self.right_row_stride + j * ops.len()));
                }
                for i in 0..ROWS {
                    let left = ops.splat(*self.left.add(i * left_row_stride + k * left_k_stride));
                    for j in 0..VECTORS {
                        sums[i][j] = ops.mul_add(left, right[j], sums[i][j]);
                    }
                }
            }
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    ops.store_ptr(sums[i][j], self.result.add(i * self.result_row_stride + j * ops.len()));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small integers keep every sum exact.
    fn small_integers(count: usize) -> Vec<f32> {
        (0..count).map(|i| (i * i % 11) as f32 - 5.0).collect()
    }

    fn check_product(set: InstructionSet, m: usize, k: usize, n: usize) {
        let left = small_integers(m * k);
        let right = small_integers(k * n);
        for transposed in [false, true] {
            let mut expected = vec![0.0; m * n];
            for row in 0..m {
                for column in 0..n {
                    for inner in 0..k {
                        let factor = if transposed { left[inner * m + row] } else { left[row * k + inner] };
                        expected[row * n + column] += factor * right[inner * n + column];
                    }
                }
            }

            // The result starts with other values, which the first product must replace.
            let mut result = small_integers(m * n);
            let left = Left { values: &left, pitch: if transposed { m } else { k }, transposed };
            let product = Product { left, right: Panels::Plain { values: &right, pitch: n }, m, k, n };
            product.run(set, Panels::Plain { values: &mut result, pitch: n }, Mode::Overwrite);
            assert_eq!(result, expected, "{set} {m} x {k} x {n}");
            product.run(set, Panels::Plain { values: &mut result, pitch: n }, Mode::Accumulate);
            assert!(result.iter().zip(&expected).all(|(sum, once)| *sum == 2.0 * once), "{set} {m} x {k} x {n}");
        }
    }

    #[test]
    fn products_match_plain_loops() {
        for set in InstructionSet::available() {
            for m in 1..=17 {
                check_product(set, m, 5, 16 * (1 + m % 5));
            }
            check_product(set, 201, 3, 32);
            check_product(set, 9, 1100, 48);
            check_product(set, 2, 600, 112);
        }
    }
}
