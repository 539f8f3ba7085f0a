//! The list of backends.

use serde::{Deserialize, Serialize};

use super::cuda::Cuda;
use super::interface::{Backend, Names};
use super::opencl::OpenCl;

/// One of the backends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Cuda,
    OpenCl,
}

impl Kind {
    /// Every backend. Where two offer the same card, the earlier one is preferred.
    pub const ALL: [Self; 2] = [Self::Cuda, Self::OpenCl];

    pub fn backend(self) -> &'static dyn Backend {
        match self {
            Self::Cuda => &Cuda,
            Self::OpenCl => &OpenCl,
        }
    }

    pub fn names(self) -> Names {
        self.backend().names()
    }

    /// The name of these GPUs as `--device` spells it, such as `cuda:0,1`.
    pub fn device_name(self, numbers: &[usize]) -> String {
        let numbers: Vec<String> = numbers.iter().map(usize::to_string).collect();
        format!("{}:{}", self.names().device, numbers.join(","))
    }
}
