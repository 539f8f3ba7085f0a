//! The [`Driver`] for CUDA. Device addresses are not checked here: a wrong one is an error from the driver, and cannot
//! reach the host's memory.
#![allow(unsafe_code)]

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use ocrtrain_gpu::driver::{Argument, Driver, Kernel, LaunchMode, Product, WORD};
use ocrtrain_nn::Result;

use crate::api::{Handle, KernelNode};
use crate::blas::{Blas, Cublas};
use crate::context::Context;
use crate::graph::{CHAIN_LENGTH, Chain};
use crate::memory::{Buffer, Pinned};
use crate::stream::{Event, Stream};

/// One lane's streams and kernels on an NVIDIA GPU.
pub struct CudaDriver {
    /// cuBLAS, or the reason why it is not used. It comes first, so that it is dropped before the stream that it uses.
    blas: std::result::Result<Blas, String>,
    compute: Stream,
    /// Uploads have a stream of their own, so that a later batch is copied while an earlier one is computed.
    uploads: Stream,
    /// Whether there are uploads that the compute stream has not yet been told to wait for.
    has_new_uploads: bool,
    functions: HashMap<&'static str, Handle>,
    chains: HashMap<&'static str, Chain>,
}

impl CudaDriver {
    /// Makes a driver that uses our own matrix product, and gives this reason for it.
    pub(crate) fn without_cublas(context: &Arc<Context>, reason: &str) -> Result<Self> {
        Ok(Self {
            blas: Err(reason.into()),
            compute: Stream::new(context)?,
            uploads: Stream::new(context)?,
            has_new_uploads: false,
            functions: HashMap::new(),
            chains: HashMap::new(),
        })
    }

    pub(crate) fn with_cublas(context: &Arc<Context>, cublas: &Cublas) -> Result<Self> {
        let mut driver = Self::without_cublas(context, "")?;
        driver.blas = Ok(Blas::new(cublas, &driver.compute)?);
        Ok(driver)
    }

    fn context(&self) -> &Arc<Context> {
        &self.compute.context
    }

    /// The compute stream, on which new work will follow every upload so far.
    fn after_uploads(&mut self) -> Result<&Stream> {
        if std::mem::take(&mut self.has_new_uploads) {
            self.compute.follow(&self.uploads.mark()?)?;
        }
        Ok(&self.compute)
    }

    fn function(&mut self, kernel: Kernel) -> Result<Handle> {
        Ok(match self.functions.entry(kernel.name) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(self.compute.context.function(kernel.name)?),
        })
    }

    fn blocks_on_a_multiprocessor(&mut self, kernel: Kernel, shared_bytes: usize) -> Result<usize> {
        let function = self.function(kernel)?;
        let occupancy = self.context().api.cuOccupancyMaxActiveBlocksPerMultiprocessor;
        // SAFETY: it writes one integer.
        let ask = |blocks| unsafe { occupancy(blocks, function, kernel.threads as i32, shared_bytes) };
        Ok(self.context().create("asking about a kernel", ask)?.max(0) as usize)
    }

    /// # Safety
    /// `launch` must have a valid pointer for each of its kernel's parameters.
    unsafe fn launch_once(&self, launch: &KernelNode, mode: LaunchMode) -> Result<()> {
        let KernelNode { function, grid: [blocks, ..], block: [threads, ..], shared_bytes, arguments, extra } = *launch;
        // SAFETY: the driver copies the arguments before it returns.
        self.compute.call("computing", |api, stream| unsafe {
            if matches!(mode, LaunchMode::Cooperative { .. }) {
                (api.cuLaunchCooperativeKernel)(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, arguments)
            } else {
                (api.cuLaunchKernel)(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, arguments, extra)
            }
        })
    }

    /// Launches a kernel `turns` times: in whole chains for as long as possible, and then one launch at a time.
    ///
    /// # Safety
    /// `launch` must have a valid pointer for each of its kernel's parameters, and `turn` must be the last of them.
    unsafe fn launch_turns(&mut self, kernel: Kernel, launch: &KernelNode, turn: *mut u32, turns: usize) -> Result<()> {
        let chained_turns = turns - turns % CHAIN_LENGTH;
        // SAFETY: the caller vouches for every pointer.
        unsafe {
            if let Entry::Vacant(slot) = self.chains.entry(kernel.name) {
                slot.insert(Chain::new(&self.compute.context, launch)?);
            }
            let chain = &self.chains[kernel.name];
            for number in 0..turns {
                turn.write(number as u32);
                if number >= chained_turns {
                    self.launch_once(launch, LaunchMode::Plain)?;
                    continue;
                }
                let link = number % CHAIN_LENGTH;
                chain.set(link, launch)?;
                if link == CHAIN_LENGTH - 1 {
                    chain.launch(&self.compute)?;
                }
            }
        }
        Ok(())
    }
}

impl Driver for CudaDriver {
    type Buffer = Buffer;
    type Pinned = Pinned;
    type Event = Event;

    const HAS_RELIABLE_CLOCK: bool = true;

    fn name(&self) -> &str {
        &self.context().name
    }

    fn multiprocessors(&self) -> usize {
        self.context().multiprocessors
    }

    fn allocate(&self, words: usize) -> Result<Buffer> {
        Buffer::new(self.context(), words)
    }

    fn pin(&self, words: usize) -> Result<Pinned> {
        Pinned::new(self.context(), words)
    }

    fn clear(&mut self, buffer: &Buffer, words: usize) -> Result<()> {
        // SAFETY: it touches only device memory.
        self.after_uploads()?
            .call("clearing", |api, stream| unsafe { (api.cuMemsetD32Async)(buffer.address, 0, words, stream) })
    }

    fn copy(&mut self, from: &Buffer, to: &Buffer, words: usize) -> Result<()> {
        // SAFETY: it touches only device memory.
        self.after_uploads()?.call("copying", |api, stream| unsafe {
            (api.cuMemcpyPeerAsync)(
                to.address,
                to.context.handle,
                from.address,
                from.context.handle,
                words * WORD,
                stream,
            )
        })
    }

    unsafe fn upload(&mut self, from: &Pinned, to: &Buffer, words: usize) -> Result<()> {
        self.has_new_uploads = true;
        // SAFETY: the caller leaves `from` alone until the copy has run, and dropping it waits for that.
        self.uploads.call("uploading", |api, stream| unsafe {
            (api.cuMemcpyHtoDAsync_v2)(to.address, from.as_ptr(), words * WORD, stream)
        })
    }

    unsafe fn download(&mut self, from: &Buffer, to: &mut Pinned, words: usize) -> Result<()> {
        // SAFETY: the caller leaves `to` alone until the copy has run, and dropping it waits for that.
        self.after_uploads()?.call("downloading", |api, stream| unsafe {
            (api.cuMemcpyDtoHAsync_v2)(to.as_mut_ptr(), from.address, words * WORD, stream)
        })
    }

    fn mark(&mut self) -> Result<Event> {
        self.after_uploads()?.mark()
    }

    fn follow(&mut self, event: &Event) -> Result<()> {
        self.compute.follow(event)
    }

    fn wait(&self, event: &Event) -> Result<()> {
        // SAFETY: the event is alive.
        self.compute.call("computing", |api, _| unsafe { (api.cuEventSynchronize)(event.handle) })
    }

    fn seconds_between(&self, start: &Event, end: &Event) -> Result<f64> {
        let context = self.context();
        // SAFETY: both events are alive, and it writes one float.
        let elapsed =
            |milliseconds| unsafe { (context.api.cuEventElapsedTime)(milliseconds, start.handle, end.handle) };
        Ok(f64::from(context.create("reading the clock", elapsed)?) / 1000.0)
    }

    fn fits(&mut self, _: Kernel) -> Result<bool> {
        // Every kernel is compiled within the limits of the oldest GPU that we support.
        Ok(true)
    }

    fn cooperative_blocks(&mut self, kernel: Kernel, shared_bytes: usize) -> Result<usize> {
        if !self.context().has_cooperative_launch {
            return Ok(0);
        }
        Ok(self.blocks_on_a_multiprocessor(kernel, shared_bytes)? * self.multiprocessors())
    }

    fn has_graphs(&self) -> bool {
        true
    }

    unsafe fn launch(
        &mut self,
        kernel: Kernel,
        blocks: usize,
        mode: LaunchMode,
        arguments: &[Argument<Self>],
    ) -> Result<()> {
        static NULL: u64 = 0;
        // The driver takes a pointer to each argument's value.
        let point_at = |argument: &Argument<Self>| match argument {
            Argument::Buffer(buffer) => ptr::from_ref(buffer.map_or(&NULL, |buffer| &buffer.address)).cast::<c_void>(),
            Argument::Value(value) => value.words().as_ptr().cast(),
        };
        let mut turn = 0u32;
        let turn = &raw mut turn;
        // The driver only reads through these pointers, and ignores the last unless the kernel has a parameter for it.
        let mut pointers: Vec<*mut c_void> = arguments.iter().map(|argument| point_at(argument).cast_mut()).collect();
        pointers.push(turn.cast());
        let shared_bytes = match mode {
            LaunchMode::Cooperative { shared_bytes } => shared_bytes as u32,
            _ => 0,
        };
        let launch = KernelNode {
            function: self.function(kernel)?,
            grid: [blocks as u32, 1, 1],
            block: [kernel.threads as u32, 1, 1],
            shared_bytes,
            arguments: pointers.as_mut_ptr(),
            extra: ptr::null_mut(),
        };
        self.after_uploads()?;
        // SAFETY: the caller vouches for the arguments, all of which outlive these calls.
        unsafe {
            match mode {
                LaunchMode::Graph { turns } => self.launch_turns(kernel, &launch, turn, turns),
                _ => self.launch_once(&launch, mode),
            }
        }
    }

    fn without_library(&self) -> Option<&str> {
        self.blas.as_ref().err().map(String::as_str)
    }

    fn multiply(&mut self, product: &Product<Self>) -> Result<bool> {
        self.after_uploads()?;
        let Ok(blas) = &self.blas else { return Ok(false) };
        blas.multiply(product)?;
        Ok(true)
    }
}
