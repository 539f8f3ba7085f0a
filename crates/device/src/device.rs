//! A device that is open and ready to work.

use ocrtrain_model::{Model, Spec};
use ocrtrain_nn::{Engine, Result};

use crate::error::device_error;
use crate::gpus::CheckedGpus;
use crate::hardware::{Hardware, Processor};
use crate::host::Host;
use crate::request::{Request, Selection};
use crate::tuning::{LayerKernel, to_tuning};

/// The CPU, a GPU, or several GPUs that work together. The device stays open for as long as this value lives.
pub struct Device {
    /// The device's name, as `--device` spells it.
    pub name: String,
    /// The device's model, and how it computes.
    pub description: String,
    /// Why this device was chosen. It is `None` if the request named this very device.
    pub reason: Option<String>,
    /// Each device that was passed over, with the cause.
    pub passed_over: Vec<String>,
    pub(crate) hardware: Box<dyn Hardware>,
    /// This is `None` for the CPU.
    pub(crate) gpus: Option<CheckedGpus>,
    /// The batch size that the kernels are chosen for.
    pub(crate) batch_size: usize,
}

impl Device {
    /// The host's CPU.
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

    /// Opens GPUs for a network. An error starts with their name.
    pub(crate) fn open(gpus: CheckedGpus, spec: &Spec, batch_size: usize) -> Result<Self> {
        let name = gpus.name();
        let with_name = |cause| device_error(format!("{name}: {cause}"));
        // The kernels are chosen first. Once a GPU in exclusive mode is open, it would refuse the probe's process.
        gpus.kernels(spec, batch_size).map_err(with_name)?;
        let opened = gpus.profile.open(&gpus.setups).map_err(with_name)?;

        let mut descriptions = Vec::new();
        for (setup, route) in gpus.setups.iter().zip(&opened.routes) {
            descriptions.push(format!("{}, {route}", gpus.profile.card(setup.number)?.name));
        }
        Ok(Self {
            name,
            description: descriptions.join("; "),
            reason: None,
            passed_over: Vec::new(),
            hardware: opened.hardware,
            gpus: Some(gpus),
            batch_size,
        })
    }

    /// The request that names exactly this device. [`Request::without_numbers`] widens it to any device of this kind.
    pub fn request(&self) -> Request {
        match &self.gpus {
            Some(gpus) => Request(Selection::Gpus(gpus.profile.kind, gpus.numbers())),
            None => Request(Selection::Cpu),
        }
    }

    /// Whether the device is driven through CUDA or OpenCL, rather than by the host's own threads.
    pub fn is_gpu(&self) -> bool {
        self.gpus.is_some()
    }

    /// Loads a model, with the fastest kernels that work on this device. A device can hold several models at once.
    pub fn load(&self, model: &Model) -> Result<Box<dyn Engine>> {
        let tunings: Vec<_> = self.kernels(model.spec())?.iter().map(|kernels| to_tuning(kernels)).collect();
        self.hardware.load(model, &tunings)
    }

    /// For each GPU, the kernel of each of a network's LSTM layers. The first call for a network may have to time them.
    pub fn kernels(&self, spec: &Spec) -> Result<Vec<Vec<LayerKernel>>> {
        match &self.gpus {
            Some(gpus) => gpus.kernels(spec, self.batch_size),
            None => Ok(Vec::new()),
        }
    }
}
