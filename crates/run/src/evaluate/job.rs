//! Has each model read the same lines.

use std::path::{Path, PathBuf};

use ocrtrain_data::Line;
use ocrtrain_recognise::Evaluation;

use super::score::Score;
use crate::compute::{Compute, ComputeConfig, evaluate_on};
use crate::device_choice::DeviceChoice;
use crate::error::Result;
use crate::ground_truth::{GroundTruthConfig, rescore};
use crate::notice::{Notice, Notify};
use crate::usage::{check_range, refuse_if};
use crate::{fail, ground_truth, models, tesseract};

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

    /// Fails if the first model's CER is above [`fail_above`](Self::fail_above).
    pub fn judge(&self, scores: &Scores) -> Result<()> {
        let cer = scores.first.evaluation.errors.cer();
        match self.fail_above {
            Some(limit) if cer > limit => fail!("the CER of {cer:.2}% is above the {limit}% of --fail-above"),
            _ => Ok(()),
        }
    }
}

/// How well each model read the same lines.
#[derive(Debug)]
#[non_exhaustive]
pub struct Scores {
    /// The first model's score.
    pub first: Score,
    /// The scores of the models that it is compared with.
    pub compared: Vec<Score>,
    /// How many lines could not be used.
    pub skipped: usize,
    /// What did the reading.
    pub reader: Reader,
}

impl Scores {
    /// Scores the evaluations of one or more models, which must be of the same lines.
    pub fn new<'a>(
        models: impl Iterator<Item = (&'a Path, Evaluation)>,
        skipped: usize,
        reader: Reader,
    ) -> Result<Self> {
        let mut scores = Score::of_all(models).into_iter();
        let Some(first) = scores.next() else { fail!("there is no model to score") };
        Ok(Self { first, compared: scores.collect(), skipped, reader })
    }

    /// The score of every model, in order.
    pub fn all(&self) -> impl Iterator<Item = &Score> {
        std::iter::once(&self.first).chain(&self.compared)
    }
}

/// What read the lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Reader {
    /// Our own network, on this device, without dictionaries.
    Ocrtrain(DeviceChoice),
    /// The installed Tesseract.
    Tesseract {
        /// Its name and version.
        version: String,
        /// The page segmentation mode.
        psm: u8,
    },
}

struct Readings {
    /// One for each model.
    evaluations: Vec<Evaluation>,
    /// How many lines no model was given.
    skipped: usize,
    reader: Reader,
}

/// Measures the character and word error rates of one or more models, with confidence intervals.
pub fn evaluate(config: &EvalConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Scores> {
    check_range("--psm", config.psm, 3..=13)?;
    refuse_if(config.psm.is_some() && !config.tesseract, "--psm is a setting of Tesseract; add --tesseract")?;
    config.check_limit()?;
    let compute = Compute::start(&config.compute)?;
    compute.install(|| {
        config.ground_truth.check_columns(&[&config.inputs])?;
        let readings = if config.tesseract {
            read_with_tesseract(config, &mut notify)?
        } else {
            read_on_device(config, &compute, &mut notify)?
        };
        // A damaged image in a record file shows only when it is decoded.
        let first = &readings.evaluations[0];
        if !first.skipped.is_empty() {
            notify(Notice::Skipped(first.skipped.clone()));
        }
        if first.lines == 0 {
            fail!("no usable line: every image is damaged");
        }
        let skipped = readings.skipped + first.skipped.len();
        Scores::new(config.models().zip(readings.evaluations), skipped, readings.reader)
    })
}

fn with_rules(
    config: &EvalConfig,
    evaluations: impl Iterator<Item = Result<Evaluation>>,
    lines: &[Line],
) -> Result<Vec<Evaluation>> {
    let rules = config.ground_truth.rules()?;
    evaluations.map(|evaluation| Ok(rescore(evaluation?, lines, &rules))).collect()
}

fn read_with_tesseract(config: &EvalConfig, notify: Notify) -> Result<Readings> {
    config.compute.note_unused_gpu(notify);
    let models = config.models().map(|name| models::traineddata(name, notify)).collect::<Result<Vec<_>>>()?;
    let dataset = config.ground_truth.read(&config.inputs, config.vertical)?;
    ground_truth::account_for(&dataset, notify)?;
    let psm = config.psm.unwrap_or(tesseract::RAW_LINE);
    let evaluations = models.iter().map(|model| tesseract::evaluate(model, &dataset.lines, psm));
    Ok(Readings {
        evaluations: with_rules(config, evaluations, &dataset.lines)?,
        skipped: dataset.skipped.len(),
        reader: Reader::Tesseract { version: tesseract::version().unwrap_or_default(), psm },
    })
}

fn read_on_device(config: &EvalConfig, compute: &Compute, notify: Notify) -> Result<Readings> {
    let models = config.models().map(|name| models::load(name, notify)).collect::<Result<Vec<_>>>()?;
    let device = compute.open_device_for_reading(models[0].spec(), notify)?;
    let mut dataset = config.ground_truth.read(&config.inputs, config.vertical)?;
    for model in &models {
        dataset.retain(|line| ground_truth::check_readable(line, model.spec()));
    }
    ground_truth::account_for(&dataset, notify)?;
    let evaluations = models.iter().map(|model| evaluate_on(&device, model, &dataset.lines));
    Ok(Readings {
        evaluations: with_rules(config, evaluations, &dataset.lines)?,
        skipped: dataset.skipped.len(),
        reader: Reader::Ocrtrain(DeviceChoice::of(&device, models[0].spec())?),
    })
}
