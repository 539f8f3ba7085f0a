//! A network in memory, and the names and flags that reading and writing share.

use candle_core::{DType, Tensor};

use crate::error::Error;
use crate::initialise::initialise;
use crate::layer::{Activation, Block};
use crate::spec::Spec;
use crate::weight_block::{Matrix, Precision, quantise};

/// This bit of a network's flags says that its weights are int8.
pub(super) const INT8_FLAG: i32 = 1;
/// The names of Tesseract's dense layers, which differ only in their activation.
pub(super) const ACTIVATIONS: [(&str, Activation); 5] = [
    ("Tanh", Activation::Tanh),
    ("Logistic", Activation::Logistic),
    ("Relu", Activation::Relu),
    ("LinLogistic", Activation::ClippedRelu),
    ("Linear", Activation::Linear),
];

/// Tesseract keeps the number of lines trained on in a signed 32-bit field.
const MAX_ITERATIONS: u64 = i32::MAX as u64;

/// One weight matrix of an int8 model.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantised {
    /// The weights as whole multiples of their row's scale, row after row.
    pub levels: Vec<i8>,
    /// The value of one level in each row.
    pub scales: Vec<f64>,
}

/// A network with its weights but without an alphabet. Tesseract's own checkpoints begin with one.
#[derive(Clone, Debug)]
pub struct NetworkFile {
    pub(crate) spec: Spec,
    pub(crate) classes: usize,
    pub(crate) precision: Precision,
    /// The number of lines that it has been trained on.
    pub iterations: u32,
    pub(crate) weights: Vec<Tensor>,
    /// For each of `weights`, the row scales of an int8 file. They are empty for a float one.
    pub(crate) scales: Vec<Vec<f64>>,
    pub(crate) blank: u32,
    /// The number of lines that Tesseract's trainer has tried. It seeds the padding noise.
    pub(crate) samples: u32,
}

impl AsRef<Self> for NetworkFile {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl NetworkFile {
    /// Creates an untrained network, whose weights depend only on `seed`. A map has no use for `blank`.
    pub fn new(spec: Spec, classes: usize, blank: u32, seed: u64) -> Result<Self, Error> {
        spec.check_size(classes)?;
        let weights = initialise(&spec, classes, blank as usize, seed)?;
        let scales = vec![Vec::new(); weights.len()];
        Ok(Self { spec, classes, precision: Precision::Float, iterations: 0, weights, scales, blank, samples: 0 })
    }

    /// Returns this network with the float `weights` that it has reached by training on `lines` more lines.
    pub fn trained(&self, weights: Vec<Tensor>, lines: u64) -> Result<Self, Error> {
        let fits = |(tensor, block): (&Tensor, Block)| {
            tensor.dtype() == DType::F32 && tensor.dims2().is_ok_and(|found| found == block.dimensions())
        };
        let blocks = self.blocks();
        if weights.len() != blocks.len() || !weights.iter().zip(blocks).all(fits) {
            return Err(Error::Format(format!("the weights do not fit the network {}", self.spec)));
        }
        let iterations = u64::from(self.iterations).saturating_add(lines).min(MAX_ITERATIONS) as u32;
        let scales = vec![Vec::new(); weights.len()];
        Ok(Self { weights, scales, iterations, precision: Precision::Float, ..self.clone() })
    }

    /// The layers.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The number of outputs.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// The code of CTC's blank.
    pub fn blank(&self) -> u32 {
        self.blank
    }

    /// How the weights were stored.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// The shape of each of the [`weights`](Self::weights).
    pub fn blocks(&self) -> Vec<Block> {
        self.spec.blocks(self.classes)
    }

    /// The weight matrices, from the input to the output.
    pub fn weights(&self) -> &[Tensor] {
        &self.weights
    }

    /// Returns each of the [`weights`](Self::weights) as an int8 file stored it, or `None` for a float model.
    pub fn quantised(&self) -> Result<Option<Vec<Quantised>>, Error> {
        if self.precision == Precision::Float {
            return Ok(None);
        }
        let as_stored = |Matrix { values, scales }| Quantised { levels: quantise(&values, &scales), scales };
        Ok(Some(self.matrices()?.into_iter().map(as_stored).collect()))
    }

    /// Copies the weights out of their tensors.
    pub(crate) fn matrices(&self) -> Result<Vec<Matrix>, Error> {
        let mut matrices = Vec::new();
        for (tensor, scales) in self.weights.iter().zip(&self.scales) {
            matrices.push(Matrix { values: tensor.flatten_all()?.to_vec1()?, scales: scales.clone() });
        }
        Ok(matrices)
    }
}
