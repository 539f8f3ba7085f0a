//! The network as a graph. It follows `reference.rs` in the nn crate, and activations are `[batch, x, y, depth]`.

use candle_core::{DType, IndexOp, Result, Tensor};
use ocrtrain_model::{Activation, Axis, Direction, Layer, NetworkFile, Size};
use ocrtrain_nn::noise::{MODULUS, Noise, multiplier_for};

use crate::graph::{Attribute, Graph, Operand, Value};

/// Where ONNX's input, output, forget and cell gates are among ours.
const GATE_ORDER: [usize; 4] = [1, 3, 2, 0];
/// The number of a draw is taken as three digits in this base.
const DRAW_BASE: usize = 1 << 10;

/// The outputs of the last layer: `[batch, x, y, classes]`.
pub fn logits<'g>(mut x: Value<'g>, model: &NetworkFile, seed: u64) -> Result<Value<'g>> {
    let mut weights = model.weights();
    let mut noise = Draws { first: Noise::new(seed), used: 0.value_in(x.graph) };
    let (mut height, mut depth) = (model.spec().height(), 1);
    for &layer in model.spec().layers() {
        let (own, rest) = weights.split_at(layer.blocks(1).len());
        weights = rest;
        x = match layer {
            Layer::MaxPool(tile) => max_pool(x, tile),
            Layer::Stack(tile) => stack(x, tile, height, depth),
            Layer::Convolution { window, activation, .. } => {
                let inputs = if window == Size::ONE { x } else { windows(x, window, depth, &mut noise) };
                let sums = dense(inputs, &own[0])?;
                match activation {
                    Activation::Tanh => sums.unary("Tanh"),
                    Activation::Logistic => sums.unary("Sigmoid"),
                    Activation::Relu => sums.unary("Relu"),
                    Activation::ClippedRelu => sums.unary("Relu").min(1.0f32),
                    Activation::Linear => sums,
                }
            }
            Layer::Lstm { axis, direction, summarise, .. } => lstm(x, own, axis, direction, summarise)?,
        };
        (height, depth) = layer.output((height, depth));
    }
    dense(x, &weights[0])
}

fn constant<'g>(graph: &'g Graph, tensor: &Tensor) -> Result<Value<'g>> {
    Ok(graph.floats(tensor.dims(), &tensor.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?))
}

fn dense<'g>(x: Value<'g>, weights: &Tensor) -> Result<Value<'g>> {
    let inputs = weights.dim(1)? - 1;
    let matrix = constant(x.graph, &weights.i((.., ..inputs))?.t()?)?;
    Ok(x.binary("MatMul", matrix) + constant(x.graph, &weights.i((.., inputs))?)?)
}

fn max_pool(x: Value, tile: Size) -> Value {
    let sides = [tile.x as i64, tile.y as i64];
    let tiling = [("kernel_shape", Attribute::Ints(&sides)), ("strides", Attribute::Ints(&sides))];
    x.transpose(&[0, 3, 1, 2]).apply("MaxPool", &[], &tiling).transpose(&[0, 2, 3, 1])
}

fn stack(x: Value, tile: Size, height: usize, depth: usize) -> Value {
    let [across, down, rows, depth] = [tile.x, tile.y, height / tile.y, depth].map(|size| size as i64);
    let whole = x.gather(1, x.graph.range(x.size(1) / across * across)).slice(2, 0, rows * down);
    whole.reshape(&[0, -1, across, rows, down, depth]).transpose(&[0, 1, 3, 2, 4, 5]).reshape(&[0, 0, 0, -1])
}

/// The window around each cell. Its cells beyond the edges hold noise, which is drawn row by row.
fn windows<'g>(x: Value<'g>, window: Size, depth: usize, noise: &mut Draws<'g>) -> Value<'g> {
    let graph = x.graph;
    let (width, height) = (x.size(1), x.size(2));
    // These broadcast to `[y, x, dx, dy]`.
    let offsets = |side: usize| graph.range(side as i64) - (side / 2) as i64;
    let source_x = graph.range(width).reshape(&[1, -1, 1, 1]) + offsets(window.x).unsqueeze(&[1]);
    let source_y = graph.range(height).reshape(&[-1, 1, 1, 1]) + offsets(window.y);
    let is_inside = source_x.greater(-1).and(source_x.less(width)).and(source_y.greater(-1).and(source_y.less(height)));

    // The cells of noise are numbered after those of the line.
    let is_outside = is_inside.unary("Not").int().reshape(&[-1]);
    let outside_before = is_outside.sum_before(0).binary("Reshape", is_inside.unary("Shape"));
    let sources = is_inside.choose(source_x * height + source_y, outside_before + width * height);
    let draws = noise.next(is_outside.sum(0) * depth as i64).reshape(&[1, -1, depth as i64]);
    let for_each_line = draws.binary("Expand", x.size(0).unsqueeze(&[0]).concat(0, graph.ints(&[1, 1])));
    let cells = x.reshape(&[0, -1, depth as i64]).concat(1, for_each_line);
    cells.gather(1, sources.transpose(&[1, 0, 2, 3])).reshape(&[0, 0, 0, -1])
}

/// The stream of noise, which successive convolutions continue.
struct Draws<'g> {
    first: Noise,
    used: Value<'g>,
}

impl<'g> Draws<'g> {
    /// Each draw multiplies the state by the same number, so a table of powers for each digit gives all draws at once.
    fn next(&mut self, count: Value<'g>) -> Value<'g> {
        let graph = count.graph;
        let numbers = graph.range(count) + self.used + 1;
        self.used = self.used + count;
        let mut states = i64::from(self.first.state()).value_in(graph);
        for place in [1, DRAW_BASE, DRAW_BASE * DRAW_BASE] {
            let powers: Vec<i64> = (0..DRAW_BASE).map(|digit| multiplier_for(digit * place).into()).collect();
            let digits = numbers / place as i64 % DRAW_BASE as i64;
            states = states * graph.ints(&powers).gather(0, digits) % i64::from(MODULUS);
        }
        (states.double() * (2.0 / f64::from(MODULUS)) - 1f64).float()
    }
}

/// ONNX's LSTM cannot hold its cells within Tesseract's limit of 100, far into the flat part of their `tanh`.
fn lstm<'g>(x: Value<'g>, blocks: &[Tensor], axis: Axis, direction: Direction, summarise: bool) -> Result<Value<'g>> {
    let graph = x.graph;
    let (rows, columns) = blocks[0].dims2()?;
    let units = rows / 4;
    let inputs = columns - units - 1;
    let gates = Tensor::stack(blocks, 0)?.chunk(4, 1)?;
    let weights = Tensor::cat(&GATE_ORDER.map(|gate| &gates[gate]), 1)?;
    let parameters = [
        constant(graph, &weights.i((.., .., ..inputs))?)?,
        constant(graph, &weights.i((.., .., inputs..columns - 1))?)?,
        // ONNX has a second bias.
        constant(graph, &weights.i((.., .., columns - 1))?.pad_with_zeros(1, 0, rows)?)?,
    ];
    let direction = match direction {
        Direction::Forward => "forward",
        Direction::Reverse => "reverse",
        Direction::Both => "bidirectional",
    };
    let attributes = [("hidden_size", Attribute::Int(units as i64)), ("direction", Attribute::Text(direction))];

    // The axis of the steps comes first, and the batch and the other axis are joined.
    let (to_steps, back) = if axis == Axis::X { ([1, 0, 2, 3], [1, 0, 2, 3]) } else { ([2, 0, 1, 3], [1, 2, 0, 3]) };
    let steps = x.transpose(&to_steps);
    let [all, last] = steps.reshape(&[0, -1, inputs as i64]).apply_for_several("LSTM", &parameters, &attributes);
    let outputs = if summarise { last.unsqueeze(&[0]) } else { all };
    let shape = graph.ints(&[0]).concat(0, steps.unary("Shape").slice(0, 1, 3)).concat(0, graph.ints(&[-1]));
    Ok(outputs.transpose(&[0, 2, 1, 3]).binary("Reshape", shape).transpose(&back))
}
