//! Runs one variant on one layer with made-up values, so that variants can be compared and timed.

use std::time::{Duration, Instant};

use ocrtrain_model::{Axis, Block, Size};
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Layout, Lstm};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use super::launch::Recurrence;
use super::plan::Sweep;
use crate::driver::Driver;
use crate::lane::{Lane, Tape};
use crate::matrix::Matrix;
use crate::parameters::Parameters;
use crate::variant::{LstmLayer, Variant};

/// The lines take these widths in turn. A printed line has about 240 steps, but that would only make the trial longer.
const WIDTHS: [usize; 3] = [19, 17, 18];
/// A larger batch is tried at this size, which is enough to fill any device.
const MAX_LINES: usize = 256;
/// A variant is timed up to this many times, but not again once `MAX_TIME` has passed.
const MAX_TIMINGS: usize = 7;
const MAX_TIME: Duration = Duration::from_millis(50);

/// The result of running a variant on a layer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// A checksum of all that both passes wrote. It must be the same for every variant.
    pub checksum: u32,
    /// The shortest time for both passes, by the device's clock.
    pub seconds: f64,
}

impl<D: Driver> Lane<D> {
    /// Runs a layer's recurrence forward and backward on a batch. It returns `None` if the variant does not suit the
    /// layer or does not fit the device. Any model that was loaded on the lane is lost.
    pub fn try_variant(&mut self, layer: LstmLayer, variant: Variant, batch_size: usize) -> Result<Option<Trial>> {
        // The first launch of a kernel may have to load or compile it, and is not to be timed.
        if self.run_trial(layer, variant, &Layout::new(layer.height, [1]))?.is_none() {
            return Ok(None);
        }
        let widths = WIDTHS.into_iter().cycle().take(batch_size.min(MAX_LINES));
        self.run_trial(layer, variant, &Layout::new(layer.height, widths))
    }

    fn run_trial(&mut self, layer: LstmLayer, variant: Variant, layout: &Layout) -> Result<Option<Trial>> {
        let LstmLayer { inputs, units, ways, along_y, summarise, height } = layer;
        let mut random = ChaCha8Rng::seed_from_u64(0);
        let mut draw =
            |count: usize, limit: f32| -> Vec<f32> { (0..count).map(|_| random.random_range(-limit..limit)).collect() };
        let blocks = vec![Block::Lstm { inputs, units }; ways];
        let weights = blocks.iter().map(|block| draw(block.weights(), (units as f32).powf(-0.5))).collect();
        let parameters = Parameters::new(std::slice::from_mut(self), &blocks, &[weights, vec![], vec![]], None)?;

        let output_rows = layout.tiled(Size { x: 1, y: if summarise { height } else { 1 } }).cells();
        let input = self.queue.upload(&draw(layout.cells() * inputs, 1.0), inputs)?;
        let axis = if along_y { Axis::Y } else { Axis::X };
        // `Recurrence` reads only the first direction, and takes the second to be its opposite.
        let both = [Lstm { block: 0, axis, reversed: false, summarise, offset: 0 }; 2];
        let recurrence = Recurrence::new(&both[..ways], parameters.block(self, 0)?, layout, &input);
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

        let run = |lane: &mut Self| -> Result<f64> {
            let before = lane.queue.busy_seconds;
            // The products with the inputs are timed only if one of the variants computes them in its own kernel.
            if Variant::Columns.suits(layer) {
                lane.project_inputs(&recurrence, &forward, &tape)?;
            } else {
                lane.queue.copy(&projections, &tape.gates)?;
            }
            lane.run_recurrence(&recurrence, &forward, Sweep::Forward, &tape, &output)?;
            lane.run_recurrence(&recurrence, &backward, Sweep::Backward, &tape, &d_output)?;
            lane.queue.wait()?;
            Ok(lane.queue.busy_seconds - before)
        };

        let started = Instant::now();
        let mut seconds = run(self)?;
        for _ in 1..MAX_TIMINGS {
            if started.elapsed() >= MAX_TIME {
                break;
            }
            seconds = seconds.min(run(self)?);
        }
        let mut checksum = crc32fast::Hasher::new();
        for matrix in [&output, &tape.gates, &tape.cells, &tape.previous] {
            let bytes: Vec<u8> = self.queue.read(matrix)?.into_iter().flat_map(f32::to_le_bytes).collect();
            checksum.update(&bytes);
        }
        self.queue.end_pass();
        Ok(Some(Trial { checksum: checksum.finalize(), seconds }))
    }
}
