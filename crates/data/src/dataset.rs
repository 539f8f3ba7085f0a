//! The lines that were read, with what was wrong with the others.

use std::fmt;

use ocrtrain_files::{Error, Origin, Problem};
use ocrtrain_text::Rules;
use rayon::prelude::*;

use crate::line::{Line, check_text};

/// A problem, with the file or line that has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The file or line.
    pub origin: Origin,
    /// The cause, and what to do about it.
    pub problem: Problem,
}

impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        Self { origin: Origin::file(&error.path), problem: error.cause }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.origin, self.problem)
    }
}

/// The usable lines of some inputs, and a list of everything that was skipped.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    /// The lines, in the order of the inputs. Within a folder they are in the order of their file names.
    pub lines: Vec<Line>,
    /// Unusable lines, and files that could not be read or paired.
    pub skipped: Vec<Finding>,
    /// Doubts about usable lines that could be noticed only while their files were being read.
    pub warnings: Vec<Finding>,
}

impl Dataset {
    /// Creates a dataset of one line, which is either usable or skipped.
    pub(crate) fn from_line(line: Result<Line, Problem>, origin: &Origin) -> Self {
        match line {
            Ok(line) => Self { lines: vec![line], ..Self::default() },
            Err(problem) => Self::from_skipped(problem, origin),
        }
    }

    pub(crate) fn from_skipped(problem: Problem, origin: &Origin) -> Self {
        Self { skipped: vec![Finding { origin: origin.clone(), problem }], ..Self::default() }
    }

    pub(crate) fn concat(parts: Vec<Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.append(part);
        }
        whole
    }

    pub(crate) fn warn(&mut self, origin: &Origin, problem: Problem) {
        self.warnings.push(Finding { origin: origin.clone(), problem });
    }

    pub(crate) fn append(&mut self, part: Self) {
        // The first part may have millions of lines, and moving it saves a copy of them.
        if self.lines.is_empty() {
            self.lines = part.lines;
        } else {
            self.lines.extend(part.lines);
        }
        self.skipped.extend(part.skipped);
        self.warnings.extend(part.warnings);
    }

    /// Treats every line as vertical text. See [`Line::as_vertical`].
    pub fn into_vertical(self) -> Self {
        self.map_lines(Line::as_vertical)
    }

    /// Applies character rules to every transcription. A line that they leave without text is skipped.
    pub fn apply_rules(&mut self, rules: &Rules) {
        if rules.is_empty() {
            return;
        }
        self.lines.par_iter_mut().for_each(|line| line.text = rules.apply(&line.text, line.order).into());
        self.retain(|line| {
            let blame_rules = |problem: Problem| {
                problem.kind().problem(format!("after the character rules, {}", problem.cause()), problem.remedy())
            };
            check_text(line.text()).map_err(blame_rules)
        });
    }

    /// Replaces each line with the result of `change`, or moves it to `skipped` if that fails.
    pub(crate) fn map_lines(self, change: impl Fn(&Line) -> Result<Line, Problem> + Sync) -> Self {
        let parts = self.lines.par_iter().map(|line| Self::from_line(change(line), line.origin())).collect();
        let mut changed = Self { lines: Vec::new(), ..self };
        changed.append(Self::concat(parts));
        changed
    }

    /// Moves each line for which `check` fails to `skipped`.
    pub fn retain(&mut self, check: impl Fn(&Line) -> Result<(), Problem> + Sync) {
        // Problems are rare, and boxing them keeps this list small.
        let results: Vec<_> = self.lines.par_iter().map(|line| check(line).map_err(Box::new)).collect();
        let mut results = results.into_iter();
        self.lines.retain(|line| match results.next() {
            Some(Err(problem)) => {
                self.skipped.push(Finding { origin: line.origin.clone(), problem: *problem });
                false
            }
            _ => true,
        });
    }
}
