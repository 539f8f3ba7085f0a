//! The noise that a convolution sees beyond the edges of a line.
//!
//! Tesseract draws a fresh value for every outside cell of every window, visiting windows row by row. The draws move
//! single probabilities by tens of points, so they are reproduced exactly, with the generator of Tesseract 5.3.

use ocrtrain_model::Size;

const MODULUS: u64 = (1 << 31) - 1;
const MULTIPLIER: u64 = 48_271;

/// The draws for one line, uniform between -1 and 1. Successive convolutions continue the same stream.
pub(crate) struct Noise(u64);

impl Noise {
    pub fn new(seed: u64) -> Self {
        let mut noise = Self((seed % MODULUS).max(1));
        noise.draw();
        noise
    }

    fn next(&mut self) -> f64 {
        self.0 = self.0 * MULTIPLIER % MODULUS;
        self.0 as f64 * (2.0 / MODULUS as f64) - 1.0
    }

    pub fn draw(&mut self) -> f32 {
        self.next() as f32
    }

    /// The same draw for an int8 model.
    pub fn draw_level(&mut self) -> f32 {
        (127.0 * self.next()).round() as f32
    }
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
