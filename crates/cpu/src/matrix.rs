//! Row-major matrices whose rows are whole vectors, so that kernels need no code for a ragged edge.

use std::ops::Range;

use aligned_vec::{AVec, ConstAlign};
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::gemm::{CACHE_LINE, Left, Panels};
use crate::indirect::Segmented;

pub(crate) type Floats = AVec<f32, ConstAlign<64>>;

pub(crate) fn zeros(count: usize) -> Floats {
    let mut floats = Floats::with_capacity(64, count);
    floats.resize(count, 0.0);
    floats
}

/// Makes room for at least `count` floats, leaving the contents unspecified.
pub(crate) fn reserve(floats: &mut Floats, count: usize) {
    if count > floats.len() {
        // The old memory is freed first. The new one has room to spare, for a slightly wider batch.
        *floats = zeros(0);
        *floats = zeros(count * 9 / 8);
    }
}

/// Rounds up to whole vectors of any instruction set.
pub(crate) fn padded(count: usize) -> usize {
    count.next_multiple_of(CACHE_LINE)
}

/// A matrix of activations. The values between a row's last column and the end of its last vector are unspecified.
pub struct Matrix {
    values: Floats,
    rows: usize,
    columns: usize,
    /// The distance from one row to the next, in floats.
    pitch: usize,
}

impl Default for Matrix {
    fn default() -> Self {
        Self { values: zeros(0), rows: 0, columns: 0, pitch: 0 }
    }
}

impl Matrix {
    /// Changes the shape, leaving the contents unspecified.
    pub(crate) fn resize(&mut self, rows: usize, columns: usize) {
        let mut cache_lines = columns.div_ceil(CACHE_LINE);
        if cache_lines >= 8 {
            // An odd number of cache lines from row to row spreads a column over all of the cache's sets.
            cache_lines |= 1;
        }
        self.reshape(rows, columns, CACHE_LINE * cache_lines);
    }

    pub(crate) fn resize_to_zeros(&mut self, rows: usize, columns: usize) {
        self.resize(rows, columns);
        self.clear();
    }

    /// Changes the shape to one with no padding, which suits an image, and gives all values to be written. Such a
    /// matrix cannot be read by vectors.
    pub(crate) fn resize_packed(&mut self, rows: usize, columns: usize) -> &mut [f32] {
        self.reshape(rows, columns, columns);
        &mut self.values[..rows * columns]
    }

    fn reshape(&mut self, rows: usize, columns: usize, pitch: usize) {
        reserve(&mut self.values, rows * pitch);
        self.rows = rows;
        self.columns = columns;
        self.pitch = pitch;
    }

    pub(crate) fn clear(&mut self) {
        self.values[..self.rows * self.pitch].fill(0.0);
    }

    pub(crate) fn rows(&self) -> usize {
        self.rows
    }

    pub(crate) fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn padded_columns(&self) -> usize {
        padded(self.columns)
    }

    #[inline(always)]
    pub(crate) fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.pitch..][..self.columns]
    }

    #[inline(always)]
    pub(crate) fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.pitch..][..self.columns]
    }

    /// A row with its padding.
    #[inline(always)]
    pub(crate) fn vectors(&self, row: usize) -> &[f32] {
        &self.values[row * self.pitch..][..padded(self.columns)]
    }

    #[inline(always)]
    pub(crate) fn vectors_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.pitch..][..padded(self.columns)]
    }

    /// Everything from the start of a row on.
    #[inline(always)]
    pub(crate) fn tail(&self, row: usize) -> &[f32] {
        &self.values[row * self.pitch..self.rows * self.pitch]
    }

    /// The left factor of a product, from this row and column on.
    pub(crate) fn left(&self, row: usize, column: usize) -> Left<'_> {
        Left { values: self.tail(row).get(column..).unwrap_or_default(), pitch: self.pitch, transposed: false }
    }

    /// The transpose of the rows from this one on, as a left factor.
    pub(crate) fn transposed(&self, row: usize) -> Left<'_> {
        Left { values: self.tail(row), pitch: self.pitch, transposed: true }
    }

    /// The right factor of a product, from this row on.
    pub(crate) fn panels(&self, row: usize) -> Panels<&[f32]> {
        self.panels_from(row, 0)
    }

    /// The right factor of a product, from this row and column on.
    pub(crate) fn panels_from(&self, row: usize, column: usize) -> Panels<&[f32]> {
        Panels::Plain { values: self.tail(row).get(column..).unwrap_or_default(), pitch: self.pitch }
    }

    /// A left factor each of whose rows is `segments` of these rows, which `table` names.
    pub(crate) fn segmented<'a>(&'a self, table: &'a [u32], segments: usize) -> Segmented<'a> {
        Segmented { words: self.tail(0), starts: table, pitch: self.pitch, segments, length: self.columns, stride: 1 }
    }

    /// The result of a product, from this row on.
    pub(crate) fn panels_mut(&mut self, row: usize) -> Panels<&mut [f32]> {
        Panels::Plain { values: &mut self.values[row * self.pitch..self.rows * self.pitch], pitch: self.pitch }
    }

    /// Cuts some rows into bands of `height` rows.
    pub(crate) fn bands_mut(
        &mut self,
        rows: Range<usize>,
        height: usize,
    ) -> impl IndexedParallelIterator<Item = Band<'_>> {
        let pitch = self.pitch;
        let bands = self.values[rows.start * pitch..rows.end * pitch].par_chunks_mut(height * pitch);
        bands.enumerate().map(move |(number, values)| {
            let first = number * height;
            Band { rows: first..first + values.len() / pitch, values, pitch }
        })
    }

    /// Completes a symmetric matrix in which each band of `height` rows has been written up to the diagonal.
    pub(crate) fn mirror_bands(&mut self, height: usize) {
        for first in (height..self.rows).step_by(height) {
            let (above, band) = self.values[..self.rows * self.pitch].split_at_mut(first * self.pitch);
            let columns = first..self.rows.min(first + height);
            for (row, values) in above.chunks_exact_mut(self.pitch).enumerate() {
                for (value, source) in values[columns.clone()].iter_mut().zip(band.chunks_exact(self.pitch)) {
                    *value = source[row];
                }
            }
        }
    }
}

/// Some neighbouring rows of a matrix, which one thread can write.
pub(crate) struct Band<'a> {
    /// Their numbers, counted from the first row of the first band.
    pub rows: Range<usize>,
    values: &'a mut [f32],
    pitch: usize,
}

impl Band<'_> {
    /// The band as the result of a product.
    pub fn panels_mut(&mut self) -> Panels<&mut [f32]> {
        Panels::Plain { values: self.values, pitch: self.pitch }
    }

    /// A row with its padding, counted from the first of this band.
    #[inline(always)]
    pub fn vectors_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.pitch..][..self.pitch]
    }
}

/// `to = from`. A cell has so few features that a call to the C library would cost more than the copy.
#[inline(always)]
pub(crate) fn copy<I: Isa>(isa: I, to: &mut [f32], from: &[f32]) {
    let ops = isa.f32();
    if !from.len().is_multiple_of(ops.len()) {
        return to.copy_from_slice(from);
    }
    for (to, from) in to.chunks_exact_mut(ops.len()).zip(from.chunks_exact(ops.len())) {
        // Without this, the compiler turns the loop back into that call.
        ops.store(ops.add(ops.load(from), ops.zero()), to);
    }
}

/// `sum += values`
#[inline(always)]
pub(crate) fn add_to(sum: &mut [f32], values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += value;
    }
}
