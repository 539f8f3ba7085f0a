//! A lane and its tape under this crate's own names. Both only wrap the types of `ocrtrain-gpu`, which do the work.

use bytemuck::TransparentWrapper;
use ocrtrain_model::{Block, Size};
use ocrtrain_nn::kernels::{
    AdamW, Backward, Dense, Forward, Gather, Layout, LineValues, Lstm, Mask, Muon, Outcome, Stem, Values,
};
use ocrtrain_nn::{Kernels, Result};

use crate::driver::CudaDriver;

/// The lane that `ocrtrain-gpu` makes of this driver.
pub type Lane = ocrtrain_gpu::Lane<CudaDriver>;

/// One lane of a device, which does one GPU's share of the work.
#[derive(TransparentWrapper)]
#[repr(transparent)]
pub struct Cuda(pub(crate) Lane);

/// What a layer keeps from its forward pass for its backward pass.
#[derive(Default)]
pub struct Tape(ocrtrain_gpu::Tape<CudaDriver>);

impl Cuda {
    /// Why this lane uses our own matrix product, or `None` if it uses cuBLAS.
    pub fn without_cublas(&self) -> Option<&str> {
        self.0.without_cublas()
    }
}

fn forward(pass: Forward<Cuda>) -> Forward<Lane> {
    let Forward { parameters, layout, input, noise, output, tape } = pass;
    Forward { parameters, layout, input, noise, output, tape: &mut tape.0 }
}

fn backward(pass: Backward<Cuda>) -> Backward<Lane> {
    let Backward { parameters, layout, input, noise, output, tape, d_output, d_input } = pass;
    Backward { parameters, layout, input, noise, output, tape: &mut tape.0, d_output, d_input }
}

impl Kernels for Cuda {
    type Parameters = <Lane as Kernels>::Parameters;
    type Matrix = <Lane as Kernels>::Matrix;
    type Tape = Tape;

    fn pass_width(&self) -> usize {
        self.0.pass_width()
    }

    fn load(lanes: &mut [Self], blocks: &[Block], state: &[Values; 3]) -> Result<Self::Parameters> {
        Lane::load(Self::peel_slice_mut(lanes), blocks, state)
    }

    fn load_int8(lanes: &mut [Self], blocks: &[Block], levels: Values, scales: Values) -> Result<Self::Parameters> {
        Lane::load_int8(Self::peel_slice_mut(lanes), blocks, levels, scales)
    }

    fn store(lanes: &mut [Self], parameters: &Self::Parameters) -> Result<[Values; 3]> {
        Lane::store(Self::peel_slice_mut(lanes), parameters)
    }

    fn gradient(lanes: &mut [Self], parameters: &Self::Parameters) -> Result<(f64, Values)> {
        Lane::gradient(Self::peel_slice_mut(lanes), parameters)
    }

    fn change_gradient(lanes: &mut [Self], change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        Lane::change_gradient(Self::peel_slice_mut(lanes), change)
    }

    fn update(lanes: &mut [Self], parameters: &mut Self::Parameters, adam: &AdamW) -> Result<()> {
        Lane::update(Self::peel_slice_mut(lanes), parameters, adam)
    }

    fn update_with_muon(lanes: &mut [Self], parameters: &mut Self::Parameters, muon: &Muon) -> Result<()> {
        Lane::update_with_muon(Self::peel_slice_mut(lanes), parameters, muon)
    }

    fn outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>> {
        Lane::outcomes(Self::peel_slice_mut(lanes))
    }

    fn earlier_outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>> {
        Lane::earlier_outcomes(Self::peel_slice_mut(lanes))
    }

    fn busy_seconds(&self) -> Option<f64> {
        self.0.busy_seconds()
    }

    fn finish_pass(&mut self) -> Result<()> {
        self.0.finish_pass()
    }

    fn abandon_pass(&mut self) -> Result<()> {
        self.0.abandon_pass()
    }

    fn resize(&mut self, matrix: &mut Self::Matrix, rows: usize, columns: usize) -> Result<()> {
        self.0.resize(matrix, rows, columns)
    }

    fn upload(&mut self, values: &[f32], columns: usize, matrix: &mut Self::Matrix) -> Result<()> {
        self.0.upload(values, columns, matrix)
    }

    fn upload_lines(&mut self, values: LineValues, staging: &mut Vec<f32>, matrix: &mut Self::Matrix) -> Result<()> {
        self.0.upload_lines(values, staging, matrix)
    }

    fn download(&mut self, matrix: &Self::Matrix) -> Result<Vec<f32>> {
        self.0.download(matrix)
    }

    fn stem(&mut self, stem: Stem, pass: Forward<Self>) -> Result<()> {
        self.0.stem(stem, forward(pass))
    }

    fn stem_backward(&mut self, stem: Stem, pass: Backward<Self>) -> Result<()> {
        self.0.stem_backward(stem, backward(pass))
    }

    fn gather(&mut self, gather: Gather, pass: Forward<Self>) -> Result<()> {
        self.0.gather(gather, forward(pass))
    }

    fn gather_backward(&mut self, gather: Gather, pass: Backward<Self>) -> Result<()> {
        self.0.gather_backward(gather, backward(pass))
    }

    fn pool(&mut self, tile: Size, pass: Forward<Self>) -> Result<()> {
        self.0.pool(tile, forward(pass))
    }

    fn pool_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()> {
        self.0.pool_backward(tile, backward(pass))
    }

    fn dense(&mut self, dense: Dense, pass: Forward<Self>) -> Result<()> {
        self.0.dense(dense, forward(pass))
    }

    fn dense_backward(&mut self, dense: Dense, pass: Backward<Self>) -> Result<()> {
        self.0.dense_backward(dense, backward(pass))
    }

    fn lstm(&mut self, lstm: Lstm, pass: Forward<Self>) -> Result<()> {
        self.0.lstm(lstm, forward(pass))
    }

    fn lstm_backward(&mut self, lstm: Lstm, pass: Backward<Self>) -> Result<()> {
        self.0.lstm_backward(lstm, backward(pass))
    }

    fn bidirectional(&mut self, ways: [Lstm; 2], pass: Forward<Self>, second_tape: &mut Self::Tape) -> Result<()> {
        self.0.bidirectional(ways, forward(pass), &mut second_tape.0)
    }

    fn bidirectional_backward(
        &mut self,
        ways: [Lstm; 2],
        pass: Backward<Self>,
        second_tape: &mut Self::Tape,
    ) -> Result<()> {
        self.0.bidirectional_backward(ways, backward(pass), &mut second_tape.0)
    }

    fn dropout(&mut self, masks: &[Mask], layout: &Layout, matrix: &mut Self::Matrix) -> Result<()> {
        self.0.dropout(masks, layout, matrix)
    }

    fn softmax(&mut self, matrix: &mut Self::Matrix) -> Result<()> {
        self.0.softmax(matrix)
    }

    fn ctc(
        &mut self,
        labels: &[&[u32]],
        blank: u32,
        layout: &Layout,
        logits: &Self::Matrix,
        d_logits: &mut Self::Matrix,
    ) -> Result<()> {
        self.0.ctc(labels, blank, layout, logits, d_logits)
    }
}
