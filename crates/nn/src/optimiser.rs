//! The rules by which a gradient changes the weights.

use std::fmt;
use std::ops::Range;

use ocrtrain_model::Block;
use serde::{Deserialize, Serialize};

/// An update rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum), value(rename_all = "lower"))]
#[serde(rename_all = "lowercase")]
pub enum Optimiser {
    /// Muon for the hidden layers, and AdamW for the rest. It learns more from each line, and from larger batches.
    Muon,
    /// AdamW for every weight. It learns well only in batches of about 8.
    AdamW,
}

impl fmt::Display for Optimiser {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Muon => "Muon",
            Self::AdamW => "AdamW",
        })
    }
}

/// One AdamW update: with `g` the summed gradient times `gradient_scale`, shortened to a norm of `max_norm` if longer,
///
/// ```text
/// m = beta1 m + (1 - beta1) g    v = beta2 v + (1 - beta2) g^2
/// w = w - rate (weight_decay w + m / (1 - beta1^step) / (sqrt(v / (1 - beta2^step)) + epsilon))
/// ```
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct AdamW {
    /// Counted from 1.
    pub step: u64,
    pub rate: f32,
    pub beta1: f32,
    pub beta2: f32,
    pub epsilon: f32,
    pub weight_decay: f32,
    pub gradient_scale: f32,
    pub max_norm: f32,
}

impl AdamW {
    /// The three factors of the update that are the same for every weight:
    /// `[1 - rate weight_decay, rate / (1 - beta1^step), 1 / (1 - beta2^step)]`.
    pub fn factors(&self) -> [f32; 3] {
        let bias_correction = |beta: f32| (1.0 / (1.0 - f64::from(beta).powf(self.step as f64))) as f32;
        let decay = 1.0 - self.rate * self.weight_decay;
        let step_size = self.rate * bias_correction(self.beta1);
        [decay, step_size, bias_correction(self.beta2)]
    }
}

/// One update by Muon (Keller Jordan and others, 2024), which moves a matrix equally far along every direction of its
/// gradient. That lets a network learn from few, large batches.
///
/// Each gate of an LSTM is a matrix of its own, with its input, recurrent and bias columns together, and so is each
/// convolution. With `g` scaled and clipped as for [`AdamW`], and with its `beta1`, `rate` and `weight_decay`,
///
/// ```text
/// m = beta1 m + (1 - beta1) g    X = beta1 m + (1 - beta1) g    X = X / (|X| + EPSILON)
/// ITERATIONS times:    A = X X'    X = (a I + b A + c A A) X
/// w = w - rate (weight_decay w + 0.2 sqrt(max(rows, columns)) X)
/// ```
///
/// `|X|` is the Frobenius norm. The loop is a Newton-Schulz iteration, which takes the singular values of `X` towards 1.
#[derive(Clone, Debug)]
pub struct Muon {
    /// The update of all other blocks.
    pub adam: AdamW,
    /// The blocks that Muon updates. Their second moments are left as they are.
    pub blocks: Range<usize>,
}

impl Muon {
    /// The number of Newton-Schulz iterations.
    pub const ITERATIONS: usize = 5;
    /// `[a, b, c]`
    pub const COEFFICIENTS: [f32; 3] = [3.4445, -4.7750, 2.0315];
    /// Keeps a matrix of zeros from being divided by zero.
    pub const EPSILON: f32 = 1e-12;
    /// The root mean square of an orthogonalised update, as a multiple of the rate. It is about that of AdamW's, so
    /// that one rate serves both rules.
    const UPDATE_SIZE: f32 = 0.2;

    /// How many matrices a block holds, one below another, and the rows and columns of each.
    pub fn matrices(block: Block) -> (usize, usize, usize) {
        let (rows, columns) = block.dimensions();
        match block {
            Block::Dense { .. } => (1, rows, columns),
            Block::Lstm { units, .. } => (rows / units, units, columns),
        }
    }

    /// What `X` is multiplied by, besides the rate, in the matrices of this block.
    pub fn scale(block: Block) -> f32 {
        let (_, rows, columns) = Self::matrices(block);
        Self::UPDATE_SIZE * (rows.max(columns) as f32).sqrt()
    }
}
