//! Dense row-major matrices on a GPU.

use std::sync::Arc;

use crate::driver::{Driver, View};

/// A buffer with its size in words.
pub(crate) struct Memory<D: Driver> {
    pub buffer: D::Buffer,
    pub words: usize,
}

/// Activations, weights or a table of integers.
pub struct Matrix<D: Driver> {
    /// The memory may be larger than the matrix. The queue shares the memory of an upload, in order to reuse it later.
    pub(crate) memory: Option<Arc<Memory<D>>>,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl<D: Driver> Default for Matrix<D> {
    fn default() -> Self {
        Self { memory: None, rows: 0, columns: 0 }
    }
}

impl<D: Driver> Matrix<D> {
    pub(crate) fn elements(&self) -> usize {
        self.rows * self.columns
    }

    pub(crate) fn buffer(&self) -> Option<&D::Buffer> {
        self.memory.as_ref().map(|memory| &memory.buffer)
    }

    pub(crate) fn view(&self) -> View<'_, D> {
        View { buffer: self.buffer(), start: 0, pitch: self.columns, is_transposed: false }
    }

    /// Another handle to the same values.
    pub(crate) fn share(&self) -> Self {
        Self { memory: self.memory.clone(), ..*self }
    }
}

/// Where each of some things starts when they are laid end to end, followed by their total size.
pub(crate) fn offsets(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut offsets = vec![0];
    let mut end = 0;
    for size in sizes {
        end += size;
        offsets.push(end);
    }
    offsets
}
