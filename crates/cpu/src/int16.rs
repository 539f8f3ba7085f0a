//! Rounds the factors of a product to 16-bit whole numbers.
//!
//! Each row of the left factor, and each column of the right one, is scaled to a Euclidean norm of [`NORM`]. Then every
//! number fits in 16 bits, and by the Cauchy-Schwarz inequality every sum fits in 32. In a row of 500 values a typical
//! one keeps 11 bits, where bfloat16 keeps 8.
//!
//! Two numbers that are neighbours along the shared dimension share a word. A row or column with a value that is not
//! finite gets a scale that is not finite either, and so do its results.

use std::ops::Range;

use rten_simd::ops::{BitOps, FloatOps, IntOps, NarrowSaturate, NumOps};
use rten_simd::{Isa, Simd};

use crate::gemm::{CACHE_LINE, Panels, panel_width};
use crate::indirect::Segmented;
use crate::matrix::{Floats, Matrix, padded, reserve, zeros};
use crate::simd::{InstructionSet, dispatch};

/// It leaves a little room below 2^15 for the rounding of the norm itself.
const NORM: f32 = 32_000.0;
/// This is added to every norm. The squares of much smaller values vanish, so their norm would come out too low.
const SMALLEST_NORM: f32 = 1e-15;

/// How values become whole numbers.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Rounding {
    /// They are scaled to the norm, and rounded.
    Scaled,
    /// They are the levels of an int8 model, which are small whole numbers already.
    Exact,
}

impl Rounding {
    /// What a whole number stands for, among values with this sum of squares.
    #[inline(always)]
    fn scale(self, squares: f32) -> f32 {
        match self {
            Self::Scaled => (squares.sqrt() + SMALLEST_NORM) / NORM,
            Self::Exact => 1.0,
        }
    }
}

/// A left factor that is stored row by row.
#[derive(Default)]
pub(crate) struct Rows {
    words: Matrix,
    starts: Vec<u32>,
    pub scales: Vec<f32>,
}

impl Rows {
    /// Rounds some rows that lie `pitch` apart, each with a scale of its own. `shape` is their number and length.
    pub fn round(&mut self, set: InstructionSet, rounding: Rounding, values: &[f32], pitch: usize, shape: [usize; 2]) {
        let [count, length] = shape;
        self.resize(count, length);
        dispatch!(set, |isa| {
            for (row, scale) in self.scales.iter_mut().enumerate() {
                let is_scaled = rounding == Rounding::Scaled;
                *scale = if is_scaled { sum_of_squares(isa, &values[row * pitch..][..length]) } else { 0.0 };
            }
            for scale in &mut self.scales {
                *scale = rounding.scale(*scale);
            }
            for (row, scale) in self.scales.iter().enumerate() {
                round_row(isa, &values[row * pitch..][..length], 1.0 / scale, self.words.vectors_mut(row));
            }
        });
    }

    /// Rounds all rows of a matrix with one scale, so that any `joined` of them can be multiplied as one row.
    pub fn round_alike(&mut self, set: InstructionSet, rounding: Rounding, matrix: &Matrix, joined: usize) {
        self.resize(matrix.rows(), matrix.columns());
        dispatch!(set, |isa| {
            // The bits of floats without a sign are in the order of their values, and a NaN comes last.
            let mut largest = 0;
            for row in 0..matrix.rows() {
                largest = sum_of_squares(isa, matrix.row(row)).abs().to_bits().max(largest);
            }
            let scale = rounding.scale(f32::from_bits(largest) * joined as f32);
            self.scales.fill(scale);
            for row in 0..matrix.rows() {
                round_row(isa, matrix.row(row), 1.0 / scale, self.words.vectors_mut(row));
            }
        });
    }

    fn resize(&mut self, count: usize, length: usize) {
        self.words.resize(count, length.div_ceil(2));
        self.starts.clear();
        self.starts.extend(0..count as u32);
        self.scales.resize(count, 0.0);
    }

    /// The rows as they are.
    pub fn left(&self) -> Segmented<'_> {
        self.words.segmented(&self.starts, 1)
    }

    /// A factor each of whose rows is `joined` of these, which `table` names.
    pub fn joined<'a>(&'a self, table: &'a [u32], joined: usize) -> Segmented<'a> {
        self.words.segmented(table, joined)
    }
}

#[inline(always)]
fn sum_of_squares<I: Isa>(isa: I, values: &[f32]) -> f32 {
    let ops = isa.f32();
    let mut sums = [ops.zero(); 2];
    let mut chunks = values.chunks_exact(2 * ops.len());
    for chunk in &mut chunks {
        let [low, high] = ops.load_many(chunk);
        sums = [ops.mul_add(low, low, sums[0]), ops.mul_add(high, high, sums[1])];
    }
    for chunk in chunks.remainder().chunks(ops.len()) {
        let (rest, _) = ops.load_pad(chunk);
        sums[0] = ops.mul_add(rest, rest, sums[0]);
    }
    ops.sum(ops.add(sums[0], sums[1]))
}

/// Multiplies values by a factor and rounds them into words. The rest of the last vector of words is set to zero.
#[inline(always)]
fn round_row<I: Isa>(isa: I, values: &[f32], factor: f32, words: &mut [f32]) {
    let ops = isa.f32();
    let factor = ops.splat(factor);
    let whole = values.len() / (2 * ops.len());
    for (chunk, words) in values.chunks_exact(2 * ops.len()).zip(words.chunks_exact_mut(ops.len())) {
        ops.store(round_neighbours(isa, ops.load_many(chunk), factor), words);
    }
    let rest = &values[whole * 2 * ops.len()..];
    if !rest.is_empty() {
        let (low, high) = rest.split_at(rest.len().min(ops.len()));
        let last = round_neighbours(isa, [ops.load_pad(low).0, ops.load_pad(high).0], factor);
        ops.store(last, &mut words[whole * ops.len()..]);
    }
}

/// Makes words of neighbouring values.
#[inline(always)]
fn round_neighbours<I: Isa>(isa: I, [low, high]: [I::F32; 2], factor: I::F32) -> I::F32 {
    let ops = isa.f32();
    let low = ops.to_int_round(ops.mul(low, factor));
    let high = ops.to_int_round(ops.mul(high, factor));
    isa.i32().narrow_saturate(low, high).reinterpret_cast()
}

/// Makes words of the values in the same place of two rows.
#[inline(always)]
fn round_two_rows<I: Isa>(isa: I, [upper, lower]: [I::F32; 2], factors: I::F32) -> I::F32 {
    let (ops, integers) = (isa.f32(), isa.i32());
    let low = integers.and(ops.to_int_round(ops.mul(upper, factors)), integers.splat(0xFFFF));
    let high = integers.shift_left::<16>(ops.to_int_round(ops.mul(lower, factors)));
    integers.or(low, high).reinterpret_cast()
}

/// A right factor, in packed panels. Its transpose can be a left factor.
pub(crate) struct Columns {
    words: Floats,
    /// The rows of words.
    pairs: usize,
    width: usize,
    /// Where each column starts among the words.
    starts: Vec<u32>,
    pub scales: Vec<f32>,
    pub rounding: Rounding,
}

impl Default for Columns {
    fn default() -> Self {
        Self { words: zeros(0), pairs: 0, width: 0, starts: Vec::new(), scales: Vec::new(), rounding: Rounding::Scaled }
    }
}

impl Columns {
    /// Rounds a matrix of `k` x `n` values, together with the padding of its rows.
    pub fn round(&mut self, set: InstructionSet, rounding: Rounding, values: Panels<&[f32]>, [k, n]: [usize; 2]) {
        let (n, width, pairs) = (padded(n), panel_width(set), k.div_ceil(2));
        (self.pairs, self.width, self.rounding) = (pairs, width, rounding);
        reserve(&mut self.words, pairs * n.next_multiple_of(width));
        self.starts.clear();
        for panel in 0..n.div_ceil(width) as u32 {
            self.starts.extend((0..width as u32).map(|column| panel * (pairs * width) as u32 + column));
        }
        self.scales.resize(n, 0.0);
        if k == 0 || n == 0 {
            return;
        }

        let source = values.checked(k, n, width);
        dispatch!(set, |isa| {
            let ops = isa.f32();
            for (vector, scales) in self.scales.chunks_exact_mut(ops.len()).enumerate() {
                let (panel, column) = (vector * ops.len() / width, vector * ops.len() % width);
                let values = &source.values[panel * source.panel_stride + column..];
                let mut squares = [ops.zero(); 2];
                for pair in 0..pairs {
                    let [upper, lower] = load_two_rows(isa, values, source.row_stride, pair, k);
                    squares = [ops.mul_add(upper, upper, squares[0]), ops.mul_add(lower, lower, squares[1])];
                }
                ops.store(ops.add(squares[0], squares[1]), scales);
                for scale in scales.iter_mut() {
                    *scale = rounding.scale(*scale);
                }
                let factors = ops.div(ops.one(), ops.load(scales));
                let words = self.words[panel * pairs * width..][..pairs * width].chunks_exact_mut(width);
                for (pair, words) in words.enumerate() {
                    // The next columns are fetched while these are in the cache.
                    for row in [2 * pair, 2 * pair + 1] {
                        ops.prefetch(values.as_ptr().wrapping_add(row * source.row_stride + CACHE_LINE));
                    }
                    let rows = load_two_rows(isa, values, source.row_stride, pair, k);
                    ops.store(round_two_rows(isa, rows, factors), &mut words[column..]);
                }
            }
        });
    }

    /// The right factor, from this panel on.
    pub fn right(&self, panel: usize) -> Panels<&[f32]> {
        Panels::Packed { values: &self.words[panel * self.pairs * self.width..], rows: self.pairs }
    }

    /// The transpose of some columns, as a left factor.
    pub fn transposed(&self, columns: Range<usize>) -> Segmented<'_> {
        let starts = &self.starts[columns];
        Segmented { words: &self.words, starts, pitch: 1, segments: 1, length: self.pairs, stride: self.width }
    }
}

/// A vector from each row of one pair, in a matrix of `k` rows. An odd last row is paired with zeros.
#[inline(always)]
fn load_two_rows<I: Isa>(isa: I, values: &[f32], pitch: usize, pair: usize, k: usize) -> [I::F32; 2] {
    let ops = isa.f32();
    let lower = if 2 * pair + 1 < k { ops.load(&values[(2 * pair + 1) * pitch..]) } else { ops.zero() };
    [ops.load(&values[2 * pair * pitch..]), lower]
}
