//! What the training loop needs in order to train a line finder. Its "lines" are crops of pages.

use std::ops::Range;

use ocrtrain_nn::{Engine, Optimiser};
use ocrtrain_train::{Augment, Batch, Course, Error, Peers, Recipe, Round};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::crops::{CELLS, random_crop};
use crate::find::find_on;
use crate::score::{PageEvaluation, ScoredPage};
use crate::segmenter::Segmenter;
use crate::truth::TruePage;

/// About this many crops cover a page.
const CROPS_PER_PAGE: usize = 20;
/// Training on this many crops for each page that is scored keeps evaluation near 5% of a run.
const CROPS_PER_SCORED_PAGE: u64 = 300;
const MIN_INTERVAL: u64 = 500;
const BATCH: usize = 8;
const RATE: f32 = 0.008;
const FINE_TUNING_RATE: f32 = 0.002;

/// How a line finder is trained. It needs no opening and no dropout, and its crops are always distorted.
pub fn recipe(is_new: bool, seed: u64) -> Recipe {
    Recipe {
        seed,
        optimiser: Optimiser::Muon,
        batch_sizes: [BATCH; 2],
        learning_rates: [if is_new { RATE } else { FINE_TUNING_RATE }; 2],
        augment: Augment::Never,
        ..Recipe::new(false, 1)
    }
}

/// The pages that a line finder is trained and scored on.
pub struct PageCourse<'a> {
    /// Crops are taken from each of these sets equally often. None is empty.
    pub sets: &'a [Vec<TruePage>],
    /// The pages that pick the best weights.
    pub scored: &'a [&'a TruePage],
    /// The seed of the run.
    pub seed: u64,
}

impl PageCourse<'_> {
    /// Scores the line finder that `engine` holds.
    pub fn score(&self, engine: &mut dyn Engine) -> Result<PageEvaluation, Error> {
        Ok(PageEvaluation { pages: self.scored.iter().map(|page| score(page, engine)).collect::<Result<_, _>>()? })
    }
}

fn score(page: &TruePage, engine: &mut dyn Engine) -> Result<ScoredPage, Error> {
    Ok(ScoredPage::new(page, &find_on(&page.pyramid, None, &mut |strips| engine.read(strips))?))
}

impl Course for PageCourse<'_> {
    type Model = Segmenter;
    type Evaluation = PageEvaluation;

    fn epoch_lines(&self) -> u64 {
        (CROPS_PER_PAGE * self.sets.iter().map(Vec::len).sum::<usize>()) as u64
    }

    fn evaluation_interval(&self) -> u64 {
        MIN_INTERVAL.max(CROPS_PER_SCORED_PAGE * self.scored.len() as u64)
    }

    fn batches(&mut self, round: &Round, _: &dyn Peers) -> Result<Vec<Batch>, Error> {
        let crop = |&position: &u64| {
            let mut random = ChaCha8Rng::from_seed(ocrtrain_data::seed_from_key([self.seed, position, 0, 0]));
            let page = self.sets[position as usize % self.sets.len()].choose(&mut random)?;
            Some(random_crop(page, &mut random))
        };
        let batch = |positions: &[u64]| {
            let own = positions.par_iter().filter_map(crop).collect();
            Batch { own, lines: positions.len(), labels: positions.len() * CELLS }
        };
        Ok(round.positions.clone().collect::<Vec<_>>().par_chunks(round.batch_size).map(batch).collect())
    }

    fn evaluation_parts(&self, _: &dyn Peers) -> Vec<Range<usize>> {
        (0..self.scored.len()).map(|page| page..page + 1).collect()
    }

    fn evaluate(
        &self,
        part: Range<usize>,
        engine: &mut dyn Engine,
        _: &Segmenter,
        _: &dyn Peers,
        evaluation: &mut PageEvaluation,
    ) -> Result<(), Error> {
        for page in &self.scored[part] {
            evaluation.pages.push(score(page, engine)?);
        }
        Ok(())
    }

    fn errors(evaluation: &PageEvaluation) -> Result<(f64, usize), Error> {
        Ok((evaluation.line_error(), evaluation.pages.iter().map(|page| page.missed.len()).sum()))
    }
}
