//! What can be wrong with the model that a run makes.

use super::diagnosis::Diagnosis;
use super::discrepancy::Discrepancy;

/// A sign that a run's model is not what its user hopes for. Points are percentage points of CER.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Warning {
    /// The model cannot read, or training has only harmed it.
    NotLearning(Diagnosis),
    /// Training did not improve on the starting model, so that is the one exported.
    NeverImproved {
        /// Whether the run was stopped early, so that it still may.
        was_interrupted: bool,
    },
    /// The exported model reads the evaluation lines worse than the starting model.
    WorseThanStart {
        /// By how much.
        points: f64,
        /// Whether that is so in Tesseract, and not by our own reading.
        in_tesseract: bool,
    },
    /// The model reads the starting model's own words worse than before, by this many points.
    Forgetting(f64),
    /// Tesseract reads the model clearly worse than we do.
    WorseInTesseract {
        /// By how much.
        points: f64,
        /// The likely cause.
        cause: Discrepancy,
    },
    /// Tesseract is installed, but failed with this message.
    TesseractFailed(String),
}
