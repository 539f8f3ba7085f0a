//! Updates that have been queued on a device, and whose loss is not known yet.

use std::collections::VecDeque;

use ocrtrain_nn::kernels::Outcome;

use crate::error::Error;
use crate::progress::Progress;

/// A device leaves out an update whose loss or gradient is not a number. The run stops after more than this many such
/// updates in a row.
const MAX_REFUSED_IN_A_ROW: u32 = 10;

/// The size of the batch that an update was made from.
struct Update {
    lines: usize,
    labels: usize,
}

/// Matches the outcomes that a device reports to the updates that it was given.
#[derive(Default)]
pub(crate) struct PendingUpdates {
    /// The oldest is first.
    queue: VecDeque<Update>,
    refused_in_a_row: u32,
}

impl PendingUpdates {
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    /// Notes an update from a batch with this many lines and labels.
    pub fn push(&mut self, lines: usize, labels: usize) {
        self.queue.push_back(Update { lines, labels });
    }

    /// Takes the outcomes of the oldest updates into `progress`. It fails if training has diverged.
    pub fn record(&mut self, outcomes: Vec<Outcome>, progress: &mut Progress) -> Result<(), Error> {
        for outcome in outcomes {
            let Some(update) = self.queue.pop_front() else { break };
            if outcome.gradient_norm.is_finite() && outcome.loss.is_finite() {
                progress.record_loss(update.lines, outcome.loss / update.labels as f64);
                self.refused_in_a_row = 0;
            } else if self.refused_in_a_row == MAX_REFUSED_IN_A_ROW {
                return Err(Error::Diverged(progress.lines));
            } else {
                self.refused_in_a_row += 1;
                progress.refused += 1;
            }
        }
        Ok(())
    }
}
