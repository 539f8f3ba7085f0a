//! What each kind of GPU driver must provide.

use std::path::{Path, PathBuf};

use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;
use serde::{Deserialize, Serialize};

use super::setup::{MatmulRoute, Setup};
use crate::hardware::GpuHardware;

/// A kind of GPU driver.
///
/// The functions that load the driver are first called through the probe. The checks are the same for every backend,
/// and are in `checks.rs`.
pub(crate) trait Backend: Sync {
    /// The names that flags and messages use for this backend.
    fn names(&self) -> Names;

    /// Loads the driver and lists its devices. If there are none, the error gives the cause and the remedy.
    fn list(&self) -> Result<Listing>;

    /// The variants that this backend can launch, with the general one first.
    fn variants(&self) -> &'static [Variant];

    /// The files that may hold the vendor's matmul library, in order of preference. None of them is loaded here.
    fn matmul_libraries(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Opens one or more devices to work together. Compiled programs are kept in `cache_folder`.
    fn open(&self, setups: &[Setup], cache_folder: Option<&Path>) -> Result<Opened>;
}

/// The names that flags and messages use for a backend and its parts.
pub(crate) struct Names {
    /// The name in `--device`, such as `cuda`.
    pub device: &'static str,
    /// The name in a sentence, such as `CUDA`.
    pub title: &'static str,
    pub driver: &'static str,
    /// The program with which a user can see whether the driver works.
    pub diagnostic_tool: &'static str,
    /// The vendor's library for matrix products, if this backend uses one.
    pub matmul_library: Option<&'static str>,
}

/// The devices and versions that a driver reports.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Listing {
    /// The devices in the order of their numbers. A device that does not answer has its error here.
    pub cards: Vec<std::result::Result<Card, String>>,
    /// The newest version of the interface that the driver supports, if all devices share one driver.
    pub interface_version: Option<String>,
    /// The exact release of that driver, where the system tells it.
    pub driver_version: Option<String>,
    /// A checksum that changes whenever the kernels of this backend do.
    pub kernels: u32,
}

/// One device, as its driver describes it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Card {
    pub name: String,
    /// An identifier that is the same in every backend that offers this card.
    pub uuid: Option<String>,
    pub memory_bytes: usize,
    pub compute_capability: Option<String>,
    /// The device's own driver, in a backend whose devices can have different ones.
    pub driver: Option<String>,
    /// Whether the device is really the CPU, as with PoCL.
    pub is_cpu: bool,
}

/// Devices that are open and ready for work.
pub(crate) struct Opened {
    pub hardware: Box<dyn GpuHardware>,
    /// The route that each device ended up with, which is the built-in kernel if its library did not start.
    pub routes: Vec<MatmulRoute>,
}
