//! One direction of an LSTM over whole sequences. Only the product with the previous output stays in the loop over
//! time: the input projection and both gradient products are each one large product for a group of sequences.

use ocrtrain_model::Axis;
use ocrtrain_nn::kernels::Layout;

use super::cell;
use super::schedule::{GROUP, Step, sequences, steps};
use crate::gemm::Mode;
use crate::int8::Lookup;
use crate::int16::Rows;
use crate::lane::Steps;
use crate::matrix::{Matrix, add_to, copy, padded};
use crate::parameters::{Parameters, Part};
use crate::products::WeightGradient;
use crate::simd::{InstructionSet, dispatch};

#[derive(Clone, Copy)]
pub(super) struct Way<'a> {
    pub set: InstructionSet,
    pub parameters: &'a Parameters,
    pub block: usize,
    pub layout: &'a Layout,
    pub axis: Axis,
    pub is_reversed: bool,
    pub summarise: bool,
}

impl Way<'_> {
    /// Writes `h` to the first columns of `output`.
    pub fn forward(self, input: &Matrix, tape: &mut Steps, output: &mut Matrix, is_learning: bool) {
        let Self { set, parameters, block, layout, .. } = self;
        let Steps { inputs: joined, gates, cells } = tape;
        let shape = parameters.shape(block);
        let (inputs, units, projected) = (shape.inputs, shape.units, shape.projected_rows());
        // Each row of `joined` is `[x, 1, previous h]`, to match the rows of the weights.
        let h_start = inputs + 1;
        let projection = parameters.factor(block, Part::Projected, is_learning);
        let recurrence = parameters.factor(block, Part::Stepped, is_learning);
        let mode = if projected == 0 { Mode::Overwrite } else { Mode::Accumulate };
        let mut state = Matrix::default();
        let mut lookup = Lookup::new();
        let mut h = vec![0.0; padded(units)];
        let mut rounded = Rows::default();

        // Each group has the rows of the tape from `start` to `end`. In reading, all groups use the same rows.
        let mut end = 0;
        for group in sequences(layout, self.axis, self.is_reversed).chunks(GROUP) {
            let start = if is_learning { end } else { 0 };
            end = start;
            let steps = steps(group, &mut end);
            let rows = if is_learning { layout.cells() } else { end };
            joined.resize(rows, shape.rows());
            gates.resize(rows, shape.columns);
            cells.resize(rows, units);
            dispatch!(set, |isa| {
                for &Step { time, row, sequences } in &steps {
                    for (index, sequence) in sequences.iter().enumerate() {
                        let joined = joined.row_mut(row + index);
                        copy(isa, &mut joined[..inputs], input.row(sequence.cell(time)));
                        joined[inputs] = 1.0;
                        if time == 0 {
                            joined[h_start..].fill(0.0);
                        }
                    }
                }
            });
            projection.write_rows(joined.left(start, 0), projected, gates, start..end);

            state.resize_to_zeros(group.len(), units);
            dispatch!(set, |isa| {
                for &Step { time, row, sequences } in &steps {
                    // At the first step the previous `h` is zero, so its columns are left out.
                    let columns = if time == 0 { h_start } else { shape.rows() };
                    let dimensions = [sequences.len(), columns - projected];
                    recurrence.multiply(
                        joined.left(row, projected),
                        dimensions,
                        &mut rounded,
                        gates.panels_mut(row),
                        mode,
                    );

                    let continuing = steps.get(time + 1).map_or(0, |next| next.sequences.len());
                    for (index, sequence) in sequences.iter().enumerate() {
                        let row = row + index;
                        let gates = gates.row_mut(row);
                        let state = state.vectors_mut(index);
                        match parameters.scales(block) {
                            None => cell::forward(isa, gates, state, cells.vectors_mut(row), &mut h),
                            Some(scales) => lookup.lstm_step(scales, gates, state, &mut h),
                        }
                        if index < continuing {
                            let next_row = row + sequences.len();
                            copy(isa, &mut joined.row_mut(next_row)[h_start..], &h[..units]);
                        }
                        if let Some(cell) = sequence.output(time, self.summarise) {
                            copy(isa, &mut output.row_mut(cell)[..units], &h[..units]);
                        }
                    }
                }
            });
        }
    }

    /// Adds to the weights' gradient, and sets `d_input`. The gradient at `h` is in `d_output`, from `column` on.
    pub fn backward(
        self,
        tape: &mut Steps,
        d_output: &Matrix,
        column: usize,
        mut gradient: WeightGradient,
        mut d_input: Option<&mut Matrix>,
    ) {
        let Self { set, parameters, block, layout, .. } = self;
        let Steps { inputs: joined, gates, cells } = tape;
        let shape = parameters.shape(block);
        let (units, n) = (shape.units, shape.columns);
        let to_h = parameters.factor(block, Part::TransposedRecurrent, true);
        let to_inputs = parameters.factor(block, Part::TransposedInputs, true);
        let zero_state = vec![0.0; padded(units)];
        let [mut d_state, mut dh] = [(); 2].map(|()| Matrix::default());
        let mut rounded = Rows::default();

        let mut end = 0;
        for group in sequences(layout, self.axis, self.is_reversed).chunks(GROUP) {
            let start = end;
            let steps = steps(group, &mut end);
            d_state.resize_to_zeros(group.len(), units);
            dh.resize_to_zeros(group.len(), units);
            // Going back in time turns the values in `gates` into the gradients at the gates' sums.
            dispatch!(set, |isa| {
                for &Step { time, row, sequences } in steps.iter().rev() {
                    for (index, sequence) in sequences.iter().enumerate() {
                        if let Some(cell) = sequence.output(time, self.summarise) {
                            add_to(dh.row_mut(index), &d_output.row(cell)[column..]);
                        }
                        let before = if time == 0 { &zero_state } else { cells.vectors(steps[time - 1].row + index) };
                        let after = cells.vectors(row + index);
                        let gates = gates.row_mut(row + index);
                        cell::backward(isa, gates, before, after, dh.vectors(index), d_state.vectors_mut(index));
                    }
                    if time > 0 {
                        let dimensions = [sequences.len(), n];
                        to_h.multiply(gates.left(row, 0), dimensions, &mut rounded, dh.panels_mut(0), Mode::Overwrite);
                    }
                }
            });
            gradient.add(joined, gates, [start, start], end - start);

            // The inputs are no longer needed, so their rows can receive their gradients.
            let Some(d_input) = d_input.as_deref_mut() else { continue };
            to_inputs.write_rows(gates.left(start, 0), n, joined, start..end);
            dispatch!(set, |isa| {
                for &Step { time, row, sequences } in &steps {
                    for (index, sequence) in sequences.iter().enumerate() {
                        copy(isa, d_input.row_mut(sequence.cell(time)), &joined.row(row + index)[..shape.inputs]);
                    }
                }
            });
        }
    }
}
