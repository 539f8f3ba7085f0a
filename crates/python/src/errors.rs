//! Errors as Python's exceptions.

use pyo3::{PyErr, import_exception};

import_exception!(ocrtrain._errors, Error);
import_exception!(ocrtrain._errors, UsageError);

/// The exception for a job that failed. Its message is the one that the program prints.
pub fn exception(error: ocrtrain::Error) -> PyErr {
    if error.is_usage() { UsageError::new_err(error.to_string()) } else { Error::new_err(error.to_string()) }
}
