//! Streams a Python iterator into line records.

use std::path::PathBuf;

use ocrtrain::{Finding, ImageSource, Notice};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::errors::exception;
use crate::images;

/// An exception on its way through the library, which needs a type that its own errors convert to.
struct Raised(PyErr);

impl From<ocrtrain::Error> for Raised {
    fn from(error: ocrtrain::Error) -> Self {
        Self(exception(error))
    }
}

/// Stores pairs of an image and its text. Returns their number, with what there was to tell.
///
/// The iterator runs on the caller's thread, as a database's cursor may demand. `on_unusable` gets a message for each
/// pair that cannot be used.
#[pyfunction]
pub fn write_records(
    py: Python,
    pairs: Py<PyIterator>,
    path: PathBuf,
    on_unusable: Py<PyAny>,
) -> PyResult<(usize, Vec<String>)> {
    let pairs = std::iter::from_fn(|| Python::attach(|py| next_pair(pairs.bind(py))).map_err(Raised).transpose());
    let report = |Finding { origin, problem }| {
        let message = format!("{origin}: {}; {}", problem.cause(), problem.remedy());
        Python::attach(|py| on_unusable.call1(py, (message,)).map(drop)).map_err(Raised)
    };
    let mut notices = Vec::new();
    let notify = |notice: Notice| notices.extend(notice.lines());
    let lines = py.detach(|| ocrtrain::write_records(pairs, &path, report, notify)).map_err(|raised| raised.0)?;
    Ok((lines, notices))
}

fn next_pair(pairs: &Bound<PyIterator>) -> PyResult<Option<(ImageSource, String)>> {
    let Some(pair) = pairs.clone().next().transpose()? else { return Ok(None) };
    let (image, text): (Bound<PyAny>, String) = pair.extract()?;
    Ok(Some((images::source(&image)?, text)))
}
