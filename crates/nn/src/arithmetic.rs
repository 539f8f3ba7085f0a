//! The numbers in which training multiplies matrices.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The factors of the matrix products in training. Weights, gradients and everything else are always float32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Arithmetic {
    /// 32-bit floats, which every device has.
    #[default]
    Float32,
    /// 16-bit whole numbers with a scale for each row and column, which are faster on most x86 processors.
    Int16,
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Float32 => "float32",
            Self::Int16 => "int16",
        })
    }
}
