//! Fills a job's settings from the keywords of a call.

use std::env;
use std::path::PathBuf;
use std::sync::OnceLock;

use ocrtrain_job::settings::{self, Named, Refusal, Settings};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use serde_json::Value;

use crate::errors::exception;

/// The settings whose words are numbers, or may be.
const NUMBERED: [&str; 3] = ["image-column", "text-column", "norm-mode"];
const VARIABLES: [(&str, &str); 2] = [("device", "OCRTRAIN_DEVICE"), ("threads", "OCRTRAIN_THREADS")];

/// The `ocrtrain` command of this installation, in which GPU drivers are tried.
pub static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// The keywords with which a function has been called.
pub struct Keywords<'a> {
    function: &'a str,
    pub given: Named,
}

impl<'a> Keywords<'a> {
    pub fn parse(function: &'a str, json: &str) -> PyResult<Self> {
        let given = serde_json::from_str(json).map_err(|cause| PyTypeError::new_err(cause.to_string()))?;
        Ok(Self { function, given })
    }

    pub fn has(&self, name: &str) -> bool {
        self.given.get(name).is_some_and(|value| !value.is_null())
    }

    /// Takes the device and the threads from the environment, as the command does, unless they are given.
    pub fn with_environment(mut self) -> Self {
        for (name, variable) in VARIABLES {
            if let Ok(text) = env::var(variable)
                && !self.has(name)
            {
                self.given.insert(name.into(), text.parse::<u64>().map_or(text.into(), Value::from));
            }
        }
        self
    }

    /// Those that are given, under the names of their flags.
    pub fn normalize<T: Settings>(self) -> PyResult<Named> {
        let function = self.function;
        settings::normalize::<T>(self.given, |name| NUMBERED.contains(&name)).map_err(|refusal| match refusal {
            Refusal::Unknown { name, nearest } => {
                let advice = nearest.map(|flag| format!("; did you mean '{}'?", keyword(&flag))).unwrap_or_default();
                PyTypeError::new_err(format!("{function}() got an unexpected keyword argument '{name}'{advice}"))
            }
            Refusal::WrongType { .. } => PyTypeError::new_err(format!("{function}(): {refusal}")),
            Refusal::WrongValue { .. } | Refusal::Twice { .. } => exception(refusal.into()),
        })
    }

    pub fn fill<T: Settings>(self) -> PyResult<T> {
        settings::fill(self.normalize::<T>()?).map_err(exception)
    }
}

fn keyword(flag: &str) -> String {
    if flag == "from" { "from_model".into() } else { flag.replace('-', "_") }
}
