//! The pages of a run, divided into those that it learns from and those that it is scored on.

use std::collections::HashSet;

use ocrtrain_data::Finding;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::{Notice, Result, fail};
use ocrtrain_pages::true_pages;
use ocrtrain_segment::TruePage;
use rayon::prelude::*;

use super::config::TrainSegmenterConfig;

/// One page in so many is held out, and no more than [`MAX_SCORED`].
const PAGES_PER_HELD_OUT: usize = 10;
const MAX_SCORED: usize = 12;

pub(super) struct Pages {
    /// The pages of each input. No page occurs twice, and no set is empty.
    sets: Vec<Vec<TruePage>>,
    held_out: Vec<TruePage>,
    pub skipped: Vec<Finding>,
}

impl Pages {
    pub fn read(config: &TrainSegmenterConfig, notify: Notify) -> Result<Self> {
        let (mut held_out, mut skipped) =
            if config.eval.is_empty() { Default::default() } else { true_pages(&config.eval)? };
        let mut seen: HashSet<u64> = held_out.iter().map(|page| page.fingerprint).collect();
        let mut sets = Vec::new();
        for (mut pages, findings) in config.pages.par_chunks(1).map(true_pages).collect::<Result<Vec<_>>>()? {
            pages.retain(|page| seen.insert(page.fingerprint));
            sets.push(pages);
            skipped.extend(findings);
        }
        notify(Notice::Skipped(skipped.clone()));

        if config.eval.is_empty() {
            // The inputs take turns, and a page's own hash decides when its turn comes.
            let mut turns = Vec::new();
            for pages in &sets {
                let mut hashes: Vec<u64> = pages.iter().map(|page| page.fingerprint).collect();
                hashes.sort_unstable();
                turns.extend(hashes.into_iter().enumerate());
            }
            turns.sort_unstable();
            turns.truncate((turns.len() / PAGES_PER_HELD_OUT).min(MAX_SCORED));
            for pages in &mut sets {
                held_out.extend(pages.extract_if(.., |page| turns.iter().any(|&(_, hash)| hash == page.fingerprint)));
            }
        } else if held_out.is_empty() {
            fail!("--eval has no page with lines; give PAGE or ALTO files with their images");
        }
        sets.retain(|pages| !pages.is_empty());
        if sets.is_empty() {
            fail!("there is no page with lines to learn from; give PAGE or ALTO files that are not those of --eval");
        }
        Ok(Self { sets, held_out, skipped })
    }

    pub fn sets(&self) -> &[Vec<TruePage>] {
        &self.sets
    }

    pub fn training(&self) -> impl Iterator<Item = &TruePage> {
        self.sets.iter().flatten()
    }

    pub fn held_out(&self) -> usize {
        self.held_out.len()
    }

    /// The held-out pages, or else some of the others.
    pub fn scored(&self) -> Vec<&TruePage> {
        if self.held_out.is_empty() {
            self.training().take(MAX_SCORED).collect()
        } else {
            self.held_out.iter().collect()
        }
    }

    /// A hash of all pages, by which a run tells that it is resumed on the same.
    pub fn identity(&self) -> String {
        let hash =
            self.training().chain(&self.held_out).fold(0u64, |hash, page| hash.rotate_left(1) ^ page.fingerprint);
        format!("{hash:016x}")
    }
}
