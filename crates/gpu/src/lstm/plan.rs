//! Chooses the kernel and the grid with which a variant runs one pass through a layer.

use ocrtrain_nn::Result;

use crate::driver::{Driver, Kernel, Program, WORD};
use crate::variant::{COLUMN_SIZES, LstmLayer, RESIDENT_SIZES, Variant};

/// How many sequences a block works on at once. These must match the kernels.
const GENERAL_GROUP: usize = 4;
const COLUMN_GROUP: usize = 4;
const SPLIT_THREADS: usize = 128;
/// Kernels whose blocks loop over sequences get about this many blocks for each multiprocessor.
const COLUMN_BLOCKS: usize = 8;
const SPLIT_BLOCKS: usize = 4;

/// One launch of the general kernel reads at most this many weights, and takes at most this many turns. Windows resets
/// a GPU whose launch lasts two seconds.
const LAUNCH_WEIGHTS: usize = 1 << 30;
const LAUNCH_TURNS: usize = 128;

/// The general and the split kernels pad the units to a multiple of this.
const UNIT_MULTIPLE: usize = 16;
/// A cooperative block keeps at most this many bytes of weights. With its other arrays, that fits in the 48 KiB of
/// shared memory that every CUDA device gives a block.
const MAX_KEPT_BYTES: usize = 39 << 10;

/// The names of a forward kernel and of its backward kernel.
#[derive(Clone, Copy)]
struct KernelNames {
    forward: &'static str,
    backward: &'static str,
}

const GENERAL: KernelNames = KernelNames { forward: "lstm_general", backward: "lstm_general_backward" };
const STEPWISE: KernelNames = KernelNames { forward: "lstm_stepwise", backward: "lstm_stepwise_backward" };
const COOPERATIVE: KernelNames = KernelNames { forward: "lstm_cooperative", backward: "lstm_cooperative_backward" };
const WIDE: KernelNames = KernelNames { forward: "lstm_wide", backward: "lstm_wide_backward" };
const WIDE_COOPERATIVE: KernelNames =
    KernelNames { forward: "lstm_wide_cooperative", backward: "lstm_wide_cooperative_backward" };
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

/// The work of one block of a split kernel. It must match `lstm_split.c`.
#[derive(Clone, Copy)]
struct SplitBlock {
    units: usize,
    sequences: usize,
}

const NARROW_BLOCK: SplitBlock = SplitBlock { units: 4, sequences: 8 };
const WIDE_BLOCK: SplitBlock = SplitBlock { units: 8, sequences: 16 };

/// How the launches of a pass share out its turns.
#[derive(Clone, Copy)]
pub(crate) enum Turns {
    /// One launch takes them all.
    All,
    /// Each launch takes a range of this many.
    Ranges(usize),
    /// Each has a launch.
    Single,
    /// Each has a launch in a graph.
    Graph,
    /// One cooperative launch takes them all. It keeps the weights of `kept_runs` of 16 units in shared memory.
    Cooperative { kept_runs: usize, shared_bytes: usize },
}

/// How one pass is launched.
pub(crate) struct LaunchPlan {
    pub variant: Variant,
    pub kernel: Kernel,
    pub blocks: usize,
    pub turns: Turns,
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
            Variant::Stepwise => Some(self.split(variant, STEPWISE, NARROW_BLOCK, Turns::Single, driver)),
            Variant::Graph if driver.has_graphs() => {
                Some(self.split(variant, STEPWISE, NARROW_BLOCK, Turns::Graph, driver))
            }
            Variant::Cooperative => self.cooperative(variant, COOPERATIVE, NARROW_BLOCK, driver)?,
            Variant::Wide => {
                let turns = if driver.has_graphs() { Turns::Graph } else { Turns::Single };
                Some(self.split(variant, WIDE, WIDE_BLOCK, turns, driver))
            }
            Variant::WideCooperative => self.cooperative(variant, WIDE_COOPERATIVE, WIDE_BLOCK, driver)?,
            Variant::Graph | Variant::Fused => None,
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
        let blocks = self.layer.ways * groups;
        let padded_units = self.layer.units.next_multiple_of(UNIT_MULTIPLE);
        let weights_in_a_turn = blocks * 4 * padded_units * padded_units;
        LaunchPlan {
            variant: Variant::General,
            kernel: Kernel::essential(self.kernel_name(GENERAL)),
            blocks,
            turns: Turns::Ranges((LAUNCH_WEIGHTS / weights_in_a_turn.max(1)).clamp(1, LAUNCH_TURNS)),
            padded_units,
            slots: groups * GENERAL_GROUP,
        }
    }

    fn resident(self, multiprocessors: usize) -> Option<LaunchPlan> {
        let index = self.smallest_fit(&RESIDENT_SIZES)?;
        let size = RESIDENT_SIZES[index];
        let kernel =
            Kernel { program: Program::Resident(size), name: self.kernel_name(RESIDENT[index]), threads: 4 * size };
        let blocks = self.resident_blocks(self.sequences, multiprocessors);
        Some(LaunchPlan { variant: Variant::Resident, kernel, blocks, turns: Turns::All, padded_units: size, slots: 0 })
    }

    fn columns(self, multiprocessors: usize) -> Option<LaunchPlan> {
        let index = self.smallest_fit(&COLUMN_SIZES)?;
        let size = COLUMN_SIZES[index];
        let kernel =
            Kernel { program: Program::Columns(size), name: self.kernel_name(COLUMNS[index]), threads: 4 * size };
        let blocks = self.resident_blocks(self.sequences.div_ceil(COLUMN_GROUP), multiprocessors);
        Some(LaunchPlan { variant: Variant::Columns, kernel, blocks, turns: Turns::All, padded_units: size, slots: 0 })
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

    /// The blocks of a team, which together compute all units.
    fn team_blocks(self, block: SplitBlock) -> usize {
        self.layer.ways * self.layer.units.next_multiple_of(UNIT_MULTIPLE) / block.units
    }

    /// Plans a kernel whose units are split among blocks, with as many teams as fill the device.
    fn split(
        self,
        variant: Variant,
        names: KernelNames,
        block: SplitBlock,
        turns: Turns,
        driver: &impl Driver,
    ) -> LaunchPlan {
        let teams_to_fill = (SPLIT_BLOCKS * driver.multiprocessors()).div_ceil(self.team_blocks(block));
        LaunchPlan {
            variant,
            kernel: Kernel { program: Program::Split, name: self.kernel_name(names), threads: SPLIT_THREADS },
            blocks: self.sequences.div_ceil(block.sequences).min(teams_to_fill) * self.team_blocks(block),
            turns,
            padded_units: self.layer.units.next_multiple_of(UNIT_MULTIPLE),
            slots: self.sequences,
        }
    }

    /// Plans a cooperative launch. It keeps as many weights in shared memory as still let a whole team run at once.
    fn cooperative(
        self,
        variant: Variant,
        names: KernelNames,
        block: SplitBlock,
        driver: &mut impl Driver,
    ) -> Result<Option<LaunchPlan>> {
        let plan = self.split(variant, names, block, Turns::All, driver);
        let team_blocks = self.team_blocks(block);
        let run_bytes = block.units * 4 * UNIT_MULTIPLE * WORD;
        let most_runs = (plan.padded_units / UNIT_MULTIPLE).min(MAX_KEPT_BYTES / run_bytes);
        for kept_runs in (0..=most_runs).rev() {
            let shared_bytes = kept_runs * run_bytes;
            let teams = driver.cooperative_blocks(plan.kernel, shared_bytes)? / team_blocks;
            if teams > 0 {
                let turns = Turns::Cooperative { kept_runs, shared_bytes };
                return Ok(Some(LaunchPlan { blocks: plan.blocks.min(teams * team_blocks), turns, ..plan }));
            }
        }
        Ok(None)
    }
}
