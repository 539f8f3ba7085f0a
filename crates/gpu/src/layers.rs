//! The launches behind every layer but the LSTM and the convolution. Argument lists follow the kernels' parameters.

use ocrtrain_model::{Activation, Precision, Size};
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Backward, Dense, Forward, Layout, Mask, Padding, Stem, outside_cells};

use crate::arguments::arguments;
use crate::driver::{Driver, Kernel, Product, View};
use crate::lane::{Lane, Scratch};
use crate::matrix::{Matrix, offsets};
use crate::parameters::Weights;
use crate::queue::Queue;

/// A sum over all cells is computed in parts of about this many cells, but in no more than `MAX_PARTS` parts.
const CELLS_PER_PART: usize = 32;
const MAX_PARTS: usize = 1024;
/// A stem has so few filters that it needs more parts to fill a GPU.
const MAX_STEM_PARTS: usize = 8192;
/// The draws of noise that one block makes. It must match `noise.c`.
const BLOCK_DRAWS: usize = 4096;

/// The number of an activation in the kernels' `Activation`.
fn activation_code(activation: Option<Activation>) -> usize {
    match activation {
        None => 0,
        Some(Activation::Tanh) => 1,
        Some(Activation::Logistic) => 2,
        Some(Activation::Relu) => 3,
        Some(Activation::Linear) => 4,
        Some(Activation::ClippedRelu) => 5,
    }
}

/// Adds the sum of the rows of `values` to `result`, as a matrix of `rows` rows. `parts` is memory for partial sums.
fn add_sum_of_rows<D: Driver>(
    queue: &mut Queue<D>,
    values: &Matrix<D>,
    parts: &mut Matrix<D>,
    rows: usize,
    result: View<D>,
) -> Result<()> {
    let count = values.rows.div_ceil(CELLS_PER_PART).min(MAX_PARTS);
    queue.resize(parts, count * rows, values.columns / rows)?;
    let arguments = arguments![values, values.rows, values.columns, count, &*parts];
    queue.launch_elementwise("sum_rows", parts.elements(), &arguments)?;
    queue.add_parts(parts, rows, result)
}

/// What a layer keeps of each tile.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    Maximum,
    All,
}

/// The tables of the layouts of some cells and of their whole tiles.
pub(crate) struct Tiling<D: Driver> {
    pub cells: Matrix<D>,
    pub tiles: Matrix<D>,
}

impl<D: Driver> Lane<D> {
    pub(crate) fn upload_tiling(&mut self, tile: Size, layout: &Layout) -> Result<Tiling<D>> {
        Ok(Tiling { cells: self.queue.layout(layout)?, tiles: self.queue.layout(&layout.tiled(tile))? })
    }

    /// Uploads a table of the first row of noise for each line.
    pub(crate) fn noise_starts(&mut self, window: Size, layout: &Layout) -> Result<Matrix<D>> {
        let starts = offsets((0..layout.lines()).map(|line| outside_cells(window, layout.size(line))));
        self.queue.table(starts.into_iter().map(|start| start as u32).collect())
    }

    pub(crate) fn run_stem(&mut self, Stem { block, tile }: Stem, pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, layout, input, noise, output, tape, .. } = pass;
        let weights = parameters.block(self, block)?;
        let noise_starts = self.noise_starts(Stem::WINDOW, layout)?;
        let Tiling { cells, tiles } = self.upload_tiling(tile, layout)?;
        self.queue.resize(&mut tape.winners, output.rows, output.columns)?;
        let count = output.elements();
        let arguments = arguments![
            input,
            &cells,
            &tiles,
            noise,
            &noise_starts,
            tile,
            weights.rows,
            count,
            &*output,
            &tape.winners,
            weights.view,
            weights.place
        ];
        self.queue.launch_elementwise("stem", count, &arguments)
    }

    pub(crate) fn run_stem_backward(&mut self, Stem { block, tile }: Stem, pass: Backward<Self>) -> Result<()> {
        let Backward { parameters, layout, input, noise, output, tape, d_output, .. } = pass;
        let weights = parameters.block(self, block)?;
        let noise_starts = self.noise_starts(Stem::WINDOW, layout)?;
        let Tiling { cells, tiles } = self.upload_tiling(tile, layout)?;
        let parts = output.rows.div_ceil(CELLS_PER_PART).min(MAX_STEM_PARTS);
        let Scratch { unpooled: sums, partial_sums, .. } = &mut self.scratch;
        self.queue.resize(sums, parts, weights.rows * weights.view.pitch)?;
        let arguments = arguments![
            input,
            &cells,
            &tiles,
            noise,
            &noise_starts,
            tile,
            weights.rows,
            output.elements(),
            output,
            &tape.winners,
            &*d_output,
            parts,
            &*sums
        ];
        self.queue.launch_elementwise("stem_backward", parts * weights.rows, &arguments)?;
        add_sum_of_rows(&mut self.queue, sums, partial_sums, weights.rows, weights.within(&self.pass_gradient))
    }

    pub(crate) fn run_noise(&mut self, padding: Padding, noise: &mut Matrix<D>) -> Result<()> {
        let Padding { generators, draws, depth, precision } = padding;
        let starts = offsets(draws.iter().copied());
        self.queue.resize(noise, starts[draws.len()] / depth, depth)?;
        let mut table = Vec::new();
        for (generator, span) in generators.iter().zip(starts.windows(2)) {
            table.extend([generator.state(), span[0] as u32, span[1] as u32]);
        }
        let table = self.queue.table(table)?;
        let line_blocks = draws.iter().max().map_or(0, |most| most.div_ceil(BLOCK_DRAWS));
        let arguments = arguments![&table, line_blocks, precision == Precision::Int8, &*noise];
        self.queue.launch(Kernel::essential("draw_noise"), draws.len() * line_blocks, &arguments)
    }

    pub(crate) fn run_tiles(&mut self, tile: Size, keep: Keep, pass: Forward<Self>) -> Result<()> {
        let Forward { layout, input, output, .. } = pass;
        let Tiling { cells, tiles } = self.upload_tiling(tile, layout)?;
        let count = output.elements();
        let pools = keep == Keep::Maximum;
        let arguments = arguments![input, input.columns, &cells, &tiles, tile, pools, &*output, count];
        self.queue.launch_elementwise("tiles", count, &arguments)
    }

    pub(crate) fn run_tiles_backward(&mut self, tile: Size, keep: Keep, pass: Backward<Self>) -> Result<()> {
        let Backward { layout, input, d_output, d_input: Some(d_input), .. } = pass else { return Ok(()) };
        let Tiling { cells, tiles } = self.upload_tiling(tile, layout)?;
        let count = d_input.elements();
        let pools = keep == Keep::Maximum;
        let arguments = arguments![input, input.columns, &cells, &tiles, tile, pools, &*d_output, &*d_input, count];
        self.queue.launch_elementwise("tiles_backward", count, &arguments)
    }

    pub(crate) fn run_dense(&mut self, Dense { block, activation }: Dense, pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, input, output, .. } = pass;
        let weights = parameters.block(self, block)?;
        self.queue.multiply(Product::projection(input, weights.view, output), &mut self.scratch.partial_sums)?;
        self.run_activation(activation, &weights, output)
    }

    /// Adds the biases to the sums in `output`, and applies the activation.
    pub(crate) fn run_activation(
        &mut self,
        activation: Option<Activation>,
        weights: &Weights<D>,
        output: &Matrix<D>,
    ) -> Result<()> {
        let count = output.elements();
        let activation = activation_code(activation);
        let arguments = arguments![output, count, output.columns, weights.view, weights.place, activation];
        self.queue.launch_elementwise("activate", count, &arguments)
    }

    pub(crate) fn run_dense_backward(&mut self, dense: Dense, pass: Backward<Self>) -> Result<()> {
        let Backward { parameters, input, output, d_output, d_input, .. } = pass;
        let weights = parameters.block(self, dense.block)?;
        self.run_bias_backward(dense.activation, &weights, output, d_output)?;
        let sums = &mut self.scratch.partial_sums;
        self.queue.multiply(Product::weight_gradient(d_output, input, weights.within(&self.pass_gradient)), sums)?;
        if let Some(d_input) = d_input {
            self.queue.multiply(Product::input_gradient(d_output, weights.view, d_input), sums)?;
        }
        Ok(())
    }

    /// Takes `d_output` back through the activation, and adds the sum of its rows to the gradient of the biases.
    pub(crate) fn run_bias_backward(
        &mut self,
        activation: Option<Activation>,
        weights: &Weights<D>,
        output: &Matrix<D>,
        d_output: &Matrix<D>,
    ) -> Result<()> {
        if activation.is_some_and(|activation| activation != Activation::Linear) {
            let count = output.elements();
            let arguments = arguments![d_output, output, count, activation_code(activation)];
            self.queue.launch_elementwise("activate_backward", count, &arguments)?;
        }
        let biases = weights.within(&self.pass_gradient).skip(weights.view.pitch - 1);
        add_sum_of_rows(&mut self.queue, d_output, &mut self.scratch.partial_sums, weights.rows, biases)
    }

    pub(crate) fn run_dropout(&mut self, masks: &[Mask], layout: &Layout, matrix: &Matrix<D>) -> Result<()> {
        let masks = self.queue.table(masks.iter().flat_map(|mask| mask.to_words()).collect())?;
        let cells = self.queue.layout(layout)?;
        let count = matrix.elements();
        self.queue.launch_elementwise("dropout", count, &arguments![matrix, count, matrix.columns, &cells, &masks])
    }
}
