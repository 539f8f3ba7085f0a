//! Dense row-major matrices on a GPU, which take memory as they need it and keep it.

use ocrtrain_nn::{Error, Result};

use crate::driver::{Address, Buffer};
use crate::queue::Queue;

/// Kernels index with 32 bits. A larger matrix counts as out of memory, which splits the batch.
const MAX_ELEMENTS: usize = 1 << 30;

/// Activations.
#[derive(Default)]
pub struct Matrix {
    /// An uploaded matrix has none of its own.
    buffer: Option<Buffer>,
    pub(crate) address: Address,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Matrix {
    pub(crate) fn uploaded(address: Address, rows: usize, columns: usize) -> Self {
        Self { buffer: None, address, rows, columns }
    }

    /// Changes the shape, leaving the contents unspecified, and returns the address.
    pub(crate) fn resize(&mut self, queue: &Queue, rows: usize, columns: usize) -> Result<Address> {
        let (context, words) = (queue.context(), rows * columns);
        if words > MAX_ELEMENTS {
            return Err(context.out_of_memory());
        }
        if self.buffer.as_ref().is_none_or(|buffer| buffer.words < words) {
            *self = Self::default();
            // With room to spare, slightly wider batches do not each cost an allocation, for which the GPU must stop.
            self.buffer = Some(match Buffer::new(context, words + words / 2) {
                Err(Error::OutOfMemory(_)) => Buffer::new(context, words)?,
                spacious => spacious?,
            });
        }
        (self.address, self.rows, self.columns) =
            (self.buffer.as_ref().map(|buffer| buffer.address).unwrap_or_default(), rows, columns);
        Ok(self.address)
    }

    pub(crate) fn elements(&self) -> usize {
        self.rows * self.columns
    }
}
