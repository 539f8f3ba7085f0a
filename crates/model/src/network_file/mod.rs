//! The `lstm` component of a traineddata.
//!
//! Tesseract stores a tree, in which reversals and transpositions are layers around an LSTM. [`Spec`] is flat and keeps
//! them as the LSTM's axis and direction, so reading folds the tree and writing builds it again.

mod read;
mod write;

use candle_core::Tensor;

use crate::{Activation, Precision, Spec};

const INT8_FLAG: i32 = 1;
const RECODER_FLAG: i32 = 64;
const ACTIVATIONS: [(&str, Activation); 4] = [
    ("Tanh", Activation::Tanh),
    ("Logistic", Activation::Logistic),
    ("Relu", Activation::Relu),
    ("Linear", Activation::Linear),
];

/// A network with its weights but without an alphabet. Tesseract's own checkpoints begin with one.
#[derive(Clone, Debug)]
pub struct NetworkFile {
    /// The layers.
    pub spec: Spec,
    /// The number of outputs.
    pub classes: usize,
    /// How the weights were stored.
    pub precision: Precision,
    /// Lines trained on.
    pub iterations: u32,
    pub(crate) weights: Vec<Tensor>,
    /// For each of `weights`, the row scales of an int8 file. They are empty for a float one.
    pub(crate) scales: Vec<Vec<f64>>,
    pub(crate) blank: u32,
    /// Lines tried, which seeds the padding noise.
    pub(crate) samples: u32,
}
