//! Layers that only select and move values: gathering windows or tiles, and max-pooling.
//!
//! Cells are visited column by column, which is the order in which they lie in memory.

use ocrtrain_model::Size;
use ocrtrain_nn::kernels::{Backward, Forward, Gather, Layout, outside_before, outside_cells};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::lane::Cpu;
use crate::matrix::{Matrix, add_to};
use crate::simd::{InstructionSet, dispatch};

pub(crate) fn gather(set: InstructionSet, gather: Gather, pass: Forward<Cpu>) {
    let Forward { layout, input, noise, output, .. } = pass;
    match gather {
        Gather::Windows(window) => dispatch!(set, |isa| windows(isa, window, layout, input, noise, output)),
        Gather::Tiles(tile) => dispatch!(set, |isa| {
            for (row, first_cell) in tiles(layout, tile) {
                let parts = output.row_mut(row).chunks_exact_mut(input.columns());
                for (part, cell) in parts.zip(cells_of_tile(layout, tile, first_cell)) {
                    copy(isa, part, input.row(cell));
                }
            }
        }),
    }
}

pub(crate) fn gather_backward(set: InstructionSet, gather: Gather, pass: Backward<Cpu>) {
    let Backward { layout, d_output, d_input, .. } = pass;
    let Some(d_input) = d_input else { return };
    d_input.clear();
    match gather {
        Gather::Windows(window) => dispatch!(set, |isa| windows_backward(isa, window, layout, d_output, d_input)),
        Gather::Tiles(tile) => dispatch!(set, |isa| {
            for (row, first_cell) in tiles(layout, tile) {
                let parts = d_output.row(row).chunks_exact(d_input.columns());
                for (part, cell) in parts.zip(cells_of_tile(layout, tile, first_cell)) {
                    copy(isa, d_input.row_mut(cell), part);
                }
            }
        }),
    }
}

#[inline(always)]
fn windows<I: Isa>(isa: I, window: Size, layout: &Layout, input: &Matrix, noise: &Matrix, output: &mut Matrix) {
    let depth = input.columns();
    let mut first_draw = 0;
    for line in 0..layout.lines() {
        let size = layout.size(line);
        let first_cell = layout.row(line, 0, 0);
        for x in 0..size.x {
            for y in 0..size.y {
                let parts = output.row_mut(first_cell + x * size.y + y);
                let mut outside = 0;
                for dx in 0..window.x {
                    for dy in 0..window.y {
                        let from_x = (x + dx).wrapping_sub(window.x / 2);
                        let from_y = (y + dy).wrapping_sub(window.y / 2);
                        let part = &mut parts[(dx * window.y + dy) * depth..][..depth];
                        if from_x < size.x && from_y < size.y {
                            copy(isa, part, input.row(first_cell + from_x * size.y + from_y));
                        } else {
                            copy(isa, part, noise.row(first_draw + outside_before(window, size, x, y) + outside));
                            outside += 1;
                        }
                    }
                }
            }
        }
        first_draw += outside_cells(window, size);
    }
}

/// Adds to each cell the gradient of its part in every window that holds it.
#[inline(always)]
fn windows_backward<I: Isa>(isa: I, window: Size, layout: &Layout, d_output: &Matrix, d_input: &mut Matrix) {
    let depth = d_input.columns();
    for line in 0..layout.lines() {
        let size = layout.size(line);
        let first_cell = layout.row(line, 0, 0);
        for x in 0..size.x {
            for y in 0..size.y {
                let sum = d_input.row_mut(first_cell + x * size.y + y);
                for dy in (0..window.y).rev() {
                    for dx in (0..window.x).rev() {
                        let centre_x = (x + window.x / 2).wrapping_sub(dx);
                        let centre_y = (y + window.y / 2).wrapping_sub(dy);
                        if centre_x < size.x && centre_y < size.y {
                            let parts = d_output.row(first_cell + centre_x * size.y + centre_y);
                            add(isa, sum, &parts[(dx * window.y + dy) * depth..][..depth]);
                        }
                    }
                }
            }
        }
    }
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

/// `to = from`. A cell has so few features that a call to the C library would cost more than the copy.
#[inline(always)]
fn copy<I: Isa>(isa: I, to: &mut [f32], from: &[f32]) {
    let ops = isa.f32();
    if !from.len().is_multiple_of(ops.len()) {
        return to.copy_from_slice(from);
    }
    for (to, from) in to.chunks_exact_mut(ops.len()).zip(from.chunks_exact(ops.len())) {
        ops.store(ops.load(from), to);
    }
}

/// `to += from`
#[inline(always)]
fn add<I: Isa>(isa: I, to: &mut [f32], from: &[f32]) {
    let ops = isa.f32();
    if !from.len().is_multiple_of(ops.len()) {
        return add_to(to, from);
    }
    for (to, from) in to.chunks_exact_mut(ops.len()).zip(from.chunks_exact(ops.len())) {
        ops.store(ops.add(ops.load(to), ops.load(from)), to);
    }
}
