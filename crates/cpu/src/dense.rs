//! A dense layer over every cell.

use ocrtrain_model::Activation;
use ocrtrain_nn::kernels::{Backward, Dense, Forward};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::activation::{sigmoid, sigmoid_slope, tanh, tanh_slope};
use crate::gemm::{Left, Product};
use crate::{Cpu, int8::TABLES, matrix::padded, simd::dispatch};

pub(crate) fn forward(cpu: &Cpu, Dense { block, activation }: Dense, pass: Forward<Cpu>) {
    let Forward { parameters, input, output, .. } = pass;
    let shape = parameters.shape(block);
    let (m, k, n) = (input.rows(), shape.inputs, shape.columns);
    Product { left: Left::COLUMN_OF_ONES, right: parameters.forward(block, k), m, k: 1, n }
        .write(cpu.set, output.panels_mut(0));
    Product { left: input.left(0, 0), right: parameters.forward(block, 0), m, k, n }.add(cpu.set, output.panels_mut(0));
    dispatch!(cpu.set, |isa| {
        let ops = isa.f32();
        for row in 0..m {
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

pub(crate) fn backward(cpu: &mut Cpu, Dense { block, activation }: Dense, pass: Backward<Cpu>) {
    let Backward { parameters, input, output, d_output, d_input, .. } = pass;
    let shape = parameters.shape(block);
    let (cells, inputs, n) = (input.rows(), shape.inputs, shape.columns);
    dispatch!(cpu.set, |isa| {
        let ops = isa.f32();
        for row in 0..cells {
            let gradients = d_output.vectors_mut(row);
            gradients[output.columns()..].fill(0.0);
            for (gradients, y) in gradients.chunks_exact_mut(ops.len()).zip(output.vectors(row).chunks_exact(ops.len()))
            {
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
    let (set, right) = (cpu.set, d_output.panels(0));
    Product { left: input.transposed(0), right, m: inputs, k: cells, n }
        .add(set, shape.panels_mut(&mut cpu.gradient, 0));
    Product { left: Left::ROW_OF_ONES, right, m: 1, k: cells, n }.add(set, shape.panels_mut(&mut cpu.gradient, inputs));
    if let Some(d_input) = d_input {
        let (left, right) = (d_output.left(0, 0), parameters.back_to_inputs(block));
        Product { left, right, m: cells, k: output.columns(), n: padded(inputs) }.write(set, d_input.panels_mut(0));
    }
}
