//! The [`Driver`] for OpenCL.
#![allow(unsafe_code)]

use std::collections::HashMap;
use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use cl3::command_queue as enqueue;
use cl3::event::{CL_PROFILING_COMMAND_END, get_event_profiling_info};
use cl3::info_type::InfoType;
use cl3::kernel::{self as cl, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_WORK_GROUP_SIZE};
use cl3::types::{CL_FALSE, CL_TRUE};
use ocrtrain_gpu::driver::{Argument, Driver, Kernel, LaunchMode, Program, WORD};
use ocrtrain_nn::{Error, Result};

use crate::commands::Event;
use crate::context::Context;
use crate::handle::{Owned, Returned, check};
use crate::memory::{Buffer, Pinned, Queues};

/// A driver may hold commands back until it is flushed, so that is done after this many launches.
const FLUSH_EVERY: usize = 32;
/// A kernel that needs next to nothing, and that every device which is in use has run.
const SIMPLEST: Kernel = Kernel { program: Program::Essential, name: "move_into", threads: 256 };

/// One lane's queues and kernels on an OpenCL device.
pub struct OpenClDriver {
    kernels: HashMap<Kernel, Owned>,
    /// The last upload, if the compute queue has not yet been told to wait for it.
    new_upload: Option<Event>,
    /// A mark is a command that clears this buffer, because some drivers give no time to OpenCL's own markers.
    marker: Buffer,
    launches: usize,
    queues: Arc<Queues>,
    context: Arc<Context>,
}

impl OpenClDriver {
    pub(crate) fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            kernels: HashMap::new(),
            new_upload: None,
            marker: Buffer::new(context, 1)?,
            launches: 0,
            queues: Arc::new(Queues { compute: context.new_queue()?, uploads: context.new_queue()? }),
            context: context.clone(),
        })
    }

    fn check<T>(&self, returned: Returned<T>, doing: &str) -> Result<T> {
        check(returned, doing, &self.context.name)
    }

    /// The queues, once the compute queue has been told to follow every upload so far.
    fn after_uploads(&mut self) -> Result<Arc<Queues>> {
        if let Some(Event(upload)) = self.new_upload.take() {
            self.queues.uploads.flush()?;
            // SAFETY: the list has one event, of the same context.
            unsafe {
                let barrier = |queue| enqueue::enqueue_barrier_with_wait_list(queue, 1, &raw const upload.raw);
                self.queues.compute.add("ordering work", barrier)?;
            }
        }
        Ok(self.queues.clone())
    }

    fn kernel(&mut self, kernel: Kernel) -> Result<*mut c_void> {
        if !self.kernels.contains_key(&kernel) {
            let program = self.context.program(kernel.program)?;
            let name = CString::new(kernel.name).unwrap_or_default();
            let created = self.check(cl::create_kernel(program.raw, &name), "finding a kernel")?;
            // SAFETY: the kernel is new.
            self.kernels.insert(kernel, unsafe { Owned::new(created, cl::release_kernel) });
        }
        Ok(self.kernels[&kernel].raw)
    }

    fn kernel_fact(&mut self, kernel: Kernel, fact: u32) -> Result<InfoType> {
        let handle = self.kernel(kernel)?;
        self.check(cl::get_kernel_work_group_info(handle, self.context.device(), fact), "asking about a kernel")
    }

    /// The error for a launch that has failed. It names the cause if the kernel needs more than the driver allows it.
    fn explain(&mut self, kernel: Kernel, error: Error) -> Error {
        let limit = self.kernel_fact(kernel, CL_KERNEL_WORK_GROUP_SIZE).map(InfoType::to_size);
        match (error, limit) {
            (Error::Device(failure), Ok(limit)) if limit < kernel.threads => Error::Device(format!(
                "{failure}: the kernel {} needs work-groups of {} items, and gets {limit}; use another --device",
                kernel.name, kernel.threads
            )),
            (error, _) => error,
        }
    }
}

/// Copies between two devices, and waits for the copy. Their contexts share nothing, so it goes through the host.
fn copy_through_host(from: &Buffer, to: &Buffer, words: usize) -> Result<()> {
    let mut values = vec![0f32; words];
    let host = values.as_mut_ptr().cast();
    let bytes = words * WORD;
    let source_queue = &from.context.utility_queue;
    let target_queue = &to.context.utility_queue;
    // SAFETY: `values` has room for the copy, and both commands are waited for.
    unsafe {
        let read =
            |queue| enqueue::enqueue_read_buffer(queue, from.handle.raw, CL_TRUE, 0, bytes, host, 0, ptr::null());
        source_queue.wait(&source_queue.add("copying", read)?)?;
        let write =
            |queue| enqueue::enqueue_write_buffer(queue, to.handle.raw, CL_TRUE, 0, bytes, host, 0, ptr::null());
        target_queue.wait(&target_queue.add("copying", write)?)
    }
}

impl Driver for OpenClDriver {
    type Buffer = Buffer;
    type Pinned = Pinned;
    type Event = Event;

    fn name(&self) -> &str {
        &self.context.name
    }

    fn multiprocessors(&self) -> usize {
        self.context.compute_units
    }

    fn allocate(&self, words: usize) -> Result<Buffer> {
        Buffer::new(&self.context, words)
    }

    fn pin(&self, words: usize) -> Result<Pinned> {
        Pinned::new(&self.context, &self.queues, words)
    }

    fn clear(&mut self, buffer: &Buffer, words: usize) -> Result<()> {
        buffer.clear(&self.after_uploads()?.compute, words)?;
        Ok(())
    }

    fn copy(&mut self, from: &Buffer, to: &Buffer, words: usize) -> Result<()> {
        let compute = &self.after_uploads()?.compute;
        if !Arc::ptr_eq(&from.context, &to.context) {
            compute.finish()?;
            return copy_through_host(from, to, words);
        }
        let from = from.handle.raw;
        let to = to.handle.raw;
        // SAFETY: OpenCL checks the range against both buffers.
        unsafe {
            compute.add("copying", |queue| {
                enqueue::enqueue_copy_buffer(queue, from, to, 0, 0, words * WORD, 0, ptr::null())
            })?;
        }
        Ok(())
    }

    unsafe fn upload(&mut self, from: &Pinned, to: &Buffer, words: usize) -> Result<()> {
        let from = from.as_ptr().cast();
        // SAFETY: the caller leaves `from` alone until the copy has run, and dropping it waits for that.
        self.new_upload = Some(unsafe {
            self.queues.uploads.add("uploading", |queue| {
                enqueue::enqueue_write_buffer(queue, to.handle.raw, CL_FALSE, 0, words * WORD, from, 0, ptr::null())
            })?
        });
        Ok(())
    }

    unsafe fn download(&mut self, from: &Buffer, to: &mut Pinned, words: usize) -> Result<()> {
        let to = to.as_mut_ptr().cast();
        // SAFETY: the caller leaves `to` alone until the copy has run, and dropping it waits for that.
        unsafe {
            self.after_uploads()?.compute.add("downloading", |queue| {
                enqueue::enqueue_read_buffer(queue, from.handle.raw, CL_FALSE, 0, words * WORD, to, 0, ptr::null())
            })?;
        }
        Ok(())
    }

    fn mark(&mut self) -> Result<Event> {
        let compute = &self.after_uploads()?.compute;
        let event = self.marker.clear(compute, 1)?;
        compute.flush()?;
        Ok(event)
    }

    fn follow(&mut self, event: &Event) -> Result<()> {
        // A queue cannot wait for an event of another context, so the host does.
        self.wait(event)
    }

    fn wait(&self, event: &Event) -> Result<()> {
        self.queues.compute.wait(event)
    }

    fn seconds_between(&self, start: &Event, end: &Event) -> Result<f64> {
        let nanoseconds = |Event(event): &Event| {
            let time = get_event_profiling_info(event.raw, CL_PROFILING_COMMAND_END);
            self.check(time, "reading the clock").map(u64::from)
        };
        Ok(nanoseconds(end)?.saturating_sub(nanoseconds(start)?) as f64 / 1e9)
    }

    fn fits(&mut self, kernel: Kernel) -> Result<bool> {
        if kernel.threads > self.context.max_threads {
            return Ok(false);
        }
        // rusticl states a small limit for every kernel, and runs them all. Such a driver's limits say nothing.
        let is_too_large = self.kernel_fact(kernel, CL_KERNEL_WORK_GROUP_SIZE)?.to_size() < kernel.threads;
        if is_too_large && self.kernel_fact(SIMPLEST, CL_KERNEL_WORK_GROUP_SIZE)?.to_size() >= SIMPLEST.threads {
            return Ok(false);
        }
        Ok(self.kernel_fact(kernel, CL_KERNEL_LOCAL_MEM_SIZE)?.to_ulong() <= self.context.shared_bytes as u64)
    }

    unsafe fn launch(
        &mut self,
        kernel: Kernel,
        blocks: usize,
        mode: LaunchMode,
        arguments: &[Argument<Self>],
    ) -> Result<()> {
        if mode != LaunchMode::Plain {
            return Err(Error::Device(format!("OpenCL has no launch of the kind {mode:?}")));
        }
        let handle = self.kernel(kernel)?;
        for (index, argument) in (0..).zip(arguments) {
            // SAFETY: each pointer is to a value of the size that is given with it, which OpenCL copies.
            let set = unsafe {
                match argument {
                    Argument::Buffer(buffer) => {
                        let memory = buffer.map_or(ptr::null_mut(), |buffer| buffer.handle.raw);
                        cl::set_kernel_arg(handle, index, size_of_val(&memory), (&raw const memory).cast())
                    }
                    Argument::Value(value) => {
                        cl::set_kernel_arg(handle, index, size_of_val(value.words()), value.words().as_ptr().cast())
                    }
                }
            };
            self.check(set, "passing an argument")?;
        }
        let items = blocks * kernel.threads;
        let compute = &self.after_uploads()?.compute;
        // SAFETY: there is one size of each kind for the one dimension, and the caller vouches for the arguments.
        let launched = unsafe {
            compute.add("computing", |queue| {
                enqueue::enqueue_nd_range_kernel(queue, handle, 1, ptr::null(), &items, &kernel.threads, 0, ptr::null())
            })
        };
        launched.map_err(|error| self.explain(kernel, error))?;
        self.launches += 1;
        if self.launches.is_multiple_of(FLUSH_EVERY) {
            compute.flush()?;
        }
        Ok(())
    }

    fn without_library(&self) -> Option<&str> {
        Some("OpenCL has no library for it")
    }
}

impl Drop for OpenClDriver {
    fn drop(&mut self) {
        self.queues.drain();
    }
}
