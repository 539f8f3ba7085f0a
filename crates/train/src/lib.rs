//! The training loop. It takes a source of lines and the lanes of a device, and reports through events: it knows
//! nothing of fonts, of the kind of device or of the terminal.
//!
//! Every random draw is a function of the seed and of a line's position in the run, never of a shared stream. That is
//! why a run can be repeated or resumed to the bit.

#![warn(missing_docs)]

mod augment;
mod batch;
mod checkpoint;
mod evaluation;
mod peers;
mod recognise;
mod schedule;
mod source;
mod split;
mod stock_score;
mod trainer;
mod warp;

pub use checkpoint::{CHECKPOINT_VERSION, Checkpoint};
pub use evaluation::{Evaluation, Misreading};
pub use peers::Peers;
pub use recognise::{Comparison, Recogniser};
pub use schedule::{Augment, Budget, Progress, Recipe, StopReason};
pub use source::{Example, LineSource, Mixture, ScannedLines, check_fit};
pub use split::{hold_out, hold_out_by_lot, hold_out_share};
pub use stock_score::StockScore;
pub use trainer::{Event, Finished, Trainer, evaluation_interval};

/// Why training or recognition failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A line that could not be produced after training began.
    #[error("{0}")]
    Line(String),
    /// A checkpoint that cannot be read.
    #[error("{0}")]
    Checkpoint(String),
    /// A checkpoint in a later format.
    #[error("its format is version {0}, and this release reads {CHECKPOINT_VERSION}; upgrade ocrtrain")]
    Newer(u64),
    /// The loss or its gradient stopped being a number.
    #[error(
        "training diverged after {0} lines: the loss is no longer a number, and the weights were left as they were; \
         start again with a lower learning rate, or from another model"
    )]
    Diverged(u64),
    /// Another process sent what this one did not expect.
    #[error("the processes of this run do not understand each other; start the same ocrtrain on every machine")]
    Peers,
    /// A model that cannot be read or written.
    #[error(transparent)]
    Model(#[from] ocrtrain_model::Error),
    /// A failure of the network or its device.
    #[error(transparent)]
    Network(#[from] ocrtrain_nn::Error),
}
