//! Owners for the driver's contexts, memory, streams and events.
//!
//! These use cudarc's raw bindings and not its safe layer, so that exactly the calls below are made, all of which exist
//! in the oldest driver that we support. Lanes move between threads, so every call first makes its context current.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::{ptr, sync::Arc};

use cudarc::driver::sys::{self, CUresult};
use ocrtrain_nn::{Error, Result};

use crate::inventory::{OLDEST_CAPABILITY, describe, start};

/// Every value on the device is a float or an integer of this size.
const WORD: usize = 4;

pub(crate) fn check(status: CUresult, doing: &str) -> Result<()> {
    if status == CUresult::CUDA_SUCCESS {
        return Ok(());
    }
    let mut name = ptr::null();
    // SAFETY: the driver leaves `name` null, or points it at a static string.
    let name = unsafe {
        let _ = sys::cuGetErrorName(status, &raw mut name);
        if name.is_null() { c"an unknown error" } else { CStr::from_ptr(name) }
    };
    Err(Error::Device(format!("{doing} failed with {}", name.to_string_lossy())))
}

/// The value that a call writes through its pointer.
pub(crate) fn fetch<T: Default>(doing: &str, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
    let mut value = T::default();
    check(call(&raw mut value), doing).map(|()| value)
}

/// An opaque handle of the driver's.
pub(crate) struct Handle<T>(pub *mut T);

// SAFETY: a handle is never dereferenced by us, and the driver's functions may be called from any thread.
unsafe impl<T> Send for Handle<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<T> {}

/// An address on a device. 0 is null.
#[derive(Clone, Copy, Default)]
pub(crate) struct Address(pub u64);

impl Address {
    pub fn skip(self, words: usize) -> Self {
        Self(self.0 + (words * WORD) as u64)
    }
}

/// One GPU, with our kernels loaded.
pub(crate) struct Context {
    name: String,
    device: sys::CUdevice,
    handle: Handle<sys::CUctx_st>,
    module: Handle<sys::CUmod_st>,
}

impl Context {
    pub fn open(number: usize, ptx: &str) -> Result<Arc<Self>> {
        start()?;
        let (number, description) = (number as i32, describe(number as i32)?);
        if description.capability < OLDEST_CAPABILITY {
            let (major, minor) = description.capability;
            return Err(Error::Device(format!(
                "its compute capability is {major}.{minor}, and 6.1 is needed; use a newer GPU"
            )));
        }
        // SAFETY: the driver has been started, and each call writes one handle.
        let (device, handle) = unsafe {
            let device = fetch("finding the GPU", |device| sys::cuDeviceGet(device, number))?;
            (device, fetch("creating a context", |handle| sys::cuDevicePrimaryCtxRetain(handle, device)))
        };
        let handle = handle.map_err(|error| {
            Error::Device(format!(
                "{error}; see whether nvidia-smi shows it faulty, full or reserved by another program"
            ))
        })?;
        let mut context =
            Self { name: format!("cuda:{number}"), device, handle: Handle(handle), module: Handle(ptr::null_mut()) };
        let (ptx, mut module) = (CString::new(ptx).unwrap_or_default(), ptr::null_mut());
        // SAFETY: `ptx` ends in a NUL and outlives the call.
        let load = || unsafe { sys::cuModuleLoadData(&raw mut module, ptx.as_ptr().cast()) };
        context.call("compiling the kernels", load)?;
        context.module = Handle(module);
        Ok(Arc::new(context))
    }

    pub fn out_of_memory(&self) -> Error {
        Error::OutOfMemory(self.name.clone())
    }

    pub fn call(&self, doing: &str, call: impl FnOnce() -> CUresult) -> Result<()> {
        // SAFETY: the context lives as long as `self`.
        let status = match unsafe { sys::cuCtxSetCurrent(self.handle.0) } {
            CUresult::CUDA_SUCCESS => call(),
            failure => failure,
        };
        match status {
            CUresult::CUDA_SUCCESS => Ok(()),
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(self.out_of_memory()),
            _ => check(status, &format!("{doing} on {}", self.name)),
        }
    }

    fn create<T>(&self, doing: &str, call: impl FnOnce(*mut *mut T) -> CUresult) -> Result<Handle<T>> {
        let mut handle = ptr::null_mut();
        self.call(doing, || call(&raw mut handle)).map(|()| Handle(handle))
    }

    pub fn function(&self, name: &CStr) -> Result<Handle<sys::CUfunc_st>> {
        // SAFETY: the module is loaded, and `name` ends in a NUL.
        self.create("finding a kernel", |function| unsafe {
            sys::cuModuleGetFunction(function, self.module.0, name.as_ptr())
        })
    }

    /// Runs `release` once no queued work can still use what it releases. A lost device has nothing left to release.
    fn release(&self, release: impl FnOnce() -> CUresult) {
        // SAFETY: it takes no arguments.
        let _ =
            self.call("waiting", || unsafe { sys::cuCtxSynchronize() }).and_then(|()| self.call("releasing", release));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: everything that was made in this context held an `Arc` of it, and so is gone.
        unsafe {
            self.release(|| sys::cuModuleUnload(self.module.0));
            let _ = sys::cuDevicePrimaryCtxRelease_v2(self.device);
        }
    }
}

/// Memory on a device.
pub(crate) struct Buffer {
    context: Arc<Context>,
    pub address: Address,
    pub words: usize,
}

impl Buffer {
    pub fn new(context: &Arc<Context>, words: usize) -> Result<Self> {
        let mut address = 0;
        // SAFETY: it writes one address.
        context.call("allocating", || unsafe { sys::cuMemAlloc_v2(&raw mut address, words.max(1) * WORD) })?;
        Ok(Self { context: context.clone(), address: Address(address), words })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: we own the allocation.
        self.context.release(|| unsafe { sys::cuMemFree_v2(self.address.0) });
    }
}

/// Host memory that the GPU can copy from while the host goes on, with a buffer of the same size to copy into.
pub(crate) struct Mirror {
    host: Handle<c_void>,
    pub device: Buffer,
}

impl Mirror {
    pub fn new(context: &Arc<Context>, words: usize) -> Result<Self> {
        let device = Buffer::new(context, words)?;
        // SAFETY: it writes one pointer.
        let host = context.create("pinning memory", |host| unsafe { sys::cuMemHostAlloc(host, words * WORD, 0) })?;
        Ok(Self { host, device })
    }

    /// Queues a copy of `values` to `offset` in the device's buffer.
    ///
    /// # Safety
    /// No earlier copy from the same part of this mirror may still be queued.
    pub unsafe fn send<T: Word>(&mut self, stream: &Stream, offset: usize, values: &[T]) -> Result<Address> {
        assert!(offset + values.len() <= self.device.words);
        let to = self.device.address.skip(offset);
        // SAFETY: the range lies within both allocations, which `drop` frees only after queued work is done.
        unsafe {
            let from = self.host.0.cast::<T>().add(offset);
            ptr::copy_nonoverlapping(values.as_ptr(), from, values.len());
            stream.call("uploading", |stream| {
                sys::cuMemcpyHtoDAsync_v2(to.0, from.cast(), size_of_val(values), stream)
            })?;
        }
        Ok(to)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // SAFETY: we own the allocation.
        self.device.context.release(|| unsafe { sys::cuMemFreeHost(self.host.0) });
    }
}

/// A value of [`WORD`] bytes.
pub(crate) trait Word: Copy {}
impl Word for f32 {}
impl Word for u32 {}

/// A queue of work. Device addresses are not checked here: a wrong one is an error from the driver, and cannot reach
/// the host's memory.
pub(crate) struct Stream {
    pub context: Arc<Context>,
    pub handle: Handle<sys::CUstream_st>,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let independent = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: it writes one handle.
        let handle =
            context.create("creating a stream", |handle| unsafe { sys::cuStreamCreate(handle, independent) })?;
        Ok(Self { context: context.clone(), handle })
    }

    fn call(&self, doing: &str, call: impl FnOnce(sys::CUstream) -> CUresult) -> Result<()> {
        self.context.call(doing, || call(self.handle.0))
    }

    pub fn synchronise(&self) -> Result<()> {
        // SAFETY: the stream is alive.
        self.call("computing", |stream| unsafe { sys::cuStreamSynchronize(stream) })
    }

    pub fn clear(&self, buffer: &Buffer) -> Result<()> {
        // SAFETY: it touches only device memory.
        self.call("clearing", |stream| unsafe { sys::cuMemsetD32Async(buffer.address.0, 0, buffer.words, stream) })
    }

    /// A new buffer that holds `values`. It waits for the stream.
    pub fn write(&self, values: &[f32]) -> Result<Buffer> {
        let buffer = Buffer::new(&self.context, values.len())?;
        self.fill(&buffer, values).map(|()| buffer)
    }

    /// The same for a buffer that is there, and has room for them.
    pub fn fill(&self, buffer: &Buffer, values: &[f32]) -> Result<()> {
        let (from, bytes) = (values.as_ptr().cast(), values.len().min(buffer.words) * WORD);
        // SAFETY: `values` outlives the copy, because we wait for it.
        self.call("uploading", |stream| unsafe { sys::cuMemcpyHtoDAsync_v2(buffer.address.0, from, bytes, stream) })?;
        self.synchronise()
    }

    /// Waits for the stream, and gives what is then at `from`.
    pub fn read(&self, from: Address, words: usize) -> Result<Vec<f32>> {
        let mut values = vec![0f32; words];
        if words > 0 {
            let to = values.as_mut_ptr().cast();
            // SAFETY: `values` has room for the copy and outlives it, because we wait for it.
            self.call("downloading", |stream| unsafe { sys::cuMemcpyDtoHAsync_v2(to, from.0, words * WORD, stream) })?;
        }
        self.synchronise().map(|()| values)
    }

    /// Queues a copy of a whole buffer, which may be on another device.
    pub fn copy(&self, from: &Buffer, to: &Buffer) -> Result<()> {
        let ([source, target], bytes) =
            ([from, to].map(|buffer| buffer.context.handle.0), from.words.min(to.words) * WORD);
        // SAFETY: it touches only device memory.
        self.call("copying", |stream| unsafe {
            sys::cuMemcpyPeerAsync(to.address.0, target, from.address.0, source, bytes, stream)
        })
    }

    /// Makes later work on this stream wait for all that is queued on `other` now. `event` must belong to its device.
    pub fn follow(&self, other: &Self, event: &Event) -> Result<()> {
        other.record(event)?;
        // SAFETY: both handles are alive.
        self.call("ordering work", |stream| unsafe { sys::cuStreamWaitEvent(stream, event.handle.0, 0) })
    }

    pub fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        self.call("ordering work", |stream| unsafe { sys::cuEventRecord(event.handle.0, stream) })
    }

    /// Queues a kernel.
    ///
    /// # Safety
    /// `arguments` must have a pointer for each of the kernel's parameters, to at least as many bytes as it takes.
    pub unsafe fn launch(
        &self,
        kernel: &Handle<sys::CUfunc_st>,
        [blocks, threads, shared]: [u32; 3],
        arguments: &mut [*mut c_void],
    ) -> Result<()> {
        let (arguments, extra) = (arguments.as_mut_ptr(), ptr::null_mut());
        // SAFETY: the driver copies the arguments before it returns.
        self.call("computing", |stream| unsafe {
            sys::cuLaunchKernel(kernel.0, blocks, 1, 1, threads, 1, 1, shared, stream, arguments, extra)
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: we own the stream.
        self.context.release(|| unsafe { sys::cuStreamDestroy_v2(self.handle.0) });
    }
}

/// A point in a stream.
pub(crate) struct Event {
    context: Arc<Context>,
    handle: Handle<sys::CUevent_st>,
}

impl Event {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        // SAFETY: it writes one handle.
        let handle = context.create("creating an event", |handle| unsafe { sys::cuEventCreate(handle, 0) })?;
        Ok(Self { context: context.clone(), handle })
    }

    /// Both events must have been reached.
    pub fn seconds_since(&self, start: &Self) -> Result<f64> {
        type Elapsed = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult;
        let mut milliseconds = 0.0;
        // SAFETY: this is the function's signature. cudarc binds only its successor, which drivers before 570 lack.
        self.context.call("reading the clock", || unsafe {
            let elapsed = sys::culib().get::<Elapsed>(b"cuEventElapsedTime");
            elapsed.map_or(CUresult::CUDA_ERROR_NOT_FOUND, |elapsed| {
                elapsed(&raw mut milliseconds, start.handle.0, self.handle.0)
            })
        })?;
        Ok(f64::from(milliseconds) / 1000.0)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own the event, and the driver keeps it until queued work is done with it.
        let _ = self.context.call("releasing", || unsafe { sys::cuEventDestroy_v2(self.handle.0) });
    }
}
