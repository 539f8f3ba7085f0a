//! The LSTM over whole sequences. Only the product with the previous output stays in the loop over time: the input
//! projection and both gradient products are each one large product for a group of sequences.

mod cell;
mod schedule;

use ocrtrain_nn::kernels::{Backward, Forward, Lstm};

use crate::gemm::Product;
use crate::int8::TABLES;
use crate::lane::{Cpu, Tape};
use crate::matrix::{add_to, padded};
use crate::simd::dispatch;
use schedule::{GROUP, Step, sequences, steps};

/// A layer with at most this many weights fits in the cache beside its gates. For such a layer, one whole product at
/// each step is faster than projecting the inputs first, which takes a second pass over the gates.
const FEW_WEIGHTS: usize = 1 << 15;

pub(crate) fn forward(cpu: &mut Cpu, lstm: Lstm, pass: Forward<Cpu>) {
    let Forward { parameters, layout, input, output, tape, .. } = pass;
    let Tape { inputs: joined, gates, cells, .. } = tape;
    let [state, h, _] = &mut cpu.scratch;
    let set = cpu.set;
    let shape = parameters.shape(lstm.block);
    let inputs = shape.inputs;
    let units = shape.units;
    let n = shape.columns;
    // Each row of `joined` is `[x, 1, previous h]`, to match the rows of the weights.
    let h_start = inputs + 1;
    // This many columns of `joined` are multiplied before the loop over time.
    let projected = if shape.rows() * n > FEW_WEIGHTS { h_start } else { 0 };
    joined.resize(layout.cells(), shape.rows());
    gates.resize(layout.cells(), n);
    cells.resize(layout.cells(), units);
    h.resize(1, units);
    let h = h.vectors_mut(0);

    // Each group has the rows of the tape from `start` to `end`.
    let mut end = 0;
    for group in sequences(lstm, layout).chunks(GROUP) {
        let start = end;
        let steps = steps(group, &mut end);
        for &Step { time, row, sequences } in &steps {
            for (index, sequence) in sequences.iter().enumerate() {
                let joined = joined.row_mut(row + index);
                joined[..inputs].copy_from_slice(input.row(sequence.cell(time)));
                joined[inputs] = 1.0;
                if time == 0 {
                    joined[h_start..].fill(0.0);
                }
            }
        }
        let left = joined.left(start, 0);
        let right = parameters.weights_from(lstm.block, 0);
        Product { left, right, m: end - start, k: projected, n }.write(set, gates.panels_mut(start));

        state.resize_to_zeros(group.len(), units);
        dispatch!(set, |isa| {
            for &Step { time, row, sequences } in &steps {
                let left = joined.left(row, projected);
                let right = parameters.weights_from(lstm.block, projected);
                // At the first step the previous `h` is zero, so its columns are left out.
                let columns = if time == 0 { h_start } else { shape.rows() };
                let product = Product { left, right, m: sequences.len(), k: columns - projected, n };
                if projected == 0 {
                    product.write(set, gates.panels_mut(row));
                } else {
                    product.add(set, gates.panels_mut(row));
                }

                let continuing = steps.get(time + 1).map_or(0, |next| next.sequences.len());
                for (index, sequence) in sequences.iter().enumerate() {
                    let row = row + index;
                    let gates = gates.row_mut(row);
                    let state = state.vectors_mut(index);
                    match parameters.scales(lstm.block) {
                        None => cell::forward(isa, gates, state, cells.vectors_mut(row), h),
                        Some(scales) => TABLES.lstm_step(scales, gates, state, h),
                    }
                    if index < continuing {
                        let next_row = row + sequences.len();
                        joined.row_mut(next_row)[h_start..].copy_from_slice(&h[..units]);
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
    let Backward { parameters, layout, tape, d_output, mut d_input, .. } = pass;
    let Tape { inputs: joined, gates, cells, .. } = tape;
    let [d_state, dh, dx] = &mut cpu.scratch;
    let set = cpu.set;
    let shape = parameters.shape(lstm.block);
    let inputs = shape.inputs;
    let units = shape.units;
    let n = shape.columns;
    let zero_state = vec![0.0; padded(units)];

    let mut end = 0;
    for group in sequences(lstm, layout).chunks(GROUP) {
        let start = end;
        let steps = steps(group, &mut end);
        d_state.resize_to_zeros(group.len(), units);
        dh.resize_to_zeros(group.len(), units);
        // Going back in time turns the values in `gates` into the gradients at the gates' sums.
        dispatch!(set, |isa| {
            for &Step { time, row, sequences } in steps.iter().rev() {
                for (index, sequence) in sequences.iter().enumerate() {
                    if let Some(cell) = sequence.output(time, lstm.summarise) {
                        add_to(dh.row_mut(index), &d_output.row(cell)[lstm.offset..]);
                    }
                    let before = if time == 0 { &zero_state } else { cells.vectors(steps[time - 1].row + index) };
                    let after = cells.vectors(row + index);
                    let gates = gates.row_mut(row + index);
                    cell::backward(isa, gates, before, after, dh.vectors(index), d_state.vectors_mut(index));
                }
                if time > 0 {
                    let left = gates.left(row, 0);
                    let right = parameters.transposed_recurrent_weights(lstm.block);
                    Product { left, right, m: sequences.len(), k: n, n: padded(units) }.write(set, dh.panels_mut(0));
                }
            }
        });

        // d_weights += joined' d_gates
        let left = joined.transposed(start);
        let right = gates.panels(start);
        Product { left, right, m: shape.rows(), k: end - start, n }.add(set, shape.panels_mut(&mut cpu.gradient, 0));

        let Some(d_input) = d_input.as_deref_mut() else { continue };
        dx.resize(end - start, inputs);
        let left = gates.left(start, 0);
        let right = parameters.transposed_input_weights(lstm.block);
        Product { left, right, m: end - start, k: n, n: padded(inputs) }.write(set, dx.panels_mut(0));
        for &Step { time, row, sequences } in &steps {
            for (index, sequence) in sequences.iter().enumerate() {
                let to = d_input.row_mut(sequence.cell(time));
                let from = dx.row(row + index - start);
                // The second direction of a layer adds to what the first one wrote.
                if lstm.offset == 0 {
                    to.copy_from_slice(from);
                } else {
                    add_to(to, from);
                }
            }
        }
    }
}
