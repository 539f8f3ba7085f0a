//! Matrix products in cuBLAS, where it is installed.
#![allow(unsafe_code, non_snake_case)]

use std::path::Path;
use std::sync::Arc;

use libloading::Library;
use ocrtrain_gpu::driver::{Driver, Product, View, WORD};
use ocrtrain_nn::{Error, Result};

use crate::api::{Handle, SUCCESS, Status, functions};
use crate::context::Context;
use crate::memory::Buffer;
use crate::stream::Stream;

const ALLOC_FAILED: Status = 3;
/// The values of `cublasMath_t` that we use.
const FLOAT32: u32 = 0;
const TF32: u32 = 3;
/// The properties that hold the major version, the minor version and the patch level.
const VERSION_PROPERTIES: [u32; 3] = [0, 1, 2];

functions!(Functions {
    fn cublasGetProperty(u32, *mut i32);
    fn cublasCreate_v2(*mut Handle);
    fn cublasDestroy_v2(Handle);
    fn cublasSetStream_v2(Handle, Handle);
    fn cublasSetMathMode(Handle, u32);
    fn cublasSgemm_v2(Handle, u32, u32, i32, i32, i32, *const f32, u64, i32, u64, i32, *const f32, u64, i32);
});

/// Loads a library. cuBLAS needs cuBLASLt, and Windows looks for that in the same folder only if it is told to.
///
/// # Safety
/// This runs the library's initialisers.
unsafe fn open(path: &Path) -> std::result::Result<Library, libloading::Error> {
    #[cfg(windows)]
    if path.is_absolute() {
        use libloading::os::windows;
        // SAFETY: the caller trusts the library.
        return unsafe { windows::Library::load_with_flags(path, windows::LOAD_WITH_ALTERED_SEARCH_PATH) }
            .map(Into::into);
    }
    // SAFETY: the caller trusts the library.
    unsafe { Library::new(path) }
}

/// One release of cuBLAS that has been loaded.
#[derive(Clone)]
pub struct Cublas {
    functions: Arc<Functions>,
    uses_tf32: bool,
}

impl Cublas {
    /// Loads one of the libraries that [`installed_cublas`](crate::installed_cublas) finds. It stays loaded.
    pub fn load(path: &Path) -> Result<Self> {
        let unusable = |cause: String| Error::Device(format!("{} cannot be used: {cause}", path.display()));
        // SAFETY: this runs the library's initialisers, which we must trust.
        let library = unsafe { open(path) }.map_err(|error| {
            // The system's own message is the error's source.
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            unusable(cause.to_string())
        })?;
        let library = Box::leak(Box::new(library));
        // SAFETY: we trust that the library is the cuBLAS that its name says.
        let functions = unsafe { Functions::bind(library) }.map_err(|name| unusable(format!("it lacks {name}")))?;
        Ok(Self { functions: Arc::new(functions), uses_tf32: false })
    }

    /// Lets the products of backward passes run on tensor cores, with their factors rounded to 10 bits.
    pub fn with_tf32_gradients(self) -> Self {
        Self { uses_tf32: true, ..self }
    }

    /// The library's version, such as `12.4.5`.
    pub fn version(&self) -> String {
        let part = |property| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            unsafe { (self.functions.cublasGetProperty)(property, &raw mut value) };
            value.to_string()
        };
        VERSION_PROPERTIES.map(part).join(".")
    }
}

/// A cuBLAS handle that queues its work on one stream.
pub(crate) struct Blas {
    library: Cublas,
    context: Arc<Context>,
    handle: Handle,
}

/// Calls a function of cuBLAS with `context` current. Its statuses are not the driver's, so they are named here.
fn call(context: &Context, call: impl FnOnce() -> Status) -> Result<()> {
    let mut status = SUCCESS;
    context.call("calling cuBLAS", || {
        status = call();
        SUCCESS
    })?;
    let name = match status {
        SUCCESS => return Ok(()),
        ALLOC_FAILED => return Err(context.out_of_memory()),
        1 => "CUBLAS_STATUS_NOT_INITIALIZED",
        7 => "CUBLAS_STATUS_INVALID_VALUE",
        8 => "CUBLAS_STATUS_ARCH_MISMATCH",
        13 => "CUBLAS_STATUS_EXECUTION_FAILED",
        14 => "CUBLAS_STATUS_INTERNAL_ERROR",
        15 => "CUBLAS_STATUS_NOT_SUPPORTED",
        _ => &format!("status {status}"),
    };
    Err(Error::Device(format!("cuBLAS failed with {name}")))
}

impl Blas {
    pub fn new(library: &Cublas, stream: &Stream) -> Result<Self> {
        let context = &stream.context;
        if library.uses_tf32 && context.capability < (8, 0) {
            return Err(Error::Device("TF32 needs a GPU of compute capability 8.0 or later".into()));
        }
        let mut handle = Handle::default();
        // SAFETY: it writes one handle.
        call(context, || unsafe { (library.functions.cublasCreate_v2)(&raw mut handle) })?;
        let blas = Self { library: library.clone(), context: context.clone(), handle };
        // SAFETY: both handles are alive.
        call(context, || unsafe { (library.functions.cublasSetStream_v2)(handle, stream.handle) })?;
        Ok(blas)
    }

    /// Queues a product. cuBLAS is column-major, so it is asked for the transpose: `result' = b a'`.
    pub fn multiply<D: Driver<Buffer = Buffer>>(&self, product: &Product<D>) -> Result<()> {
        let Product { a, b, result, m, n, k, accumulates, is_gradient } = *product;
        let Functions { cublasSetMathMode, cublasSgemm_v2, .. } = *self.library.functions;
        if self.library.uses_tf32 {
            let mode = if is_gradient { TF32 } else { FLOAT32 };
            // SAFETY: the handle is alive.
            call(&self.context, || unsafe { cublasSetMathMode(self.handle, mode) })?;
        }
        let address = |view: View<D>| view.buffer.map_or(0, |buffer| buffer.address) + (view.start * WORD) as u64;
        // cuBLAS computes `alpha * product + beta * result`.
        let alpha = 1.0;
        let beta = if accumulates { 1.0 } else { 0.0 };
        // SAFETY: the two scalars are read before it returns, and the matrices are device memory.
        call(&self.context, || unsafe {
            cublasSgemm_v2(
                self.handle,
                u32::from(!b.is_transposed),
                u32::from(a.is_transposed),
                n as i32,
                m as i32,
                k as i32,
                &alpha,
                address(b),
                b.pitch as i32,
                address(a),
                a.pitch as i32,
                &beta,
                address(result),
                result.pitch as i32,
            )
        })
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: we own the handle.
        let _ = call(&self.context, || unsafe { (self.library.functions.cublasDestroy_v2)(self.handle) });
    }
}
