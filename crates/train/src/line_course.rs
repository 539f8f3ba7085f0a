//! The course of a recognizer, which learns from lines and is judged by its character error rate.

use std::ops::Range;

use ocrtrain_data::{Finding, Line};
use ocrtrain_model::Model;
use ocrtrain_nn::Engine;
use ocrtrain_recognize::{Evaluation, Recognizer};

use crate::batch::{Batch, Batcher, Round};
use crate::checkpoint::Checkpoint;
use crate::course::Course;
use crate::error::Error;
use crate::evaluator::{Evaluator, evaluation_interval, shortest_interval};
use crate::peers::Peers;
use crate::source::LineSource;

/// The lines that a recognizer is trained and evaluated on.
pub struct LineCourse<'a> {
    batcher: Batcher<'a>,
    evaluator: Evaluator<'a>,
    evaluation_interval: u64,
}

impl<'a> LineCourse<'a> {
    pub(crate) fn new(run: &Checkpoint, source: &'a dyn LineSource, evaluation: &'a [Line]) -> Result<Self, Error> {
        if source.epoch_lines() == 0 || evaluation.is_empty() || run.recipe.batch_sizes.contains(&0) {
            let message = "training needs lines to learn from, lines to evaluate on, and a batch size of at least 1";
            return Err(Error::Line(message.into()));
        }
        let mut batcher = Batcher::new(source, run.latest.spec(), run.recipe.seed);
        if run.recipe.splicing > 0.0 {
            batcher.prepare_splicing(&run.latest, run.recipe.restyling)?;
        }
        Ok(Self {
            batcher,
            evaluator: Evaluator::new(evaluation, run.latest.spec().height()),
            evaluation_interval: evaluation_interval(evaluation.len()).max(shortest_interval(&run.recipe)),
        })
    }
}

impl Course for LineCourse<'_> {
    type Model = Model;
    type Evaluation = Evaluation;

    fn epoch_lines(&self) -> u64 {
        self.batcher.source.epoch_lines() as u64
    }

    fn evaluation_interval(&self) -> u64 {
        self.evaluation_interval
    }

    fn batches(&mut self, round: &Round, peers: &dyn Peers) -> Result<Vec<Batch>, Error> {
        self.batcher.batches(round, peers)
    }

    fn newly_skipped(&self) -> Vec<Finding> {
        self.batcher.source.newly_skipped()
    }

    fn evaluation_parts(&self, peers: &dyn Peers) -> Vec<Range<usize>> {
        self.evaluator.chunks(peers)
    }

    fn evaluate(
        &self,
        part: Range<usize>,
        engine: &mut dyn Engine,
        model: &Model,
        peers: &dyn Peers,
        evaluation: &mut Evaluation,
    ) -> Result<(), Error> {
        self.evaluator.read_chunk(part, Recognizer::on(engine, model), peers, evaluation)
    }

    fn errors(evaluation: &Evaluation) -> Result<(f64, usize), Error> {
        match evaluation.skipped.first() {
            Some(first) if evaluation.lines == 0 => {
                Err(Error::Line(format!("no evaluation line can be read: {first}")))
            }
            _ => Ok((evaluation.errors.cer(), evaluation.errors.character_edits())),
        }
    }
}
