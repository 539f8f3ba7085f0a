//! The network's kernels on NVIDIA GPUs: one lane for each GPU.
//!
//! This crate is only the driver. The kernels and the code that launches them are in `ocrtrain-gpu`.
//!
//! The driver is loaded at run time and the kernels are embedded as PTX, so building needs no toolkit and running needs
//! only the driver. Nothing is loaded until [`Inventory::take`] or [`Gpu::open`] is called.

#![warn(missing_docs)]

mod api;
mod blas;
mod context;
mod driver;
mod graph;
mod inventory;
mod memory;
mod search;
mod stream;

use std::io;
use std::sync::{Arc, LazyLock};

use ocrtrain_nn::Result;
use ruzstd::decoding::StreamingDecoder;

pub use blas::Cublas;
use context::Context;
use driver::CudaDriver;
pub use inventory::{Description, Inventory};
pub use search::installed_cublas;

/// The kernels, as `tools/ptx.py` compiled them.
pub static PTX: LazyLock<String> = LazyLock::new(|| {
    let compressed: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kernels.ptx.zst"));
    let decoder = StreamingDecoder::new(compressed).expect("the build has written a zstd frame");
    io::read_to_string(decoder).expect("the build has compressed text")
});

/// One GPU's share of a device.
pub type Lane = ocrtrain_gpu::Lane<CudaDriver>;

/// The version of the first cuBLAS that can be loaded, if any can. This loads it.
pub fn cublas_version() -> Option<String> {
    installed_cublas().iter().find_map(|path| Cublas::load(path).ok()).map(|cublas| cublas.version())
}

/// A GPU with the kernels loaded.
pub struct Gpu(Arc<Context>);

impl Gpu {
    /// Opens a GPU by its number in the [`Inventory`].
    pub fn open(number: usize) -> Result<Self> {
        Context::open(number, &PTX).map(Self)
    }

    /// Makes a lane that uses this cuBLAS. It tries some small products, because a release that no longer supports the
    /// GPU fails only then.
    pub fn lane_with(&self, cublas: &Cublas) -> Result<Lane> {
        let mut lane = Lane::new(CudaDriver::with_cublas(&self.0, cublas)?);
        lane.check_products(5, 3, 4)?;
        Ok(lane)
    }

    /// Makes a lane that uses our own matrix product, and gives this reason for it.
    pub fn lane_without_cublas(&self, reason: &str) -> Result<Lane> {
        CudaDriver::without_cublas(&self.0, reason).map(Lane::new)
    }
}
