//! The CPU, and the settings that apply to every device.

use std::path::PathBuf;
use std::{env, fmt};

use ocrtrain_cpu::InstructionSet;
use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;

use crate::cache::{Cache, cache_folder};
use crate::error::device_error;
use crate::hardware::Processor;
use crate::probe::Probe;

const SIMD_VARIABLE: &str = "OCRTRAIN_SIMD";
pub(crate) const LSTM_VARIABLE: &str = "OCRTRAIN_LSTM";
pub(crate) const MATMUL_VARIABLE: &str = "OCRTRAIN_MATMUL";

/// The user's choice of what multiplies matrices on a GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum MatmulSetting {
    /// The vendor's library if one works, and otherwise our own kernel.
    Auto,
    BuiltIn,
    /// The vendor's library, with TF32 in backward passes.
    Tf32,
}

/// This machine, with the settings by which a run uses it. `Display` describes the CPU's threads and instructions.
#[derive(Clone)]
pub struct Host {
    /// The vector instructions that the CPU's kernels use.
    pub instructions: InstructionSet,
    /// How many lanes the CPU has. They run on the current rayon pool.
    pub threads: usize,
    /// Whether to check and time the GPUs again, whatever is known from earlier runs.
    pub refreshes_profile: bool,
    pub(crate) probe: Probe,
    /// The folder for the profile and for compiled programs.
    pub(crate) cache_folder: Option<PathBuf>,
    pub(crate) matmul: MatmulSetting,
    /// The variant to use wherever it fits, in place of the fastest.
    pub(crate) pinned_variant: Option<Variant>,
}

impl Host {
    /// Describes this machine, and reads the `OCRTRAIN_` variables that concern devices. It starts no threads.
    pub fn from_environment(threads: usize, probe: Probe) -> Result<Self> {
        Ok(Self {
            instructions: read_instructions()?,
            threads: threads.max(1),
            refreshes_profile: false,
            probe,
            cache_folder: cache_folder(),
            matmul: read_matmul()?,
            pinned_variant: read_variant()?,
        })
    }

    pub(crate) fn processor(&self) -> Processor {
        Processor { instructions: self.instructions, threads: self.threads }
    }

    pub(crate) fn cache(&self) -> Cache {
        Cache::new(self.cache_folder.clone(), self.refreshes_profile)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let plural = if self.threads == 1 { "" } else { "s" };
        write!(out, "{} thread{plural}, {}", self.threads, self.instructions)
    }
}

fn read_instructions() -> Result<InstructionSet> {
    let available = InstructionSet::available();
    let wanted = read_variable(SIMD_VARIABLE);
    if wanted.is_empty() {
        // The fastest set comes first, and the portable one is always there.
        return Ok(available[0]);
    }
    find_by_name(&available, &wanted).ok_or_else(|| {
        device_error(format!("{SIMD_VARIABLE} is {wanted}, but this processor has {}", list_names(&available)))
    })
}

fn read_matmul() -> Result<MatmulSetting> {
    match read_variable(MATMUL_VARIABLE).as_str() {
        "" | "auto" => Ok(MatmulSetting::Auto),
        "builtin" => Ok(MatmulSetting::BuiltIn),
        "tf32" => Ok(MatmulSetting::Tf32),
        other => Err(device_error(format!("{MATMUL_VARIABLE} is {other}, but it must be auto or builtin or tf32"))),
    }
}

fn read_variant() -> Result<Option<Variant>> {
    let wanted = read_variable(LSTM_VARIABLE);
    if wanted.is_empty() || wanted == "auto" {
        return Ok(None);
    }
    match find_by_name(Variant::ALL, &wanted) {
        Some(variant) => Ok(Some(variant)),
        None => {
            let names = list_names(Variant::ALL);
            Err(device_error(format!("{LSTM_VARIABLE} is {wanted}, but it must be auto or one of {names}")))
        }
    }
}

/// The value of a variable, trimmed and in lower case. It is empty if the variable is not set.
fn read_variable(variable: &str) -> String {
    env::var_os(variable).unwrap_or_default().to_string_lossy().trim().to_lowercase()
}

fn find_by_name<T: Copy + fmt::Display>(choices: &[T], name: &str) -> Option<T> {
    choices.iter().copied().find(|choice| choice.to_string() == name)
}

fn list_names<T: fmt::Display>(choices: &[T]) -> String {
    choices.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}
