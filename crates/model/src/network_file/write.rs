//! Builds the tree of layers that Tesseract would build from the same VGSL.

use ocrtrain_text::wire::Writer;

use super::network::{ACTIVATIONS, INT8_FLAG, NetworkFile};
use crate::error::Error;
use crate::layer::{Axis, Direction, Layer, Size};
use crate::weight_block::{self, Matrix, Precision};

/// This bit of a network's flags says that its outputs are the codes of a recoder.
const RECODER_FLAG: i32 = 64;
/// A node is in this training state if no optimiser's matrices follow its weights.
const NO_OPTIMISER: i8 = 2;
/// These flags ask for Adam and for a learning rate for each layer. They and the three numbers below matter only if
/// `lstmtraining` continues the model.
const LAYER_FLAGS: i32 = 192;
const ADAM_BETA: f32 = 0.999;
const LEARNING_RATE: f32 = 0.001;
const MOMENTUM: f32 = 0.5;

impl NetworkFile {
    /// Writes the `lstm` component. Tesseract's trainer can also continue from it.
    pub fn to_bytes(&self, precision: Precision) -> Result<Vec<u8>, Error> {
        let mut out = Vec::new();
        self.tree(precision)?.write(&mut out, false);
        let vgsl = self.spec.as_given().replace('#', &self.classes.to_string());
        out.put_vector(vgsl.as_bytes());
        out.put(if precision == Precision::Int8 { RECODER_FLAG | INT8_FLAG } else { RECODER_FLAG });
        out.put(self.iterations);
        out.put(self.samples);
        out.put(self.blank);
        out.put(ADAM_BETA);
        out.put(LEARNING_RATE);
        out.put(MOMENTUM);
        Ok(out)
    }

    fn tree(&self, precision: Precision) -> Result<Node, Error> {
        let height = self.spec.height();
        // The fields are the batch size, the height, the width (0 for any), the depth and the kind of loss.
        let mut nodes = vec![Node::leaf("Input", "Input", height, 1).with_fields(&[1, height, 0, 1, 0])];

        let matrices = self.matrices()?;
        let mut remaining = &matrices[..];
        let mut shape = (height, 1);
        for &layer in self.spec.layers() {
            let (own, rest) = remaining.split_at(layer.block_count());
            nodes.push(layer_node(layer, shape, own, precision));
            remaining = rest;
            shape = layer.output(shape);
        }

        let (_height, depth) = shape;
        let softmax = Node::leaf("Softmax", "Output", depth, self.classes);
        nodes.push(softmax.with_weights(&remaining[0], depth + 1, precision));
        Ok(Node::parent("Series", "Series", nodes))
    }
}

/// Builds the nodes that stand for one layer, given the height and depth of its input.
fn layer_node(layer: Layer, input: (usize, usize), matrices: &[Matrix], precision: Precision) -> Node {
    let (_, depth) = input;
    let (_, outputs) = layer.output(input);
    match layer {
        Layer::MaxPool(tile) => Node::leaf("Maxpool", "Maxpool", depth, outputs).with_fields(&[tile.x, tile.y]),
        Layer::Stack(tile) => Node::leaf("Reconfig", "Reconfig", depth, outputs).with_fields(&[tile.x, tile.y]),
        Layer::Convolution { window, activation, .. } => {
            let kind = ACTIVATIONS.iter().find(|&&(_, known)| known == activation).map_or("", |&(name, _)| name);
            let inputs = depth * window.area();
            let dense = Node::leaf(kind, "ConvNL", inputs, outputs).with_weights(&matrices[0], inputs + 1, precision);
            if window == Size::ONE {
                return dense;
            }
            let gather = Node::leaf("Convolve", "Convolve", depth, inputs).with_fields(&[window.x / 2, window.y / 2]);
            Node::parent("Series", "ConvSeries", vec![gather, dense])
        }
        Layer::Lstm { units, axis, direction, summarise } => {
            let kind = if summarise { "SummLSTM" } else { "LSTM" };
            let mut lstms = Vec::new();
            for (&is_reversed, matrix) in direction.reversals().iter().zip(matrices) {
                let lstm = Node::leaf(kind, &layer.to_string(), depth, units).with_fields(&[depth + units]);
                let lstm = lstm.with_weights(matrix, depth + units + 1, precision);
                lstms.push(if is_reversed { Node::parent("RTLReversed", "RevLSTM", vec![lstm]) } else { lstm });
            }
            let along_x = match direction {
                Direction::Both => Node::parent("ParBidiLSTM", "BidiLSTM", lstms),
                Direction::Forward | Direction::Reverse => lstms.remove(0),
            };
            match axis {
                Axis::X => along_x,
                Axis::Y => Node::parent("XYTranspose", "XYTransLSTM", vec![along_x]),
            }
        }
    }
}

/// A layer in Tesseract's sense, which may hold other layers.
struct Node {
    kind: &'static str,
    name: String,
    inputs: usize,
    outputs: usize,
    weight_count: usize,
    /// The fields and weights that are particular to its kind, already serialised.
    body: Vec<u8>,
    children: Vec<Node>,
}

impl Node {
    fn leaf(kind: &'static str, name: &str, inputs: usize, outputs: usize) -> Self {
        Self { kind, name: name.into(), inputs, outputs, weight_count: 0, body: Vec::new(), children: Vec::new() }
    }

    fn parent(kind: &'static str, name: &str, children: Vec<Self>) -> Self {
        let outputs = match kind {
            "ParBidiLSTM" => children.iter().map(|child| child.outputs).sum(),
            _ => children[children.len() - 1].outputs,
        };
        let weight_count = children.iter().map(|child| child.weight_count).sum();
        let node = Self::leaf(kind, name, children[0].inputs, outputs).with_fields(&[children.len()]);
        Self { weight_count, children, ..node }
    }

    fn with_fields(mut self, fields: &[usize]) -> Self {
        for &field in fields {
            self.body.put(field as u32);
        }
        self
    }

    /// Adds weights, cut into matrices that have a row for each output. An LSTM has one such matrix for each gate.
    fn with_weights(mut self, matrix: &Matrix, columns: usize, precision: Precision) -> Self {
        let mut scales = matrix.scales.chunks(self.outputs);
        for part in matrix.values.chunks(self.outputs * columns) {
            weight_block::write(&mut self.body, part, scales.next().unwrap_or_default(), columns, precision);
        }
        self.weight_count = matrix.values.len();
        self
    }

    /// Writes the node and its children. A node passes gradients back if any weights lie before it.
    fn write(&self, out: &mut Vec<u8>, passes_gradients: bool) {
        // The zero says that the kind follows as a name.
        out.put(0i8);
        out.put_vector(self.kind.as_bytes());
        out.put(NO_OPTIMISER);
        out.put(i8::from(passes_gradients));
        out.put(LAYER_FLAGS);
        out.put(self.inputs as u32);
        out.put(self.outputs as u32);
        out.put(self.weight_count as u32);
        out.put_vector(self.name.as_bytes());
        out.extend(&self.body);

        let mut follows_weights = passes_gradients;
        for child in &self.children {
            child.write(out, follows_weights);
            follows_weights |= self.kind == "Series" && child.weight_count > 0;
        }
        if !self.children.is_empty() {
            out.put_vector(&vec![LEARNING_RATE; self.children.len()]);
        }
    }
}
