//! Tells print from handwriting, in any script, by whether the shapes of its letters come again.

use ocrtrain_data::Line;
use ocrtrain_image::Scaled;
use ocrtrain_job::Preset;
use rayon::prelude::*;

use crate::config::TrainConfig;

/// Lines are compared at this height, in patches of about a letter's width.
const HEIGHT: usize = 32;
const PATCH: usize = 10;
/// So many stretches of text are looked at. Each is about one line, or several neighbours if they are short.
const STRETCHES: usize = 30;
const STRETCH_COLUMNS: usize = 25 * HEIGHT;
const PATCHES_PER_STRETCH: usize = 24;
/// Fewer lines than this are too few to tell.
const MIN_LINES: usize = 100;
/// A patch is also sought this many pixels higher and lower.
const MAX_SHIFT: usize = 1;
/// In print, this share of the patches, in percent, correlates with another place by more than [`PRINT`].
const REPEATED_PERCENT: usize = 7;
const PRINT: f32 = 0.9;
/// Lines that are less than this many times as wide as they are high hold only a word or a code.
const SHORT_ASPECT: usize = 8;

/// What a run learns to read, as far as that decides its network and its recipe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Material {
    /// Print, or text that is rendered in fonts.
    Print,
    /// Lines whose letters differ each time.
    Handwriting,
    /// Lines from a pattern, or printed ones that are all short.
    Photographs,
}

impl Material {
    pub(crate) fn of(config: &TrainConfig, lines: &[Line]) -> Self {
        if !config.patterns.is_empty() {
            return Self::Photographs;
        }
        let is_short = |line: &&Line| line.size().0 < SHORT_ASPECT * line.size().1;
        match regularity(lines) {
            Some(regularity) if regularity < PRINT => Self::Handwriting,
            Some(_) if 10 * lines.iter().filter(is_short).count() > 9 * lines.len() => Self::Photographs,
            _ => Self::Print,
        }
    }

    pub(crate) fn preset(self) -> Preset {
        match self {
            Self::Print => Preset::Balanced,
            Self::Handwriting => Preset::Best,
            Self::Photographs => Preset::Photo,
        }
    }

    /// The preset, and why it was chosen.
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::Print => "balanced, chosen for print",
            Self::Handwriting => "best, chosen as the letters vary like handwriting; --preset balanced is faster",
            Self::Photographs => "photo, chosen for short lines such as those of displays and plates",
        }
    }
}

/// It is `None` if there are too few lines to tell.
fn regularity(lines: &[Line]) -> Option<f32> {
    if lines.len() < MIN_LINES {
        return None;
    }
    let mut matches: Vec<f32> = lines.par_chunks(lines.len().div_ceil(STRETCHES)).flat_map_iter(best_matches).collect();
    matches.sort_by(|a, b| b.total_cmp(a));
    matches.get(matches.len() * REPEATED_PERCENT / 100).copied()
}

/// For some patches with ink, the highest correlation with any other place in the stretch that these lines begin with.
fn best_matches(lines: &[Line]) -> Vec<f32> {
    let scaled = lines.iter().filter_map(|line| Scaled::new(&line.image().ok()?, HEIGHT).ok());
    let pixels: Vec<f32> = scaled.flat_map(|line| line.columns()).take(STRETCH_COLUMNS * HEIGHT).collect();
    let size = PATCH * HEIGHT;
    let columns = (pixels.len() / HEIGHT).saturating_sub(PATCH);
    // Columns lie one after another, so a patch is one slice, and a shift up or down only moves its start.
    let starts = || (1..columns).flat_map(|column| column * HEIGHT - MAX_SHIFT..=column * HEIGHT + MAX_SHIFT);
    let spread = |start: usize| {
        let patch = &pixels[start..][..size];
        (dot(patch, patch) - patch.iter().sum::<f32>().powi(2) / size as f32).max(0.0).sqrt()
    };
    let spreads: Vec<f32> = starts().map(spread).collect();
    let inked = spreads.iter().sum::<f32>() / spreads.len() as f32;
    let candidates: Vec<usize> =
        (1..columns).map(|column| column * HEIGHT).filter(|&start| spread(start) > inked).collect();

    let best_match = |&own: &usize| {
        let mean = pixels[own..][..size].iter().sum::<f32>() / size as f32;
        let patch: Vec<f32> = pixels[own..][..size].iter().map(|pixel| pixel - mean).collect();
        let others =
            starts().zip(&spreads).filter(|&(start, &spread)| start.abs_diff(own) > size && spread > inked / 2.0);
        others.map(|(start, spread)| dot(&patch, &pixels[start..][..size]) / spread).fold(0.0, f32::max) / spread(own)
    };
    candidates.iter().step_by(candidates.len().div_ceil(PATCHES_PER_STRETCH).max(1)).map(best_match).collect()
}

/// It keeps eight sums, so that the compiler can use vectors.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        sums = std::array::from_fn(|lane| sums[lane] + a[lane] * b[lane]);
    }
    sums.iter().sum()
}
