//! Where two models differ on the same lines.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::evaluation::{Evaluation, Misreading};

/// A line that two models read with different numbers of errors.
#[derive(Clone, Copy, Debug)]
pub struct LineChange<'a> {
    /// The line, as the model with more errors read it.
    pub worse: &'a Misreading,
    /// What the other model read.
    pub better_reading: &'a str,
    /// The errors of that reading.
    pub better_edits: usize,
}

/// A character that one model misreads less often than another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CharacterChange {
    /// The character.
    pub character: char,
    /// How often the better model misreads it.
    pub better: usize,
    /// How often the other one does.
    pub worse: usize,
    /// How often it occurs.
    pub occurrences: usize,
}

impl Evaluation {
    /// The lines that are read better here than in another evaluation of the same lines, the greatest gain first.
    pub fn lines_better_than<'a>(&'a self, other: &'a Self) -> Vec<LineChange<'a>> {
        let own: BTreeMap<usize, &Misreading> = self.worst().into_iter().map(|line| (line.index, line)).collect();
        let change = |worse: &'a Misreading| match own.get(&worse.index) {
            Some(better) => LineChange { worse, better_reading: &better.reading, better_edits: better.edits },
            None => LineChange { worse, better_reading: &worse.truth, better_edits: 0 },
        };
        let mut changes: Vec<_> = other.worst().into_iter().map(change).collect();
        changes.retain(|change| change.better_edits < change.worse.edits);
        changes.sort_by_key(|change| Reverse(change.worse.edits - change.better_edits));
        changes
    }

    /// The same for characters.
    pub fn characters_better_than(&self, other: &Self) -> Vec<CharacterChange> {
        let own: BTreeMap<char, usize> = self.by_character().into_iter().map(|(c, misread, _)| (c, misread)).collect();
        let change = |(character, worse, occurrences)| {
            let better = own.get(&character).copied().unwrap_or(0);
            (better < worse).then_some(CharacterChange { character, better, worse, occurrences })
        };
        let mut changes: Vec<_> = other.by_character().into_iter().filter_map(change).collect();
        changes.sort_by_key(|change| Reverse(change.worse - change.better));
        changes
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use ocrtrain_data::Line;
    use ocrtrain_files::Origin;
    use ocrtrain_image::Image;
    use ocrtrain_text::{Order, reorder};

    use super::*;

    fn evaluation(order: Order, lines: &[(&str, &str)]) -> Evaluation {
        let mut evaluation = Evaluation::default();
        for &(truth, reading) in lines {
            let line = Line::new(&Image::dot(), truth, order, Origin::file(Path::new("page"))).unwrap();
            evaluation.add(&line, reading.into());
        }
        evaluation
    }

    #[test]
    fn gains_and_losses_are_told_line_by_line() {
        let old = evaluation(Order::Logical, &[("abc", "xbc"), ("abc", "abc"), ("aaa", "xxx"), ("b", "x")]);
        let new = evaluation(Order::Logical, &[("abc", "abc"), ("abc", "aby"), ("aaa", "aax"), ("b", "y")]);
        let readings = |changes: Vec<LineChange>| -> Vec<_> {
            changes.iter().map(|change| format!("{}>{}", change.worse.reading, change.better_reading)).collect()
        };
        assert_eq!(readings(new.lines_better_than(&old)), ["xxx>aax", "xbc>abc"]);
        assert_eq!(readings(old.lines_better_than(&new)), ["aby>abc"]);
        let gain = CharacterChange { character: 'a', better: 1, worse: 4, occurrences: 5 };
        assert_eq!(new.characters_better_than(&old), [gain]);
    }

    #[test]
    fn a_line_in_visual_order_is_reported_as_it_is_read() {
        let (truth, reading) = ("كتاب جديد", "كنوب جديد");
        let visual = evaluation(Order::Visual, &[(&reorder(truth), &reorder(reading))]);
        assert_eq!(visual.confusions(), evaluation(Order::Logical, &[(truth, reading)]).confusions());
        assert_eq!(visual.worst()[0].truth, truth);
    }
}
