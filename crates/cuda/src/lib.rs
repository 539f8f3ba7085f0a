//! The network's kernels on NVIDIA GPUs: one lane for each GPU.
//!
//! The driver is loaded at run time and the kernels are embedded as PTX, so building needs no toolkit and running needs
//! only the driver. Nothing is loaded until [`Inventory::take`] or [`Gpu::open`] is called.

#![warn(missing_docs)]

mod blas;
mod driver;
mod inventory;
mod layers;
mod matmul;
mod matrix;
mod parameters;
mod queue;

use std::sync::Arc;

use ocrtrain_model::{Block, Size};
use ocrtrain_nn::kernels::{AdamW, Backward, Dense, Forward, Gather, Layout, Lstm, Mask, Outcome, Stem, Values};
use ocrtrain_nn::{Kernels, Result};

use blas::Blas;
pub use blas::cublas_version;
use driver::Context;
pub use inventory::{Description, Inventory};
use matrix::Matrix;
use parameters::{Gradients, Parameters};
use queue::{Grid, Queue, arguments};

/// The kernels, as `tools/ptx.py` compiled them.
pub const PTX: &str = include_str!("../kernels/kernels.ptx");
/// About 280 ordinary lines, which take 3 GB with the default network.
const PASS_WIDTH: usize = 200_000;

/// What multiplies matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matmul {
    /// cuBLAS if it is installed and works on this GPU, and otherwise our own kernel.
    Auto,
    /// Our own kernel.
    BuiltIn,
}

/// A GPU with the kernels loaded.
pub struct Gpu(Arc<Context>);

impl Gpu {
    /// Opens a GPU by its number in the [`Inventory`].
    pub fn open(number: usize) -> Result<Self> {
        Context::open(number, PTX).map(Self)
    }

    /// A lane on it.
    pub fn lane(&self, matmul: Matmul) -> Result<Cuda> {
        let queue = Queue::new(&self.0)?;
        let blas = match matmul {
            Matmul::Auto => Blas::new(&queue.compute).map_err(|error| error.to_string()),
            Matmul::BuiltIn => Err("as requested".into()),
        };
        let [parts, scratch, log_totals, log] = Default::default();
        Ok(Cuda {
            blas,
            queue,
            index: 0,
            gradients: None,
            parts,
            scratch,
            log_totals,
            log,
            logged: 0,
            outcomes: Vec::new(),
        })
    }
}

/// One lane: a GPU's share of the work.
pub struct Cuda {
    /// Or why it is not used.
    blas: std::result::Result<Blas, String>,
    queue: Queue,
    /// Its place among the lanes of its network.
    index: usize,
    gradients: Option<Gradients>,
    /// Partial sums, on their way into a gradient.
    parts: Matrix,
    scratch: Matrix,
    log_totals: Matrix,
    /// The loss and the norm of each of the last `logged` updates.
    log: Matrix,
    logged: usize,
    outcomes: Vec<Outcome>,
}

impl Cuda {
    /// Why this lane uses our own matrix product, or `None` if it uses cuBLAS.
    pub fn without_cublas(&self) -> Option<&str> {
        self.blas.as_ref().err().map(String::as_str)
    }
}

/// What a layer keeps between its passes.
#[derive(Default)]
pub struct Tape {
    gates: Matrix,
    cells: Matrix,
    previous: Matrix,
    winners: Matrix,
}

impl Kernels for Cuda {
    type Parameters = Parameters;
    type Matrix = Matrix;
    type Tape = Tape;

    fn pass_width(&self) -> usize {
        PASS_WIDTH
    }

    fn load(lanes: &mut [Self], blocks: &[Block], state: &[Values; 3]) -> Result<Parameters> {
        Parameters::new(lanes, blocks, state, None)
    }

    fn load_int8(lanes: &mut [Self], blocks: &[Block], levels: Values, scales: Values) -> Result<Parameters> {
        Parameters::new(lanes, blocks, &[levels, vec![vec![0.0]], vec![vec![0.0]]], Some(&scales))
    }

    fn store(lanes: &mut [Self], parameters: &Parameters) -> Result<[Values; 3]> {
        parameters.store(&mut lanes[0])
    }

    fn gradient(lanes: &mut [Self], parameters: &Parameters) -> Result<(f64, Values)> {
        parameters.gradient(lanes)
    }

    fn change_gradient(lanes: &mut [Self], change: &mut dyn FnMut(&mut [f32])) -> Result<()> {
        parameters::change_gradient(lanes, change)
    }

    fn update(lanes: &mut [Self], parameters: &mut Parameters, adam: &AdamW) -> Result<()> {
        parameters.update(lanes, adam)
    }

    fn outcomes(lanes: &mut [Self]) -> Result<Vec<Outcome>> {
        lanes.iter_mut().try_for_each(Self::fetch_outcomes)?;
        Ok(std::mem::take(&mut lanes[0].outcomes))
    }

    fn busy_seconds(&self) -> Option<f64> {
        Some(self.queue.busy_seconds)
    }

    fn finish_pass(&mut self) -> Result<()> {
        self.add_pass()?;
        self.queue.end_pass()
    }

    fn abandon_pass(&mut self) -> Result<()> {
        self.queue.compute.clear(&self.gradients()?.pass)?;
        [self.parts, self.scratch, self.log_totals] = Default::default();
        self.queue.shrink()
    }

    fn resize(&mut self, matrix: &mut Matrix, rows: usize, columns: usize) -> Result<()> {
        matrix.resize(&self.queue, rows, columns).map(drop)
    }

    fn upload(&mut self, values: &[f32], columns: usize, matrix: &mut Matrix) -> Result<()> {
        *matrix = Matrix::uploaded(self.queue.upload(values)?, values.len() / columns, columns);
        Ok(())
    }

    fn download(&mut self, matrix: &Matrix) -> Result<Vec<f32>> {
        self.queue.end_pass()?;
        self.queue.wait(matrix.address, matrix.elements())
    }

    fn stem(&mut self, stem: Stem, pass: Forward<Self>) -> Result<()> {
        self.run_stem(stem, pass)
    }

    fn stem_backward(&mut self, stem: Stem, pass: Backward<Self>) -> Result<()> {
        self.run_stem_backward(stem, pass)
    }

    fn gather(&mut self, gather: Gather, pass: Forward<Self>) -> Result<()> {
        match gather {
            Gather::Windows(size) => self.run_windows(size, pass),
            Gather::Tiles(size) => self.run_tiles(size, false, pass),
        }
    }

    fn gather_backward(&mut self, gather: Gather, pass: Backward<Self>) -> Result<()> {
        match gather {
            Gather::Windows(size) => self.run_windows_backward(size, pass),
            Gather::Tiles(size) => self.run_tiles_backward(size, false, pass),
        }
    }

    fn pool(&mut self, tile: Size, pass: Forward<Self>) -> Result<()> {
        self.run_tiles(tile, true, pass)
    }

    fn pool_backward(&mut self, tile: Size, pass: Backward<Self>) -> Result<()> {
        self.run_tiles_backward(tile, true, pass)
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

    fn dropout(&mut self, masks: &[Mask], layout: &Layout, matrix: &mut Matrix) -> Result<()> {
        let words: Vec<u32> = masks.iter().flat_map(|mask| mask.to_words()).collect();
        let (masks, layout, count) = (self.queue.upload(&words)?, self.queue.layout(layout)?, matrix.elements());
        self.queue.launch(
            c"dropout",
            Grid::each(count),
            arguments![matrix.address, count, matrix.columns, layout, masks],
        )
    }

    fn softmax(&mut self, matrix: &mut Matrix) -> Result<()> {
        self.run_softmax(matrix, matrix.address).map(drop)
    }

    fn ctc(
        &mut self,
        labels: &[&[u32]],
        blank: u32,
        layout: &Layout,
        logits: &Matrix,
        d_logits: &mut Matrix,
    ) -> Result<()> {
        self.run_ctc(labels, blank, layout, logits, d_logits)
    }
}
