//! The trial of an LSTM variant.

use ocrtrain_model::{Axis, Block, Direction, Size};
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Layout, Lstm};

use super::launch::Recurrence;
use super::plan::Sweep;
use crate::driver::Driver;
use crate::lane::{Lane, Tape};
use crate::matrix::Matrix;
use crate::parameters::Parameters;
use crate::trial::{Trial, made_up_layout, made_up_values};
use crate::variant::{LstmLayer, Variant};

/// A printed line has about 240 steps, but that would only make the trial longer. As in a large batch of real lines,
/// the longest is 1.7 times the mean.
const WIDTHS: [usize; 4] = [22, 8, 12, 10];
/// A larger batch is tried at this size, which is enough to fill any device.
const MAX_LINES: usize = 256;

impl<D: Driver> Lane<D> {
    /// Runs a layer's recurrence forward and backward on a batch. It returns `None` if the variant does not suit the
    /// layer or does not fit the device. Any model that was loaded on the lane is lost.
    pub fn try_lstm(&mut self, layer: LstmLayer, variant: Variant, batch_size: usize) -> Result<Option<Trial>> {
        // The first launch of a kernel may have to load or compile it, and is not to be timed.
        if self.run_lstm_trial(layer, variant, &Layout::new(layer.height, [1]))?.is_none() {
            return Ok(None);
        }
        self.run_lstm_trial(layer, variant, &made_up_layout(layer.height, &WIDTHS, batch_size.min(MAX_LINES)))
    }

    fn run_lstm_trial(&mut self, layer: LstmLayer, variant: Variant, layout: &Layout) -> Result<Option<Trial>> {
        let LstmLayer { inputs, units, ways, along_y, summarise, height } = layer;
        let mut draw = made_up_values();
        let blocks = vec![Block::Lstm { inputs, units }; ways];
        let weights = blocks.iter().map(|block| draw(block.weights(), (units as f32).powf(-0.5))).collect();
        let parameters = Parameters::new(std::slice::from_mut(self), &blocks, &[weights, vec![], vec![]], None)?;

        let output_rows = layout.tiled(Size { x: 1, y: if summarise { height } else { 1 } }).cells();
        let input = self.queue.upload(&draw(layout.cells() * inputs, 1.0), inputs)?;
        let axis = if along_y { Axis::Y } else { Axis::X };
        let direction = if ways == 2 { Direction::Both } else { Direction::Forward };
        let lstm = Lstm { block: 0, axis, direction, summarise };
        let recurrence = Recurrence::new(lstm, parameters.block(self, 0)?, layout, &input);
        let forward = recurrence.task(Sweep::Forward).plan(variant, &mut self.queue.driver)?;
        let backward = recurrence.task(Sweep::Backward).plan(variant, &mut self.queue.driver)?;
        let Some(forward) = forward else { return Ok(None) };
        let Some(backward) = backward else { return Ok(None) };

        let projections = self.queue.upload(&draw(layout.cells() * ways * 4 * units, 1.0), ways * 4 * units)?;
        let d_output = self.queue.upload(&draw(output_rows * ways * units, 1.0), ways * units)?;
        let mut output = Matrix::default();
        let mut tape = Tape::default();
        self.queue.resize(&mut output, output_rows, ways * units)?;
        self.resize_tape(&recurrence, &mut tape)?;

        let seconds = self.shortest_time(|lane| {
            // The products with the inputs are timed only if one of the variants computes them in its own kernel.
            if Variant::Columns.suits(layer) {
                lane.project_inputs(&recurrence, &forward, &tape)?;
            } else {
                lane.queue.copy(&projections, &tape.gates)?;
            }
            lane.run_recurrence(&recurrence, &forward, Sweep::Forward, &tape, &output)?;
            lane.run_recurrence(&recurrence, &backward, Sweep::Backward, &tape, &d_output)
        })?;
        self.end_trial(seconds, &[&output, &tape.gates, &tape.cells, &tape.previous]).map(Some)
    }
}
