//! Lists every device with its health, and runs the whole GPU check.

use std::sync::Arc;

use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;

use crate::backend::{Kind, Route, Setup};
use crate::checks::Check;
use crate::failure;
use crate::host::{Host, processor_name};
use crate::profile::Profile;
use crate::question::Question;
use crate::request::{Request, Wanted};

/// The CPU, and what each driver offers.
#[non_exhaustive]
pub struct Survey {
    /// The CPU comes first.
    pub devices: Vec<DeviceReport>,
    /// Each kind of driver that was asked.
    pub backends: Vec<BackendReport>,
    /// The GPUs that the whole check is for. One that has failed the quick check has no setup.
    subjects: Option<(Arc<Profile>, Vec<Option<Setup>>)>,
}

/// One device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceReport {
    /// As `--device` spells it.
    pub device: String,
    /// Its model.
    pub name: Option<String>,
    /// The size of a GPU's memory.
    pub memory_bytes: Option<usize>,
    /// Of a CUDA device.
    pub compute_capability: Option<String>,
    /// Its own driver, where devices can have different ones.
    pub driver: Option<String>,
    /// The threads and instructions of the CPU, or how a GPU multiplies matrices.
    pub kernels: Option<String>,
    /// Whether it is the processor, under any name.
    pub is_cpu: bool,
    /// An earlier device of the list that is the same card.
    pub same_card_as: Option<String>,
    /// Why it cannot be used.
    pub problem: Option<String>,
}

/// One kind of driver.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BackendReport {
    /// As `--device` spells it.
    pub name: &'static str,
    /// The newest version of its interface that the driver supports.
    pub interface_version: Option<String>,
    /// The exact release of the driver.
    pub driver_version: Option<String>,
    /// The version of the library that multiplies matrices on the first GPU that uses one.
    pub library_version: Option<String>,
    /// Why it lists no device.
    pub problem: Option<String>,
}

/// One part of the whole check.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CheckReport {
    /// The GPU or GPUs that it ran on.
    pub device: String,
    /// What it is to show.
    pub check: String,
    /// Why it failed.
    pub problem: Option<String>,
}

impl Survey {
    /// Lists the CPU and the devices that a request covers, which for `auto` is all. Each GPU gets the quick check.
    ///
    /// The whole check will be for the devices that are named, or else for the real GPUs of the first driver that has any.
    pub fn take(request: &Request, host: &Host) -> Self {
        let cpu = DeviceReport {
            device: "cpu".into(),
            name: processor_name(),
            kernels: Some(host.to_string()),
            is_cpu: true,
            ..DeviceReport::default()
        };
        let mut survey = Self { devices: vec![cpu], backends: Vec::new(), subjects: None };
        let profiles = match &request.0 {
            Wanted::Cpu => Vec::new(),
            Wanted::Auto => Profile::take_all(host),
            Wanted::Any(kind) | Wanted::Numbered(kind, _) => vec![(*kind, Profile::take(*kind, host))],
        };
        let mut uuids = Vec::new();
        for (kind, profile) in profiles {
            match profile {
                Ok(profile) => survey.add(profile, request, &mut uuids),
                Err(cause) => survey.add_problem(kind, cause.to_string()),
            }
        }
        survey
    }

    fn add_problem(&mut self, kind: Kind, problem: String) {
        self.backends.push(BackendReport {
            name: kind.words().name,
            problem: Some(problem),
            ..BackendReport::default()
        });
    }

    /// `uuids` has the identifier and the name of each card so far.
    fn add(&mut self, profile: Arc<Profile>, request: &Request, uuids: &mut Vec<(String, String)>) {
        let mut backend = BackendReport {
            name: profile.kind.words().name,
            interface_version: profile.listing.interface_version.clone(),
            driver_version: profile.listing.driver_version.clone(),
            ..BackendReport::default()
        };
        let numbers =
            if let Wanted::Numbered(_, named) = &request.0 { named.clone() } else { profile.numbers().collect() };
        let mut subjects = Vec::new();
        for number in numbers {
            let mut report = DeviceReport { device: profile.kind.spell(&[number]), ..DeviceReport::default() };
            if let Ok(card) = profile.card(number).cloned() {
                report.name = Some(card.name);
                report.memory_bytes = Some(card.memory_bytes);
                report.compute_capability = card.compute_capability;
                report.driver = card.driver;
                report.is_cpu = card.is_cpu;
                let twin = uuids.iter().find(|(uuid, _)| Some(uuid) == card.uuid.as_ref());
                report.same_card_as = twin.map(|(_, device)| device.clone());
                uuids.extend(card.uuid.map(|uuid| (uuid, report.device.clone())));
            }
            let health = profile.health(number);
            match &health {
                Ok(Setup { route, .. }) => {
                    report.kernels = Some(route.to_string());
                    if let (Route::Library { version, .. }, None) = (route, &backend.library_version) {
                        backend.library_version = version.clone();
                    }
                }
                Err(cause) => report.problem = Some(cause.to_string()),
            }
            if request.names_a_gpu() || !report.is_cpu {
                subjects.push(health.ok());
            }
            self.devices.push(report);
        }
        self.backends.push(backend);
        if self.subjects.is_none() && !subjects.is_empty() {
            self.subjects = Some((profile, subjects));
        }
    }

    /// Runs the whole check, and tells `report` of each part as it ends. It fails unless there is a GPU and all is well.
    pub fn check(&self, mut report: impl FnMut(CheckReport)) -> Result<()> {
        let Some((profile, subjects)) = &self.subjects else {
            let hint = self.devices.get(1).map(|only_the_cpu| {
                format!("; {0} is only the CPU, and is checked if you add --device {0}", only_the_cpu.device)
            });
            return Err(failure(format!("there is no GPU to check{}", hint.unwrap_or_default())));
        };
        let healthy: Vec<Setup> = subjects.iter().flatten().cloned().collect();
        let mut planned = Vec::new();
        for gpu in &healthy {
            let mut checks = vec![Check::BuiltInMatmul];
            checks.extend(matches!(gpu.route, Route::Library { .. }).then_some(Check::Library));
            checks.extend([Check::Large, Check::Int8, Check::Training]);
            let variants = profile.kind.backend().variants().iter().filter(|&&variant| variant != Variant::General);
            checks.extend(variants.map(|&variant| Check::Variant(variant)));
            planned.extend(checks.into_iter().map(|check| (check, vec![gpu.clone()])));
        }
        let mut is_all_well = healthy.len() == subjects.len();
        if healthy.len() > 1 {
            planned.push((Check::Together, healthy));
        }
        for (check, gpus) in planned {
            let device = profile.kind.spell(&gpus.iter().map(|gpu| gpu.number).collect::<Vec<_>>());
            let problem = profile.ask::<()>(Question::Check(check, gpus)).err().map(|cause| cause.to_string());
            is_all_well &= problem.is_none();
            report(CheckReport { device, check: check.to_string(), problem });
        }
        if is_all_well { Ok(()) } else { Err(failure("the GPU check failed")) }
    }
}
