//! `ocrtrain devices`

use anyhow::Result;
use ocrtrain_device::{BackendReport, CheckReport, DeviceReport, Request, Survey};
use serde_json::{Value, json};

use crate::device;
use crate::report::{self, field};

/// List the CPU and each GPU, with its memory, driver, libraries and health
#[derive(clap::Args)]
pub struct Arguments {
    /// Run the whole GPU check: every kernel against the reference, and training against the CPU. It fails without a
    /// GPU
    #[arg(long)]
    check: bool,
    /// List and check only these, such as opencl or cuda:1 [default: list all, and check the CUDA GPUs or else the
    /// OpenCL GPUs]
    #[arg(long, value_name = "D")]
    device: Option<Request>,
    /// Check each GPU's health again, whatever is known from earlier runs
    #[arg(long)]
    refresh_profile: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut host = device::start_host(None)?;
        host.refreshes_profile = self.refresh_profile || self.check;
        let survey = Survey::take(&self.device.unwrap_or_default(), &host);
        let show = |row: String| if self.json { Ok(()) } else { report::result(row) };
        survey
            .devices
            .iter()
            .map(device_row)
            .chain(survey.backends.iter().flat_map(backend_rows))
            .try_for_each(show)?;

        let mut checks = Vec::new();
        let mut shown = Ok(());
        let tell = |check: CheckReport| {
            if shown.is_ok() {
                shown = show(check_row(&check));
            }
            checks.push(check);
        };
        let verdict = if self.check { survey.check(tell) } else { Ok(()) };
        shown?;
        if self.json {
            report::json(&to_json(&survey, &checks))?;
        }
        Ok(verdict?)
    }
}

fn device_row(device: &DeviceReport) -> String {
    let parts = [
        device.name.clone(),
        device.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))),
        device.compute_capability.as_ref().map(|capability| format!("compute capability {capability}")),
        device.driver.clone(),
        (device.is_cpu && device.device != "cpu").then(|| "only the CPU".into()),
        device.same_card_as.as_ref().map(|other| format!("the same card as {other}")),
        device.kernels.clone(),
        Some(device.problem.as_ref().map_or("healthy".into(), |cause| format!("unusable: {cause}"))),
    ];
    field(&device.device, parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
}

fn backend_rows(backend: &BackendReport) -> Vec<String> {
    if let Some(cause) = &backend.problem {
        return vec![field(backend.name, format_args!("unavailable: {cause}"))];
    }
    // Only CUDA has one driver for all of its devices.
    let Some(version) = &backend.interface_version else { return Vec::new() };
    let release = backend.driver_version.as_ref().map(|release| format!("{release}, ")).unwrap_or_default();
    vec![
        field("driver", format_args!("{release}supports CUDA {version}")),
        field("cuBLAS", backend.library_version.as_deref().unwrap_or("not in use")),
    ]
}

fn check_row(CheckReport { device, check, problem, .. }: &CheckReport) -> String {
    field(device, problem.as_ref().map_or(format!("passed: {check}"), |cause| format!("FAILED: {check}: {cause}")))
}

fn to_json(survey: &Survey, checks: &[CheckReport]) -> Value {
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
    let check = |CheckReport { device, check, problem, .. }: &CheckReport| json!({ "device": device, "check": check, "passed": problem.is_none(), "problem": problem });
    let backend = |name| survey.backends.iter().find(|backend| backend.name == name).cloned().unwrap_or_default();
    let cuda = backend("cuda");
    json!({
        "devices": survey.devices.iter().map(device).collect::<Vec<_>>(),
        "cuda_version": cuda.interface_version,
        "driver_version": cuda.driver_version,
        "cublas_version": cuda.library_version,
        "cuda_problem": cuda.problem,
        "opencl_problem": backend("opencl").problem,
        "checks": checks.iter().map(check).collect::<Vec<_>>(),
    })
}
