//! Flattens Tesseract's tree of layers into a [`Spec`] and its weights.

use candle_core::{Device, Tensor};
use ocrtrain_text::wire::Reader;

use super::network::{ACTIVATIONS, INT8_FLAG, NetworkFile};
use crate::error::Error;
use crate::layer::{Axis, Direction, Layer, Size};
use crate::spec::{MAX_LAYERS, Output, Spec};
use crate::weight_block::{self, Matrix, Precision};

const MAX_NESTING: usize = 16;
/// A node is in this training state if its optimiser's matrices follow its weights.
const HAS_OPTIMISER: i8 = 1;
/// This bit of a node's flags says that a learning rate for each child follows the children.
const HAS_LEARNING_RATES: i32 = 64;
const LSTM_GATES: usize = 4;

impl NetworkFile {
    /// Reads an `lstm` component, or the network at the start of one of Tesseract's checkpoints.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut tree = TreeReader {
            reader: Reader::new(bytes),
            height: 0,
            layers: Vec::new(),
            weights: Vec::new(),
            scales: Vec::new(),
            pending_window: None,
            classes: None,
        };
        tree.read_node(Orientation::default(), 0)?;
        let TreeReader { mut reader, height, layers, weights, scales, classes, .. } = tree;

        let classes = classes.ok_or_else(|| Error::Network("it does not end in a softmax".into()))?;
        let mut spec = Spec::new(height, layers, Output::Sequence)?;
        spec.check_size(classes)?;
        let found_shapes = weights.iter().map(Tensor::dims2).collect::<Result<Vec<_>, _>>()?;
        let expected_shapes: Vec<_> = spec.blocks(classes).iter().map(|block| block.dimensions()).collect();
        if found_shapes != expected_shapes {
            return Err(Error::Format(format!("its weights do not fit its layers, {spec}")));
        }

        let vgsl = String::from_utf8_lossy(reader.bytes()?);
        spec.detect_flat_input(&vgsl);
        let flags = reader.get::<i32>()?;
        let iterations = reader.get()?;
        let samples = reader.get()?;
        let blank = reader.get()?;

        let precision = if flags & INT8_FLAG == 0 { Precision::Float } else { Precision::Int8 };
        for (row_scales, (rows, _columns)) in scales.iter().zip(found_shapes) {
            let expected = if precision == Precision::Int8 { rows } else { 0 };
            if row_scales.len() != expected {
                return Err(Error::Format("it mixes float and int8 weights".into()));
            }
        }
        Ok(Self { spec, classes, precision, iterations, weights, scales, blank, samples })
    }
}

/// What the enclosing nodes have done to the image.
#[derive(Clone, Copy, Default, PartialEq)]
struct Orientation {
    transposed: bool,
    reversed: bool,
}

/// The fields with which every node begins.
struct Header<'a> {
    kind: &'a str,
    has_optimiser: bool,
    flags: i32,
    inputs: usize,
    outputs: usize,
}

/// Reads the nodes of a tree, and collects the layers and weights that they stand for.
struct TreeReader<'a> {
    reader: Reader<'a>,
    height: usize,
    layers: Vec<Layer>,
    weights: Vec<Tensor>,
    scales: Vec<Vec<f64>>,
    /// The window of a `Convolve` node whose dense layer is still to come.
    pending_window: Option<Size>,
    /// The number of outputs, once the softmax has been read.
    classes: Option<usize>,
}

impl<'a> TreeReader<'a> {
    fn read_number(&mut self) -> Result<usize, Error> {
        Ok(self.reader.get::<u32>()? as usize)
    }

    fn read_size(&mut self) -> Result<Size, Error> {
        Ok(Size { x: self.read_number()?, y: self.read_number()? })
    }

    fn read_header(&mut self) -> Result<Header<'a>, Error> {
        let kind = self.reader.string()?;
        let has_optimiser = self.reader.get::<i8>()? == HAS_OPTIMISER;
        let _passes_gradients = self.reader.get::<i8>()?;
        let flags = self.reader.get::<i32>()?;
        let inputs = self.read_number()?;
        let outputs = self.read_number()?;
        let _weight_count = self.read_number()?;
        let _name = self.reader.bytes()?;
        Ok(Header { kind, has_optimiser, flags, inputs, outputs })
    }

    fn read_node(&mut self, orientation: Orientation, nesting: usize) -> Result<(), Error> {
        // Every node opens with a zero, which says that its kind follows as a name.
        if self.reader.get::<i8>()? != 0 || nesting > MAX_NESTING || self.layers.len() > MAX_LAYERS {
            return Err(Error::Format("it does not hold a Tesseract network".into()));
        }
        let header = self.read_header()?;
        let Header { kind, inputs, outputs, .. } = header;

        let unsupported = |detail| Err(Error::Network(format!("it has a {kind:?} layer{detail}")));
        let activation = ACTIVATIONS.iter().find(|&&(name, _)| name == kind).map(|&(_, activation)| activation);
        let follows_softmax = self.classes.is_some();
        let splits_convolution = self.pending_window.is_some() && activation.is_none();
        if follows_softmax || splits_convolution {
            return unsupported(" in a place where VGSL puts none");
        }

        let Orientation { transposed, reversed } = orientation;
        match kind {
            "Series" if !reversed => self.read_children(&header, orientation, nesting)?,
            "RTLReversed" => self.read_children(&header, Orientation { transposed, reversed: !reversed }, nesting)?,
            "XYTranspose" if !reversed => {
                self.read_children(&header, Orientation { transposed: !transposed, reversed }, nesting)?
            }
            "ParBidiLSTM" => {
                let first = self.layers.len();
                self.read_children(&header, orientation, nesting)?;
                let halves = self.layers.split_off(first);
                let Some(layer) = as_bidirectional(&halves) else { return unsupported(" whose halves differ") };
                self.layers.push(layer);
            }
            "LSTM" | "SummLSTM" => {
                let _gate_inputs = self.read_number()?;
                self.read_weights(&header, LSTM_GATES, inputs + outputs + 1)?;
                self.layers.push(Layer::Lstm {
                    units: outputs,
                    axis: if transposed { Axis::Y } else { Axis::X },
                    direction: if reversed { Direction::Reverse } else { Direction::Forward },
                    summarise: kind == "SummLSTM",
                });
            }
            _ if orientation != Orientation::default() => return unsupported(" that is reversed or transposed"),
            // The fields are the batch size, the height, the width, the depth and the kind of loss.
            "Input" => match self.reader.array::<u32>(5)?[..] {
                [_, height, 0, 1, _] => self.height = height as usize,
                [_, 1, 0, depth, _] => {
                    self.height = depth as usize;
                    self.layers.push(Layer::stacking_rows(self.height));
                }
                _ => return unsupported(" for colour or for a fixed width"),
            },
            "Convolve" => {
                let half = self.read_size()?;
                self.pending_window = Some(Size { x: 2 * half.x + 1, y: 2 * half.y + 1 });
            }
            "Maxpool" => {
                let tile = self.read_size()?;
                self.layers.push(Layer::MaxPool(tile));
            }
            "Reconfig" => {
                let tile = self.read_size()?;
                self.layers.push(Layer::Stack(tile));
            }
            "Softmax" => {
                self.read_weights(&header, 1, inputs + 1)?;
                self.classes = Some(outputs);
            }
            _ => {
                let Some(activation) = activation else { return unsupported("") };
                self.read_weights(&header, 1, inputs + 1)?;
                let window = self.pending_window.take().unwrap_or(Size::ONE);
                self.layers.push(Layer::Convolution { window, outputs, activation });
            }
        }
        Ok(())
    }

    fn read_children(&mut self, parent: &Header, orientation: Orientation, nesting: usize) -> Result<(), Error> {
        for _ in 0..self.read_number()? {
            self.read_node(orientation, nesting + 1)?;
        }
        if parent.flags & HAS_LEARNING_RATES != 0 {
            let _learning_rates = self.reader.vector::<f32>()?;
        }
        Ok(())
    }

    /// Reads `count` matrices, each with a row for every output of the node, and stacks them in one tensor.
    fn read_weights(&mut self, node: &Header, count: usize, columns: usize) -> Result<(), Error> {
        let mut stacked = Matrix::default();
        for _ in 0..count {
            let part = weight_block::read(&mut self.reader, (node.outputs, columns), node.has_optimiser)?;
            stacked.values.extend(part.values);
            stacked.scales.extend(part.scales);
        }
        self.weights.push(Tensor::from_vec(stacked.values, (count * node.outputs, columns), &Device::Cpu)?);
        self.scales.push(stacked.scales);
        Ok(())
    }
}

/// Joins a forward LSTM and a reverse one of the same size into one layer. Any other layers give `None`.
fn as_bidirectional(halves: &[Layer]) -> Option<Layer> {
    let &Layer::Lstm { units, axis, summarise, .. } = halves.first()? else { return None };
    let lstm = |direction| Layer::Lstm { units, axis, direction, summarise };
    if halves == [lstm(Direction::Forward), lstm(Direction::Reverse)] { Some(lstm(Direction::Both)) } else { None }
}
