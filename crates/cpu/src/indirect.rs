//! The matrix product whose left factor is found through a table.
//!
//! A row of the left factor is one or more segments of words, and the table says where each starts. That lets a
//! convolution read its windows in place, and lets one kernel take a factor that is stored by rows or by columns.
//!
//! As in `gemm`, every element is one chain in order of the shared dimension, whatever the tiling.
#![allow(unsafe_code)]

use std::ops::Range;

use rten_simd::ops::{BitOps, NumOps, ToFloat};
use rten_simd::{Isa, Simd};

use crate::gemm::{CACHE_LINE, Checked, LOOK_AHEAD, Mode, Panels, panel_width};
use crate::simd::{InstructionSet, Known, dispatch};
#[cfg(target_arch = "x86_64")]
use crate::simd::{Token, x86};
#[cfg(target_arch = "x86_64")]
use crate::sums::x86::Avx2Pairs;
use crate::sums::{EmulatedPairs, Floats, Sums};

/// A left factor. Word `k` of segment `s` of row `i` is at `starts[i * segments + s] * pitch + k * stride`.
#[derive(Clone, Copy)]
pub(crate) struct Segmented<'a> {
    pub words: &'a [f32],
    pub starts: &'a [u32],
    pub pitch: usize,
    /// The segments in a row.
    pub segments: usize,
    /// The words in a segment.
    pub length: usize,
    pub stride: usize,
}

impl Segmented<'_> {
    /// Some rows of the factor.
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { starts: &self.starts[rows.start * self.segments..rows.end * self.segments], ..self }
    }
}

/// What turns a sum of whole numbers into a float: a factor for its row, and one for its column.
#[derive(Clone, Copy)]
pub(crate) struct Scales<'a> {
    pub rows: &'a [f32],
    pub columns: &'a [f32],
}

/// A product that has `n` columns, which are a whole number of vectors.
#[derive(Clone, Copy)]
pub(crate) struct IndirectProduct<'a> {
    pub left: Segmented<'a>,
    pub right: Panels<&'a [f32]>,
    pub n: usize,
    /// With these, the words of both factors are pairs of 16-bit numbers. Without them, they are floats.
    pub scales: Option<Scales<'a>>,
}

impl IndirectProduct<'_> {
    pub fn run(self, set: InstructionSet, result: Panels<&mut [f32]>, mode: Mode) {
        if self.scales.is_none() {
            return dispatch!(set, |isa| self.run_tiles(isa, Floats, result, mode));
        }
        #[cfg(target_arch = "x86_64")]
        match set.0 {
            Token::Avx2(isa) => {
                return x86::with_avx2(
                    isa,
                    #[inline(always)]
                    || self.run_tiles(isa, Avx2Pairs, result, mode),
                );
            }
            Token::Avx512(isa) if let Some(vnni) = x86::Vnni::new(isa) => {
                return x86::with_vnni(
                    vnni,
                    #[inline(always)]
                    || self.run_tiles(isa, vnni, result, mode),
                );
            }
            _ => {}
        }
        dispatch!(set, |isa| self.run_tiles(isa, EmulatedPairs, result, mode));
    }

    #[inline(always)]
    fn run_tiles<I: Known, S: Sums<I>>(self, isa: I, sums: S, result: Panels<&mut [f32]>, mode: Mode) {
        let set = isa.set();
        let tile_rows = set.tile_rows().min(S::MAX_ROWS);
        let Self { left, right, n, scales } = self;
        let m = left.starts.len() / left.segments;
        let k = left.segments * left.length;
        if m == 0 || k == 0 || n == 0 {
            return;
        }
        let width = panel_width(set);
        let vector = isa.f32().len();
        let last_start = left.starts.iter().fold(0, |last, &start| start.max(last)) as usize;
        assert!(n % vector == 0 && last_start * left.pitch + (left.length - 1) * left.stride < left.words.len());
        assert!(scales.is_none_or(|scales| scales.rows.len() >= m && scales.columns.len() >= n));
        let right = right.checked(k, n, width);
        let Checked { values: result, row_stride: result_row_stride, panel_stride: result_panel_stride } =
            result.checked(m, n, width);
        let result = result.as_mut_ptr();

        for panel in 0..n.div_ceil(width) {
            let vectors = (n - panel * width).min(width) / vector;
            let mut row = 0;
            while row < m {
                // The last two tiles are of equal height, because a thin one would leave the arithmetic units idle.
                let rows = if m - row <= tile_rows { m - row } else { tile_rows.min((m - row).div_ceil(2)) };
                // SAFETY: the tile lies within `m` x `k` x `n`, and the assertions above show that the operands and
                // the scales hold that much. `result` is borrowed mutably, so it overlaps neither factor.
                unsafe {
                    let tile = Tile {
                        left: &left,
                        starts: left.starts.as_ptr().add(row * left.segments),
                        right: right.values.as_ptr().add(panel * right.panel_stride),
                        right_row_stride: right.row_stride,
                        result: result.add(panel * result_panel_stride + row * result_row_stride),
                        result_row_stride,
                        scales: scales
                            .map(|scales| [scales.rows.as_ptr().add(row), scales.columns.as_ptr().add(panel * width)]),
                        mode,
                    };
                    tile.run(isa, sums, rows, vectors);
                }
                row += rows;
            }
        }
    }
}

/// Pointers to the first elements of one tile's operands, with their strides.
struct Tile<'a> {
    left: &'a Segmented<'a>,
    starts: *const u32,
    right: *const f32,
    right_row_stride: usize,
    result: *mut f32,
    result_row_stride: usize,
    /// Those of its rows, and those of its columns.
    scales: Option<[*const f32; 2]>,
    mode: Mode,
}

impl Tile<'_> {
    /// Calls the copy of [`multiply`](Self::multiply) that was compiled for this shape.
    ///
    /// # Safety
    /// The conditions of `multiply` must hold for `rows` and `vectors`.
    #[inline(always)]
    unsafe fn run<I: Known, S: Sums<I>>(&self, isa: I, sums: S, rows: usize, vectors: usize) {
        assert!(rows <= isa.set().tile_rows().min(S::MAX_ROWS) && vectors <= isa.set().tile_vectors());
        macro_rules! shapes {
            ($($rows:literal)*) => {
                match (rows, vectors) {
                    $(
                        ($rows, 3) => self.multiply::<I, S, $rows, 3>(isa, sums),
                        ($rows, 2) => self.multiply::<I, S, $rows, 2>(isa, sums),
                        ($rows, 1) => self.multiply::<I, S, $rows, 1>(isa, sums),
                    )*
                    _ => unreachable!("no tile of {rows} rows and {vectors} vectors"),
                }
            };
        }
        // SAFETY: the caller vouches for the extents.
        unsafe { shapes!(1 2 3 4 5 6 7 8) }
    }

    /// # Safety
    /// `starts` must be valid for `ROWS` rows whose segments all lie within the left factor, `right` for a row of
    /// `VECTORS` vectors for each of their words, and `result` and the scales for `ROWS` x `VECTORS` vectors.
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    unsafe fn multiply<I: Isa, S: Sums<I>, const ROWS: usize, const VECTORS: usize>(&self, isa: I, method: S) {
        let ops = isa.f32();
        let Segmented { words, pitch, segments, length, stride, .. } = *self.left;
        let cache_lines = (VECTORS * ops.len()).div_ceil(CACHE_LINE);
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        let mut right_row = self.right;
        // SAFETY: every offset that is read or written is within the extents that the caller vouches for.
        unsafe {
            for i in 0..ROWS {
                for line in 0..cache_lines {
                    ops.prefetch(self.result.wrapping_add(i * self.result_row_stride + CACHE_LINE * line));
                }
            }
            for segment in 0..segments {
                let mut lefts = [words.as_ptr(); ROWS];
                for i in 0..ROWS {
                    lefts[i] = lefts[i].add(*self.starts.add(i * segments + segment) as usize * pitch);
                }
                for k in 0..length {
                    for line in 0..cache_lines {
                        ops.prefetch(right_row.wrapping_add(LOOK_AHEAD * self.right_row_stride + CACHE_LINE * line));
                    }
                    let mut right = [ops.zero(); VECTORS];
                    for j in 0..VECTORS {
                        right[j] = ops.load_ptr(right_row.add(j * ops.len()));
                    }
                    right_row = right_row.wrapping_add(self.right_row_stride);
                    for i in 0..ROWS {
                        let left = ops.splat(*lefts[i].add(k * stride));
                        for j in 0..VECTORS {
                            sums[i][j] = method.step(isa, left, right[j], sums[i][j]);
                        }
                    }
                }
            }
            // Each of these loops is small, so that the compiler unrolls it and the sums stay in registers.
            let place = |i: usize, j: usize| self.result.add(i * self.result_row_stride + j * ops.len());
            if let Some([rows, columns]) = self.scales.filter(|_| S::ARE_WHOLE) {
                for i in 0..ROWS {
                    for j in 0..VECTORS {
                        let scale = ops.mul(ops.splat(*rows.add(i)), ops.load_ptr(columns.add(j * ops.len())));
                        sums[i][j] = ops.mul(isa.i32().to_float(sums[i][j].reinterpret_cast()), scale);
                    }
                }
            }
            if self.mode == Mode::Accumulate {
                for i in 0..ROWS {
                    for j in 0..VECTORS {
                        sums[i][j] = ops.add(sums[i][j], ops.load_ptr(place(i, j)));
                    }
                }
            }
            for i in 0..ROWS {
                for j in 0..VECTORS {
                    ops.store_ptr(sums[i][j], place(i, j));
                }
            }
        }
    }
}
