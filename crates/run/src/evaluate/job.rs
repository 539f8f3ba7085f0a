//! Has each model read the same lines.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ocrtrain_data::{Dataset, Split};
use ocrtrain_files::{Kind, Problem};
use ocrtrain_recognise::Evaluation;
use ocrtrain_text::Rules;

use super::score::{Reader, Scores};
use crate::compute::{Compute, ComputeConfig, evaluate_on};
use crate::device_choice::DeviceChoice;
use crate::error::Result;
use crate::ground_truth::{self, GroundTruthConfig, rescore};
use crate::notice::{Notice, Notify};
use crate::usage::{check_range, refuse_if};
use crate::{fail, models, tesseract};

/// The settings of [`evaluate`].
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

/// Measures the character and word error rates of one or more models, with confidence intervals.
pub fn evaluate(config: &EvalConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Scores> {
    check_range("--psm", config.psm, 3..=13)?;
    refuse_if(config.psm.is_some() && !config.tesseract, "--psm is a setting of Tesseract; add --tesseract")?;
    config.check_limit()?;
    let compute = Compute::start(&config.compute)?;
    compute.install(|| {
        config.ground_truth.check_columns(&[&config.inputs])?;
        let (dataset, evaluations, reader) = if config.tesseract {
            read_with_tesseract(config, &mut notify)?
        } else {
            read_on_device(config, &compute, &mut notify)?
        };
        // A damaged image in a record file shows only when it is decoded.
        let first = &evaluations[0];
        if !first.skipped.is_empty() {
            notify(Notice::Skipped(first.skipped.clone()));
        }
        if first.lines == 0 {
            fail!("no usable line: every image is damaged");
        }
        let unscored = [&dataset.skipped[..], &first.skipped].concat();
        let rules = config.rules()?;
        let evaluations = evaluations.into_iter().map(|evaluation| rescore(evaluation, &dataset.lines, &rules));
        Scores::new(config.models().zip(evaluations), unscored, reader)
    })
}

/// The ground truth, without the pages that seem to hold an OCR engine's output.
fn read_truth(config: &EvalConfig) -> Result<Dataset> {
    let mut dataset = config.ground_truth.read(&config.inputs, config.vertical, Split::Test)?;
    if config.ignore_case {
        dataset.apply_rules(&Rules::default().ignoring_case());
    }
    let uncorrected = dataset.warnings.extract_if(.., |warning| warning.problem.kind() == Kind::Uncorrected);
    let files: HashSet<String> = uncorrected.map(|warning| warning.origin.path().to_owned()).collect();
    if !config.corrected {
        dataset.retain(|line| if files.contains(line.origin().path()) { Err(uncorrected_truth()) } else { Ok(()) });
    }
    Ok(dataset)
}

/// Why a file with an OCR engine's confidences is not scored against.
pub fn uncorrected_truth() -> Problem {
    let cause = "its text has an OCR engine's confidences, so it may be that engine's output";
    Kind::Uncorrected.problem(cause, "give a transcription, or add --corrected if somebody has corrected it")
}

fn read_with_tesseract(config: &EvalConfig, notify: Notify) -> Result<(Dataset, Vec<Evaluation>, Reader)> {
    config.compute.note_unused_gpu(notify);
    let psm = config.psm.unwrap_or(tesseract::RAW_LINE);
    let readers = config.models().map(|name| models::for_tesseract(name, psm, notify)).collect::<Result<Vec<_>>>()?;
    let dataset = read_truth(config)?;
    ground_truth::account_for(&dataset, notify)?;
    let evaluations = readers.iter().map(|reader| reader.evaluate(&dataset.lines)).collect::<Result<_>>()?;
    Ok((dataset, evaluations, Reader::Tesseract { version: tesseract::version().unwrap_or_default(), psm }))
}

fn read_on_device(
    config: &EvalConfig,
    compute: &Compute,
    notify: Notify,
) -> Result<(Dataset, Vec<Evaluation>, Reader)> {
    let models = config.models().map(|name| models::load(name, notify)).collect::<Result<Vec<_>>>()?;
    let device = compute.open_device_for_reading(models[0].spec(), notify)?;
    let mut dataset = read_truth(config)?;
    for model in &models {
        dataset.retain(|line| ground_truth::check_readable(line, model.spec()));
    }
    ground_truth::account_for(&dataset, notify)?;
    let evaluations = models.iter().map(|model| evaluate_on(&device, model, &dataset.lines)).collect::<Result<_>>()?;
    Ok((dataset, evaluations, Reader::Ocrtrain(DeviceChoice::of(&device, models[0].spec())?)))
}
