//! The kernel and the grid with which a variant runs one pass.

use ocrtrain_nn::Result;

use super::variant::{COLUMN_SIZES, LstmLayer, RESIDENT_SIZES, Variant};
use crate::driver::{Driver, Kernel, Program, WORD};

/// The sequences that a block works on at once, as in the kernels.
const GENERAL_GROUP: usize = 4;
const COLUMN_GROUP: usize = 4;
const SPLIT_GROUP: usize = 8;
const SPLIT_THREADS: usize = 128;
/// Kernels whose blocks loop over sequences get about this many blocks for each multiprocessor.
const COLUMN_BLOCKS: usize = 8;
const SPLIT_BLOCKS: usize = 4;

/// The forward and the backward kernel for each of [`RESIDENT_SIZES`], and for each of [`COLUMN_SIZES`].
const RESIDENT_NAMES: [[&str; 2]; 3] = [
    ["lstm_resident_32", "lstm_resident_32_backward"],
    ["lstm_resident_64", "lstm_resident_64_backward"],
    ["lstm_resident_96", "lstm_resident_96_backward"],
];
const COLUMN_NAMES: [[&str; 2]; 2] =
    [["lstm_columns_48", "lstm_columns_48_backward"], ["lstm_columns_64", "lstm_columns_64_backward"]];

/// Which pass through a layer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sweep {
    Forward,
    Backward,
}

pub(crate) struct Plan {
    pub variant: Variant,
    pub kernel: Kernel,
    pub blocks: usize,
    /// The units, with the padding that the kernel expects.
    pub padded: usize,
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
    pub fn plan(self, variant: Variant, driver: &mut impl Driver) -> Result<Option<Plan>> {
        if !variant.suits(self.layer) {
            return Ok(None);
        }
        let plan = match variant {
            Variant::General => return Ok(Some(self.general())),
            Variant::Resident | Variant::Columns => self.resident(variant, driver.multiprocessors()),
            Variant::Graph if !driver.has_graphs() => None,
            Variant::Stepwise | Variant::Graph | Variant::Cooperative => self.split(variant, driver)?,
        };
        match plan {
            Some(plan) if driver.fits(plan.kernel)? => Ok(Some(plan)),
            _ => Ok(None),
        }
    }

    fn name(self, [forward, backward]: [&'static str; 2]) -> &'static str {
        if self.sweep == Sweep::Forward { forward } else { backward }
    }

    pub fn general(self) -> Plan {
        let groups = self.sequences.div_ceil(GENERAL_GROUP);
        Plan {
            variant: Variant::General,
            kernel: Kernel::essential(self.name(["lstm_general", "lstm_general_backward"])),
            blocks: self.layer.ways * groups,
            padded: self.layer.units.next_multiple_of(16),
            slots: groups * GENERAL_GROUP,
        }
    }

    fn resident(self, variant: Variant, multiprocessors: usize) -> Option<Plan> {
        let smallest = |sizes: &[usize], names: &[[&'static str; 2]]| {
            let index = sizes.iter().position(|&size| self.layer.units <= size)?;
            Some((sizes[index], self.name(names[index])))
        };
        let (size, name, program, mut groups) = if variant == Variant::Columns {
            let (size, name) = smallest(&COLUMN_SIZES, &COLUMN_NAMES)?;
            (size, name, Program::Columns(size), self.sequences.div_ceil(COLUMN_GROUP))
        } else {
            let (size, name) = smallest(&RESIDENT_SIZES, &RESIDENT_NAMES)?;
            (size, name, Program::Resident(size), self.sequences)
        };
        if self.layer.along_y {
            // Columns are short, so a block takes many for each time that it loads the weights.
            groups = groups.min(COLUMN_BLOCKS * multiprocessors);
        }
        let kernel = Kernel { program, name, threads: 4 * size };
        Some(Plan { variant, kernel, blocks: self.layer.ways * groups, padded: size, slots: 0 })
    }

    fn split(self, variant: Variant, driver: &mut impl Driver) -> Result<Option<Plan>> {
        let names = match variant {
            Variant::Cooperative => ["lstm_cooperative", "lstm_cooperative_backward"],
            _ => ["lstm_stepwise", "lstm_stepwise_backward"],
        };
        let kernel = Kernel { program: Program::Split, name: self.name(names), threads: SPLIT_THREADS };
        let padded = self.layer.units.next_multiple_of(16);
        let team_blocks = self.layer.ways * padded / 4;
        let teams_to_fill = (SPLIT_BLOCKS * driver.multiprocessors()).div_ceil(team_blocks);
        let mut teams = self.sequences.div_ceil(SPLIT_GROUP).min(teams_to_fill);
        if variant == Variant::Cooperative {
            match driver.cooperative_blocks(kernel, quad_bytes(padded))? / team_blocks {
                0 => return Ok(None),
                most => teams = teams.min(most),
            }
        }
        Ok(Some(Plan { variant, kernel, blocks: teams * team_blocks, padded, slots: self.sequences }))
    }
}

/// The recurrent weights of four units, for all four gates.
pub(crate) fn quad_bytes(padded: usize) -> usize {
    16 * padded * WORD
}
