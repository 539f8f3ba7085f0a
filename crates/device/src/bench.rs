//! Times the CPU and the GPUs side by side.

use std::time::Instant;

use ocrtrain_model::Spec;
use ocrtrain_nn::Result;
use ocrtrain_nn::conformance::{self, DROPOUT, Expected};

use crate::backend::Setup;
use crate::chooser::healthy_gpus;
use crate::device::{Device, Gpus};
use crate::host::Host;
use crate::profile::Profile;
use crate::request::{Request, Wanted};
use crate::timing::Workload;
use crate::tuning::LayerKernel;
use crate::{checks, failure};

/// The devices to time, all of which have passed their check.
#[non_exhaustive]
pub struct Bench {
    /// Each device that is left out, with the cause.
    pub passed_over: Vec<String>,
    host: Host,
    gpus: Vec<Gpus>,
}

/// The figures of one device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Measurement {
    /// As `--device` spells it.
    pub device: String,
    /// Its model and how it computes.
    pub description: String,
    /// From opening it to the end of a first step on one line.
    pub startup_seconds: f64,
    /// Its best rate on a dense layer.
    pub matmul_gflops: f64,
    /// From the smallest batch size to the largest.
    pub batches: Vec<BatchTiming>,
    /// The smallest batch size from which this device always beats the CPU.
    pub wins_from_batch_size: Option<usize>,
}

/// A training step at one batch size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct BatchTiming {
    /// The lines in a step.
    pub batch_size: usize,
    /// The whole step.
    pub step_seconds: f64,
    /// The part of it that the device computed for, by its own clock.
    pub compute_seconds: f64,
    /// The upload of the batch, measured alone. In training it overlaps the step before.
    pub transfer_seconds: f64,
    /// The kernels that the first GPU chose for this batch size.
    pub kernels: Vec<LayerKernel>,
}

impl Bench {
    /// The CPU, and with it the requested device or, for `auto`, every GPU that works.
    pub fn new(request: &Request, host: &Host) -> Result<Self> {
        let mut passed_over = Vec::new();
        let gpus = match &request.0 {
            Wanted::Cpu => Vec::new(),
            Wanted::Auto => healthy_gpus(host, &mut passed_over),
            Wanted::Numbered(kind, numbers) => {
                let checked = Gpus::check(&Profile::require(*kind, host)?, numbers);
                vec![checked.map_err(|cause| failure(format!("cannot use {cause}")))?]
            }
            Wanted::Any(kind) => {
                let profile = Profile::require(*kind, host)?;
                let check =
                    |number| Gpus::check(&profile, &[number]).map_err(|cause| passed_over.push(cause.to_string())).ok();
                let first = profile.real_gpus_first().into_iter().find_map(check);
                vec![first.ok_or_else(|| failure(format!("cannot use any GPU: {}", passed_over.join(". "))))?]
            }
        };
        Ok(Self { passed_over, host: host.clone(), gpus })
    }

    /// Validates and times each device, and spends about `seconds` on each figure. `starting` is told of each device
    /// before it is timed.
    pub fn run(
        &self,
        spec: &Spec,
        batch_sizes: &[usize],
        seconds: f64,
        mut starting: impl FnMut(&str),
    ) -> Result<Vec<Measurement>> {
        let mut batch_sizes: Vec<usize> = batch_sizes.iter().map(|&size| size.max(1)).collect();
        batch_sizes.sort_unstable();
        batch_sizes.dedup();
        let task = Task { spec, batch_sizes: &batch_sizes, seconds };

        starting("cpu");
        let mut results = vec![task.measure(|| Ok(Device::cpu(&self.host)))?];
        for gpus in &self.gpus {
            starting(&gpus.name());
            // Choosing the kernels is done once for a card, and is no part of the start-up.
            for &batch_size in &batch_sizes {
                gpus.kernels(spec, batch_size)?;
            }
            let mut measured = task.measure(|| gpus.clone().open(spec, task.smallest_batch()))?;
            let pairs = measured.batches.iter().zip(&results[0].batches).rev();
            let wins = pairs.take_while(|(gpu, cpu)| gpu.step_seconds < cpu.step_seconds);
            measured.wins_from_batch_size = wins.last().map(|(batch, _)| batch.batch_size);
            results.push(measured);
        }
        Ok(results)
    }
}

struct Task<'a> {
    spec: &'a Spec,
    batch_sizes: &'a [usize],
    seconds: f64,
}

impl Task<'_> {
    fn smallest_batch(&self) -> usize {
        self.batch_sizes.first().copied().unwrap_or(1)
    }

    fn measure(&self, open: impl FnOnce() -> Result<Device>) -> Result<Measurement> {
        let started = Instant::now();
        let mut device = open()?;
        Workload::start(|model| device.load(model), self.spec, 1)?;
        let startup_seconds = started.elapsed().as_secs_f64();
        self.validate(&device).map_err(|cause| failure(format!("{} was not timed: {cause}", device.name)))?;

        let mut batches = Vec::new();
        for &batch_size in self.batch_sizes {
            device.batch_size = batch_size;
            let mut workload = Workload::start(|model| device.load(model), self.spec, batch_size)?;
            let step = workload.time(self.seconds)?;
            batches.push(BatchTiming {
                batch_size,
                step_seconds: step.wall,
                compute_seconds: step.compute,
                transfer_seconds: device.hardware.time_transfer(&workload.pixels(), self.seconds / 10.0)?,
                kernels: device.kernels(self.spec)?.into_iter().next().unwrap_or_default(),
            });
        }
        let matmul_gflops = device.hardware.time_matmul(self.seconds)?;
        let Device { name, description, .. } = device;
        Ok(Measurement {
            device: name,
            description,
            startup_seconds,
            matmul_gflops,
            batches,
            wins_from_batch_size: None,
        })
    }

    /// Compares the very network that is to be timed with the reference.
    fn validate(&self, device: &Device) -> Result<()> {
        let model = conformance::model(self.spec, checks::CLASSES)?;
        let width = (1..).find(|&width| self.spec.steps(width) >= 5).unwrap_or(0);
        let lines = conformance::lines(&model, &[width, 2 * width]);
        let mut engine = match &device.gpus {
            Some(Gpus { profile, setups }) => {
                let exact = Gpus { profile: profile.clone(), setups: setups.iter().map(Setup::exact).collect() };
                exact.open(self.spec, self.smallest_batch())?.load(&model)?
            }
            None => device.load(&model)?,
        };
        Expected::new(&model, &lines, DROPOUT)?.check_engine(&mut *engine)
    }
}
