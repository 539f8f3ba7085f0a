//! `ocrtrain devices`

use anyhow::Result;
use ocrtrain_device::{BackendReport, CheckReport, DeviceReport, Request, Survey};
use ocrtrain_job::compute::Compute;
use ocrtrain_job::phrases::Field;
use serde_json::{Value, json};

use crate::ComputeConfig;
use crate::cli::program::own_program;
use crate::cli::terminal::{self, field};

/// List the CPU and each GPU, with its memory, driver, libraries and health
#[derive(clap::Args)]
pub struct Arguments {
    /// Run the whole GPU check: every kernel against the reference, and training against the CPU. It fails without a
    /// GPU
    #[arg(long)]
    pub check: bool,
    /// List and check only these devices, such as opencl or cuda:1 [default: list all, and check the CUDA GPUs or else the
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
    /// Looks at the devices, and hands what it finds to `report` on the threads that a check needs.
    pub fn survey<T: Send>(&self, report: impl FnOnce(&Survey) -> Result<T> + Send) -> Result<T> {
        let mut config = ComputeConfig::default();
        config.refresh_profile = self.refresh_profile || self.check;
        config.probe_program = Some(own_program());
        let compute = Compute::start(&config)?;
        compute.install(|| report(&Survey::take(&self.device.clone().unwrap_or_default(), compute.host())))
    }

    pub fn run(self) -> Result<()> {
        self.survey(|survey| self.report(survey))
    }

    fn report(&self, survey: &Survey) -> Result<()> {
        if !self.json {
            for device in &survey.devices {
                print_device(device);
            }
            for backend in &survey.backends {
                print_backend(backend);
            }
        }
        let mut checks = Vec::new();
        let mut outcome = Ok(());
        if self.check {
            outcome = survey.check(|check| {
                if !self.json {
                    terminal::result(describe_check(&check));
                }
                checks.push(check);
            });
        }
        if self.json {
            terminal::json(&to_json(survey, &checks));
        }
        Ok(outcome?)
    }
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

pub fn describe_check(report: &CheckReport) -> Field {
    match &report.problem {
        None => Field::new(&report.device, format_args!("passed: {}", report.check)),
        Some(cause) => Field::new(&report.device, format_args!("FAILED: {}: {cause}", report.check)),
    }
}

pub fn to_json(survey: &Survey, checks: &[CheckReport]) -> Value {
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
