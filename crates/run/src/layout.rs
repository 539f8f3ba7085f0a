//! Settings for Tesseract's layout analysis, which takes rows of dots or accents for lines of their own, or their
//! lines for noise. No weights can mend that, but a model's configuration can. A setting belongs here
//! only if it has been measured on whole pages too, as `docs/benchmarks.md` describes.

use ocrtrain_model::Model;
use ocrtrain_text::{is_accented, script_of};

/// The least height of a line that Tesseract looks for, as a multiple of its estimate from the heights of the blobs.
const LINE_SIZE: &str = "textord_min_linesize";
/// This many lines are enough to tell the script.
const MAX_SAMPLED_LINES: usize = 50_000;

/// One of Tesseract's variables, with its value.
type Setting = (&'static str, f32);

/// The estimate of a line's height comes from the tallest blobs, so that an accent counts as too small to start a line. A
/// larger [`LINE_SIZE`] does as much for single lines, but it merges the lines of closely set pages.
const FOR_ACCENTS: &[Setting] = &[("textord_initialx_ile", 0.95)];
const FOR_ARABIC: &[Setting] = &[
    // Letters that hang or stand clear of the others still belong to their line.
    ("textord_overlap_x", 0.8),
    // A line with many dots is not noise.
    ("textord_noise_rejrows", 0.0),
    // The script has no x-height.
    ("textord_single_height_mode", 1.0),
];

/// The settings that text like these transcriptions needs.
pub fn needed_for(texts: &[String]) -> &'static [Setting] {
    let stride = texts.len().div_ceil(MAX_SAMPLED_LINES).max(1);
    let mut total = 0.0;
    let mut arabic = 0.0;
    let mut accented = 0.0;
    for character in texts.iter().step_by(stride).flat_map(|text| text.chars()) {
        if character != ' ' {
            total += 1.0;
        }
        if !character.is_ascii() {
            arabic += f64::from(script_of(character) == "Arabic");
            accented += f64::from(is_accented(character));
        }
    }
    if arabic / total > 0.5 {
        FOR_ARABIC
    } else if accented / total > 0.15 {
        FOR_ACCENTS
    } else {
        &[]
    }
}

/// Stores `line_size` in the model if it is given, and otherwise what is `needed`. Returns what it stored.
///
/// A model that has a line size of its own has been tuned already, and gets nothing that was not asked for.
pub fn configure(model: &mut Model, needed: &[Setting], line_size: Option<f32>) -> Vec<Setting> {
    let settings: Vec<Setting> = match line_size {
        Some(size) => vec![(LINE_SIZE, size)],
        None if model.has_setting(LINE_SIZE) => Vec::new(),
        None => needed.iter().copied().filter(|(name, _)| !model.has_setting(name)).collect(),
    };
    for (name, value) in &settings {
        model.add_setting(name, value);
    }
    settings
}
