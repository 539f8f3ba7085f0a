//! A device that is open and ready to work.

use ocrtrain_model::{NetworkFile, Precision, Spec};
use ocrtrain_nn::{Arithmetic, Engine, Result};

use crate::error::device_error;
use crate::gpus::CheckedGpus;
use crate::hardware::{Hardware, Processor};
use crate::host::Host;
use crate::profile::Checked;
use crate::request::{Request, Selection};
use crate::start_check::StartCheck;
use crate::task::{Task, Training, Work};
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
    /// The CPU that a GPU is compared with.
    processor: Processor,
    /// The kind of model on which a GPU has been compared with the CPU.
    checked: Option<(Spec, Precision)>,
}

impl Device {
    /// The host's CPU.
    pub fn cpu(host: &Host) -> Self {
        Self {
            name: "cpu".into(),
            description: host.to_string(),
            reason: None,
            passed_over: Vec::new(),
            hardware: Box::new(host.processor()),
            gpus: None,
            batch_size: 1,
            processor: host.processor(),
            checked: None,
        }
    }

    /// Opens GPUs, and has them do a step of the task beside the CPU. That also finds a GPU that is full, or that has
    /// gone bad since it was profiled. An error starts with their name.
    pub(crate) fn open_for(gpus: CheckedGpus, host: &Host, task: Task) -> Result<Self> {
        let mut device = Self::open(gpus, host, task.model.spec(), task.batch_size(true))?;
        device.compare_with_cpu(task)?;
        device.checked = Some((task.model.spec().clone(), task.model.precision()));
        Ok(device)
    }

    fn compare_with_cpu(&self, task: Task) -> Result<()> {
        let Some(gpus) = &self.gpus else { return Ok(()) };
        // A device that is really the CPU would take as long over a whole batch as the job does.
        let is_cpu = gpus.numbers().into_iter().any(|number| gpus.profile.is_cpu(number));
        let batch_size = if is_cpu { 1 } else { task.batch_size(true) };
        let mut check = StartCheck {
            work: task.work,
            batch_size,
            lanes: gpus.setups.len(),
            with_update: true,
            gpu: &|model| self.load_unchecked(model),
            cpu: &|model| self.processor.load(model, &[]),
        };
        let outcome = match task.work {
            Work::Reading { .. } => check.run(task.model),
            // An update is the slowest part and is the same for any batch, so it is compared only once for a network.
            Work::Training(Training { optimiser, .. }) => {
                let what = format!("{optimiser}'s update of {}", task.model.spec());
                match gpus.profile.check_once(&gpus.numbers(), &what, || check.run(task.model)) {
                    Ok(Checked::Earlier) => {
                        check.with_update = false;
                        check.run(task.model)
                    }
                    outcome => outcome.map(|_| ()),
                }
            }
        };
        outcome.map_err(|cause| device_error(format!("{}: {cause}", self.name)))
    }

    /// Opens GPUs for a network. An error starts with their name.
    pub(crate) fn open(gpus: CheckedGpus, host: &Host, spec: &Spec, batch_size: usize) -> Result<Self> {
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
            processor: host.processor(),
            checked: None,
        })
    }

    pub(crate) fn because(self, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..self }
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

    /// The arithmetic in which this device trains the fastest.
    pub fn fastest_arithmetic(&self) -> Arithmetic {
        if self.is_gpu() { Arithmetic::Float32 } else { self.processor.instructions.fastest_arithmetic() }
    }

    /// Loads a model, with the fastest kernels that work on this device. A device can hold several models at once.
    ///
    /// If the model is not of the kind that a GPU was chosen for, its reading is first compared with the CPU's.
    pub fn load(&self, model: &impl AsRef<NetworkFile>) -> Result<Box<dyn Engine>> {
        let model = model.as_ref();
        if self.checked != Some((model.spec().clone(), model.precision())) {
            self.compare_with_cpu(Task { model, work: Work::Reading { lines: None } })?;
        }
        self.load_unchecked(model)
    }

    pub(crate) fn load_unchecked(&self, model: &NetworkFile) -> Result<Box<dyn Engine>> {
        let tunings: Vec<_> = self.kernels(model.spec())?.iter().map(|kernels| to_tuning(kernels)).collect();
        self.hardware.load(model, &tunings)
    }

    /// For each GPU, the kernel of each LSTM and convolution. The first call for a network may have to time them.
    pub fn kernels(&self, spec: &Spec) -> Result<Vec<Vec<LayerKernel>>> {
        match &self.gpus {
            Some(gpus) => gpus.kernels(spec, self.batch_size),
            None => Ok(Vec::new()),
        }
    }
}
