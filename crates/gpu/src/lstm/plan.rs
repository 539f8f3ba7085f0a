//! Chooses the kernel and the grid with which a variant runs one pass through a layer.

use ocrtrain_nn::Result;

use crate::driver::{Driver, Kernel, Program, WORD};
use crate::variant::{COLUMN_SIZES, LstmLayer, RESIDENT_SIZES, Variant};

/// How many sequences a block works on at once. These must match the kernels.
const GENERAL_GROUP: usize = 4;
const COLUMN_GROUP: usize = 4;
const SPLIT_GROUP: usize = 8;
const SPLIT_THREADS: usize = 128;
/// Kernels whose blocks loop over sequences get about this many blocks for each multiprocessor.
const COLUMN_BLOCKS: usize = 8;
const SPLIT_BLOCKS: usize = 4;

/// The general and the split kernels pad the units to a multiple of this.
const UNIT_MULTIPLE: usize = 16;

/// The names of a forward kernel and of its backward kernel.
#[derive(Clone, Copy)]
struct KernelNames {
    forward: &'static str,
    backward: &'static str,
}

const GENERAL: KernelNames = KernelNames { forward: "lstm_general", backward: "lstm_general_backward" };
const STEPWISE: KernelNames = KernelNames { forward: "lstm_stepwise", backward: "lstm_stepwise_backward" };
const COOPERATIVE: KernelNames = KernelNames { forward: "lstm_cooperative", backward: "lstm_cooperative_backward" };
/// The kernels for each of [`RESIDENT_SIZES`].
const RESIDENT: [KernelNames; 3] = [
    KernelNames { forward: "lstm_resident_32", backward: "lstm_resident_32_backward" },
    KernelNames { forward: "lstm_resident_64", backward: "lstm_resident_64_backward" },
    KernelNames { forward: "lstm_resident_96", backward: "lstm_resident_96_backward" },
];
/// The kernels for each of [`COLUMN_SIZES`].
const COLUMNS: [KernelNames; 2] = [
    KernelNames { forward: "lstm_columns_48", backward: "lstm_columns_48_backward" },
    KernelNames { forward: "lstm_columns_64", backward: "lstm_columns_64_backward" },
];

/// The forward or the backward pass through a layer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sweep {
    Forward,
    Backward,
}

/// How one pass is launched.
pub(crate) struct LaunchPlan {
    pub variant: Variant,
    pub kernel: Kernel,
    pub blocks: usize,
    /// The units, with the padding that the kernel expects.
    pub padded_units: usize,
    /// How many sequences need scratch memory.
    pub slots: usize,
}

/// One pass through a layer, for which a plan is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Task {
    pub layer: LstmLayer,
    pub sweep: Sweep,
    pub sequences: usize,
}

impl Task {
    /// Returns `None` if the variant does not suit the layer or does not fit the device.
    pub fn plan(self, variant: Variant, driver: &mut impl Driver) -> Result<Option<LaunchPlan>> {
        if !variant.suits(self.layer) {
            return Ok(None);
        }
        let plan = match variant {
            Variant::General => return Ok(Some(self.general())),
            Variant::Resident => self.resident(driver.multiprocessors()),
            Variant::Columns => self.columns(driver.multiprocessors()),
            Variant::Graph if !driver.has_graphs() => None,
            Variant::Stepwise | Variant::Graph | Variant::Cooperative => self.split(variant, driver)?,
        };
        match plan {
            Some(plan) if driver.fits(plan.kernel)? => Ok(Some(plan)),
            _ => Ok(None),
        }
    }

    fn kernel_name(self, names: KernelNames) -> &'static str {
        match self.sweep {
            Sweep::Forward => names.forward,
            Sweep::Backward => names.backward,
        }
    }

    pub fn general(self) -> LaunchPlan {
        let groups = self.sequences.div_ceil(GENERAL_GROUP);
        LaunchPlan {
            variant: Variant::General,
            kernel: Kernel::essential(self.kernel_name(GENERAL)),
            blocks: self.layer.ways * groups,
            padded_units: self.layer.units.next_multiple_of(UNIT_MULTIPLE),
            slots: groups * GENERAL_GROUP,
        }
    }

    fn resident(self, multiprocessors: usize) -> Option<LaunchPlan> {
        let index = self.smallest_fit(&RESIDENT_SIZES)?;
        let size = RESIDENT_SIZES[index];
        let kernel =
            Kernel { program: Program::Resident(size), name: self.kernel_name(RESIDENT[index]), threads: 4 * size };
        let blocks = self.resident_blocks(self.sequences, multiprocessors);
        Some(LaunchPlan { variant: Variant::Resident, kernel, blocks, padded_units: size, slots: 0 })
    }

    fn columns(self, multiprocessors: usize) -> Option<LaunchPlan> {
        let index = self.smallest_fit(&COLUMN_SIZES)?;
        let size = COLUMN_SIZES[index];
        let kernel =
            Kernel { program: Program::Columns(size), name: self.kernel_name(COLUMNS[index]), threads: 4 * size };
        let blocks = self.resident_blocks(self.sequences.div_ceil(COLUMN_GROUP), multiprocessors);
        Some(LaunchPlan { variant: Variant::Columns, kernel, blocks, padded_units: size, slots: 0 })
    }

    /// The index of the smallest of some ascending sizes that holds the layer's units.
    fn smallest_fit(self, sizes: &[usize]) -> Option<usize> {
        sizes.iter().position(|&size| self.layer.units <= size)
    }

    /// The blocks for this many groups of sequences, in a kernel that keeps its weights in registers.
    fn resident_blocks(self, mut groups: usize, multiprocessors: usize) -> usize {
        if self.layer.along_y {
            // Columns are short, so a block takes many of them for each time that it loads the weights.
            groups = groups.min(COLUMN_BLOCKS * multiprocessors);
        }
        self.layer.ways * groups
    }

    /// Plans a kernel in which each block computes four units. A team is the blocks that together compute all units.
    fn split(self, variant: Variant, driver: &mut impl Driver) -> Result<Option<LaunchPlan>> {
        let names = if variant == Variant::Cooperative { COOPERATIVE } else { STEPWISE };
        let kernel = Kernel { program: Program::Split, name: self.kernel_name(names), threads: SPLIT_THREADS };
        let padded_units = self.layer.units.next_multiple_of(UNIT_MULTIPLE);
        let team_blocks = self.layer.ways * padded_units / 4;
        let teams_to_fill = (SPLIT_BLOCKS * driver.multiprocessors()).div_ceil(team_blocks);
        let mut teams = self.sequences.div_ceil(SPLIT_GROUP).min(teams_to_fill);
        if variant == Variant::Cooperative {
            let most_teams = driver.cooperative_blocks(kernel, cooperative_shared_bytes(padded_units))? / team_blocks;
            if most_teams == 0 {
                return Ok(None);
            }
            teams = teams.min(most_teams);
        }
        Ok(Some(LaunchPlan { variant, kernel, blocks: teams * team_blocks, padded_units, slots: self.sequences }))
    }
}

/// The shared memory of a cooperative block, which holds the recurrent weights of its four units for all four gates.
pub(crate) fn cooperative_shared_bytes(padded_units: usize) -> usize {
    4 * 4 * padded_units * WORD
}
