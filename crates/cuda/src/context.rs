//! Owners for the driver's contexts, memory, streams and events.
//!
//! Lanes move between threads, so every call first makes its context current.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::ops::{Deref, DerefMut};
use std::ptr;
use std::sync::Arc;

use ocrtrain_gpu::driver::WORD;
use ocrtrain_nn::{Error, Result};

use crate::api::{Api, Handle, OUT_OF_MEMORY, SUCCESS, Status, start};
use crate::inventory::{Attribute, Card};

const OLDEST_CAPABILITY: (i32, i32) = (6, 1);
/// The options of the compiler that name a buffer for its errors, and that buffer's size.
const ERROR_LOG_OPTIONS: [u32; 2] = [5, 6];
const LOG_BYTES: usize = 2000;
/// What is left free for cuBLAS and the display: this many bytes, or on a small card this share of it.
const RESERVE_BYTES: usize = 256 << 20;
const RESERVE_SHARE: usize = 16;

/// One GPU, with our kernels loaded.
pub(crate) struct Context {
    pub api: &'static Api,
    pub name: String,
    pub handle: Handle,
    pub multiprocessors: usize,
    pub has_cooperative_launch: bool,
    pub capability: (i32, i32),
    device: i32,
    module: Option<Handle>,
}

impl Context {
    pub fn open(number: usize, ptx: &str) -> Result<Arc<Self>> {
        let api = &start()?.api;
        let card = Card::find(api, number.try_into().unwrap_or(i32::MAX))?;
        let capability = card.describe()?.capability;
        if capability < OLDEST_CAPABILITY {
            let (major, minor) = capability;
            return Err(Error::Device(format!(
                "its compute capability is {major}.{minor}, and 6.1 is needed; use a newer GPU"
            )));
        }
        let multiprocessors = card.attribute(Attribute::Multiprocessors)?.max(1) as usize;
        let has_cooperative_launch = card.attribute(Attribute::CooperativeLaunch)? != 0;
        // SAFETY: it writes one handle.
        let retain = |handle| unsafe { (api.cuDevicePrimaryCtxRetain)(handle, card.device) };
        let handle = api.fetch("creating a context", retain).map_err(|error| {
            Error::Device(format!(
                "{error}; see whether nvidia-smi shows it faulty, full or reserved by another program"
            ))
        })?;
        let mut context = Self {
            api,
            name: format!("cuda:{number}"),
            handle,
            multiprocessors,
            has_cooperative_launch,
            capability,
            device: card.device,
            module: None,
        };
        context.module = Some(context.compile(ptx)?);
        Ok(Arc::new(context))
    }

    /// The driver keeps what it compiles, so only the first time is slow.
    fn compile(&self, ptx: &str) -> Result<Handle> {
        let ptx = CString::new(ptx).unwrap_or_default();
        let mut log = [0u8; LOG_BYTES + 1];
        let mut options = ERROR_LOG_OPTIONS;
        let mut values = [log.as_mut_ptr().cast::<c_void>(), ptr::without_provenance_mut(LOG_BYTES)];
        // SAFETY: `ptx` ends in a NUL, there is a value for each option, and the log has the size that it is said to have.
        let module = self.create("compiling the kernels", |module| unsafe {
            (self.api.cuModuleLoadDataEx)(module, ptx.as_ptr(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        });
        module.map_err(|error| {
            let Error::Device(cause) = error else { return error };
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            let log = log.lines().collect::<Vec<_>>().join(" / ");
            Error::Device(format!("{cause} (the compiler said: {log}); update or reinstall the NVIDIA driver"))
        })
    }

    pub fn out_of_memory(&self) -> Error {
        Error::OutOfMemory(self.name.clone())
    }

    pub fn call(&self, doing: &str, call: impl FnOnce() -> Status) -> Result<()> {
        // SAFETY: the context lives as long as `self`.
        let status = match unsafe { (self.api.cuCtxSetCurrent)(self.handle) } {
            SUCCESS => call(),
            failure => failure,
        };
        match status {
            SUCCESS => Ok(()),
            OUT_OF_MEMORY => Err(self.out_of_memory()),
            _ => self.api.check(status, &format!("{doing} on {}", self.name)),
        }
    }

    /// The value that a call writes through its pointer.
    pub fn create<T: Default>(&self, doing: &str, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
        let mut value = T::default();
        self.call(doing, || call(&raw mut value)).map(|()| value)
    }

    pub fn function(&self, name: &str) -> Result<Handle> {
        let name = CString::new(name).unwrap_or_default();
        // SAFETY: the module is loaded, and `name` ends in a NUL.
        self.create("finding a kernel", |function| unsafe {
            (self.api.cuModuleGetFunction)(function, self.module.unwrap_or_default(), name.as_ptr())
        })
    }

    /// Runs `release` once no queued work can still use what it releases. A lost device has nothing left to release.
    pub fn release(&self, release: impl FnOnce() -> Status) {
        // SAFETY: it takes no arguments.
        if self.call("waiting", || unsafe { (self.api.cuCtxSynchronize)() }).is_ok() {
            let _ = self.call("releasing", release);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: everything that was made in this context held an `Arc` of it, and so is gone.
        unsafe {
            if let Some(module) = self.module {
                self.release(|| (self.api.cuModuleUnload)(module));
            }
            (self.api.cuDevicePrimaryCtxRelease_v2)(self.device);
        }
    }
}

/// Memory on a device.
pub struct Buffer {
    pub(crate) context: Arc<Context>,
    pub(crate) address: u64,
}

impl Buffer {
    /// Windows and WSL would grant more than the card has, and quietly keep it in the host's far slower memory. So this
    /// goes by what the driver says is free.
    pub(crate) fn new(context: &Arc<Context>, words: usize) -> Result<Self> {
        let api = context.api;
        let mut total = 0;
        // SAFETY: it writes two sizes.
        let free = context.create("allocating", |free| unsafe { (api.cuMemGetInfo_v2)(free, &raw mut total) })?;
        if words * WORD + RESERVE_BYTES.min(total / RESERVE_SHARE) > free {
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

impl Pinned {
    pub(crate) fn new(context: &Arc<Context>, words: usize) -> Result<Self> {
        let words = words.max(1);
        // SAFETY: the call writes one pointer, to `words` floats, which are then given values.
        unsafe {
            let start =
                context.create("pinning memory", |start| (context.api.cuMemHostAlloc)(start, words * WORD, 0))?;
            start.write_bytes(0, words);
            Ok(Self { context: context.clone(), start, words })
        }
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

/// A queue of work.
pub(crate) struct Stream {
    pub context: Arc<Context>,
    pub handle: Handle,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        const NON_BLOCKING: u32 = 1;
        // SAFETY: it writes one handle.
        let create = |handle| unsafe { (context.api.cuStreamCreate)(handle, NON_BLOCKING) };
        Ok(Self { context: context.clone(), handle: context.create("creating a stream", create)? })
    }

    pub fn call(&self, doing: &str, call: impl FnOnce(&Api, Handle) -> Status) -> Result<()> {
        self.context.call(doing, || call(self.context.api, self.handle))
    }

    /// The point after all that has been queued. Waiting for it puts the thread to sleep, where waiting for the stream
    /// itself would keep a core spinning.
    pub fn mark(&self) -> Result<Event> {
        const BLOCKING_SYNC: u32 = 1;
        let context = self.context.clone();
        // SAFETY: it writes one handle.
        let handle = context
            .create("creating an event", |handle| unsafe { (context.api.cuEventCreate)(handle, BLOCKING_SYNC) })?;
        let event = Event { context, handle };
        // SAFETY: both handles are alive.
        self.call("computing", |api, stream| unsafe { (api.cuEventRecord)(handle, stream) }).map(|()| event)
    }

    /// Makes later work wait for an event, which may belong to another stream or device.
    pub fn follow(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        self.call("ordering work", |api, stream| unsafe { (api.cuStreamWaitEvent)(stream, event.handle, 0) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: we own the stream.
        self.context.release(|| unsafe { (self.context.api.cuStreamDestroy_v2)(self.handle) });
    }
}

/// A point in a stream.
pub struct Event {
    context: Arc<Context>,
    pub(crate) handle: Handle,
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own the event, and the driver keeps it until queued work is done with it.
        let _ = self.context.call("releasing", || unsafe { (self.context.api.cuEventDestroy_v2)(self.handle) });
    }
}
