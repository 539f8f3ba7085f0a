//! Where training lines come from.

use std::borrow::Cow;

use ocrtrain_data::Finding;

use crate::error::Error;
use crate::example::Example;

/// A dataset: training lines that can be fetched by index, from several threads at once.
pub trait LineSource: Sync {
    /// The number of lines in one epoch.
    fn epoch_lines(&self) -> usize;

    /// One line of the epoch. A source that generates its lines does so from `seed`, which differs for every request.
    fn example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error>;

    /// The same as [`example`](Self::example), for a network that cannot read yet. A source that degrades its lines
    /// should leave these clean.
    fn easy_example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        self.example(index, seed)
    }

    /// Changes the network's input for a line after it has been augmented, which is done as if its ink were dark.
    /// `seed` is the one that the line was fetched with. A [`Mixture`] does not pass this on to its parts.
    fn finish(&self, _input: &mut [f32], _seed: u64) {}

    /// How many of the first lines of an epoch are scans, which are the same whatever the seed.
    fn scanned_lines(&self) -> usize {
        0
    }

    /// The lines that have turned out to be unusable since this was last called.
    fn newly_skipped(&self) -> Vec<Finding> {
        Vec::new()
    }
}

/// Two sources as one. An epoch has every line of the main source, and enough extra lines to make up their share.
pub struct Mixture {
    main: Box<dyn LineSource>,
    extra: Box<dyn LineSource>,
    extra_lines: usize,
}

impl Mixture {
    /// `share` is the fraction of all lines that come from `extra`, from 0 to 0.99. Every epoch asks `extra` for the
    /// same indices, so it should be a source that generates its lines.
    pub fn new(main: Box<dyn LineSource>, extra: Box<dyn LineSource>, share: f64) -> Self {
        let share = if extra.epoch_lines() == 0 { 0.0 } else { share.clamp(0.0, 0.99) };
        let extra_lines = (main.epoch_lines() as f64 * share / (1.0 - share)).ceil() as usize;
        Self { main, extra, extra_lines }
    }

    /// The source that has a line of the mixture, and the line's index there.
    fn locate(&self, index: usize) -> (&dyn LineSource, usize) {
        let main_lines = self.main.epoch_lines();
        if index < main_lines {
            (&*self.main, index)
        } else {
            (&*self.extra, (index - main_lines) % self.extra.epoch_lines())
        }
    }
}

impl LineSource for Mixture {
    fn epoch_lines(&self) -> usize {
        self.main.epoch_lines() + self.extra_lines
    }

    fn example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        let (source, index) = self.locate(index);
        source.example(index, seed)
    }

    fn easy_example(&self, index: usize, seed: u64) -> Result<Cow<'_, Example>, Error> {
        let (source, index) = self.locate(index);
        source.easy_example(index, seed)
    }

    fn scanned_lines(&self) -> usize {
        self.main.scanned_lines()
    }

    fn newly_skipped(&self) -> Vec<Finding> {
        [self.main.newly_skipped(), self.extra.newly_skipped()].concat()
    }
}
