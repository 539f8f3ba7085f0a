//! A model's layers as a sequence of kernel calls.

use std::ops::Range;

use ocrtrain_model::{Activation, Block, Direction, Layer, Model, Precision, Size, Spec};

use crate::kernels::{Dense, Gather, Lstm, Stem};

pub(crate) enum Operation {
    Stem(Stem),
    Gather(Gather),
    Pool(Size),
    Dense(Dense),
    Lstm(Lstm),
    Bidirectional([Lstm; 2]),
}

/// One kernel call, with the shape of its output.
pub(crate) struct Stage {
    pub operation: Operation,
    /// The tile of input cells behind each output cell.
    pub tile: Size,
    /// The number of features in each output cell.
    pub depth: usize,
    /// The index in the [`Spec`] of the layer that this stage completes.
    pub completes: Option<usize>,
}

impl Stage {
    /// The window of a stage that needs noise as padding.
    pub fn window(&self) -> Option<Size> {
        match self.operation {
            Operation::Stem(_) => Some(Stem::WINDOW),
            Operation::Gather(Gather::Windows(window)) => Some(window),
            _ => None,
        }
    }

    fn has_weights(&self) -> bool {
        !matches!(self.operation, Operation::Gather(_) | Operation::Pool(_))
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
    pub fn new(model: &Model) -> Self {
        let classes = model.codec().recoder().outputs();
        Self {
            spec: model.spec().clone(),
            precision: model.precision(),
            blank: model.codec().blank(),
            classes,
            stages: stages(model.spec(), classes),
            frozen: 0,
        }
    }

    /// The number of features in each input cell of a stage.
    pub fn input_depth(&self, stage: usize) -> usize {
        if stage == 0 { 1 } else { self.stages[stage - 1].depth }
    }

    /// The index of the first stage whose weights are trained. The backward pass ends there.
    pub fn first_trained(&self) -> usize {
        // A stem has the weights of the first layer, though it completes the second.
        let is_frozen = |stage: &Stage| match stage.operation {
            Operation::Stem(_) => self.frozen > 0,
            _ => stage.completes.is_some_and(|layer| layer < self.frozen),
        };
        self.stages.iter().position(|stage| stage.has_weights() && !is_frozen(stage)).unwrap_or(0)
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

fn stages(spec: &Spec, classes: usize) -> Vec<Stage> {
    let mut stages = Vec::new();
    // These describe the input and the first block of weights of the next layer.
    let mut height = spec.height();
    let mut depth = 1;
    let mut block = 0;

    let mut fused_layers = 0;
    if let [Layer::Convolution { window, outputs, activation }, Layer::MaxPool(tile), ..] = *spec.layers()
        && window == Stem::WINDOW
        && activation == Activation::Tanh
    {
        let operation = Operation::Stem(Stem { block, tile });
        stages.push(Stage { operation, tile, depth: outputs, completes: Some(1) });
        height /= tile.y;
        depth = outputs;
        block = 1;
        fused_layers = 2;
    }

    for (index, &layer) in spec.layers().iter().enumerate().skip(fused_layers) {
        let (operation, tile) = match layer {
            Layer::MaxPool(tile) => (Operation::Pool(tile), tile),
            Layer::Stack(tile) => (Operation::Gather(Gather::Tiles(tile)), tile),
            Layer::Convolution { window, activation, .. } => {
                // A convolution is a dense layer over the gathered windows.
                if window != Size::ONE {
                    let operation = Operation::Gather(Gather::Windows(window));
                    stages.push(Stage { operation, tile: Size::ONE, depth: depth * window.area(), completes: None });
                }
                (Operation::Dense(Dense { block, activation: Some(activation) }), Size::ONE)
            }
            Layer::Lstm { units, axis, direction, summarise } => {
                let first = Lstm { block, axis, reversed: direction == Direction::Reverse, summarise, offset: 0 };
                let operation = if direction == Direction::Both {
                    let second = Lstm { block: block + 1, reversed: true, offset: units, ..first };
                    Operation::Bidirectional([first, second])
                } else {
                    Operation::Lstm(first)
                };
                (operation, Size { x: 1, y: if summarise { height } else { 1 } })
            }
        };
        block += layer.blocks(depth).len();
        (height, depth) = layer.output((height, depth));
        stages.push(Stage { operation, tile, depth, completes: Some(index) });
    }

    let output_layer = Operation::Dense(Dense { block, activation: None });
    stages.push(Stage { operation: output_layer, tile: Size::ONE, depth: classes, completes: None });
    stages
}
