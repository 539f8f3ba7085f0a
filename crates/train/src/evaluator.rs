//! Reads the evaluation lines during a run. The processes of the run share the work.

use std::ops::Range;
use std::sync::OnceLock;

use ocrtrain_data::Line;
use ocrtrain_files::Problem;
use ocrtrain_image::Scaled;
use ocrtrain_nn::Optimiser;
use ocrtrain_recognize::{Evaluation, Recognizer};

use crate::cache::empty_cache;
use crate::error::Error;
use crate::peers::Peers;
use crate::recipe::Recipe;

/// Reading a line costs a third of training on it. Training on this many lines for each one that is read keeps
/// evaluation near 4% of a run.
const TRAINED_PER_EVALUATED: u64 = 8;
const MIN_INTERVAL: u64 = 1000;
/// With fewer updates between evaluations, a run in large batches would seem to have stopped improving.
const MIN_UPDATES: u64 = 50;
/// How many lines each process reads before the run checks for an interruption.
const LINES_PER_PROCESS: usize = 256;
/// Scaled evaluation lines are kept up to this many bytes, which is about 2,500 ordinary lines.
const CACHE_BYTES: usize = 64 << 20;

/// How many lines a run trains on between evaluations, if it has this many evaluation lines.
pub fn evaluation_interval(lines: usize) -> u64 {
    MIN_INTERVAL.max(TRAINED_PER_EVALUATED * lines as u64)
}

/// The fewest lines between evaluations that a recipe allows. AdamW keeps the intervals of the earlier releases.
pub(crate) fn shortest_interval(recipe: &Recipe) -> u64 {
    if recipe.optimiser == Optimiser::AdamW { 0 } else { MIN_UPDATES * recipe.batch_sizes[1] as u64 }
}

/// The evaluation lines of a run.
pub(crate) struct Evaluator<'a> {
    lines: &'a [Line],
    /// The height of the network's input.
    height: usize,
    cache: Vec<OnceLock<Scaled>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(lines: &'a [Line], height: usize) -> Self {
        Self { lines, height, cache: empty_cache(lines, height, CACHE_BYTES) }
    }

    /// Divides the lines into chunks, between which the run can be interrupted.
    pub fn chunks(&self, peers: &dyn Peers) -> Vec<Range<usize>> {
        let count = self.lines.len();
        let size = LINES_PER_PROCESS * peers.count();
        (0..count).step_by(size).map(|start| start..count.min(start + size)).collect()
    }

    /// Reads this process's share of a chunk, and adds the readings of all processes to `evaluation`.
    pub fn read_chunk(
        &self,
        chunk: Range<usize>,
        mut recognizer: Recognizer,
        peers: &dyn Peers,
        evaluation: &mut Evaluation,
    ) -> Result<(), Error> {
        let share = chunk.len().div_ceil(peers.count());
        let start = chunk.end.min(chunk.start + share * peers.rank());
        let end = chunk.end.min(start + share);
        let cache = self.cache.get(start..).unwrap_or_default();
        let own = recognizer.read_lines(&self.lines[start..end], cache)?;

        // Only the texts are sent. Each process finds out for itself why a line has none.
        let own: Vec<Option<String>> = own.into_iter().map(Result::ok).collect();
        let readings = peers.exchange(own)?.into_iter().flatten();
        for (line, reading) in self.lines[chunk].iter().zip(readings) {
            evaluation.add_or_skip(line, reading.ok_or_else(|| self.why_unread(line)));
        }
        Ok(())
    }

    fn why_unread(&self, line: &Line) -> Problem {
        match line.image().and_then(|image| Scaled::new(&image, self.height)) {
            Err(problem) => problem,
            Ok(_) => Problem::new("another process could not read it; give every process the same files"),
        }
    }
}
