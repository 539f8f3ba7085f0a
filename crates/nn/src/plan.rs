//! A model's layers as a sequence of kernel calls.

use ocrtrain_model::{Activation, Direction, Layer, Model, Precision, Size, Spec};

use crate::kernels::{Dense, Gather, Lstm, Stem};

pub(crate) enum Operation {
    Stem(Stem),
    Gather(Gather),
    Pool(Size),
    Dense(Dense),
    Lstm(Lstm),
    Bidirectional([Lstm; 2]),
}

/// An operation and what comes out of it.
pub(crate) struct Stage {
    pub operation: Operation,
    /// The tile of input cells behind each output cell.
    pub tile: Size,
    pub depth: usize,
    /// The index in the [`Spec`] of the layer that this stage completes.
    pub completes: Option<usize>,
}

impl Stage {
    /// The window that it pads with noise.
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

pub(crate) struct Plan {
    pub spec: Spec,
    pub precision: Precision,
    pub blank: u32,
    pub classes: usize,
    /// The last one gives the logits.
    pub stages: Vec<Stage>,
    /// How many of the first layers get no gradient.
    pub frozen: usize,
}

impl Plan {
    pub fn new(model: &Model) -> Self {
        let (spec, classes) = (model.spec(), model.codec().recoder().outputs());
        let mut stages = Vec::new();
        let (mut shape, mut block, mut first) = ((spec.height(), 1), 0, 0);
        if let [Layer::Convolution { window, outputs, activation }, Layer::MaxPool(tile), ..] = *spec.layers()
            && (window, activation) == (Stem::WINDOW, Activation::Tanh)
        {
            let operation = Operation::Stem(Stem { block, tile });
            stages.push(Stage { operation, tile, depth: outputs, completes: Some(1) });
            (shape, block, first) = ((shape.0 / tile.y, outputs), 1, 2);
        }
        for (index, &layer) in spec.layers().iter().enumerate().skip(first) {
            let (operation, tile) = match layer {
                Layer::MaxPool(tile) => (Operation::Pool(tile), tile),
                Layer::Stack(tile) => (Operation::Gather(Gather::Tiles(tile)), tile),
                Layer::Convolution { window, activation, .. } => {
                    if window != Size::ONE {
                        let operation = Operation::Gather(Gather::Windows(window));
                        let depth = shape.1 * window.area();
                        stages.push(Stage { operation, tile: Size::ONE, depth, completes: None });
                    }
                    (Operation::Dense(Dense { block, activation: Some(activation) }), Size::ONE)
                }
                Layer::Lstm { units, axis, direction, summarise } => {
                    let first = Lstm { block, axis, reversed: direction == Direction::Reverse, summarise, offset: 0 };
                    let operation = if direction == Direction::Both {
                        Operation::Bidirectional([
                            first,
                            Lstm { block: block + 1, reversed: true, offset: units, ..first },
                        ])
                    } else {
                        Operation::Lstm(first)
                    };
                    (operation, Size { x: 1, y: if summarise { shape.0 } else { 1 } })
                }
            };
            block += layer.blocks(shape.1).len();
            shape = layer.output(shape);
            stages.push(Stage { operation, tile, depth: shape.1, completes: Some(index) });
        }
        let operation = Operation::Dense(Dense { block, activation: None });
        stages.push(Stage { operation, tile: Size::ONE, depth: classes, completes: None });
        Self {
            spec: spec.clone(),
            precision: model.precision(),
            blank: model.codec().blank(),
            classes,
            stages,
            frozen: 0,
        }
    }

    /// The stage at which the backward pass ends: the first whose weights are trained.
    pub fn first_trained(&self) -> usize {
        // A stem has the weights of the first layer, though it completes the second.
        let is_frozen = |stage: &Stage| match stage.operation {
            Operation::Stem(_) => self.frozen > 0,
            _ => stage.completes.is_some_and(|layer| layer < self.frozen),
        };
        self.stages.iter().position(|stage| stage.has_weights() && !is_frozen(stage)).unwrap_or(0)
    }
}
