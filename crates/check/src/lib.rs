//! Warns about ground truth that can be trained on but is probably wrong. It never changes a line.

#![warn(missing_docs)]

mod characters;
mod conventions;
mod duplicates;
mod image;
mod order;
mod spelling;

use ocrtrain_data::{Finding, Line};
use rayon::prelude::*;

pub use characters::histogram;
pub use conventions::mixed_conventions;
pub use image::has_light_ink;
pub use order::reversed_against;

/// Returns the warnings about training and evaluation lines.
///
/// Decoding images is slow, so at most `max_images` evenly spaced images of each set are checked.
pub fn warnings(training: &[Line], evaluation: &[Line], max_images: usize) -> Vec<Finding> {
    let mut findings = check_each_line(training, max_images);
    findings.extend(check_each_line(evaluation, max_images));
    findings.extend(duplicates::find(training, evaluation));
    findings.extend(characters::find_rare(training));
    findings
}

/// Runs the checks that need only one line at a time.
fn check_each_line(lines: &[Line], max_images: usize) -> Vec<Finding> {
    let stride = lines.len().div_ceil(max_images.max(1)).max(1);
    let check_line = |(index, line): (usize, &Line)| -> Vec<Finding> {
        let problems = [
            if index % stride == 0 { image::check(line) } else { None },
            spelling::check_invisible(line.text()),
            spelling::check_look_alikes(line.text()),
            order::check_word_ends(line),
        ];
        problems.into_iter().flatten().map(|problem| Finding { origin: line.origin().clone(), problem }).collect()
    };
    lines.par_iter().enumerate().flat_map_iter(check_line).collect()
}
