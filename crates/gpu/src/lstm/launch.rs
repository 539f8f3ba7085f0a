//! The launches behind an LSTM layer. Each launch serves both of the layer's directions, which the kernels call ways.

use ocrtrain_model::{Axis, Direction};
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Backward, Forward, Layout, Lstm};

use super::plan::{LaunchPlan, Sweep, Task, Turns};
use crate::arguments::{arguments, structure};
use crate::driver::{Driver, LaunchMode, Product, Value};
use crate::lane::{Lane, Tape};
use crate::matrix::Matrix;
use crate::parameters::Weights;
use crate::variant::{LstmLayer, Variant};

/// The words of scratch memory for each unit of each sequence. It must match `lstm.c`.
const SCRATCH_PER_UNIT: usize = 9;

/// One or both directions of a layer, with their weights and input.
pub(super) struct Recurrence<'a, D: Driver> {
    is_reversed: bool,
    layer: LstmLayer,
    /// The weights of the first direction. Those of the second follow them in memory.
    weights: Weights<'a, D>,
    layout: &'a Layout,
    input: &'a Matrix<D>,
}

impl<'a, D: Driver> Recurrence<'a, D> {
    pub fn new(lstm: Lstm, weights: Weights<'a, D>, layout: &'a Layout, input: &'a Matrix<D>) -> Self {
        let layer = LstmLayer {
            inputs: input.columns,
            units: weights.rows / 4,
            ways: lstm.direction.reversals().len(),
            along_y: lstm.axis == Axis::Y,
            summarise: lstm.summarise,
            height: layout.height(),
        };
        Self { is_reversed: lstm.direction == Direction::Reverse, layer, weights, layout, input }
    }

    pub fn task(&self, sweep: Sweep) -> Task {
        Task { layer: self.layer, sweep, sequences: self.sequences() }
    }

    /// The number of sequences in each direction.
    fn sequences(&self) -> usize {
        if self.layer.along_y { self.layout.columns() } else { self.layout.lines() * self.layout.height() }
    }

    /// The length of the longest sequence. The kernels call each of its time steps a turn.
    fn turns(&self) -> usize {
        if self.layer.along_y {
            return self.layout.height();
        }
        (0..self.layout.lines()).map(|line| self.layout.size(line).x).max().unwrap_or(0)
    }

    /// The `Lstm` structure that the kernels take.
    fn to_structure(&self, plan: &LaunchPlan) -> Value {
        structure![
            self.weights.place,
            self.layer.inputs,
            self.layer.units,
            plan.padded_units,
            self.layer.ways,
            self.is_reversed,
            self.layer.along_y,
            self.layer.summarise,
            self.sequences(),
            self.turns(),
            plan.slots,
        ]
    }
}

impl<D: Driver> Lane<D> {
    pub(crate) fn run_lstm(&mut self, lstm: Lstm, pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, layout, input, output, tape, .. } = pass;
        let recurrence = Recurrence::new(lstm, parameters.block(self, lstm.block)?, layout, input);
        let plan = self.tuned_plan(recurrence.task(Sweep::Forward))?;
        self.resize_tape(&recurrence, tape)?;
        self.project_inputs(&recurrence, &plan, tape)?;
        self.run_recurrence(&recurrence, &plan, Sweep::Forward, tape, output)
    }

    pub(crate) fn run_lstm_backward(&mut self, lstm: Lstm, pass: Backward<Self>) -> Result<()> {
        let Backward { parameters, layout, input, tape, d_output, d_input, .. } = pass;
        let recurrence = Recurrence::new(lstm, parameters.block(self, lstm.block)?, layout, input);
        let plan = self.tuned_plan(recurrence.task(Sweep::Backward))?;
        // This leaves the gradients at the gates' sums in `tape.gates`.
        self.run_recurrence(&recurrence, &plan, Sweep::Backward, tape, d_output)?;

        let weights = &recurrence.weights;
        let LstmLayer { inputs, units, ways, .. } = recurrence.layer;
        let gradient = weights.within(&self.pass_gradient);
        let parts = &mut self.scratch.partial_sums;
        self.queue.multiply(Product::weight_gradient(&tape.gates, input, gradient), parts)?;
        for way in 0..ways {
            // This is the gradient of the recurrent weights and the biases. Each direction has its own columns of the
            // gates and of the previous outputs.
            let own_gradient = gradient.skip(way * weights.rows * gradient.pitch + inputs);
            let all = Product::weight_gradient(&tape.gates, &tape.previous, own_gradient);
            let a = all.a.skip(way * weights.rows);
            let b = all.b.skip(way * (units + 1));
            self.queue.multiply(Product { a, b, m: weights.rows, n: units + 1, ..all }, parts)?;
        }
        let Some(d_input) = d_input else { return Ok(()) };
        self.queue.multiply(Product::input_gradient(&tape.gates, weights.view, d_input), parts)
    }

    /// The plan for the variant that this lane is tuned to, or else for the general kernel.
    fn tuned_plan(&mut self, task: Task) -> Result<LaunchPlan> {
        let plan = task.plan(self.tuning.variant_for(task.layer.into()), &mut self.queue.driver)?;
        Ok(plan.unwrap_or_else(|| task.general()))
    }

    pub(super) fn resize_tape(&mut self, recurrence: &Recurrence<D>, tape: &mut Tape<D>) -> Result<()> {
        let LstmLayer { units, ways, .. } = recurrence.layer;
        let cells = recurrence.input.rows;
        self.queue.resize(&mut tape.gates, cells, ways * 4 * units)?;
        self.queue.resize(&mut tape.cells, cells, ways * units)?;
        self.queue.resize(&mut tape.previous, cells, ways * (units + 1))
    }

    /// Puts the products with the inputs into the gates, unless the kernel computes them itself.
    pub(super) fn project_inputs(
        &mut self,
        recurrence: &Recurrence<D>,
        plan: &LaunchPlan,
        tape: &Tape<D>,
    ) -> Result<()> {
        let product = Product::projection(recurrence.input, recurrence.weights.view, &tape.gates);
        if plan.variant == Variant::Columns {
            Ok(())
        } else if Variant::Columns.suits(recurrence.layer) {
            // cuBLAS would sum in another order than the columns kernel, so the result would depend on the variant.
            self.queue.multiply_built_in(product, 1)
        } else {
            self.queue.multiply(product, &mut self.scratch.partial_sums)
        }
    }

    /// Takes every sequence through all of its steps. In a backward pass, `output` is the gradient at the output.
    pub(super) fn run_recurrence(
        &mut self,
        recurrence: &Recurrence<D>,
        plan: &LaunchPlan,
        sweep: Sweep,
        tape: &Tape<D>,
        output: &Matrix<D>,
    ) -> Result<()> {
        let Self { queue, scratch, .. } = self;
        let &LaunchPlan { kernel, blocks, padded_units, slots, .. } = plan;
        let ways = recurrence.layer.ways;
        let model = recurrence.weights.view;
        let lstm = recurrence.to_structure(plan);
        let table = queue.layout(recurrence.layout)?;
        queue.resize(&mut scratch.packed_weights, ways * 4 * padded_units, padded_units)?;
        queue.resize(&mut scratch.recursion, ways * slots, SCRATCH_PER_UNIT * padded_units)?;
        let packed = &scratch.packed_weights;
        let is_backward = sweep == Sweep::Backward;
        queue.launch_elementwise("lstm_pack", packed.elements(), &arguments![lstm, is_backward, model, packed])?;

        let Tape { gates, cells, previous, .. } = tape;
        let input = recurrence.input;
        let mut arguments = Vec::from(arguments![
            lstm,
            &table,
            model,
            packed,
            input,
            gates,
            cells,
            previous,
            output,
            &scratch.recursion
        ]);
        let turns = recurrence.turns();
        match plan.turns {
            Turns::All => queue.launch(kernel, blocks, &arguments),
            Turns::Ranges(length) => {
                for first in (0..turns).step_by(length) {
                    arguments.extend(arguments![first, first + length]);
                    queue.launch(kernel, blocks, &arguments)?;
                    arguments.truncate(arguments.len() - 2);
                }
                Ok(())
            }
            Turns::Single => {
                for turn in 0..turns {
                    arguments.extend(arguments![turn]);
                    queue.launch(kernel, blocks, &arguments)?;
                    arguments.pop();
                }
                Ok(())
            }
            Turns::Graph => queue.launch_in(LaunchMode::Graph { turns }, kernel, blocks, &arguments),
            Turns::Cooperative { kept_runs, shared_bytes } => {
                queue.resize(&mut scratch.arrivals, 1, 1)?;
                queue.clear(&scratch.arrivals)?;
                arguments.extend(arguments![kept_runs, &scratch.arrivals]);
                queue.launch_in(LaunchMode::Cooperative { shared_bytes }, kernel, blocks, &arguments)
            }
        }
    }
}
