//! Folds Tesseract's tree of layers into a [`Spec`] and its weights.

use candle_core::{Device, Tensor};
use ocrtrain_text::wire::Reader;

use super::{ACTIVATIONS, INT8_FLAG, NetworkFile};
use crate::spec::MAX_LAYERS;
use crate::{Axis, Direction, Error, Layer, Precision, Size, Spec, weight_block};

const MAX_NESTING: usize = 16;
const HAS_OPTIMISER: i8 = 1;
const HAS_LEARNING_RATES: i32 = 64;

impl NetworkFile {
    /// Reads an `lstm` component, or the network at the start of one of Tesseract's checkpoints.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut tree = Tree {
            reader: Reader::new(bytes),
            height: 0,
            layers: Vec::new(),
            weights: Vec::new(),
            scales: Vec::new(),
            window: None,
            classes: None,
        };
        tree.node(Orientation::default(), 0)?;
        let Tree { mut reader, height, layers, weights, scales, classes, .. } = tree;
        let classes = classes.ok_or_else(|| Error::Network("it does not end in a softmax".into()))?;
        let mut spec = Spec::new(height, layers)?;
        spec.check_size(classes)?;
        let found = weights.iter().map(Tensor::dims2).collect::<Result<Vec<_>, _>>()?;
        if !spec.blocks(classes).into_iter().map(|block| block.dimensions()).eq(found) {
            return Err(Error::Format(format!("its weights do not fit its layers, {spec}")));
        }
        spec.note_input(&String::from_utf8_lossy(reader.bytes()?));
        let precision = if reader.get::<i32>()? & INT8_FLAG == 0 { Precision::Float } else { Precision::Int8 };
        let (iterations, samples, blank) = (reader.get()?, reader.get()?, reader.get()?);
        let rows = |tensor: &Tensor| if precision == Precision::Int8 { tensor.dims()[0] } else { 0 };
        if !scales.iter().map(Vec::len).eq(weights.iter().map(rows)) {
            return Err(Error::Format("it mixes float and int8 weights".into()));
        }
        Ok(Self { spec, classes, precision, iterations, weights, scales, blank, samples })
    }
}

/// What the enclosing layers have done to the image.
#[derive(Clone, Copy, Default, PartialEq)]
struct Orientation {
    transposed: bool,
    reversed: bool,
}

struct Tree<'a> {
    reader: Reader<'a>,
    height: usize,
    layers: Vec<Layer>,
    weights: Vec<Tensor>,
    scales: Vec<Vec<f64>>,
    /// The window of a `Convolve` whose dense layer is still to come.
    window: Option<Size>,
    classes: Option<usize>,
}

impl Tree<'_> {
    fn number(&mut self) -> Result<usize, Error> {
        Ok(self.reader.get::<u32>()? as usize)
    }

    fn size(&mut self) -> Result<Size, Error> {
        Ok(Size { x: self.number()?, y: self.number()? })
    }

    fn node(&mut self, orientation: Orientation, nesting: usize) -> Result<(), Error> {
        if self.reader.get::<i8>()? != 0 || nesting > MAX_NESTING || self.layers.len() > MAX_LAYERS {
            return Err(Error::Format("it does not hold a Tesseract network".into()));
        }
        let kind = self.reader.string()?;
        let has_optimiser = self.reader.get::<i8>()? == HAS_OPTIMISER;
        let (_passes_gradients, flags) = (self.reader.get::<i8>()?, self.reader.get::<i32>()?);
        let (inputs, outputs, _weights) = (self.number()?, self.number()?, self.number()?);
        self.reader.bytes()?;

        let unsupported = |place| Err(Error::Network(format!("it has a {kind:?} layer{place}")));
        let activation = ACTIVATIONS.iter().find(|entry| entry.0 == kind).map(|entry| entry.1);
        if self.classes.is_some() || self.window.is_some() && activation.is_none() {
            return unsupported(" in a place where VGSL puts none");
        }
        let Orientation { transposed, reversed } = orientation;
        match kind {
            "Series" if !reversed => self.children(orientation, nesting, flags)?,
            "RTLReversed" => self.children(Orientation { transposed, reversed: !reversed }, nesting, flags)?,
            "XYTranspose" if !reversed => {
                self.children(Orientation { transposed: !transposed, reversed }, nesting, flags)?
            }
            "ParBidiLSTM" => {
                let before = self.layers.len();
                self.children(orientation, nesting, flags)?;
                let pair = self.layers.split_off(before);
                match both_ways(&pair) {
                    Some(layer) => self.layers.push(layer),
                    None => return unsupported(" whose halves differ"),
                }
            }
            "LSTM" | "SummLSTM" => {
                self.number()?;
                self.matrix(4, (outputs, inputs + outputs + 1), has_optimiser)?;
                self.layers.push(Layer::Lstm {
                    units: outputs,
                    axis: if transposed { Axis::Y } else { Axis::X },
                    direction: if reversed { Direction::Reverse } else { Direction::Forward },
                    summarise: kind == "SummLSTM",
                });
            }
            _ if orientation != Orientation::default() => return unsupported(" that is reversed or transposed"),
            "Input" => match self.reader.array::<u32>(5)?[..] {
                [_, height, 0, 1, _] => self.height = height as usize,
                [_, 1, 0, depth, _] => {
                    self.height = depth as usize;
                    self.layers.push(Layer::Stack(Size { x: 1, y: self.height }));
                }
                _ => return unsupported(" for colour or for a fixed width"),
            },
            "Convolve" => self.window = Some(self.size().map(|half| Size { x: 2 * half.x + 1, y: 2 * half.y + 1 })?),
            "Maxpool" => self.size().map(|tile| self.layers.push(Layer::MaxPool(tile)))?,
            "Reconfig" => self.size().map(|tile| self.layers.push(Layer::Stack(tile)))?,
            "Softmax" => {
                self.matrix(1, (outputs, inputs + 1), has_optimiser)?;
                self.classes = Some(outputs);
            }
            _ => {
                let Some(activation) = activation else { return unsupported("") };
                self.matrix(1, (outputs, inputs + 1), has_optimiser)?;
                let window = self.window.take().unwrap_or(Size::ONE);
                self.layers.push(Layer::Convolution { window, outputs, activation });
            }
        }
        Ok(())
    }

    fn children(&mut self, orientation: Orientation, nesting: usize, flags: i32) -> Result<(), Error> {
        for _ in 0..self.number()? {
            self.node(orientation, nesting + 1)?;
        }
        if flags & HAS_LEARNING_RATES != 0 {
            self.reader.vector::<f32>()?;
        }
        Ok(())
    }

    /// Reads `parts` matrices of one shape into a tensor, one above the other.
    fn matrix(&mut self, parts: usize, shape: (usize, usize), has_optimiser: bool) -> Result<(), Error> {
        let mut rows = weight_block::Rows::default();
        for _ in 0..parts {
            weight_block::read(&mut self.reader, shape, has_optimiser, &mut rows)?;
        }
        self.weights.push(Tensor::from_vec(rows.values, (parts * shape.0, shape.1), &Device::Cpu)?);
        self.scales.push(rows.scales);
        Ok(())
    }
}

/// The one layer that stands for a forward LSTM beside its reverse.
fn both_ways(pair: &[Layer]) -> Option<Layer> {
    let &Layer::Lstm { units, axis, summarise, .. } = pair.first()? else { return None };
    let towards = |direction| Layer::Lstm { units, axis, direction, summarise };
    (pair == [towards(Direction::Forward), towards(Direction::Reverse)]).then(|| towards(Direction::Both))
}
