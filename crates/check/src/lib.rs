//! Finds what is doubtful about lines that can be trained on. It changes nothing.

#![warn(missing_docs)]

mod image;
mod order;
mod spelling;

use std::collections::{BTreeMap, HashMap};

use ocrtrain_data::{Finding, Kind, Line, Problem};
use ocrtrain_text::describe;
use rayon::prelude::*;

pub use order::reversed_against;

/// A character with fewer examples than this is rarely learnt from scratch.
const RARE: usize = 5;

/// How often each character occurs, with the first line that has it.
pub fn histogram(lines: &[Line]) -> BTreeMap<char, (usize, &Line)> {
    let mut counts = HashMap::new();
    for line in lines {
        line.text().chars().for_each(|character| counts.entry(character).or_insert((0, line)).0 += 1);
    }
    counts.into_iter().collect()
}

/// Warnings about training and evaluation lines. Of each, at most `max_images` images are decoded and looked at.
pub fn warnings(training: &[Line], evaluation: &[Line], max_images: usize) -> Vec<Finding> {
    let mut found = Vec::new();
    for lines in [training, evaluation] {
        let stride = lines.len().div_ceil(max_images.max(1)).max(1);
        let of_line = |(index, line): (usize, &Line)| {
            let looks = (index % stride == 0).then(|| image::look_at(line)).flatten();
            let problems =
                [looks, spelling::invisible(line.text()), spelling::look_alike(line.text()), order::reversed(line)];
            problems.into_iter().flatten().map(|problem| on(line, problem)).collect::<Vec<_>>()
        };
        found.par_extend(lines.par_iter().enumerate().flat_map_iter(of_line));
    }
    found.extend(repeats(training, evaluation));
    for (character, (count, line)) in histogram(training).into_iter().filter(|(_, (count, _))| *count < RARE) {
        let times = if count == 1 { "once".into() } else { format!("{count} times") };
        let cause = format!("{} occurs only {times}, too rarely to learn", describe(character));
        found.push(on(
            line,
            Kind::RareCharacter.problem(cause, "add lines that have it, or correct it if it is a slip"),
        ));
    }
    found
}

fn on(line: &Line, problem: Problem) -> Finding {
    Finding { origin: line.origin().clone(), problem }
}

fn repeats(training: &[Line], evaluation: &[Line]) -> Vec<Finding> {
    let (mut first, mut found) = (HashMap::new(), Vec::new());
    for (index, line) in training.iter().chain(evaluation).enumerate() {
        let &mut (earlier_index, earlier) = first.entry(line.image_hash()).or_insert((index, line));
        if earlier_index == index {
            continue;
        }
        let same = format!("it is the same image as {}", earlier.origin());
        if earlier_index < training.len() && index >= training.len() {
            found.push(on(
                line,
                Kind::InTrainAndEval
                    .problem(same + ", which is trained on", "remove one, or the error rate will be too good"),
            ));
        } else {
            let differs = if earlier.visual_text() == line.visual_text() { "" } else { ", with another text" };
            found.push(on(line, Kind::Duplicated.problem(same + differs, "remove one")));
        }
    }
    found
}
