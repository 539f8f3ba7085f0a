//! A convolution with its activation and pooling, one line at a time.
//!
//! The product reads the windows in place, and its sums are pooled while they are in the cache. Every activation is
//! monotonic, so it is applied after the pooling. The tape records which cell of each tile had the maximum.

mod filter;
mod windows;

use ocrtrain_model::Size;
use ocrtrain_nn::kernels::{Backward, Convolution, Forward, Layout, outside_cells};
use rayon::prelude::*;
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::activation::{activate, slope};
use crate::int8::Lookup;
use crate::lane::Cpu;
use crate::matrix::{Matrix, add_to, copy};
use crate::products::{GRADIENT_CELLS, WeightGradient, items_per_task};
use crate::simd::{InstructionSet, dispatch};
use filter::Filter;
use windows::{Outside, fill_table};

/// About this many cells are multiplied at a time.
const BAND_CELLS: usize = 120;

/// A layer's input with its padding.
#[derive(Clone, Copy)]
struct Padded<'a> {
    layout: &'a Layout,
    input: &'a Matrix,
    noise: &'a Matrix,
    window: Size,
}

impl Padded<'_> {
    /// Sets `cells` to those of one line, followed by its noise.
    fn copy_line(self, set: InstructionSet, line: usize, cells: &mut Matrix) {
        let noise_rows = |line| outside_cells(self.window, self.layout.size(line));
        let first_noise: usize = (0..line).map(noise_rows).sum();
        let rows = self.layout.rows(line);
        cells.resize(rows.len() + noise_rows(line), self.input.columns());
        dispatch!(set, |isa| {
            for (cell, row) in rows.clone().enumerate() {
                copy(isa, cells.row_mut(cell), self.input.row(row));
            }
            for (cell, row) in (rows.len()..cells.rows()).zip(first_noise..) {
                copy(isa, cells.row_mut(cell), self.noise.row(row));
            }
        });
    }
}

/// `output = activation(the maximum over each tile of W [window, 1])`
pub(crate) fn forward(cpu: &mut Cpu, convolution: Convolution, pass: Forward<Cpu>) {
    let Convolution { block, window, activation, tile } = convolution;
    let Forward { parameters, layout, input, noise, output, tape, is_learning } = pass;
    let (set, shape) = (cpu.set, parameters.shape(block));
    let (depth, filters) = (input.columns(), output.columns());
    let weight = |position, feature, filter| parameters.weights[shape.index(position * depth + feature, filter)];
    let mut filter = Filter::new(set, parameters.rounding(is_learning), window, [depth, filters], weight);
    let biases = parameters.row(block, shape.inputs);

    let tiles = layout.tiled(tile);
    let (height, tiled_height) = (layout.height(), tiles.height());
    // A band is a few columns of tiles.
    let band_columns = BAND_CELLS.div_ceil(tile.x * height);
    let band_rows = band_columns * tiled_height;
    let cells = &mut cpu.scratch[0];
    tape.winners.resize(output.rows(), filters);
    for line in 0..layout.lines() {
        Padded { layout, input, noise, window }.copy_line(set, line, cells);
        filter.begin_line(cells, layout.size(line), Outside::Noise);
        let outputs = output.bands_mut(tiles.rows(line), band_rows);
        let bands = outputs.zip(tape.winners.bands_mut(tiles.rows(line), band_rows));
        let bands = bands.with_min_len(items_per_task(BAND_CELLS * filter.cost()));
        bands.for_each_init(Matrix::default, |sums, (mut outputs, mut winners)| {
            let first_cell = |row: usize| row / tiled_height * tile.x * height;
            let rows = first_cell(outputs.rows.start)..first_cell(outputs.rows.end);
            sums.resize(rows.len(), filters);
            filter.write(cells, rows, sums.panels_mut(0));
            dispatch!(set, |isa| {
                let mut lookup = Lookup::new();
                let mut row = 0;
                for column in (0..sums.rows()).step_by(tile.x * height) {
                    for corner in (column..column + tiled_height * tile.y).step_by(tile.y) {
                        let values = &mut outputs.vectors_mut(row)[..biases.len()];
                        pool(isa, sums, Tile { corner, size: tile, height }, values, winners.vectors_mut(row));
                        add_to(values, &biases);
                        match parameters.scales(block) {
                            Some(scales) => lookup.activate(Some(activation), scales, values),
                            None => activate(isa, Some(activation), values),
                        }
                        row += 1;
                    }
                }
            });
        });
    }
}

/// One tile among cells in columns of this `height`. `corner` is the row of its first cell.
#[derive(Clone, Copy)]
struct Tile {
    corner: usize,
    size: Size,
    height: usize,
}

/// Sets the maximum of each sum in a tile, and the position of the first cell that has it.
#[inline(always)]
fn pool<I: Isa>(isa: I, sums: &Matrix, tile: Tile, maxima: &mut [f32], winners: &mut [f32]) {
    let ops = isa.f32();
    for at in (0..maxima.len()).step_by(ops.len()) {
        let mut best = ops.load(&sums.vectors(tile.corner)[at..]);
        let mut winner = ops.zero();
        let mut position = ops.zero();
        for dx in 0..tile.size.x {
            for dy in 0..tile.size.y {
                let sum = ops.load(&sums.vectors(tile.corner + dx * tile.height + dy)[at..]);
                winner = ops.select(position, winner, ops.gt(sum, best));
                best = ops.max(sum, best);
                position = ops.add(position, ops.one());
            }
        }
        ops.store(best, &mut maxima[at..]);
        ops.store(winner, &mut winners[at..]);
    }
}

/// ```text
/// d_sums = d_output activation' at each tile's winner    d_W += [window, 1]' d_sums
/// d_input = the convolution of d_sums with the weights turned half round
/// ```
pub(crate) fn backward(cpu: &mut Cpu, convolution: Convolution, pass: Backward<Cpu>) {
    let Convolution { block, window, activation, tile } = convolution;
    let Backward { parameters, layout, input, noise, output, tape, d_output, mut d_input } = pass;
    let (set, shape) = (cpu.set, parameters.shape(block));
    let (depth, filters) = (input.columns(), output.columns());
    let turned = |position: usize, filter, feature| {
        parameters.weights[shape.index((window.area() - 1 - position) * depth + feature, filter)]
    };
    let mut filter = Filter::new(set, parameters.rounding(true), window, [filters, depth], turned);
    let gradient = &mut parameters.gradient(&mut cpu.gradient)[shape.span()];
    let mut gradient = parameters.weight_gradient(block, gradient, &mut cpu.rounded[0]);

    let tiles = layout.tiled(tile);
    let height = layout.height();
    let [cells, d_sums, windows] = &mut cpu.scratch;
    let mut table = Vec::new();
    for line in 0..layout.lines() {
        let size = layout.size(line);
        // The last row stands for the cells beyond the edges.
        d_sums.resize_to_zeros(size.area() + 1, filters);
        dispatch!(set, |isa| {
            let ops = isa.f32();
            for x in 0..tiles.size(line).x {
                for y in 0..tiles.height() {
                    let row = tiles.row(line, x, y);
                    let gradients = d_output.vectors_mut(row);
                    // The products read the padding too, and must not add it to the weights' gradient.
                    gradients[filters..].fill(0.0);
                    let outputs = output.vectors(row).chunks_exact(ops.len());
                    for (gradients, y) in gradients.chunks_exact_mut(ops.len()).zip(outputs) {
                        ops.store(ops.mul(ops.load(gradients), slope(isa, Some(activation), ops.load(y))), gradients);
                    }
                    let tile = Tile { corner: x * tile.x * height + y * tile.y, size: tile, height };
                    unpool(isa, gradients, tape.winners.vectors(row), tile, d_sums);
                }
            }
        });

        let add_to_gradient = || {
            Padded { layout, input, noise, window }.copy_line(set, line, cells);
            fill_table(&mut table, window, size, Outside::Noise);
            add_weight_gradient(&mut gradient, cells, &table, window, d_sums, windows);
        };
        let write_input_gradient = || {
            let Some(d_input) = d_input.as_deref_mut() else { return };
            filter.begin_line(d_sums, size, Outside::Zeros);
            let bands = d_input.bands_mut(layout.rows(line), BAND_CELLS);
            let bands = bands.with_min_len(items_per_task(BAND_CELLS * filter.cost()));
            bands.for_each(|mut band| filter.write(d_sums, band.rows.clone(), band.panels_mut()));
        };
        rayon::join(add_to_gradient, write_input_gradient);
    }
}

/// Gives each of a tile's gradients to the cell that won.
#[inline(always)]
fn unpool<I: Isa>(isa: I, gradients: &[f32], winners: &[f32], tile: Tile, d_sums: &mut Matrix) {
    let ops = isa.f32();
    let mut position = ops.zero();
    for dx in 0..tile.size.x {
        for dy in 0..tile.size.y {
            let cell = d_sums.vectors_mut(tile.corner + dx * tile.height + dy).chunks_exact_mut(ops.len());
            for ((cell, gradients), winners) in
                cell.zip(gradients.chunks_exact(ops.len())).zip(winners.chunks_exact(ops.len()))
            {
                ops.store(ops.select(ops.load(gradients), ops.zero(), ops.eq(ops.load(winners), position)), cell);
            }
            position = ops.add(position, ops.one());
        }
    }
}

/// Adds one line to the gradient. This sum runs over the cells, so a few `windows` at a time are packed in the cache.
fn add_weight_gradient(
    gradient: &mut WeightGradient,
    cells: &Matrix,
    table: &[u32],
    window: Size,
    d_sums: &Matrix,
    windows: &mut Matrix,
) {
    let (positions, depth) = (window.area(), cells.columns());
    for (part, table) in table.chunks(GRADIENT_CELLS * positions).enumerate() {
        windows.resize(table.len() / positions, positions * depth + 1);
        dispatch!(gradient.set, |isa| {
            for (row, sources) in table.chunks_exact(positions).enumerate() {
                let values = windows.row_mut(row);
                for (position, &source) in sources.iter().enumerate() {
                    copy(isa, &mut values[position * depth..][..depth], cells.row(source as usize));
                }
                values[positions * depth] = 1.0;
            }
        });
        gradient.add(windows, d_sums, [0, part * GRADIENT_CELLS], windows.rows());
    }
}
