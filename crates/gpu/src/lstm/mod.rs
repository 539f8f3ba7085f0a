//! The launches behind an LSTM layer. Both of its directions share each of them.
//!
//! The products with the inputs, and the gradients of all weights, are whole-line matrix products. Only the recurrence
//! goes step by step, in one of several [variants](variant::Variant).

mod plan;
pub mod trial;
pub mod variant;

use ocrtrain_model::Axis;
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Backward, Forward, Layout, Lstm};

use crate::driver::{Argument, Driver, Manner, Product, Value};
use crate::lane::{Lane, Tape};
use crate::matrix::{Matrix, arguments, structure};
use crate::parameters::Weights;
use plan::{Plan, Sweep, Task, quad_bytes};
use variant::{LstmLayer, Variant};

/// The words of scratch memory for each unit of each sequence, as in `lstm.c`.
const SCRATCH_PER_UNIT: usize = 9;

/// One or both directions of a layer, with what they work on.
struct Recurrence<'a, D: Driver> {
    first_way: Lstm,
    layer: LstmLayer,
    /// Of the first way. Those of the second follow them.
    weights: Weights<'a, D>,
    layout: &'a Layout,
    input: &'a Matrix<D>,
}

impl<'a, D: Driver> Recurrence<'a, D> {
    fn new(ways: &[Lstm], weights: Weights<'a, D>, layout: &'a Layout, input: &'a Matrix<D>) -> Self {
        let layer = LstmLayer {
            inputs: input.columns,
            units: weights.rows / 4,
            ways: ways.len(),
            along_y: ways[0].axis == Axis::Y,
            summarise: ways[0].summarise,
            height: layout.height(),
        };
        Self { first_way: ways[0], layer, weights, layout, input }
    }

    fn task(&self, sweep: Sweep) -> Task {
        let layout = self.layout;
        let sequences = if self.layer.along_y { layout.columns() } else { layout.lines() * layout.height() };
        Task { layer: self.layer, sweep, sequences }
    }

    /// The length of the longest sequence.
    fn turns(&self) -> usize {
        let widths = (0..self.layout.lines()).map(|line| self.layout.size(line).x);
        if self.layer.along_y { self.layout.height() } else { widths.max().unwrap_or(0) }
    }

    /// The kernels' `Lstm`.
    fn describe(&self, plan: &Plan, output: &Matrix<D>) -> Value {
        structure![
            self.weights.place,
            self.layer.inputs,
            self.layer.units,
            plan.padded,
            self.layer.ways,
            self.first_way.reversed,
            self.layer.along_y,
            self.layer.summarise,
            self.first_way.offset,
            output.columns,
            self.task(Sweep::Forward).sequences,
            self.turns(),
            plan.slots,
        ]
    }
}

impl<D: Driver> Lane<D> {
    pub(crate) fn run_lstm(&mut self, ways: &[Lstm], pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, layout, input, output, tape, .. } = pass;
        let recurrence = Recurrence::new(ways, parameters.block(self, ways[0].block)?, layout, input);
        let plan = self.tuned_plan(recurrence.task(Sweep::Forward))?;
        self.make_tape(&recurrence, tape)?;
        self.project(&recurrence, &plan, tape)?;
        self.recur(&recurrence, &plan, Sweep::Forward, tape, output)
    }

    pub(crate) fn run_lstm_backward(&mut self, ways: &[Lstm], pass: Backward<Self>) -> Result<()> {
        let Backward { parameters, layout, input, tape, d_output, d_input, .. } = pass;
        let recurrence = Recurrence::new(ways, parameters.block(self, ways[0].block)?, layout, input);
        let plan = self.tuned_plan(recurrence.task(Sweep::Backward))?;
        self.recur(&recurrence, &plan, Sweep::Backward, tape, d_output)?;

        let Recurrence { weights, layer: LstmLayer { inputs, units, .. }, .. } = recurrence;
        let gradient = weights.within(&self.pass_gradient);
        let parts = &mut self.scratch.parts;
        self.queue.multiply(Product::weight_gradient(&tape.gates, input, gradient), parts)?;
        for way in 0..ways.len() {
            // Each way has its own columns of the gates and of the previous outputs.
            let own_gradient = gradient.skip(way * weights.rows * gradient.pitch + inputs);
            let all = Product::weight_gradient(&tape.gates, &tape.previous, own_gradient);
            let a = all.a.skip(way * weights.rows);
            let b = all.b.skip(way * (units + 1));
            self.queue.multiply(Product { a, b, m: weights.rows, n: units + 1, ..all }, parts)?;
        }
        let Some(d_input) = d_input else { return Ok(()) };
        let product = Product::input_gradient(&tape.gates, weights.view, d_input);
        self.queue.multiply(Product { accumulates: ways[0].offset > 0, ..product }, parts)
    }

    fn tuned_plan(&mut self, task: Task) -> Result<Plan> {
        let plan = task.plan(self.tuning.variant_for(task.layer), &mut self.queue.driver)?;
        Ok(plan.unwrap_or_else(|| task.general()))
    }

    fn make_tape(&mut self, recurrence: &Recurrence<D>, tape: &mut Tape<D>) -> Result<()> {
        let LstmLayer { units, ways, .. } = recurrence.layer;
        let cells = recurrence.input.rows;
        self.queue.resize(&mut tape.gates, cells, ways * 4 * units)?;
        self.queue.resize(&mut tape.cells, cells, ways * units)?;
        self.queue.resize(&mut tape.previous, cells, ways * (units + 1))
    }

    /// Puts the products with the inputs into the gates, unless the kernel computes them itself.
    fn project(&mut self, recurrence: &Recurrence<D>, plan: &Plan, tape: &Tape<D>) -> Result<()> {
        let product = Product::projection(recurrence.input, recurrence.weights.view, &tape.gates);
        if plan.variant == Variant::Columns {
            Ok(())
        } else if Variant::Columns.suits(recurrence.layer) {
            // cuBLAS would sum in another order than that kernel does, and the variant would then change the result.
            self.queue.multiply_built_in(product, 1)
        } else {
            self.queue.multiply(product, &mut self.scratch.parts)
        }
    }

    /// Takes every sequence through all of its turns. In a backward pass, `output` is its gradient.
    fn recur(
        &mut self,
        recurrence: &Recurrence<D>,
        plan: &Plan,
        sweep: Sweep,
        tape: &Tape<D>,
        output: &Matrix<D>,
    ) -> Result<()> {
        let Self { queue, scratch, .. } = self;
        let &Plan { kernel, blocks, padded, slots, .. } = plan;
        let ways = recurrence.layer.ways;
        let model = recurrence.weights.view;
        let lstm = recurrence.describe(plan, output);
        let table = queue.layout(recurrence.layout)?;
        queue.resize(&mut scratch.packed_weights, ways * 4 * padded, padded)?;
        queue.resize(&mut scratch.recursion, ways * slots, SCRATCH_PER_UNIT * padded)?;
        let packed = &scratch.packed_weights;
        queue.for_each("lstm_pack", packed.elements(), &arguments![lstm, sweep == Sweep::Backward, model, packed])?;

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
        match plan.variant {
            Variant::General | Variant::Resident | Variant::Columns => queue.launch(kernel, blocks, &arguments),
            Variant::Stepwise => {
                for turn in 0..recurrence.turns() {
                    arguments.push(Argument::Value(turn.into()));
                    queue.launch(kernel, blocks, &arguments)?;
                    arguments.pop();
                }
                Ok(())
            }
            Variant::Graph => queue.launch_in(Manner::Graph { turns: recurrence.turns() }, kernel, blocks, &arguments),
            Variant::Cooperative => {
                queue.resize(&mut scratch.arrivals, 1, 1)?;
                queue.clear(&scratch.arrivals)?;
                arguments.push(Argument::Buffer(scratch.arrivals.buffer()));
                queue.launch_in(Manner::Cooperative { shared_bytes: quad_bytes(padded) }, kernel, blocks, &arguments)
            }
        }
    }
}
