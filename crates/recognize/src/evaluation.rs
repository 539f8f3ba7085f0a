//! How well some lines were read, and where the errors lie.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use ocrtrain_data::{Finding, Line};
use ocrtrain_files::{Origin, Problem};
use ocrtrain_text::{Confusion, ErrorCounts, Order, confusions, reorder};

use crate::interval::{self, Difference, LineErrors};

/// How well a model reads some lines.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evaluation {
    /// The errors of all lines that were read. A character outside the model's alphabet is an error like any other.
    pub errors: ErrorCounts,
    /// The number of lines that were read.
    pub lines: usize,
    /// The lines whose image could not be used.
    pub skipped: Vec<Finding>,
    misread: Vec<Misreading>,
    by_line: Vec<LineErrors>,
    /// How often each character occurs in the transcriptions.
    occurrences: BTreeMap<char, usize>,
    /// Aligning the misread lines is slow, so it is done once, and only if the result is asked for.
    confusions: OnceLock<Vec<(Confusion, usize)>>,
}

/// A line that was not read exactly.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Misreading {
    /// Where it came from.
    pub origin: Origin,
    /// Its transcription, in the order in which it is read.
    pub truth: String,
    /// What was read, in the same order.
    pub reading: String,
    /// The edit distance between the two.
    pub edits: usize,
    /// The line itself.
    pub line: Line,
    /// Its place among the lines of the evaluation.
    pub(crate) index: usize,
}

impl Evaluation {
    /// Counts one line. `reading` must be cleaned, and in the line's own order.
    pub fn add(&mut self, line: &Line, reading: String) {
        let truth = line.text();
        let edits_before = self.errors.character_edits();
        self.errors.add(truth, &reading);
        let edits = self.errors.character_edits() - edits_before;

        self.lines += 1;
        self.by_line.push(LineErrors {
            edits: edits as f64,
            length: truth.chars().count() as f64,
            page: line.page_hash(),
        });
        for character in truth.chars() {
            *self.occurrences.entry(character).or_default() += 1;
        }
        if edits > 0 {
            let origin = line.origin().clone();
            let logical = |text: &str| if line.order() == Order::Visual { reorder(text) } else { text.into() };
            let (truth, reading, index) = (logical(truth), logical(&reading), self.lines - 1);
            self.misread.push(Misreading { origin, truth, reading, edits, line: line.clone(), index });
            self.confusions = OnceLock::new();
        }
    }

    /// Counts a line that was read, or lists it as skipped if its image could not be used.
    pub fn add_or_skip(&mut self, line: &Line, reading: Result<String, Problem>) {
        match reading {
            Ok(reading) => self.add(line, reading),
            Err(problem) => self.skipped.push(Finding { origin: line.origin().clone(), problem }),
        }
    }

    /// The 95% confidence interval of the CER, in percent.
    pub fn interval(&self) -> [f64; 2] {
        interval::of_rate(&self.by_line, self.errors.character_edits() as f64, self.errors.characters() as f64)
    }

    /// How this differs from another evaluation of the same lines.
    pub fn difference_from(&self, other: &Self) -> Difference {
        interval::of_difference(&self.by_line, &other.by_line, self.errors.cer() - other.errors.cer())
    }

    /// How many lines were read without any error.
    pub fn exact_lines(&self) -> usize {
        self.lines - self.misread.len()
    }

    /// Each character of the transcriptions, with how often it was part of a confusion and how often it occurs. The
    /// characters that were misread most often come first.
    pub fn by_character(&self) -> Vec<(char, usize, usize)> {
        let mut misread = BTreeMap::<char, usize>::new();
        for (confusion, count) in self.counted_confusions() {
            for character in confusion.truth.chars() {
                *misread.entry(character).or_default() += count;
            }
        }
        let mut rows = Vec::with_capacity(self.occurrences.len());
        for (&character, &occurrences) in &self.occurrences {
            rows.push((character, misread.get(&character).copied().unwrap_or(0), occurrences));
        }
        rows.sort_by_key(|&(_, misread, occurrences)| (Reverse(misread), occurrences));
        rows
    }

    /// The lines with errors. Those with the most edits come first.
    pub fn worst(&self) -> Vec<&Misreading> {
        let mut lines: Vec<_> = self.misread.iter().collect();
        lines.sort_by_key(|line| Reverse(line.edits));
        lines
    }

    /// Each confusion with its count. The commonest come first.
    pub fn confusions(&self) -> Vec<(Confusion, usize)> {
        self.counted_confusions().to_vec()
    }

    fn counted_confusions(&self) -> &[(Confusion, usize)] {
        self.confusions.get_or_init(|| count_confusions(&self.misread))
    }
}

fn count_confusions(lines: &[Misreading]) -> Vec<(Confusion, usize)> {
    let mut counts = BTreeMap::<Confusion, usize>::new();
    for line in lines {
        for confusion in confusions(&line.truth, &line.reading) {
            *counts.entry(confusion).or_default() += 1;
        }
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use ocrtrain_image::Image;

    use super::*;

    #[test]
    fn confusions_take_account_of_lines_that_are_added_later() {
        let image = Image::grey(1, vec![0]).unwrap();
        let line = Line::new(&image, "am", Order::Logical, Origin::file(Path::new("line.png"))).unwrap();
        let confusion = Confusion { truth: "m".into(), reading: "rn".into() };
        let mut evaluation = Evaluation::default();
        for count in 1..=2 {
            evaluation.add(&line, "arn".into());
            assert_eq!(evaluation.confusions(), [(confusion.clone(), count)]);
            assert_eq!(evaluation.by_character(), [('m', count, count), ('a', 0, count)]);
        }
    }
}
