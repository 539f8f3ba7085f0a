//! The kernels in `kernels/`, and the programs that OpenCL compiles them in. CUDA has all of them in one module.

/// The text of some files of `kernels/`.
macro_rules! sources {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../kernels/", $name, ".c"))),*) };
}

/// What every program builds on.
const SHARED: &str = sources!("portable", "common", "lstm", "windows");
const ESSENTIAL: &str = sources!(
    "convolution",
    "ctc",
    "elementwise",
    "lstm_general",
    "lstm_pack",
    "matmul",
    "noise",
    "optimiser",
    "orthogonalise",
    "stem",
    "tiles"
);
const RESIDENT: &str = sources!("lstm_resident");
const SPLIT: &str = sources!("lstm_split");
const FUSED: &str = sources!("convolution_fused");

/// The threads in a block of most kernels. It must match `common.c`.
pub(crate) const THREADS: usize = 256;

/// A set of kernels that are compiled together. Each optional variant has a program of its own, so it is compiled
/// only if it is wanted, and a compiler that fails on it can still compile the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Program {
    /// All that any network needs.
    Essential,
    /// The resident LSTM for this many units.
    Resident(usize),
    /// The LSTM of columns for this many units.
    Columns(usize),
    /// The LSTM whose units are split among blocks.
    Split,
    /// The convolution that reads its windows in place.
    Fused,
}

impl Program {
    /// The program's source, which is OpenCL C 1.2.
    pub fn source(self) -> String {
        match self {
            Self::Essential => format!("{SHARED}{ESSENTIAL}"),
            Self::Resident(size) => format!("{SHARED}{RESIDENT}RESIDENT({size})\n"),
            Self::Columns(size) => format!("{SHARED}{RESIDENT}COLUMNS({size})\n"),
            Self::Split => format!("{SHARED}{SPLIT}"),
            Self::Fused => format!("{SHARED}{FUSED}"),
        }
    }
}

/// A checksum that changes with the source of any kernel.
pub fn fingerprint() -> u32 {
    crc32fast::hash([SHARED, ESSENTIAL, RESIDENT, SPLIT, FUSED].concat().as_bytes())
}

/// One kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The program that has this kernel.
    pub program: Program,
    /// The kernel's name in that program.
    pub name: &'static str,
    /// The threads in each of its blocks.
    pub threads: usize,
}

impl Kernel {
    /// A kernel of the essential program, with blocks of the usual size.
    pub(crate) const fn essential(name: &'static str) -> Self {
        Self { program: Program::Essential, name, threads: THREADS }
    }
}
