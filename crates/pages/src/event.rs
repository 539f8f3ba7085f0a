//! What a job on pages tells while it works.

use std::collections::BTreeMap;

use ocrtrain_run::{Error, Notice};
use serde::Serialize;

use crate::align::Mismatch;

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
    /// A page has been read, and nothing was to be written for its lines.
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

/// What became of some lines.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LineCounts {
    /// How many were found in the running text, and written as ground truth.
    pub aligned: usize,
    /// How many were written as drafts.
    pub drafts: usize,
    /// How many had been transcribed, edited or marked as unusable before, and were left alone.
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
