//! Turns positions in the run into batches of lines of similar width.

use std::ops::Range;

use ocrtrain_model::Spec;
use ocrtrain_nn::Line;
use ocrtrain_text::steps_needed;
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::{Error, LineSource, Peers, augment::augment};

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

/// The lines of one update.
pub(crate) struct Batch {
    /// Those that fall to this process.
    pub own: Vec<Line>,
    /// How many there are over all processes.
    pub lines: usize,
    pub labels: usize,
}

pub(crate) struct Batcher<'a> {
    pub source: &'a dyn LineSource,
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
    ///
    /// The batches do not depend on the number of processes. Each measures some of the lines for all, and then prepares
    /// what it still lacks of its own part.
    pub fn batches(&mut self, round: &Round, peers: &dyn Peers) -> Result<Vec<Batch>, Error> {
        let (rank, count) = (peers.rank(), peers.count());
        let drawn: Vec<_> = round.positions.clone().map(|position| (position, self.index_at(position))).collect();
        let prepare = |number: usize| self.prepare(drawn[number].0, drawn[number].1, round);
        let measured = (0..drawn.len()).into_par_iter().map(|n| (n % count == rank).then(|| prepare(n)).transpose());
        let mut ready = measured.collect::<Result<Vec<Option<Line>>, _>>()?;
        let sizes: Vec<_> = ready.iter().flatten().map(|line| (line.pixels.len(), line.labels.len())).collect();
        let sizes = peers.exchange(sizes)?;
        let sizes: Option<Vec<_>> = (0..drawn.len()).map(|n| sizes[n % count].get(n / count).copied()).collect();
        let sizes = sizes.ok_or(Error::Peers)?;

        let mut by_width: Vec<usize> = (0..drawn.len()).collect();
        by_width.sort_by_key(|&number| sizes[number].0);
        let mut batches: Vec<&[usize]> = by_width.rchunks(round.batch_size).collect();
        batches.shuffle(&mut self.random(Purpose::BatchOrder, round.positions.start));

        // Dealt there and back again, so that every process gets about the same width.
        let is_own = |place: usize| [rank, 2 * count - 1 - rank].contains(&(place % (2 * count)));
        let mut take = |batch: &[usize]| -> Vec<_> {
            let own = batch.iter().enumerate().filter(|&(place, _)| is_own(place));
            own.map(|(_, &number)| (number, ready[number].take())).collect()
        };
        let batches: Vec<_> = batches.into_iter().map(|batch| (batch, take(batch))).collect();
        let complete = |(batch, own): (&[usize], Vec<(usize, Option<Line>)>)| {
            let own = own.into_par_iter().map(|(number, line)| line.map_or_else(|| prepare(number), Ok));
            let labels = batch.iter().map(|&number| sizes[number].1).sum();
            Ok(Batch { own: own.collect::<Result<_, _>>()?, lines: batch.len(), labels })
        };
        batches.into_par_iter().map(complete).collect()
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

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use ocrtrain_data::{Image, Scaled};

    use super::*;
    use crate::Example;
    use crate::peers::Alone;

    /// Each line has its number as its label, and is wider than the one before.
    struct Numbered(usize);

    impl LineSource for Numbered {
        fn epoch_lines(&self) -> usize {
            self.0
        }

        fn example(&self, index: usize, _: u64) -> Result<Cow<'_, Example>, Error> {
            let image = Image::grey(20 + index, (0..8 * (20 + index)).map(|pixel| pixel as u8).collect()).unwrap();
            Ok(Cow::Owned(Example { image: Scaled::new(&image, 8).unwrap(), labels: vec![index as u32] }))
        }
    }

    fn batches(seed: u64, positions: Range<u64>, distortion: f32) -> Vec<Batch> {
        let round = Round { positions, batch_size: 4, distortion, is_opening: false };
        Batcher::new(&Numbered(22), &"[1,8,0,1 O1c#]".parse().unwrap(), seed).batches(&round, &Alone).unwrap()
    }

    fn numbers(batches: &[Batch]) -> Vec<Vec<u32>> {
        batches.iter().map(|batch| batch.own.iter().map(|line| line.labels[0]).collect()).collect()
    }

    #[test]
    fn an_epoch_has_every_line_once_in_batches_of_like_widths() {
        let batches = batches(0, 22..44, 0.0);
        assert!(batches.iter().all(|batch| batch.lines == batch.own.len() && batch.labels == batch.lines));
        let mut numbers = numbers(&batches);
        assert!(!numbers.is_sorted() && !numbers.iter().rev().is_sorted(), "the batches are shuffled");
        numbers.sort();
        assert_eq!(numbers.concat(), (0..22).collect::<Vec<_>>());
        assert_eq!(numbers.iter().map(Vec::len).collect::<Vec<_>>(), [2, 4, 4, 4, 4, 4]);
    }

    #[test]
    fn a_line_depends_only_on_the_seed_and_its_position() {
        let lines = |seed, positions| {
            let lines = batches(seed, positions, 1.0).into_iter().flat_map(|batch| batch.own);
            let mut lines: Vec<_> = lines.map(|line| (line.seed, line.labels, line.pixels)).collect();
            lines.sort_by_key(|line| line.0);
            lines
        };
        let mut in_parts = [lines(0, 0..13), lines(0, 13..30)].concat();
        in_parts.sort_by_key(|line| line.0);
        assert!(in_parts == lines(0, 0..30) && in_parts != lines(1, 0..30));
        assert_ne!(numbers(&batches(0, 0..8, 0.0)), numbers(&batches(0, 22..30, 0.0)), "each epoch has its own order");
    }
}
