//! The probe's side of a question: it loads the driver and does the work.

use ocrtrain_nn::{Error, Result};
use serde_json::{Value, json};

use crate::backend::{Kind, Setup};
use crate::cache::cache_folder;
use crate::question::{Failure, Question, TrialOutcome};
use crate::{checks, timing};

/// Answers the question that a [`Probe`](crate::Probe) gave to a child process as its last argument.
///
/// The process must print the result on a line of its own. The work runs on the current rayon pool.
pub fn answer(question: &str) -> String {
    let answer = match serde_json::from_str::<(Kind, Question)>(question) {
        Ok((kind, question)) => run(kind, question).map_err(Failure::from),
        Err(cause) => Err(Failure::Other(format!("the process that tries the GPU is of another release ({cause})"))),
    };
    json!(answer).to_string()
}

fn run(kind: Kind, question: Question) -> Result<Value> {
    let cache_folder = cache_folder();
    let open = |setups: &[Setup]| kind.backend().open(setups, cache_folder.as_deref());
    Ok(match question {
        Question::List => json!(kind.backend().list()?),
        Question::Health(setup) => json!(checks::quick(&setup, &open)?),
        Question::Check(check, setups) => {
            check.run(&setups, &open)?;
            Value::Null
        }
        Question::Variant { gpu, variant, layers, batch_size } => {
            let hardware = open(&[Setup::built_in(gpu)])?.hardware;
            let mut outcomes = Vec::new();
            for layer in layers {
                outcomes.push(match hardware.try_variant(layer, variant, batch_size) {
                    Ok(Some(trial)) => TrialOutcome::Ran(trial),
                    Ok(None) => TrialOutcome::DoesNotFit,
                    Err(Error::OutOfMemory(_)) => TrialOutcome::OutOfMemory,
                    Err(error) => return Err(error),
                });
            }
            json!(outcomes)
        }
        Question::Speed { gpu, tuning, spec, activity, batch_size } => {
            let hardware = open(&[gpu])?.hardware;
            json!(timing::lines_per_second(
                |model| hardware.load(model, &[tuning]),
                &spec.parse()?,
                activity,
                batch_size
            )?)
        }
    })
}
