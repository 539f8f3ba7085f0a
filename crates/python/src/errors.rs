//! Errors as Python's exceptions.

use pyo3::{PyErr, import_exception};

import_exception!(ocrtrain._errors, Error);
import_exception!(ocrtrain._errors, UsageError);

/// The exception for a job that failed. Its message is the one that the program prints.
pub fn exception(error: impl Into<anyhow::Error>) -> PyErr {
    let error = error.into();
    let message = format!("{error:#}");
    if error.downcast_ref().is_some_and(ocrtrain::Error::is_usage) {
        UsageError::new_err(message)
    } else {
        Error::new_err(message)
    }
}

/// The exception for flags that the parser refused, without its advice on typing a command line.
pub fn refusal(error: clap::Error) -> PyErr {
    let message = error.to_string();
    let is_advice = |paragraph: &str| paragraph.starts_with("Usage:") || paragraph.starts_with("For more information");
    let paragraphs = message.trim_start_matches("error: ").split("\n\n").filter(|paragraph| !is_advice(paragraph));
    UsageError::new_err(paragraphs.collect::<Vec<_>>().join("\n"))
}
