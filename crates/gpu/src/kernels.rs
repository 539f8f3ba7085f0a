//! The [`Kernels`] of a GPU. Most of them only call the module of their layer.

use ocrtrain_model::{Block, Size};
use ocrtrain_nn::kernels::{
    AdamW, Backward, Convolution, Dense, Forward, Layout, LineValues, Lstm, Mask, Muon, Outcome, Padding, Stem, Values,
};
use ocrtrain_nn::{Kernels, Result};
use rayon::prelude::*;

use crate::driver::Driver;
use crate::lane::{Lane, Scratch, Tape};
use crate::layers::Keep;
use crate::matrix::Matrix;
use crate::parameters::{self, Parameters};

/// The columns in one pass. They are about 280 ordinary lines, which take 3 GB with tesstrain's network. A pass that
/// does not fit is halved.
const PASS_WIDTH: usize = 200_000;
/// The columns of a pass times the network's weights stay below this. That keeps the largest product under about 30
/// billion multiplications, because Windows resets a GPU whose launch lasts two seconds.
const PASS_WORK: usize = 100_000_000_000;

impl<D: Driver> Kernels for Lane<D> {
    type Parameters = Parameters<D>;
    type Matrix = Matrix<D>;
    type Tape = Tape<D>;

    fn pass_width(&self) -> usize {
        PASS_WIDTH.min(PASS_WORK / self.total_gradient.elements().max(1))
    }

    fn load(lanes: &mut [Self], blocks: &[Block], state: &[Values; 3]) -> Result<Parameters<D>> {
        Parameters::new(lanes, blocks, state, None)
    }

    fn load_int8(lanes: &mut [Self], blocks: &[Block], levels: Values, scales: Values) -> Result<Parameters<D>> {
        Parameters::new(lanes, blocks, &[levels, Vec::new(), Vec::new()], Some(&scales))
    }

    fn store(lanes: &mut [Self], parameters: &Parameters<D>) -> Result<[Values; 3]> {
        parameters.store(&mut lanes[0])
    }

    fn gradient(lanes: &mut [Self], parameters: &Parameters<D>) -> Result<(f64, Values)> {
        parameters.gradient(lanes)
    }

    fn change_gradient(lanes: &mut [Self], change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        parameters::change_gradient(lanes, change)
    }

    fn update(lanes: &mut [Self], parameters: &mut Parameters<D>, adam: &AdamW, muon: Option<&Muon>) -> Result<()> {
        parameters.update(lanes, adam, muon)
    }

    fn outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>> {
        for lane in lanes.iter_mut() {
            lane.queue.wait()?;
        }
        Ok(lanes[0].take_outcomes())
    }

    fn earlier_outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>> {
        for lane in lanes.iter_mut() {
            lane.queue.wait_for_earlier()?;
        }
        Ok(lanes[0].take_outcomes())
    }

    fn busy_seconds(&self) -> Option<f64> {
        Some(self.queue.busy_seconds)
    }

    fn finish_pass(&mut self) -> Result<()> {
        self.queue.end_pass();
        self.add_pass_to_total()
    }

    fn abandon_pass(&mut self) -> Result<()> {
        self.queue.end_pass();
        self.scratch = Scratch::default();
        self.queue.free_spare_memory()?;
        self.queue.clear(&self.pass_gradient)
    }

    fn resize(&mut self, matrix: &mut Matrix<D>, rows: usize, columns: usize) -> Result<()> {
        self.queue.resize(matrix, rows, columns)
    }

    fn draw_noise(&mut self, padding: Padding, matrix: &mut Matrix<D>) -> Result<()> {
        self.run_noise(padding, matrix)
    }

    fn upload(&mut self, values: LineValues, matrix: &mut Matrix<D>) -> Result<()> {
        // The old matrix is dropped first, so that its memory can serve this upload.
        *matrix = Matrix::default();
        let rows = values.count() / values.columns;
        *matrix = self.queue.upload_with(rows, values.columns, |pinned| {
            values.parts(pinned).into_par_iter().enumerate().for_each(|(line, part)| (values.write)(line, part));
        })?;
        Ok(())
    }

    fn download(&mut self, matrix: &Matrix<D>) -> Result<Vec<f32>> {
        self.queue.end_pass();
        self.queue.read(matrix)
    }

    fn stem(&mut self, stem: Stem, pass: Forward<Self>) -> Result<()> {
        self.run_stem(stem, pass)
    }

    fn stem_backward(&mut self, stem: Stem, pass: Backward<Self>) -> Result<()> {
        self.run_stem_backward(stem, pass)
    }

    fn convolution(&mut self, convolution: Convolution, pass: Forward<Self>) -> Result<()> {
        self.run_convolution(convolution, pass)
    }

    fn convolution_backward(&mut self, convolution: Convolution, pass: Backward<Self>) -> Result<()> {
        self.run_convolution_backward(convolution, pass)
    }

    fn stack(&mut self, tile: Size, pass: Forward<Self>) -> Result<()> {
        self.run_tiles(tile, Keep::All, pass)
    }

    fn stack_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()> {
        self.run_tiles_backward(tile, Keep::All, pass)
    }

    fn pool(&mut self, tile: Size, pass: Forward<Self>) -> Result<()> {
        self.run_tiles(tile, Keep::Maximum, pass)
    }

    fn pool_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()> {
        self.run_tiles_backward(tile, Keep::Maximum, pass)
    }

    fn dense(&mut self, dense: Dense, pass: Forward<Self>) -> Result<()> {
        self.run_dense(dense, pass)
    }

    fn dense_backward(&mut self, dense: Dense, pass: Backward<Self>) -> Result<()> {
        self.run_dense_backward(dense, pass)
    }

    fn lstm(&mut self, lstm: Lstm, pass: Forward<Self>) -> Result<()> {
        self.run_lstm(lstm, pass)
    }

    fn lstm_backward(&mut self, lstm: Lstm, pass: Backward<Self>) -> Result<()> {
        self.run_lstm_backward(lstm, pass)
    }

    fn dropout(&mut self, masks: &[Mask], layout: &Layout, matrix: &mut Matrix<D>) -> Result<()> {
        self.run_dropout(masks, layout, matrix)
    }

    fn softmax(&mut self, matrix: &mut Matrix<D>) -> Result<()> {
        self.run_softmax(matrix, matrix)
    }

    fn ctc(
        &mut self,
        labels: &[&[u32]],
        blank: u32,
        layout: &Layout,
        logits: &Matrix<D>,
        d_logits: &mut Matrix<D>,
    ) -> Result<()> {
        self.run_ctc(labels, blank, layout, logits, d_logits)
    }

    fn cross_entropy(&mut self, targets: &Matrix<D>, logits: &Matrix<D>, d_logits: &mut Matrix<D>) -> Result<()> {
        self.run_cross_entropy(targets, logits, d_logits)
    }
}
