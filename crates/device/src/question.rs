//! The questions that can only be answered by loading a GPU's driver. `ask.rs` sends them to the probe as JSON, and
//! `answer.rs` is what the probe runs.

use ocrtrain_gpu::{Trial, TunedLayer, Tuning, Variant};
use ocrtrain_nn::Error;
use serde::{Deserialize, Serialize};

use crate::backend::Setup;
use crate::checks::Check;
use crate::timing::Activity;

#[derive(Serialize, Deserialize)]
pub(crate) enum Question {
    /// Lists the devices. The answer is a `Listing`.
    List,
    /// Runs the quick check. The answer is the `MatmulRoute` that passed.
    Health(Setup),
    /// Runs one part of the whole check. The answer is `()` if it passes.
    Check(Check, Vec<Setup>),
    /// Runs a variant on some layers. The answer is a [`TrialOutcome`] for each layer.
    Variant { gpu: usize, variant: Variant, layers: Vec<TunedLayer>, batch_size: usize },
    /// Times a network, given in VGSL. The answer is the number of lines a second.
    Speed { gpu: Setup, tuning: Tuning, spec: String, activity: Activity, batch_size: usize },
}

/// Why a question has no answer.
#[derive(Serialize, Deserialize)]
pub(crate) enum Failure {
    /// The device with this name is out of memory.
    OutOfMemory(String),
    Other(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::OutOfMemory(device) => Self::OutOfMemory(device),
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::OutOfMemory(device) => Self::OutOfMemory(device),
            Failure::Other(message) => Self::Device(message),
        }
    }
}

/// The result of running a variant on a layer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum TrialOutcome {
    Ran(Trial),
    DoesNotFit,
    OutOfMemory,
}
