//! How one GPU is to be opened: its number, and what multiplies its matrices.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// All that is needed to open one GPU of a backend.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    /// The driver's number for the GPU.
    pub number: usize,
    pub route: MatmulRoute,
}

/// The code that multiplies matrices on a GPU.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum MatmulRoute {
    /// Our own kernel.
    BuiltIn {
        /// Why the vendor's library is not used, if the backend has one.
        reason: Option<String>,
    },
    /// The vendor's library.
    Library {
        name: String,
        path: PathBuf,
        /// The version is known only once the library has been loaded.
        version: Option<String>,
        uses_tf32: bool,
    },
}

impl Setup {
    pub fn built_in(number: usize) -> Self {
        Self { number, route: MatmulRoute::BuiltIn { reason: None } }
    }

    /// The same setup in full precision. TF32 rounds far more than the comparisons with the reference allow.
    pub fn without_tf32(&self) -> Self {
        let mut setup = self.clone();
        if let MatmulRoute::Library { uses_tf32, .. } = &mut setup.route {
            *uses_tf32 = false;
        }
        setup
    }
}

impl MatmulRoute {
    pub fn is_library(&self) -> bool {
        matches!(self, Self::Library { .. })
    }

    pub fn uses_tf32(&self) -> bool {
        matches!(self, Self::Library { uses_tf32: true, .. })
    }
}

impl fmt::Display for MatmulRoute {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltIn { reason: None } => write!(out, "built-in matmul"),
            Self::BuiltIn { reason: Some(reason) } => write!(out, "built-in matmul: {reason}"),
            Self::Library { name, uses_tf32: false, .. } => write!(out, "{name}"),
            Self::Library { name, uses_tf32: true, .. } => write!(out, "{name} with TF32 gradients"),
        }
    }
}
