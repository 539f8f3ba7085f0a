//! What only a driver can tell. The parent process asks, and a child process answers.

use ocrtrain_gpu::{LstmLayer, Trial, Tuning, Variant};
use ocrtrain_nn::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::backend::{Kind, Route, Setup, Words};
use crate::checks::{self, Check};
use crate::host::cache_folder;
use crate::probe::{Ending, Probe, TIMEOUT_VARIABLE};
use crate::{failure, timing};

#[derive(Serialize, Deserialize)]
pub(crate) enum Question {
    /// Answered by a `Listing`.
    List,
    /// Answered by the `Route` that passed the quick check.
    Health(Setup),
    /// Answered by nothing, if the check passes.
    Check(Check, Vec<Setup>),
    /// Answered by a [`Tried`] for each layer.
    Variant { gpu: usize, variant: Variant, layers: Vec<LstmLayer>, batch_size: usize },
    /// Answered by lines a second.
    Speed { gpu: Setup, tuning: Tuning, spec: String, batch_size: usize },
}

/// What came of running a variant on a layer.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Tried {
    Ran(Trial),
    DoesNotFit,
    OutOfMemory,
}

impl Question {
    pub fn ask<T: DeserializeOwned>(&self, kind: Kind, probe: &Probe) -> Result<T> {
        let Words { driver, tool, .. } = kind.words();
        let (status, output) = match (probe.run(&json!([kind, self]).to_string())?, self.library()) {
            (Ending::Exited { status, output }, _) => (status, output),
            (Ending::Hung { after }, Some(library)) => {
                return Err(failure(format!("{library} did not answer in {after:?}")));
            }
            (Ending::Hung { after }, None) => {
                let remedy = format!("try {tool}, or raise {TIMEOUT_VARIABLE}");
                return Err(failure(format!("{driver} did not answer in {after:?}; {remedy}")));
            }
        };
        // A library may have printed something of its own.
        let answer =
            output.lines().rev().find_map(|row| serde_json::from_str::<std::result::Result<T, String>>(row).ok());
        match (answer, self.library()) {
            (Some(answer), _) => answer.map_err(failure),
            (None, Some(library)) => Err(failure(format!("{library} crashed ({status})"))),
            (None, None) => Err(failure(format!("{driver} crashed ({status}); reinstall the driver"))),
        }
    }

    /// The library that is on trial. The GPU has passed without it, so a crash or a hang is its fault.
    fn library(&self) -> Option<String> {
        match self {
            Self::Health(Setup { route: Route::Library { path, .. }, .. }) => Some(path.display().to_string()),
            _ => None,
        }
    }

    fn answer(self, kind: Kind) -> Result<Value> {
        let cache = cache_folder();
        let open = |gpus: &[Setup]| kind.backend().open(gpus, cache.as_deref());
        Ok(match self {
            Self::List => json!(kind.backend().list()?),
            Self::Health(gpu) => json!(checks::quick(&gpu, &open)?),
            Self::Check(check, gpus) => json!(check.run(&gpus, &open)?),
            Self::Variant { gpu, variant, layers, batch_size } => {
                let hardware = open(&[Setup::built_in(gpu)])?.hardware;
                let try_on = |layer| match hardware.try_variant(layer, variant, batch_size) {
                    Ok(trial) => Ok(trial.map_or(Tried::DoesNotFit, Tried::Ran)),
                    Err(Error::OutOfMemory(_)) => Ok(Tried::OutOfMemory),
                    Err(error) => Err(error),
                };
                json!(layers.into_iter().map(try_on).collect::<Result<Vec<_>>>()?)
            }
            Self::Speed { gpu, tuning, spec, batch_size } => {
                let hardware = open(&[gpu])?.hardware;
                json!(timing::profile(|model| hardware.load(model, &[tuning]), &spec.parse()?, batch_size)?)
            }
        })
    }
}

/// Answers the question that a [`Probe`] was started with. The process must print the result as a line of its own.
pub fn answer(question: &str) -> String {
    let answer = match serde_json::from_str::<(Kind, Question)>(question) {
        Ok((kind, question)) => question.answer(kind).map_err(|error| error.to_string()),
        Err(cause) => Err(format!("the process that tries the GPU is of another release ({cause})")),
    };
    json!(answer).to_string()
}
