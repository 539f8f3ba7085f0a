//! Writes a model as a `.traineddata` file, in float or in int8.

use std::path::PathBuf;

use ocrtrain_data::{Line, Writer, read_bytes};
use ocrtrain_device::Device;
use ocrtrain_model::{Activation, Layer, Model, Precision};
use ocrtrain_render::{FontLibrary, LineStyle};

use crate::compute::{Compute, ComputeConfig, evaluate_on, on_threads};
use crate::error::Result;
use crate::notice::{Notice, Notify};
use crate::output::with_writer;
use crate::usage::refuse_if;
use crate::{ground_truth, model_words, models, run_files};

/// The settings of [`export`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExportConfig {
    /// The model: a `.traineddata` file, a checkpoint, a run's folder or an installed language.
    pub model: PathBuf,
    /// The file to write. Tesseract finds it if it is called `LANGUAGE.traineddata`.
    pub output: PathBuf,
    /// How the weights are stored. By default they stay as the model has them.
    pub precision: Option<Precision>,
    /// Whether to leave out the word, number and punctuation dictionaries.
    pub no_dictionaries: bool,
    /// Ground truth on which to measure what int8 costs. The default is a run's evaluation lines, or else the model's
    /// own words, rendered.
    pub eval: Vec<PathBuf>,
}

impl ExportConfig {
    /// Settings to write a model as it is.
    pub fn new(model: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), output: output.into(), precision: None, no_dictionaries: false, eval: Vec::new() }
    }
}

/// What [`export`] wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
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

/// The lines on which the cost of int8 is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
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
    refuse_if(
        !config.eval.is_empty() && config.precision != Some(Precision::Int8),
        "--eval measures what int8 costs; add --int8",
    )?;
    on_threads(|| with_writer("export", &mut notify, |writer, notify| write(config, writer, notify)))
}

fn write(config: &ExportConfig, writer: Writer, notify: Notify) -> Result<Exported> {
    let model = models::load(&config.model, notify)?;
    let writer = writer.reading(models::files(&config.model)).reading_ground_truth(&config.eval);
    writer.check(&config.output)?;
    if replaces_the_starting_model(config) {
        writer.disown(&config.output);
    }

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
    writer.write_bytes(&config.output, &bytes)?;
    Ok(Exported { precision, bytes: bytes.len(), int8_cost })
}

fn has_unbounded_outputs(layer: &Layer) -> bool {
    matches!(layer, Layer::Convolution { activation: Activation::Relu | Activation::Linear, .. })
}

/// Whether the output is the model that the run was fine-tuned from. It must be kept, even if an export wrote it.
fn replaces_the_starting_model(config: &ExportConfig) -> bool {
    let is_the_same = || {
        let starting_model = models::last_whole_checkpoint(&config.model).ok()?.checkpoint.base?;
        let in_the_way = Model::from_traineddata(&read_bytes(&config.output).ok()?).ok()?;
        Some(
            in_the_way.to_traineddata(Precision::Float).ok()?
                == starting_model.to_traineddata(Precision::Float).ok()?,
        )
    };
    config.output.is_file() && is_the_same() == Some(true)
}

fn measure_int8_cost(config: &ExportConfig, model: &Model, quantised: &Model, notify: Notify) -> Result<Int8Cost> {
    let (lines, source) = test_lines(config, model, notify)?;
    if lines.is_empty() {
        return Ok(Int8Cost::NoLines);
    }
    let compute = Compute::start(&ComputeConfig::default())?;
    let cpu = Device::cpu(compute.host());
    let cer = |model: &Model| compute.install(|| evaluate_on(&cpu, model, &lines)).map(|read| read.errors.cer());
    Ok(Int8Cost::Measured { cer_before: cer(model)?, cer_after: cer(quantised)?, lines: lines.len(), source })
}

fn test_lines(config: &ExportConfig, model: &Model, notify: Notify) -> Result<(Vec<Line>, TestLines)> {
    let mut read = |inputs: &[PathBuf]| -> Result<Vec<Line>> {
        let dataset = ocrtrain_data::read(inputs)?;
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
