//! Runs every check that needs no model.

use ocrtrain_data::{Dataset, Finding, Line};
use rayon::prelude::*;

use crate::{characters, duplicates, image, order, spelling};

/// What the reader of the lines noticed, and what a look at them shows.
///
/// Decoding images is slow, so at most `max_images` evenly spaced images of each set are checked.
pub fn warnings(training: &Dataset, evaluation: &Dataset, max_images: usize) -> Vec<Finding> {
    let mut findings = [&training.warnings[..], &evaluation.warnings].concat();
    findings.extend(check_each_line(&training.lines, max_images));
    findings.extend(check_each_line(&evaluation.lines, max_images));
    findings.extend(duplicates::find(&training.lines, &evaluation.lines));
    findings.extend(characters::find_rare(&training.lines));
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
