//! Random distortions of a line that leave its text readable: scale, shift, shear, tilt, a smooth warp and stroke
//! weight.

use std::f32::consts::TAU;

use rand::{Rng, RngExt};
use rten_simd::SimdOp;

use crate::warp::Warp;

/// Distorts the columns of a line, with a strength of up to 1.5. Lengths below are in line heights.
pub(crate) fn augment(columns: &[f32], height: usize, strength: f32, random: &mut impl Rng) -> Vec<f32> {
    let (width, unit) = (columns.len() / height, height as f32);
    let mut around = |middle: f32, reach: f32| middle + strength * reach * random.random_range(-1.0..=1.0f32);
    // How many source pixels one new pixel covers.
    let step_y = around(1.04, 0.1);
    let step_x = step_y * around(1.0, 0.1);
    let (shift, tilt, shear) = (around(0.0, 0.05), around(0.0, 0.08), around(0.0, 0.12));
    let [before, after] = [(); 2].map(|()| around(0.1, 0.15).max(0.0) * unit);
    let mut wave = |depth: f32, length: f32| {
        let (depth, length, phase) = (around(0.0, depth) * unit, around(length, 0.6 * length) * unit, around(0.0, TAU));
        move |x: f32| depth * (TAU * x / length + phase).sin()
    };
    let (sway, heave) = (wave(0.03, 2.0), wave(0.03, 4.0));
    let (weight, crispness) = (around(0.0, 0.4), around(0.25, 0.25));

    let new_width = ((before + width as f32 + after) / step_x).ceil() as usize;
    let middle = (unit - 1.0) / 2.0;
    let centre = |column: usize| {
        let along = column as f32 * step_x - before;
        [along + sway(along), middle + heave(along) + (shift + tilt * (along / width as f32 - 0.5)) * unit]
    };
    let down: Vec<f32> = (0..height).map(|row| (row as f32 - middle) * step_y).collect();
    let across: Vec<f32> = down.iter().map(|down| shear * down).collect();
    let centres: Vec<[f32; 2]> = (0..new_width).map(centre).collect();
    Warp { columns, centres: &centres, across: &across, down: &down, weight, crispness }.dispatch()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::warp::PAPER;

    #[test]
    fn every_stroke_survives_in_order() {
        // Ten upright bars, the first and last near the ends.
        let bars: Vec<f32> = (0..190 * 36)
            .map(|i| if (3..7).contains(&(i / 36 % 20)) && (6..30).contains(&(i % 36)) { -1.0 } else { PAPER })
            .collect();
        for seed in 0..200 {
            let distorted = augment(&bars, 36, 1.0, &mut ChaCha8Rng::seed_from_u64(seed));
            let middle_row: Vec<bool> = distorted.chunks(36).map(|column| column[18] < 0.0).collect();
            assert_eq!(middle_row.chunk_by(|a, b| a == b).filter(|run| run[0]).count(), 10, "seed {seed}");
            assert!(distorted != bars && distorted.iter().all(|value| value.abs() < 1.3));
        }
    }
}
