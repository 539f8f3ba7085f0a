//! What CUDA and OpenCL each provide: memory, a queue of work, and a way to start a kernel.
//!
//! This is the interface between ocrtrain's own crates, and may change in any release.
#![allow(unsafe_code)]

use std::ops::DerefMut;

use ocrtrain_model::Size;
use ocrtrain_nn::Result;

pub use crate::program::{Kernel, Program, fingerprint};

/// Every value on a device is a float or an integer of this many bytes. Sizes and offsets are counted in such words.
pub const WORD: usize = 4;
/// The most words in a structure that a kernel takes by value.
const MAX_FIELDS: usize = 16;

/// A queue of work on one device. Work runs in the order in which it was queued, and only [`wait`](Self::wait) needs to
/// block.
pub trait Driver: Send + Sized + 'static {
    /// Memory on the device. Dropping it must not disturb work that is still queued.
    type Buffer: Send + Sync;
    /// Host memory that the device can copy to and from while the host goes on. Dropping it must not disturb queued
    /// work either.
    type Pinned: Send + DerefMut<Target = [f32]>;
    /// A point in the queue.
    type Event: Send;

    /// Whether [`seconds_between`](Self::seconds_between) can be relied on. If not, trials go by the host's clock.
    const HAS_RELIABLE_CLOCK: bool = false;

    /// The device's name, as `--device` spells it.
    fn name(&self) -> &str;

    /// How many multiprocessors, or compute units, the device has.
    fn multiprocessors(&self) -> usize;

    /// Allocates memory on the device. It fails with `OutOfMemory` unless the device itself has room, even where the
    /// system could spill to the host.
    fn allocate(&self, words: usize) -> Result<Self::Buffer>;

    /// Allocates host memory for copies.
    fn pin(&self, words: usize) -> Result<Self::Pinned>;

    /// Queues setting the first `words` of a buffer to zero.
    fn clear(&mut self, buffer: &Self::Buffer, words: usize) -> Result<()>;

    /// Queues a copy between buffers, either of which may be on another device.
    fn copy(&mut self, from: &Self::Buffer, to: &Self::Buffer, words: usize) -> Result<()>;

    /// Starts a copy to the device. It may overtake queued work, but later work waits for it.
    ///
    /// # Safety
    /// Both buffers must hold `words`. `from` must not be written until a later mark has been waited for.
    unsafe fn upload(&mut self, from: &Self::Pinned, to: &Self::Buffer, words: usize) -> Result<()>;

    /// Queues a copy to the host.
    ///
    /// # Safety
    /// Both buffers must hold `words`. `to` must not be read or written until a later mark has been waited for.
    unsafe fn download(&mut self, from: &Self::Buffer, to: &mut Self::Pinned, words: usize) -> Result<()>;

    /// Marks the point after all the work that has been queued so far.
    fn mark(&mut self) -> Result<Self::Event>;

    /// Makes later work wait for a mark of another device.
    fn follow(&mut self, event: &Self::Event) -> Result<()>;

    /// Sleeps until the device has reached a mark.
    fn wait(&self, event: &Self::Event) -> Result<()>;

    /// The time between two marks that have been reached, by the device's clock.
    fn seconds_between(&self, start: &Self::Event, end: &Self::Event) -> Result<f64>;

    /// Whether the device allows a block with this kernel's threads and shared memory.
    fn fits(&mut self, kernel: Kernel) -> Result<bool>;

    /// How many blocks a [`LaunchMode::Cooperative`] launch may have. It is 0 if the device has no such launches.
    fn cooperative_blocks(&mut self, _kernel: Kernel, _shared_bytes: usize) -> Result<usize> {
        Ok(0)
    }

    /// Whether the device supports [`LaunchMode::Graph`].
    fn has_graphs(&self) -> bool {
        false
    }

    /// Queues a kernel.
    ///
    /// # Safety
    /// `arguments` must match the kernel's parameters, and must not lead it beyond the end of any buffer.
    unsafe fn launch(
        &mut self,
        kernel: Kernel,
        blocks: usize,
        mode: LaunchMode,
        arguments: &[Argument<Self>],
    ) -> Result<()>;

    /// Why there is no library for [`multiply`](Self::multiply), or `None` if there is one.
    fn without_library(&self) -> Option<&str>;

    /// Queues a product in the vendor's library. It returns `false`, and does nothing, if there is none.
    fn multiply(&mut self, _product: &Product<Self>) -> Result<bool> {
        Ok(false)
    }
}

/// How a kernel is launched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchMode {
    /// Once, with its blocks in any order.
    Plain,
    /// Once, with all blocks running at the same time.
    Cooperative {
        /// Shared memory for each block, beyond what the kernel declares.
        shared_bytes: usize,
    },
    /// Many times in a row, as a graph. The kernel gets the number of its turn as one more argument.
    Graph {
        /// How many times the kernel runs.
        turns: usize,
    },
}

/// One argument of a kernel.
pub enum Argument<'a, D: Driver> {
    /// A pointer to the start of a buffer, or a null pointer.
    Buffer(Option<&'a D::Buffer>),
    /// A number or a structure.
    Value(Value),
}

/// A number, or a structure whose fields are all one word long.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value {
    words: [u32; MAX_FIELDS],
    length: usize,
}

impl Value {
    /// The bits of each field.
    pub fn words(&self) -> &[u32] {
        &self.words[..self.length]
    }

    /// A structure with these fields.
    pub(crate) fn of(fields: &[Self]) -> Self {
        let mut whole = Self::default();
        for field in fields {
            whole = whole.followed_by(field.words());
        }
        whole
    }

    fn followed_by(mut self, words: &[u32]) -> Self {
        self.words[self.length..][..words.len()].copy_from_slice(words);
        self.length += words.len();
        self
    }
}

impl From<usize> for Value {
    fn from(value: usize) -> Self {
        Self::default().followed_by(&[value as u32])
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        usize::from(value).into()
    }
}

impl From<f32> for Value {
    fn from(value: f32) -> Self {
        Self::default().followed_by(&[value.to_bits()])
    }
}

impl From<Size> for Value {
    fn from(size: Size) -> Self {
        Self::of(&[size.x.into(), size.y.into()])
    }
}

/// A matrix within a buffer. Element `(i, j)` is at `start + i * pitch + j`, or at `start + j * pitch + i` if the
/// matrix is transposed.
pub struct View<'a, D: Driver> {
    /// The buffer that holds the matrix. A matrix that has never been given a size has none.
    pub buffer: Option<&'a D::Buffer>,
    /// The index of its first element.
    pub start: usize,
    /// The distance from one stored row to the next.
    pub pitch: usize,
    /// Whether the stored rows are the matrix's columns.
    pub is_transposed: bool,
}

impl<D: Driver> Clone for View<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Driver> Copy for View<'_, D> {}

impl<D: Driver> View<'_, D> {
    pub(crate) fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    /// The same view, starting this many words later.
    pub(crate) fn skip(self, words: usize) -> Self {
        Self { start: self.start + words, ..self }
    }
}

/// The matrix product `result = a b'`, or `result += a b'`.
pub struct Product<'a, D: Driver> {
    /// A matrix of `m` x `k`.
    pub a: View<'a, D>,
    /// A matrix of `n` x `k`.
    pub b: View<'a, D>,
    /// A matrix of `m` x `n`, which must not be transposed.
    pub result: View<'a, D>,
    /// The rows of the result.
    pub m: usize,
    /// The columns of the result.
    pub n: usize,
    /// The length of each sum.
    pub k: usize,
    /// Whether to add to the result.
    pub accumulates: bool,
    /// Whether it belongs to a backward pass, where a user may allow lower precision.
    pub is_gradient: bool,
}
