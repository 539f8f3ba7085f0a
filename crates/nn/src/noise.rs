//! The noise that a convolution sees beyond the edges of a line.
//!
//! Tesseract draws a fresh value for every outside cell of every window, visiting windows row by row. The draws move
//! single probabilities by tens of points, so they are reproduced exactly, with the generator of Tesseract 5.3.

use ocrtrain_model::{Precision, Size};
use rten_simd::{Isa, SimdOp};

const MODULUS: u32 = (1 << 31) - 1;
const MULTIPLIER: u32 = 48_271;
/// How many draws [`Noise::fill`] works out side by side. Each draw otherwise waits for the one before.
const SIDE_BY_SIDE: usize = 64;

/// The draws for one line, uniform between -1 and 1. Successive convolutions continue the same stream.
pub(crate) struct Noise(u32);

impl Noise {
    pub fn new(seed: u64) -> Self {
        let mut noise = Self((seed % u64::from(MODULUS)).max(1) as u32);
        noise.draw();
        noise
    }

    pub fn draw(&mut self) -> f32 {
        self.0 = product(self.0, MULTIPLIER);
        uniform(self.0) as f32
    }

    /// Moves on by this many draws.
    pub fn skip(&mut self, draws: usize) {
        self.0 = product(self.0, multiplier_for(draws));
    }

    /// Writes the draws that come next, without moving on. For an int8 model they are levels.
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
        let leap = multiplier_for(SIDE_BY_SIDE);
        for chunk in self.values.chunks_mut(SIDE_BY_SIDE) {
            for (value, state) in chunk.iter_mut().zip(&mut states) {
                *value = (self.convert)(uniform(*state));
                *state = product(*state, leap);
            }
        }
    }
}

/// `a b` modulo [`MODULUS`], for factors below it. 2^31 is 1 there, so the high bits are added to the low ones.
#[inline(always)]
fn product(a: u32, b: u32) -> u32 {
    let fold = |high: u32, low: u32| high + (low & MODULUS);
    let wide = u64::from(a) * u64::from(b);
    let sum = fold((wide >> 31) as u32, wide as u32);
    fold(sum >> 31, sum)
}

/// What takes the state on by this many draws.
fn multiplier_for(draws: usize) -> u32 {
    let mut power = 1;
    for bit in (0..usize::BITS - draws.leading_zeros()).rev() {
        power = product(power, power);
        if draws >> bit & 1 == 1 {
            power = product(power, MULTIPLIER);
        }
    }
    power
}

#[inline(always)]
fn uniform(state: u32) -> f64 {
    f64::from(state as i32) * (2.0 / f64::from(MODULUS)) - 1.0
}

/// How many outside cells the windows before the one centred on `(x, y)` hold, in a line of this `size`.
///
/// This lets a kernel find a window's noise without visiting the windows in Tesseract's order.
#[inline]
pub fn outside_before(window: Size, size: Size, x: usize, y: usize) -> usize {
    // Along one axis, the cells inside the line, summed over the first `count` windows.
    let inside = |side: usize, length: usize, count: usize| -> usize {
        let beyond = |reach: usize| count.min(reach) + count.saturating_sub(length.saturating_sub(reach));
        count * side - (1..=side / 2).map(beyond).sum::<usize>()
    };
    let rows_above = inside(window.y, size.y, y);
    let this_row = if x == 0 { 0 } else { inside(window.y, size.y, y + 1) - rows_above };
    let inside_before = rows_above * inside(window.x, size.x, size.x) + this_row * inside(window.x, size.x, x);
    (y * size.x + x) * window.area() - inside_before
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
            assert!(values[..1237].iter().zip(&plain).all(|(&value, &plain)| value == plain as f32));
            assert!(
                values.iter().zip(&plain).skip(1237).all(|(&value, plain)| value == (127.0 * plain).round() as f32)
            );
            assert_eq!(noise.draw(), plain[1237] as f32);
        }
    }

    #[test]
    fn the_closed_form_matches_counting() {
        for (window, size) in [((3, 3), (7, 4)), ((5, 1), (3, 2)), ((7, 5), (2, 1)), ((1, 1), (4, 4))] {
            let (window, size) = (Size { x: window.0, y: window.1 }, Size { x: size.0, y: size.1 });
            let mut counted = 0;
            for (y, x) in (0..size.area()).map(|cell| (cell / size.x, cell % size.x)) {
                assert_eq!(outside_before(window, size, x, y), counted);
                let outside = |cell: &usize| {
                    (x + cell / window.y).wrapping_sub(window.x / 2) >= size.x
                        || (y + cell % window.y).wrapping_sub(window.y / 2) >= size.y
                };
                counted += (0..window.area()).filter(outside).count();
            }
            assert_eq!(outside_cells(window, size), counted);
        }
    }
}
