//! What a run tells its caller as it goes.

use ocrtrain_job::Notice;
use ocrtrain_train::{Progress, StopReason};

use crate::segmenter_setup::SegmenterSetup;
use crate::setup::Setup;
use crate::warning::Warning;

/// Something that has happened in a run. It carries values, which a front end may turn into words.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// The run has chosen something, left something out, or written something.
    Notice(&'a Notice),
    /// The lines have been read, and training is about to start. From here on, a request to stop saves the run.
    Prepared(&'a Setup),
    /// The same as [`Prepared`](Self::Prepared), in training a line finder. Its progress counts crops of pages as lines.
    PagesPrepared(&'a SegmenterSetup),
    /// A few more batches have been trained on.
    #[non_exhaustive]
    Advanced {
        /// Where the run stands.
        progress: &'a Progress,
        /// How much of the run is done, from 0 to 1, if its end is known.
        share_done: Option<f64>,
    },
    /// The error on the evaluation lines has been measured.
    #[non_exhaustive]
    Evaluated {
        /// Where the run stands.
        progress: &'a Progress,
        /// The character error rate, in percent.
        cer: f64,
        /// The word error rate, in percent.
        wer: f64,
    },
    /// A line finder has been scored on the evaluation pages.
    #[non_exhaustive]
    PagesEvaluated {
        /// Where the run stands.
        progress: &'a Progress,
        /// The length of the lines that it missed, split, joined or invented, as a percentage of that of the true lines.
        line_error: f64,
    },
    /// The network has begun to read, so the run turns to its main batch size, learning rate and augmentation.
    BeganToRead(&'a Progress),
    /// The error has stopped falling, so a run without a budget lowers its learning rate and then ends.
    DecayStarted(&'a Progress),
    /// An update has been left out, because its loss or its gradient was not a number.
    UpdateRefused(&'a Progress),
    /// Something seems to be wrong with the model.
    Warning(&'a Warning),
    /// Training has ended and its work is saved. Only the closing measurements remain.
    Stopped(StopReason),
    /// Training has ended with the error that the run is about to return. Its last checkpoint is whole.
    Failed,
}
