//! Row-major matrices whose rows are whole vectors, so that kernels need no code for a ragged edge.

use std::ops::Range;

use aligned_vec::{AVec, ConstAlign};
use rayon::prelude::*;

use crate::gemm::{Left, Panels};

pub(crate) type Floats = AVec<f32, ConstAlign<64>>;

/// The floats in the widest vector, and in a cache line.
const CACHE_LINE: usize = 16;

pub(crate) fn zeros(count: usize) -> Floats {
    let mut floats = Floats::with_capacity(64, count);
    floats.resize(count, 0.0);
    floats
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

    /// Copies values in with no padding, which suits an image. Such a matrix cannot be read by vectors.
    pub(crate) fn set_packed(&mut self, values: &[f32], columns: usize) {
        self.reshape(values.len() / columns, columns, columns);
        self.values[..values.len()].copy_from_slice(values);
    }

    fn reshape(&mut self, rows: usize, columns: usize, pitch: usize) {
        if rows * pitch > self.values.len() {
            // The old memory is freed first. The new one has room to spare, for a slightly wider batch.
            self.values = zeros(0);
            self.values = zeros(rows * pitch * 9 / 8);
        }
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
        Panels::Plain { values: self.tail(row), pitch: self.pitch }
    }

    /// The result of a product, from this row on.
    pub(crate) fn panels_mut(&mut self, row: usize) -> Panels<&mut [f32]> {
        Panels::Plain { values: &mut self.values[row * self.pitch..self.rows * self.pitch], pitch: self.pitch }
    }

    /// Cuts the matrix into bands of `height` rows, as the results of products. Each comes with the range of its rows.
    pub(crate) fn bands_mut(
        &mut self,
        height: usize,
    ) -> impl ParallelIterator<Item = (Range<usize>, Panels<&mut [f32]>)> {
        let Self { rows, pitch, .. } = *self;
        self.values[..rows * pitch].par_chunks_mut(height * pitch).enumerate().map(move |(band, values)| {
            let first = band * height;
            (first..rows.min(first + height), Panels::Plain { values, pitch })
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

/// `sum += values`
#[inline(always)]
pub(crate) fn add_to(sum: &mut [f32], values: &[f32]) {
    for (sum, value) in sum.iter_mut().zip(values) {
        *sum += value;
    }
}
