//! What a job on pages tells while it works.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use ocrtrain_data::state::Mismatch;
use ocrtrain_job::phrases::count;
use ocrtrain_job::{Error, Notice};
use serde::Serialize;

use crate::discover::Found;

/// A step of a job on pages. Pages are worked on side by side, and are told of in their own order.
#[derive(Debug)]
#[non_exhaustive]
pub enum PageEvent {
    /// Something that any job might tell, such as the device that it chose.
    Notice(Notice),
    /// The pages have been found, and the work on them begins.
    Started {
        /// How many there are.
        pages: usize,
    },
    /// A page has been read. `align` tells of it again once it has read all pages, as only then is a line's text sure.
    Read {
        /// Its file, and its number if the file has several.
        page: String,
        /// How many lines it has. A blank page has none.
        lines: usize,
    },
    /// The lines of a page have been written.
    Drafted {
        /// Its file, and its number if the file has several.
        page: String,
        /// What became of its lines. A blank page has none.
        lines: LineCounts,
    },
    /// A page cannot be used. The job goes on with the others.
    Failed(Error),
}

impl PageEvent {
    /// Tells of the pages that have been found, and of the files that cannot be used. Returns how many pages those are.
    pub(crate) fn start(found: &Found, on_event: &mut dyn FnMut(Self)) -> usize {
        if !found.passed_over.is_empty() {
            on_event(Self::Notice(Notice::Skipped(found.passed_over.clone())));
        }
        on_event(Self::Started { pages: found.pages.len() + found.failed.len() });
        for finding in &found.failed {
            on_event(Self::Failed(Error::Failed(finding.to_string())));
        }
        found.failed.len()
    }
}

/// What became of some lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineCounts {
    /// How many were found in the running text, and written as ground truth.
    pub aligned: usize,
    /// How many were written as drafts.
    pub drafts: usize,
    /// How many had been aligned, transcribed, edited or marked as unusable before, and were left alone.
    pub untouched: usize,
    /// Why the drafts could not be aligned.
    pub mismatches: BTreeMap<Mismatch, usize>,
}

impl LineCounts {
    /// The number of lines.
    pub fn total(&self) -> usize {
        self.aligned + self.drafts + self.untouched
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.aligned += other.aligned;
        self.drafts += other.drafts;
        self.untouched += other.untouched;
        for (&mismatch, count) in &other.mismatches {
            *self.mismatches.entry(mismatch).or_default() += count;
        }
    }
}

impl Display for LineCounts {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if self.aligned > 0 || !self.mismatches.is_empty() {
            write!(out, "{} aligned, ", self.aligned)?;
        }
        write!(out, "{}", count(self.drafts, "draft"))?;
        if self.untouched > 0 {
            write!(out, ", {} left alone", self.untouched)?;
        }
        Ok(())
    }
}
