//! A model that stays loaded between calls.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::Parser;
use ocrtrain::cli::shared_flags::DeviceFlags;
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::errors::{exception, refusal};
use crate::images;

#[derive(Parser)]
#[command(no_binary_name = true)]
struct Arguments {
    model: PathBuf,
    #[arg(long)]
    vertical: bool,
    #[command(flatten)]
    device: DeviceFlags,
}

/// A model on its device. Threads that share it take turns.
#[pyclass(frozen, module = "ocrtrain._native")]
pub struct Model {
    model: Mutex<ocrtrain::Model>,
    /// The characters that the model can print.
    #[pyo3(get)]
    alphabet: String,
    /// What loading had to tell.
    #[pyo3(get)]
    notices: Vec<String>,
}

#[pymethods]
impl Model {
    /// Loads a model, as named by words such as `["--device=cpu", "eng"]`.
    #[new]
    fn load(py: Python, words: Vec<OsString>) -> PyResult<Self> {
        let arguments = Arguments::try_parse_from(words).map_err(refusal)?;
        let compute = ocrtrain::cli::compute_config(&arguments.device);
        let mut model = py.detach(|| ocrtrain::Model::load_on(&arguments.model, &compute)).map_err(exception)?;
        model.set_vertical(arguments.vertical);
        let notices = model.notices().iter().flat_map(ocrtrain::Notice::lines).collect();
        Ok(Self { alphabet: model.alphabet(), notices, model: Mutex::new(model) })
    }

    /// A JSON list with a reading for each image, or with a `problem` in its place.
    fn recognize(&self, py: Python, images: Vec<Bound<PyAny>>) -> PyResult<String> {
        let sources = images.iter().map(images::source).collect::<PyResult<Vec<_>>>()?;
        let readings = py.detach(|| self.lock().recognize_sources(&sources)).map_err(exception)?;
        let to_json = |reading: Result<_, ocrtrain_files::Problem>| match reading {
            Ok(reading) => json!(reading),
            Err(problem) => json!({ "problem": problem.to_string() }),
        };
        Ok(readings.into_iter().map(to_json).collect::<Value>().to_string())
    }
}

impl Model {
    fn lock(&self) -> MutexGuard<'_, ocrtrain::Model> {
        self.model.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
