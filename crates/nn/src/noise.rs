//! The noise that a convolution sees beyond the edges of a line.
//!
//! Tesseract draws a fresh value for every outside cell of every window, visiting windows row by row. The draws move
//! single probabilities by tens of points, so they are reproduced exactly, with the generator of Tesseract 5.3.

use ocrtrain_model::{Precision, Size};
use rten_simd::{Isa, SimdOp};

/// The states of the generator are the positive numbers below this.
pub const MODULUS: u32 = (1 << 31) - 1;
const MULTIPLIER: u32 = 48_271;
/// How many draws [`Noise::fill`] computes side by side. In a plain loop, each draw would wait for the one before it.
const SIDE_BY_SIDE: usize = 64;

/// The generator for one line, whose draws are uniform between -1 and 1. Successive convolutions continue its stream.
pub struct Noise(u32);

impl Noise {
    /// The generator of a line with this seed.
    pub fn new(seed: u64) -> Self {
        let mut noise = Self((seed % u64::from(MODULUS)).max(1) as u32);
        noise.draw();
        noise
    }

    /// The state, for a device that draws by itself. Each draw multiplies it by 48,271 modulo 2^31 - 1.
    pub fn state(&self) -> u32 {
        self.0
    }

    pub(crate) fn draw(&mut self) -> f32 {
        self.0 = product(self.0, MULTIPLIER);
        uniform(self.0) as f32
    }

    /// Advances the generator by this many draws.
    pub(crate) fn skip(&mut self, draws: usize) {
        self.0 = product(self.0, multiplier_for(draws));
    }

    /// Writes the draws that come next, without advancing the generator. For an int8 model they are levels.
    pub fn fill(&self, values: &mut [f32], precision: Precision) {
        match precision {
            Precision::Float => Fill { state: self.0, values, convert: |draw| draw as f32 }.dispatch(),
            Precision::Int8 => {
                Fill { state: self.0, values, convert: |draw: f64| (127.0 * draw).round() as f32 }.dispatch()
            }
        }
    }
}

/// The loop of [`Noise::fill`], which the compiler vectorises for the processor that runs it.
struct Fill<'a, F> {
    state: u32,
    values: &'a mut [f32],
    convert: F,
}

impl<F: Fn(f64) -> f32> SimdOp for Fill<'_, F> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, _: I) {
        let mut states = [0; SIDE_BY_SIDE];
        let mut last = self.state;
        for state in &mut states {
            last = product(last, MULTIPLIER);
            *state = last;
        }
        // Each state jumps ahead to its place in the next chunk.
        let leap = multiplier_for(SIDE_BY_SIDE);
        for chunk in self.values.chunks_mut(SIDE_BY_SIDE) {
            for (value, state) in chunk.iter_mut().zip(&mut states) {
                *value = (self.convert)(uniform(*state));
                *state = product(*state, leap);
            }
        }
    }
}

/// Computes `a b` modulo [`MODULUS`], for factors below it. Since 2^31 is 1 modulo that number, the high bits of the
/// product can be added to the low ones.
#[inline(always)]
fn product(a: u32, b: u32) -> u32 {
    let fold = |high: u32, low: u32| high + (low & MODULUS);
    let wide = u64::from(a) * u64::from(b);
    let sum = fold((wide >> 31) as u32, wide as u32);
    fold(sum >> 31, sum)
}

/// The factor that advances the state by this many draws, which is `MULTIPLIER` to the power of `draws`.
pub fn multiplier_for(draws: usize) -> u32 {
    let mut power = 1;
    for bit in (0..usize::BITS - draws.leading_zeros()).rev() {
        power = product(power, power);
        if (draws >> bit) & 1 == 1 {
            power = product(power, MULTIPLIER);
        }
    }
    power
}

/// Maps a state to a draw between -1 and 1.
#[inline(always)]
fn uniform(state: u32) -> f64 {
    f64::from(state as i32) * (2.0 / f64::from(MODULUS)) - 1.0
}

/// How many outside cells the windows before the one centred on `(x, y)` hold, in a line of this `size`.
///
/// This lets a kernel find a window's noise without visiting the windows in Tesseract's order.
#[inline]
pub fn outside_before(window: Size, size: Size, x: usize, y: usize) -> usize {
    let rows_above = inside_along_axis(window.y, size.y, y);
    let inside_above = rows_above * inside_along_axis(window.x, size.x, size.x);
    let inside_to_the_left = if x == 0 {
        0
    } else {
        let rows_here = inside_along_axis(window.y, size.y, y + 1) - rows_above;
        rows_here * inside_along_axis(window.x, size.x, x)
    };
    let windows_before = y * size.x + x;
    windows_before * window.area() - (inside_above + inside_to_the_left)
}

/// Along one axis of this `length`, how many cells of the first `count` windows of this `side` lie inside the line.
#[inline]
fn inside_along_axis(side: usize, length: usize, count: usize) -> usize {
    let mut outside = 0;
    for reach in 1..=side / 2 {
        let before_the_start = count.min(reach);
        let after_the_end = count.saturating_sub(length.saturating_sub(reach));
        outside += before_the_start + after_the_end;
    }
    count * side - outside
}

/// How many outside cells all the windows of a line hold.
pub fn outside_cells(window: Size, size: Size) -> usize {
    outside_before(window, size, 0, size.y)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drawing_side_by_side_and_skipping_follow_the_plain_generator() {
        for seed in [0, 1, 0x1234_5678, u64::from(MODULUS) - 1, u64::MAX] {
            let modulus = u64::from(MODULUS);
            let states = std::iter::successors(Some((seed % modulus).max(1)), |state| Some(state * 48_271 % modulus));
            let plain: Vec<f64> =
                states.skip(2).take(5000).map(|state| state as f64 * (2.0 / modulus as f64) - 1.0).collect();
            let mut noise = Noise::new(seed);
            let mut values = vec![0.0; 5000];
            noise.fill(&mut values[..1237], Precision::Float);
            noise.skip(1237);
            noise.fill(&mut values[1237..], Precision::Int8);
            for (index, (&value, &plain)) in values.iter().zip(&plain).enumerate() {
                let expected = if index < 1237 { plain } else { (127.0 * plain).round() };
                assert_eq!(value, expected as f32, "draw {index} of seed {seed}");
            }
            assert_eq!(noise.draw(), plain[1237] as f32);
        }
    }

    #[test]
    fn the_closed_form_matches_counting() {
        for (window, size) in [
            (Size { x: 3, y: 3 }, Size { x: 7, y: 4 }),
            (Size { x: 5, y: 1 }, Size { x: 3, y: 2 }),
            (Size { x: 7, y: 5 }, Size { x: 2, y: 1 }),
            (Size { x: 1, y: 1 }, Size { x: 4, y: 4 }),
        ] {
            let mut counted = 0;
            for y in 0..size.y {
                for x in 0..size.x {
                    assert_eq!(outside_before(window, size, x, y), counted);
                    let is_outside = |cell: &usize| {
                        let cell_x = (x + cell / window.y).wrapping_sub(window.x / 2);
                        let cell_y = (y + cell % window.y).wrapping_sub(window.y / 2);
                        cell_x >= size.x || cell_y >= size.y
                    };
                    counted += (0..window.area()).filter(is_outside).count();
                }
            }
            assert_eq!(outside_cells(window, size), counted);
        }
    }
}
