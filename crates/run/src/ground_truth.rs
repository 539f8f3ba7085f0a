//! Reading ground truth for a job, and accounting for every line of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ocrtrain_data::{Dataset, Finding, Kind, Line, Problem, Reader, Scaled};
use ocrtrain_model::Spec;

use crate::error::Result;
use crate::fail;
use crate::notice::{Notice, Notify};

/// Reads ground truth. With `vertical`, line images that are taller than they are wide are rotated.
pub(crate) fn read(inputs: &[PathBuf], vertical: bool) -> Result<Dataset> {
    read_near(&std::env::temp_dir(), inputs, vertical)
}

/// Reads ground truth, and keeps the images that do not fit in memory on the disk that is to hold `output`.
pub(crate) fn read_near(output: &Path, inputs: &[PathBuf], vertical: bool) -> Result<Dataset> {
    let existing_folder = output.ancestors().find(|folder| folder.is_dir());
    let mut reader = Reader::default();
    reader.vertical = vertical;
    reader.temporary_folder = existing_folder.unwrap_or(Path::new(".")).into();
    Ok(reader.read(inputs)?)
}

/// Checks that a line's image can be scaled to the height of a network, which is all that reading it needs.
pub fn check_readable(line: &Line, spec: &Spec) -> Result<(), Problem> {
    Scaled::width_of(line.size(), spec.height()).map(drop)
}

/// Tells of every line that was skipped or is doubtful, and fails if no line is left.
pub fn account_for(dataset: &Dataset, notify: Notify) -> Result<()> {
    if !dataset.skipped.is_empty() {
        notify(Notice::Skipped(dataset.skipped.clone()));
    }
    if !dataset.warnings.is_empty() {
        notify(Notice::Doubtful(dataset.warnings.clone()));
    }
    require_lines(dataset)
}

pub(crate) fn require_lines(dataset: &Dataset) -> Result<()> {
    if !dataset.lines.is_empty() {
        return Ok(());
    }
    match dataset.skipped.first() {
        None => fail!("no ground truth found; expected images with .gt.txt, .box or .xml files, or .lstmf files"),
        Some(first) => fail!("no usable line: {} skipped, of which the first is {first}", dataset.skipped.len()),
    }
}

/// What the reader noticed, and what a look at the lines shows. At most `max_images` images are decoded.
pub(crate) fn warnings(training: &Dataset, evaluation: &Dataset, max_images: usize) -> Vec<Finding> {
    let from_looking = ocrtrain_check::warnings(&training.lines, &evaluation.lines, max_images);
    [&training.warnings[..], &evaluation.warnings, &from_looking].concat()
}

/// How many findings there are of each kind.
pub fn count_by_kind(findings: &[Finding]) -> Vec<(Kind, usize)> {
    let mut counts = BTreeMap::new();
    for finding in findings {
        *counts.entry(finding.problem.kind()).or_default() += 1;
    }
    counts.into_iter().collect()
}

/// Each character of the lines with its count, the commonest first.
pub(crate) fn character_counts(lines: &[Line]) -> Vec<(char, usize)> {
    let histogram = ocrtrain_check::histogram(lines);
    let mut counts: Vec<_> = histogram.into_iter().map(|(character, (count, _))| (character, count)).collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}
