//! The threads and the device that a job computes on.

use std::num::NonZero;
use std::path::PathBuf;

use ocrtrain_data::Line;
use ocrtrain_device::{Candidates, Demand, Device, Host, Probe, Request, Task, Training, Work, system_fact};
use ocrtrain_image::Scaled;
use ocrtrain_model::{Model, NetworkFile, Spec};
use ocrtrain_recognize::{Evaluation, Recognizer};
use ocrtrain_train::{Checkpoint, Recipe};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use crate::device_choice::DeviceChoice;
use crate::error::{Error, Result};
use crate::notice::{Notice, Notify};
use crate::usage::check_range;

pub const MAX_THREADS: usize = 1024;
/// A job's own code runs on the pool's threads too, so they get the stack that a main thread usually has.
const STACK_BYTES: usize = 8 << 20;
/// For a GPU, decoded lines are cached in at most this many bytes.
const LINE_CACHE_BYTES: u64 = 2 << 30;
/// The cache also takes no more than the free memory divided by this.
const LINE_CACHE_DIVISOR: u64 = 8;

/// Where a job computes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Device"))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ComputeConfig {
    /// Where to compute: auto (the fastest that works), cpu, cuda or opencl (the first GPU of that kind that works),
    /// one GPU such as cuda:0, or several together such as opencl:0,1 [default: auto].
    #[cfg_attr(feature = "cli", arg(long, value_name = "D", env = "OCRTRAIN_DEVICE", default_value = "auto"))]
    #[cfg_attr(feature = "cli", arg(hide_default_value = true))]
    pub device: Request,
    /// How many threads to use [default: one for each core].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", env = "OCRTRAIN_THREADS"))]
    pub threads: Option<usize>,
    /// Check and time the GPUs again, whatever is known from earlier runs.
    #[cfg_attr(feature = "cli", arg(long))]
    pub refresh_profile: bool,
    /// The `ocrtrain` program of this same release, in which to try GPU drivers before they are used.
    ///
    /// With it, a driver that crashes or hangs costs only a child process, and its GPU is passed over. Without it,
    /// drivers are tried on a thread of this process: one that hangs is abandoned, but a crash ends the process.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub probe_program: Option<PathBuf>,
}

impl ComputeConfig {
    /// Refuses a number of threads that is out of range.
    pub fn validate(&self) -> Result<()> {
        check_range("--threads", self.threads, 1..=MAX_THREADS)
    }

    /// For a job that runs no network: says so if these settings expect a GPU.
    pub fn note_unused_gpu(&self, notify: Notify) {
        if self.device.names_a_gpu() || self.refresh_profile {
            notify(Notice::NoGpuUsed);
        }
    }
}

/// A job's own pool of threads, from which it opens devices. The threads end when it is dropped.
pub struct Compute {
    pool: ThreadPool,
    host: Host,
    request: Request,
}

impl Compute {
    /// Starts the threads.
    pub fn start(config: &ComputeConfig) -> Result<Self> {
        config.validate()?;
        let threads = config.threads.unwrap_or_else(cores);
        let probe = match &config.probe_program {
            Some(program) => Probe::new(program, ["probe"]),
            None => Probe::in_process(),
        };
        let mut host = Host::from_environment(threads, probe)?;
        host.refreshes_profile = config.refresh_profile;
        let pool = start_pool(ThreadPoolBuilder::new().num_threads(threads))?;
        Ok(Self { pool, host, request: config.device.clone() })
    }

    /// Runs `work` so that all of its parallel steps use these threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// This machine, as the job uses it.
    pub fn host(&self) -> &Host {
        &self.host
    }

    /// Checks the requested GPUs, so that a job can fail before it reads its lines.
    pub fn candidates(&self) -> Result<Candidates> {
        Ok(Candidates::find(&self.request, &self.host)?)
    }

    /// Opens the device for reading with a model, and says which it is. `lines` is their number, if it is known.
    pub fn open_device_for_reading(&self, model: &NetworkFile, lines: Option<usize>, notify: Notify) -> Result<Device> {
        let device = Device::choose(&self.request, &self.host, Task { model, work: Work::Reading { lines } })?;
        announce(device, model, notify)
    }
}

/// Says which device has been chosen for a model.
pub fn announce(device: Device, model: &NetworkFile, notify: Notify) -> Result<Device> {
    notify(Notice::Device(DeviceChoice::of(&device, model.spec())?));
    Ok(device)
}

/// The task of training a model on lines like these, by one recipe on the CPU and by another on a GPU.
pub fn training_task<'a>(model: &'a Model, on_cpu: Recipe, on_gpu: Recipe, lines: &[Line]) -> Task<'a> {
    let widths = lines.iter().filter_map(|line| Scaled::width_of(line.size(), model.spec().height()).ok());
    let training = Training {
        cpu_batch_size: on_cpu.batch_sizes[1],
        gpu_batch_size: on_gpu.batch_sizes[1],
        cpu_arithmetic: on_cpu.arithmetic,
        optimiser: on_gpu.optimiser,
        line_width: widths.max().unwrap_or(0),
    };
    Task { model: model.network(), work: Work::Training(training) }
}

/// How many cores this process may use.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

fn start_pool(builder: ThreadPoolBuilder) -> Result<ThreadPool> {
    builder.stack_size(STACK_BYTES).build().map_err(|cause| Error::Failed(format!("cannot start the threads: {cause}")))
}

/// Runs a job that needs threads but no device: on the caller's rayon pool if it is in one, and else on a new pool.
pub fn on_threads<T: Send>(job: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    if rayon::current_thread_index().is_some() {
        return job();
    }
    start_pool(ThreadPoolBuilder::new())?.install(job)
}

/// Reads lines with a model, and counts the errors.
pub fn evaluate_on(device: &Device, model: &Model, lines: &[Line]) -> Result<Evaluation> {
    let mut engine = device.load(model)?;
    Ok(Recognizer::on(&mut *engine, model).evaluate(lines)?)
}

/// Refuses a network whose weights alone are too many to train here. Its alphabet need not be known yet.
pub fn check_weights_fit(spec: &Spec) -> Result<()> {
    Ok(Demand { spec, classes: 1, lanes: 0, line_width: 0 }.check()?)
}

/// Refuses a run that cannot fit in memory with lines like these.
pub fn check_run_fits(run: &Checkpoint, device: &Device, host: &Host, lines: &[Line]) -> Result<()> {
    let spec = run.latest.spec();
    let total_width: usize = lines.iter().map(|line| Scaled::width_of(line.size(), spec.height()).unwrap_or(0)).sum();
    let demand = Demand {
        spec,
        classes: run.latest.codec().recoder().outputs(),
        lanes: if device.is_gpu() { 0 } else { host.threads.min(run.recipe.batch_sizes[1]) },
        line_width: total_width / lines.len().max(1),
    };
    Ok(demand.check()?)
}

/// How much memory to spend on keeping lines decoded, beyond the trainer's own default. Only a GPU needs any.
pub fn line_cache_bytes(candidates: &Candidates) -> usize {
    if !candidates.has_gpu() {
        return 0;
    }
    let number = |file, label| system_fact(file, label)?.trim_end_matches(" kB").parse::<u64>().ok();
    let mut bytes = LINE_CACHE_BYTES;
    if let Some(free_kilobytes) = number("/proc/meminfo", "MemAvailable") {
        bytes = bytes.min((free_kilobytes << 10) / LINE_CACHE_DIVISOR);
    }
    if let Some(container_limit) = number("/sys/fs/cgroup/memory.max", "") {
        bytes = bytes.min(container_limit / LINE_CACHE_DIVISOR);
    }
    bytes as usize
}
