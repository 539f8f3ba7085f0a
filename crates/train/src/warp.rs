//! Samples a line at displaced positions. This is most of what the host does for each line while a GPU trains.
//!
//! The work is laid out as plain loops over arrays, which the compiler vectorises for the processor that runs them. Every
//! instruction set gives the same bits.

use rten_simd::{Isa, SimdOp};

pub(crate) const PAPER: f32 = 1.0;
/// About how many pixels are worked on at once. Their arrays stay in the first cache.
const STRIP: usize = 512;
/// 2^23. Added to a smaller number, it rounds that to a whole one, which is then the low bits of the sum.
const ROUNDER: f32 = 8_388_608.0;

/// Pixel `row` of new column `column` is the line's bilinear value at `centres[column] + [across[row], down[row]]`, with
/// paper beyond its edges.
pub(crate) struct Warp<'a> {
    /// The line, column after column.
    pub columns: &'a [f32],
    pub centres: &'a [[f32; 2]],
    pub across: &'a [f32],
    pub down: &'a [f32],
    /// Only the grey edges of strokes move: all one way for weight, and apart to undo the blur of sampling.
    pub weight: f32,
    pub crispness: f32,
}

/// The whole and the fractional part of a number from 0 to 2^22. A cast would not vectorise.
#[inline(always)]
fn split(value: f32) -> (u32, f32) {
    let nearest = (value + ROUNDER) - ROUNDER;
    let whole = if nearest > value { nearest - 1.0 } else { nearest };
    ((whole + ROUNDER).to_bits() - ROUNDER.to_bits(), value - whole)
}

#[inline(always)]
fn mix(a: f32, b: f32, share: f32) -> f32 {
    a + (b - a) * share
}

impl SimdOp for Warp<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) -> Vec<f32> {
        let height = self.down.len();
        let width = self.columns.len() / height;
        // A frame of paper spares the sampling any case for the edges.
        let pitch = height + 3;
        let mut framed = vec![PAPER; (width + 3) * pitch];
        for (column, place) in self.columns.chunks_exact(height).zip(framed[pitch + 1..].chunks_exact_mut(pitch)) {
            place[..height].copy_from_slice(column);
        }

        let strip_columns = STRIP.div_ceil(height);
        let strip = strip_columns * height;
        let (mut xs, mut ys) = (vec![0f32; strip], vec![0f32; strip]);
        let mut places = vec![0u32; strip];
        // The two pixels to the left of each position, one above the other, and the two to its right.
        let (mut lefts, mut rights) = (vec![[0f32; 2]; strip], vec![[0f32; 2]; strip]);
        let mut pixels = vec![0f32; strip];
        let mut warped = Vec::with_capacity(self.centres.len() * height);
        for centres in self.centres.chunks(strip_columns) {
            let pixels = &mut pixels[..centres.len() * height];
            for ((&[x, y], xs), ys) in centres.iter().zip(xs.chunks_exact_mut(height)).zip(ys.chunks_exact_mut(height))
            {
                for (((to_x, to_y), across), down) in xs.iter_mut().zip(ys).zip(self.across).zip(self.down) {
                    *to_x = x + across;
                    *to_y = y + down;
                }
            }
            // Positions become places in the frame, and leave their fractional parts.
            for ((place, x), y) in places[..pixels.len()].iter_mut().zip(&mut xs).zip(&mut ys) {
                let (left, across) = split((*x + 1.0).clamp(0.0, width as f32 + 1.0));
                let (top, down) = split((*y + 1.0).clamp(0.0, height as f32 + 1.0));
                *place = left * pitch as u32 + top;
                *x = across;
                *y = down;
            }
            for ((&place, left), right) in places[..pixels.len()].iter().zip(&mut lefts).zip(&mut rights) {
                let corners = &framed[place as usize..place as usize + pitch + 2];
                left.copy_from_slice(&corners[..2]);
                right.copy_from_slice(&corners[pitch..]);
            }
            for ((((pixel, left), right), &across), &down) in
                pixels.iter_mut().zip(&lefts).zip(&rights).zip(&xs).zip(&ys)
            {
                let value = mix(mix(left[0], left[1], down), mix(right[0], right[1], down), across);
                *pixel = value + (self.weight + self.crispness * value) * (1.0 - value * value).max(0.0);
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

    #[test]
    fn it_matches_sampling_pixel_by_pixel_to_the_bit() {
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        let mut draw =
            |count: usize, reach: f32| -> Vec<f32> { (0..count).map(|_| random.random_range(-reach..reach)).collect() };
        for (width, height) in [(1, 1), (50, 36), (7, 5), (3, 600)] {
            let columns = draw(width * height, 1.1);
            let (across, down) = (draw(height, 2.0), draw(height, height as f32));
            let mut centres: Vec<[f32; 2]> = draw(2 * 45, width as f32 + 3.0).as_chunks().0.to_vec();
            centres.push([-across[0], -down[0]]);
            let at = |x: usize, y: usize| match (x.checked_sub(1), y.checked_sub(1)) {
                (Some(x), Some(y)) if x < width && y < height => columns[x * height + y],
                _ => PAPER,
            };
            let mut expected = Vec::new();
            for [centre_x, centre_y] in &centres {
                for row in 0..height {
                    let x = (centre_x + across[row] + 1.0).clamp(0.0, width as f32 + 1.0);
                    let y = (centre_y + down[row] + 1.0).clamp(0.0, height as f32 + 1.0);
                    let column = |x: usize| mix(at(x, y as usize), at(x, y as usize + 1), y.fract());
                    let value = mix(column(x as usize), column(x as usize + 1), x.fract());
                    expected.push(value + (0.3 + 0.2 * value) * (1.0 - value * value).max(0.0));
                }
            }
            let warp = Warp {
                columns: &columns,
                centres: &centres,
                across: &across,
                down: &down,
                weight: 0.3,
                crispness: 0.2,
            };
            assert_eq!(warp.dispatch(), expected);
        }
    }
}
