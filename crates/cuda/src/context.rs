//! One open GPU: its context, and the module with our kernels.
//!
//! Lanes move between threads, so every call first makes its context current.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Arc;

use ocrtrain_nn::{Error, Result};

use crate::api::{Api, Handle, OUT_OF_MEMORY, SUCCESS, Status, start};
use crate::inventory::{Attribute, Card};

const OLDEST_CAPABILITY: (i32, i32) = (6, 1);
/// The compiler's options for a buffer that receives its errors, and for the size of that buffer.
const ERROR_LOG_OPTIONS: [u32; 2] = [5, 6];
const LOG_BYTES: usize = 2000;

/// One GPU, with our kernels loaded. It retains the GPU's primary context, which the whole process shares.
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

    /// Compiles the kernels. The driver keeps what it compiles, so this is slow only the first time.
    fn compile(&self, ptx: &str) -> Result<Handle> {
        let ptx = CString::new(ptx).unwrap_or_default();
        let mut log = [0u8; LOG_BYTES + 1];
        let mut options = ERROR_LOG_OPTIONS;
        let mut values = [log.as_mut_ptr().cast::<c_void>(), ptr::without_provenance_mut(LOG_BYTES)];
        // SAFETY: `ptx` ends in a NUL, there is a value for each option, and the log has the size that it is said to
        // have.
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

    /// Makes a call with this context current. `doing` says what failed, as in "allocating".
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

    /// Makes a call that writes a value through a pointer, and returns that value.
    pub fn create<T: Default>(&self, doing: &str, call: impl FnOnce(*mut T) -> Status) -> Result<T> {
        let mut value = T::default();
        self.call(doing, || call(&raw mut value))?;
        Ok(value)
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
