//! Layers that only select and move values: stacking tiles, and max-pooling.
//!
//! Cells are visited column by column, which is the order in which they lie in memory.

use ocrtrain_model::Size;
use ocrtrain_nn::kernels::{Backward, Forward, Layout};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::lane::Cpu;
use crate::matrix::copy;
use crate::simd::{InstructionSet, dispatch};

pub(crate) fn stack(set: InstructionSet, tile: Size, Forward { layout, input, output, .. }: Forward<Cpu>) {
    dispatch!(set, |isa| {
        for (row, first_cell) in tiles(layout, tile) {
            let parts = output.row_mut(row).chunks_exact_mut(input.columns());
            for (part, cell) in parts.zip(cells_of_tile(layout, tile, first_cell)) {
                copy(isa, part, input.row(cell));
            }
        }
    });
}

pub(crate) fn stack_backward(set: InstructionSet, tile: Size, pass: Backward<Cpu>) {
    let Backward { layout, d_output, d_input: Some(d_input), .. } = pass else { return };
    d_input.clear();
    dispatch!(set, |isa| {
        for (row, first_cell) in tiles(layout, tile) {
            let parts = d_output.row(row).chunks_exact(d_input.columns());
            for (part, cell) in parts.zip(cells_of_tile(layout, tile, first_cell)) {
                copy(isa, d_input.row_mut(cell), part);
            }
        }
    });
}

pub(crate) fn pool(set: InstructionSet, tile: Size, Forward { layout, input, output, .. }: Forward<Cpu>) {
    // The input may be the image, whose rows are not whole vectors.
    dispatch!(set, |isa| {
        for (row, first_cell) in tiles(layout, tile) {
            let best = output.row_mut(row);
            copy(isa, best, input.row(first_cell));
            for cell in cells_of_tile(layout, tile, first_cell).skip(1) {
                for (best, &value) in best.iter_mut().zip(input.row(cell)) {
                    *best = if value > *best { value } else { *best };
                }
            }
        }
    });
}

pub(crate) fn pool_backward(set: InstructionSet, tile: Size, pass: Backward<Cpu>) {
    let Backward { layout, input, output, d_output, d_input, .. } = pass;
    let Some(d_input) = d_input else { return };
    d_input.clear();
    dispatch!(set, |isa| {
        let ops = isa.f32();
        for (row, first_cell) in tiles(layout, tile) {
            for at in (0..input.columns()).step_by(ops.len()) {
                let best = ops.load(&output.vectors(row)[at..]);
                let mut gradient = ops.load(&d_output.vectors(row)[at..]);
                for cell in cells_of_tile(layout, tile, first_cell) {
                    let is_best = ops.eq(ops.load(&input.vectors(cell)[at..]), best);
                    ops.store(ops.select(gradient, ops.zero(), is_best), &mut d_input.vectors_mut(cell)[at..]);
                    // Taking the gradient leaves none for a later cell with the same value.
                    gradient = ops.select(ops.zero(), gradient, is_best);
                }
            }
        }
    });
}

/// For each whole tile, its row in the output and the row of its first cell in the input.
fn tiles(layout: &Layout, tile: Size) -> Vec<(usize, usize)> {
    let outputs = layout.tiled(tile);
    let mut tiles = Vec::with_capacity(outputs.cells());
    for line in 0..layout.lines() {
        for x in 0..outputs.size(line).x {
            for y in 0..outputs.height() {
                tiles.push((outputs.row(line, x, y), layout.row(line, x * tile.x, y * tile.y)));
            }
        }
    }
    tiles
}

/// The input rows of a tile's cells, column after column.
#[inline(always)]
fn cells_of_tile(layout: &Layout, tile: Size, first_cell: usize) -> impl Iterator<Item = usize> {
    let height = layout.height();
    (0..tile.x).flat_map(move |dx| first_cell + dx * height..first_cell + dx * height + tile.y)
}
