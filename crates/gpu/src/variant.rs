//! The ways in which a GPU can run an LSTM layer, and which layers each is for.

use std::fmt;

use ocrtrain_model::{Axis, Layer, Spec};
use serde::{Deserialize, Serialize};

/// The numbers of units that `lstm_resident.c` is compiled for, in each of its two forms.
pub(crate) const RESIDENT_SIZES: [usize; 3] = [32, 64, 96];
pub(crate) const COLUMN_SIZES: [usize; 2] = [48, 64];
/// The most inputs that the columns kernel takes. It must match `lstm_resident.c`.
const COLUMN_INPUTS: usize = 16;
/// This is the widest layer for which the weights of four units fit in the 48 KiB of shared memory that every CUDA
/// device gives a block.
const MAX_COOPERATIVE_UNITS: usize = 720;

/// One way to run an LSTM layer. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// Any layer on any device. A block takes four sequences, and reads the weights again at every step.
    General,
    /// Up to 96 units. A block takes one sequence, and keeps the weights in its registers.
    Resident,
    /// Up to 64 units along the columns. As `Resident`, for four columns at a time and with their input products.
    Columns,
    /// Any layer along the line. The units are split among blocks, and each step is a launch.
    Stepwise,
    /// As `Stepwise`, with the launches gathered in a CUDA graph.
    Graph,
    /// As `Stepwise`, in one cooperative launch whose blocks keep their weights in shared memory. It needs CUDA.
    Cooperative,
}

impl Variant {
    /// Every variant, with the general one first.
    pub const ALL: &[Self] =
        &[Self::General, Self::Resident, Self::Columns, Self::Stepwise, Self::Graph, Self::Cooperative];

    /// Whether this variant is made for such a layer. A particular device may still be too small for it.
    pub fn suits(self, layer: LstmLayer) -> bool {
        match self {
            Self::General => true,
            Self::Resident => RESIDENT_SIZES.iter().any(|&size| layer.units <= size),
            Self::Columns => {
                layer.along_y && layer.inputs <= COLUMN_INPUTS && COLUMN_SIZES.iter().any(|&size| layer.units <= size)
            }
            Self::Stepwise | Self::Graph => !layer.along_y,
            Self::Cooperative => !layer.along_y && layer.units <= MAX_COOPERATIVE_UNITS,
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::General => "general",
            Self::Resident => "resident",
            Self::Columns => "columns",
            Self::Stepwise => "stepwise",
            Self::Graph => "graph",
            Self::Cooperative => "cooperative",
        })
    }
}

/// All that decides which variant is the fastest for an LSTM layer, apart from the batch size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LstmLayer {
    pub(crate) inputs: usize,
    pub(crate) units: usize,
    /// The number of directions, which is 1 or 2.
    pub(crate) ways: usize,
    pub(crate) along_y: bool,
    pub(crate) summarise: bool,
    /// The height of the layer's input.
    pub(crate) height: usize,
}

impl LstmLayer {
    /// Each LSTM layer of a network, with its name in VGSL.
    pub fn all_in(spec: &Spec) -> Vec<(String, Self)> {
        let mut found = Vec::new();
        let mut height = spec.height();
        let mut depth = 1;
        for &layer in spec.layers() {
            if let Layer::Lstm { units, axis, direction, summarise } = layer {
                let ways = direction.reversals().len();
                let shape = Self { inputs: depth, units, ways, along_y: axis == Axis::Y, summarise, height };
                found.push((layer.to_string(), shape));
            }
            (height, depth) = layer.output((height, depth));
        }
        found
    }
}

/// The variant for each of some layers. Any other layer runs on the general kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tuning(Vec<(LstmLayer, Variant)>);

impl Tuning {
    pub(crate) fn variant_for(&self, layer: LstmLayer) -> Variant {
        match self.0.iter().find(|(known, _)| *known == layer) {
            Some(&(_, variant)) => variant,
            None => Variant::General,
        }
    }
}

impl FromIterator<(LstmLayer, Variant)> for Tuning {
    fn from_iter<I: IntoIterator<Item = (LstmLayer, Variant)>>(choices: I) -> Self {
        Self(choices.into_iter().collect())
    }
}
