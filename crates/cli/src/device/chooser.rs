//! Picks among the GPUs of a survey.

use anyhow::{Context, Result, bail};
use ocrtrain_cuda::Cuda;
use ocrtrain_model::Spec;

use super::{Device, Host, Lanes, checks, request::spell, survey::Survey};
use crate::report::field;

pub struct Chooser<'a> {
    pub host: &'a Host,
    pub survey: Survey,
    /// Each GPU that could not be used, with the cause.
    pub passed_over: Vec<String>,
}

impl Chooser<'_> {
    /// Opens GPUs that pass their check. An error starts with the name of the one at fault.
    pub fn open(&self, gpus: &[usize], reason: &str) -> Result<Device> {
        gpus.iter().try_for_each(|&gpu| self.survey.health(gpu).map(drop).with_context(|| spell(&[gpu])))?;
        let (name, lanes) = (spell(gpus), self.host.gpu_lanes(gpus)?);
        let detail =
            |(&gpu, lane): (&usize, &Cuda)| Ok(format!("{}, {}", self.survey.describe(gpu)?.name, checks::route(lane)));
        let details = gpus.iter().zip(&lanes).map(detail).collect::<Result<Vec<_>>>()?.join("; ");
        Ok(Device {
            rows: vec![field("device", format_args!("{name} ({details}), {reason}"))],
            name,
            lanes: Lanes::Cuda(lanes),
        })
    }

    /// A GPU that passed on an earlier day may be full or broken now, so each is tried until one opens.
    fn first_of(&mut self, mut gpus: impl Iterator<Item = usize>, reason: &str) -> Option<Device> {
        gpus.find_map(|gpu| {
            self.open(&[gpu], reason).inspect_err(|cause| self.passed_over.push(format!("{cause:#}"))).ok()
        })
    }

    pub fn first_that_works(&mut self) -> Result<Device> {
        match self.first_of(self.survey.gpus(), "the first GPU that works, as requested") {
            Some(device) => Ok(device),
            None => bail!("cannot use any GPU: {}", self.passed_over.join(". ")),
        }
    }

    pub fn fastest(&mut self, spec: &Spec, batch_size: usize) -> Result<Device> {
        // The CPU is the entry without a number.
        let mut speeds = Vec::new();
        for gpu in self.survey.gpus() {
            match self.survey.health(gpu).and_then(|_| self.survey.gpu_speed(gpu, spec, batch_size)) {
                Ok(speed) => speeds.push((Some(gpu), speed)),
                Err(cause) => self.passed_over.push(format!("{}: {cause:#}", spell(&[gpu]))),
            }
        }
        if speeds.is_empty() {
            return Ok(Device::cpu(self.host, "chosen by auto, as no GPU works"));
        }
        speeds.push((None, self.survey.cpu_speed(self.host, spec, batch_size)?));
        speeds.sort_by(|a, b| b.1.total_cmp(&a.1));
        let rate = |&(gpu, speed): &(Option<usize>, f64)| {
            format!("{} {speed:.0} lines/s", gpu.map_or("cpu".into(), |gpu| spell(&[gpu])))
        };
        let rates = speeds.iter().map(rate).collect::<Vec<_>>().join(", ");
        let reason = format!("chosen by auto as the fastest to train in batches of {batch_size}: {rates}");
        let faster_than_the_cpu = speeds.iter().map_while(|&(gpu, _)| gpu);
        Ok(self.first_of(faster_than_the_cpu, &reason).unwrap_or_else(|| Device::cpu(self.host, &reason)))
    }
}
