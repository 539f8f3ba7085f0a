//! Random distortions of a line that leave its text readable: scale, shift, shear, tilt, a smooth warp and stroke
//! weight.
//!
//! All of them are applied in one pass of our own warp, because `imageproc` 0.27 takes nearly 8 times as long for it.

use std::f32::consts::TAU;

use rand::{Rng, RngExt};
use rten_simd::SimdOp;

use crate::warp::Warp;

/// How another writer or another maker would have formed the same line. The default changes nothing.
#[derive(Clone, Copy, Default)]
pub(crate) struct Style {
    /// The logarithm of the factor by which the line becomes narrower.
    narrowing: f32,
    /// What is added to the shear.
    slant: f32,
    /// By what share the small letters shrink, while the ends of the tall ones stay in place.
    flattening: f32,
    /// These change the width and the place of each letter.
    horizontal_tremor: Wave,
    vertical_tremor: Wave,
}

impl Style {
    pub fn random(height: usize, strength: f32, random: &mut impl Rng) -> Self {
        let mut jitter = Jitter { strength, random };
        Self {
            narrowing: jitter.around(0.0, 0.18),
            slant: jitter.around(0.0, 0.3),
            flattening: jitter.around(0.0, 0.22),
            horizontal_tremor: jitter.wave(0.02, 0.9, height as f32),
            vertical_tremor: jitter.wave(0.02, 1.2, height as f32),
        }
    }
}

/// Distorts a line that is stored column after column. The strength may be up to 1.5.
pub(crate) fn augment(columns: &[f32], height: usize, strength: f32, style: Style, random: &mut impl Rng) -> Vec<f32> {
    let width = (columns.len() / height) as f32;
    let line_height = height as f32;
    let mut jitter = Jitter { strength, random };

    // One new pixel covers this many pixels of the source.
    let step_y = jitter.around(1.04, 0.1);
    let step_x = step_y * jitter.around(1.0, 0.1) * style.narrowing.exp();
    // The shift moves the whole line up or down, and the tilt moves one end against the other, both in line heights.
    let shift = jitter.around(0.0, 0.05);
    let tilt = jitter.around(0.0, 0.08);
    let shear = jitter.around(0.0, 0.12) + style.slant;
    let overhang = style.slant.abs() / 3.0;
    let left_padding = (jitter.around(0.1, 0.15).max(0.0) + overhang) * line_height;
    let right_padding = (jitter.around(0.1, 0.15).max(0.0) + overhang) * line_height;
    let horizontal_wave = jitter.wave(0.03, 2.0, line_height);
    let vertical_wave = jitter.wave(0.03, 4.0, line_height);
    let thinning = jitter.around(0.0, 0.4);
    let sharpening = jitter.around(0.25, 0.25);

    let new_width = ((left_padding + width + right_padding) / step_x).ceil() as usize;
    let middle_row = (line_height - 1.0) / 2.0;
    let centre = |column: usize| {
        let along = column as f32 * step_x - left_padding;
        let x = along + horizontal_wave.at(along) + style.horizontal_tremor.at(along);
        let y = middle_row + vertical_wave.at(along) + (shift + tilt * (along / width - 0.5)) * line_height;
        [x, y + style.vertical_tremor.at(along)]
    };
    let centres: Vec<[f32; 2]> = (0..new_width).map(centre).collect();
    let offset_y = |row: usize| {
        let offset = row as f32 - middle_row;
        let nearness_to_middle = 1.0 - (2.0 * offset / line_height).powi(2);
        offset * step_y * (1.0 + style.flattening * nearness_to_middle)
    };
    let offsets_y: Vec<f32> = (0..height).map(offset_y).collect();
    let offsets_x: Vec<f32> = offsets_y.iter().map(|offset_y| shear * offset_y).collect();
    Warp { columns, centres: &centres, offsets_x: &offsets_x, offsets_y: &offsets_y, thinning, sharpening }.dispatch()
}

/// Draws the parameters of a distortion.
struct Jitter<'a, R> {
    strength: f32,
    random: &'a mut R,
}

impl<R: Rng> Jitter<'_, R> {
    /// Draws a uniform number. At a strength of 1, it lies within `reach` of `middle`.
    fn around(&mut self, middle: f32, reach: f32) -> f32 {
        middle + self.strength * reach * self.random.random_range(-1.0..=1.0f32)
    }

    /// Draws a wave. `max_amplitude` and `mean_wavelength` are in line heights.
    fn wave(&mut self, max_amplitude: f32, mean_wavelength: f32, line_height: f32) -> Wave {
        Wave {
            amplitude: self.around(0.0, max_amplitude) * line_height,
            wavelength: self.around(mean_wavelength, 0.6 * mean_wavelength) * line_height,
            phase: self.around(0.0, TAU),
        }
    }
}

/// A displacement that varies as a sine along the line. Its lengths are in pixels.
#[derive(Clone, Copy)]
struct Wave {
    amplitude: f32,
    wavelength: f32,
    phase: f32,
}

impl Default for Wave {
    fn default() -> Self {
        Self { amplitude: 0.0, wavelength: 1.0, phase: 0.0 }
    }
}

impl Wave {
    fn at(&self, x: f32) -> f32 {
        self.amplitude * (TAU * x / self.wavelength + self.phase).sin()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::warp::PAPER;

    const HEIGHT: usize = 36;
    const INK: f32 = -1.0;

    /// Draws ten upright bars, of which the first and the last are near the ends.
    fn bars() -> Vec<f32> {
        let mut columns = Vec::new();
        for x in 0..190 {
            for y in 0..HEIGHT {
                let is_in_bar = (3..7).contains(&(x % 20)) && (6..30).contains(&y);
                columns.push(if is_in_bar { INK } else { PAPER });
            }
        }
        columns
    }

    #[test]
    fn every_stroke_survives_in_order() {
        let bars = bars();
        for seed in 0..400 {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let style = if seed < 200 { Style::default() } else { Style::random(HEIGHT, 1.0, random) };
            let distorted = augment(&bars, HEIGHT, 1.0, style, random);
            let is_ink: Vec<bool> = distorted.chunks(HEIGHT).map(|column| column[HEIGHT / 2] < 0.0).collect();
            let strokes = is_ink.chunk_by(|a, b| a == b).filter(|run| run[0]).count();
            assert_eq!(strokes, 10, "seed {seed}");
            assert!(distorted != bars);
            assert!(distorted.iter().all(|value| value.abs() < 1.3));
        }
    }
}
