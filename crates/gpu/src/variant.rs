//! The ways in which a GPU can run a layer, and which layers each is for.

use std::fmt;

use ocrtrain_model::{Axis, Layer, Size, Spec};
use ocrtrain_nn::PlannedConvolution;
use ocrtrain_nn::kernels::Convolution;
use serde::{Deserialize, Serialize};

/// The numbers of units that `lstm_resident.c` is compiled for, in each of its two forms.
pub(crate) const RESIDENT_SIZES: [usize; 3] = [32, 64, 96];
pub(crate) const COLUMN_SIZES: [usize; 2] = [48, 64];
/// The most inputs that the columns kernel takes. It must match `lstm_resident.c`.
const COLUMN_INPUTS: usize = 16;

/// One way to run an LSTM or a convolution. All give the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Variant {
    /// Any layer on any device. In an LSTM, a block takes four sequences, and reads the weights again at every step. A
    /// convolution gathers its windows into a matrix.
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
    /// As `Stepwise`, with twice the units in a block and four sequences in a thread. It uses a graph where it can.
    Wide,
    /// As `Wide`, in one cooperative launch.
    WideCooperative,
    /// Any convolution. It reads its windows in place, and pools its sums in registers.
    Fused,
}

impl Variant {
    /// Every variant, with the general one first.
    pub const ALL: &[Self] = &[
        Self::General,
        Self::Resident,
        Self::Columns,
        Self::Stepwise,
        Self::Graph,
        Self::Cooperative,
        Self::Wide,
        Self::WideCooperative,
        Self::Fused,
    ];

    /// Whether this variant is made for such a layer. A particular device may still be too small for it.
    pub fn suits(self, layer: impl Into<TunedLayer>) -> bool {
        let TunedLayer::Lstm(layer) = layer.into() else { return matches!(self, Self::General | Self::Fused) };
        match self {
            Self::General => true,
            Self::Resident => RESIDENT_SIZES.iter().any(|&size| layer.units <= size),
            Self::Columns => {
                layer.along_y && layer.inputs <= COLUMN_INPUTS && COLUMN_SIZES.iter().any(|&size| layer.units <= size)
            }
            Self::Stepwise | Self::Graph | Self::Cooperative | Self::Wide | Self::WideCooperative => !layer.along_y,
            Self::Fused => false,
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
            Self::Wide => "wide",
            Self::WideCooperative => "wide_cooperative",
            Self::Fused => "fused",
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

/// The same for a convolution with its pooling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConvolutionLayer {
    pub(crate) depth: usize,
    pub(crate) filters: usize,
    /// The width and height of the window, and of the pooling's tile.
    pub(crate) window: [usize; 2],
    pub(crate) tile: [usize; 2],
    /// The height of the layer's input.
    pub(crate) height: usize,
}

impl ConvolutionLayer {
    pub(crate) fn new(window: Size, tile: Size, depth: usize, filters: usize, height: usize) -> Self {
        Self { depth, filters, window: [window.x, window.y], tile: [tile.x, tile.y], height }
    }
}

/// A layer that has several variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[allow(missing_docs)]
pub enum TunedLayer {
    Lstm(LstmLayer),
    Convolution(ConvolutionLayer),
}

impl From<LstmLayer> for TunedLayer {
    fn from(layer: LstmLayer) -> Self {
        Self::Lstm(layer)
    }
}

impl TunedLayer {
    /// Each such layer of a network, with its name in VGSL.
    pub fn all_in(spec: &Spec) -> Vec<(String, Self)> {
        let convolutions = PlannedConvolution::all_in(spec);
        let mut found = Vec::new();
        let mut height = spec.height();
        let mut depth = 1;
        for (index, &layer) in spec.layers().iter().enumerate() {
            if let Layer::Lstm { units, axis, direction, summarise } = layer {
                let ways = direction.reversals().len();
                let shape = LstmLayer { inputs: depth, units, ways, along_y: axis == Axis::Y, summarise, height };
                found.push((layer.to_string(), Self::Lstm(shape)));
            } else if let Some(planned) = convolutions.iter().find(|planned| planned.layer == index) {
                let Convolution { window, tile, .. } = planned.convolution;
                let shape = ConvolutionLayer::new(window, tile, depth, planned.filters, height);
                found.push((layer.to_string(), Self::Convolution(shape)));
            }
            (height, depth) = layer.output((height, depth));
        }
        found
    }
}

/// The variant for each of some layers. Any other layer runs on the general kernel.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tuning(Vec<(TunedLayer, Variant)>);

impl Tuning {
    pub(crate) fn variant_for(&self, layer: TunedLayer) -> Variant {
        match self.0.iter().find(|(known, _)| *known == layer) {
            Some(&(_, variant)) => variant,
            None => Variant::General,
        }
    }
}

impl FromIterator<(TunedLayer, Variant)> for Tuning {
    fn from_iter<I: IntoIterator<Item = (TunedLayer, Variant)>>(choices: I) -> Self {
        Self(choices.into_iter().collect())
    }
}
