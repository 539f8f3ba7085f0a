//! GPUs that have passed their check, but are not open yet.

use std::sync::Arc;

use ocrtrain_model::Spec;
use ocrtrain_nn::Result;

use crate::backend::Setup;
use crate::error::device_error;
use crate::profile::{Backends, Profile};
use crate::tuning::LayerKernel;

/// One or more GPUs of one backend that have passed their check.
#[derive(Clone)]
pub(crate) struct CheckedGpus {
    pub profile: Arc<Profile>,
    pub setups: Vec<Setup>,
}

impl CheckedGpus {
    /// Checks the GPUs with these numbers. An error starts with the name of the GPU that failed.
    pub fn check(profile: &Arc<Profile>, numbers: &[usize]) -> Result<Self> {
        let mut setups = Vec::new();
        for &number in numbers {
            let name = profile.kind.device_name(&[number]);
            setups.push(profile.check(number).map_err(|cause| device_error(format!("{name}: {cause}")))?);
        }
        Ok(Self { profile: profile.clone(), setups })
    }

    pub fn numbers(&self) -> Vec<usize> {
        self.setups.iter().map(|setup| setup.number).collect()
    }

    /// Their name, as `--device` spells it.
    pub fn name(&self) -> String {
        self.profile.kind.device_name(&self.numbers())
    }

    pub fn without_tf32(&self) -> Self {
        Self { profile: self.profile.clone(), setups: self.setups.iter().map(Setup::without_tf32).collect() }
    }

    /// For each GPU, the fastest kernels for its part of a batch.
    pub fn kernels(&self, spec: &Spec, batch_size: usize) -> Result<Vec<Vec<LayerKernel>>> {
        let lines_per_gpu = batch_size.div_ceil(self.setups.len());
        self.setups.iter().map(|setup| self.profile.kernels(setup.number, spec, lines_per_gpu)).collect()
    }
}

/// Finds each real GPU that passes its check, and adds the others to `passed_over`. A card that several drivers offer
/// is returned only once.
pub(crate) fn healthy_gpus(backends: Backends, passed_over: &mut Vec<String>) -> Vec<CheckedGpus> {
    let mut healthy = Vec::new();
    let mut healthy_uuids = Vec::new();
    for (kind, profile) in backends {
        let profile = match profile {
            Ok(profile) => profile,
            Err(cause) => {
                passed_over.push(format!("{}: {cause}", kind.names().device));
                continue;
            }
        };
        for number in profile.numbers() {
            let uuid = profile.card(number).ok().and_then(|card| card.uuid.clone());
            if uuid.as_ref().is_some_and(|uuid| healthy_uuids.contains(uuid)) {
                continue;
            }
            if profile.is_cpu(number) {
                passed_over.push(format!("{}: it is only the CPU", kind.device_name(&[number])));
                continue;
            }
            match CheckedGpus::check(&profile, &[number]) {
                Ok(gpu) => {
                    healthy.push(gpu);
                    if let Some(uuid) = uuid {
                        healthy_uuids.push(uuid);
                    }
                }
                Err(cause) => passed_over.push(cause.to_string()),
            }
        }
    }
    healthy
}

/// Takes numbers from `numbers` until one is that of a GPU that passes its check.
pub(crate) fn next_healthy_gpu(
    profile: &Arc<Profile>,
    numbers: &mut impl Iterator<Item = usize>,
    passed_over: &mut Vec<String>,
) -> Result<CheckedGpus> {
    for number in numbers {
        match CheckedGpus::check(profile, &[number]) {
            Ok(gpu) => return Ok(gpu),
            Err(cause) => passed_over.push(cause.to_string()),
        }
    }
    Err(device_error(format!("cannot use any GPU: {}", passed_over.join(". "))))
}
