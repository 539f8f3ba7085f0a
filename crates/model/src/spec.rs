//! The structure of a network: a checked chain of layers between a line image and a softmax.

use crate::Error;

pub(crate) const MAX_LAYERS: usize = 64;
const MAX_WINDOW: usize = 256;
const MAX_DEPTH: usize = 1 << 16;
const MAX_WEIGHTS: usize = 100_000_000;
/// Values that one layer may produce for one pixel of a line's width. The default network peaks at 576.
const MAX_COLUMN: usize = 1 << 15;

/// A width and a height.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Along the line.
    pub x: usize,
    /// Across it.
    pub y: usize,
}

impl Size {
    /// One cell.
    pub const ONE: Self = Self { x: 1, y: 1 };

    /// The number of cells.
    pub fn area(self) -> usize {
        self.x * self.y
    }
}

/// The function that follows a convolution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activation {
    /// `tanh(x)`
    Tanh,
    /// `1 / (1 + exp(-x))`
    Logistic,
    /// `max(x, 0)`
    Relu,
    /// `x`
    Linear,
}

/// What an LSTM runs along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Each row of the image.
    X,
    /// Each column.
    Y,
}

/// Which way an LSTM runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Rightwards or downwards.
    Forward,
    /// Leftwards or upwards.
    Reverse,
    /// One LSTM each way, with the forward one's outputs first.
    Both,
}

impl Direction {
    /// For each LSTM of the layer, whether it runs in reverse.
    pub fn reversals(self) -> &'static [bool] {
        match self {
            Self::Forward => &[false],
            Self::Reverse => &[true],
            Self::Both => &[false, true],
        }
    }
}

/// One item of a VGSL string. Each takes and gives a grid of cells with a vector of features in every cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// `C`: a dense layer over the window around each cell. Cells beyond the edge hold noise.
    Convolution {
        /// Odd in both directions.
        window: Size,
        /// The number of filters.
        outputs: usize,
        /// Applied to each filter's sum.
        activation: Activation,
    },
    /// `Mp`: the maximum of each tile. Leftover rows and columns are dropped.
    MaxPool(Size),
    /// `S`: each tile becomes one cell with all of its features.
    Stack(Size),
    /// `L`
    Lstm {
        /// Of each direction.
        units: usize,
        /// What it runs along.
        axis: Axis,
        /// Which way.
        direction: Direction,
        /// Whether only the last step is kept, which brings the height to 1.
        summarise: bool,
    },
}

/// The shape of one weight matrix, in Tesseract's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    /// One row for each output, holding `[inputs, bias]`.
    Dense {
        /// Features in.
        inputs: usize,
        /// Features out.
        outputs: usize,
    },
    /// `units` rows for each of the candidate, input, forget and output gates, holding `[inputs, previous output,
    /// bias]`.
    Lstm {
        /// Features in.
        inputs: usize,
        /// Features out.
        units: usize,
    },
}

impl Block {
    /// Rows and columns.
    pub fn dimensions(self) -> (usize, usize) {
        match self {
            Self::Dense { inputs, outputs } => (outputs, inputs + 1),
            Self::Lstm { inputs, units } => (4 * units, inputs + units + 1),
        }
    }

    /// The number of weights.
    pub fn weights(self) -> usize {
        let (rows, columns) = self.dimensions();
        rows * columns
    }
}

impl Layer {
    /// The height and depth that come out, given those that go in.
    pub fn output(self, (height, depth): (usize, usize)) -> (usize, usize) {
        match self {
            Self::Convolution { outputs, .. } => (height, outputs),
            Self::MaxPool(tile) => (height / tile.y, depth),
            Self::Stack(tile) => (height / tile.y, depth * tile.area()),
            Self::Lstm { units, direction, summarise, .. } => {
                (if summarise { 1 } else { height }, units * direction.reversals().len())
            }
        }
    }

    /// Its weight matrices, given the depth that goes in.
    pub fn blocks(self, depth: usize) -> Vec<Block> {
        match self {
            Self::Convolution { window, outputs, .. } => vec![Block::Dense { inputs: depth * window.area(), outputs }],
            Self::MaxPool(_) | Self::Stack(_) => Vec::new(),
            Self::Lstm { units, direction, .. } => {
                vec![Block::Lstm { inputs: depth, units }; direction.reversals().len()]
            }
        }
    }

    fn check(self, (height, depth): (usize, usize)) -> Result<(), String> {
        let (window, count) = match self {
            Self::Convolution { window, outputs, .. } => (window, outputs),
            Self::MaxPool(tile) | Self::Stack(tile) => (tile, 1),
            Self::Lstm { axis: Axis::X, summarise: true, .. } => return Err("leaves a single step for CTC".into()),
            Self::Lstm { units, .. } => (Size::ONE, units),
        };
        if ![window.x, window.y].iter().all(|side| (1..=MAX_WINDOW).contains(side)) {
            return Err(format!("needs sides of 1 to {MAX_WINDOW}"));
        }
        if !(1..=MAX_DEPTH).contains(&count) {
            return Err(format!("needs 1 to {MAX_DEPTH} outputs"));
        }
        let (new_height, new_depth) = self.output((height, depth));
        let widest = match self {
            Self::Convolution { .. } => height * new_depth.max(depth * window.area()),
            _ => new_height * new_depth,
        };
        if new_height == 0 {
            return Err(format!("is taller than its input, which has a height of {height}"));
        }
        if widest > MAX_COLUMN {
            return Err(format!("makes {widest} values for each column of the image; the limit is {MAX_COLUMN}"));
        }
        Ok(())
    }
}

/// A network without its weights. It parses from VGSL and displays as VGSL.
#[derive(Clone, Debug, Eq)]
pub struct Spec {
    height: usize,
    layers: Vec<Layer>,
    /// Whether the input was given as `1,1,0,HEIGHT`, for which the first layer stands. It computes the same.
    pub(crate) has_flat_input: bool,
}

impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        self.height == other.height && self.layers == other.layers
    }
}

impl Spec {
    /// The greatest input height.
    pub const MAX_HEIGHT: usize = 256;

    /// Checks that the layers fit together. If they leave several rows, these are stacked, as Tesseract's output layer
    /// does.
    pub(crate) fn new(height: usize, mut layers: Vec<Layer>) -> Result<Self, Error> {
        if !(1..=Self::MAX_HEIGHT).contains(&height) {
            return Err(Error::Network(format!(
                "the input height is {height}; it must be from 1 to {}",
                Self::MAX_HEIGHT
            )));
        }
        let mut shape = (height, 1);
        for layer in &layers {
            layer.check(shape).map_err(|cause| Error::Network(format!("`{layer}` {cause}")))?;
            shape = layer.output(shape);
        }
        if shape.0 > 1 {
            layers.push(Layer::Stack(Size { x: 1, y: shape.0 }));
        }
        if layers.len() > MAX_LAYERS {
            return Err(Error::Network(format!("it has more than {MAX_LAYERS} layers")));
        }
        let spec = Self { height, layers, has_flat_input: false };
        spec.check_size(1)?;
        Ok(spec)
    }

    pub(crate) fn check_size(&self, classes: usize) -> Result<(), Error> {
        if classes > MAX_DEPTH {
            return Err(Error::Network(format!("the alphabet needs {classes} outputs; the limit is {MAX_DEPTH}")));
        }
        match self.weights(classes) {
            ..=MAX_WEIGHTS => Ok(()),
            weights => Err(Error::Network(format!("it has {weights} weights; the limit is {MAX_WEIGHTS}"))),
        }
    }

    /// The height that lines are scaled to.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The layers before the output layer.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// How many of the first [`layers`](Self::layers) Tesseract counts as a part of the input: one, if that was given
    /// as `1,1,0,HEIGHT`.
    pub fn implied_layers(&self) -> usize {
        self.has_flat_input.into()
    }

    /// About how many values the layers give for each column of a scaled line.
    pub fn values_per_column(&self, classes: usize) -> usize {
        let mut shape = (self.height, 1);
        let mut values = 0;
        let mut stride = 1;
        for layer in &self.layers {
            shape = layer.output(shape);
            if let Layer::MaxPool(tile) | Layer::Stack(tile) = layer {
                stride = tile.x.saturating_mul(stride);
            }
            values += shape.0 * shape.1 / stride;
        }
        values + classes / stride
    }

    /// The number of output steps for a scaled line of this width.
    pub fn steps(&self, width: usize) -> usize {
        self.layers.iter().fold(width, |width, layer| match layer {
            Layer::MaxPool(tile) | Layer::Stack(tile) => width / tile.x,
            _ => width,
        })
    }

    /// Every weight matrix in order, ending with that of an output layer for `classes` codes.
    pub fn blocks(&self, classes: usize) -> Vec<Block> {
        let (mut blocks, mut shape) = (Vec::new(), (self.height, 1));
        for layer in &self.layers {
            blocks.extend(layer.blocks(shape.1));
            shape = layer.output(shape);
        }
        blocks.push(Block::Dense { inputs: shape.1, outputs: classes });
        blocks
    }

    /// The number of weights, biases included.
    pub fn weights(&self, classes: usize) -> usize {
        self.blocks(classes).into_iter().map(Block::weights).sum()
    }
}
