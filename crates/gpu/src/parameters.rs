//! Weights, gradients and the optimiser. Blocks lie end to end in Tesseract's own layout.
//!
//! Every GPU has a copy of the weights. The first gathers the gradients, keeps the moments, and hands out the new
//! weights, so the copies cannot drift apart.

use std::ops::Range;

use ocrtrain_model::Block;
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{AdamW, Muon, Outcome, Values, int8_tables};

use crate::arguments::{arguments, structure};
use crate::driver::{Driver, Kernel, Value, View};
use crate::lane::Lane;
use crate::matrix::{Matrix, offsets};
use crate::muon::Orthogonaliser;
use crate::program::THREADS;

/// Each block of the optimiser's kernels should have at least this many weights.
const BLOCK_WEIGHTS: usize = 4 * THREADS;
/// The number of values in both of an int8 model's tables.
const TABLE_WORDS: usize = 2 * 4096;

/// The weights of a network and the optimiser's moments.
pub struct Parameters<D: Driver> {
    blocks: Vec<Block>,
    /// Where each block's weights start, followed by the total number of weights.
    starts: Vec<usize>,
    /// For each block, the number of rows in all the blocks before it.
    rows_before: Vec<usize>,
    is_int8: bool,
    /// Each GPU's copy of the weights. Those of an int8 model are followed by its tables, and then by every row's
    /// scale.
    replicas: Vec<Matrix<D>>,
    /// This matrix and those below are only on the first GPU.
    means: Matrix<D>,
    squares: Matrix<D>,
    /// What each block of the optimiser adds to the square of the gradient's norm.
    norm_parts: Matrix<D>,
    /// The loss and the norm of the latest update.
    outcome: Matrix<D>,
    orthogonaliser: Orthogonaliser<D>,
}

/// One block of weights, as one GPU sees it.
pub(crate) struct Weights<'a, D: Driver> {
    /// The block's place in the buffer of the whole model.
    pub view: View<'a, D>,
    pub rows: usize,
    /// The same place, as the `Weights` structure that the kernels take.
    pub place: Value,
}

impl<D: Driver> Weights<'_, D> {
    /// The place of these weights in a gradient.
    pub fn within<'g>(&self, gradient: &'g Matrix<D>) -> View<'g, D> {
        View { start: self.view.start, pitch: self.view.pitch, ..gradient.view() }
    }
}

impl<D: Driver> Parameters<D> {
    /// Loads the weights on every lane. `scales` is given only for an int8 model, which has no moments.
    pub(crate) fn new(
        lanes: &mut [Lane<D>],
        blocks: &[Block],
        [weights, means, squares]: &[Values; 3],
        scales: Option<&Values>,
    ) -> Result<Self> {
        let mut model = weights.concat();
        let count = model.len();
        if let Some(scales) = scales {
            model.extend(int8_tables().as_flattened());
            model.extend(scales.concat());
        }
        let mut replicas = Vec::new();
        for (index, lane) in lanes.iter_mut().enumerate() {
            lane.index = index;
            for gradient in [&mut lane.total_gradient, &mut lane.pass_gradient] {
                // The old gradient is freed first. The new one has an extra element for the loss.
                *gradient = Matrix::default();
                *gradient = lane.queue.zeros(count + 1)?;
            }
            replicas.push(lane.queue.store(&model)?);
        }
        let first = &mut lanes[0].queue;
        // Muon never updates the output layer. Its memory is set aside now, before passes take all that there is.
        let muon_blocks = if scales.is_some() { 0 } else { blocks.len().saturating_sub(1) };
        Ok(Self {
            blocks: blocks.to_vec(),
            starts: offsets(blocks.iter().map(|block| block.weights())),
            rows_before: offsets(blocks.iter().map(|block| block.dimensions().0)),
            is_int8: scales.is_some(),
            replicas,
            means: first.store(&means.concat())?,
            squares: first.store(&squares.concat())?,
            norm_parts: first.zeros(THREADS)?,
            outcome: first.zeros(2)?,
            orthogonaliser: Orthogonaliser::new(first, &blocks[..muon_blocks])?,
        })
    }

    /// The number of weights.
    fn count(&self) -> usize {
        self.starts[self.blocks.len()]
    }

    /// Cuts values that are laid out like the weights into their blocks. The moments of an int8 model give empty ones.
    fn split(&self, values: &[f32]) -> Values {
        let mut blocks = Vec::new();
        for bounds in self.starts.windows(2) {
            blocks.push(values.get(bounds[0]..bounds[1]).unwrap_or_default().to_vec());
        }
        blocks
    }

    pub(crate) fn block(&self, lane: &Lane<D>, block: usize) -> Result<Weights<'_, D>> {
        lane.require_model()?;
        let (rows, pitch) = self.blocks[block].dimensions();
        let start = self.starts[block];
        let tables = if self.is_int8 { self.count() } else { 0 };
        let scales = tables + TABLE_WORDS + self.rows_before[block];
        let view = View { start, pitch, ..self.replicas[lane.index].view() };
        Ok(Weights { view, rows, place: structure![start, pitch, tables, scales] })
    }

    pub(crate) fn store(&self, first: &mut Lane<D>) -> Result<[Values; 3]> {
        let mut read = |matrix| first.queue.read(matrix).map(|values| self.split(&values));
        Ok([read(&self.replicas[0])?, read(&self.means)?, read(&self.squares)?])
    }

    pub(crate) fn gradient(&self, lanes: &mut [Lane<D>]) -> Result<(f64, Values)> {
        let sum = total_gradient(lanes)?;
        let loss = sum[self.count()];
        Ok((loss.into(), self.split(&sum)))
    }

    /// Updates all weights by AdamW, except for those that `muon` is given for.
    pub(crate) fn update(&self, lanes: &mut [Lane<D>], adam: &AdamW, muon: Option<&Muon>) -> Result<()> {
        let [first, others @ ..] = lanes else { return Ok(()) };
        for other in others.iter_mut() {
            first.queue.driver.follow(&other.queue.driver.mark()?)?;
            first.queue.copy(&other.total_gradient, &first.pass_gradient)?;
            first.add_pass_to_total()?;
        }
        let muon_weights = muon.map_or(0..0, |muon| self.starts[muon.blocks.start]..self.starts[muon.blocks.end]);
        self.apply_adamw(first, adam, muon_weights)?;
        if let Some(muon) = muon {
            self.orthogonaliser.apply(&mut first.queue, muon, &self.outcome, &self.replicas[0])?;
        }

        // The first GPU does the copying, so it cannot begin its next update while a copy is still to come.
        for (other, replica) in others.iter_mut().zip(&self.replicas[1..]) {
            first.queue.copy(&self.replicas[0], replica)?;
            other.queue.driver.follow(&first.queue.driver.mark()?)?;
            other.queue.clear(&other.total_gradient)?;
        }
        Ok(())
    }

    /// For `muon_weights`, it only advances the momentum and sets the directions.
    fn apply_adamw(&self, lane: &mut Lane<D>, adam: &AdamW, muon_weights: Range<usize>) -> Result<()> {
        let Lane { queue, total_gradient, .. } = lane;
        let Self { replicas, means, squares, norm_parts, outcome, .. } = self;
        let count = self.count();
        let blocks = count.div_ceil(BLOCK_WEIGHTS).min(THREADS);
        queue.launch(Kernel::essential("sum_squares"), blocks, &arguments![&*total_gradient, count, norm_parts])?;

        let AdamW { gradient_scale, max_norm, beta1, beta2, epsilon, .. } = *adam;
        let [decay, step_size, square_correction] = adam.factors();
        let adam = structure![gradient_scale, max_norm, beta1, beta2, epsilon, decay, step_size, square_correction];
        queue.launch(
            Kernel::essential("adamw"),
            blocks,
            &arguments![
                adam,
                norm_parts,
                &*total_gradient,
                count,
                &replicas[0],
                means,
                squares,
                outcome,
                muon_weights.start,
                muon_weights.end,
                &self.orthogonaliser.directions
            ],
        )?;
        queue.report(outcome)
    }
}

/// Reads the gradient, followed by the loss, and sums them over the lanes.
fn total_gradient<D: Driver>(lanes: &mut [Lane<D>]) -> Result<Vec<f32>> {
    let mut sums = vec![0.0; lanes[0].total_gradient.elements()];
    for lane in lanes {
        lane.require_model()?;
        for (sum, value) in sums.iter_mut().zip(lane.queue.read(&lane.total_gradient)?) {
            *sum += value;
        }
    }
    Ok(sums)
}

/// Lets `change` rewrite the summed gradient. It goes through the host's memory, so MPI need not know about GPUs.
pub(crate) fn change_gradient<D: Driver>(lanes: &mut [Lane<D>], change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
    let mut sums = total_gradient(lanes)?;
    change(&mut sums);
    for other in &mut lanes[1..] {
        other.queue.clear(&other.total_gradient)?;
    }
    let first = &mut lanes[0];
    let changed = first.queue.upload(&sums, sums.len())?;
    first.queue.copy(&changed, &first.total_gradient)
}

impl<D: Driver> Lane<D> {
    /// Moves the pass's gradient and loss into the total.
    pub(crate) fn add_pass_to_total(&mut self) -> Result<()> {
        let count = self.total_gradient.elements();
        let arguments = arguments![&self.total_gradient, &self.pass_gradient, count];
        self.queue.launch_elementwise("move_into", count, &arguments)
    }

    /// The outcomes of the updates that have been waited for since the last call.
    pub(crate) fn take_outcomes(&mut self) -> Vec<Outcome> {
        let reported = std::mem::take(&mut self.queue.reported);
        reported.chunks_exact(2).map(|pair| Outcome { loss: pair[0].into(), gradient_norm: pair[1] }).collect()
    }
}
