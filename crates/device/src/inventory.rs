//! Lists every device with its health, and runs the whole GPU check.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;

use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;

use crate::backend::{MatmulRoute, Setup};
use crate::checks::Check;
use crate::error::device_error;
use crate::gpus::CheckedGpus;
use crate::host::Host;
use crate::profile::Profile;
use crate::question::Question;
use crate::request::{Request, Selection};
use crate::system::processor_name;

/// A list of the CPU and of the devices that each driver offers.
pub struct Inventory {
    /// Every device, with the CPU first.
    pub devices: Vec<DeviceReport>,
    /// Each kind of driver that was asked.
    pub backends: Vec<BackendReport>,
    check_targets: Option<CheckTargets>,
}

/// The GPUs that the whole check is for.
struct CheckTargets {
    /// Those that passed the quick check.
    healthy: CheckedGpus,
    /// How many did not pass it.
    failed: usize,
}

/// What is known about one device.
#[derive(Clone, Debug, Default)]
pub struct DeviceReport {
    /// The device's name, as `--device` spells it.
    pub device: String,
    /// The device's model.
    pub name: Option<String>,
    /// The size of a GPU's memory.
    pub memory_bytes: Option<usize>,
    /// The compute capability of a CUDA device.
    pub compute_capability: Option<String>,
    /// The device's own driver, in a backend whose devices can have different ones.
    pub driver: Option<String>,
    /// The threads and instructions of the CPU, or how a GPU multiplies matrices.
    pub kernels: Option<String>,
    /// Whether this is the CPU, or an OpenCL device that is really the CPU.
    pub is_cpu: bool,
    /// An earlier device of the list that is the same card.
    pub same_card_as: Option<String>,
    /// Why the device cannot be used.
    pub problem: Option<String>,
}

/// What is known about one kind of driver.
#[derive(Clone, Debug, Default)]
pub struct BackendReport {
    /// The backend's name, as `--device` spells it.
    pub name: &'static str,
    /// The newest version of its interface that the driver supports.
    pub interface_version: Option<String>,
    /// The exact release of the driver.
    pub driver_version: Option<String>,
    /// The version of the library that multiplies matrices on the first GPU that uses one.
    pub library_version: Option<String>,
    /// Why the driver lists no device.
    pub problem: Option<String>,
}

/// The result of one part of the whole check.
#[derive(Clone, Debug)]
pub struct CheckReport {
    /// The GPU or GPUs that it ran on.
    pub device: String,
    /// What this part is meant to show.
    pub check: String,
    /// Why it failed.
    pub problem: Option<String>,
}

impl Inventory {
    /// Lists the CPU and the devices that a request covers, which for `auto` is all. Each GPU gets the quick check.
    ///
    /// The whole check will be for the devices that are named, or else for the real GPUs of the first driver that has
    /// any.
    pub fn take(request: &Request, host: &Host) -> Self {
        let cpu = DeviceReport {
            device: "cpu".into(),
            name: processor_name(),
            kernels: Some(host.to_string()),
            is_cpu: true,
            ..DeviceReport::default()
        };
        let mut inventory = Self { devices: vec![cpu], backends: Vec::new(), check_targets: None };
        let profiles = match &request.0 {
            Selection::Cpu => Vec::new(),
            Selection::Auto => Profile::of_every_backend(host),
            Selection::AnyGpu(kind) | Selection::Gpus(kind, _) => vec![(*kind, Profile::new(*kind, host))],
        };
        let mut names_by_uuid = HashMap::new();
        for (kind, profile) in profiles {
            match profile {
                Ok(profile) => inventory.add_backend(profile, request, &mut names_by_uuid),
                Err(cause) => inventory.backends.push(BackendReport {
                    name: kind.names().device,
                    problem: Some(cause.to_string()),
                    ..BackendReport::default()
                }),
            }
        }
        inventory
    }

    /// Adds a backend and its devices. `names_by_uuid` has the first name under which each card was listed.
    fn add_backend(&mut self, profile: Arc<Profile>, request: &Request, names_by_uuid: &mut HashMap<String, String>) {
        let mut backend = BackendReport {
            name: profile.kind.names().device,
            interface_version: profile.listing.interface_version.clone(),
            driver_version: profile.listing.driver_version.clone(),
            ..BackendReport::default()
        };
        let numbers = match &request.0 {
            Selection::Gpus(_, named) => named.clone(),
            _ => profile.numbers().collect(),
        };
        let mut setups = Vec::new();
        let mut failed = 0;
        for number in numbers {
            let mut report = describe_card(&profile, number, names_by_uuid);
            let is_check_target = request.names_a_gpu() || !report.is_cpu;
            match profile.check(number) {
                Ok(setup) => {
                    report.kernels = Some(setup.route.to_string());
                    if backend.library_version.is_none()
                        && let MatmulRoute::Library { version, .. } = &setup.route
                    {
                        backend.library_version = version.clone();
                    }
                    if is_check_target {
                        setups.push(setup);
                    }
                }
                Err(cause) => {
                    report.problem = Some(cause.to_string());
                    if is_check_target {
                        failed += 1;
                    }
                }
            }
            self.devices.push(report);
        }
        self.backends.push(backend);
        if self.check_targets.is_none() && setups.len() + failed > 0 {
            self.check_targets = Some(CheckTargets { healthy: CheckedGpus { profile, setups }, failed });
        }
    }

    /// Runs the whole check, and calls `report` as each part ends. It fails if there is no GPU, or if any part fails.
    pub fn check(&self, mut report: impl FnMut(CheckReport)) -> Result<()> {
        let Some(CheckTargets { healthy, failed }) = &self.check_targets else {
            // Any device after the CPU must then be the CPU under another name.
            let hint = match self.devices.get(1) {
                Some(DeviceReport { device, .. }) => {
                    format!("; {device} is only the CPU, and is checked if you add --device {device}")
                }
                None => String::new(),
            };
            return Err(device_error(format!("there is no GPU to check{hint}")));
        };
        let mut failures = *failed;
        for (check, setups) in plan_checks(healthy) {
            let profile = &healthy.profile;
            let numbers: Vec<usize> = setups.iter().map(|setup| setup.number).collect();
            let problem = profile.ask::<()>(Question::Check(check, setups)).err().map(|cause| cause.to_string());
            if problem.is_some() {
                failures += 1;
            }
            report(CheckReport { device: profile.kind.device_name(&numbers), check: check.to_string(), problem });
        }
        if failures == 0 { Ok(()) } else { Err(device_error("the GPU check failed")) }
    }
}

/// Starts a device's report with what its driver says about it.
fn describe_card(profile: &Profile, number: usize, names_by_uuid: &mut HashMap<String, String>) -> DeviceReport {
    let mut report = DeviceReport { device: profile.kind.device_name(&[number]), ..DeviceReport::default() };
    let Ok(card) = profile.card(number).cloned() else { return report };
    report.name = Some(card.name);
    report.memory_bytes = Some(card.memory_bytes);
    report.compute_capability = card.compute_capability;
    report.driver = card.driver;
    report.is_cpu = card.is_cpu;
    if let Some(uuid) = card.uuid {
        report.same_card_as = names_by_uuid.get(&uuid).cloned();
        names_by_uuid.entry(uuid).or_insert_with(|| report.device.clone());
    }
    report
}

/// Every part of the whole check, each with the GPUs that it runs on.
fn plan_checks(gpus: &CheckedGpus) -> Vec<(Check, Vec<Setup>)> {
    let mut planned = Vec::new();
    for setup in &gpus.setups {
        let mut checks = vec![Check::BuiltInMatmul];
        if setup.route.is_library() {
            checks.push(Check::Library);
        }
        checks.extend([Check::Large, Check::Int8, Check::Training, Check::Muon]);
        for &variant in gpus.profile.kind.backend().variants() {
            if variant != Variant::General {
                checks.push(Check::Variant(variant));
            }
        }
        for check in checks {
            planned.push((check, vec![setup.clone()]));
        }
    }
    if gpus.setups.len() > 1 {
        planned.push((Check::Together, gpus.setups.clone()));
    }
    planned
}

/// The outcome, without the device.
impl Display for CheckReport {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match &self.problem {
            None => write!(out, "passed: {}", self.check),
            Some(cause) => write!(out, "FAILED: {}: {cause}", self.check),
        }
    }
}
