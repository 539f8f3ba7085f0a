//! How well some lines were read, and where the errors lie.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use ocrtrain_data::{Finding, Line, Origin};
use ocrtrain_text::{Confusion, ErrorCounts, confusions};

/// How well a model reads some lines.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Evaluation {
    /// Over all lines that were read. A character outside the model's alphabet is an error like any other.
    pub errors: ErrorCounts,
    /// The number of lines that were read.
    pub lines: usize,
    /// Lines whose image could not be used.
    pub skipped: Vec<Finding>,
    misread: Vec<Misreading>,
}

/// A line that was not read exactly.
#[derive(Debug)]
#[non_exhaustive]
pub struct Misreading {
    /// Where it came from.
    pub origin: Origin,
    /// Its transcription.
    pub truth: String,
    /// What was read, in the same order.
    pub reading: String,
    /// The edit distance between the two.
    pub edits: usize,
}

impl Evaluation {
    /// Counts one line. `reading` is cleaned, and in the line's own order.
    pub fn add(&mut self, line: &Line, reading: String) {
        let before = self.errors.character_edits();
        self.errors.add(line.text(), &reading);
        self.lines += 1;
        if let edits @ 1.. = self.errors.character_edits() - before {
            self.misread.push(Misreading { origin: line.origin().clone(), truth: line.text().into(), reading, edits });
        }
    }

    /// The lines with errors, the most edits first.
    pub fn worst(&self) -> Vec<&Misreading> {
        let mut lines: Vec<_> = self.misread.iter().collect();
        lines.sort_by_key(|line| Reverse(line.edits));
        lines
    }

    /// Each confusion with its count, the commonest first.
    pub fn confusions(&self) -> Vec<(Confusion, usize)> {
        let mut counts = BTreeMap::<Confusion, usize>::new();
        for confusion in self.misread.iter().flat_map(|line| confusions(&line.truth, &line.reading)) {
            *counts.entry(confusion).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, count)| Reverse(count));
        counts
    }
}
