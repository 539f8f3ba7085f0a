//! cuBLAS, where it is installed.
#![allow(unsafe_code)]

use std::{ptr, sync::Arc};

use cudarc::cublas::sys::{self, cublasOperation_t as Operation, cublasStatus_t as Status};
use cudarc::driver::sys::CUresult;
use ocrtrain_nn::{Error, Result};

use crate::driver::{Context, Handle, Stream};
use crate::matmul::{Factor, Product};

/// The version of the cuBLAS that is installed, if any is. This loads the library.
pub fn cublas_version() -> Option<String> {
    use sys::libraryPropertyType::{MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL};
    // SAFETY: this runs the library's initialisers, which we must trust. Every other call would panic without it.
    unsafe { sys::is_culib_present() }.then(|| {
        let part = |property| {
            let mut value = 0;
            // SAFETY: it writes one integer.
            let _ = unsafe { sys::cublasGetProperty(property, &raw mut value) };
            value.to_string()
        };
        [MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL].map(part).join(".")
    })
}

pub(crate) struct Blas {
    context: Arc<Context>,
    handle: Handle<sys::cublasContext>,
}

fn call(context: &Context, call: impl FnOnce() -> Status) -> Result<()> {
    let mut status = Status::CUBLAS_STATUS_SUCCESS;
    context.call("calling cuBLAS", || {
        status = call();
        CUresult::CUDA_SUCCESS
    })?;
    match status {
        Status::CUBLAS_STATUS_SUCCESS => Ok(()),
        Status::CUBLAS_STATUS_ALLOC_FAILED => Err(context.out_of_memory()),
        _ => Err(Error::Device(format!("cuBLAS failed with {status:?}"))),
    }
}

impl Blas {
    /// Starts cuBLAS on a stream, and tries a small product: a release that has dropped this GPU may fail only then.
    pub fn new(stream: &Stream) -> Result<Self> {
        cublas_version().ok_or_else(|| Error::Device("cuBLAS is not installed".into()))?;
        let mut handle = ptr::null_mut();
        // SAFETY: it writes one handle.
        call(&stream.context, || unsafe { sys::cublasCreate_v2(&raw mut handle) })?;
        let blas = Self { context: stream.context.clone(), handle: Handle(handle) };
        // SAFETY: both handles are alive.
        call(&stream.context, || unsafe { sys::cublasSetStream_v2(handle, stream.handle.0.cast()) })?;

        let values = stream.write(&[1.0, 2.0, 3.0, 4.0, 0.0])?;
        let [a, b] = [0, 2].map(|start| Factor::rows(values.address.skip(start), 2));
        blas.multiply(Product { a, b, m: 1, n: 1, k: 2, result: values.address.skip(4), pitch: 1 }, false)?;
        match stream.read(values.address.skip(4), 1)?[..] {
            [11.0] => Ok(blas),
            _ => Err(Error::Device("cuBLAS gave a wrong product".into())),
        }
    }

    /// cuBLAS is column-major, so it is asked for the transpose: `result' = b a'`.
    pub fn multiply(&self, Product { a, b, m, n, k, result, pitch }: Product, accumulate: bool) -> Result<()> {
        let operation = |transposed| if transposed { Operation::CUBLAS_OP_T } else { Operation::CUBLAS_OP_N };
        let [m, n, k, a_pitch, b_pitch, pitch] = [m, n, k, a.pitch, b.pitch, pitch].map(|number| number as i32);
        let (one, beta) = (1.0, f32::from(u8::from(accumulate)));
        let [first, second, result] = [b.address, a.address, result].map(|address| address.0 as *mut f32);
        // SAFETY: the two scalars are read before it returns, and the matrices are device memory.
        call(&self.context, || unsafe {
            let (op_first, op_second) = (operation(!b.transposed), operation(a.transposed));
            sys::cublasSgemm_v2(
                self.handle.0,
                op_first,
                op_second,
                n,
                m,
                k,
                &one,
                first,
                b_pitch,
                second,
                a_pitch,
                &beta,
                result,
                pitch,
            )
        })
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: we own the handle.
        let _ = call(&self.context, || unsafe { sys::cublasDestroy_v2(self.handle.0) });
    }
}
