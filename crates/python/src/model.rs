//! A model that stays loaded between calls.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ocrtrain::{ComputeConfig, Problem};
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::errors::exception;
use crate::images;
use crate::keywords::{Keywords, PROGRAM};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ModelKeywords {
    name: PathBuf,
    vertical: bool,
    #[serde(rename = "language-model")]
    language_model: Option<PathBuf>,
    #[serde(flatten)]
    compute: ComputeConfig,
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
    /// Loads a model, with the keywords of `Model.load` as a JSON object.
    #[new]
    fn load(py: Python, keywords: &str) -> PyResult<Self> {
        let ModelKeywords { name, vertical, language_model, mut compute } =
            Keywords::parse("Model.load", keywords)?.with_environment().fill()?;
        compute.probe_program = PROGRAM.get().cloned();
        let mut model = py
            .detach(|| ocrtrain::Model::load_for(&name, &compute, None, language_model.as_deref()))
            .map_err(exception)?;
        model.set_vertical(vertical);
        let notices = model.notices().iter().flat_map(ocrtrain::Notice::lines).collect();
        Ok(Self { alphabet: model.alphabet(), notices, model: Mutex::new(model) })
    }

    /// A JSON list with a reading for each image, or with a `problem` in its place.
    fn recognize(&self, py: Python, images: Vec<Bound<PyAny>>, patterns: Vec<String>) -> PyResult<String> {
        let sources = images.iter().map(images::source).collect::<PyResult<Vec<_>>>()?;
        let readings = py.detach(|| {
            let mut model = self.lock();
            model.set_patterns(&patterns)?;
            model.recognize_sources(&sources)
        });
        let readings = readings.map_err(exception)?;
        let to_json = |reading: Result<_, Problem>| match reading {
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
