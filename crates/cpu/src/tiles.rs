//! Layers that only select and move values: gathering windows or tiles, and max-pooling.

use ocrtrain_model::Size;
use ocrtrain_nn::kernels::{Backward, Forward, Gather, Layout, outside_cells};

use crate::lane::Cpu;
use crate::matrix::add_to;

/// Where one part of an output cell comes from: a row of the input, or a row of the noise.
enum Source {
    Input(usize),
    Noise(usize),
}

/// Calls `visit(output row, position in the window or tile, source)` for every part of every output cell.
fn each_part(gather: Gather, layout: &Layout, mut visit: impl FnMut(usize, usize, Source)) {
    let (Gather::Windows(size) | Gather::Tiles(size)) = gather;
    // The margin is how far a window reaches to the left of its centre, and above it.
    let (stride, margin) = match gather {
        Gather::Windows(_) => (Size::ONE, Size { x: size.x / 2, y: size.y / 2 }),
        Gather::Tiles(_) => (size, Size { x: 0, y: 0 }),
    };
    let outputs = layout.tiled(stride);
    let mut draws = 0;
    for line in 0..layout.lines() {
        let bounds = layout.size(line);
        let first_draw = draws;
        for out_y in 0..outputs.height() {
            for out_x in 0..outputs.size(line).x {
                let row = outputs.row(line, out_x, out_y);
                for dx in 0..size.x {
                    for dy in 0..size.y {
                        let x = (out_x * stride.x + dx).wrapping_sub(margin.x);
                        let y = (out_y * stride.y + dy).wrapping_sub(margin.y);
                        if x < bounds.x && y < bounds.y {
                            visit(row, dx * size.y + dy, Source::Input(layout.row(line, x, y)));
                        } else {
                            visit(row, dx * size.y + dy, Source::Noise(draws));
                            draws += 1;
                        }
                    }
                }
            }
        }
        assert!(matches!(gather, Gather::Tiles(_)) || draws - first_draw == outside_cells(size, bounds));
    }
}

pub(crate) fn gather(gather: Gather, Forward { layout, input, noise, output, .. }: Forward<Cpu>) {
    let depth = input.columns();
    each_part(gather, layout, |row, part, source| {
        let values = match source {
            Source::Input(cell) => input.row(cell),
            Source::Noise(draw) => noise.row(draw),
        };
        output.row_mut(row)[part * depth..][..depth].copy_from_slice(values);
    });
}

pub(crate) fn gather_backward(gather: Gather, Backward { layout, d_output, d_input, .. }: Backward<Cpu>) {
    let Some(d_input) = d_input else { return };
    let depth = d_input.columns();
    d_input.clear();
    each_part(gather, layout, |row, part, source| {
        if let Source::Input(cell) = source {
            add_to(d_input.row_mut(cell), &d_output.row(row)[part * depth..]);
        }
    });
}

pub(crate) fn pool(tile: Size, Forward { layout, input, output, .. }: Forward<Cpu>) {
    each_part(Gather::Tiles(tile), layout, |row, part, source| {
        let Source::Input(cell) = source else { return };
        for (best, &value) in output.row_mut(row).iter_mut().zip(input.row(cell)) {
            *best = if part == 0 || value > *best { value } else { *best };
        }
    });
}

pub(crate) fn pool_backward(tile: Size, Backward { layout, input, output, d_output, d_input, .. }: Backward<Cpu>) {
    let Some(d_input) = d_input else { return };
    d_input.clear();
    each_part(Gather::Tiles(tile), layout, |row, _, source| {
        let Source::Input(cell) = source else { return };
        let gradients = d_input.row_mut(cell).iter_mut().zip(d_output.row_mut(row));
        let values = input.row(cell).iter().zip(output.row(row));
        for ((to, from), (value, best)) in gradients.zip(values) {
            // Taking the gradient leaves none for a later cell with the same value.
            *to = if value == best { std::mem::take(from) } else { 0.0 };
        }
    });
}
