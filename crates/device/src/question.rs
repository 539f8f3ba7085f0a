//! The questions that can only be answered by loading a GPU's driver. `ask.rs` sends them to the probe as JSON, and
//! `answer.rs` is what the probe runs.

use ocrtrain_gpu::{LstmLayer, Trial, Tuning, Variant};
use serde::{Deserialize, Serialize};

use crate::backend::Setup;
use crate::checks::Check;

#[derive(Serialize, Deserialize)]
pub(crate) enum Question {
    /// Lists the devices. The answer is a `Listing`.
    List,
    /// Runs the quick check. The answer is the `MatmulRoute` that passed.
    Health(Setup),
    /// Runs one part of the whole check. The answer is `()` if it passes.
    Check(Check, Vec<Setup>),
    /// Runs an LSTM variant on some layers. The answer is a [`TrialOutcome`] for each layer.
    Variant { gpu: usize, variant: Variant, layers: Vec<LstmLayer>, batch_size: usize },
    /// Times the training of a network, given in VGSL. The answer is the number of lines a second.
    Speed { gpu: Setup, tuning: Tuning, spec: String, batch_size: usize },
}

/// The result of running a variant on a layer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum TrialOutcome {
    Ran(Trial),
    DoesNotFit,
    OutOfMemory,
}
