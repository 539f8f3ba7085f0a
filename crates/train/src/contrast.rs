//! Evens out the contrast of handwritten or photographed lines, and then draws a new one.
//!
//! Tesseract takes its black from a line's middle row. Thin strokes cover little of that row, so its black is often
//! only the grain of the paper, and the ink of one page lies at -1 while that of the next lies at -10. A network that
//! sees each hand or display at only one contrast learns the two together.

use rand::{Rng, RngExt};

use crate::warp::PAPER;

/// The darkest of so many equal parts of a line's pixels is taken for its ink.
const INK_PARTS: usize = 50;
/// The levels are found from every pixel of this many.
const SAMPLING: usize = 7;
/// Ink is taken to be at least this far from its paper, so that the grain of a blank line does not turn black.
const MIN_CONTRAST: f32 = 1.0;
/// A line gets about its own contrast back, within this factor, or else any up to this multiple of the even one.
const OWN_GAIN_FACTOR: f32 = 2.0;
const MAX_GAIN: f32 = 8.0;
/// Paper then lies below the white of its grain by up to this much, for each multiple.
const MAX_GRAIN: f32 = 0.1;
/// This share of the lines is cut off at -1 and +1, as the input of an int8 model is.
const CLIPPED_SHARE: f64 = 0.4;

/// Where a line has its paper, and its contrast as a multiple of the even one.
#[derive(Clone, Copy)]
pub(crate) struct Levels {
    paper: f32,
    gain: f32,
}

/// Puts the paper of a line at +1 and the cores of its strokes at -1, and returns the levels that it had.
pub(crate) fn even_out(pixels: &mut [f32]) -> Levels {
    let mut sample: Vec<f32> = pixels.iter().step_by(SAMPLING).copied().collect();
    let mut quantile = |parts: usize| {
        let rank = sample.len() / parts;
        *sample.select_nth_unstable_by(rank, f32::total_cmp).1
    };
    let (paper, ink) = (quantile(2), quantile(INK_PARTS));
    let gain = (paper - ink).max(MIN_CONTRAST) / 2.0;
    pixels.iter_mut().for_each(|pixel| *pixel = PAPER + (*pixel - paper) / gain);
    Levels { paper, gain }
}

/// Gives an even line a contrast such as Tesseract might.
pub(crate) fn vary(pixels: &mut [f32], own: Levels, random: &mut impl Rng) {
    let Levels { paper, gain } = if random.random() {
        Levels { gain: own.gain * OWN_GAIN_FACTOR.powf(random.random_range(-1.0..1.0)), ..own }
    } else {
        let gain = MAX_GAIN.powf(random.random::<f32>().powi(2));
        Levels { paper: PAPER - gain * random.random_range(0.0..MAX_GRAIN), gain }
    };
    let limit = if random.random_bool(CLIPPED_SHARE) { 1.0 } else { f32::INFINITY };
    pixels.iter_mut().for_each(|pixel| *pixel = (paper + gain * (*pixel - PAPER)).clamp(-limit, limit));
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn strokes(ink: f32, paper: f32) -> Vec<f32> {
        (0..1000).map(|index| if index % 10 == 0 { ink } else { paper }).collect()
    }

    #[test]
    fn any_contrast_becomes_the_same_but_blank_paper_stays_light() {
        let evened = |mut line: Vec<f32>| {
            even_out(&mut line);
            line
        };
        assert_eq!(evened(strokes(-7.5, 0.5)), strokes(-1.0, 1.0));
        assert_eq!(evened(strokes(0.0, 1.0)), strokes(-1.0, 1.0));
        assert_eq!(evened(strokes(0.875, 1.0)), strokes(0.75, 1.0));
        assert_eq!(evened(vec![1.0]), [1.0]);
    }

    #[test]
    fn ink_becomes_darker_by_any_amount_or_is_clipped_and_paper_stays_light() {
        let mut inks = Vec::new();
        for seed in 0..100 {
            let mut line = [-1.0, PAPER];
            vary(&mut line, Levels { paper: 0.5, gain: 10.0 }, &mut ChaCha8Rng::seed_from_u64(seed));
            assert!(line[0] <= -1.0 && line[1] > 0.1, "seed {seed}");
            inks.push(line[0]);
        }
        assert!(inks.contains(&-1.0) && inks.iter().any(|&ink| ink < -20.0));
        assert!(inks.iter().any(|ink| (-2.0..-1.0).contains(ink)));
    }
}
