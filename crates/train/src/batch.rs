//! Turns positions in the run into batches of lines of similar width.
//!
//! A line's *position* is the number of lines that the run has trained on before it. Its *index* is its number in the
//! source, and its *slot* is its number within its round.

use std::ops::Range;

use ocrtrain_model::{Model, Spec};
use ocrtrain_nn::Line;
use ocrtrain_text::steps_needed;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use crate::augment::{Style, augment};
use crate::contrast;
use crate::error::Error;
use crate::inking::reink;
use crate::peers::Peers;
use crate::source::LineSource;
use crate::splice::Splicer;

/// The share of lines that is distorted while a run augments.
const AUGMENTED_SHARE: f64 = 0.8;
/// The share of distorted scans that get uneven ink. Rendered lines have their own.
const REINKED_SHARE: f64 = 0.6;
/// An epoch of up to this many lines is shuffled in memory. The lines of a longer one, such as a large text in many
/// fonts, are drawn at random.
const MAX_SHUFFLED: usize = 1 << 24;

/// What a random draw is for. Each purpose has a stream of its own.
#[derive(Clone, Copy)]
enum Purpose {
    EpochOrder,
    Line,
    BatchOrder,
}

/// A few batches' worth of lines, which are prepared together.
#[derive(Clone, PartialEq)]
pub struct Round {
    /// The positions of its lines.
    pub positions: Range<u64>,
    /// The lines in each batch.
    pub batch_size: usize,
    /// The strength of augmentation, which is 0 for none.
    pub distortion: f32,
    /// Whether distortion includes uneven ink.
    pub has_uneven_ink: bool,
    /// Whether scanned lines get other styles and contrasts.
    pub restyles: bool,
    /// The share of scanned lines whose words are spliced.
    pub splicing: f32,
    /// Whether the network has yet to begin to read.
    pub is_opening: bool,
}

/// The lines of one update.
pub struct Batch {
    /// The lines that this process trains on.
    pub own: Vec<Line>,
    /// The number of lines, over all processes.
    pub lines: usize,
    /// The number of labels or of cells that the loss is summed over, in all processes.
    pub labels: usize,
}

/// The size of a line that has been prepared.
#[derive(Clone, Copy)]
struct LineSize {
    pixels: usize,
    labels: usize,
}

pub(crate) struct Batcher<'a> {
    pub source: &'a dyn LineSource,
    spec: Spec,
    seed: u64,
    splicer: Option<Splicer>,
    /// The epoch for which `order` was shuffled.
    epoch: Option<u64>,
    /// The indices of that epoch's lines.
    order: Vec<usize>,
}

impl<'a> Batcher<'a> {
    pub fn new(source: &'a dyn LineSource, spec: &Spec, seed: u64) -> Self {
        Self { source, spec: spec.clone(), seed, splicer: None, epoch: None, order: Vec::new() }
    }

    /// Finds the words of the scanned lines. Until then, no round splices any.
    pub fn prepare_splicing(&mut self, model: &Model, evens_contrast: bool) -> Result<(), Error> {
        if let Ok(&[space]) = model.codec().encode(" ").as_deref() {
            self.splicer = Splicer::new(self.source, self.spec.height(), space, evens_contrast)?;
        }
        Ok(())
    }

    /// Prepares the lines of a round in parallel, and groups them by width.
    ///
    /// Lines of one width tend to come from one book. Sorting only one round at a time keeps the batches mixed.
    ///
    /// The batches do not depend on the number of processes. Each process prepares some of the lines and tells the
    /// others their sizes. Once the batches are known, it prepares the lines of its own part that it does not have yet.
    pub fn batches(&mut self, round: &Round, peers: &dyn Peers) -> Result<Vec<Batch>, Error> {
        let rank = peers.rank();
        let processes = peers.count();
        let indices: Vec<usize> = round.positions.clone().map(|position| self.index_at(position)).collect();
        let prepare = |slot: usize| self.prepare(round.positions.start + slot as u64, indices[slot], round);

        // The processes take turns at the slots.
        let prepare_in_turn = |slot: usize| if slot % processes == rank { prepare(slot).map(Some) } else { Ok(None) };
        let mut prepared: Vec<Option<Line>> =
            (0..indices.len()).into_par_iter().map(prepare_in_turn).collect::<Result<_, _>>()?;
        let sizes = exchange_sizes(&prepared, peers)?;

        let mut by_width: Vec<usize> = (0..indices.len()).collect();
        by_width.sort_by_key(|&slot| sizes[slot].pixels);
        let mut groups: Vec<&[usize]> = by_width.rchunks(round.batch_size).collect();
        groups.shuffle(&mut self.random(Purpose::BatchOrder, round.positions.start));

        // For each batch, the slots of this process, each with its line if that has been prepared already.
        let mut shares = Vec::with_capacity(groups.len());
        for group in &groups {
            let mut share = Vec::new();
            for (place, &slot) in group.iter().enumerate() {
                if owner(place, processes) == rank {
                    share.push((slot, prepared[slot].take()));
                }
            }
            shares.push(share);
        }

        let line_for = |(slot, line): (usize, Option<Line>)| match line {
            Some(line) => Ok(line),
            None => prepare(slot),
        };
        let batches = groups.into_par_iter().zip(shares).map(|(group, share)| {
            let own = share.into_par_iter().map(line_for).collect::<Result<_, _>>()?;
            let labels = group.iter().map(|&slot| sizes[slot].labels).sum();
            Ok(Batch { own, lines: group.len(), labels })
        });
        batches.collect()
    }

    /// The random numbers for one purpose at one position or epoch.
    fn random(&self, purpose: Purpose, position: u64) -> ChaCha8Rng {
        ChaCha8Rng::from_seed(ocrtrain_data::seed_from_key([self.seed, purpose as u64, position, 0]))
    }

    /// The index of the line that the run trains on at this position.
    fn index_at(&mut self, position: u64) -> usize {
        let epoch_lines = self.source.epoch_lines();
        if epoch_lines > MAX_SHUFFLED {
            return self.random(Purpose::EpochOrder, position).random_range(0..epoch_lines);
        }
        let epoch = position / epoch_lines as u64;
        if self.epoch != Some(epoch) {
            let mut random = self.random(Purpose::EpochOrder, epoch);
            self.order.clear();
            self.order.extend(0..epoch_lines);
            self.order.shuffle(&mut random);
            self.epoch = Some(epoch);
        }
        self.order[(position % epoch_lines as u64) as usize]
    }

    /// Fetches a line and perhaps splices and distorts it. A change that leaves too few steps for the text is dropped.
    fn prepare(&self, position: u64, index: usize, round: &Round) -> Result<Line, Error> {
        let mut random = self.random(Purpose::Line, position);
        let source_seed = random.random();
        let network_seed = random.random();
        let example = if round.is_opening {
            self.source.easy_example(index, source_seed)?
        } else {
            self.source.example(index, source_seed)?
        };
        let mut line = Line {
            pixels: example.image.columns(),
            labels: example.labels.clone(),
            targets: Vec::new(),
            seed: network_seed,
        };
        let is_scanned = index < self.source.scanned_lines();
        if is_scanned && round.restyles {
            self.restyle(&mut line, round, &mut random)?;
        } else {
            if is_scanned && self.splicer.is_some() && random.random_bool(round.splicing.into()) {
                self.splice(&mut line, &mut random)?;
            }
            if round.distortion > 0.0 && random.random_bool(AUGMENTED_SHARE) {
                self.distort(&mut line, round.distortion, Style::default(), &mut random);
                if is_scanned && round.has_uneven_ink && random.random_bool(REINKED_SHARE) {
                    reink(&mut line.pixels, self.spec.height(), round.distortion.min(1.0), &mut random);
                }
            }
        }
        self.source.finish(&mut line.pixels, source_seed);
        Ok(line)
    }

    /// Perhaps gives a scanned line other words and another style, and then another contrast.
    fn restyle(&self, line: &mut Line, round: &Round, random: &mut ChaCha8Rng) -> Result<(), Error> {
        let is_spliced = random.random_bool(round.splicing.into());
        let is_distorted = round.distortion > 0.0 && random.random_bool(AUGMENTED_SHARE);
        if !is_spliced && !is_distorted {
            return Ok(());
        }
        let levels = contrast::even_out(&mut line.pixels);
        if is_spliced {
            self.splice(line, random)?;
        }
        if is_distorted {
            let style = Style::random(self.spec.height(), round.distortion, random);
            self.distort(line, round.distortion, style, random);
        }
        contrast::vary(&mut line.pixels, levels, random);
        Ok(())
    }

    fn splice(&self, line: &mut Line, random: &mut ChaCha8Rng) -> Result<(), Error> {
        if let Some(splicer) = &self.splicer
            && let Some(spliced) = splicer.splice(line, self.source, random)?
            && self.fits(&spliced.pixels, &spliced.labels)
        {
            *line = spliced;
        }
        Ok(())
    }

    fn distort(&self, line: &mut Line, strength: f32, style: Style, random: &mut ChaCha8Rng) {
        let distorted = augment(&line.pixels, self.spec.height(), strength, style, random);
        if self.fits(&distorted, &line.labels) {
            line.pixels = distorted;
        }
    }

    /// Whether an image has enough steps for a text.
    fn fits(&self, pixels: &[f32], labels: &[u32]) -> bool {
        self.spec.steps(pixels.len() / self.spec.height()) >= steps_needed(labels)
    }
}

/// The size of the line in each slot. `prepared` holds the lines of the slots at which it was this process's turn.
fn exchange_sizes(prepared: &[Option<Line>], peers: &dyn Peers) -> Result<Vec<LineSize>, Error> {
    let own: Vec<_> = prepared.iter().flatten().map(|line| (line.pixels.len(), line.labels.len())).collect();
    let by_rank = peers.exchange(own)?;
    let processes = peers.count();
    let mut sizes = Vec::with_capacity(prepared.len());
    for slot in 0..prepared.len() {
        let &(pixels, labels) = by_rank[slot % processes].get(slot / processes).ok_or(Error::Peers)?;
        sizes.push(LineSize { pixels, labels });
    }
    Ok(sizes)
}

/// The rank that trains on the line at this place of a batch, whose lines are sorted by width. The ranks go 0, 1, 2, 2,
/// 1, 0 and so on, so that each gets about the same total width.
fn owner(place: usize, processes: usize) -> usize {
    let turn = place % (2 * processes);
    if turn < processes { turn } else { 2 * processes - 1 - turn }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use ocrtrain_image::{Image, Scaled};

    use super::*;
    use crate::example::Example;
    use crate::peers::Alone;

    /// A source of this many lines. Each has its index as its label, and is wider than the one before.
    struct Numbered(usize);

    impl LineSource for Numbered {
        fn epoch_lines(&self) -> usize {
            self.0
        }

        fn example(&self, index: usize, _: u64) -> Result<Cow<'_, Example>, Error> {
            let width = 20 + index;
            let image = Image::grey(width, (0..8 * width).map(|pixel| pixel as u8).collect()).unwrap();
            Ok(Cow::Owned(Example { image: Scaled::new(&image, 8).unwrap(), labels: vec![index as u32] }))
        }

        fn scanned_lines(&self) -> usize {
            self.0 / 2
        }
    }

    fn round(positions: Range<u64>, distortion: f32) -> Round {
        Round {
            positions,
            batch_size: 4,
            distortion,
            has_uneven_ink: false,
            restyles: false,
            splicing: 0.0,
            is_opening: false,
        }
    }

    fn batches_of(seed: u64, round: &Round) -> Vec<Batch> {
        Batcher::new(&Numbered(22), &"[1,8,0,1 O1c#]".parse().unwrap(), seed).batches(round, &Alone).unwrap()
    }

    fn batches(seed: u64, positions: Range<u64>, distortion: f32) -> Vec<Batch> {
        batches_of(seed, &round(positions, distortion))
    }

    fn indices(batches: &[Batch]) -> Vec<Vec<u32>> {
        batches.iter().map(|batch| batch.own.iter().map(|line| line.labels[0]).collect()).collect()
    }

    #[test]
    fn an_epoch_has_every_line_once_in_batches_of_similar_widths() {
        let batches = batches(0, 22..44, 0.0);
        assert!(batches.iter().all(|batch| batch.lines == batch.own.len() && batch.labels == batch.lines));
        let mut indices = indices(&batches);
        assert!(!indices.is_sorted() && !indices.iter().rev().is_sorted(), "the batches are shuffled");
        indices.sort();
        assert_eq!(indices.concat(), (0..22).collect::<Vec<_>>());
        assert_eq!(indices.iter().map(Vec::len).collect::<Vec<_>>(), [2, 4, 4, 4, 4, 4]);
    }

    #[test]
    fn only_scans_are_restyled_and_only_while_lines_are_distorted() {
        let changed = |distortion| -> Vec<u32> {
            let [plain, restyled] = [false, true].map(|restyles| {
                let batches = batches_of(0, &Round { restyles, ..round(0..22, distortion) });
                let mut lines: Vec<Line> = batches.into_iter().flat_map(|batch| batch.own).collect();
                lines.sort_by_key(|line| line.labels[0]);
                lines
            });
            plain.iter().zip(&restyled).filter(|(a, b)| a.pixels != b.pixels).map(|(line, _)| line.labels[0]).collect()
        };
        assert!(changed(0.0).is_empty());
        let indices = changed(1.0);
        assert!(indices.len() > 7 && indices.iter().all(|&index| index < 11), "{indices:?}");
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
        assert!(in_parts == lines(0, 0..30));
        assert!(in_parts != lines(1, 0..30));
        assert_ne!(indices(&batches(0, 0..8, 0.0)), indices(&batches(0, 22..30, 0.0)), "each epoch has its own order");
    }
}
