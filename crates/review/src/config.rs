//! The settings of a review.

use std::path::PathBuf;

use ocrtrain_job::compute::ComputeConfig;

/// The settings of a [`Review`](crate::Review).
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct ReviewConfig {
    /// A folder of line images, with their .pred.txt or .gt.txt files.
    #[cfg_attr(feature = "cli", arg(value_name = "DIR"))]
    pub folder: PathBuf,
    /// The port on 127.0.0.1, or 0 for any [default: the one that this folder had last time, or 8417 for the first
    /// folder].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub port: Option<u16>,
    /// A model that puts the transcriptions which `check` suspects first, and reads the lines that have none.
    #[cfg_attr(feature = "cli", arg(long))]
    pub model: Option<PathBuf>,
    /// The text is vertical.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// The threads and the device for the model.
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl ReviewConfig {
    /// Settings to review a folder.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..Self::default() }
    }
}
