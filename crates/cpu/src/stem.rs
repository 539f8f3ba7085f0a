//! The first convolution, fused with its pooling. A vector holds one pixel's response to several filters.
//!
//! tanh is monotonic, so it is applied after the pooling, to only one value for each tile. The tape records which pixel
//! of the tile had the maximum.

use ocrtrain_model::{Activation, Size, Spec};
use ocrtrain_nn::kernels::{Backward, Forward, Layout, Stem, outside_before, outside_cells};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::activation::{tanh, tanh_slope};
use crate::int8::Lookup;
use crate::lane::Cpu;
use crate::matrix::Matrix;
use crate::simd::dispatch;

/// The pixels in a window. Tap `t` is the pixel at `(t / 3 - 1, t % 3 - 1)` from the centre. The bias follows the taps.
const TAPS: usize = 9;

/// The windows around all pixels of one column, indexed by tap and then by `y`.
type Taps = [[f32; Spec::MAX_HEIGHT]; TAPS];

/// One line's pixels and padding noise.
struct Image<'a> {
    pixels: &'a [f32],
    noise: &'a [f32],
    size: Size,
}

impl<'a> Image<'a> {
    fn all(layout: &Layout, input: &'a Matrix, noise: &'a Matrix) -> Vec<Self> {
        let mut images = Vec::with_capacity(layout.lines());
        let mut draws = 0;
        for line in 0..layout.lines() {
            let size = layout.size(line);
            images.push(Self { pixels: input.tail(layout.row(line, 0, 0)), noise: noise.tail(draws), size });
            draws += outside_cells(Stem::WINDOW, size);
        }
        images
    }

    /// Sets `taps[tap][y]` for the window around each pixel of a column, so that the loops over it have no edge cases.
    #[inline(always)]
    fn windows(&self, x: usize, taps: &mut Taps) {
        let Size { x: width, y: height } = self.size;
        // In an inner column, only the top and bottom windows reach outside the line. The rest are plain copies.
        let is_inner_column = x > 0 && x + 1 < width && height > 1;
        if is_inner_column {
            for (tap, values) in taps.iter_mut().enumerate() {
                let start = (x + tap / 3 - 1) * height + tap % 3;
                values[1..height - 1].copy_from_slice(&self.pixels[start..][..height - 2]);
            }
        }
        let step = if is_inner_column { height - 1 } else { 1 };
        for y in (0..height).step_by(step) {
            let mut draw = outside_before(Stem::WINDOW, self.size, x, y);
            for (tap, values) in taps.iter_mut().enumerate() {
                let from_x = (x + tap / 3).wrapping_sub(1);
                let from_y = (y + tap % 3).wrapping_sub(1);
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

/// `output = tanh(the maximum over each tile of W [window, 1])`
pub(crate) fn forward(cpu: &Cpu, Stem { block, tile }: Stem, pass: Forward<Cpu>) {
    let Forward { parameters, layout, input, noise, output, tape, .. } = pass;
    let shape = parameters.shape(block);
    let tiles = layout.tiled(tile);
    let winners = &mut tape.winners;
    winners.resize(output.rows(), output.columns());
    dispatch!(cpu.set, |isa| {
        let ops = isa.f32();
        let mut taps = [[0.0; Spec::MAX_HEIGHT]; TAPS];
        for (line, image) in Image::all(layout, input, noise).iter().enumerate() {
            for x in 0..tiles.size(line).x * tile.x {
                image.windows(x, &mut taps);
                let first_row = tiles.row(line, x / tile.x, 0);
                let dx = x % tile.x;
                for filter in (0..output.columns()).step_by(ops.len()) {
                    let packed = &parameters.weights[shape.index(0, filter)..];
                    let mut weights = [ops.zero(); TAPS + 1];
                    for (tap, weights) in weights.iter_mut().enumerate() {
                        *weights = ops.load(&packed[tap * shape.panel_width..]);
                    }
                    for tile_y in 0..tiles.height() {
                        let out = &mut output.vectors_mut(first_row + tile_y)[filter..][..ops.len()];
                        let won = &mut winners.vectors_mut(first_row + tile_y)[filter..];
                        // The later columns of a tile go on from the maximum of the earlier ones.
                        let mut best = ops.splat(f32::MIN);
                        let mut winner = ops.zero();
                        if dx > 0 {
                            best = ops.load(out);
                            winner = ops.load(won);
                        }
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
        let mut lookup = Lookup::new();
        for row in 0..output.rows() {
            if let Some(scales) = parameters.scales(block) {
                lookup.activate(Some(Activation::Tanh), scales, output.vectors_mut(row));
                continue;
            }
            for values in output.vectors_mut(row).chunks_exact_mut(ops.len()) {
                ops.store(tanh(isa, ops.load(values)), values);
            }
        }
    });
}

/// Adds to the weights' gradient. Only the window that won a tile gets that tile's gradient.
pub(crate) fn backward(cpu: &mut Cpu, Stem { block, tile }: Stem, pass: Backward<Cpu>) {
    let Backward { parameters, layout, input, noise, output, tape, d_output, .. } = pass;
    let shape = parameters.shape(block);
    let tiles = layout.tiled(tile);
    let total_gradient = parameters.gradient(&mut cpu.gradient);
    dispatch!(cpu.set, |isa| {
        let ops = isa.f32();
        let mut taps = [[0.0; Spec::MAX_HEIGHT]; TAPS];
        // The loops below read the padding too, and must not add it to the weights' gradient.
        for row in 0..output.rows() {
            d_output.vectors_mut(row)[output.columns()..].fill(0.0);
        }
        for (line, image) in Image::all(layout, input, noise).iter().enumerate() {
            for x in 0..tiles.size(line).x * tile.x {
                image.windows(x, &mut taps);
                let first_row = tiles.row(line, x / tile.x, 0);
                let dx = x % tile.x;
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
                    let packed = &mut total_gradient[shape.index(0, filter)..];
                    for (tap, &sum) in sums.iter().enumerate() {
                        let total = &mut packed[tap * shape.panel_width..];
                        ops.store(ops.add(ops.load(total), sum), total);
                    }
                }
            }
        }
    });
}
