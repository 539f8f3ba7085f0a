//! A model's layers as a sequence of kernel calls.

use std::ops::Range;

use ocrtrain_model::{Activation, Block, Layer, NetworkFile, Output, Precision, Size, Spec};

use crate::kernels::{Convolution, Dense, Lstm, Stem};

/// The usual height of a line, for which a device states the width of its passes.
const LINE_HEIGHT: usize = 36;

pub(crate) enum Operation {
    Stem(Stem),
    Convolution(Convolution),
    Stack(Size),
    Pool(Size),
    Dense(Dense),
    Lstm(Lstm),
}

/// One kernel call, with the shape of its output.
pub(crate) struct Stage {
    pub operation: Operation,
    /// The tile of input cells behind each output cell.
    pub tile: Size,
    /// The number of features in each output cell.
    pub depth: usize,
    /// The index in the [`Spec`] of the first layer that this stage runs. The output layer follows the last.
    pub layer: usize,
}

impl Stage {
    /// The window of a stage that needs noise as padding.
    pub fn window(&self) -> Option<Size> {
        match self.operation {
            Operation::Stem(_) => Some(Stem::WINDOW),
            Operation::Convolution(convolution) => Some(convolution.window),
            _ => None,
        }
    }

    fn has_weights(&self) -> bool {
        !matches!(self.operation, Operation::Stack(_) | Operation::Pool(_))
    }
}

pub(crate) struct LayerPlan {
    pub spec: Spec,
    pub precision: Precision,
    pub blank: u32,
    pub classes: usize,
    /// The last stage gives the logits.
    pub stages: Vec<Stage>,
    /// How many of the first layers get no gradient.
    pub frozen: usize,
}

impl LayerPlan {
    pub fn new(model: &NetworkFile) -> Self {
        Self {
            spec: model.spec().clone(),
            precision: model.precision(),
            blank: model.blank(),
            classes: model.classes(),
            stages: stages(model.spec(), model.classes()),
            frozen: 0,
        }
    }

    /// The columns of this network's input that take as much memory as `columns` of a line do.
    pub fn equivalent_width(&self, columns: usize) -> usize {
        match self.spec.output() {
            Output::Sequence => columns,
            Output::Map => (columns * LINE_HEIGHT / self.spec.height()).max(1),
        }
    }

    /// The number of features in each input cell of a stage.
    pub fn input_depth(&self, stage: usize) -> usize {
        if stage == 0 { 1 } else { self.stages[stage - 1].depth }
    }

    /// The index of the first stage whose weights are trained. The backward pass ends there.
    pub fn first_trained(&self) -> usize {
        self.stages.iter().position(|stage| stage.has_weights() && stage.layer >= self.frozen).unwrap_or(0)
    }

    /// The blocks of weights that are trained, other than a first convolution and the output layer.
    pub fn hidden_blocks(&self) -> Range<usize> {
        let blocks = self.spec.blocks(self.classes);
        let output = blocks.len() - 1;
        let first_hidden = if matches!(blocks[0], Block::Dense { .. }) { 1 } else { 0 };
        let frozen = self.spec.layers().iter().take(self.frozen).map(|layer| layer.blocks(1).len()).sum();
        first_hidden.max(frozen).min(output)..output
    }
}

/// A [`Convolution`] of a network.
#[derive(Clone, Copy, Debug)]
pub struct PlannedConvolution {
    /// Its index among the network's layers.
    pub layer: usize,
    /// How the kernel is called.
    pub convolution: Convolution,
    /// The number of its filters.
    pub filters: usize,
}

impl PlannedConvolution {
    /// Each convolution of a network that is neither a [`Stem`] nor a [`Dense`] layer.
    pub fn all_in(spec: &Spec) -> Vec<Self> {
        let of_stage = |stage: Stage| match stage.operation {
            Operation::Convolution(convolution) => Some(Self { layer: stage.layer, convolution, filters: stage.depth }),
            _ => None,
        };
        stages(spec, 1).into_iter().filter_map(of_stage).collect()
    }
}

fn stages(spec: &Spec, classes: usize) -> Vec<Stage> {
    let mut stages = Vec::new();
    // These describe the input and the first block of weights of the next layer.
    let mut height = spec.height();
    let mut depth = 1;
    let mut block = 0;

    let mut layers = spec.layers().iter().copied().enumerate().peekable();
    while let Some((index, layer)) = layers.next() {
        let (operation, tile) = match layer {
            Layer::MaxPool(tile) => (Operation::Pool(tile), tile),
            Layer::Stack(tile) => (Operation::Stack(tile), tile),
            Layer::Convolution { window: Size::ONE, activation, .. } => {
                (Operation::Dense(Dense { block, activation: Some(activation) }), Size::ONE)
            }
            Layer::Convolution { window, activation, .. } => {
                let tile = match layers.next_if(|(_, next)| matches!(next, Layer::MaxPool(_))) {
                    Some((_, Layer::MaxPool(tile))) => tile,
                    _ => Size::ONE,
                };
                if index == 0 && window == Stem::WINDOW && activation == Activation::Tanh {
                    (Operation::Stem(Stem { block, tile }), tile)
                } else {
                    (Operation::Convolution(Convolution { block, window, activation, tile }), tile)
                }
            }
            Layer::Lstm { axis, direction, summarise, .. } => {
                let tile = Size { x: 1, y: if summarise { height } else { 1 } };
                (Operation::Lstm(Lstm { block, axis, direction, summarise }), tile)
            }
        };
        block += layer.blocks(depth).len();
        (_, depth) = layer.output((height, depth));
        height /= tile.y;
        stages.push(Stage { operation, tile, depth, layer: index });
    }

    let output_layer = Operation::Dense(Dense { block, activation: None });
    stages.push(Stage { operation: output_layer, tile: Size::ONE, depth: classes, layer: spec.layers().len() });
    stages
}
