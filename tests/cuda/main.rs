//! The real program and its shipped PTX, on the stand-in driver in `tools/stand-in-driver`.
#![cfg(target_os = "linux")]

mod choice;
mod counts;
mod cublas;
#[path = "../support/embedded.rs"]
mod embedded;
mod faults;
mod kernels;
mod library;
#[path = "../support/machine.rs"]
mod machine;
#[path = "../support/mod.rs"]
mod support;
mod training;
mod variants;

use machine::{EVAL, Machine, SMALL, train};

impl Machine {
    /// A machine with the driver alone.
    fn new() -> Self {
        Self::with(&["libcuda.so.1"])
    }

    /// A machine with cuBLAS too. The stand-in's cuBLAS is far quicker than our own product, which it has to interpret.
    fn with_cublas() -> Self {
        Self::with(&["libcuda.so.1", "libcublas.so.12"])
    }
}
