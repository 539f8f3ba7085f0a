//! Builds the tree of layers that Tesseract would build from the same VGSL.

use candle_core::Tensor;
use ocrtrain_text::wire::Writer;

use super::{ACTIVATIONS, INT8_FLAG, NetworkFile, RECODER_FLAG};
use crate::{
    Axis, Direction, Error, Layer, Precision, Size,
    weight_block::{self, Rows},
};

const NO_OPTIMISER: i8 = 2;
/// Per-layer learning rates and Adam. With the three numbers below, these matter only if `lstmtraining` continues the
/// model.
const LAYER_FLAGS: i32 = 192;
const ADAM_BETA: f32 = 0.999;
const LEARNING_RATE: f32 = 0.001;
const MOMENTUM: f32 = 0.5;

/// A layer in Tesseract's sense.
struct Node {
    kind: &'static str,
    name: String,
    inputs: usize,
    outputs: usize,
    weights: usize,
    body: Vec<u8>,
    children: Vec<Node>,
}

impl Node {
    fn leaf(kind: &'static str, name: &str, (inputs, outputs): (usize, usize), fields: &[usize]) -> Self {
        let mut body = Vec::new();
        fields.iter().for_each(|&field| body.put(field as u32));
        Self { kind, name: name.into(), inputs, outputs, weights: 0, body, children: Vec::new() }
    }

    fn around(kind: &'static str, name: &str, children: Vec<Self>) -> Self {
        let outputs = match kind {
            "ParBidiLSTM" => children.iter().map(|child| child.outputs).sum(),
            _ => children[children.len() - 1].outputs,
        };
        let weights = children.iter().map(|child| child.weights).sum();
        let leaf = Self::leaf(kind, name, (children[0].inputs, outputs), &[children.len()]);
        Self { weights, children, ..leaf }
    }

    /// Adds `weights`, as one matrix for each `outputs` rows.
    fn with_weights(mut self, weights: &Rows, columns: usize, precision: Precision) -> Self {
        let mut scales = weights.scales.chunks(self.outputs);
        for part in weights.values.chunks(self.outputs * columns) {
            weight_block::write(&mut self.body, part, scales.next().unwrap_or_default(), columns, precision);
        }
        Self { weights: weights.values.len(), ..self }
    }

    /// `passes_gradients` is whether any weights lie before this layer.
    fn write(&self, out: &mut Vec<u8>, passes_gradients: bool) {
        out.put(0i8);
        out.put_vector(self.kind.as_bytes());
        out.put(NO_OPTIMISER);
        out.put(i8::from(passes_gradients));
        out.put(LAYER_FLAGS);
        [self.inputs, self.outputs, self.weights].into_iter().for_each(|field| out.put(field as u32));
        out.put_vector(self.name.as_bytes());
        out.extend(&self.body);
        let mut after_weights = passes_gradients;
        for child in &self.children {
            child.write(out, after_weights);
            after_weights |= self.kind == "Series" && child.weights > 0;
        }
        if !self.children.is_empty() {
            out.put_vector(&vec![LEARNING_RATE; self.children.len()]);
        }
    }
}

impl NetworkFile {
    pub(crate) fn rows(&self) -> Result<Vec<Rows>, Error> {
        let rows = |(tensor, scales): (&Tensor, &Vec<f64>)| {
            Ok(Rows { values: tensor.flatten_all()?.to_vec1()?, scales: scales.clone() })
        };
        self.weights.iter().zip(&self.scales).map(rows).collect()
    }

    /// The `lstm` component, from which Tesseract's trainer can also continue.
    pub fn to_bytes(&self, precision: Precision) -> Result<Vec<u8>, Error> {
        let weights = self.rows()?;
        let mut rest = &weights[..];

        let mut shape = (self.spec.height(), 1);
        let mut nodes = vec![Node::leaf("Input", "Input", shape, &[1, shape.0, 0, 1, 0])];
        for &layer in self.spec.layers() {
            let own;
            (own, rest) = rest.split_at(layer.blocks(shape.1).len());
            nodes.push(node(layer, shape, own, precision));
            shape = layer.output(shape);
        }
        let output = Node::leaf("Softmax", "Output", (shape.1, self.classes), &[]);
        nodes.push(output.with_weights(&rest[0], shape.1 + 1, precision));

        let mut out = Vec::new();
        Node::around("Series", "Series", nodes).write(&mut out, false);
        out.put_vector(self.spec.as_given().replace('#', &self.classes.to_string()).as_bytes());
        out.put(RECODER_FLAG | if precision == Precision::Int8 { INT8_FLAG } else { 0 });
        [self.iterations, self.samples, self.blank].into_iter().for_each(|field| out.put(field));
        [ADAM_BETA, LEARNING_RATE, MOMENTUM].into_iter().for_each(|field| out.put(field));
        Ok(out)
    }
}

fn node(layer: Layer, shape: (usize, usize), weights: &[Rows], precision: Precision) -> Node {
    let depths @ (depth, outputs) = (shape.1, layer.output(shape).1);
    match layer {
        Layer::MaxPool(tile) => Node::leaf("Maxpool", "Maxpool", depths, &[tile.x, tile.y]),
        Layer::Stack(tile) => Node::leaf("Reconfig", "Reconfig", depths, &[tile.x, tile.y]),
        Layer::Convolution { window, activation, .. } => {
            let kind = ACTIVATIONS.iter().find(|entry| entry.1 == activation).map_or("", |entry| entry.0);
            let inputs = depth * window.area();
            let dense = Node::leaf(kind, "ConvNL", (inputs, outputs), &[]);
            let dense = dense.with_weights(&weights[0], inputs + 1, precision);
            if window == Size::ONE {
                return dense;
            }
            let gather = Node::leaf("Convolve", "Convolve", (depth, inputs), &[window.x / 2, window.y / 2]);
            Node::around("Series", "ConvSeries", vec![gather, dense])
        }
        Layer::Lstm { units, axis, direction, summarise } => {
            let one_way = |(&reversed, weights): (&bool, &Rows)| {
                let kind = if summarise { "SummLSTM" } else { "LSTM" };
                let lstm = Node::leaf(kind, &layer.to_string(), (depth, units), &[depth + units]);
                let lstm = lstm.with_weights(weights, depth + units + 1, precision);
                if reversed { Node::around("RTLReversed", "RevLSTM", vec![lstm]) } else { lstm }
            };
            let mut ways: Vec<Node> = direction.reversals().iter().zip(weights).map(one_way).collect();
            let along_x = match direction {
                Direction::Both => Node::around("ParBidiLSTM", "BidiLSTM", ways),
                _ => ways.remove(0),
            };
            if axis == Axis::Y { Node::around("XYTranspose", "XYTransLSTM", vec![along_x]) } else { along_x }
        }
    }
}
