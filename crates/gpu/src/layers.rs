//! The launches behind every layer but the LSTM. Argument lists follow the kernels' parameters.

use ocrtrain_model::{Activation, Size};
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Backward, Dense, Forward, Layout, Mask, Stem, outside_cells};

use crate::arguments::arguments;
use crate::driver::{Driver, Product};
use crate::lane::Lane;
use crate::matrix::{Matrix, offsets};

/// A sum over all cells is computed in parts of about this many cells, but in no more than `MAX_PARTS` parts.
const CELLS_PER_PART: usize = 32;
const MAX_PARTS: usize = 1024;

/// The number of an activation in the kernels' `Activation`.
fn activation_code(activation: Option<Activation>) -> usize {
    match activation {
        None => 0,
        Some(Activation::Tanh) => 1,
        Some(Activation::Logistic) => 2,
        Some(Activation::Relu) => 3,
        Some(Activation::Linear) => 4,
    }
}

fn parts_for(cells: usize) -> usize {
    cells.div_ceil(CELLS_PER_PART).min(MAX_PARTS)
}

/// What a layer keeps of each tile.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    Maximum,
    All,
}

/// The tables of the layouts of some cells and of their whole tiles.
struct Tiling<D: Driver> {
    cells: Matrix<D>,
    tiles: Matrix<D>,
}

impl<D: Driver> Lane<D> {
    fn upload_tiling(&mut self, tile: Size, layout: &Layout) -> Result<Tiling<D>> {
        Ok(Tiling { cells: self.queue.layout(layout)?, tiles: self.queue.layout(&layout.tiled(tile))? })
    }

    /// Uploads a table of the first row of noise for each line.
    fn noise_starts(&mut self, window: Size, layout: &Layout) -> Result<Matrix<D>> {
        let starts = offsets((0..layout.lines()).map(|line| outside_cells(window, layout.size(line))));
        self.queue.table(starts.into_iter().map(|start| start as u32).collect())
    }

    pub(crate) fn run_stem(&mut self, Stem { block, tile }: Stem, pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, layout, input, noise, output, tape } = pass;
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
        let parts = parts_for(output.rows);
        let sums = &mut self.scratch.partial_sums;
        self.queue.resize(sums, parts * weights.rows, weights.view.pitch)?;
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
        self.queue.launch_elementwise("stem_backward", sums.rows, &arguments)?;
        self.queue.add_parts(sums, weights.rows, weights.within(&self.pass_gradient))
    }

    pub(crate) fn run_windows(&mut self, size: Size, pass: Forward<Self>) -> Result<()> {
        let Forward { layout, input, noise, output, .. } = pass;
        let noise_starts = self.noise_starts(size, layout)?;
        let cells = self.queue.layout(layout)?;
        let count = input.elements();
        let arguments = arguments![input, count, input.columns, &cells, noise, &noise_starts, size, &*output];
        self.queue.launch_elementwise("gather_windows", count, &arguments)
    }

    pub(crate) fn run_windows_backward(&mut self, size: Size, pass: Backward<Self>) -> Result<()> {
        let Backward { layout, d_output, d_input: Some(d_input), .. } = pass else { return Ok(()) };
        let cells = self.queue.layout(layout)?;
        let count = d_input.elements();
        let arguments = arguments![&*d_input, count, d_input.columns, &cells, size, &*d_output];
        self.queue.launch_elementwise("gather_windows_backward", count, &arguments)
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
        let count = output.elements();
        let activation = activation_code(activation);
        let arguments = arguments![&*output, count, output.columns, weights.view, weights.place, activation];
        self.queue.launch_elementwise("activate", count, &arguments)
    }

    pub(crate) fn run_dense_backward(&mut self, dense: Dense, pass: Backward<Self>) -> Result<()> {
        let Backward { parameters, input, output, d_output, d_input, .. } = pass;
        let weights = parameters.block(self, dense.block)?;
        let gradient = weights.within(&self.pass_gradient);
        let sums = &mut self.scratch.partial_sums;
        if dense.activation.is_some_and(|activation| activation != Activation::Linear) {
            let count = output.elements();
            let arguments = arguments![&*d_output, output, count, activation_code(dense.activation)];
            self.queue.launch_elementwise("activate_backward", count, &arguments)?;
        }
        self.queue.multiply(Product::weight_gradient(d_output, input, gradient), sums)?;

        // The gradient of the biases is the sum of the rows.
        let parts = parts_for(output.rows);
        self.queue.resize(sums, parts * weights.rows, 1)?;
        let arguments = arguments![&*d_output, output.rows, weights.rows, parts, &*sums];
        self.queue.launch_elementwise("sum_rows", sums.rows, &arguments)?;
        self.queue.add_parts(sums, weights.rows, gradient.skip(input.columns))?;

        if let Some(d_input) = d_input {
            self.queue.multiply(Product::input_gradient(d_output, weights.view, d_input), sums)?;
        }
        Ok(())
    }

    pub(crate) fn run_dropout(&mut self, masks: &[Mask], layout: &Layout, matrix: &Matrix<D>) -> Result<()> {
        let masks = self.queue.table(masks.iter().flat_map(|mask| mask.to_words()).collect())?;
        let cells = self.queue.layout(layout)?;
        let count = matrix.elements();
        self.queue.launch_elementwise("dropout", count, &arguments![matrix, count, matrix.columns, &cells, &masks])
    }
}
