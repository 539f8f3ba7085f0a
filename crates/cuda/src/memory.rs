//! Memory on a GPU, and host memory that it can copy to and from quickly.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use ocrtrain_gpu::driver::WORD;
use ocrtrain_nn::Result;

use crate::context::Context;

/// This many bytes are left free for cuBLAS and the display. On a small card, only one part in `RESERVE_DIVISOR` is.
const RESERVE_BYTES: usize = 256 << 20;
const RESERVE_DIVISOR: usize = 16;

/// Memory on a device.
pub struct Buffer {
    pub(crate) context: Arc<Context>,
    pub(crate) address: u64,
}

impl Buffer {
    /// Allocates only what the driver says is free. Windows and WSL would grant more than the card has, and quietly
    /// keep the rest in the host's far slower memory.
    pub(crate) fn new(context: &Arc<Context>, words: usize) -> Result<Self> {
        let api = context.api;
        let mut total = 0;
        // SAFETY: it writes two sizes.
        let free = context.create("allocating", |free| unsafe { (api.cuMemGetInfo_v2)(free, &raw mut total) })?;
        let reserve = RESERVE_BYTES.min(total / RESERVE_DIVISOR);
        if words * WORD + reserve > free {
            return Err(context.out_of_memory());
        }
        // SAFETY: it writes one address.
        let address = context.create("allocating", |address| unsafe { (api.cuMemAlloc_v2)(address, words * WORD) })?;
        Ok(Self { context: context.clone(), address })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: we own the allocation.
        self.context.release(|| unsafe { (self.context.api.cuMemFree_v2)(self.address) });
    }
}

/// Host memory that the GPU can copy to and from while the host goes on.
pub struct Pinned {
    context: Arc<Context>,
    start: *mut f32,
    words: usize,
}

// SAFETY: it owns its memory, which any thread may use and free.
unsafe impl Send for Pinned {}
// SAFETY: a shared reference gives only reads, as a shared slice does.
unsafe impl Sync for Pinned {}

impl Pinned {
    pub(crate) fn new(context: &Arc<Context>, words: usize) -> Result<Self> {
        let words = words.max(1);
        // SAFETY: it writes one pointer.
        let allocate = |start| unsafe { (context.api.cuMemHostAlloc)(start, words * WORD, 0) };
        let start: *mut f32 = context.create("pinning memory", allocate)?;
        // SAFETY: `start` points at `words` floats.
        unsafe { start.write_bytes(0, words) };
        Ok(Self { context: context.clone(), start, words })
    }
}

impl Deref for Pinned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        // SAFETY: we own this many initialised floats.
        unsafe { std::slice::from_raw_parts(self.start, self.words) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [f32] {
        // SAFETY: as above.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.words) }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: we own the allocation.
        self.context.release(|| unsafe { (self.context.api.cuMemFreeHost)(self.start) });
    }
}
