//! The network's kernels on any device that has an OpenCL 1.2 driver: one lane for each device.
//!
//! This crate is only the driver. The kernels and the code that launches them are in `ocrtrain-gpu`.
//!
//! The OpenCL library is loaded at run time, and compiles the kernels from their source. Nothing is loaded until
//! [`devices`] or [`Gpu::open`] is called.

#![warn(missing_docs)]

mod commands;
mod context;
mod driver;
mod handle;
mod inventory;
mod memory;
mod programs;

use std::path::Path;
use std::sync::Arc;

use ocrtrain_nn::Result;

use context::Context;
use driver::OpenClDriver;
pub use inventory::{Description, devices};

/// One lane of a device, which does that device's share of the work.
pub type OpenCl = ocrtrain_gpu::Lane<OpenClDriver>;

/// An OpenCL device that is ready to run the kernels.
pub struct Gpu(Arc<Context>);

impl Gpu {
    /// Opens a device by its place among the [`devices`]. Compiled programs are kept in `cache`, if that is given.
    pub fn open(number: usize, cache: Option<&Path>) -> Result<Self> {
        Context::open(number, cache).map(Self)
    }

    /// Makes a lane on this device.
    pub fn lane(&self) -> Result<OpenCl> {
        OpenClDriver::new(&self.0).map(OpenCl::new)
    }
}
