//! What a run reports while it goes on, and when it has ended.

use ocrtrain_data::Finding;
use ocrtrain_model::Model;
use ocrtrain_recognize::Evaluation;

use crate::budget::StopReason;
use crate::checkpoint::Checkpoint;
use crate::progress::Progress;

/// Something that has happened in a run.
pub enum Event<'a, M = Model, E = Evaluation> {
    /// More lines have been trained on.
    Advanced {
        /// Where the run stands.
        progress: &'a Progress,
        /// How much of the run is done, from 0 to 1, if its end is known.
        share_done: Option<f64>,
    },
    /// The evaluation lines have been read.
    Evaluated {
        /// Where the run stands.
        progress: &'a Progress,
        /// How well they were read.
        evaluation: &'a E,
        /// Whether these weights are the best so far.
        is_best: bool,
    },
    /// The network has begun to read, and the run turns to its main batch size, learning rate and augmentation.
    OpeningEnded(&'a Progress),
    /// The error has stopped falling, and a run without a budget begins to lower its learning rate.
    DecayStarted(&'a Progress),
    /// A training line has turned out to be damaged. Another line takes its place whenever it is due.
    Skipped(&'a Finding),
    /// It is time to save this checkpoint. The last event of a run is always one of these.
    Checkpoint(&'a Checkpoint<M>),
}

/// A run that has ended.
pub struct Finished<M = Model> {
    /// Its last checkpoint.
    pub run: Checkpoint<M>,
    /// Why it ended.
    pub reason: StopReason,
    /// How long this trainer's device computed for.
    pub device_seconds: f64,
}
