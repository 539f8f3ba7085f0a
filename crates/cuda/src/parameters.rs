//! Weights, gradients and the optimiser. Blocks lie end to end in Tesseract's own layout.
//!
//! Every GPU has a copy of the weights. The first gathers the gradients, keeps the moments, and hands out the new
//! weights, so the copies cannot drift apart.

use ocrtrain_model::Block;
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{AdamW, Outcome, Values, int8_tables};

use crate::Cuda;
use crate::driver::{Address, Buffer};
use crate::queue::{Argument, Grid, arguments, offsets};

/// As in `optimiser.cu`.
const PARTS: usize = 256;
/// The weights that a block of the optimiser should have at least.
const BLOCK_WEIGHTS: usize = 4 * PARTS;
/// How many updates can be queued before their outcomes must be fetched.
const LOG_LENGTH: usize = 64;

/// What one GPU holds of a model.
struct Replica {
    weights: Buffer,
    /// For an int8 model: the tables, and then the scale of every row.
    int8: Option<Buffer>,
}

/// A GPU's sums, each laid out like the weights and followed by the loss.
pub(crate) struct Gradients {
    /// Since the last update.
    pub total: Buffer,
    /// Of the current pass, which may yet run out of memory. Between passes it is zero.
    pub pass: Buffer,
}

/// The weights of a network and the optimiser's moments.
pub struct Parameters {
    blocks: Vec<Block>,
    /// Of each block's weights, and of its rows.
    starts: [Vec<u32>; 2],
    replicas: Vec<Replica>,
    /// On the first GPU.
    moments: [Buffer; 2],
    squares: Buffer,
}

/// One block, as one GPU sees it.
pub(crate) struct Weights {
    pub address: Address,
    pub gradient: Address,
    pub rows: usize,
    pub columns: usize,
    /// The kernels' `Int8`.
    pub int8: Argument,
}

const TABLE_WORDS: usize = 2 * 4096;

impl Parameters {
    pub(crate) fn new(
        lanes: &mut [Cuda],
        blocks: &[Block],
        state: &[Values; 3],
        scales: Option<&Values>,
    ) -> Result<Self> {
        let [weights, means, squares] = state.each_ref().map(|values| values.concat());
        let int8 = scales.map(|scales| [int8_tables().as_flattened(), &scales.concat()].concat());
        let mut replicas = Vec::new();
        for (index, lane) in lanes.iter_mut().enumerate() {
            let (stream, context) = (&lane.queue.compute, lane.queue.context());
            lane.gradients = None;
            let [total, pass] = [Buffer::new(context, weights.len() + 1)?, Buffer::new(context, weights.len() + 1)?];
            stream.clear(&total).and_then(|()| stream.clear(&pass))?;
            (lane.index, lane.gradients) = (index, Some(Gradients { total, pass }));
            replicas.push(Replica {
                weights: stream.write(&weights)?,
                int8: int8.as_ref().map(|values| stream.write(values)).transpose()?,
            });
        }
        let Cuda { queue: first, log, .. } = &mut lanes[0];
        log.resize(first, LOG_LENGTH, 2)?;
        Ok(Self {
            blocks: blocks.to_vec(),
            starts: [
                offsets(blocks.iter().map(|block| block.weights())),
                offsets(blocks.iter().map(|block| block.dimensions().0)),
            ],
            replicas,
            moments: [first.compute.write(&means)?, first.compute.write(&squares)?],
            squares: Buffer::new(first.context(), PARTS)?,
        })
    }

    fn count(&self) -> usize {
        self.replicas[0].weights.words
    }

    fn split(&self, values: &[f32]) -> Values {
        self.starts[0].windows(2).map(|block| values[block[0] as usize..block[1] as usize].to_vec()).collect()
    }

    pub(crate) fn block(&self, lane: &Cuda, block: usize) -> Result<Weights> {
        let (replica, (rows, columns)) = (&self.replicas[lane.index], self.blocks[block].dimensions());
        let [start, first_row] = self.starts.each_ref().map(|starts| starts[block] as usize);
        let (scales, tables) = replica
            .int8
            .as_ref()
            .map(|int8| (int8.address.skip(TABLE_WORDS + first_row), int8.address))
            .unwrap_or_default();
        let (address, gradient) = (replica.weights.address.skip(start), lane.gradients()?.pass.address.skip(start));
        Ok(Weights { address, gradient, rows, columns, int8: Argument::of(arguments![scales, tables]) })
    }

    pub(crate) fn store(&self, first: &mut Cuda) -> Result<[Values; 3]> {
        let mut read =
            |buffer: &Buffer| first.queue.wait(buffer.address, self.count()).map(|values| self.split(&values));
        Ok([read(&self.replicas[0].weights)?, read(&self.moments[0])?, read(&self.moments[1])?])
    }

    pub(crate) fn gradient(&self, lanes: &mut [Cuda]) -> Result<(f64, Values)> {
        let sum = total_gradient(lanes)?;
        Ok((sum[self.count()].into(), self.split(&sum)))
    }

    pub(crate) fn update(&self, lanes: &mut [Cuda], adam: &AdamW) -> Result<()> {
        let [first, others @ ..] = lanes else { return Ok(()) };
        for other in others.iter() {
            first.queue.compute.follow(&other.queue.compute, &other.queue.signal)?;
            first.queue.compute.copy(&other.gradients()?.total, &first.gradients()?.pass)?;
            first.add_pass()?;
        }
        if first.logged == LOG_LENGTH {
            first.fetch_outcomes()?;
        }
        let (count, gradient, parts) = (self.count(), first.gradients()?.total.address, self.squares.address);
        let grid = || Grid(count.div_ceil(BLOCK_WEIGHTS).min(PARTS), PARTS, 0);
        first.queue.launch(c"sum_squares", grid(), arguments![gradient, count, parts])?;

        let (&AdamW { gradient_scale, max_norm, beta1, beta2, epsilon, .. }, [keep, stride, unbias]) =
            (adam, adam.factors());
        let adam = Argument::of(arguments![gradient_scale, max_norm, beta1, beta2, epsilon, keep, stride, unbias]);
        let (weights, [means, squares]) =
            (&self.replicas[0].weights, self.moments.each_ref().map(|buffer| buffer.address));
        let outcome = first.log.address.skip(2 * first.logged);
        first.queue.launch(
            c"adamw",
            grid(),
            arguments![adam, parts, gradient, count, weights.address, means, squares, outcome],
        )?;
        first.logged += 1;

        // The first GPU does the copying, so it cannot begin its next update while a copy is still to come.
        for replica in &self.replicas[1..] {
            first.queue.compute.copy(weights, &replica.weights)?;
        }
        for other in others {
            other.queue.compute.follow(&first.queue.compute, &first.queue.signal)?;
            other.queue.compute.clear(&other.gradients()?.total)?;
        }
        first.queue.end_span()
    }
}

/// The sum over the lanes, followed by the loss.
fn total_gradient(lanes: &mut [Cuda]) -> Result<Vec<f32>> {
    let mut sum = vec![0.0; lanes[0].gradients()?.total.words];
    for lane in lanes {
        let values = lane.queue.wait(lane.gradients()?.total.address, sum.len())?;
        sum.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
    }
    Ok(sum)
}

/// It goes through the host's memory, so that it needs no MPI that knows CUDA.
pub(crate) fn change_gradient(lanes: &mut [Cuda], change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
    let mut sum = total_gradient(lanes)?;
    change(&mut sum);
    lanes[1..].iter().try_for_each(|other| other.queue.compute.clear(&other.gradients()?.total))?;
    lanes[0].queue.compute.fill(&lanes[0].gradients()?.total, &sum)
}

impl Cuda {
    pub(crate) fn gradients(&self) -> Result<&Gradients> {
        self.gradients.as_ref().ok_or_else(|| ocrtrain_nn::Error::Device("no model is loaded on this GPU".into()))
    }

    /// Moves the pass's gradient and loss into the total.
    pub(crate) fn add_pass(&mut self) -> Result<()> {
        let Gradients { total, pass } = self.gradients()?;
        let (count, total, pass) = (total.words, total.address, pass.address);
        self.queue.launch(c"move_into", Grid::each(count), arguments![total, pass, count])
    }

    /// Waits for this GPU, and moves what its updates have logged to `self.outcomes`.
    pub(crate) fn fetch_outcomes(&mut self) -> Result<()> {
        let values = self.queue.wait(self.log.address, 2 * std::mem::take(&mut self.logged))?;
        self.outcomes
            .extend(values.chunks_exact(2).map(|pair| Outcome { loss: pair[0].into(), gradient_norm: pair[1] }));
        Ok(())
    }
}
