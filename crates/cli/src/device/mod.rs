//! The flags that choose a device, and the rows that say what was chosen.

mod ranks;

use std::num::NonZero;

use anyhow::{Context, Result};
use ocrtrain_data::{Line, Scaled};
use ocrtrain_device::{Demand, Device, Host, LayerKernel, Probe, Request, system_fact};
use ocrtrain_model::{Model, Spec};
use ocrtrain_train::{Checkpoint, Evaluation, Recogniser};

use crate::report::{self, field, message};

/// Lines are read many at a time, so for reading, devices are compared on a large batch.
const READING_BATCH: usize = 32;
const MAX_THREADS: i64 = 1024;
/// For a GPU, decoded lines are kept in up to this many bytes, and in no more than this part of the free memory.
const LINE_CACHE_BYTES: u64 = 2 << 30;
const LINE_CACHE_SHARE: u64 = 8;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Device")]
pub struct DeviceArguments {
    /// Where to compute: auto (the fastest that works), cpu, cuda or opencl (the first GPU of that kind that works), one
    /// GPU such as cuda:0, or several together such as opencl:0,1
    #[arg(long, value_name = "D", env = "OCRTRAIN_DEVICE", default_value = "auto")]
    pub device: Request,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", env = "OCRTRAIN_THREADS", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,
    /// Check and time the GPUs again, whatever is known from earlier runs
    #[arg(long)]
    refresh_profile: bool,
}

/// Answers a question about the GPUs for another ocrtrain process
#[derive(clap::Args)]
pub struct ProbeArguments {
    question: String,
}

impl ProbeArguments {
    pub fn run(self) -> Result<()> {
        // A driver may have left a line unfinished.
        report::verbatim(format!("\n{}\n", ocrtrain_device::answer(&self.question)).as_bytes())
    }
}

/// How many this process may use.
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// Starts the threads. GPUs are tried by running this program again.
pub fn start_host(threads: Option<u16>) -> Result<Host> {
    let threads = threads.map_or_else(cores, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().context("cannot start the threads")?;
    let program = std::env::current_exe().unwrap_or_else(|_| "ocrtrain".into());
    Ok(Host::from_environment(threads, Probe::new(program, ["probe"]))?)
}

pub fn evaluate(device: &Device, model: &Model, lines: &[Line]) -> Result<Evaluation> {
    Ok(Recogniser::on(&mut *device.load(model)?, model).evaluate(lines)?)
}

/// Refuses a network whose weights alone are too many to train here. Its alphabet need not be known yet.
pub fn check_weights_fit(spec: &Spec) -> Result<()> {
    Ok(Demand { spec, classes: 1, lanes: 0, line_width: 0 }.check()?)
}

/// Refuses a run on lines like these that cannot fit in memory.
pub fn check_run_fits(run: &Checkpoint, device: &Device, host: &Host, lines: &[Line]) -> Result<()> {
    let spec = run.latest.spec();
    let columns: usize = lines.iter().map(|line| Scaled::width_of(line.size(), spec.height()).unwrap_or(0)).sum();
    let demand = Demand {
        spec,
        classes: run.latest.codec().recoder().outputs(),
        lanes: if device.is_gpu() { 0 } else { host.threads.min(run.recipe.batch_sizes[1]) },
        line_width: columns / lines.len().max(1),
    };
    Ok(demand.check()?)
}

/// How much memory to spend on keeping lines decoded, beyond the trainer's own default.
pub fn line_cache_bytes(device: &Device) -> usize {
    if !device.is_gpu() {
        return 0;
    }
    let number = |file, label| system_fact(file, label)?.trim_end_matches(" kB").parse::<u64>().ok();
    let free = number("/proc/meminfo", "MemAvailable").map(|kilobytes| kilobytes << 10);
    let allowed = number("/sys/fs/cgroup/memory.max", "");
    let limits = free.into_iter().chain(allowed).map(|bytes| bytes / LINE_CACHE_SHARE);
    limits.fold(LINE_CACHE_BYTES, u64::min) as usize
}

/// `cuda:0 (its model, how it computes)`
fn title(device: &Device) -> String {
    format!("{} ({})", device.name, device.description)
}

/// Which device it is and why, its kernels for a network, and each GPU that was passed over.
pub fn rows(device: &Device, spec: &Spec) -> Result<Vec<String>> {
    let reason = device.reason.as_deref().unwrap_or("as requested");
    let mut rows = vec![field("device", format_args!("{}, {reason}", title(device)))];
    rows.extend(detail_rows(device, spec)?);
    Ok(rows)
}

fn detail_rows(device: &Device, spec: &Spec) -> Result<Vec<String>> {
    let mut rows = Vec::new();
    for kernels in device.kernels(spec)?.into_iter().filter(|kernels| !kernels.is_empty()) {
        let chosen: Vec<String> = kernels.iter().map(|kernel| format!("{} {}", kernel.layer, kernel.chosen)).collect();
        rows.push(field("kernels", chosen.join(", ")));
        for LayerKernel { layer, timings, .. } in &kernels {
            for timing in timings {
                if let Err(cause) = &timing.outcome {
                    rows.push(field("passed over", format_args!("the {} kernel for {layer}: {cause}", timing.variant)));
                }
            }
        }
    }
    rows.extend(device.passed_over.iter().map(|cause| field("passed over", cause)));
    Ok(rows)
}

impl DeviceArguments {
    /// Starts the threads.
    pub fn host(&self) -> Result<Host> {
        self.host_with(self.threads)
    }

    fn host_with(&self, threads: Option<u16>) -> Result<Host> {
        let mut host = start_host(threads)?;
        host.refreshes_profile = self.refresh_profile;
        Ok(host)
    }

    /// For a command that turns out to need no network: starts the threads, and says so if a GPU was asked for.
    pub fn without_network(&self) -> Result<()> {
        if self.device.names_a_gpu() || self.refresh_profile {
            message("no GPU is used, as ocrtrain runs no model itself");
        }
        self.host().map(drop)
    }

    /// Opens the device for reading with a model, and says which it is.
    pub fn choose_for_reading(&self, spec: &Spec) -> Result<Device> {
        let device = self.choose(&self.host()?, spec, READING_BATCH)?;
        rows(&device, spec)?.iter().for_each(message);
        Ok(device)
    }

    /// Opens the device for a network. `auto` compares devices at this batch size.
    pub fn choose(&self, host: &Host, spec: &Spec, batch_size: usize) -> Result<Device> {
        Ok(Device::choose(&self.device, host, spec, batch_size)?)
    }
}
