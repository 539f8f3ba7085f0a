//! What the training loop needs to know of the thing that it trains: a recognizer, or a line finder.

use std::ops::Range;

use candle_core::Tensor;
use ocrtrain_data::Finding;
use ocrtrain_model::{Error as ModelError, Model, NetworkFile};
use ocrtrain_nn::Engine;

use crate::batch::{Batch, Round};
use crate::error::Error;
use crate::peers::Peers;

/// A network with whatever else its file holds.
pub trait Trainable: AsRef<NetworkFile> + Clone {
    /// What messages call it.
    const KIND: &str;
    /// The key in the metadata of its checkpoints.
    const CHECKPOINT_KEY: &str;

    /// Returns it with the float `weights` that it has reached by training on `lines` more lines.
    fn with_weights(&self, weights: Vec<Tensor>, lines: u64) -> Result<Self, ModelError>;
    /// Writes its file.
    fn to_bytes(&self) -> Result<Vec<u8>, ModelError>;
    /// Reads its file.
    fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError>;
}

impl Trainable for Model {
    const KIND: &str = "recognizer";
    const CHECKPOINT_KEY: &str = "ocrtrain.checkpoint";

    fn with_weights(&self, weights: Vec<Tensor>, lines: u64) -> Result<Self, ModelError> {
        self.trained(weights, lines)
    }

    fn to_bytes(&self) -> Result<Vec<u8>, ModelError> {
        self.to_traineddata(self.precision())
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, ModelError> {
        Self::from_traineddata(bytes)
    }
}

/// What a run learns from, and what it is judged by.
pub trait Course {
    /// The thing that is trained.
    type Model: Trainable;
    /// The result of judging it.
    type Evaluation: Default;

    /// The number of lines in one pass over the material.
    fn epoch_lines(&self) -> u64;
    /// The number of lines between evaluations.
    fn evaluation_interval(&self) -> u64;
    /// Prepares the lines of a round.
    fn batches(&mut self, round: &Round, peers: &dyn Peers) -> Result<Vec<Batch>, Error>;
    /// The lines that have turned out to be unusable since this was last called.
    fn newly_skipped(&self) -> Vec<Finding> {
        Vec::new()
    }
    /// Divides an evaluation into parts, between which the run can be interrupted.
    fn evaluation_parts(&self, peers: &dyn Peers) -> Vec<Range<usize>>;
    /// Adds one part to `evaluation`. `engine` has the latest weights of `model`.
    fn evaluate(
        &self,
        part: Range<usize>,
        engine: &mut dyn Engine,
        model: &Self::Model,
        peers: &dyn Peers,
        evaluation: &mut Self::Evaluation,
    ) -> Result<(), Error>;
    /// The error rate in percent, and the number of errors.
    fn errors(evaluation: &Self::Evaluation) -> Result<(f64, usize), Error>;
}
