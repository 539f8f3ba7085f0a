//! The processor, and the settings that apply to every device.

use std::path::PathBuf;
use std::{env, fmt};

use ocrtrain_cpu::InstructionSet;
use ocrtrain_gpu::Variant;
use ocrtrain_nn::Result;

use crate::failure;
use crate::probe::Probe;

const SIMD_VARIABLE: &str = "OCRTRAIN_SIMD";
const LSTM_VARIABLE: &str = "OCRTRAIN_LSTM";
pub(crate) const MATMUL_VARIABLE: &str = "OCRTRAIN_MATMUL";

/// What may multiply matrices on a GPU.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Matmul {
    /// The vendor's library if one works, and otherwise our own kernel.
    Auto,
    BuiltIn,
    /// The vendor's library, with TF32 in backward passes.
    Tf32,
}

/// This machine, as a run is to use it. `Display` describes the processor's part.
#[derive(Clone)]
#[non_exhaustive]
pub struct Host {
    /// What the CPU's kernels use.
    pub instructions: InstructionSet,
    /// How many lanes the CPU has. They run on the current rayon pool.
    pub threads: usize,
    /// Whether to check and time the GPUs again, whatever is known from earlier runs.
    pub refreshes_profile: bool,
    pub(crate) probe: Probe,
    /// The folder for the profile and for compiled programs.
    pub(crate) cache: Option<PathBuf>,
    pub(crate) matmul: Matmul,
    /// The LSTM variant to use wherever it fits, in place of the fastest.
    pub(crate) variant: Option<Variant>,
}

impl Host {
    /// Reads the `OCRTRAIN_` variables that concern devices.
    pub fn from_environment(threads: usize, probe: Probe) -> Result<Self> {
        let sets = InstructionSet::available();
        let instructions = chosen(SIMD_VARIABLE, &sets, "this processor has")?.or(sets.first().copied());
        let matmul = match setting(MATMUL_VARIABLE).as_str() {
            "" | "auto" => Matmul::Auto,
            "builtin" => Matmul::BuiltIn,
            "tf32" => Matmul::Tf32,
            other => {
                return Err(failure(format!("{MATMUL_VARIABLE} is {other}, but it must be auto or builtin or tf32")));
            }
        };
        let is_auto = setting(LSTM_VARIABLE) == "auto";
        Ok(Self {
            instructions: instructions.ok_or_else(|| failure("this processor has no instruction set that we know"))?,
            threads: threads.max(1),
            refreshes_profile: false,
            probe,
            cache: cache_folder(),
            matmul,
            variant: if is_auto { None } else { chosen(LSTM_VARIABLE, Variant::ALL, "it must be auto or one of")? },
        })
    }
}

impl fmt::Display for Host {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let plural = if self.threads == 1 { "" } else { "s" };
        write!(out, "{} thread{plural}, {}", self.threads, self.instructions)
    }
}

fn setting(variable: &str) -> String {
    env::var_os(variable).unwrap_or_default().to_string_lossy().trim().to_lowercase()
}

/// The choice that a variable names, if it is set. An error lists the choices after `lead`.
fn chosen<T: Copy + fmt::Display>(variable: &str, choices: &[T], lead: &str) -> Result<Option<T>> {
    let wanted = setting(variable);
    let names: Vec<String> = choices.iter().map(T::to_string).collect();
    match names.iter().position(|name| *name == wanted) {
        Some(index) => Ok(Some(choices[index])),
        None if wanted.is_empty() => Ok(None),
        None => Err(failure(format!("{variable} is {wanted}, but {lead} {}", names.join(", ")))),
    }
}

pub(crate) fn cache_folder() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let usual =
        variable("XDG_CACHE_HOME").or(variable("LOCALAPPDATA")).or(env::home_dir().map(|home| home.join(".cache")));
    variable("OCRTRAIN_CACHE").or(usual.map(|folder| folder.join("ocrtrain")))
}

/// The rest of the first row of a system file, such as `/proc/meminfo`, that starts with `label`.
pub fn system_fact(file: &str, label: &str) -> Option<String> {
    let text = std::fs::read_to_string(file).ok()?;
    text.lines().find_map(|row| Some(row.strip_prefix(label)?.trim_start_matches([' ', '\t', ':']).to_owned()))
}

pub(crate) fn processor_name() -> Option<String> {
    system_fact("/proc/cpuinfo", "model name")
}
