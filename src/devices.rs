//! Lists the CPU and the GPUs, and checks the GPUs.

use std::path::PathBuf;

use ocrtrain_device::{CheckReport, DeviceReport, Inventory, Request};
use ocrtrain_job::Result;
use ocrtrain_job::compute::{Compute, ComputeConfig};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The settings of [`devices`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct DevicesConfig {
    /// Run the whole GPU check: every kernel against the reference, and training against the CPU. It fails without a
    /// GPU.
    #[cfg_attr(feature = "cli", arg(long))]
    pub check: bool,
    /// List and check only these devices, such as opencl or cuda:1 [default: list all, and check the CUDA GPUs or else
    /// the OpenCL GPUs].
    #[cfg_attr(feature = "cli", arg(long, value_name = "D"))]
    pub device: Option<Request>,
    /// Check each GPU's health again, whatever is known from earlier runs.
    #[cfg_attr(feature = "cli", arg(long))]
    pub refresh_profile: bool,
    /// The program in which drivers are tried, as for [`ComputeConfig::probe_program`].
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub probe_program: Option<PathBuf>,
}

/// What [`devices`] found.
#[non_exhaustive]
pub struct Devices {
    /// Every device and driver.
    pub inventory: Inventory,
    /// The outcome of each step of the whole check.
    pub checks: Vec<CheckReport>,
    /// Whether the whole check passed, if it was asked for.
    pub outcome: Result<()>,
}

/// Lists the devices, and then runs the whole check if it is asked for. That can take minutes, so `on_listed` and
/// `on_checked` get each part of the result as soon as it is known.
pub fn devices(
    config: &DevicesConfig,
    on_listed: impl FnOnce(&Inventory) + Send,
    mut on_checked: impl FnMut(&CheckReport) + Send,
) -> Result<Devices> {
    let mut settings = ComputeConfig::default();
    settings.refresh_profile = config.refresh_profile || config.check;
    settings.probe_program = config.probe_program.clone();
    let compute = Compute::start(&settings)?;
    compute.install(|| {
        let inventory = Inventory::take(&config.device.clone().unwrap_or_default(), compute.host());
        on_listed(&inventory);
        let mut checks = Vec::new();
        let keep = |check| {
            on_checked(&check);
            checks.push(check);
        };
        let outcome = if config.check { inventory.check(keep).map_err(Into::into) } else { Ok(()) };
        Ok(Devices { inventory, checks, outcome })
    })
}

impl Devices {
    /// The object of `devices --json`.
    pub fn to_json(&self) -> Value {
        let Self { inventory, checks, .. } = self;
        let device = |device: &DeviceReport| {
            json!({
                "device": device.device,
                "name": device.name,
                "memory_bytes": device.memory_bytes,
                "compute_capability": device.compute_capability,
                "driver": device.driver,
                "is_cpu": device.is_cpu,
                "same_card_as": device.same_card_as,
                "kernels": device.kernels,
                "healthy": device.problem.is_none(),
                "problem": device.problem,
            })
        };
        let check = |report: &CheckReport| {
            json!({
                "device": report.device,
                "check": report.check,
                "passed": report.problem.is_none(),
                "problem": report.problem,
            })
        };
        let backend =
            |name| inventory.backends.iter().find(|backend| backend.name == name).cloned().unwrap_or_default();
        let cuda = backend("cuda");
        json!({
            "devices": inventory.devices.iter().map(device).collect::<Vec<_>>(),
            "cuda_version": cuda.interface_version,
            "driver_version": cuda.driver_version,
            "cublas_version": cuda.library_version,
            "cuda_problem": cuda.problem,
            "opencl_problem": backend("opencl").problem,
            "checks": checks.iter().map(check).collect::<Vec<_>>(),
        })
    }
}
