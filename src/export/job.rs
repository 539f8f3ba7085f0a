//! The steps of an export.

use std::path::{Path, PathBuf};

use ocrtrain_data::{Line, ReadingGroundTruth, Split};
use ocrtrain_device::Device;
use ocrtrain_files::{Writer, read_bytes};
use ocrtrain_job::card_file::Card;
use ocrtrain_job::compute::{Compute, ComputeConfig, evaluate_on, on_threads};
use ocrtrain_job::ground_truth::{self};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::output::with_writer;
use ocrtrain_job::{Error, Notice, Result, model_words, models, run_files, tessdata, tesseract};
use ocrtrain_model::{Activation, Layer, Model, Precision};
use ocrtrain_render::{FontLibrary, LineStyle};

use super::config::ExportConfig;
use super::exported::{Exported, Int8Cost, TestLines};

/// Writes a model as a `.traineddata` file that stock Tesseract loads, or as ONNX.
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

    let precision = if config.is_onnx() { Precision::Float } else { config.precision.unwrap_or(model.precision()) };
    let mut exported = model.clone();
    if config.no_dictionaries {
        exported.drop_dictionaries();
    }
    let bytes = if config.is_onnx() {
        ocrtrain_onnx::write(&exported)
            .map_err(|cause| Error::Failed(format!("{}: {cause}", config.model.display())))?
    } else {
        exported.to_traineddata(precision)?
    };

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
    if let Some(folder) = &config.tessdata {
        if !tessdata::complete(&writer, folder)? {
            notify(Notice::NoPdfFont(folder.clone()));
        }
        copy_card(config, precision != model.precision(), &writer, folder, notify)?;
    }
    Ok(Exported { files, precision, bytes: bytes.len(), int8_cost })
}

/// Carries along the card of a run's folder, or the one beside a model's file.
fn copy_card(config: &ExportConfig, is_converted: bool, writer: &Writer, folder: &Path, notify: Notify) -> Result<()> {
    let file = models::locate(&config.model)?;
    let source = file.parent().unwrap_or(Path::new(""));
    let Some(card) = Card::find(source, models::language_of(&config.model).as_deref()) else { return Ok(()) };
    let mut card = card.renamed(&config.language());
    if is_converted || config.no_dictionaries || !config.settings.is_empty() {
        card.text +=
            "The figures are those of the model before an export changed its precision, dictionaries or settings.\n\n";
    }
    card.write(writer, folder, notify)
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
        let starting_model = models::last_whole_checkpoint::<Model>(&config.model).ok()?.checkpoint.base?;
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
