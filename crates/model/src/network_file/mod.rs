//! The `lstm` component of a traineddata.
//!
//! Tesseract stores a tree, in which reversals and transpositions are layers around an LSTM. A [`Spec`](crate::Spec) is
//! flat and keeps them as the LSTM's axis and direction. So reading flattens the tree, and writing builds it again.

mod network;
mod read;
mod write;

pub use network::{NetworkFile, Quantised};
