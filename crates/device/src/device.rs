//! A device that is ready to work.

use std::sync::Arc;

use ocrtrain_model::{Model, Spec};
use ocrtrain_nn::{Engine, Result};

use crate::backend::Setup;
use crate::failure;
use crate::hardware::{Hardware, Processor};
use crate::host::Host;
use crate::profile::Profile;
use crate::tuning::{self, LayerKernel};

/// The CPU, a GPU, or several GPUs that work together. It stays open for as long as this lives.
#[non_exhaustive]
pub struct Device {
    /// As `--device` spells it.
    pub name: String,
    /// Its model and how it computes.
    pub description: String,
    /// Why it was chosen, unless it was named.
    pub reason: Option<String>,
    /// Each device that was passed over, with the cause.
    pub passed_over: Vec<String>,
    pub(crate) hardware: Box<dyn Hardware>,
    pub(crate) gpus: Option<Gpus>,
    /// The batch size that its kernels are chosen for.
    pub(crate) batch_size: usize,
}

/// GPUs of one backend that have passed their check.
#[derive(Clone)]
pub(crate) struct Gpus {
    pub profile: Arc<Profile>,
    pub setups: Vec<Setup>,
}

impl Gpus {
    /// An error starts with the name of the GPU at fault.
    pub fn check(profile: &Arc<Profile>, numbers: &[usize]) -> Result<Self> {
        let check = |&gpu: &usize| {
            profile.health(gpu).map_err(|cause| failure(format!("{}: {cause}", profile.kind.spell(&[gpu]))))
        };
        Ok(Self { profile: profile.clone(), setups: numbers.iter().map(check).collect::<Result<_>>()? })
    }

    pub fn name(&self) -> String {
        self.profile.kind.spell(&self.setups.iter().map(|setup| setup.number).collect::<Vec<_>>())
    }

    /// For each GPU, the kernels for its part of a batch.
    pub fn kernels(&self, spec: &Spec, batch_size: usize) -> Result<Vec<Vec<LayerKernel>>> {
        let share = batch_size.div_ceil(self.setups.len());
        self.setups.iter().map(|setup| self.profile.kernels(setup.number, spec, share)).collect()
    }

    /// The kernels are chosen first, since a GPU in exclusive mode would refuse the child process afterwards.
    pub fn open(self, spec: &Spec, batch_size: usize) -> Result<Device> {
        let name = self.name();
        let opened = self.kernels(spec, batch_size).and_then(|_| self.profile.open(&self.setups));
        let opened = opened.map_err(|cause| failure(format!("{name}: {cause}")))?;
        let mut descriptions = Vec::new();
        for (setup, route) in self.setups.iter().zip(&opened.routes) {
            descriptions.push(format!("{}, {route}", self.profile.card(setup.number)?.name));
        }
        Ok(Device {
            name,
            description: descriptions.join("; "),
            reason: None,
            passed_over: Vec::new(),
            hardware: opened.hardware,
            gpus: Some(self),
            batch_size,
        })
    }
}

impl Device {
    /// The host's processor.
    pub fn cpu(host: &Host) -> Self {
        Self {
            name: "cpu".into(),
            description: host.to_string(),
            reason: None,
            passed_over: Vec::new(),
            hardware: Box::new(Processor { instructions: host.instructions, threads: host.threads }),
            gpus: None,
            batch_size: 1,
        }
    }

    /// `cpu`, or the name that asks for any GPU of its kind.
    pub fn kind(&self) -> &'static str {
        self.gpus.as_ref().map_or("cpu", |gpus| gpus.profile.kind.words().name)
    }

    /// Whether it is other than the host's own threads.
    pub fn is_gpu(&self) -> bool {
        self.gpus.is_some()
    }

    /// Puts a model on it, with the fastest kernels that work there. It can hold several at once.
    pub fn load(&self, model: &Model) -> Result<Box<dyn Engine>> {
        let tunings: Vec<_> = self.kernels(model.spec())?.iter().map(|kernels| tuning::of(kernels)).collect();
        self.hardware.load(model, &tunings)
    }

    /// For each GPU, the kernel of each of a network's LSTM layers. The first call for a network may have to time them.
    pub fn kernels(&self, spec: &Spec) -> Result<Vec<Vec<LayerKernel>>> {
        self.gpus.as_ref().map_or(Ok(Vec::new()), |gpus| gpus.kernels(spec, self.batch_size))
    }
}
