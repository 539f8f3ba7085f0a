//! Random distortions of a line that leave its text readable: scale, shift, shear, tilt, a smooth warp and stroke
//! weight.

use std::f32::consts::TAU;

use rand::{Rng, RngExt};

const PAPER: f32 = 1.0;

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

    // A frame of paper spares the sampling any case for the edges.
    let pitch = height + 3;
    let mut framed = vec![PAPER; (width + 3) * pitch];
    for (x, column) in columns.chunks_exact(height).enumerate() {
        framed[(x + 1) * pitch + 1..][..height].copy_from_slice(column);
    }
    let sample = |x: f32, y: f32| {
        let (x, y) = ((x + 1.0).clamp(0.0, width as f32 + 1.0), (y + 1.0).clamp(0.0, unit + 1.0));
        let (left, top) = (x as u32, y as u32);
        let corners = &framed[left as usize * pitch + top as usize..][..pitch + 2];
        let mix = |a: f32, b: f32, share: f32| a + (b - a) * share;
        let (across, down) = (x - left as f32, y - top as f32);
        mix(mix(corners[0], corners[1], down), mix(corners[pitch], corners[pitch + 1], down), across)
    };

    let new_width = ((before + width as f32 + after) / step_x).ceil() as usize;
    let middle = (unit - 1.0) / 2.0;
    let mut distorted = Vec::with_capacity(new_width * height);
    for column in 0..new_width {
        let along = column as f32 * step_x - before;
        let x = along + sway(along);
        let y = middle + heave(along) + (shift + tilt * (along / width as f32 - 0.5)) * unit;
        distorted
            .extend((0..height).map(|row| (row as f32 - middle) * step_y).map(|dy| sample(x + shear * dy, y + dy)));
    }
    // Only the grey edges of strokes move: all one way for weight, and apart to undo the blur of sampling.
    for value in &mut distorted {
        *value += (weight + crispness * *value) * (1.0 - *value * *value).max(0.0);
    }
    distorted
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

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
