//! `ocrtrain._native`, the compiled part of the Python package in `python/ocrtrain`.
//!
//! The package spells its keywords as flags, so that the program's own parser reads them, and takes results as JSON.
//! Neither part decides anything. `_native.pyi` has the types of what is here.

mod commands;
mod errors;
mod events;
mod images;
mod job;
mod model;
mod records;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{images::Pixels, job::Job, model::Model, records::write_records};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    /// Runs the `ocrtrain` program, and returns its exit status.
    #[pyfunction]
    fn main(py: Python, command_line: Vec<OsString>) -> u8 {
        py.detach(|| ocrtrain::cli::main(command_line))
    }

    /// Removes the copies of models and pages that running jobs have made.
    #[pyfunction]
    fn remove_temporary_files() {
        ocrtrain_job::scratch::remove_all_before(|| ());
    }

    /// Names the `ocrtrain` command, in which GPU drivers are tried.
    #[pyfunction]
    fn set_program(file: PathBuf) {
        ocrtrain::cli::set_program(file);
    }
}
