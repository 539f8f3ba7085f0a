//! `ocrtrain devices`

use anyhow::Result;
use ocrtrain_device::{BackendReport, CheckReport, DeviceReport, Inventory};

use crate::DevicesConfig;
use crate::cli::program::own_program;
use crate::cli::terminal::{self, field};

/// List the CPU and each GPU, with its memory, driver, libraries and health
#[derive(clap::Args)]
pub struct Arguments {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    config: DevicesConfig,
}

impl Arguments {
    pub fn run(mut self) -> Result<()> {
        self.config.probe_program = Some(own_program());
        if !self.json {
            return Ok(crate::devices(&self.config, print, print_check)?.outcome?);
        }
        let found = crate::devices(&self.config, |_| {}, |_| {})?;
        terminal::json(&found.to_json());
        Ok(found.outcome?)
    }
}

fn print(inventory: &Inventory) {
    inventory.devices.iter().for_each(print_device);
    inventory.backends.iter().for_each(print_backend);
}

fn print_check(report: &CheckReport) {
    field(&report.device, report);
}

fn print_device(device: &DeviceReport) {
    let is_cpu_in_disguise = device.is_cpu && device.device != "cpu";
    let parts = [
        device.name.clone(),
        device.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))),
        device.compute_capability.as_ref().map(|capability| format!("compute capability {capability}")),
        device.driver.clone(),
        if is_cpu_in_disguise { Some("only the CPU".into()) } else { None },
        device.same_card_as.as_ref().map(|other| format!("the same card as {other}")),
        device.kernels.clone(),
        Some(device.problem.as_ref().map_or("healthy".into(), |cause| format!("unusable: {cause}"))),
    ];
    field(&device.device, parts.into_iter().flatten().collect::<Vec<_>>().join(", "));
}

fn print_backend(backend: &BackendReport) {
    if let Some(cause) = &backend.problem {
        field(backend.name, format_args!("unavailable: {cause}"));
    } else if let Some(version) = &backend.interface_version {
        // Only CUDA has one driver for all of its devices.
        let release = backend.driver_version.as_ref().map(|release| format!("{release}, ")).unwrap_or_default();
        field("driver", format_args!("{release}supports CUDA {version}"));
        field("cuBLAS", backend.library_version.as_deref().unwrap_or("not in use"));
    }
}
