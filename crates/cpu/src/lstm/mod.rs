//! An LSTM layer. Its two directions share nothing until their results are joined, so two threads can take them.

mod cell;
mod schedule;
mod way;

use ocrtrain_model::Direction;
use ocrtrain_nn::kernels::{Backward, Forward, Layout, Lstm};

use crate::lane::Cpu;
use crate::matrix::add_to;
use crate::parameters::Parameters;
use crate::simd::dispatch;
use way::Way;

fn way<'a>(cpu: &Cpu, parameters: &'a Parameters, layout: &'a Layout, lstm: Lstm, number: usize) -> Way<'a> {
    let Lstm { block, axis, direction, summarise } = lstm;
    let is_reversed = direction.reversals()[number];
    Way { set: cpu.set, parameters, block: block + number, layout, axis, is_reversed, summarise }
}

pub(crate) fn forward(cpu: &mut Cpu, lstm: Lstm, pass: Forward<Cpu>) {
    let Forward { parameters, layout, input, output, tape, is_learning, .. } = pass;
    let [first_steps, second_steps] = &mut tape.ways;
    let first = way(cpu, parameters, layout, lstm, 0);
    if lstm.direction != Direction::Both {
        return first.forward(input, first_steps, output, is_learning);
    }

    let second = way(cpu, parameters, layout, lstm, 1);
    let units = output.columns() / 2;
    let second_output = &mut cpu.scratch[0];
    second_output.resize(output.rows(), units);
    rayon::join(
        || first.forward(input, first_steps, output, is_learning),
        || second.forward(input, second_steps, second_output, is_learning),
    );
    for row in 0..output.rows() {
        output.row_mut(row)[units..].copy_from_slice(second_output.row(row));
    }
}

pub(crate) fn backward(cpu: &mut Cpu, lstm: Lstm, pass: Backward<Cpu>) {
    let Backward { parameters, layout, input, tape, d_output, mut d_input, .. } = pass;
    let [first_steps, second_steps] = &mut tape.ways;
    let shape = parameters.shape(lstm.block);
    let first = way(cpu, parameters, layout, lstm, 0);
    let second = (lstm.direction == Direction::Both).then(|| way(cpu, parameters, layout, lstm, 1));

    let [first_scratch, second_scratch] = &mut cpu.rounded;
    let (first_gradient, rest) = parameters.gradient(&mut cpu.gradient)[shape.span().start..].split_at_mut(shape.len());
    let first_gradient = parameters.weight_gradient(first.block, first_gradient, first_scratch);
    let Some(second) = second else {
        return first.backward(first_steps, d_output, 0, first_gradient, d_input);
    };

    let second_gradient = parameters.weight_gradient(second.block, &mut rest[..shape.len()], second_scratch);
    let second_d_input = &mut cpu.scratch[0];
    second_d_input.resize(input.rows(), input.columns());
    let wanted = if d_input.is_some() { Some(&mut *second_d_input) } else { None };
    rayon::join(
        || first.backward(first_steps, d_output, 0, first_gradient, d_input.as_deref_mut()),
        || second.backward(second_steps, d_output, shape.units, second_gradient, wanted),
    );
    let Some(d_input) = d_input else { return };
    dispatch!(cpu.set, |_isa| {
        for row in 0..d_input.rows() {
            add_to(d_input.row_mut(row), second_d_input.row(row));
        }
    });
}
