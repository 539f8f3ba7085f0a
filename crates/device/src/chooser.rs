//! Turns a request into a device.

use ocrtrain_model::Spec;
use ocrtrain_nn::Result;

use crate::backend::Kind;
use crate::device::Device;
use crate::error::device_error;
use crate::gpus::{CheckedGpus, healthy_gpus, no_gpu_works};
use crate::host::Host;
use crate::profile::Profile;
use crate::request::{Request, Selection};
use crate::system::processor_name;
use crate::timing;

impl Device {
    /// Opens the requested device for a network.
    ///
    /// `batch_size` is the size at which `auto` compares the devices, and at which GPUs choose their kernels.
    pub fn choose(request: &Request, host: &Host, spec: &Spec, batch_size: usize) -> Result<Self> {
        let mut chooser = Chooser { host, spec, batch_size: batch_size.max(1), passed_over: Vec::new() };
        let mut device = match &request.0 {
            Selection::Cpu => Self::cpu(host),
            Selection::Auto => chooser.fastest()?,
            Selection::AnyGpu(kind) => chooser.first_that_works(*kind)?,
            Selection::Gpus(kind, numbers) => chooser.numbered(*kind, numbers)?,
        };
        device.passed_over = chooser.passed_over;
        Ok(device)
    }
}

struct Chooser<'a> {
    host: &'a Host,
    spec: &'a Spec,
    batch_size: usize,
    passed_over: Vec<String>,
}

/// A device that `auto` has timed.
struct Candidate {
    name: String,
    /// This is `None` for the CPU.
    gpu: Option<CheckedGpus>,
    lines_per_second: f64,
}

impl Chooser<'_> {
    fn open(&self, gpus: CheckedGpus) -> Result<Device> {
        Device::open(gpus, self.spec, self.batch_size)
    }

    fn numbered(&self, kind: Kind, numbers: &[usize]) -> Result<Device> {
        let profile = Profile::require(kind, self.host)?;
        let opened = CheckedGpus::check(&profile, numbers).and_then(|gpus| self.open(gpus));
        opened.map_err(|cause| device_error(format!("cannot use {cause}")))
    }

    fn first_that_works(&mut self, kind: Kind) -> Result<Device> {
        let profile = Profile::require(kind, self.host)?;
        for number in profile.real_gpus_first() {
            match CheckedGpus::check(&profile, &[number]).and_then(|gpu| self.open(gpu)) {
                Ok(device) => {
                    return Ok(Device { reason: Some("the first GPU that works, as requested".into()), ..device });
                }
                Err(cause) => self.passed_over.push(cause.to_string()),
            }
        }
        Err(no_gpu_works(&self.passed_over))
    }

    fn fastest(&mut self) -> Result<Device> {
        let mut candidates = self.time_gpus();
        let cpu = Device::cpu(self.host);
        if candidates.is_empty() {
            return Ok(Device { reason: Some("chosen by auto, as no GPU works".into()), ..cpu });
        }
        candidates.push(self.time_cpu(&cpu)?);
        candidates.sort_by(|a, b| b.lines_per_second.total_cmp(&a.lines_per_second));

        let describe = |candidate: &Candidate| format!("{} {:.0} lines/s", candidate.name, candidate.lines_per_second);
        let speeds = candidates.iter().map(describe).collect::<Vec<_>>().join(", ");
        let reason =
            Some(format!("chosen by auto as the fastest to train in batches of {}: {speeds}", self.batch_size));

        // A GPU that passed its check on an earlier day may be full or broken now. So each one that is faster than the
        // CPU is tried in turn, until one opens.
        for candidate in candidates {
            let Some(gpu) = candidate.gpu else { break };
            match self.open(gpu) {
                Ok(device) => return Ok(Device { reason, ..device }),
                Err(cause) => self.passed_over.push(cause.to_string()),
            }
        }
        Ok(Device { reason, ..cpu })
    }

    fn time_gpus(&mut self) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for gpu in healthy_gpus(self.host, &mut self.passed_over) {
            let name = gpu.name();
            match gpu.profile.lines_per_second(&gpu.setups[0], self.spec, self.batch_size) {
                Ok(lines_per_second) => candidates.push(Candidate { name, gpu: Some(gpu), lines_per_second }),
                Err(cause) => self.passed_over.push(format!("{name}: {cause}")),
            }
        }
        candidates
    }

    fn time_cpu(&self, cpu: &Device) -> Result<Candidate> {
        let Self { host, spec, batch_size, .. } = *self;
        let key = format!("speed of {:?} ({host}); {spec} in batches of {batch_size}", processor_name());
        let measure = || timing::lines_per_second(|model| cpu.load(model), spec, batch_size);
        let lines_per_second = host.cache().remember(&key, measure)?;
        Ok(Candidate { name: cpu.name.clone(), gpu: None, lines_per_second })
    }
}
