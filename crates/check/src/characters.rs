//! Counts the characters of some lines, and finds those that are too rare to learn.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use ocrtrain_data::{Finding, Line};
use ocrtrain_files::Kind;
use ocrtrain_text::describe;

/// A character with fewer examples than this is rarely learnt from scratch.
const MIN_EXAMPLES: usize = 5;

/// Returns how often each character occurs, with the first line that has it.
pub fn histogram(lines: &[Line]) -> BTreeMap<char, (usize, &Line)> {
    let mut counts = HashMap::new();
    for line in lines {
        for character in line.text().chars() {
            let (count, _first_line) = counts.entry(character).or_insert((0, line));
            *count += 1;
        }
    }
    counts.into_iter().collect()
}

/// Reports each rare character at the first line that has it.
pub(crate) fn find_rare(training: &[Line]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (character, (count, first_line)) in histogram(training) {
        if count >= MIN_EXAMPLES {
            continue;
        }
        let times = if count == 1 { "once".into() } else { format!("{count} times") };
        let cause = format!("{} occurs only {times}, too rarely to learn", describe(character));
        let problem = Kind::RareCharacter.problem(cause, "add lines that have it, or correct it if it is a typo");
        findings.push(Finding { origin: first_line.origin().clone(), problem });
    }
    findings
}

/// Each character of the lines with its count, the commonest first.
pub fn character_counts(lines: &[Line]) -> Vec<(char, usize)> {
    let mut counts: Vec<_> = histogram(lines).into_iter().map(|(character, (count, _))| (character, count)).collect();
    counts.sort_by_key(|&(_, count)| Reverse(count));
    counts
}
