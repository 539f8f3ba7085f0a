//! Ownership of OpenCL's objects, and its errors.
//!
//! The `opencl3` crate has such owners too, but they panic when a release fails, as it may on a device that was lost.
#![allow(unsafe_code)]

use std::ffi::c_void;

use cl3::error_codes::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, error_text};
use ocrtrain_nn::{Error, Result};

/// What OpenCL's functions return: a value, or an error code.
pub(crate) type Returned<T> = std::result::Result<T, i32>;

/// One reference to an object, which is given back when this is dropped.
pub(crate) struct Owned {
    pub raw: *mut c_void,
    release: unsafe fn(*mut c_void) -> Returned<()>,
}

// SAFETY: we never dereference the handle. Every OpenCL function may be called from any thread, except the one that
// sets a kernel's arguments, for which a driver needs `&mut self`.
unsafe impl Send for Owned {}
// SAFETY: as above.
unsafe impl Sync for Owned {}

impl Owned {
    /// # Safety
    /// `raw` must be a reference that nothing else gives back, and `release` the function for its kind of object.
    pub unsafe fn new(raw: *mut c_void, release: unsafe fn(*mut c_void) -> Returned<()>) -> Self {
        Self { raw, release }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: we own the reference. OpenCL keeps the object for as long as queued work needs it.
        let _ = unsafe { (self.release)(self.raw) };
    }
}

/// Turns a failure on a device into an error that says what was being done there.
pub(crate) fn check<T>(returned: Returned<T>, doing: &str, device: &str) -> Result<T> {
    returned.map_err(|code| match code {
        CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Error::OutOfMemory(device.into()),
        _ => Error::Device(format!("{doing} on {device} failed with {}", error_text(code))),
    })
}
