//! The error of this crate.

use crate::checkpoint_version::CHECKPOINT_VERSION;

/// Why training or recognition failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The lines that training needs are missing, or could not be produced.
    #[error("{0}")]
    Line(String),
    /// A checkpoint cannot be read.
    #[error("{0}")]
    Checkpoint(String),
    /// A checkpoint has a later format, with this version.
    #[error("its format is version {0}, and this release reads {CHECKPOINT_VERSION}; upgrade ocrtrain")]
    Newer(u64),
    /// A recognizer's file was given for a line finder, or the other way round. This is the kind that was wanted.
    #[error("it is not that of a {0}; `train` makes recognizers, and `train-segmenter` makes line finders")]
    OtherKind(&'static str),
    /// The loss or its gradient stopped being a number after this many lines.
    #[error(
        "training diverged after {0} lines: the loss is no longer a number, and the weights were left as they were; \
         start again with a lower learning rate, or from another model"
    )]
    Diverged(u64),
    /// Another process of the run sent something that this one did not expect.
    #[error("the processes of this run do not understand each other; start the same ocrtrain on every machine")]
    Peers,
    /// A model cannot be read or written.
    #[error(transparent)]
    Model(#[from] ocrtrain_model::Error),
    /// The network or its device failed.
    #[error(transparent)]
    Network(#[from] ocrtrain_nn::Error),
}

impl From<ocrtrain_recognize::Error> for Error {
    fn from(error: ocrtrain_recognize::Error) -> Self {
        match error {
            ocrtrain_recognize::Error::Network(cause) => Self::Network(cause),
        }
    }
}
