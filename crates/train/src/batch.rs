//! Turns positions in the run into batches of lines of similar width.

use std::ops::Range;

use ocrtrain_model::Spec;
use ocrtrain_nn::Line;
use ocrtrain_text::steps_needed;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{Error, LineSource, augment::augment};

const AUGMENTED_SHARE: f64 = 0.8;
/// The lines of a longer epoch, such as a large text in many fonts, are drawn at random and not shuffled in memory.
const MAX_SHUFFLED: usize = 1 << 24;

/// What a random draw is for.
#[derive(Clone, Copy)]
enum Purpose {
    EpochOrder,
    Line,
    BatchOrder,
}

/// Lines that are prepared together.
#[derive(Clone, PartialEq)]
pub(crate) struct Round {
    pub positions: Range<u64>,
    pub batch_size: usize,
    /// The strength of augmentation, which is 0 for none.
    pub distortion: f32,
    pub is_opening: bool,
}

pub(crate) struct Batcher<'a> {
    source: &'a dyn LineSource,
    spec: Spec,
    seed: u64,
    /// The current epoch and its order of lines.
    order: Option<(u64, Vec<usize>)>,
}

impl<'a> Batcher<'a> {
    pub fn new(source: &'a dyn LineSource, spec: &Spec, seed: u64) -> Self {
        Self { source, spec: spec.clone(), seed, order: None }
    }

    fn random(&self, purpose: Purpose, position: u64) -> ChaCha8Rng {
        let key = [self.seed, purpose as u64, position, 0].map(u64::to_le_bytes);
        ChaCha8Rng::from_seed(std::array::from_fn(|byte| key[byte / 8][byte % 8]))
    }

    fn index_at(&mut self, position: u64) -> usize {
        let count = self.source.epoch_lines();
        if count > MAX_SHUFFLED {
            return self.random(Purpose::EpochOrder, position).random_range(0..count);
        }
        let (epoch, offset) = (position / count as u64, (position % count as u64) as usize);
        let order = self.order.take().filter(|(known, _)| *known == epoch).unwrap_or_else(|| {
            let mut order: Vec<usize> = (0..count).collect();
            order.shuffle(&mut self.random(Purpose::EpochOrder, epoch));
            (epoch, order)
        });
        self.order.insert(order).1[offset]
    }

    /// Prepares the lines of a round in parallel, and groups them by width.
    ///
    /// Lines of one width tend to come from one book. Sorting only a few batches' worth at a time keeps batches mixed.
    pub fn batches(&mut self, round: &Round) -> Result<Vec<Vec<Line>>, Error> {
        let Round { positions, batch_size, .. } = round.clone();
        let mut random = self.random(Purpose::BatchOrder, positions.start);
        let drawn: Vec<(u64, usize)> = positions.map(|position| (position, self.index_at(position))).collect();
        let prepare = |&(position, index): &(u64, usize)| self.prepare(position, index, round);
        let mut lines = drawn.par_iter().map(prepare).collect::<Result<Vec<_>, _>>()?;
        lines.sort_by_key(|line| line.pixels.len());
        let mut batches = Vec::new();
        while !lines.is_empty() {
            batches.push(lines.split_off(lines.len().saturating_sub(batch_size)));
        }
        batches.shuffle(&mut random);
        Ok(batches)
    }

    fn prepare(&self, position: u64, index: usize, round: &Round) -> Result<Line, Error> {
        let mut random = self.random(Purpose::Line, position);
        let (source, seed) = (self.source, random.random());
        let example = if round.is_opening { source.easy_example(index, seed) } else { source.example(index, seed) }?;
        let mut line = Line { pixels: example.image.columns(), labels: example.labels.clone(), seed: random.random() };
        if round.distortion > 0.0 && random.random_bool(AUGMENTED_SHARE) {
            let distorted = augment(&line.pixels, self.spec.height(), round.distortion, &mut random);
            if self.spec.steps(distorted.len() / self.spec.height()) >= steps_needed(&line.labels) {
                line.pixels = distorted;
            }
        }
        Ok(line)
    }
}
