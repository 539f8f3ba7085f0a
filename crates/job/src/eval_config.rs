//! The settings with which models are scored, on lines or on whole pages.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Kind, Problem};
use ocrtrain_text::Rules;

use crate::compute::ComputeConfig;
use crate::error::Result;
use crate::fail;
use crate::ground_truth::GroundTruthConfig;
use crate::scores::Scores;
use crate::usage::check_range;

/// The settings of `evaluate`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EvalConfig {
    /// The model: a `.traineddata` file, a checkpoint, a run's folder or an installed language.
    pub model: PathBuf,
    /// The ground truth to read.
    pub inputs: Vec<PathBuf>,
    /// Further models to compare with the first.
    pub compare: Vec<PathBuf>,
    /// Whether the installed Tesseract does the reading, and so uses the models' dictionaries.
    pub tesseract: bool,
    /// Tesseract's page segmentation mode. The default is 13, which takes each image as one line.
    pub psm: Option<u8>,
    /// Whether the text is vertical.
    pub vertical: bool,
    /// The columns of manifests, and the character rules.
    pub ground_truth: GroundTruthConfig,
    /// Whether capitals and small letters count as the same.
    pub ignore_case: bool,
    /// Whether XML that has an OCR engine's confidences has been corrected, so that it can be scored against.
    pub corrected: bool,
    /// The CER in percent above which [`EvalConfig::judge`] fails.
    pub fail_above: Option<f64>,
    /// The threads and the device.
    pub compute: ComputeConfig,
}

impl EvalConfig {
    /// Settings to measure one model on one input.
    pub fn new(model: impl Into<PathBuf>, input: impl Into<PathBuf>) -> Self {
        Self {
            model: model.into(),
            inputs: vec![input.into()],
            compare: Vec::new(),
            tesseract: false,
            psm: None,
            vertical: false,
            ground_truth: GroundTruthConfig::default(),
            ignore_case: false,
            corrected: false,
            fail_above: None,
            compute: ComputeConfig::default(),
        }
    }

    /// The first model, and then those to compare with it.
    pub fn models(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.model).chain(&self.compare).map(PathBuf::as_path)
    }

    /// Fails if [`fail_above`](Self::fail_above) is not a percentage.
    pub fn check_limit(&self) -> Result<()> {
        check_range("--fail-above", self.fail_above, 0.0..=100.0)
    }

    /// The character rules, with which transcriptions and readings are compared.
    pub fn rules(&self) -> Result<Rules> {
        let rules = self.ground_truth.rules()?;
        Ok(if self.ignore_case { rules.ignoring_case() } else { rules })
    }

    /// With a [`fail_above`](Self::fail_above), fails if the first model's CER is above it, or if some of the input
    /// could not be scored.
    pub fn judge(&self, scores: &Scores) -> Result<()> {
        let Some(limit) = self.fail_above else { return Ok(()) };
        let cer = scores.first.evaluation.errors.cer();
        if cer > limit {
            fail!("the CER of {cer:.2}% is above the {limit}% of --fail-above");
        }
        match scores.unscored.iter().filter(|finding| !finding.problem.kind().is_deliberate()).count() {
            0 => Ok(()),
            unscored => fail!(
                "--fail-above needs all of its input, and {unscored} could not be scored; mend or remove what was skipped"
            ),
        }
    }
}

/// Why a file with an OCR engine's confidences is not scored against.
pub fn uncorrected_truth() -> Problem {
    let cause = "its text has an OCR engine's confidences, so it may be that engine's output";
    Kind::Uncorrected.problem(cause, "give a transcription, or add --corrected if somebody has corrected it")
}
