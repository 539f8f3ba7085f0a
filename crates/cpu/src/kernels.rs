//! The [`Kernels`] of the CPU. Most of them only call the module of their layer.

use ocrtrain_model::{Block, Size};
use ocrtrain_nn::kernels::{
    AdamW, Backward, Convolution, Dense, Forward, Layout, LineValues, Lstm, Mask, Muon, Outcome, Padding, Stem, Values,
};
use ocrtrain_nn::{Arithmetic, Kernels, Result};

use crate::cross_entropy::cross_entropy;
use crate::lane::{Cpu, Tape};
use crate::matrix::{Matrix, add_to, zeros};
use crate::parameters::Parameters;
use crate::simd::{InstructionSet, dispatch};
use crate::{convolution, ctc, dense, lstm, optimiser, stem, tiles};

/// The columns in one pass. They are about eight ordinary lines, which fill the tallest tile of the matrix product.
const PASS_WIDTH: usize = 7_000;

fn gradients(lanes: &mut [Cpu]) -> Vec<&mut [f32]> {
    lanes.iter_mut().map(|lane| &mut lane.gradient[..]).collect()
}

/// Clears the lanes for a new model, and gives their instructions. The layout of the weights depends on those, so all
/// lanes use the first one's.
fn reset(lanes: &mut [Cpu]) -> InstructionSet {
    let set = lanes[0].set;
    for lane in lanes {
        lane.set = set;
        lane.gradient = zeros(0);
        lane.loss = 0.0;
    }
    set
}

/// Sums the lanes' losses, and resets them to zero.
fn take_loss(lanes: &mut [Cpu]) -> f64 {
    lanes.iter_mut().map(|lane| std::mem::take(&mut lane.loss)).sum()
}

impl Kernels for Cpu {
    type Parameters = Parameters;
    type Matrix = Matrix;
    type Tape = Tape;

    fn pass_width(&self) -> usize {
        PASS_WIDTH
    }

    fn load(lanes: &mut [Self], blocks: &[Block], state: &[Values; 3]) -> Result<Parameters> {
        let parameters = Parameters::new(reset(lanes), blocks, state, None);
        // The first lane gathers the gradient, even if it has had no lines.
        parameters.gradient(&mut lanes[0].gradient);
        Ok(parameters)
    }

    fn load_int8(lanes: &mut [Self], blocks: &[Block], levels: Values, scales: Values) -> Result<Parameters> {
        Ok(Parameters::new(reset(lanes), blocks, &[levels, Vec::new(), Vec::new()], Some(&scales)))
    }

    fn set_arithmetic(parameters: &mut Parameters, arithmetic: Arithmetic) {
        parameters.arithmetic = arithmetic;
        parameters.refresh();
    }

    fn store(_: &mut [Self], parameters: &Parameters) -> Result<[Values; 3]> {
        Ok([&parameters.weights, &parameters.means, &parameters.squares].map(|values| parameters.unpack(values)))
    }

    fn gradient(lanes: &mut [Self], parameters: &Parameters) -> Result<(f64, Values)> {
        let mut sum = zeros(parameters.weights.len());
        for lane in lanes.iter() {
            add_to(&mut sum, &lane.gradient);
        }
        let loss = lanes.iter().map(|lane| lane.loss).sum();
        Ok((loss, parameters.unpack(&sum)))
    }

    fn change_gradient(lanes: &mut [Self], change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        let mut loss = [take_loss(lanes) as f32];
        if lanes.len() > 1 {
            optimiser::sum_into_first(lanes[0].set, &mut gradients(lanes));
        }
        change(&mut lanes[0].gradient);
        change(&mut loss);
        lanes[0].loss = loss[0].into();
        Ok(())
    }

    fn update(lanes: &mut [Self], parameters: &mut Parameters, adam: &AdamW, muon: Option<&Muon>) -> Result<()> {
        let set = lanes[0].set;
        let loss = take_loss(lanes);
        let muon_blocks = muon.map_or(0..0, |muon| muon.blocks.clone());
        let gradient_norm = optimiser::update(set, loss, &mut gradients(lanes), parameters, adam, muon_blocks);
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

    fn upload(&mut self, values: LineValues, matrix: &mut Matrix) -> Result<()> {
        let memory = matrix.resize_packed(values.count() / values.columns, values.columns);
        for (line, part) in values.parts(memory).into_iter().enumerate() {
            (values.write)(line, part);
        }
        Ok(())
    }

    fn draw_noise(&mut self, padding: Padding, matrix: &mut Matrix) -> Result<()> {
        let write = |line: usize, values: &mut [f32]| padding.generators[line].fill(values, padding.precision);
        self.upload(LineValues { lengths: padding.draws, columns: padding.depth, write: &write }, matrix)
    }

    fn download(&mut self, matrix: &Matrix) -> Result<Vec<f32>> {
        let mut values = Vec::with_capacity(matrix.rows() * matrix.columns());
        for row in 0..matrix.rows() {
            values.extend_from_slice(matrix.row(row));
        }
        Ok(values)
    }

    fn stem(&mut self, stem: Stem, pass: Forward<Self>) -> Result<()> {
        stem::forward(self, stem, pass);
        Ok(())
    }

    fn stem_backward(&mut self, stem: Stem, pass: Backward<Self>) -> Result<()> {
        stem::backward(self, stem, pass);
        Ok(())
    }

    fn convolution(&mut self, convolution: Convolution, pass: Forward<Self>) -> Result<()> {
        convolution::forward(self, convolution, pass);
        Ok(())
    }

    fn convolution_backward(&mut self, convolution: Convolution, pass: Backward<Self>) -> Result<()> {
        convolution::backward(self, convolution, pass);
        Ok(())
    }

    fn stack(&mut self, tile: Size, pass: Forward<Self>) -> Result<()> {
        tiles::stack(self.set, tile, pass);
        Ok(())
    }

    fn stack_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()> {
        tiles::stack_backward(self.set, tile, pass);
        Ok(())
    }

    fn pool(&mut self, tile: Size, pass: Forward<Self>) -> Result<()> {
        tiles::pool(self.set, tile, pass);
        Ok(())
    }

    fn pool_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()> {
        tiles::pool_backward(self.set, tile, pass);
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

    fn cross_entropy(&mut self, targets: &Matrix, logits: &Matrix, d_logits: &mut Matrix) -> Result<()> {
        self.loss += cross_entropy(targets, logits, d_logits);
        Ok(())
    }
}
