//! The first convolution, fused with its pooling. A vector holds one pixel's response to several filters.
//!
//! tanh is monotonic, so it is applied after pooling, to one value for each tile. The tape keeps which pixel won.

use ocrtrain_model::{Activation, Size, Spec};
use ocrtrain_nn::kernels::{Backward, Forward, Layout, Stem, outside_before, outside_cells};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::activation::{tanh, tanh_slope};
use crate::matrix::Matrix;
use crate::{Cpu, int8::TABLES, simd::dispatch};

const TAPS: usize = 9;

type Taps = [[f32; Spec::MAX_HEIGHT]; TAPS];

/// One line's pixels and padding noise.
struct Image<'a> {
    pixels: &'a [f32],
    noise: &'a [f32],
    size: Size,
}

impl<'a> Image<'a> {
    fn all(layout: &Layout, input: &'a Matrix, noise: &'a Matrix) -> Vec<Self> {
        let mut draws = 0;
        let image = |line| {
            let image =
                Self { pixels: input.tail(layout.row(line, 0, 0)), noise: noise.tail(draws), size: layout.size(line) };
            draws += outside_cells(Stem::WINDOW, image.size);
            image
        };
        (0..layout.lines()).map(image).collect()
    }

    /// Sets `taps[tap][y]` for the window around each pixel of a column, so that the loops over it have no edge cases.
    #[inline(always)]
    fn windows(&self, x: usize, taps: &mut Taps) {
        let Size { x: width, y: height } = self.size;
        let is_inside = x > 0 && x + 1 < width && height > 1;
        if is_inside {
            for (tap, values) in taps.iter_mut().enumerate() {
                let start = (x + tap / 3 - 1) * height + tap % 3;
                values[1..height - 1].copy_from_slice(&self.pixels[start..][..height - 2]);
            }
        }
        for y in (0..height).step_by(if is_inside { height - 1 } else { 1 }) {
            let mut draw = outside_before(Stem::WINDOW, self.size, x, y);
            for (tap, values) in taps.iter_mut().enumerate() {
                let (from_x, from_y) = ((x + tap / 3).wrapping_sub(1), (y + tap % 3).wrapping_sub(1));
                if from_x < width && from_y < height {
                    values[y] = self.pixels[from_x * height + from_y];
                } else {
                    values[y] = self.noise[draw];
                    draw += 1;
                }
            }
        }
    }
}

pub(crate) fn forward(cpu: &Cpu, Stem { block, tile }: Stem, pass: Forward<Cpu>) {
    let Forward { parameters, layout, input, noise, output, tape } = pass;
    let (shape, tiles, winners) = (parameters.shape(block), layout.tiled(tile), &mut tape.winners);
    winners.resize(output.rows(), output.columns());
    dispatch!(cpu.set, |isa| {
        let (ops, mut taps) = (isa.f32(), [[0.0; Spec::MAX_HEIGHT]; TAPS]);
        for (line, image) in Image::all(layout, input, noise).iter().enumerate() {
            for x in 0..tiles.size(line).x * tile.x {
                image.windows(x, &mut taps);
                let (first_row, dx) = (tiles.row(line, x / tile.x, 0), x % tile.x);
                for filter in (0..output.columns()).step_by(ops.len()) {
                    let (mut weights, packed) = ([ops.zero(); TAPS + 1], &parameters.weights[shape.index(0, filter)..]);
                    for (tap, weights) in weights.iter_mut().enumerate() {
                        *weights = ops.load(&packed[tap * shape.panel_width..]);
                    }
                    for tile_y in 0..tiles.height() {
                        let out = &mut output.vectors_mut(first_row + tile_y)[filter..][..ops.len()];
                        let won = &mut winners.vectors_mut(first_row + tile_y)[filter..];
                        let (mut best, mut winner) =
                            if dx == 0 { (ops.splat(f32::MIN), ops.zero()) } else { (ops.load(out), ops.load(won)) };
                        let mut position = ops.splat((dx * tile.y) as u32 as f32);
                        for y in tile_y * tile.y..(tile_y + 1) * tile.y {
                            let mut sum = weights[TAPS];
                            for (values, &weight) in taps.iter().zip(&weights) {
                                sum = ops.mul_add(ops.splat(values[y]), weight, sum);
                            }
                            winner = ops.select(position, winner, ops.gt(sum, best));
                            best = ops.max(sum, best);
                            position = ops.add(position, ops.one());
                        }
                        ops.store(best, out);
                        ops.store(winner, won);
                    }
                }
            }
        }
        for row in 0..output.rows() {
            if let Some(scales) = parameters.scales(block) {
                TABLES.activate(Some(Activation::Tanh), scales, output.row_mut(row));
                continue;
            }
            for values in output.vectors_mut(row).chunks_exact_mut(ops.len()) {
                ops.store(tanh(isa, ops.load(values)), values);
            }
        }
    });
}

pub(crate) fn backward(cpu: &mut Cpu, Stem { block, tile }: Stem, pass: Backward<Cpu>) {
    let Backward { parameters, layout, input, noise, output, tape, d_output, .. } = pass;
    let (shape, tiles) = (parameters.shape(block), layout.tiled(tile));
    dispatch!(cpu.set, |isa| {
        let (ops, mut taps) = (isa.f32(), [[0.0; Spec::MAX_HEIGHT]; TAPS]);
        for row in 0..output.rows() {
            d_output.vectors_mut(row)[output.columns()..].fill(0.0);
        }
        for (line, image) in Image::all(layout, input, noise).iter().enumerate() {
            for x in 0..tiles.size(line).x * tile.x {
                image.windows(x, &mut taps);
                let (first_row, dx) = (tiles.row(line, x / tile.x, 0), x % tile.x);
                for filter in (0..output.columns()).step_by(ops.len()) {
                    let mut sums = [ops.zero(); TAPS + 1];
                    for tile_y in 0..tiles.height() {
                        let row = first_row + tile_y;
                        let slope = tanh_slope(isa, ops.load(&output.vectors(row)[filter..]));
                        let gradient = ops.mul(ops.load(&d_output.vectors(row)[filter..]), slope);
                        let winner = ops.load(&tape.winners.vectors(row)[filter..]);
                        let mut position = ops.splat((dx * tile.y) as u32 as f32);
                        for y in tile_y * tile.y..(tile_y + 1) * tile.y {
                            let if_won = ops.select(gradient, ops.zero(), ops.eq(winner, position));
                            for (values, sum) in taps.iter().zip(&mut sums) {
                                *sum = ops.mul_add(ops.splat(values[y]), if_won, *sum);
                            }
                            sums[TAPS] = ops.add(sums[TAPS], if_won);
                            position = ops.add(position, ops.one());
                        }
                    }
                    let packed = &mut cpu.gradient[shape.index(0, filter)..];
                    for (tap, &sum) in sums.iter().enumerate() {
                        let total = &mut packed[tap * shape.panel_width..];
                        ops.store(ops.add(ops.load(total), sum), total);
                    }
                }
            }
        }
    });
}
