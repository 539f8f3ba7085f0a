//! Writes a model as a `.traineddata` file, in float or in int8.

use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use ocrtrain_data::{Line, ReadingGroundTruth, Split};
use ocrtrain_device::Device;
use ocrtrain_files::{Writer, read_bytes};
use ocrtrain_job::compute::{Compute, ComputeConfig, evaluate_on, on_threads};
use ocrtrain_job::ground_truth::{self, GroundTruthConfig};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::output::with_writer;
use ocrtrain_job::phrases::count;
use ocrtrain_job::usage::{check_model_name, refuse_if};
use ocrtrain_job::{Error, Notice, Result, model_words, models, run_files, tessdata, tesseract};
use ocrtrain_model::{Activation, Layer, Model, Precision};
use ocrtrain_render::{FontLibrary, LineStyle};

/// The language of a model that has no traineddata file to be named after.
const DEFAULT_NAME: &str = "model";
/// Tesseract reads a row of a configuration into a buffer of 4,096 bytes.
const MAX_SETTING_BYTES: usize = 4000;

/// The settings of [`export`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExportConfig {
    /// The model: a `.traineddata` file, a checkpoint, a run's folder or an installed language.
    pub model: PathBuf,
    /// The file to write. Tesseract finds it if it is called `LANGUAGE.traineddata`. It may be empty if there is a
    /// `tessdata`.
    pub output: PathBuf,
    /// A folder to write the model into, with all that Tesseract needs for PDF, hOCR and its other outputs.
    pub tessdata: Option<PathBuf>,
    /// The model's language in that folder. The default is the name of the model's own traineddata file.
    pub name: Option<String>,
    /// Variables of Tesseract's to store in the model, each with its value.
    pub settings: Vec<(String, String)>,
    /// How the weights are stored. By default they stay as the model has them.
    pub precision: Option<Precision>,
    /// Whether to leave out the word, number and punctuation dictionaries.
    pub no_dictionaries: bool,
    /// Ground truth on which to measure what int8 costs. The default is a run's evaluation lines, or else the model's
    /// own words, rendered.
    pub eval: Vec<PathBuf>,
    /// The columns of manifests, and the character rules.
    pub ground_truth: GroundTruthConfig,
}

impl ExportConfig {
    /// Settings to write a model as it is.
    pub fn new(model: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self {
            model: model.into(),
            output: output.into(),
            tessdata: None,
            name: None,
            settings: Vec::new(),
            precision: None,
            no_dictionaries: false,
            eval: Vec::new(),
            ground_truth: GroundTruthConfig::default(),
        }
    }

    fn validate(&self) -> Result<()> {
        refuse_if(
            self.output.as_os_str().is_empty() && self.tessdata.is_none(),
            "there is nothing to write; give --output or --tessdata",
        )?;
        refuse_if(
            self.name.is_some() && self.tessdata.is_none(),
            "--name is the model's name in --tessdata; give that",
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

    fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if !self.output.as_os_str().is_empty() {
            files.push(self.output.clone());
        }
        if let Some(folder) = &self.tessdata {
            files.push(folder.join(format!("{}.traineddata", self.language())));
        }
        files
    }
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

/// What [`export`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The traineddata files, which are all the same.
    pub files: Vec<PathBuf>,
    /// How the weights are stored.
    pub precision: Precision,
    /// The size of the file.
    pub bytes: usize,
    /// What storing the weights as int8 costs, if they were converted or lines were given.
    pub int8_cost: Option<Int8Cost>,
}

/// The accuracy that a model loses as int8.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Int8Cost {
    /// Both forms of the model have read the same lines.
    Measured {
        /// The CER of the model as it was, in percent.
        cer_before: f64,
        /// The CER of the exported model, in percent.
        cer_after: f64,
        /// How many lines they read.
        lines: usize,
        /// Where the lines came from.
        source: TestLines,
    },
    /// No lines were given, and no font draws the model's script.
    NoLines,
}

impl Display for Int8Cost {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self::Measured { cer_before, cer_after, lines, source } = *self else {
            return out.write_str(
                "what int8 costs is not measured, as no font here draws this script; give lines with --eval",
            );
        };
        let which = match source {
            TestLines::Given => "of --eval",
            TestLines::OfTheRun => "that the run was evaluated on",
            TestLines::Rendered => "rendered from the model's own words",
        };
        let points = cer_after - cer_before;
        let lines = count(lines, "line");
        write!(out, "int8 costs {points:.2} points: CER {cer_after:.2}%, from {cer_before:.2}%, on {lines} {which}")
    }
}

/// The lines on which the cost of int8 is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestLines {
    /// Those of [`ExportConfig::eval`].
    Given,
    /// Those that the model's run was evaluated on.
    OfTheRun,
    /// Lines that are rendered from the model's own words.
    Rendered,
}

/// Writes a model as a `.traineddata` file that stock Tesseract loads.
pub fn export(config: &ExportConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Exported> {
    config.validate()?;
    on_threads(|| with_writer("export", &mut notify, |writer, notify| write(config, writer, notify)))
}

fn write(config: &ExportConfig, writer: Writer, notify: Notify) -> Result<Exported> {
    config.ground_truth.check_columns(&[&config.eval])?;
    let mut model = models::load(&config.model, notify)?;
    let writer = writer
        .reading(models::files(&config.model))
        .reading(&config.ground_truth.rules)
        .reading_ground_truth(&config.eval);
    let files = config.files();
    for file in &files {
        writer.check(file)?;
        if replaces_the_starting_model(config, file) {
            writer.disown(file);
        }
    }
    store_settings(&mut model, &config.settings, notify);

    let precision = config.precision.unwrap_or(model.precision());
    let mut exported = model.clone();
    if config.no_dictionaries {
        exported.drop_dictionaries();
    }
    let bytes = exported.to_traineddata(precision)?;

    let mut int8_cost = None;
    if precision == Precision::Int8 {
        if let Some(layer) = model.spec().layers().iter().find(|layer| has_unbounded_outputs(layer)) {
            notify(Notice::Int8Clips(*layer));
        }
        if model.precision() != Precision::Int8 || !config.eval.is_empty() {
            int8_cost = Some(measure_int8_cost(config, &model, &Model::from_traineddata(&bytes)?, notify)?);
        }
    }
    for file in &files {
        writer.write_bytes(file, &bytes)?;
    }
    if let Some(folder) = &config.tessdata
        && !tessdata::complete(&writer, folder)?
    {
        notify(Notice::NoPdfFont(folder.clone()));
    }
    Ok(Exported { files, precision, bytes: bytes.len(), int8_cost })
}

/// A name that the installed Tesseract does not know is stored too, as the model may be meant for another version.
fn store_settings(model: &mut Model, settings: &[(String, String)], notify: Notify) {
    let known = if settings.is_empty() { None } else { tesseract::variables() };
    for (name, value) in settings {
        if known.as_ref().is_some_and(|known| !known.contains(name)) {
            notify(Notice::UnknownSetting(name.clone()));
        }
        model.replace_setting(name, value);
    }
}

fn has_unbounded_outputs(layer: &Layer) -> bool {
    matches!(layer, Layer::Convolution { activation: Activation::Relu | Activation::Linear, .. })
}

/// Whether the output is the model that the run was fine-tuned from. It must be kept, even if an export wrote it.
fn replaces_the_starting_model(config: &ExportConfig, output: &Path) -> bool {
    let is_the_same = || {
        let starting_model = models::last_whole_checkpoint(&config.model).ok()?.checkpoint.base?;
        let in_the_way = Model::from_traineddata(&read_bytes(output).ok()?).ok()?;
        Some(
            in_the_way.to_traineddata(Precision::Float).ok()?
                == starting_model.to_traineddata(Precision::Float).ok()?,
        )
    };
    output.is_file() && is_the_same() == Some(true)
}

fn measure_int8_cost(config: &ExportConfig, model: &Model, quantised: &Model, notify: Notify) -> Result<Int8Cost> {
    let (lines, source) = test_lines(config, model, notify)?;
    if lines.is_empty() {
        return Ok(Int8Cost::NoLines);
    }
    let compute = Compute::start(&ComputeConfig::default())?;
    let cpu = Device::cpu(compute.host());
    let rules = config.ground_truth.rules()?;
    let cer = |model: &Model| -> Result<f64> {
        let evaluation = compute.install(|| evaluate_on(&cpu, model, &lines))?;
        Ok(ground_truth::rescore(evaluation, &lines, &rules).errors.cer())
    };
    Ok(Int8Cost::Measured { cer_before: cer(model)?, cer_after: cer(quantised)?, lines: lines.len(), source })
}

fn test_lines(config: &ExportConfig, model: &Model, notify: Notify) -> Result<(Vec<Line>, TestLines)> {
    let mut read = |inputs: &[PathBuf]| -> Result<Vec<Line>> {
        let dataset = config.ground_truth.read(inputs, false, Split::Test)?;
        ground_truth::account_for(&dataset, notify)?;
        Ok(dataset.lines)
    };
    if !config.eval.is_empty() {
        return Ok((read(&config.eval)?, TestLines::Given));
    }
    let of_the_run = config.model.join(run_files::EVALUATION_LINES);
    if of_the_run.is_file() {
        return Ok((read(&[of_the_run])?, TestLines::OfTheRun));
    }
    let rendered = match model_words::synthesiser(model, FontLibrary::new(&[])?.all(), LineStyle::default())? {
        Some(synthesiser) => synthesiser.held_out_lines()?,
        None => Vec::new(),
    };
    Ok((model_words::to_lines(rendered, "the model")?, TestLines::Rendered))
}
