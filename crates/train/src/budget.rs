//! How long a run may last, and why it ended.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

/// A budget is short if it has fewer lines than this, and also fewer than [`SHORT_EPOCHS`] epochs.
const SHORT_LINES: u64 = 15_000;
const SHORT_EPOCHS: u64 = 6;

/// How long to train. The first limit to be reached ends the run. With none, it ends when the error stops falling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// The most lines to train on.
    pub lines: Option<u64>,
    /// The most passes over the training lines.
    pub epochs: Option<u64>,
    /// The most time to spend on training.
    pub seconds: Option<f64>,
}

impl Budget {
    /// Whether a new network would still be far from fitting its lines at the end, so that augmentation only slows it.
    pub fn is_short(&self, epoch_lines: u64) -> bool {
        let short_lines = SHORT_LINES.min(SHORT_EPOCHS.saturating_mul(epoch_lines));
        let has_few_lines = self.lines.is_some_and(|lines| lines < short_lines);
        let has_few_epochs = self.epochs.is_some_and(|epochs| epochs.saturating_mul(epoch_lines) < short_lines);
        has_few_lines || has_few_epochs
    }

    pub(crate) fn is_unlimited(&self) -> bool {
        *self == Self::default()
    }
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The budget of lines was used up.
    MaxLines,
    /// The budget of epochs was used up.
    Epochs,
    /// The budget of time was used up.
    MaxTime,
    /// There was no budget, and the error had stopped falling.
    NoImprovement,
    /// The error had fallen to its target.
    TargetReached,
    /// The run was told to stop. It can be resumed.
    Interrupted,
}

impl Display for StopReason {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::MaxLines => "--max-lines was reached",
            Self::Epochs => "--epochs was reached",
            Self::MaxTime => "--max-time was reached",
            Self::TargetReached => "--target-cer was reached",
            Self::Interrupted => "it was interrupted; add --resume to go on",
            Self::NoImprovement => "CER had stopped improving",
        })
    }
}
