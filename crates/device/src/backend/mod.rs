//! The kinds of GPU driver. Nothing outside this folder names one of them.

mod cuda;
mod opencl;

use std::fmt;
use std::path::{Path, PathBuf};

use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;
use serde::{Deserialize, Serialize};

use crate::hardware::GpuHardware;

/// A kind of driver. Any of its functions that loads the driver is first called in a child process.
///
/// The checks are the same for every backend, and are in `checks.rs`.
pub(crate) trait Backend: Sync {
    /// How messages speak of it.
    fn words(&self) -> Words;

    /// Loads the driver and lists its devices. It fails, with the cause and the remedy, if there are none.
    fn list(&self) -> Result<Listing>;

    /// The LSTM variants that it can launch.
    fn variants(&self) -> &'static [Variant];

    /// The files that may hold its library for matrix products, with the most wanted first. This loads none of them.
    fn libraries(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Opens devices, to work together. Compiled programs are kept in `cache`.
    fn open(&self, gpus: &[Setup], cache: Option<&Path>) -> Result<Opened>;
}

/// Names for a backend's parts.
pub(crate) struct Words {
    /// As `--device` spells it.
    pub name: &'static str,
    pub title: &'static str,
    pub driver: &'static str,
    /// The program that shows whether the driver works.
    pub tool: &'static str,
    /// Its library for matrix products, if it has one.
    pub library: Option<&'static str>,
}

/// One of the backends. Where two offer the same card, the earlier is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Cuda,
    OpenCl,
}

impl Kind {
    pub const ALL: [Self; 2] = [Self::Cuda, Self::OpenCl];

    pub fn backend(self) -> &'static dyn Backend {
        match self {
            Self::Cuda => &cuda::Cuda,
            Self::OpenCl => &opencl::OpenCl,
        }
    }

    pub fn words(self) -> Words {
        self.backend().words()
    }

    /// Such as `cuda:0,1`.
    pub fn spell(self, numbers: &[usize]) -> String {
        format!("{}:{}", self.words().name, numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
    }
}

/// What a driver has.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// By number. A device that does not answer has its error here.
    pub cards: Vec<std::result::Result<Card, String>>,
    /// The newest version of the interface that the driver supports, if all devices share one driver.
    pub interface_version: Option<String>,
    /// The exact release of that driver, where the system tells it.
    pub driver_version: Option<String>,
    /// Changes with the kernels as this backend runs them.
    pub kernels: u32,
}

/// One device.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Card {
    pub name: String,
    /// The same in every backend that offers the card.
    pub uuid: Option<String>,
    pub memory_bytes: usize,
    pub compute_capability: Option<String>,
    /// Its own driver, if devices can have different ones.
    pub driver: Option<String>,
    /// Whether it is only the processor, under another name.
    pub is_cpu: bool,
}

/// How to open one device.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub number: usize,
    pub route: Route,
}

/// What multiplies matrices on a device.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Route {
    BuiltIn {
        /// Why the backend's library is not used, if it has one.
        reason: Option<String>,
    },
    Library {
        name: String,
        path: PathBuf,
        /// It is known once the library has been loaded.
        version: Option<String>,
        uses_tf32: bool,
    },
}

impl Setup {
    pub fn built_in(number: usize) -> Self {
        Self { number, route: Route::BuiltIn { reason: None } }
    }

    /// The same without TF32, whose rounding is far beyond what the comparisons with the reference allow.
    pub fn exact(&self) -> Self {
        let mut exact = self.clone();
        if let Route::Library { uses_tf32, .. } = &mut exact.route {
            *uses_tf32 = false;
        }
        exact
    }
}

impl fmt::Display for Route {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltIn { reason: None } => write!(out, "built-in matmul"),
            Self::BuiltIn { reason: Some(reason) } => write!(out, "built-in matmul: {reason}"),
            Self::Library { name, uses_tf32: false, .. } => write!(out, "{name}"),
            Self::Library { name, uses_tf32: true, .. } => write!(out, "{name} with TF32 gradients"),
        }
    }
}

/// Devices that are ready for work.
pub(crate) struct Opened {
    pub hardware: Box<dyn GpuHardware>,
    /// The route that each has. A library that does not start gives way to our own kernel, unless TF32 was asked for.
    pub routes: Vec<Route>,
}
