//! Prints a line again with uneven ink, so that thin strokes break in some places and counters fill in others.
//!
//! ```text
//! pixel = clamp(CONTRAST (blurred pixel + an offset that varies smoothly over the line), -1, 1)
//! ```

use rand::{Rng, RngExt};

/// It brings the edges of the blurred strokes back to their usual sharpness.
const CONTRAST: f32 = 2.0;
/// At full strength, the offset has three parts of up to these sizes: one for the whole line, one that changes from
/// letter to letter, and one that changes from stroke to stroke. Their sum leaves blank paper all but white.
const LINE_OFFSET: f32 = 0.325;
const LETTER_OFFSET: f32 = 0.325;
const STROKE_OFFSET: f32 = 0.455;
/// How many letters and how many strokes fit side by side into the height of a line.
const LETTERS_PER_HEIGHT: usize = 2;
const STROKES_PER_HEIGHT: usize = 12;

/// Changes the ink of a line that is stored column after column, with ink at -1 and paper at +1. The strength is from 0
/// to 1.
pub(crate) fn reink(columns: &mut [f32], height: usize, strength: f32, random: &mut impl Rng) {
    let mut offsets = vec![strength * LINE_OFFSET * random.random_range(-1.0..=1.0); columns.len()];
    add_smooth_noise(&mut offsets, height, height / LETTERS_PER_HEIGHT, strength * LETTER_OFFSET, random);
    add_smooth_noise(&mut offsets, height, height / STROKES_PER_HEIGHT, strength * STROKE_OFFSET, random);
    blur(columns, height);
    for (pixel, offset) in columns.iter_mut().zip(offsets) {
        *pixel = (CONTRAST * (*pixel + offset)).clamp(-1.0, 1.0);
    }
}

/// Blurs with the weights 1, 2, 1 along both axes. A pixel at an edge is not blurred across that edge.
fn blur(columns: &mut [f32], height: usize) {
    let blur_along = |pixels: &mut [f32], source: &[f32], step: usize| {
        let neighbours = source.iter().zip(source.iter().skip(2 * step));
        for (pixel, (before, after)) in pixels.iter_mut().skip(step).zip(neighbours) {
            *pixel = 0.5 * *pixel + 0.25 * (before + after);
        }
    };
    let mut source = columns.to_vec();
    blur_along(columns, &source, height);
    source.copy_from_slice(columns);
    for (column, source) in columns.chunks_exact_mut(height).zip(source.chunks_exact(height)) {
        blur_along(column, source, 1);
    }
}

/// Draws values within `reach` of 0 on a grid with this `spacing`, and adds their bilinear interpolation to a line.
fn add_smooth_noise(columns: &mut [f32], height: usize, spacing: usize, reach: f32, random: &mut impl Rng) {
    let spacing = spacing.max(1);
    let fractions: Vec<f32> = (0..spacing).map(|step| step as f32 / spacing as f32).collect();
    let mut draw_column = |column: &mut [f32]| {
        let mut upper = reach * random.random_range(-1.0..=1.0);
        for part in column.chunks_mut(spacing) {
            let lower = reach * random.random_range(-1.0..=1.0);
            for (value, fraction) in part.iter_mut().zip(&fractions) {
                *value = upper + (lower - upper) * fraction;
            }
            upper = lower;
        }
    };

    let mut left = vec![0.0; height];
    let mut right = vec![0.0; height];
    draw_column(&mut left);
    for strip in columns.chunks_mut(spacing * height) {
        draw_column(&mut right);
        for (column, fraction) in strip.chunks_exact_mut(height).zip(&fractions) {
            for ((pixel, left), right) in column.iter_mut().zip(&left).zip(&right) {
                *pixel += left + (right - left) * fraction;
            }
        }
        std::mem::swap(&mut left, &mut right);
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn strokes_grow_and_shrink_while_their_cores_and_the_paper_stay() {
        const HEIGHT: usize = 36;
        let is_ink = |index: usize| index / HEIGHT % 20 < 6;
        let bars: Vec<f32> = (0..200 * HEIGHT).map(|index| if is_ink(index) { -1.0 } else { 1.0 }).collect();
        let mut amounts = Vec::new();
        for seed in 0..100 {
            let mut line = bars.clone();
            reink(&mut line, HEIGHT, 1.0, &mut ChaCha8Rng::seed_from_u64(seed));
            for bar in line.chunks(20 * HEIGHT) {
                let mean = |x: usize| bar[x * HEIGHT..][..HEIGHT].iter().sum::<f32>() / HEIGHT as f32;
                assert!(mean(3) < -0.5 && mean(13) > 0.5, "seed {seed}");
            }
            amounts.push(line.iter().sum::<f32>() - bars.iter().sum::<f32>());
        }
        assert!(amounts.iter().any(|&change| change > 100.0) && amounts.iter().any(|&change| change < -100.0));
    }

    #[test]
    fn a_line_of_any_size_keeps_its_range() {
        for height in 1..=13 {
            for width in 1..=5 {
                let mut line = vec![1.0; width * height];
                reink(&mut line, height, 1.0, &mut ChaCha8Rng::seed_from_u64(0));
                assert!(line.iter().all(|pixel| pixel.abs() <= 1.0));
            }
        }
    }
}
