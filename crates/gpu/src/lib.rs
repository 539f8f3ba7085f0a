//! The network's kernels on a GPU: one source for the kernels, and one body of host code over a thin
//! [`driver::Driver`].
//!
//! Each GPU is one [`Lane`]. `ocrtrain-cuda` and `ocrtrain-opencl` have the drivers, and make lanes.

#![warn(missing_docs)]

mod arguments;
mod convolution;
mod ctc;
#[doc(hidden)]
pub mod driver;
mod kernels;
mod lane;
mod layers;
mod lstm;
mod matmul;
mod matrix;
mod muon;
mod parameters;
mod product_check;
mod program;
mod queue;
mod trial;
mod variant;

pub use lane::{Lane, Tape};
pub use trial::Trial;
pub use variant::{ConvolutionLayer, LstmLayer, TunedLayer, Tuning, Variant};
