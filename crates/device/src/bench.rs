//! Times the CPU and the GPUs side by side.

use std::time::Instant;

use ocrtrain_model::Spec;
use ocrtrain_nn::Result;
use ocrtrain_nn::conformance::{self, DROPOUT, Expected};

use crate::checks;
use crate::device::Device;
use crate::error::device_error;
use crate::gpus::{CheckedGpus, healthy_gpus, next_healthy_gpu};
use crate::host::Host;
use crate::profile::Profile;
use crate::request::{Request, Selection};
use crate::timing::{Activity, Workload};
use crate::tuning::LayerKernel;

/// The lines on which a network is validated have at least this many steps.
const MIN_VALIDATION_STEPS: usize = 5;

/// A benchmark of the CPU and of GPUs that have passed their check.
pub struct Bench {
    /// Each device that is left out, with the cause.
    pub passed_over: Vec<String>,
    host: Host,
    gpus: Vec<CheckedGpus>,
}

/// What was measured on one device.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// The device's name, as `--device` spells it.
    pub device: String,
    /// The device's model, and how it computes.
    pub description: String,
    /// The time from opening the device to the end of a first training step on one line.
    pub startup_seconds: f64,
    /// The best rate that the device reached on a dense layer.
    pub matmul_gflops: f64,
    /// The timings for each batch size, from the smallest to the largest.
    pub batches: Vec<BatchTiming>,
    /// The smallest batch size from which this device always beats the CPU.
    pub wins_from_batch_size: Option<usize>,
}

/// The time of a training step at one batch size.
#[derive(Clone, Debug)]
pub struct BatchTiming {
    /// The number of lines in a step.
    pub batch_size: usize,
    /// The time of the whole step.
    pub step_seconds: f64,
    /// The part of the step in which the device was computing, by its own clock.
    pub compute_seconds: f64,
    /// The time to upload the batch, measured alone. In training, the upload overlaps the step before.
    pub transfer_seconds: f64,
    /// The kernels that the first GPU chose for this batch size.
    pub kernels: Vec<LayerKernel>,
}

impl Bench {
    /// Prepares to time the CPU and the requested device. For `auto`, that is every GPU that works.
    pub fn new(request: &Request, host: &Host) -> Result<Self> {
        let mut passed_over = Vec::new();
        let gpus = match &request.0 {
            Selection::Cpu => Vec::new(),
            Selection::Auto => healthy_gpus(Profile::of_every_backend(host), &mut passed_over),
            Selection::AnyGpu(kind) => {
                let profile = Profile::require(*kind, host)?;
                vec![next_healthy_gpu(&profile, &mut profile.real_gpus_first().into_iter(), &mut passed_over)?]
            }
            Selection::Gpus(kind, numbers) => {
                let checked = CheckedGpus::check(&Profile::require(*kind, host)?, numbers);
                vec![checked.map_err(|cause| device_error(format!("cannot use {cause}")))?]
            }
        };
        Ok(Self { passed_over, host: host.clone(), gpus })
    }

    /// Validates and times each device, spending about `seconds` on each figure.
    ///
    /// `starting` is called with the name of each device before that device is timed.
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
        let settings = Settings { host: &self.host, spec, batch_sizes: &batch_sizes, seconds };

        starting("cpu");
        let mut results = vec![settings.measure(|| Ok(Device::cpu(&self.host)))?];
        for gpus in &self.gpus {
            starting(&gpus.name());
            // The kernels are chosen only once for a card, so choosing them must not count as start-up time.
            for &batch_size in &batch_sizes {
                gpus.kernels(spec, batch_size)?;
            }
            let mut measured =
                settings.measure(|| Device::open(gpus.clone(), &self.host, spec, settings.smallest_batch()))?;
            measured.wins_from_batch_size = wins_from_batch_size(&measured, &results[0]);
            results.push(measured);
        }
        Ok(results)
    }
}

/// The smallest batch size at which the GPU is faster than the CPU, and stays so at every larger size.
fn wins_from_batch_size(gpu: &Measurement, cpu: &Measurement) -> Option<usize> {
    let largest_first = gpu.batches.iter().zip(&cpu.batches).rev();
    let wins = largest_first.take_while(|(gpu, cpu)| gpu.step_seconds < cpu.step_seconds);
    wins.last().map(|(gpu, _)| gpu.batch_size)
}

/// What is measured on every device.
struct Settings<'a> {
    host: &'a Host,
    spec: &'a Spec,
    /// The sizes are in ascending order.
    batch_sizes: &'a [usize],
    seconds: f64,
}

impl Settings<'_> {
    fn smallest_batch(&self) -> usize {
        self.batch_sizes.first().copied().unwrap_or(1)
    }

    fn measure(&self, open: impl FnOnce() -> Result<Device>) -> Result<Measurement> {
        let started = Instant::now();
        let mut device = open()?;
        let activity = Activity::Training(device.fastest_arithmetic());
        Workload::start(|model| device.load_unchecked(model), self.spec, activity, 1)?;
        let startup_seconds = started.elapsed().as_secs_f64();
        self.validate(&device).map_err(|cause| device_error(format!("{} was not timed: {cause}", device.name)))?;

        let mut batches = Vec::new();
        for &batch_size in self.batch_sizes {
            device.batch_size = batch_size;
            let mut workload = Workload::start(|model| device.load_unchecked(model), self.spec, activity, batch_size)?;
            let step = workload.time(self.seconds)?;
            batches.push(BatchTiming {
                batch_size,
                step_seconds: step.wall_seconds,
                compute_seconds: step.compute_seconds,
                transfer_seconds: device.hardware.time_transfer(&workload.pixels(), self.seconds / 10.0)?,
                kernels: device.kernels(self.spec)?.into_iter().next().unwrap_or_default(),
            });
        }
        let matmul_gflops = device.hardware.time_matmul(self.seconds)?;
        Ok(Measurement {
            device: device.name,
            description: device.description,
            startup_seconds,
            matmul_gflops,
            batches,
            wins_from_batch_size: None,
        })
    }

    /// Compares the device with the reference, on the same network that is about to be timed.
    fn validate(&self, device: &Device) -> Result<()> {
        let model = conformance::model(self.spec, checks::CLASSES)?;
        let width = (1..).find(|&width| self.spec.steps(width) >= MIN_VALIDATION_STEPS).unwrap_or(0);
        let lines = conformance::lines(&model, &[width, 2 * width]);
        let mut engine = match &device.gpus {
            Some(gpus) => Device::open(gpus.without_tf32(), self.host, self.spec, self.smallest_batch())?
                .load_unchecked(&model)?,
            None => device.load_unchecked(&model)?,
        };
        Expected::new(&model, &lines, DROPOUT)?.check_engine(&mut *engine)
    }
}
