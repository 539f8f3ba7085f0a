//! Dense row-major matrices on a GPU, and the arguments of kernels.

use std::sync::Arc;

use crate::driver::{Argument, Driver, Value, View};

/// A buffer with its size in words.
pub(crate) struct Memory<D: Driver> {
    pub buffer: D::Buffer,
    pub words: usize,
}

/// Activations, weights or a table of integers.
pub struct Matrix<D: Driver> {
    /// It may be larger than the matrix. The queue shares that of an upload, in order to use it again.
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

/// What can be passed to a kernel.
pub(crate) trait IntoArgument<'a, D: Driver> {
    fn into_argument(self) -> Argument<'a, D>;
}

impl<'a, D: Driver> IntoArgument<'a, D> for &'a Matrix<D> {
    fn into_argument(self) -> Argument<'a, D> {
        Argument::Buffer(self.buffer())
    }
}

/// A view is passed as its whole buffer. The kernel takes the start and the pitch as further arguments.
impl<'a, D: Driver> IntoArgument<'a, D> for View<'a, D> {
    fn into_argument(self) -> Argument<'a, D> {
        Argument::Buffer(self.buffer)
    }
}

impl<'a, D: Driver, T: Into<Value>> IntoArgument<'a, D> for T {
    fn into_argument(self) -> Argument<'a, D> {
        Argument::Value(self.into())
    }
}

/// The arguments of a kernel, in the order of its parameters.
macro_rules! arguments {
    ($($value:expr),* $(,)?) => { [$($crate::matrix::IntoArgument::into_argument($value)),*] };
}

/// A structure that a kernel takes by value, in the order of its fields.
macro_rules! structure {
    ($($value:expr),* $(,)?) => { $crate::driver::Value::of(&[$($crate::driver::Value::from($value)),*]) };
}
pub(crate) use {arguments, structure};

/// Where each of some things starts when they are laid end to end, and then their total.
pub(crate) fn offsets(sizes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut offsets = vec![0];
    for size in sizes {
        offsets.push(offsets[offsets.len() - 1] + size);
    }
    offsets
}
