//! cuBLAS, where it is installed.
#![allow(unsafe_code, non_snake_case)]

use std::path::Path;
use std::sync::Arc;

use libloading::Library;
use ocrtrain_gpu::driver::{Product, View, WORD};
use ocrtrain_nn::{Error, Result};

use crate::api::{Handle, SUCCESS, Status, functions};
use crate::context::{Context, Stream};
use crate::driver::CudaDriver;

const ALLOC_FAILED: Status = 3;
/// The math modes.
const FLOAT32: u32 = 0;
const TF32: u32 = 3;

functions!(Functions {
    fn cublasGetProperty(u32, *mut i32);
    fn cublasCreate_v2(*mut Handle);
    fn cublasDestroy_v2(Handle);
    fn cublasSetStream_v2(Handle, Handle);
    fn cublasSetMathMode(Handle, u32);
    fn cublasSgemm_v2(Handle, u32, u32, i32, i32, i32, *const f32, u64, i32, u64, i32, *const f32, u64, i32);
});

/// One release of cuBLAS, loaded.
#[derive(Clone)]
pub struct Cublas {
    functions: Arc<Functions>,
    uses_tf32: bool,
}

impl Cublas {
    /// Loads one of the libraries that [`installed_cublas`](crate::installed_cublas) finds. It stays loaded.
    pub fn load(path: &Path) -> Result<Self> {
        let unusable = |cause: String| Error::Device(format!("{} cannot be used: {cause}", path.display()));
        // SAFETY: this runs the library's initialisers, which we must trust, as we do that it is what its name says.
        let functions = unsafe {
            let library = Library::new(path).map_err(|error| {
                unusable(std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string))
            })?;
            Functions::bind(Box::leak(Box::new(library))).map_err(|name| unusable(format!("it lacks {name}")))?
        };
        Ok(Self { functions: Arc::new(functions), uses_tf32: false })
    }

    /// Lets the products of backward passes run on tensor cores, with their factors rounded to 10 bits.
    pub fn with_tf32_gradients(self) -> Self {
        Self { uses_tf32: true, ..self }
    }

    /// Such as `12.4.5`.
    pub fn version(&self) -> String {
        let part = |property| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            unsafe { (self.functions.cublasGetProperty)(property, &raw mut value) };
            value.to_string()
        };
        [0, 1, 2].map(part).join(".")
    }
}

/// cuBLAS at work on one stream.
pub(crate) struct Blas {
    library: Cublas,
    context: Arc<Context>,
    handle: Handle,
}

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
        let Stream { context, .. } = stream;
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

    /// cuBLAS is column-major, so it is asked for the transpose: `result' = b a'`.
    pub fn multiply(&self, product: &Product<CudaDriver>) -> Result<()> {
        let Product { a, b, result, m, n, k, accumulates, is_gradient } = *product;
        let Functions { cublasSetMathMode, cublasSgemm_v2, .. } = *self.library.functions;
        if self.library.uses_tf32 {
            // SAFETY: the handle is alive.
            call(&self.context, || unsafe {
                cublasSetMathMode(self.handle, if is_gradient { TF32 } else { FLOAT32 })
            })?;
        }
        let address =
            |view: View<CudaDriver>| view.buffer.map_or(0, |buffer| buffer.address) + (view.start * WORD) as u64;
        let kept = if accumulates { 1.0 } else { 0.0 };
        // SAFETY: the two scalars are read before it returns, and the matrices are device memory.
        call(&self.context, || unsafe {
            cublasSgemm_v2(
                self.handle,
                u32::from(!b.is_transposed),
                u32::from(a.is_transposed),
                n as i32,
                m as i32,
                k as i32,
                &1.0,
                address(b),
                b.pitch as i32,
                address(a),
                a.pitch as i32,
                &kept,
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
