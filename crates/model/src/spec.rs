//! The structure of a network: a checked chain of layers between an image and an output layer.

use crate::error::Error;
use crate::layer::{Axis, Block, Layer, Size};

pub(crate) const MAX_LAYERS: usize = 64;
const MAX_WINDOW: usize = 256;
const MAX_DEPTH: usize = 1 << 16;
const MAX_WEIGHTS: usize = 100_000_000;
/// One layer may produce at most this many values for each column of the image. tesstrain's network peaks at 576.
const MAX_COLUMN: usize = 1 << 15;

/// A printed line is about this many times as wide as it is high.
const LINE_ASPECT: usize = 20;

/// What the output layer gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// `O1c` gives a softmax over the codes of an alphabet for each column, and is trained with CTC.
    Sequence,
    /// `O2l` gives a few logistic outputs for each cell, as a line finder needs. Tesseract cannot run it.
    Map,
}

/// A network without its weights. It parses from VGSL and displays as VGSL.
#[derive(Clone, Debug, Eq)]
pub struct Spec {
    height: usize,
    layers: Vec<Layer>,
    output: Output,
    /// Whether the input was given as `1,1,0,HEIGHT`. The first layer then stands for that, by stacking the rows of an
    /// ordinary input. Both forms compute the same, so they compare as equal.
    pub(crate) has_flat_input: bool,
}

impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        self.height == other.height && self.layers == other.layers && self.output == other.output
    }
}

impl Spec {
    /// The greatest input height.
    pub const MAX_HEIGHT: usize = 256;

    /// Checks that the layers fit together. If they leave a sequence several rows, a layer is added that stacks them,
    /// which is what Tesseract's output layer does.
    pub(crate) fn new(height: usize, mut layers: Vec<Layer>, output: Output) -> Result<Self, Error> {
        if !(1..=Self::MAX_HEIGHT).contains(&height) {
            let cause = format!("the input height is {height}; it must be from 1 to {}", Self::MAX_HEIGHT);
            return Err(Error::Network(cause));
        }
        let mut shape = (height, 1);
        for &layer in &layers {
            check_layer(layer, shape).map_err(|cause| Error::Network(format!("`{layer}` {cause}")))?;
            shape = layer.output(shape);
        }
        let (rows_left, _depth) = shape;
        if rows_left > 1 && output == Output::Sequence {
            layers.push(Layer::stacking_rows(rows_left));
        }
        if layers.len() > MAX_LAYERS {
            return Err(Error::Network(format!("it has more than {MAX_LAYERS} layers")));
        }
        let spec = Self { height, layers, output, has_flat_input: false };
        spec.check_size(1)?;
        Ok(spec)
    }

    /// Checks that the network stays within the limits when it has this many outputs.
    pub(crate) fn check_size(&self, classes: usize) -> Result<(), Error> {
        if classes > MAX_DEPTH {
            return Err(Error::Network(format!("the alphabet needs {classes} outputs; the limit is {MAX_DEPTH}")));
        }
        let weights = self.weights(classes);
        if weights > MAX_WEIGHTS {
            return Err(Error::Network(format!("it has {weights} weights; the limit is {MAX_WEIGHTS}")));
        }
        Ok(())
    }

    /// The height that lines are scaled to.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The layers before the output layer.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// What the output layer gives.
    pub fn output(&self) -> Output {
        self.output
    }

    /// The width of an ordinary input: a printed line, or a square part of a page.
    pub fn typical_width(&self) -> usize {
        match self.output {
            Output::Sequence => LINE_ASPECT * self.height,
            Output::Map => self.height,
        }
    }

    /// The number of cells that the output has for an input of this width.
    pub fn cells(&self, width: usize) -> usize {
        let (rows, _) = self.layers.iter().fold((self.height, 1), |shape, layer| layer.output(shape));
        rows * self.steps(width)
    }

    /// Refuses a network that gives no text.
    pub(crate) fn require_sequence(&self) -> Result<(), Error> {
        match self.output {
            Output::Sequence => Ok(()),
            Output::Map => Err(Error::Network("`O2l` gives a map and no text; end it with `O1c#]`".into())),
        }
    }

    /// How many of the first [`layers`](Self::layers) Tesseract counts as a part of the input. That is one if the input
    /// was given as `1,1,0,HEIGHT`, and otherwise none.
    pub fn implied_layers(&self) -> usize {
        usize::from(self.has_flat_input)
    }

    /// Estimates how many values all layers together produce for each column of a scaled line.
    pub fn values_per_column(&self, classes: usize) -> usize {
        let mut shape = (self.height, 1);
        let mut values = 0;
        let mut stride = 1;
        for layer in &self.layers {
            shape = layer.output(shape);
            stride = layer.stride().saturating_mul(stride);
            let (height, depth) = shape;
            values += height * depth / stride;
        }
        values + classes / stride
    }

    /// Returns the number of output steps for a scaled line of this width.
    pub fn steps(&self, width: usize) -> usize {
        self.layers.iter().fold(width, |width, layer| width / layer.stride())
    }

    /// Returns the shape of every weight matrix in order. The last is that of an output layer for `classes` codes.
    pub fn blocks(&self, classes: usize) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut height = self.height;
        let mut depth = 1;
        for layer in &self.layers {
            blocks.extend(layer.blocks(depth));
            (height, depth) = layer.output((height, depth));
        }
        blocks.push(Block::Dense { inputs: depth, outputs: classes });
        blocks
    }

    /// Returns the number of weights, biases included.
    pub fn weights(&self, classes: usize) -> usize {
        self.blocks(classes).into_iter().map(Block::weights).sum()
    }
}

/// Checks a layer against the height and depth of its input. The error is a phrase that follows the layer's name.
fn check_layer(layer: Layer, (height, depth): (usize, usize)) -> Result<(), String> {
    let (window, outputs) = match layer {
        Layer::Convolution { window, outputs, .. } => (window, outputs),
        Layer::MaxPool(tile) | Layer::Stack(tile) => (tile, 1),
        Layer::Lstm { axis: Axis::X, summarise: true, .. } => return Err("leaves a single step for CTC".into()),
        Layer::Lstm { units, .. } => (Size::ONE, units),
    };
    if !(1..=MAX_WINDOW).contains(&window.x) || !(1..=MAX_WINDOW).contains(&window.y) {
        return Err(format!("needs sides of 1 to {MAX_WINDOW}"));
    }
    if !(1..=MAX_DEPTH).contains(&outputs) {
        return Err(format!("needs 1 to {MAX_DEPTH} outputs"));
    }
    let (new_height, new_depth) = layer.output((height, depth));
    if new_height == 0 {
        return Err(format!("is taller than its input, which has a height of {height}"));
    }
    let values = match layer {
        // A convolution also holds a copy of the window around each cell.
        Layer::Convolution { .. } => height * new_depth.max(depth * window.area()),
        _ => new_height * new_depth,
    };
    if values > MAX_COLUMN {
        return Err(format!("makes {values} values for each column of the image; the limit is {MAX_COLUMN}"));
    }
    Ok(())
}
