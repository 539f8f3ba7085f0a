//! Line images as Python hands them over.

use std::path::PathBuf;

use ocrtrain::{Image, ImageSource};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Rows of pixels, each of which has one byte for grey, three for colour, or four for colour and opacity.
#[pyclass(frozen, module = "ocrtrain._native")]
pub struct Pixels(Image);

#[pymethods]
impl Pixels {
    #[new]
    fn new(width: usize, channels: usize, data: &[u8]) -> PyResult<Self> {
        let image = match channels {
            1 => Image::grey(width, data.into()),
            3 => Image::colour(width, data.into()),
            4 => Image::colour_on_white(width, data.into()),
            _ => return Err(PyValueError::new_err(format!("an image has 1, 3 or 4 channels, not {channels}"))),
        };
        image.map(Self).map_err(|problem| PyValueError::new_err(problem.to_string()))
    }
}

/// Takes [`Pixels`], the bytes of an image file, or its path.
pub fn source(image: &Bound<PyAny>) -> PyResult<ImageSource> {
    if let Ok(pixels) = image.cast::<Pixels>() {
        Ok(ImageSource::Pixels(pixels.get().0.clone()))
    } else if let Ok(bytes) = image.cast::<PyBytes>() {
        Ok(ImageSource::Bytes(bytes.as_bytes().into()))
    } else {
        image.extract::<PathBuf>().map(ImageSource::File)
    }
}
