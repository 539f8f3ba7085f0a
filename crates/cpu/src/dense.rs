//! A dense layer over every cell.

use ocrtrain_nn::kernels::{Backward, Dense, Forward};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::activation::{activate, slope};
use crate::gemm::{Left, Mode, Product};
use crate::int8::Lookup;
use crate::lane::Cpu;
use crate::matrix::add_to;
use crate::parameters::Part;
use crate::simd::dispatch;

/// `output = activation(input W + bias)`
pub(crate) fn forward(cpu: &Cpu, Dense { block, activation }: Dense, pass: Forward<Cpu>) {
    let Forward { parameters, input, output, is_learning, .. } = pass;
    let cells = input.rows();
    let weights = parameters.factor(block, Part::Projected, is_learning);
    weights.write_rows(input.left(0, 0), input.columns(), output, 0..cells);

    let biases = parameters.row(block, input.columns());
    let mut lookup = Lookup::new();
    dispatch!(cpu.set, |isa| {
        for row in 0..cells {
            add_to(output.vectors_mut(row), &biases);
            match parameters.scales(block) {
                Some(scales) => lookup.activate(activation, scales, output.vectors_mut(row)),
                None => activate(isa, activation, output.vectors_mut(row)),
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
    let cells = input.rows();

    // This turns `d_output` into `d_sums`.
    dispatch!(cpu.set, |isa| {
        let ops = isa.f32();
        for row in 0..cells {
            let gradients = d_output.vectors_mut(row);
            // The products read the padding too, and must not add it to the weights' gradient.
            gradients[output.columns()..].fill(0.0);
            let outputs = output.vectors(row).chunks_exact(ops.len());
            for (gradients, y) in gradients.chunks_exact_mut(ops.len()).zip(outputs) {
                ops.store(ops.mul(ops.load(gradients), slope(isa, activation, ops.load(y))), gradients);
            }
        }
    });

    let gradient = &mut parameters.gradient(&mut cpu.gradient)[shape.span()];
    parameters.weight_gradient(block, gradient, &mut cpu.rounded[0]).add(input, d_output, [0, 0], cells);
    let d_biases = Product { left: Left::ROW_OF_ONES, right: d_output.panels(0), m: 1, k: cells, n: shape.columns };
    d_biases.run(cpu.set, shape.panels_mut(gradient, shape.inputs), Mode::Accumulate);
    if let Some(d_input) = d_input {
        let weights = parameters.factor(block, Part::TransposedInputs, true);
        weights.write_rows(d_output.left(0, 0), output.columns(), d_input, 0..cells);
    }
}
