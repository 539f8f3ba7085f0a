//! The kernels in `kernels/`, and the programs that OpenCL compiles them in. CUDA has all of them in one module.

const PORTABLE: &str = include_str!("../kernels/portable.c");
const COMMON: &str = include_str!("../kernels/common.c");
const CTC: &str = include_str!("../kernels/ctc.c");
const ELEMENTWISE: &str = include_str!("../kernels/elementwise.c");
const LSTM: &str = include_str!("../kernels/lstm.c");
const LSTM_GENERAL: &str = include_str!("../kernels/lstm_general.c");
const LSTM_PACK: &str = include_str!("../kernels/lstm_pack.c");
const LSTM_RESIDENT: &str = include_str!("../kernels/lstm_resident.c");
const LSTM_SPLIT: &str = include_str!("../kernels/lstm_split.c");
const MATMUL: &str = include_str!("../kernels/matmul.c");
const OPTIMISER: &str = include_str!("../kernels/optimiser.c");
const ORTHOGONALISE: &str = include_str!("../kernels/orthogonalise.c");
const WINDOWS: &str = include_str!("../kernels/windows.c");

/// The threads in a block of most kernels. It must match `common.c`.
pub(crate) const THREADS: usize = 256;

/// A set of kernels that are compiled together. Each optional LSTM variant has a program of its own, so it is compiled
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
}

impl Program {
    /// The program's source, which is OpenCL C 1.2.
    pub fn source(self) -> String {
        let own = match self {
            Self::Essential => {
                [CTC, ELEMENTWISE, LSTM_GENERAL, LSTM_PACK, MATMUL, OPTIMISER, ORTHOGONALISE, WINDOWS].concat()
            }
            Self::Resident(size) => format!("{LSTM_RESIDENT}RESIDENT({size})\n"),
            Self::Columns(size) => format!("{LSTM_RESIDENT}COLUMNS({size})\n"),
            Self::Split => LSTM_SPLIT.into(),
        };
        [PORTABLE, COMMON, LSTM, &own].concat()
    }
}

/// A checksum that changes with the source of any kernel.
pub fn fingerprint() -> u32 {
    crc32fast::hash([&Program::Essential.source(), LSTM_RESIDENT, LSTM_SPLIT].concat().as_bytes())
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
