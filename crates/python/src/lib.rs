//! `ocrtrain._native`, the compiled part of the Python package in `python/ocrtrain`.
//!
//! Keywords come in as JSON and fill the library's own settings, and results go out as JSON.
//! Neither part decides anything. `_native.pyi` has the types of what is here.

mod commands;
mod errors;
mod events;
mod images;
mod job;
mod keywords;
mod model;
mod records;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::path::PathBuf;

    use pyo3::prelude::*;

    use crate::keywords::PROGRAM;
    #[pymodule_export]
    use crate::{images::Pixels, job::Job, model::Model, records::write_records};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `ocrtrain` program, and returns its exit status.
    #[cfg(feature = "command")]
    #[pyfunction]
    fn main(py: Python, command_line: Vec<std::ffi::OsString>) -> u8 {
        let file = PROGRAM.get().cloned().unwrap_or_else(|| "ocrtrain".into());
        py.detach(|| ocrtrain::cli::main(file, command_line))
    }

    /// Removes the copies of models and pages that running jobs have made.
    #[pyfunction]
    fn remove_temporary_files() {
        ocrtrain_job::scratch::remove_all_before(|| ());
    }

    /// Names the `ocrtrain` command, in which GPU drivers are tried.
    #[pyfunction]
    fn set_program(file: PathBuf) {
        PROGRAM.get_or_init(|| file);
    }
}
