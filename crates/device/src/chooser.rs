//! Turns a request into a device.

use ocrtrain_model::Spec;
use ocrtrain_nn::Result;

use crate::backend::Kind;
use crate::cache::Cache;
use crate::device::{Device, Gpus};
use crate::host::{Host, processor_name};
use crate::profile::Profile;
use crate::request::{Request, Wanted};
use crate::{failure, timing};

impl Device {
    /// Opens a device for a network. `auto` compares devices, and GPUs choose their kernels, at this batch size.
    pub fn choose(request: &Request, host: &Host, spec: &Spec, batch_size: usize) -> Result<Self> {
        let mut chooser = Chooser { host, spec, batch_size: batch_size.max(1), passed_over: Vec::new() };
        let mut device = match &request.0 {
            Wanted::Cpu => Self::cpu(host),
            Wanted::Auto => chooser.fastest()?,
            Wanted::Any(kind) => chooser.first_that_works(*kind)?,
            Wanted::Numbered(kind, numbers) => Gpus::check(&Profile::require(*kind, host)?, numbers)
                .and_then(|gpus| gpus.open(spec, chooser.batch_size))
                .map_err(|cause| failure(format!("cannot use {cause}")))?,
        };
        device.passed_over = chooser.passed_over;
        Ok(device)
    }
}

/// Each real GPU that passes its check, once however many drivers offer it. The rest are added to `passed_over`.
pub(crate) fn healthy_gpus(host: &Host, passed_over: &mut Vec<String>) -> Vec<Gpus> {
    let mut healthy = Vec::new();
    let mut uuids = Vec::new();
    for (kind, profile) in Profile::take_all(host) {
        let profile = match profile {
            Ok(profile) => profile,
            Err(cause) => {
                passed_over.push(format!("{}: {cause}", kind.words().name));
                continue;
            }
        };
        for number in profile.numbers() {
            let uuid = profile.card(number).ok().and_then(|card| card.uuid.clone());
            if uuid.as_ref().is_some_and(|uuid| uuids.contains(uuid)) {
                continue;
            }
            if profile.is_cpu(number) {
                passed_over.push(format!("{}: it is only the CPU", kind.spell(&[number])));
                continue;
            }
            match Gpus::check(&profile, &[number]) {
                Ok(gpu) => {
                    healthy.push(gpu);
                    uuids.extend(uuid);
                }
                Err(cause) => passed_over.push(cause.to_string()),
            }
        }
    }
    healthy
}

struct Chooser<'a> {
    host: &'a Host,
    spec: &'a Spec,
    batch_size: usize,
    passed_over: Vec<String>,
}

impl Chooser<'_> {
    /// A GPU that passed on an earlier day may be full or broken now, so each is tried until one opens.
    fn first_that_opens(&mut self, candidates: impl Iterator<Item = Result<Gpus>>) -> Option<Device> {
        for candidate in candidates {
            match candidate.and_then(|gpu| gpu.open(self.spec, self.batch_size)) {
                Ok(device) => return Some(device),
                Err(cause) => self.passed_over.push(cause.to_string()),
            }
        }
        None
    }

    fn first_that_works(&mut self, kind: Kind) -> Result<Device> {
        let profile = Profile::require(kind, self.host)?;
        let candidates = profile.real_gpus_first().into_iter().map(|number| Gpus::check(&profile, &[number]));
        match self.first_that_opens(candidates) {
            Some(device) => Ok(Device { reason: Some("the first GPU that works, as requested".into()), ..device }),
            None => Err(failure(format!("cannot use any GPU: {}", self.passed_over.join(". ")))),
        }
    }

    fn fastest(&mut self) -> Result<Device> {
        let Self { host, spec, batch_size, .. } = *self;
        // The CPU is the entry without a GPU.
        let mut speeds: Vec<(Option<Gpus>, f64)> = Vec::new();
        for gpu in healthy_gpus(host, &mut self.passed_over) {
            match gpu.profile.speed(&gpu.setups[0], spec, batch_size) {
                Ok(speed) => speeds.push((Some(gpu), speed)),
                Err(cause) => self.passed_over.push(format!("{}: {cause}", gpu.name())),
            }
        }
        let cpu = Device::cpu(host);
        if speeds.is_empty() {
            return Ok(Device { reason: Some("chosen by auto, as no GPU works".into()), ..cpu });
        }
        let key = format!("speed of {:?} ({host}); {spec} in batches of {batch_size}", processor_name());
        let cache = Cache::new(host.cache.clone(), host.refreshes_profile);
        speeds.push((None, cache.remember(&key, || timing::profile(|model| cpu.load(model), spec, batch_size))?));
        speeds.sort_by(|a, b| b.1.total_cmp(&a.1));

        let rate = |(gpu, speed): &(Option<Gpus>, f64)| {
            format!("{} {speed:.0} lines/s", gpu.as_ref().map_or(cpu.name.clone(), Gpus::name))
        };
        let rates = speeds.iter().map(rate).collect::<Vec<_>>().join(", ");
        let reason = format!("chosen by auto as the fastest to train in batches of {batch_size}: {rates}");
        let faster_than_the_cpu = speeds.into_iter().map_while(|(gpu, _)| gpu).map(Ok);
        Ok(Device { reason: Some(reason), ..self.first_that_opens(faster_than_the_cpu).unwrap_or(cpu) })
    }
}
