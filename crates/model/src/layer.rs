//! The kinds of layer, the shapes of their weights, and how VGSL writes each one.

use std::fmt;

/// The letters by which VGSL names activations, directions and axes.
pub(crate) const ACTIVATION_LETTERS: [(char, Activation); 5] = [
    ('t', Activation::Tanh),
    ('s', Activation::Logistic),
    ('r', Activation::Relu),
    ('p', Activation::ClippedRelu),
    ('l', Activation::Linear),
];
pub(crate) const DIRECTION_LETTERS: [(char, Direction); 3] =
    [('f', Direction::Forward), ('r', Direction::Reverse), ('b', Direction::Both)];
pub(crate) const AXIS_LETTERS: [(char, Axis); 2] = [('x', Axis::X), ('y', Axis::Y)];

/// The width and height of a window or a tile, in cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// The width, along the line.
    pub x: usize,
    /// The height, across the line.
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
    /// `min(max(x, 0), 1)`, which is all that int8 can hold of a ReLU.
    ClippedRelu,
    /// `x`
    Linear,
}

/// The axis along which an LSTM runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// It runs along each row of the image.
    X,
    /// It runs along each column.
    Y,
}

/// The direction in which an LSTM runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// It runs rightwards or downwards.
    Forward,
    /// It runs leftwards or upwards.
    Reverse,
    /// One LSTM runs each way, and the forward one's outputs come first.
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

/// One item of a VGSL string. Its input and its output are grids of cells, with a vector of features in every cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// `C` is a dense layer over the window around each cell. Cells beyond the edge hold noise.
    Convolution {
        /// The size of the kernel. Both of its sides are odd.
        window: Size,
        /// The number of filters.
        outputs: usize,
        /// The function that is applied to each filter's sum.
        activation: Activation,
    },
    /// `Mp` takes the maximum of each tile. Leftover rows and columns are dropped.
    MaxPool(Size),
    /// `S` turns each tile into one cell that has all of the tile's features.
    Stack(Size),
    /// `L` is an LSTM over each row or each column.
    Lstm {
        /// The size of the hidden state, in each direction.
        units: usize,
        /// Whether it runs along rows or along columns.
        axis: Axis,
        /// The direction in which it runs.
        direction: Direction,
        /// Whether only the last step is kept, which brings the height to 1.
        summarise: bool,
    },
}

/// The shape of one weight matrix, in Tesseract's layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Block {
    /// It has one row for each output. A row holds `[inputs, bias]`.
    Dense {
        /// The number of input features.
        inputs: usize,
        /// The number of output features.
        outputs: usize,
    },
    /// It has `units` rows for each of the candidate, input, forget and output gates. A row holds `[inputs, previous
    /// output, bias]`.
    Lstm {
        /// The number of input features.
        inputs: usize,
        /// The size of the hidden state, which is also the number of output features.
        units: usize,
    },
}

impl Block {
    /// The numbers of rows and of columns.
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
    /// Returns the layer that turns each column of this many rows into one cell.
    pub(crate) fn stacking_rows(height: usize) -> Self {
        Self::Stack(Size { x: 1, y: height })
    }

    /// Returns the height and depth of the output, given those of the input.
    pub fn output(self, (height, depth): (usize, usize)) -> (usize, usize) {
        match self {
            Self::Convolution { outputs, .. } => (height, outputs),
            Self::MaxPool(tile) => (height / tile.y, depth),
            Self::Stack(tile) => (height / tile.y, depth * tile.area()),
            Self::Lstm { units, direction, summarise, .. } => {
                let new_height = if summarise { 1 } else { height };
                (new_height, units * direction.reversals().len())
            }
        }
    }

    /// Returns the shapes of its weight matrices, given the depth of its input.
    pub fn blocks(self, depth: usize) -> Vec<Block> {
        match self {
            Self::Convolution { window, outputs, .. } => vec![Block::Dense { inputs: depth * window.area(), outputs }],
            Self::MaxPool(_) | Self::Stack(_) => Vec::new(),
            Self::Lstm { units, direction, .. } => {
                vec![Block::Lstm { inputs: depth, units }; direction.reversals().len()]
            }
        }
    }

    /// The number of its weight matrices, which is the same for an input of any depth.
    pub(crate) fn block_count(self) -> usize {
        self.blocks(1).len()
    }

    /// The factor by which it divides the width.
    pub(crate) fn stride(self) -> usize {
        match self {
            Self::MaxPool(tile) | Self::Stack(tile) => tile.x,
            Self::Convolution { .. } | Self::Lstm { .. } => 1,
        }
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Convolution { window: Size { x, y }, outputs, activation } => {
                let activation = letter_of(&ACTIVATION_LETTERS, activation);
                write!(out, "C{activation}{y},{x},{outputs}")
            }
            Self::MaxPool(Size { x, y }) => write!(out, "Mp{y},{x}"),
            Self::Stack(Size { x, y }) => write!(out, "S{y},{x}"),
            Self::Lstm { units, axis, direction, summarise } => {
                let direction = letter_of(&DIRECTION_LETTERS, direction);
                let axis = letter_of(&AXIS_LETTERS, axis);
                let summarise = if summarise { "s" } else { "" };
                write!(out, "L{direction}{axis}{summarise}{units}")
            }
        }
    }
}

fn letter_of<T: PartialEq>(letters: &[(char, T)], value: T) -> char {
    letters.iter().find(|(_, known)| *known == value).map_or('?', |&(letter, _)| letter)
}
