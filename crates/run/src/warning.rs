//! What can be wrong with the model that a run makes.

use ocrtrain_job::phrases::count;

use crate::diagnosis::Diagnosis;
use crate::discrepancy::Discrepancy;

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

impl Warning {
    /// The lines that tell a user of it.
    pub fn lines(&self) -> Vec<String> {
        let text = match self {
            Self::NotLearning(diagnosis) => return not_learning(diagnosis),
            Self::NeverImproved { was_interrupted } => {
                let so_far = if *was_interrupted { "has not yet been seen to improve" } else { "never improved" };
                format!("training {so_far} on the starting model, so that is the one exported")
            }
            Self::WorseThanStart { points, in_tesseract } => {
                let reader = if *in_tesseract { " in Tesseract" } else { "" };
                format!("the exported model is worse than the starting model{reader}, by {points:.2} points of CER")
            }
            Self::Forgetting(points) => format!(
                "it reads the starting model's own words worse, by {points:.2} points; a higher --rehearsal keeps more"
            ),
            Self::WorseInTesseract { points, cause } => {
                format!("Tesseract reads {points:.2} points worse than ocrtrain: {cause}")
            }
            Self::TesseractFailed(cause) => format!("the model could not be scored in Tesseract: {cause}"),
        };
        vec![format!("warning: {text}")]
    }
}

fn not_learning(diagnosis: &Diagnosis) -> Vec<String> {
    let fault = if diagnosis.may_be_too_early { "cannot read yet, or is not learning" } else { "is not learning" };
    let trained = count(diagnosis.lines, "line");
    let mut lines =
        vec![format!("warning: the model {fault}: CER is {:.1}% after {trained}. Likely causes:", diagnosis.cer)];
    lines.extend(diagnosis.causes.iter().map(|cause| format!("  - {cause}")));
    lines
}
