//! What a writer tells of when it goes on, although something was not as it should be.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

/// Something that a user should know about an output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WriteWarning {
    /// A file was in the way, and has been kept under another name.
    Kept {
        /// Where it was.
        path: PathBuf,
        /// Where it is now.
        kept_as: PathBuf,
    },
    /// The file system has no locks, so nothing keeps a second run out.
    NotLocked {
        /// The file or folder that was to be locked.
        output: PathBuf,
        /// What the operating system said.
        cause: String,
    },
}

impl Display for WriteWarning {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Kept { path, kept_as } => {
                write!(out, "{} was there before, and is kept as {}", path.display(), kept_as.display())
            }
            Self::NotLocked { output, cause } => {
                write!(out, "cannot lock {} ({cause}), so nothing keeps a second run out", output.display())
            }
        }
    }
}
