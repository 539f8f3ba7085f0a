//! The LSTM over whole sequences. Only the product with the previous output stays in the loop over time: the input
//! projection and both gradient products are each one large product for a group of sequences.

mod cell;
mod schedule;

use ocrtrain_nn::kernels::{Backward, Forward, Lstm};

use crate::gemm::Product;
use crate::matrix::{add_to, padded};
use crate::{Cpu, Tape, int8::TABLES, simd::dispatch};
use schedule::{GROUP, Step, sequences, steps};

/// Weights that fit in cache beside the gates. With so few, one product a step beats a second pass over the gates.
const FEW_WEIGHTS: usize = 1 << 15;

pub(crate) fn forward(cpu: &mut Cpu, lstm: Lstm, pass: Forward<Cpu>) {
    let Forward { parameters, layout, input, output, tape: Tape { inputs: joined, gates, cells, .. }, .. } = pass;
    let (set, shape, [state, h, _]) = (cpu.set, parameters.shape(lstm.block), &mut cpu.scratch);
    let (inputs, units, n) = (shape.inputs, shape.units, shape.columns);
    // Each row of `joined` is `[x, 1, previous h]`, to match the rows of the weights.
    let recurrent = inputs + 1;
    joined.resize(layout.cells(), shape.rows());
    gates.resize(layout.cells(), n);
    cells.resize(layout.cells(), units);
    h.resize(1, units);
    let (h, projected) = (h.vectors_mut(0), if shape.rows() * n > FEW_WEIGHTS { recurrent } else { 0 });

    let mut end = 0;
    for group in sequences(lstm, layout).chunks(GROUP) {
        let (start, steps) = (end, steps(group, &mut end));
        for &Step { time, row, sequences } in &steps {
            for (index, sequence) in sequences.iter().enumerate() {
                let joined = joined.row_mut(row + index);
                joined[..inputs].copy_from_slice(input.row(sequence.cell(time)));
                joined[inputs] = 1.0;
                if time == 0 {
                    joined[recurrent..].fill(0.0);
                }
            }
        }
        let right = parameters.forward(lstm.block, 0);
        Product { left: joined.left(start, 0), right, m: end - start, k: projected, n }
            .write(set, gates.panels_mut(start));

        state.resize_to_zeros(group.len(), units);
        dispatch!(set, |isa| {
            for &Step { time, row, sequences } in &steps {
                let (left, right) = (joined.left(row, projected), parameters.forward(lstm.block, projected));
                let known = if time == 0 { recurrent } else { shape.rows() };
                let product = Product { left, right, m: sequences.len(), k: known - projected, n };
                match projected {
                    0 => product.write(set, gates.panels_mut(row)),
                    _ => product.add(set, gates.panels_mut(row)),
                }
                let going_on = steps.get(time + 1).map_or(0, |next| next.sequences.len());
                for (index, sequence) in sequences.iter().enumerate() {
                    let row = row + index;
                    let (gates, state) = (gates.row_mut(row), state.vectors_mut(index));
                    match parameters.scales(lstm.block) {
                        None => cell::forward(isa, gates, state, cells.vectors_mut(row), h),
                        Some(scales) => TABLES.step(scales, gates, state, h),
                    }
                    if index < going_on {
                        joined.row_mut(row + sequences.len())[recurrent..].copy_from_slice(&h[..units]);
                    }
                    if let Some(cell) = sequence.output(time, lstm.summarise) {
                        output.row_mut(cell)[lstm.offset..][..units].copy_from_slice(&h[..units]);
                    }
                }
            }
        });
    }
}

pub(crate) fn backward(cpu: &mut Cpu, lstm: Lstm, pass: Backward<Cpu>) {
    let Backward { parameters, layout, tape: Tape { inputs: joined, gates, cells, .. }, d_output, mut d_input, .. } =
        pass;
    let (set, shape, [d_state, dh, dx]) = (cpu.set, parameters.shape(lstm.block), &mut cpu.scratch);
    let (inputs, units, n) = (shape.inputs, shape.units, shape.columns);
    let empty_cell = vec![0.0; padded(units)];

    let mut end = 0;
    for group in sequences(lstm, layout).chunks(GROUP) {
        let (start, steps) = (end, steps(group, &mut end));
        d_state.resize_to_zeros(group.len(), units);
        dh.resize_to_zeros(group.len(), units);
        dispatch!(set, |isa| {
            for &Step { time, row, sequences } in steps.iter().rev() {
                for (index, sequence) in sequences.iter().enumerate() {
                    if let Some(cell) = sequence.output(time, lstm.summarise) {
                        add_to(dh.row_mut(index), &d_output.row(cell)[lstm.offset..]);
                    }
                    let before = if time == 0 { &empty_cell } else { cells.vectors(steps[time - 1].row + index) };
                    let cells = [before, cells.vectors(row + index)];
                    cell::backward(
                        isa,
                        gates.row_mut(row + index),
                        cells,
                        dh.vectors(index),
                        d_state.vectors_mut(index),
                    );
                }
                if time > 0 {
                    let (left, right) = (gates.left(row, 0), parameters.back_in_time(lstm.block));
                    Product { left, right, m: sequences.len(), k: n, n: padded(units) }.write(set, dh.panels_mut(0));
                }
            }
        });

        let (left, right) = (joined.transposed(start), gates.panels(start));
        Product { left, right, m: shape.rows(), k: end - start, n }.add(set, shape.panels_mut(&mut cpu.gradient, 0));

        let Some(d_input) = d_input.as_deref_mut() else { continue };
        dx.resize(end - start, inputs);
        let (left, right) = (gates.left(start, 0), parameters.back_to_inputs(lstm.block));
        Product { left, right, m: end - start, k: n, n: padded(inputs) }.write(set, dx.panels_mut(0));
        for &Step { time, row, sequences } in &steps {
            for (index, sequence) in sequences.iter().enumerate() {
                let (to, from) = (d_input.row_mut(sequence.cell(time)), dx.row(row + index - start));
                if lstm.offset == 0 { to.copy_from_slice(from) } else { add_to(to, from) }
            }
        }
    }
}
