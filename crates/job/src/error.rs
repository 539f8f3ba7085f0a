//! The error of every job.

use std::fmt::Display;

/// The result of a job.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a job failed. The message names the file or setting, the cause and, where there is one, the remedy.
///
/// Messages name settings by their flags: `--max-lines` is the field `max_lines`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting is out of range, or contradicts another.
    #[error("{0}")]
    Usage(String),
    /// The job cannot be done with these inputs, or in this place.
    #[error("{0}")]
    Failed(String),
    /// Another error, with the file or setting that it is about.
    #[error("{subject}: {cause}")]
    About {
        /// The file or setting, or what was being done.
        subject: String,
        /// What went wrong.
        cause: Box<Error>,
    },
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] ocrtrain_files::Error),
    /// The operating system refused something.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A text or an alphabet is malformed.
    #[error(transparent)]
    Text(#[from] ocrtrain_text::Error),
    /// A text cannot be set in these fonts.
    #[error(transparent)]
    Render(#[from] ocrtrain_render::Error),
    /// A model is malformed, or has a network that is not supported.
    #[error(transparent)]
    Model(#[from] ocrtrain_model::Error),
    /// The device cannot be used, or failed while it worked.
    #[error(transparent)]
    Device(#[from] ocrtrain_nn::Error),
    /// Reading lines failed.
    #[error(transparent)]
    Reading(#[from] ocrtrain_recognize::Error),
    /// Training failed, or a checkpoint cannot be read.
    #[error(transparent)]
    Training(#[from] ocrtrain_train::Error),
}

impl Error {
    /// Whether the settings are at fault, whatever the files hold.
    pub fn is_usage(&self) -> bool {
        matches!(self.root(), Self::Usage(_))
    }

    /// The error without the subjects that have been put before it.
    pub fn root(&self) -> &Self {
        match self {
            Self::About { cause, .. } => cause.root(),
            other => other,
        }
    }
}

/// Names the file or setting that an error is about.
pub trait About<T> {
    /// Puts `subject` before the message of the error, if there is one.
    fn about(self, subject: impl Display) -> Result<T>;
}

impl<T, E: Into<Error>> About<T> for Result<T, E> {
    fn about(self, subject: impl Display) -> Result<T> {
        self.map_err(|cause| Error::About { subject: subject.to_string(), cause: Box::new(cause.into()) })
    }
}

/// Returns from the function with [`Error::Failed`] and a message, which is written as for `format!`.
#[macro_export]
macro_rules! fail {
    ($($message:tt)+) => {
        return Err($crate::Error::Failed(format!($($message)+)))
    };
}

pub(crate) use fail;
