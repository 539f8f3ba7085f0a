//! Puts a question to the probe, and turns a crash or a hang into an error that says what was at fault.

use std::process::ExitStatus;

use ocrtrain_nn::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::backend::{Kind, MatmulRoute, Setup};
use crate::error::device_error;
use crate::host::Host;
use crate::probe::{Ending, TIMEOUT_VARIABLE};
use crate::question::{Failure, Question};

/// Asks one backend a question. `T` must be the type that answers this kind of [`Question`].
pub(crate) fn ask<T: DeserializeOwned>(host: &Host, kind: Kind, question: &Question) -> Result<T> {
    let names = kind.names();
    let library = library_under_test(question);
    let problem = match host.probe.run(json!([kind, question]).to_string(), host.threads)? {
        Ending::Exited { status, output } => match (find_answer(&output), library) {
            (Some(answer), _) => return answer,
            (None, _) if is_ended_from_outside(status) => return Err(Error::Killed(status.to_string())),
            (None, Some(library)) => format!("{library} crashed ({status})"),
            (None, None) => format!("{} crashed ({status}); reinstall the driver", names.driver),
        },
        Ending::Returned { output } => match find_answer(&output) {
            Some(answer) => return answer,
            None => format!("{} gave an answer that cannot be read", names.driver),
        },
        Ending::Panicked { message } => {
            format!("trying {} ended in a panic ({message})", library.as_deref().unwrap_or(names.driver))
        }
        Ending::Hung { after } => match library {
            Some(library) => format!("{library} did not answer in {after:?}"),
            None => format!(
                "{} did not answer in {after:?}; try {}, or raise {TIMEOUT_VARIABLE}",
                names.driver, names.diagnostic_tool
            ),
        },
    };
    Err(device_error(problem))
}

/// Whether a process was ended by a user, or by a system that was short of memory.
#[cfg(unix)]
fn is_ended_from_outside(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;
    // These are SIGHUP, SIGINT, SIGKILL and SIGTERM.
    matches!(status.signal(), Some(1 | 2 | 9 | 15))
}

/// Whether a process was ended by Ctrl-C, which is `STATUS_CONTROL_C_EXIT`.
#[cfg(not(unix))]
fn is_ended_from_outside(status: ExitStatus) -> bool {
    status.code() == Some(0xC000_013A_u32 as i32)
}

/// Finds the last row of the output that is an answer. A driver or a library may have printed rows of its own.
fn find_answer<T: DeserializeOwned>(output: &str) -> Option<Result<T>> {
    let answer: std::result::Result<T, Failure> =
        output.lines().rev().find_map(|row| serde_json::from_str(row).ok())?;
    Some(answer.map_err(Error::from))
}

/// The path of the library that a question tests, if any. The GPU has already passed its check without that library, so
/// a crash or a hang is the library's fault.
fn library_under_test(question: &Question) -> Option<String> {
    match question {
        Question::Health(Setup { route: MatmulRoute::Library { path, .. }, .. }) => Some(path.display().to_string()),
        _ => None,
    }
}
