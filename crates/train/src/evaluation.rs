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
    by_line: Vec<(usize, usize)>,
    occurrences: BTreeMap<char, usize>,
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
    /// The line itself.
    pub line: Line,
}

impl Evaluation {
    /// Counts one line. `reading` is cleaned, and in the line's own order.
    pub fn add(&mut self, line: &Line, reading: String) {
        let before = self.errors.character_edits();
        self.errors.add(line.text(), &reading);
        self.lines += 1;
        let edits = self.errors.character_edits() - before;
        self.by_line.push((edits, line.text().chars().count()));
        line.text().chars().for_each(|character| *self.occurrences.entry(character).or_default() += 1);
        if edits > 0 {
            let (origin, truth) = (line.origin().clone(), line.text().into());
            self.misread.push(Misreading { origin, truth, reading, edits, line: line.clone() });
        }
    }

    /// The edits and the characters of each line that was read, in order.
    pub fn by_line(&self) -> &[(usize, usize)] {
        &self.by_line
    }

    /// Each character of the transcriptions, with how often it was part of a confusion and how often it occurs. The
    /// most often misread come first.
    pub fn by_character(&self) -> Vec<(char, usize, usize)> {
        let mut misread = BTreeMap::<char, usize>::new();
        for (confusion, count) in self.confusions() {
            confusion.truth.chars().for_each(|character| *misread.entry(character).or_default() += count);
        }
        let row = |(&character, &count)| (character, misread.get(&character).copied().unwrap_or(0), count);
        let mut rows: Vec<_> = self.occurrences.iter().map(row).collect();
        rows.sort_by_key(|&(_, misread, count)| (Reverse(misread), count));
        rows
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
