//! Finds images that occur more than once.

use std::collections::HashMap;

use ocrtrain_data::{Finding, Line};
use ocrtrain_files::Kind;

/// Reports every line whose image an earlier line has too.
pub(crate) fn find(training: &[Line], evaluation: &[Line]) -> Vec<Finding> {
    let mut first_by_hash = HashMap::new();
    let mut findings = Vec::new();
    for (index, line) in training.iter().chain(evaluation).enumerate() {
        let (first_index, first) = *first_by_hash.entry(line.image_hash()).or_insert((index, line));
        if first_index == index {
            continue;
        }
        let same_image = format!("it is the same image as {}", first.origin());
        let is_in_both_sets = first_index < training.len() && index >= training.len();
        let problem = if is_in_both_sets {
            let cause = format!("{same_image}, which is trained on");
            Kind::InTrainAndEval.problem(cause, "remove one, or the error rate will be too good")
        } else if first.visual_text() == line.visual_text() {
            Kind::Duplicated.problem(same_image, "remove one")
        } else {
            Kind::Duplicated.problem(format!("{same_image}, with another text"), "remove one")
        };
        findings.push(Finding { origin: line.origin().clone(), problem });
    }
    findings
}
