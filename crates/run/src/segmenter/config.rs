//! The settings for training a line finder.

use std::path::PathBuf;

use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::usage::{check_range, refuse_if};
use ocrtrain_job::{Result, StopHandle};
use ocrtrain_train::Budget;
use serde::{Deserialize, Serialize};

use crate::validate::MAX_SECONDS;

/// The settings of [`train_segmenter`](super::train_segmenter).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct TrainSegmenterConfig {
    /// Files of PAGE or ALTO with their images, or folders of these. Each one that is named is drawn from equally often.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "PAGE"))]
    pub pages: Vec<PathBuf>,
    /// The folder for the line finder, its checkpoints and its report.
    #[cfg_attr(feature = "cli", arg(long, value_name = "RUN"))]
    pub output: PathBuf,
    /// Fine-tune this line finder: builtin, or the folder or the file of one [default: start from scratch].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FINDER"))]
    pub from: Option<PathBuf>,
    /// The pages that pick the best weights; may be repeated [default: a tenth of the pages, if there are at least ten].
    #[cfg_attr(feature = "cli", arg(long, value_name = "PAGE"))]
    pub eval: Vec<PathBuf>,
    /// Stop after this many crops of pages [default: 3000 with `--from`, or else 40000].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub max_crops: Option<u64>,
    /// Stop after training for this long.
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS"))]
    pub max_time: Option<f64>,
    /// The seed of the first weights and of every crop [default: 0].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub seed: Option<u64>,
    /// Continue from the checkpoint in the output folder, if there is one.
    #[cfg_attr(feature = "cli", arg(long))]
    pub resume: bool,
    /// How often to save the checkpoint and the best weights so far [default: 60].
    #[cfg_attr(feature = "cli", arg(long, value_name = "SECONDS"))]
    pub checkpoint_every: Option<f64>,
    /// Ends the run, which saves its work.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub stop: StopHandle,
    /// The threads and the device.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl TrainSegmenterConfig {
    /// Settings to train from scratch on one file or folder of pages.
    pub fn new(pages: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { pages: vec![pages.into()], output: output.into(), ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        refuse_if(self.pages.is_empty(), "there is nothing to learn from; give pages with PAGE or ALTO")?;
        refuse_if(self.output.as_os_str().is_empty(), "the run needs a folder; give --output")?;
        check_range("--max-crops", self.max_crops, 1..=u64::from(u32::MAX))?;
        check_range("--max-time", self.max_time, 0.001..=MAX_SECONDS)?;
        check_range("--checkpoint-every", self.checkpoint_every, 0.0..=MAX_SECONDS)
    }

    /// The budget, if any of its limits is given.
    pub(super) fn budget(&self) -> Option<Budget> {
        Some(Budget { lines: self.max_crops, epochs: None, seconds: self.max_time })
            .filter(|&budget| budget != Budget::default())
    }

    pub(super) fn default_budget(&self) -> Budget {
        Budget { lines: Some(if self.from.is_some() { 3_000 } else { 40_000 }), ..Budget::default() }
    }
}
