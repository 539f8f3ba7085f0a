//! The settings with which models are scored, on lines or on whole pages.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Kind, Problem};
use ocrtrain_text::Rules;
use serde::{Deserialize, Serialize};

use crate::compute::ComputeConfig;
use crate::error::{Result, fail};
use crate::ground_truth::GroundTruthConfig;
use crate::scores::Scores;
use crate::tesseract::PAGE_MODES;
use crate::usage::{check_range, refuse_if};

const DEFAULT_TOP: usize = 10;

/// The settings of `evaluate`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct EvalConfig {
    /// A .traineddata file, a checkpoint, a run's folder, or an installed Tesseract language such as eng.
    pub model: PathBuf,
    /// Ground truth: folders of line images with .gt.txt files, images with .box files, PAGE or ALTO XML, .lstmf files,
    /// folders written by extract, kraken's .arrow files, lists of these, or manifests in CSV, TSV or JSON Lines.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "INPUT"))]
    pub inputs: Vec<PathBuf>,
    /// Another model to read the same lines, with a confidence interval for the difference; may be repeated.
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODEL"))]
    pub compare: Vec<PathBuf>,
    /// Read with the installed Tesseract, which also uses the model's dictionaries.
    #[cfg_attr(feature = "cli", arg(long))]
    pub tesseract: bool,
    /// Also give the figure with this language model of a run, or with none [default: the run's own, or else the model's dictionary].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE|none"))]
    pub language_model: Option<PathBuf>,
    /// Tesseract's page segmentation mode. 6 and 7 first find the line in an image [default: 13, or 3 with `--pages`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub psm: Option<u8>,
    /// The text is vertical. Rotate line images that are taller than they are wide.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// Count a capital and its small letter as the same.
    #[cfg_attr(feature = "cli", arg(long))]
    pub ignore_case: bool,
    /// The text has been corrected, although it still has an OCR engine's confidences or equals its output.
    #[cfg_attr(feature = "cli", arg(long))]
    pub corrected: bool,
    /// Exit with status 1 if the model's CER is above this, in percent, or if any input cannot be scored.
    #[cfg_attr(feature = "cli", arg(long, value_name = "CER"))]
    pub fail_above: Option<f64>,
    /// Also write a web page, with the error by character and the worst lines as images.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub report: Option<PathBuf>,
    /// The inputs are whole pages, which Tesseract reads. Each has its text in NAME.txt, or in a PAGE or ALTO file.
    #[cfg_attr(feature = "cli", arg(long))]
    pub pages: bool,
    /// Read the pages as recognize does, with this line finder: builtin, tesseract, or a run or a file of train-segmenter.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FINDER"))]
    pub segmenter: Option<PathBuf>,
    /// The text of the pages, if it is not beside them: one file, or a folder with a .txt file for each page.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE|DIR"))]
    pub text: Option<PathBuf>,
    /// How many confusions and lines to list [default: 10, and 20 lines in a report].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub top: Option<usize>,
    /// The columns of manifests, and the character rules.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub ground_truth: GroundTruthConfig,
    /// The threads and the device.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl EvalConfig {
    /// Settings to measure one model on one input.
    pub fn new(model: impl Into<PathBuf>, input: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), inputs: vec![input.into()], ..Self::default() }
    }

    /// The first model, and then those to compare with it.
    pub fn models(&self) -> impl Iterator<Item = &Path> {
        std::iter::once(&self.model).chain(&self.compare).map(PathBuf::as_path)
    }

    /// Refuses settings that are out of range, or that would have no effect.
    pub fn validate(&self) -> Result<()> {
        self.compute.validate()?;
        check_range("--psm", self.psm, PAGE_MODES)?;
        check_range("--fail-above", self.fail_above, 0.0..=100.0)?;
        refuse_if(
            self.psm.is_some() && !self.tesseract && !self.pages,
            "--psm is a setting of Tesseract; add --tesseract",
        )?;
        refuse_if(self.text.is_some() && !self.pages, "--text is the text of whole pages; add --pages")?;
        refuse_if(self.segmenter.is_some() && !self.pages, "--segmenter finds the lines of whole pages; add --pages")?;
        refuse_if(
            self.segmenter.is_some() && self.tesseract,
            "Tesseract finds its own lines; drop --segmenter or --tesseract",
        )?;
        refuse_if(
            self.language_model.is_some() && (self.tesseract || (self.pages && self.segmenter.is_none())),
            "Tesseract cannot use a language model; drop --language-model, or read without Tesseract",
        )?;
        let columns = &self.ground_truth;
        refuse_if(
            self.pages && (columns.image_column.is_some() || columns.text_column.is_some() || columns.split.is_some()),
            "--pages reads no manifest; drop --image-column, --text-column and --split",
        )
    }

    /// How many confusions and lines are listed.
    pub fn listed(&self) -> usize {
        self.top.unwrap_or(DEFAULT_TOP)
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
