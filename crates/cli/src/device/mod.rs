//! The choice of where to compute. A named device never falls back, and `auto` always says what it chose and why.

mod cache;
pub mod checks;
mod chooser;
pub mod probe;
mod ranks;
pub mod request;
pub mod survey;
pub mod timing;

use std::{fmt, num::NonZero};

use anyhow::{Context, Result, anyhow, bail};
use ocrtrain_cpu::{Cpu, InstructionSet};
use ocrtrain_cuda::{Cuda, Gpu, Matmul};
use ocrtrain_data::Line;
use ocrtrain_model::{Model, Spec};
use ocrtrain_nn::Network;
use ocrtrain_train::{Evaluation, Recogniser};

use crate::report::{count, field, message};
use chooser::Chooser;
use request::{Request, spell};
use survey::Survey;

const SIMD_VARIABLE: &str = "OCRTRAIN_SIMD";
const MATMUL_VARIABLE: &str = "OCRTRAIN_MATMUL";
/// Lines are read many at a time, so for reading, devices are compared on a large batch.
pub const READING_BATCH: usize = 32;
const MAX_THREADS: i64 = 1024;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Device")]
pub struct DeviceArguments {
    /// Where to compute: auto (the fastest that works), cpu, cuda (the first GPU that works), cuda:N, or cuda:N,M
    /// together
    #[arg(long, value_name = "D", env = "OCRTRAIN_DEVICE", default_value = "auto")]
    pub device: Request,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,
    /// Check and time the GPUs again, whatever is known from earlier runs
    #[arg(long)]
    pub refresh_profile: bool,
}

/// The processor, and the settings that come from the environment. `Display` describes the processor's part.
pub struct Host {
    pub instructions: InstructionSet,
    pub threads: usize,
    pub matmul: Matmul,
}

/// How many this process may use.
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

impl Host {
    /// Starts the threads.
    pub fn new(threads: Option<u16>) -> Result<Self> {
        let threads = threads.map_or_else(cores, usize::from);
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().context("cannot start the threads")?;
        let variable = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().to_lowercase();
        let (available, wanted) = (InstructionSet::available(), variable(SIMD_VARIABLE));
        let instructions =
            available.iter().copied().find(|set| wanted.is_empty() || wanted == set.to_string()).with_context(
                || {
                    let names: Vec<String> = available.iter().map(InstructionSet::to_string).collect();
                    format!("{SIMD_VARIABLE} is {wanted}, but this processor has {}", names.join(", "))
                },
            )?;
        let matmul = match variable(MATMUL_VARIABLE).as_str() {
            "" | "auto" => Matmul::Auto,
            "builtin" => Matmul::BuiltIn,
            other => bail!("{MATMUL_VARIABLE} is {other}, but it must be auto or builtin"),
        };
        Ok(Self { instructions, threads, matmul })
    }

    pub fn lanes(&self) -> Vec<Cpu> {
        Cpu::lanes(self.instructions, self.threads)
    }

    pub fn may_use_cublas(&self) -> bool {
        self.matmul == Matmul::Auto
    }

    pub fn gpu_lanes(&self, gpus: &[usize]) -> Result<Vec<Cuda>> {
        let open =
            |&gpu: &usize| Gpu::open(gpu).and_then(|opened| opened.lane(self.matmul)).with_context(|| spell(&[gpu]));
        gpus.iter().map(open).collect()
    }

    /// New lanes on a device that has been chosen, by its [`Device::name`].
    pub fn reopen(&self, name: &str) -> Result<Lanes> {
        Ok(match name.parse() {
            Ok(Request::Gpus(gpus)) => Lanes::Cuda(self.gpu_lanes(&gpus)?),
            _ => Lanes::Cpu(self.lanes()),
        })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}, {}", count(self.threads, "thread"), self.instructions)
    }
}

pub enum Lanes {
    Cpu(Vec<Cpu>),
    Cuda(Vec<Cuda>),
}

/// `with_lanes!(device.lanes, |lanes| body)` runs `body`, which is generic over the kind of lane.
macro_rules! with_lanes {
    ($lanes:expr, |$name:ident| $body:expr) => {
        match $lanes {
            $crate::device::Lanes::Cpu($name) => $body,
            $crate::device::Lanes::Cuda($name) => $body,
        }
    };
}
pub(crate) use with_lanes;

impl Lanes {
    pub fn evaluate(self, model: &Model, lines: &[Line]) -> Result<Evaluation> {
        Ok(with_lanes!(self, |lanes| Recogniser::new(&mut Network::new(model, lanes)?, model).evaluate(lines))?)
    }
}

/// A device that is ready to work.
pub struct Device {
    /// As `--device` spells it.
    pub name: String,
    pub lanes: Lanes,
    /// Which device it is and why, and each GPU that was passed over.
    pub rows: Vec<String>,
}

impl Device {
    fn cpu(host: &Host, reason: &str) -> Self {
        Self {
            name: "cpu".into(),
            lanes: Lanes::Cpu(host.lanes()),
            rows: vec![field("device", format_args!("cpu ({host}), {reason}"))],
        }
    }
}

impl DeviceArguments {
    pub fn host(&self) -> Result<Host> {
        Host::new(self.threads)
    }

    /// For a command that turns out to need no network: starts the threads, and says so if a GPU was asked for.
    pub fn without_network(&self) -> Result<()> {
        if !matches!(self.device, Request::Auto | Request::Cpu) || self.refresh_profile {
            message("no GPU is used, as ocrtrain runs no model itself");
        }
        self.host().map(drop)
    }

    /// Opens the device for reading with a model, and says which it is.
    pub fn choose_for_reading(&self, spec: &Spec) -> Result<Lanes> {
        let device = self.choose(&self.host()?, spec, READING_BATCH)?;
        device.rows.iter().for_each(message);
        Ok(device.lanes)
    }

    /// Opens the device for a network. `auto` compares devices at this batch size.
    pub fn choose(&self, host: &Host, spec: &Spec, batch_size: usize) -> Result<Device> {
        let survey = match &self.device {
            Request::Cpu => return Ok(Device::cpu(host, "as requested")),
            request => match Survey::take(self.refresh_profile) {
                Ok(survey) => survey,
                Err(cause) if *request == Request::Auto => {
                    return Ok(Device::cpu(host, &format!("chosen by auto, as {cause}")));
                }
                Err(cause) => return Err(cause.context("cannot use CUDA")),
            },
        };
        let mut chooser = Chooser { host, survey, passed_over: Vec::new() };
        let mut device = match &self.device {
            Request::Gpus(gpus) => {
                chooser.open(gpus, "as requested").map_err(|cause| anyhow!("cannot use {cause:#}"))?
            }
            Request::AnyGpu => chooser.first_that_works()?,
            _ => chooser.fastest(spec, batch_size)?,
        };
        device.rows.extend(chooser.passed_over.iter().map(|cause| field("passed over", cause)));
        Ok(device)
    }
}
