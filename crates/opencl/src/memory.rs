//! Memory on a device, and host memory that it can copy to and from quickly.
#![allow(unsafe_code)]

use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cl3::command_queue::{enqueue_fill_buffer, enqueue_map_buffer, enqueue_unmap_mem_object};
use cl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES};
use cl3::memory::{CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE};
use cl3::memory::{create_buffer, release_mem_object};
use cl3::types::CL_TRUE;
use ocrtrain_gpu::driver::WORD;
use ocrtrain_nn::{Error, Result};

use crate::commands::{CommandQueue, Event};
use crate::context::Context;
use crate::handle::{Owned, check};

fn allocate(context: &Context, flags: u64, bytes: usize) -> Result<Owned> {
    if bytes > context.largest_buffer_bytes {
        return Err(Error::OutOfMemory(context.name.clone()));
    }
    // SAFETY: no host pointer is given, and the buffer is new.
    unsafe {
        let created = create_buffer(context.handle.raw, flags, bytes, ptr::null_mut());
        // Elsewhere this code means a lost device, but here some drivers give it for a lack of memory.
        let created =
            created.map_err(|code| if code == CL_OUT_OF_RESOURCES { CL_MEM_OBJECT_ALLOCATION_FAILURE } else { code });
        Ok(Owned::new(check(created, "allocating", &context.name)?, release_mem_object))
    }
}

/// Memory on a device.
pub struct Buffer {
    pub(crate) handle: Owned,
    pub(crate) context: Arc<Context>,
    bytes: usize,
}

impl Buffer {
    pub(crate) fn new(context: &Arc<Context>, words: usize) -> Result<Self> {
        let out_of_memory = || Error::OutOfMemory(context.name.clone());
        let bytes = words * WORD;
        if context.used_bytes.load(Ordering::Relaxed) + bytes > context.memory_bytes {
            return Err(out_of_memory());
        }
        let buffer = Self { handle: allocate(context, CL_MEM_READ_WRITE, bytes)?, context: context.clone(), bytes };
        context.used_bytes.fetch_add(bytes, Ordering::Relaxed);
        // Drivers take the memory only when it is first used, and a failure in the middle of a pass would look like a
        // lost device. So the buffer is used at once.
        let queue = &context.utility_queue;
        match buffer.clear(queue, 1).and_then(|event| queue.wait(&event)) {
            Ok(()) => Ok(buffer),
            Err(_) => Err(out_of_memory()),
        }
    }

    /// Queues setting the buffer's first `words` to zero.
    pub(crate) fn clear(&self, commands: &CommandQueue, words: usize) -> Result<Event> {
        let zero = 0u32;
        // SAFETY: OpenCL copies the pattern before it returns, and checks the range against the buffer.
        unsafe {
            commands.add("clearing", |queue| {
                let pattern = (&raw const zero).cast();
                enqueue_fill_buffer(queue, self.handle.raw, pattern, WORD, 0, words * WORD, 0, ptr::null())
            })
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.context.used_bytes.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// The two queues of a lane. Uploads have their own, so that a later batch is copied while an earlier one is computed.
pub(crate) struct Queues {
    pub compute: CommandQueue,
    pub uploads: CommandQueue,
}

impl Queues {
    /// Waits for both queues. Errors are ignored, because a lost device has nothing left to wait for.
    pub fn drain(&self) {
        let _ = self.uploads.finish();
        let _ = self.compute.finish();
    }
}

/// A buffer in the host's memory that stays mapped, which is how OpenCL drivers offer pinned memory.
pub struct Pinned {
    handle: Owned,
    start: *mut f32,
    words: usize,
    /// The queues that may copy to or from this memory.
    queues: Arc<Queues>,
    context: Arc<Context>,
}

// SAFETY: it owns its mapping, which any thread may use and undo.
unsafe impl Send for Pinned {}

impl Pinned {
    pub(crate) fn new(context: &Arc<Context>, queues: &Arc<Queues>, words: usize) -> Result<Self> {
        let words = words.max(1);
        let handle = allocate(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, words * WORD)?;
        let mut start = ptr::null_mut();
        // SAFETY: the call blocks until `start` points at the whole buffer, which is then given values.
        unsafe {
            let mapped = context.utility_queue.add("pinning memory", |queue| {
                let access = CL_MAP_READ | CL_MAP_WRITE;
                enqueue_map_buffer(queue, handle.raw, CL_TRUE, access, 0, words * WORD, &mut start, 0, ptr::null())
            });
            // As with a buffer on the device, this first use is when the driver takes the memory.
            mapped.map_err(|_| Error::OutOfMemory(context.name.clone()))?;
            start.cast::<f32>().write_bytes(0, words);
        }
        Ok(Self { handle, start: start.cast(), words, queues: queues.clone(), context: context.clone() })
    }
}

impl Deref for Pinned {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        // SAFETY: this many initialised floats stay mapped until we are dropped.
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
        self.queues.drain();
        // SAFETY: `start` is the mapping of this buffer, and no copy still uses it.
        let _ = unsafe {
            self.context.utility_queue.add("releasing", |queue| {
                enqueue_unmap_mem_object(queue, self.handle.raw, self.start.cast(), 0, ptr::null())
            })
        };
        let _ = self.context.utility_queue.finish();
    }
}
