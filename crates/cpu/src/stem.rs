//! The first convolution, fused with its pooling. A vector holds one pixel's response to several filters.
//!
//! tanh is monotonic, so it is applied after pooling, to one value for each tile. The tape keeps which pixel won.

use ocrtrain_model::{Activation, Size};
use ocrtrain_nn::kernels::{Backward, Forward, Layout, Stem, outside_before, outside_cells};
use rten_simd::Isa;
use rten_simd::ops::{BitOps, NumOps};

use crate::activation::{tanh, tanh_slope};
use crate::matrix::{Matrix, add_to};
use crate::{Cpu, int8::TABLES, simd::dispatch};

const TAPS: usize = 9;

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

    /// The three columns of the window around a pixel. At an edge they are assembled in `spare`.
    #[inline(always)]
    fn window<'b>(&'b self, x: usize, y: usize, spare: &'b mut [f32; TAPS]) -> [&'b [f32]; 3] {
        let (values, pitch) = if x > 0 && y > 0 && x + 1 < self.size.x && y + 1 < self.size.y {
            (&self.pixels[(x - 1) * self.size.y + y - 1..], self.size.y)
        } else {
            self.window_at_edge(x, y, spare);
            (&spare[..], 3)
        };
        [&values[..3], &values[pitch..][..3], &values[2 * pitch..][..3]]
    }

    #[inline(always)]
    fn window_at_edge(&self, centre_x: usize, centre_y: usize, window: &mut [f32; TAPS]) {
        let mut draw = outside_before(Stem::WINDOW, self.size, centre_x, centre_y);
        for (tap, value) in window.iter_mut().enumerate() {
            let (x, y) = ((centre_x + tap / 3).wrapping_sub(1), (centre_y + tap % 3).wrapping_sub(1));
            if x < self.size.x && y < self.size.y {
                *value = self.pixels[x * self.size.y + y];
            } else {
                *value = self.noise[draw];
                draw += 1;
            }
        }
    }

    /// The top left pixel of each whole tile, in the order of the output's rows.
    #[inline(always)]
    fn tiles(&self, tile: Size) -> impl Iterator<Item = (usize, usize)> {
        let down = self.size.y / tile.y;
        (0..self.size.x / tile.x).flat_map(move |x| (0..down).map(move |y| (x * tile.x, y * tile.y)))
    }
}

pub(crate) fn forward(cpu: &Cpu, Stem { block, tile }: Stem, pass: Forward<Cpu>) {
    let Forward { parameters, layout, input, noise, output, tape } = pass;
    let (shape, images, winners) = (parameters.shape(block), Image::all(layout, input, noise), &mut tape.winners);
    winners.resize(output.rows(), output.columns());
    dispatch!(cpu.set, |isa| {
        let (ops, mut spare) = (isa.f32(), [0.0; TAPS]);
        for filter in (0..output.columns()).step_by(ops.len()) {
            let mut weights = [ops.zero(); TAPS + 1];
            for (tap, weights) in weights.iter_mut().enumerate() {
                *weights = ops.load(&parameters.weights[shape.index(tap, filter)..]);
            }
            let mut row = 0;
            for image in &images {
                for (left, top) in image.tiles(tile) {
                    let (mut best, mut winner, mut position) = (ops.splat(f32::MIN), ops.zero(), ops.zero());
                    for x in left..left + tile.x {
                        for y in top..top + tile.y {
                            let (window, mut sum) = (image.window(x, y, &mut spare), weights[TAPS]);
                            for tap in 0..TAPS {
                                sum = ops.mul_add(ops.splat(window[tap / 3][tap % 3]), weights[tap], sum);
                            }
                            winner = ops.select(position, winner, ops.gt(sum, best));
                            best = ops.max(sum, best);
                            position = ops.add(position, ops.one());
                        }
                    }
                    let out = &mut output.vectors_mut(row)[filter..][..ops.len()];
                    match parameters.scales(block) {
                        None => ops.store(tanh(isa, best), out),
                        Some(scales) => {
                            ops.store(best, out);
                            TABLES.activate(Some(Activation::Tanh), &scales[filter..], out);
                        }
                    }
                    ops.store(winner, &mut winners.vectors_mut(row)[filter..]);
                    row += 1;
                }
            }
        }
    });
}

pub(crate) fn backward(cpu: &mut Cpu, Stem { block, tile }: Stem, pass: Backward<Cpu>) {
    let Backward { parameters, layout, input, noise, output, tape, d_output, .. } = pass;
    let (shape, images, filters) = (parameters.shape(block), Image::all(layout, input, noise), output.columns());
    dispatch!(cpu.set, |isa| {
        let (ops, mut spare) = (isa.f32(), [0.0; TAPS]);
        for filter in (0..filters).step_by(ops.len()) {
            let (mut sums, mut row) = ([ops.zero(); TAPS + 1], 0);
            for image in &images {
                for (left, top) in image.tiles(tile) {
                    let slope = tanh_slope(isa, ops.load(&output.vectors(row)[filter..]));
                    let gradient = ops.mul(ops.load(&d_output.vectors(row)[filter..]), slope);
                    let (winner, mut position) = (ops.load(&tape.winners.vectors(row)[filter..]), ops.zero());
                    for x in left..left + tile.x {
                        for y in top..top + tile.y {
                            let window = image.window(x, y, &mut spare);
                            let if_won = ops.select(gradient, ops.zero(), ops.eq(winner, position));
                            for tap in 0..TAPS {
                                sums[tap] = ops.mul_add(ops.splat(window[tap / 3][tap % 3]), if_won, sums[tap]);
                            }
                            position = ops.add(position, ops.one());
                        }
                    }
                    sums[TAPS] = ops.add(sums[TAPS], gradient);
                    row += 1;
                }
            }
            for (tap, sum) in sums.into_iter().enumerate() {
                let mut values = [0.0; 16];
                ops.store(sum, &mut values);
                add_to(&mut cpu.gradient[shape.index(tap, filter)..], &values[..ops.len().min(filters - filter)]);
            }
        }
    });
}
