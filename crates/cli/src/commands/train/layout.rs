//! Settings for Tesseract's layout analysis, which takes rows of dots or accents for lines of their own, or their
//! lines for noise. No weights can mend that, but a model's configuration can.

use ocrtrain_model::Model;
use ocrtrain_text::{is_accented, script_of};

/// The least height of a line that Tesseract looks for, as a multiple of its estimate from the heights of the blobs.
const LINE_SIZE: &str = "textord_min_linesize";
/// So many lines are enough to tell the script.
const MAX_SAMPLED_LINES: usize = 50_000;

type Setting = (&'static str, f32);

const ACCENTED: &[Setting] = &[(LINE_SIZE, 2.5)];
/// A larger line size would do as much for single lines, but merges those of closely set pages.
const ARABIC: &[Setting] = &[
    (LINE_SIZE, 1.75),
    // Many blobs are dots, so the estimate must come from the taller ones.
    ("textord_initialx_ile", 0.9),
    // Letters that hang or stand clear of the others still belong to their line.
    ("textord_overlap_x", 0.8),
    // A line with many dots is not noise.
    ("textord_noise_rejrows", 0.0),
    // The script has no x-height.
    ("textord_single_height_mode", 1.0),
];

/// What these transcriptions need.
pub fn needed_for(texts: &[String]) -> &'static [Setting] {
    let sample = || texts.iter().step_by(texts.len().div_ceil(MAX_SAMPLED_LINES).max(1));
    let characters = || sample().flat_map(|text| text.chars()).filter(|&character| character != ' ');
    let share = |is: fn(char) -> bool| {
        characters().filter(|&c| !c.is_ascii() && is(c)).count() as f64 / characters().count() as f64
    };
    if share(|character| script_of(character) == "Arabic") > 0.5 {
        ARABIC
    } else if share(is_accented) > 0.15 {
        ACCENTED
    } else {
        &[]
    }
}

/// Adds `line_size` or else, to a model with none of its own, what is `needed`. Returns what it added, in words.
pub fn configure(model: &mut Model, needed: &[Setting], line_size: Option<f32>) -> Option<String> {
    let settings: Vec<Setting> = match line_size {
        Some(size) => vec![(LINE_SIZE, size)],
        None if model.has_setting(LINE_SIZE) => Vec::new(),
        None => needed.iter().copied().filter(|(name, _)| !model.has_setting(name)).collect(),
    };
    settings.iter().for_each(|(name, value)| model.add_setting(name, value));
    let listed =
        settings.iter().map(|(name, value)| format!("{name} {value}")).reduce(|all, next| all + ", " + &next)?;
    Some(format!("{listed}, so that Tesseract keeps dots and accents with their lines (--min-line-size)"))
}
