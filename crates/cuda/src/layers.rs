//! The launches behind each layer. Argument lists follow the kernels' parameters in `kernels/*.cu`.

use ocrtrain_model::{Activation, Axis, Size};
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::{Backward, Dense, Forward, Layout, Lstm, Stem, outside_cells};

use crate::matmul::{Factor, Product};
use crate::queue::{Argument, Grid, arguments, offsets};
use crate::{Cuda, Tape, driver::Address, matrix::Matrix};

/// As in `lstm.cu`: the sequences of one block, and the units that its shared memory holds.
const GROUP: usize = 4;
const PIECE: usize = 512;
/// As in `ctc.cu`.
const SOFTMAX_ROWS: usize = 4;
const SOFTMAX_THREADS: usize = 128;
/// Sums over all cells are taken in at most this many parts.
const MAX_PARTS: usize = 1024;
const CELLS_PER_PART: usize = 32;

impl From<Size> for Argument {
    fn from(size: Size) -> Self {
        Self::of(arguments![size.x, size.y])
    }
}

fn code(activation: Option<Activation>) -> usize {
    match activation {
        None => 0,
        Some(Activation::Tanh) => 1,
        Some(Activation::Logistic) => 2,
        Some(Activation::Relu) => 3,
        Some(Activation::Linear) => 4,
    }
}

/// Whole warps for `items` that a block shares out, or as many as a block can have.
fn threads_for(items: usize, most: usize) -> usize {
    items.next_multiple_of(32).min(most)
}

fn parts_for(cells: usize) -> usize {
    cells.div_ceil(CELLS_PER_PART).min(MAX_PARTS)
}

impl Cuda {
    fn noise(&mut self, window: Size, layout: &Layout, values: &Matrix) -> Result<Argument> {
        let starts = offsets((0..layout.lines()).map(|line| outside_cells(window, layout.size(line))));
        Ok(Argument::of(arguments![values.address, self.queue.upload(&starts)?]))
    }

    fn tiling(&mut self, tile: Size, layout: &Layout) -> Result<Argument> {
        Ok(Argument::of(arguments![self.queue.layout(layout)?, self.queue.layout(&layout.tiled(tile))?, tile]))
    }

    pub(crate) fn run_stem(&mut self, Stem { block, tile }: Stem, pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, layout, input, noise, output, tape } = pass;
        let (weights, count) = (parameters.block(self, block)?, output.elements());
        let (noise, tiling) = (self.noise(Stem::WINDOW, layout, noise)?, self.tiling(tile, layout)?);
        let winners = tape.winners.resize(&self.queue, output.rows, output.columns)?;
        let arguments = arguments![
            input.address,
            noise,
            tiling,
            weights.address,
            weights.rows,
            weights.int8,
            output.address,
            winners,
            count
        ];
        self.queue.launch(c"stem", Grid::each(count), arguments)
    }

    pub(crate) fn run_stem_backward(&mut self, Stem { block, tile }: Stem, pass: Backward<Self>) -> Result<()> {
        let Backward { parameters, layout, input, noise, output, tape, d_output, .. } = pass;
        let (weights, count, parts) = (parameters.block(self, block)?, output.elements(), parts_for(output.rows));
        let (noise, tiling) = (self.noise(Stem::WINDOW, layout, noise)?, self.tiling(tile, layout)?);
        let (filters, winners) = (weights.rows, tape.winners.address);
        let sums = self.parts.resize(&self.queue, parts * filters, weights.columns)?;
        let arguments = arguments![
            input.address,
            noise,
            tiling,
            filters,
            output.address,
            winners,
            d_output.address,
            count,
            parts,
            sums
        ];
        self.queue.launch(c"stem_backward", Grid::each(parts * filters), arguments)?;
        self.add_parts(parts, (filters, weights.columns), weights.gradient, weights.columns)
    }

    pub(crate) fn run_windows(
        &mut self,
        size: Size,
        Forward { layout, input, noise, output, .. }: Forward<Self>,
    ) -> Result<()> {
        let (noise, layout, count) = (self.noise(size, layout, noise)?, self.queue.layout(layout)?, output.elements());
        self.queue.launch(
            c"gather_windows",
            Grid::each(count),
            arguments![input.address, input.columns, layout, noise, size, output.address, count],
        )
    }

    pub(crate) fn run_windows_backward(
        &mut self,
        size: Size,
        Backward { layout, d_output, d_input, .. }: Backward<Self>,
    ) -> Result<()> {
        let Some(d_input) = d_input else { return Ok(()) };
        let (layout, count) = (self.queue.layout(layout)?, d_input.elements());
        self.queue.launch(
            c"gather_windows_backward",
            Grid::each(count),
            arguments![d_input.address, count, d_input.columns, layout, size, d_output.address],
        )
    }

    pub(crate) fn run_tiles(
        &mut self,
        tile: Size,
        pools: bool,
        Forward { layout, input, output, .. }: Forward<Self>,
    ) -> Result<()> {
        let (tiling, count) = (self.tiling(tile, layout)?, output.elements());
        self.queue.launch(
            c"tiles",
            Grid::each(count),
            arguments![input.address, input.columns, tiling, pools, output.address, count],
        )
    }

    pub(crate) fn run_tiles_backward(&mut self, tile: Size, pools: bool, pass: Backward<Self>) -> Result<()> {
        let Backward { layout, input, d_output, d_input: Some(d_input), .. } = pass else { return Ok(()) };
        let (tiling, count) = (self.tiling(tile, layout)?, d_input.elements());
        self.queue.launch(
            c"tiles_backward",
            Grid::each(count),
            arguments![input.address, d_input.address, count, input.columns, tiling, pools, d_output.address],
        )
    }

    /// `output = input W'`, over the first columns of a block of `pitch` columns.
    fn project(&mut self, input: &Matrix, weights: Address, pitch: usize, output: &Matrix) -> Result<()> {
        let (a, b) = (Factor::rows(input.address, input.columns), Factor::rows(weights, pitch));
        let (m, n, k) = (input.rows, output.columns, input.columns);
        self.multiply(Product { a, b, m, n, k, result: output.address, pitch: n }, false)
    }

    /// `gradient += d_sums' input`, into the columns of a block that `input` was multiplied by.
    fn add_weight_gradient(&mut self, d_sums: &Matrix, input: &Matrix, gradient: Address, pitch: usize) -> Result<()> {
        let (a, b) = (Factor::columns(d_sums.address, d_sums.columns), Factor::columns(input.address, input.columns));
        self.multiply(
            Product { a, b, m: d_sums.columns, n: input.columns, k: input.rows, result: gradient, pitch },
            true,
        )
    }

    /// `d_input (+)= d_sums W`
    fn pass_back(
        &mut self,
        d_sums: &Matrix,
        weights: Address,
        pitch: usize,
        d_input: Option<&mut Matrix>,
        accumulate: bool,
    ) -> Result<()> {
        let Some(&mut Matrix { address: result, rows: m, columns: n, .. }) = d_input else { return Ok(()) };
        let (a, b) = (Factor::rows(d_sums.address, d_sums.columns), Factor::columns(weights, pitch));
        self.multiply(Product { a, b, m, n, k: d_sums.columns, result, pitch: n }, accumulate)
    }

    pub(crate) fn run_dense(&mut self, Dense { block, activation }: Dense, pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, input, output, .. } = pass;
        let (weights, count) = (parameters.block(self, block)?, output.elements());
        self.project(input, weights.address, weights.columns, output)?;
        let arguments = arguments![
            output.address,
            count,
            output.columns,
            weights.address,
            input.columns,
            code(activation),
            weights.int8
        ];
        self.queue.launch(c"activate", Grid::each(count), arguments)
    }

    pub(crate) fn run_dense_backward(
        &mut self,
        Dense { block, activation }: Dense,
        pass: Backward<Self>,
    ) -> Result<()> {
        let Backward { parameters, input, output, d_output, d_input, .. } = pass;
        let (weights, count, parts) = (parameters.block(self, block)?, output.elements(), parts_for(output.rows));
        if activation.is_some_and(|activation| activation != Activation::Linear) {
            self.queue.launch(
                c"activate_backward",
                Grid::each(count),
                arguments![d_output.address, output.address, count, code(activation)],
            )?;
        }
        self.add_weight_gradient(d_output, input, weights.gradient, weights.columns)?;
        let sums = self.parts.resize(&self.queue, parts, weights.rows)?;
        self.queue.launch(
            c"sum_rows",
            Grid::each(parts * weights.rows),
            arguments![d_output.address, output.rows, weights.rows, parts, sums],
        )?;
        self.add_parts(parts, (weights.rows, 1), weights.gradient.skip(input.columns), weights.columns)?;
        self.pass_back(d_output, weights.address, weights.columns, d_input, false)
    }

    /// The kernels' `Lstm`, and their grid with shared memory for `operands` values of each unit and sequence.
    fn plan_lstm(
        &mut self,
        lstm: Lstm,
        layout: &Layout,
        units: usize,
        pitch: usize,
        operands: usize,
    ) -> Result<(Argument, Grid)> {
        let Lstm { axis, reversed, summarise, offset, .. } = lstm;
        let sequences = if axis == Axis::Y { layout.columns() } else { layout.lines() * layout.height() };
        let shared = operands * units.min(PIECE) * GROUP * size_of::<f32>();
        let fields = arguments![self.queue.layout(layout)?, units, axis == Axis::Y, reversed, summarise, offset, pitch];
        Ok((Argument::of(fields), Grid(sequences.div_ceil(GROUP), threads_for(4 * units, 1024), shared)))
    }

    pub(crate) fn run_lstm(&mut self, lstm: Lstm, pass: Forward<Self>) -> Result<()> {
        let Forward { parameters, layout, input, output, tape: Tape { gates, cells, previous, .. }, .. } = pass;
        let weights = parameters.block(self, lstm.block)?;
        let units = weights.rows / 4;
        for (matrix, columns) in [(&mut *gates, 4 * units), (cells, units), (previous, units + 1)] {
            matrix.resize(&self.queue, input.rows, columns)?;
        }
        self.project(input, weights.address, weights.columns, gates)?;

        // Transposed, the recurrent weights of neighbouring threads are neighbours in memory.
        let (recurrent, transposed) =
            (weights.address.skip(input.columns), self.scratch.resize(&self.queue, units + 1, 4 * units)?);
        self.queue.launch(
            c"transpose",
            Grid::each(self.scratch.elements()),
            arguments![recurrent, weights.columns, 4 * units, units + 1, transposed],
        )?;
        let (lstm, grid) = self.plan_lstm(lstm, layout, units, output.columns, 1)?;
        self.queue.launch(
            c"lstm",
            grid,
            arguments![lstm, transposed, weights.int8, gates.address, cells.address, previous.address, output.address],
        )
    }

    pub(crate) fn run_lstm_backward(&mut self, lstm: Lstm, pass: Backward<Self>) -> Result<()> {
        let Backward {
            parameters, layout, input, tape: Tape { gates, cells, previous, .. }, d_output, d_input, ..
        } = pass;
        let weights = parameters.block(self, lstm.block)?;
        let (units, pitch, recurrent) = (weights.rows / 4, weights.columns, weights.address.skip(input.columns));
        let (fields, grid) = self.plan_lstm(lstm, layout, units, d_output.columns, 4)?;
        let carried = self.scratch.resize(&self.queue, grid.0 * GROUP, 5 * units)?;
        self.queue.launch(
            c"lstm_backward",
            grid,
            arguments![fields, recurrent, pitch, gates.address, cells.address, d_output.address, carried],
        )?;
        self.add_weight_gradient(gates, input, weights.gradient, pitch)?;
        self.add_weight_gradient(gates, previous, weights.gradient.skip(input.columns), pitch)?;
        self.pass_back(gates, weights.address, pitch, d_input, lstm.offset > 0)
    }

    /// Returns the address of each row's log-total.
    pub(crate) fn run_softmax(&mut self, logits: &Matrix, probabilities: Address) -> Result<Address> {
        let totals = self.log_totals.resize(&self.queue, logits.rows, 1)?;
        let grid = Grid(logits.rows.div_ceil(SOFTMAX_ROWS), SOFTMAX_THREADS, 0);
        self.queue
            .launch(c"softmax", grid, arguments![logits.address, logits.rows, logits.columns, probabilities, totals])
            .map(|()| totals)
    }

    pub(crate) fn run_ctc(
        &mut self,
        labels: &[&[u32]],
        blank: u32,
        layout: &Layout,
        logits: &Matrix,
        gradient: &Matrix,
    ) -> Result<()> {
        let codes: Vec<u32> =
            labels.iter().flat_map(|line| line.iter().flat_map(|&code| [blank, code]).chain([blank])).collect();
        let states = labels.iter().map(|line| 2 * line.len() + 1);
        let table_sizes = states.clone().enumerate().map(|(line, states)| 2 * layout.size(line).x * states);
        let tables = self.scratch.resize(&self.queue, table_sizes.clone().sum(), 1)?;
        let totals = self.run_softmax(logits, gradient.address)?;
        let queue = &mut self.queue;
        let (codes, code_starts) = (queue.upload(&codes)?, queue.upload(&offsets(states.clone()))?);
        let (cells, table_starts) = (queue.layout(layout)?, queue.upload(&offsets(table_sizes))?);
        let ctc = Argument::of(arguments![
            cells,
            codes,
            code_starts,
            table_starts,
            tables,
            logits.address,
            totals,
            logits.columns
        ]);

        let losses = self.parts.resize(queue, labels.len(), 1)?;
        queue.launch(
            c"ctc_recurse",
            Grid(2 * labels.len(), threads_for(states.max().unwrap_or(1), 256), 0),
            arguments![ctc, losses],
        )?;
        queue.launch(c"ctc_gradient", Grid::each(logits.rows), arguments![ctc, logits.rows, gradient.address])?;
        let sums = &self.gradients()?.pass;
        self.add_parts(labels.len(), (1, 1), sums.address.skip(sums.words - 1), 1)
    }
}
