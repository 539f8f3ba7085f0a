//! A network in memory, and the names and flags that reading and writing share.

use candle_core::Tensor;

use crate::error::Error;
use crate::layer::Activation;
use crate::spec::Spec;
use crate::weight_block::{Matrix, Precision};

/// This bit of a network's flags says that its weights are int8.
pub(super) const INT8_FLAG: i32 = 1;
/// The names of Tesseract's dense layers, which differ only in their activation.
pub(super) const ACTIVATIONS: [(&str, Activation); 4] = [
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
    /// The number of lines that it has been trained on.
    pub iterations: u32,
    pub(crate) weights: Vec<Tensor>,
    /// For each of `weights`, the row scales of an int8 file. They are empty for a float one.
    pub(crate) scales: Vec<Vec<f64>>,
    pub(crate) blank: u32,
    /// The number of lines that Tesseract's trainer has tried. It seeds the padding noise.
    pub(crate) samples: u32,
}

impl NetworkFile {
    /// Copies the weights out of their tensors.
    pub(crate) fn matrices(&self) -> Result<Vec<Matrix>, Error> {
        let mut matrices = Vec::new();
        for (tensor, scales) in self.weights.iter().zip(&self.scales) {
            matrices.push(Matrix { values: tensor.flatten_all()?.to_vec1()?, scales: scales.clone() });
        }
        Ok(matrices)
    }
}
