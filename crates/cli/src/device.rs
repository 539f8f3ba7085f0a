//! The choice of where to compute.

use std::{fmt, num::NonZero, str::FromStr};

use anyhow::{Context, Result, bail};
use ocrtrain_cpu::{Cpu, InstructionSet};

const SIMD_VARIABLE: &str = "OCRTRAIN_SIMD";
const MAX_THREADS: i64 = 1024;

#[derive(Clone)]
enum Request {
    Auto,
    Cpu,
    Cuda(String),
}

impl FromStr for Request {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "auto" | "" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            name if name == "cuda" || name.starts_with("cuda:") => Ok(Self::Cuda(text.into())),
            _ => Err("expected auto or cpu"),
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Device")]
pub struct DeviceArguments {
    /// Where to compute: auto or cpu
    #[arg(long, value_name = "D", env = "OCRTRAIN_DEVICE", default_value = "auto")]
    device: Request,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    threads: Option<u16>,
}

/// A device that is ready to work. `Display` says which it is and why.
pub struct Device {
    pub instructions: InstructionSet,
    pub threads: usize,
    reason: &'static str,
}

impl DeviceArguments {
    /// Resolves the flags and starts the threads. A named device never falls back to another.
    pub fn open(&self) -> Result<Device> {
        let reason = match &self.device {
            Request::Auto => "chosen by auto as the only kind supported",
            Request::Cpu => "as requested",
            Request::Cuda(name) => {
                bail!("cannot use the device {name}: this release has no CUDA backend; use --device cpu")
            }
        };
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self.threads.map_or(cores, usize::from);
        rayon::ThreadPoolBuilder::new().num_threads(threads).build_global().context("cannot start the threads")?;
        Ok(Device { instructions: instruction_set()?, threads, reason })
    }
}

fn instruction_set() -> Result<InstructionSet> {
    let available = InstructionSet::available();
    let Some(wanted) = std::env::var_os(SIMD_VARIABLE).filter(|wanted| !wanted.is_empty()) else {
        return Ok(available[0]);
    };
    available.iter().copied().find(|set| wanted.eq_ignore_ascii_case(set.to_string())).with_context(|| {
        let names: Vec<String> = available.iter().map(InstructionSet::to_string).collect();
        format!("{SIMD_VARIABLE} is {}, but this processor has {}", wanted.display(), names.join(", "))
    })
}

impl Device {
    /// As `--device` spells it.
    pub fn name(&self) -> &'static str {
        "cpu"
    }

    pub fn lanes(&self) -> Vec<Cpu> {
        Cpu::lanes(self.instructions, self.threads)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let threads = crate::report::count(self.threads, "thread");
        write!(out, "{} ({threads}, {}), {}", self.name(), self.instructions, self.reason)
    }
}
