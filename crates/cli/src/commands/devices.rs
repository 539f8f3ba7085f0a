//! `ocrtrain devices`

use anyhow::{Result, ensure};
use serde::Serialize;

use crate::device::survey::{Survey, processor_name};
use crate::device::{Host, checks, probe::Question, request::spell};
use crate::report::{self, field};

/// List the CPU and each GPU, with its memory, driver, libraries and health
#[derive(clap::Args)]
pub struct Arguments {
    /// Run the whole GPU check: every kernel against the reference, and training against the CPU. It fails without a
    /// GPU
    #[arg(long)]
    check: bool,
    /// Check each GPU's health again, whatever is known from earlier runs
    #[arg(long)]
    refresh_profile: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Listing {
    devices: Vec<Entry>,
    cuda_version: Option<String>,
    driver_version: Option<String>,
    cublas_version: Option<String>,
    /// Why no GPU is listed.
    cuda_problem: Option<String>,
    checks: Vec<Check>,
}

#[derive(Serialize)]
struct Entry {
    device: String,
    name: Option<String>,
    memory_bytes: Option<usize>,
    compute_capability: Option<String>,
    /// The threads and instructions of the CPU, or the matmul route of a GPU.
    kernels: Option<String>,
    healthy: bool,
    problem: Option<String>,
}

#[derive(Serialize)]
struct Check {
    device: String,
    check: &'static str,
    passed: bool,
    problem: Option<String>,
}

fn problem<T>(result: &Result<T>) -> Option<String> {
    result.as_ref().err().map(|cause| format!("{cause:#}"))
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let (host, mut listing) = (Host::new(None)?, Listing::default());
        let (name, kernels) = (processor_name(), Some(host.to_string()));
        listing.devices.push(Entry {
            device: "cpu".into(),
            name,
            memory_bytes: None,
            compute_capability: None,
            kernels,
            healthy: true,
            problem: None,
        });
        match Survey::take(self.refresh_profile || self.check) {
            Ok(survey) => listing.add_gpus(&survey),
            Err(cause) => listing.cuda_problem = Some(format!("{cause:#}")),
        }
        let show = |row: String| if self.json { Ok(()) } else { report::result(row) };
        listing.rows().into_iter().try_for_each(show)?;

        for (gpus, index) in listing.planned_checks().into_iter().filter(|_| self.check) {
            let (device, check) = (spell(&gpus), checks::NAMES[index]);
            let problem = problem(&Question::Thorough { gpus, check: index }.ask::<()>());
            show(field(
                &device,
                problem.as_ref().map_or(format!("passed: {check}"), |cause| format!("FAILED: {check}: {cause}")),
            ))?;
            listing.checks.push(Check { device, check, passed: problem.is_none(), problem });
        }
        if self.json {
            report::json(&listing)?;
        }
        let all_well =
            listing.devices.iter().all(|entry| entry.healthy) && listing.checks.iter().all(|check| check.passed);
        ensure!(!self.check || listing.cuda_problem.is_none(), "there is no GPU to check");
        ensure!(!self.check || all_well, "the GPU check failed");
        Ok(())
    }
}

impl Listing {
    fn add_gpus(&mut self, survey: &Survey) {
        self.cuda_version = Some(survey.installed.inventory.cuda_version.clone());
        (self.driver_version, self.cublas_version) = (survey.driver_release.clone(), survey.installed.cublas.clone());
        self.devices.extend(survey.gpus().map(|gpu| {
            let (description, health) = (survey.describe(gpu).ok(), survey.health(gpu));
            Entry {
                device: spell(&[gpu]),
                name: description.map(|found| found.name.clone()),
                memory_bytes: description.map(|found| found.memory),
                compute_capability: description.map(|found| format!("{}.{}", found.capability.0, found.capability.1)),
                healthy: health.is_ok(),
                problem: problem(&health),
                kernels: health.ok(),
            }
        }));
    }

    /// The GPUs and the number of each check that applies.
    fn planned_checks(&self) -> Vec<(Vec<usize>, usize)> {
        let healthy: Vec<(usize, &Entry)> =
            self.devices[1..].iter().enumerate().filter(|(_, entry)| entry.healthy).collect();
        let together = checks::NAMES.len() - 1;
        let mut planned = Vec::new();
        for &(gpu, entry) in &healthy {
            let applies =
                |&check: &usize| check != checks::WITH_CUBLAS || entry.kernels.as_deref() == Some(checks::CUBLAS);
            planned.extend((0..together).filter(applies).map(|check| (vec![gpu], check)));
        }
        planned.extend((healthy.len() > 1).then(|| (healthy.iter().map(|&(gpu, _)| gpu).collect(), together)));
        planned
    }

    fn rows(&self) -> Vec<String> {
        let join = |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
        let row = |entry: &Entry| {
            let memory = entry.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
            let capability =
                entry.compute_capability.as_ref().map(|capability| format!("compute capability {capability}"));
            let health = entry.problem.as_ref().map_or("healthy".into(), |cause| format!("unusable: {cause}"));
            field(&entry.device, join(&[entry.name.clone(), memory, capability, entry.kernels.clone(), Some(health)]))
        };
        let mut rows: Vec<String> = self.devices.iter().map(row).collect();
        rows.extend(self.cuda_problem.iter().map(|cause| field("cuda", format_args!("unavailable: {cause}"))));
        if let Some(version) = &self.cuda_version {
            rows.push(field("driver", join(&[self.driver_version.clone(), Some(format!("supports CUDA {version}"))])));
            rows.push(field("cuBLAS", self.cublas_version.as_deref().unwrap_or("not in use")));
        }
        rows
    }
}
