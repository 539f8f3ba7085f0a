//! The settings for exporting a model.

use std::path::PathBuf;

use ocrtrain_job::ground_truth::GroundTruthConfig;
use ocrtrain_job::usage::{check_model_name, refuse_if};
use ocrtrain_job::{Error, Result, models};
use ocrtrain_model::Precision;
use serde::{Deserialize, Serialize};

/// The language of a model that has no traineddata file to be named after.
const DEFAULT_NAME: &str = "model";
/// Tesseract reads a row of a configuration into a buffer of 4,096 bytes.
const MAX_SETTING_BYTES: usize = 4000;

/// The kind of file that a model is exported as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ExportFormat {
    /// A model for Tesseract.
    Traineddata,
    /// The network with its preprocessing and its alphabet, for onnxruntime.
    Onnx,
}

/// The settings of [`export`](super::export).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct ExportConfig {
    /// A .traineddata file, a checkpoint, a run's folder, or an installed Tesseract language such as eng. For ONNX it
    /// may also be a line finder: builtin, or the folder or the file of one.
    pub model: PathBuf,
    /// The file to write. Tesseract finds it if it is called LANGUAGE.traineddata.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", required_unless_present = "tessdata"))]
    pub output: Option<PathBuf>,
    /// The kind of file [default: onnx if the name of `--output` ends so, or else traineddata].
    #[cfg_attr(feature = "cli", arg(long, value_name = "KIND"))]
    pub format: Option<ExportFormat>,
    /// Write the model into this folder, with its card and all that Tesseract needs there for PDF, hOCR and its other outputs.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub tessdata: Option<PathBuf>,
    /// The model's language in `--tessdata` [default: the name that it has].
    #[cfg_attr(feature = "cli", arg(long))]
    pub name: Option<String>,
    /// Store one of Tesseract's variables in the model, such as tessedit_pageseg_mode=13; may be repeated.
    #[serde(rename = "set")]
    #[cfg_attr(feature = "cli", arg(long = "set", value_name = "KEY=VALUE", value_parser = parse_setting))]
    pub settings: Vec<(String, String)>,
    /// How the weights are stored. By default they stay as the model has them.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub precision: Option<Precision>,
    /// Leave out the word, number and punctuation dictionaries, which can work against new characters and spellings.
    #[cfg_attr(feature = "cli", arg(long))]
    pub no_dictionaries: bool,
    /// Lines on which to measure what int8 costs [default: a run's evaluation lines, or the model's own words,
    /// rendered].
    #[cfg_attr(feature = "cli", arg(long, value_name = "INPUT"))]
    pub eval: Vec<PathBuf>,
    /// The columns of manifests, and the character rules.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub ground_truth: GroundTruthConfig,
}

impl ExportConfig {
    /// Settings to write a model as it is.
    pub fn new(model: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), output: Some(output.into()), ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        refuse_if(
            self.output.is_none() && self.tessdata.is_none(),
            "there is nothing to write; give --output or --tessdata",
        )?;
        refuse_if(
            self.name.is_some() && self.tessdata.is_none(),
            "--name is the model's name in --tessdata; give that",
        )?;
        refuse_if(
            self.is_onnx()
                && (self.tessdata.is_some() || self.precision == Some(Precision::Int8) || self.no_dictionaries),
            "an ONNX file has float weights and no dictionaries, and is not for Tesseract; drop --tessdata, --int8 and \
             --no-dictionaries",
        )?;
        if self.tessdata.is_some() {
            check_model_name(&self.language())?;
        }
        refuse_if(
            !self.eval.is_empty() && self.precision != Some(Precision::Int8),
            "--eval measures what int8 costs; add --int8",
        )?;
        refuse_if(self.ground_truth.rules.is_some() && self.eval.is_empty(), "--rules applies to --eval; give that")?;
        self.settings.iter().try_for_each(|(name, value)| check_setting(name, value))
    }

    /// The language by which Tesseract knows the model in [`tessdata`](Self::tessdata).
    pub fn language(&self) -> String {
        self.name.clone().or_else(|| models::language_of(&self.model)).unwrap_or(DEFAULT_NAME.into())
    }

    pub(super) fn is_onnx(&self) -> bool {
        let extension = self.output.as_ref().and_then(|file| file.extension());
        let is_named_so = extension.is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"));
        self.format.map_or(is_named_so, |format| format == ExportFormat::Onnx)
    }

    pub(super) fn files(&self) -> Vec<PathBuf> {
        let in_tessdata = self.tessdata.as_ref().map(|folder| folder.join(format!("{}.traineddata", self.language())));
        self.output.clone().into_iter().chain(in_tessdata).collect()
    }
}

#[cfg(feature = "cli")]
fn parse_setting(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a variable, an equals sign and a value")?;
    Ok((name.into(), value.into()))
}

/// Refuses a setting that would not reach Tesseract as it is given.
fn check_setting(name: &str, value: &str) -> Result<()> {
    let fault = if name.is_empty() || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
        "a variable's name has only letters, digits and underscores".into()
    } else if value.contains(char::is_control) {
        "the value has a control character; remove it".into()
    } else if value.starts_with(' ') {
        "Tesseract drops a space at the start of a value; put it further on".into()
    } else if name.len() + value.len() > MAX_SETTING_BYTES {
        format!("Tesseract reads only {MAX_SETTING_BYTES} bytes of a setting; shorten it")
    } else {
        return Ok(());
    };
    Err(Error::Usage(format!("--set {name:?}: {fault}")))
}
