//! The one reader behind every command's `INPUT`. Each line that it meets is either returned or listed as skipped.

mod discover;
mod load;

use std::{fmt, path::PathBuf};

use rayon::prelude::*;

use crate::{Error, Line, Origin, Problem};

/// Something that was left out, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// The file or line.
    pub origin: Origin,
    /// The cause, and what to do about it.
    pub problem: Problem,
}

impl fmt::Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.origin, self.problem)
    }
}

/// The usable lines of some inputs, and an account of the rest.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    /// In the order of the inputs and, within a folder, of file names.
    pub lines: Vec<Line>,
    /// Unusable lines, and files that could not be read or paired.
    pub skipped: Vec<Skipped>,
}

impl Dataset {
    pub(crate) fn of(line: Result<Line, Problem>, origin: &Origin) -> Self {
        match line {
            Ok(line) => Self { lines: vec![line], skipped: Vec::new() },
            Err(problem) => Self { lines: Vec::new(), skipped: vec![Skipped { origin: origin.clone(), problem }] },
        }
    }

    pub(crate) fn join(parts: Vec<Self>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.lines.extend(part.lines);
            whole.skipped.extend(part.skipped);
        }
        whole
    }

    /// Moves each line that `check` refuses to `skipped`.
    pub fn retain(&mut self, check: impl Fn(&Line) -> Result<(), Problem> + Sync) {
        let verdicts: Vec<_> = self.lines.par_iter().map(&check).collect();
        let mut verdicts = verdicts.into_iter();
        self.lines.retain(|line| match verdicts.next() {
            Some(Err(problem)) => {
                self.skipped.push(Skipped { origin: line.origin.clone(), problem });
                false
            }
            _ => true,
        });
    }
}

/// Reads folders, line images with `.gt.txt`, pages with `.box`, `.lstmf` files, records and lists of these, in parallel.
///
/// It fails only if an input is missing or of no known kind. Whatever is wrong inside one is listed in the result.
pub fn read(inputs: &[PathBuf]) -> Result<Dataset, Error> {
    let sources = discover::sources(inputs)?;
    Ok(Dataset::join(sources.par_iter().map(load::load).collect()))
}
