//! The network's kernels on the processor: one lane for each thread, with AVX-512, AVX2 or NEON chosen at run time.
//!
//! A lane takes a few whole lines through every layer, and keeps its own gradient. Lanes run on the current rayon pool,
//! whose idle threads take parts of their larger layers.

#![warn(missing_docs)]

mod activation;
mod convolution;
mod cross_entropy;
mod ctc;
mod dense;
mod gemm;
mod indirect;
mod int16;
mod int8;
mod kernels;
mod lane;
mod lstm;
mod matrix;
mod muon;
mod optimiser;
mod orthogonalise;
mod parameters;
mod products;
mod shape;
mod simd;
mod stem;
mod sums;
mod tiles;

pub use lane::{Cpu, Tape};
pub use simd::InstructionSet;
