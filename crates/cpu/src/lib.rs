//! The network's kernels on the processor: one lane for each thread, with AVX-512, AVX2 or NEON chosen at run time.
//!
//! A lane takes a few whole lines through every layer, and keeps its own gradient. Lanes run on the current rayon pool.

#![warn(missing_docs)]

mod activation;
mod ctc;
mod dense;
mod gemm;
mod int8;
mod lstm;
mod matrix;
mod optimiser;
mod parameters;
mod simd;
mod stem;
mod tiles;

use ocrtrain_model::{Block, Size};
use ocrtrain_nn::kernels::{AdamW, Backward, Dense, Forward, Gather, Layout, Lstm, Mask, Outcome, Stem, Values};
use ocrtrain_nn::{Kernels, Result};

use matrix::{Floats, Matrix, add_to, zeros};
use parameters::Parameters;
pub use simd::InstructionSet;
use simd::dispatch;

/// About eight ordinary lines: enough to fill the tallest tile of the matrix product.
const PASS_WIDTH: usize = 7_000;

/// One lane: a thread's share of the work.
pub struct Cpu {
    set: InstructionSet,
    /// Laid out like the weights.
    gradient: Floats,
    loss: f64,
    outcomes: Vec<Outcome>,
    scratch: [Matrix; 3],
}

impl Cpu {
    /// `count` lanes that use these instructions.
    pub fn lanes(set: InstructionSet, count: usize) -> Vec<Self> {
        (0..count)
            .map(|_| Self { set, gradient: zeros(0), loss: 0.0, outcomes: Vec::new(), scratch: Default::default() })
            .collect()
    }
}

fn gradients(lanes: &mut [Cpu]) -> Vec<&mut [f32]> {
    lanes.iter_mut().map(|lane| &mut lane.gradient[..]).collect()
}

/// What a layer keeps between its passes.
#[derive(Default)]
pub struct Tape {
    inputs: Matrix,
    gates: Matrix,
    cells: Matrix,
    winners: Matrix,
}

impl Kernels for Cpu {
    type Parameters = Parameters;
    type Matrix = Matrix;
    type Tape = Tape;

    fn pass_width(&self) -> usize {
        PASS_WIDTH
    }

    fn load(lanes: &mut [Self], blocks: &[Block], state: &[Values; 3]) -> Result<Parameters> {
        // The layout of the weights depends on the instruction set, so all lanes use the first one's.
        let set = lanes[0].set;
        let parameters = Parameters::new(set, blocks, state);
        for lane in lanes {
            (lane.set, lane.gradient, lane.loss) = (set, zeros(parameters.weights.len()), 0.0);
        }
        Ok(parameters)
    }

    fn load_int8(lanes: &mut [Self], blocks: &[Block], levels: Values, scales: Values) -> Result<Parameters> {
        Ok(Self::load(lanes, blocks, &[levels, Vec::new(), Vec::new()])?.with_scales(&scales))
    }

    fn store(_: &mut [Self], parameters: &Parameters) -> Result<[Values; 3]> {
        Ok([&parameters.weights, &parameters.means, &parameters.squares].map(|values| parameters.unpack(values)))
    }

    fn gradient(lanes: &mut [Self], parameters: &Parameters) -> Result<(f64, Values)> {
        let mut sum = zeros(parameters.weights.len());
        lanes.iter().for_each(|lane| add_to(&mut sum, &lane.gradient));
        Ok((lanes.iter().map(|lane| lane.loss).sum(), parameters.unpack(&sum)))
    }

    fn change_gradient(lanes: &mut [Self], change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        let mut loss = [lanes.iter_mut().map(|lane| std::mem::take(&mut lane.loss)).sum::<f64>() as f32];
        if lanes.len() > 1 {
            optimiser::sum_into_first(lanes[0].set, &mut gradients(lanes));
        }
        change(&mut lanes[0].gradient);
        change(&mut loss);
        lanes[0].loss = loss[0].into();
        Ok(())
    }

    fn update(lanes: &mut [Self], parameters: &mut Parameters, adam: &AdamW) -> Result<()> {
        let (set, loss) = (lanes[0].set, lanes.iter_mut().map(|lane| std::mem::take(&mut lane.loss)).sum());
        let gradient_norm = optimiser::update(set, loss, &mut gradients(lanes), parameters, adam);
        lanes[0].outcomes.push(Outcome { loss, gradient_norm });
        Ok(())
    }

    fn outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>> {
        Ok(std::mem::take(&mut lanes[0].outcomes))
    }

    fn resize(&mut self, matrix: &mut Matrix, rows: usize, columns: usize) -> Result<()> {
        matrix.resize(rows, columns);
        Ok(())
    }

    fn upload(&mut self, values: &[f32], columns: usize, matrix: &mut Matrix) -> Result<()> {
        matrix.set_packed(values, columns);
        Ok(())
    }

    fn download(&mut self, matrix: &Matrix) -> Result<Vec<f32>> {
        Ok((0..matrix.rows()).map(|row| matrix.row(row)).collect::<Vec<_>>().concat())
    }

    fn stem(&mut self, stem: Stem, pass: Forward<Self>) -> Result<()> {
        stem::forward(self, stem, pass);
        Ok(())
    }

    fn stem_backward(&mut self, stem: Stem, pass: Backward<Self>) -> Result<()> {
        stem::backward(self, stem, pass);
        Ok(())
    }

    fn gather(&mut self, gather: Gather, pass: Forward<Self>) -> Result<()> {
        tiles::gather(gather, pass);
        Ok(())
    }

    fn gather_backward(&mut self, gather: Gather, pass: Backward<Self>) -> Result<()> {
        tiles::gather_backward(gather, pass);
        Ok(())
    }

    fn pool(&mut self, tile: Size, pass: Forward<Self>) -> Result<()> {
        tiles::pool(tile, pass);
        Ok(())
    }

    fn pool_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()> {
        tiles::pool_backward(tile, pass);
        Ok(())
    }

    fn dense(&mut self, dense: Dense, pass: Forward<Self>) -> Result<()> {
        dense::forward(self, dense, pass);
        Ok(())
    }

    fn dense_backward(&mut self, dense: Dense, pass: Backward<Self>) -> Result<()> {
        dense::backward(self, dense, pass);
        Ok(())
    }

    fn lstm(&mut self, lstm: Lstm, pass: Forward<Self>) -> Result<()> {
        lstm::forward(self, lstm, pass);
        Ok(())
    }

    fn lstm_backward(&mut self, lstm: Lstm, pass: Backward<Self>) -> Result<()> {
        lstm::backward(self, lstm, pass);
        Ok(())
    }

    fn dropout(&mut self, masks: &[Mask], layout: &Layout, matrix: &mut Matrix) -> Result<()> {
        let depth = matrix.columns();
        dispatch!(self.set, |_isa| {
            for (line, mask) in masks.iter().enumerate() {
                for (cell, row) in layout.rows(line).enumerate() {
                    for (feature, value) in matrix.row_mut(row).iter_mut().enumerate() {
                        *value *= mask.factor(cell * depth + feature);
                    }
                }
            }
        });
        Ok(())
    }

    fn softmax(&mut self, matrix: &mut Matrix) -> Result<()> {
        ctc::softmax(self.set, matrix);
        Ok(())
    }

    fn ctc(
        &mut self,
        labels: &[&[u32]],
        blank: u32,
        layout: &Layout,
        logits: &Matrix,
        d_logits: &mut Matrix,
    ) -> Result<()> {
        ctc::ctc(self, labels, blank, layout, logits, d_logits);
        Ok(())
    }
}
