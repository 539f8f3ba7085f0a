//! What is known of this machine's devices, from the cache or else by asking.

use anyhow::{Context, Result, anyhow};
use ocrtrain_cuda::{Description, PTX};
use ocrtrain_model::Spec;

use super::probe::{Installed, Question};
use super::{Host, cache::Cache, timing};
use crate::report::count;

pub struct Survey {
    pub installed: Installed,
    /// The exact release of the kernel's driver, where the system tells it.
    pub driver_release: Option<String>,
    cache: Cache,
}

/// The rest of the first row of a system file that starts with `label`.
pub fn system_fact(file: &str, label: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().find_map(|row| Some(row.strip_prefix(label)?.trim_start_matches([' ', '\t', ':']).to_owned()))
}

pub fn processor_name() -> Option<String> {
    system_fact("/proc/cpuinfo", "model name")
}

impl Survey {
    /// It fails, with the cause and the remedy, if there is no GPU to ask about.
    pub fn take(refresh: bool) -> Result<Self> {
        let driver_release = system_fact("/sys/module/nvidia/version", "");
        Ok(Self { installed: Question::List.ask()?, driver_release, cache: Cache::new(refresh) })
    }

    pub fn gpus(&self) -> std::ops::Range<usize> {
        0..self.installed.inventory.gpus.len()
    }

    pub fn describe(&self, gpu: usize) -> Result<&Description> {
        let found = self.installed.inventory.gpus.get(gpu).with_context(|| {
            format!("the driver shows {}, numbered from 0; see `ocrtrain devices`", count(self.gpus().len(), "GPU"))
        })?;
        found.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    fn key(&self, gpu: usize) -> Result<String> {
        let (Description { name, uuid, .. }, Installed { inventory, cublas }) = (self.describe(gpu)?, &self.installed);
        let (version, release, kernels) =
            (&inventory.cuda_version, &self.driver_release, crc32fast::hash(PTX.as_bytes()));
        Ok(format!("{name} {uuid}; driver {version} {release:?}; cuBLAS {cublas:?}; kernels {kernels:08x}"))
    }

    /// Checks a GPU against the reference, and returns its matmul route.
    pub fn health(&self, gpu: usize) -> Result<String> {
        self.cache.remember(&format!("check of {}", self.key(gpu)?), || Question::Check { gpu }.ask())
    }

    pub fn gpu_speed(&self, gpu: usize, spec: &Spec, batch_size: usize) -> Result<f64> {
        let key = format!("speed of {}; {spec} in batches of {batch_size}", self.key(gpu)?);
        self.cache.remember(&key, || Question::Speed { gpu, spec: spec.to_string(), batch_size }.ask())
    }

    pub fn cpu_speed(&self, host: &Host, spec: &Spec, batch_size: usize) -> Result<f64> {
        let key = format!("speed of {:?} ({host}); {spec} in batches of {batch_size}", processor_name());
        self.cache.remember(&key, || timing::profile(host.lanes(), spec, batch_size))
    }
}
