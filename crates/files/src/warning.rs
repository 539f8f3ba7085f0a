//! What a writer tells of when it goes on, although something was not as it should be.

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
