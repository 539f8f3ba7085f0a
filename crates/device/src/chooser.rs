//! Turns a request into a device, in two steps. A job can take the first, which finds a GPU that cannot work, before it
//! spends time on its lines. The second needs the model and the batch size, which may depend on those lines.

use ocrtrain_nn::{Error, Result};

use crate::device::Device;
use crate::error::device_error;
use crate::gpus::{CheckedGpus, healthy_gpus, next_healthy_gpu};
use crate::host::Host;
use crate::profile::{Backends, Profile};
use crate::request::{Request, Selection};
use crate::system::processor_name;
use crate::task::{Task, Work};
use crate::timing;

/// Opening a GPU takes at least this long, so `auto` does a shorter job on the CPU without trying any.
const GPU_START_SECONDS: f64 = 0.25;

impl Device {
    /// Opens the requested device for a task.
    pub fn choose(request: &Request, host: &Host, task: Task) -> Result<Self> {
        let (true, Work::Reading { lines: Some(lines) }) = (request.is_auto(), task.work) else {
            return Candidates::find(request, host)?.choose(task);
        };
        let backends = Profile::of_every_backend(host);
        if has_real_gpu(&backends) && lines as f64 / cpu_speed(host, task)? < GPU_START_SECONDS {
            return Ok(Self::cpu(host).because("chosen by auto, as it is done before a GPU could start"));
        }
        Candidates::among(backends, host).choose(task)
    }
}

fn has_real_gpu(backends: &Backends) -> bool {
    let mut profiles = backends.iter().filter_map(|(_, profile)| profile.as_ref().ok());
    profiles.any(|profile| profile.numbers().any(|number| !profile.is_cpu(number)))
}

/// The devices that a request allows, and that have passed the check before their first use.
pub struct Candidates {
    host: Host,
    found: Found,
    passed_over: Vec<String>,
}

enum Found {
    Cpu,
    /// The CPU and these GPUs, of which the fastest is wanted.
    Fastest(Vec<CheckedGpus>),
    /// The first GPU of a kind that has passed, and the numbers of those that have not been checked yet.
    First(CheckedGpus, std::vec::IntoIter<usize>),
    Named(CheckedGpus),
}

/// A device that `auto` has timed.
struct Timed {
    name: String,
    /// This is `None` for the CPU.
    gpu: Option<CheckedGpus>,
    lines_per_second: f64,
}

fn cannot_use(cause: Error) -> Error {
    device_error(format!("cannot use {cause}"))
}

impl Candidates {
    /// Checks the GPUs of a request. It fails if the request needs a GPU and none passes.
    pub fn find(request: &Request, host: &Host) -> Result<Self> {
        let mut passed_over = Vec::new();
        let found = match &request.0 {
            Selection::Cpu => Found::Cpu,
            Selection::Auto => return Ok(Self::among(Profile::of_every_backend(host), host)),
            Selection::AnyGpu(kind) => {
                let profile = Profile::require(*kind, host)?;
                let mut numbers = profile.real_gpus_first().into_iter();
                Found::First(next_healthy_gpu(&profile, &mut numbers, &mut passed_over)?, numbers)
            }
            Selection::Gpus(kind, numbers) => {
                Found::Named(CheckedGpus::check(&Profile::require(*kind, host)?, numbers).map_err(cannot_use)?)
            }
        };
        Ok(Self { host: host.clone(), found, passed_over })
    }

    fn among(backends: Backends, host: &Host) -> Self {
        let mut passed_over = Vec::new();
        let found = Found::Fastest(healthy_gpus(backends, &mut passed_over));
        Self { host: host.clone(), found, passed_over }
    }

    /// Whether a GPU may be chosen.
    pub fn has_gpu(&self) -> bool {
        match &self.found {
            Found::Cpu => false,
            Found::Fastest(gpus) => !gpus.is_empty(),
            Found::First(..) | Found::Named(_) => true,
        }
    }

    /// Opens the device for a task. Each device is timed, and a GPU chooses its kernels, at the batch that it would get.
    pub fn choose(self, task: Task) -> Result<Device> {
        let Self { host, found, mut passed_over } = self;
        let mut device = match found {
            Found::Cpu => Device::cpu(&host),
            Found::Fastest(gpus) => fastest(gpus, &host, task, &mut passed_over)?,
            Found::First(gpu, numbers) => first_that_works(gpu, numbers, &host, task, &mut passed_over)?,
            Found::Named(gpus) => Device::open_for(gpus, &host, task).map_err(cannot_use)?,
        };
        device.passed_over = passed_over;
        Ok(device)
    }
}

fn first_that_works(
    mut gpu: CheckedGpus,
    mut others: impl Iterator<Item = usize>,
    host: &Host,
    task: Task,
    passed_over: &mut Vec<String>,
) -> Result<Device> {
    loop {
        match Device::open_for(gpu.clone(), host, task) {
            Ok(device) => return Ok(device.because("the first GPU that works, as requested")),
            Err(cause) => passed_over.push(cause.to_string()),
        }
        gpu = next_healthy_gpu(&gpu.profile, &mut others, passed_over)?;
    }
}

fn fastest(gpus: Vec<CheckedGpus>, host: &Host, task: Task, passed_over: &mut Vec<String>) -> Result<Device> {
    let mut timed = Vec::new();
    for gpu in gpus {
        let name = gpu.name();
        let (spec, activity) = (task.model.spec(), task.activity(true));
        match gpu.profile.lines_per_second(&gpu.setups[0], spec, activity, task.batch_size(true)) {
            Ok(lines_per_second) => timed.push(Timed { name, gpu: Some(gpu), lines_per_second }),
            Err(cause) => passed_over.push(format!("{name}: {cause}")),
        }
    }
    let cpu = Device::cpu(host);
    if timed.is_empty() {
        return Ok(cpu.because("chosen by auto, as no GPU works"));
    }
    timed.push(Timed { name: cpu.name.clone(), gpu: None, lines_per_second: cpu_speed(host, task)? });
    timed.sort_by(|a, b| b.lines_per_second.total_cmp(&a.lines_per_second));

    let describe = |device: &Timed| format!("{} {:.0} lines/s", device.name, device.lines_per_second);
    let speeds = timed.iter().map(describe).collect::<Vec<_>>().join(", ");
    let reason = format!("chosen by auto as the fastest to {}: {speeds}", describe_work(task));

    // A GPU that passed its check on an earlier day may be full or broken now. So each one that is faster than the CPU
    // is tried in turn, until one works.
    for gpu in timed.into_iter().map_while(|device| device.gpu) {
        match Device::open_for(gpu, host, task) {
            Ok(device) => return Ok(device.because(reason)),
            Err(cause) => passed_over.push(cause.to_string()),
        }
    }
    Ok(cpu.because(reason))
}

fn describe_work(task: Task) -> String {
    match (task.work, task.batch_size(false), task.batch_size(true)) {
        (Work::Reading { .. }, ..) => "read".into(),
        (_, on_cpu, on_gpu) if on_cpu == on_gpu => format!("train in batches of {on_cpu}"),
        (_, on_cpu, on_gpu) => format!("train in batches of {on_cpu}, or of {on_gpu} on a GPU"),
    }
}

/// How many lines a second the CPU gets through.
fn cpu_speed(host: &Host, task: Task) -> Result<f64> {
    let (spec, activity, batch_size) = (task.model.spec(), task.activity(false), task.batch_size(false));
    let key = format!("speed of {:?} ({host}); {spec} in batches of {batch_size}; {activity:?}", processor_name());
    let measure = || timing::lines_per_second(|model| Device::cpu(host).load(model), spec, activity, batch_size);
    host.cache().remember(&key, measure)
}
