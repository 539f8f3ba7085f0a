//! A dense layer over every cell.

use ocrtrain_model::Activation;
use ocrtrain_nn::kernels::{Backward, Dense, Forward};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::activation::{sigmoid, sigmoid_slope, tanh, tanh_slope};
use crate::gemm::{Left, Product};
use crate::int8::TABLES;
use crate::lane::Cpu;
use crate::matrix::padded;
use crate::simd::dispatch;

/// `output = activation(input W + bias)`
pub(crate) fn forward(cpu: &Cpu, Dense { block, activation }: Dense, pass: Forward<Cpu>) {
    let Forward { parameters, input, output, .. } = pass;
    let shape = parameters.shape(block);
    let cells = input.rows();
    let inputs = shape.inputs;
    let n = shape.columns;

    let biases =
        Product { left: Left::COLUMN_OF_ONES, right: parameters.weights_from(block, inputs), m: cells, k: 1, n };
    biases.write(cpu.set, output.panels_mut(0));
    let sums = Product { left: input.left(0, 0), right: parameters.weights_from(block, 0), m: cells, k: inputs, n };
    sums.add(cpu.set, output.panels_mut(0));

    dispatch!(cpu.set, |isa| {
        let ops = isa.f32();
        for row in 0..cells {
            if let Some(scales) = parameters.scales(block) {
                TABLES.activate(activation, scales, output.row_mut(row));
                continue;
            }
            for values in output.vectors_mut(row).chunks_exact_mut(ops.len()) {
                let x = ops.load(values);
                let y = match activation {
                    Some(Activation::Tanh) => tanh(isa, x),
                    Some(Activation::Logistic) => sigmoid(isa, x),
                    Some(Activation::Relu) => ops.max(x, ops.zero()),
                    Some(Activation::Linear) | None => x,
                };
                ops.store(y, values);
            }
        }
    });
}

/// ```text
/// d_sums = d_output activation'    d_input = d_sums W'
/// d_W += input' d_sums             d_bias += the sum of the rows of d_sums
/// ```
pub(crate) fn backward(cpu: &mut Cpu, Dense { block, activation }: Dense, pass: Backward<Cpu>) {
    let Backward { parameters, input, output, d_output, d_input, .. } = pass;
    let shape = parameters.shape(block);
    let set = cpu.set;
    let cells = input.rows();
    let inputs = shape.inputs;
    let n = shape.columns;

    // This turns `d_output` into `d_sums`.
    dispatch!(set, |isa| {
        let ops = isa.f32();
        for row in 0..cells {
            let gradients = d_output.vectors_mut(row);
            // The products read the padding too, and must not add it to the weights' gradient.
            gradients[output.columns()..].fill(0.0);
            let outputs = output.vectors(row).chunks_exact(ops.len());
            for (gradients, y) in gradients.chunks_exact_mut(ops.len()).zip(outputs) {
                let y = ops.load(y);
                let slope = match activation {
                    Some(Activation::Tanh) => tanh_slope(isa, y),
                    Some(Activation::Logistic) => sigmoid_slope(isa, y),
                    Some(Activation::Relu) => ops.select(ops.one(), ops.zero(), ops.gt(y, ops.zero())),
                    Some(Activation::Linear) | None => ops.one(),
                };
                ops.store(ops.mul(ops.load(gradients), slope), gradients);
            }
        }
    });

    let d_sums = d_output.panels(0);
    let d_weights = Product { left: input.transposed(0), right: d_sums, m: inputs, k: cells, n };
    d_weights.add(set, shape.panels_mut(&mut cpu.gradient, 0));
    let d_biases = Product { left: Left::ROW_OF_ONES, right: d_sums, m: 1, k: cells, n };
    d_biases.add(set, shape.panels_mut(&mut cpu.gradient, inputs));
    if let Some(d_input) = d_input {
        let left = d_output.left(0, 0);
        let right = parameters.transposed_input_weights(block);
        Product { left, right, m: cells, k: output.columns(), n: padded(inputs) }.write(set, d_input.panels_mut(0));
    }
}
