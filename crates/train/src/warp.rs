//! Samples a line at displaced positions. This is most of what the host does for each line while a GPU trains.
//!
//! The work is laid out as plain loops over arrays, which the compiler vectorises for the processor that runs them.
//! Every instruction set gives the same bits.
//!
//! The general warp of `imageproc` 0.27 is not used, because it takes nearly 8 times as long for the same sampling.

use rten_simd::{Isa, SimdOp};

pub(crate) const PAPER: f32 = 1.0;
/// About this many pixels are worked on at once, so that their arrays stay in the first-level cache.
const STRIP_PIXELS: usize = 512;
/// This is 2^23. Adding it to a smaller number rounds that to a whole one, which is then the low bits of the sum.
const ROUNDER: f32 = 8_388_608.0;

/// A warp of one line, in which ink is -1 and paper is +1. Beyond its edges, the line is paper.
///
/// ```text
/// value = bilinear(columns, centres[column] + [offsets_x[row], offsets_y[row]])
/// output[column][row] = value + (thinning + sharpening * value) * max(1 - value^2, 0)
/// ```
///
/// The last factor is 0 for pure ink and pure paper, so only the grey edges of strokes change.
pub(crate) struct Warp<'a> {
    /// The line, column after column.
    pub columns: &'a [f32],
    /// The x and y in the line of the middle of each new column.
    pub centres: &'a [[f32; 2]],
    /// For each row, the offset of its pixels from the middle of their column.
    pub offsets_x: &'a [f32],
    pub offsets_y: &'a [f32],
    /// A positive value makes strokes thinner, and a negative one makes them thicker.
    pub thinning: f32,
    /// It pushes greys towards ink or paper, which undoes the blur of sampling.
    pub sharpening: f32,
}

/// Returns the whole and the fractional part of a number from 0 to 2^22. A cast would not vectorise.
#[inline(always)]
fn whole_and_fraction(value: f32) -> (u32, f32) {
    let nearest = (value + ROUNDER) - ROUNDER;
    let whole = if nearest > value { nearest - 1.0 } else { nearest };
    ((whole + ROUNDER).to_bits() - ROUNDER.to_bits(), value - whole)
}

#[inline(always)]
fn lerp(a: f32, b: f32, fraction: f32) -> f32 {
    a + (b - a) * fraction
}

impl SimdOp for Warp<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Vec<f32> {
        let height = self.offsets_y.len();
        let width = self.columns.len() / height;
        // The line gets one pixel of paper before it and two after it, along both axes. Sampling then needs no special
        // case for the edges.
        let stride = height + 3;
        let mut padded = vec![PAPER; (width + 3) * stride];
        for (column, target) in self.columns.chunks_exact(height).zip(padded[stride + 1..].chunks_exact_mut(stride)) {
            target[..height].copy_from_slice(column);
        }

        let strip_columns = STRIP_PIXELS.div_ceil(height);
        let strip_pixels = strip_columns * height;
        let mut xs = vec![0f32; strip_pixels];
        let mut ys = vec![0f32; strip_pixels];
        let mut indices = vec![0u32; strip_pixels];
        // These are the two pixels to the left of each position, one above the other, and the two to its right.
        let mut lefts = vec![[0f32; 2]; strip_pixels];
        let mut rights = vec![[0f32; 2]; strip_pixels];
        let mut pixels = vec![0f32; strip_pixels];
        let mut warped = Vec::with_capacity(self.centres.len() * height);
        for centres in self.centres.chunks(strip_columns) {
            let pixels = &mut pixels[..centres.len() * height];

            // Find the position in the line of each new pixel.
            let positions_by_column = xs.chunks_exact_mut(height).zip(ys.chunks_exact_mut(height));
            for (&[centre_x, centre_y], (xs, ys)) in centres.iter().zip(positions_by_column) {
                for (((x, y), offset_x), offset_y) in xs.iter_mut().zip(ys).zip(self.offsets_x).zip(self.offsets_y) {
                    *x = centre_x + offset_x;
                    *y = centre_y + offset_y;
                }
            }

            // Split each position into an index into `padded` and two fractions, which stay in `xs` and `ys`.
            for ((index, x), y) in indices[..pixels.len()].iter_mut().zip(&mut xs).zip(&mut ys) {
                let (left, fraction_x) = whole_and_fraction((*x + 1.0).clamp(0.0, width as f32 + 1.0));
                let (top, fraction_y) = whole_and_fraction((*y + 1.0).clamp(0.0, height as f32 + 1.0));
                *index = left * stride as u32 + top;
                *x = fraction_x;
                *y = fraction_y;
            }

            // Gather the four pixels around each position.
            for ((&index, left), right) in indices[..pixels.len()].iter().zip(&mut lefts).zip(&mut rights) {
                let corners = &padded[index as usize..index as usize + stride + 2];
                left.copy_from_slice(&corners[..2]);
                right.copy_from_slice(&corners[stride..]);
            }

            // Interpolate between them, and adjust the edges of the strokes.
            for ((((pixel, left), right), &x), &y) in pixels.iter_mut().zip(&lefts).zip(&rights).zip(&xs).zip(&ys) {
                let value = lerp(lerp(left[0], left[1], y), lerp(right[0], right[1], y), x);
                *pixel = value + (self.thinning + self.sharpening * value) * (1.0 - value * value).max(0.0);
            }
            warped.extend_from_slice(pixels);
        }
        warped
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    /// Computes a warp in the obvious way, one pixel at a time.
    fn reference(warp: &Warp) -> Vec<f32> {
        let height = warp.offsets_y.len();
        let width = warp.columns.len() / height;
        // These coordinates count from one pixel outside the line.
        let pixel = |x: usize, y: usize| {
            let is_inside = (1..=width).contains(&x) && (1..=height).contains(&y);
            if is_inside { warp.columns[(x - 1) * height + y - 1] } else { PAPER }
        };
        let mut warped = Vec::new();
        for [centre_x, centre_y] in warp.centres {
            for row in 0..height {
                let x = (centre_x + warp.offsets_x[row] + 1.0).clamp(0.0, width as f32 + 1.0);
                let y = (centre_y + warp.offsets_y[row] + 1.0).clamp(0.0, height as f32 + 1.0);
                let in_column = |x: usize| lerp(pixel(x, y as usize), pixel(x, y as usize + 1), y.fract());
                let value = lerp(in_column(x as usize), in_column(x as usize + 1), x.fract());
                warped.push(value + (warp.thinning + warp.sharpening * value) * (1.0 - value * value).max(0.0));
            }
        }
        warped
    }

    #[test]
    fn it_matches_sampling_pixel_by_pixel_to_the_bit() {
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        let mut draw =
            |count: usize, reach: f32| -> Vec<f32> { (0..count).map(|_| random.random_range(-reach..reach)).collect() };
        for (width, height) in [(1, 1), (50, 36), (7, 5), (3, 600)] {
            let columns = draw(width * height, 1.1);
            let offsets_x = draw(height, 2.0);
            let offsets_y = draw(height, height as f32);
            let mut centres: Vec<[f32; 2]> = draw(2 * 45, width as f32 + 3.0).as_chunks().0.to_vec();
            // This column has a position that lies exactly on a pixel.
            centres.push([-offsets_x[0], -offsets_y[0]]);
            let warp = Warp {
                columns: &columns,
                centres: &centres,
                offsets_x: &offsets_x,
                offsets_y: &offsets_y,
                thinning: 0.3,
                sharpening: 0.2,
            };
            let expected = reference(&warp);
            assert_eq!(warp.dispatch(), expected);
        }
    }
}
