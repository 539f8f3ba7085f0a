//! The steps of an export.

use std::path::Path;

use ocrtrain_data::ReadingGroundTruth;
use ocrtrain_files::{Writer, read_bytes};
use ocrtrain_job::card_file::Card;
use ocrtrain_job::compute::on_threads;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::output::with_writer;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Error, Notice, Result, line_finder, models, run_files, tessdata, tesseract};
use ocrtrain_model::{Model, Precision};

use super::config::ExportConfig;
use super::exported::Exported;
use super::int8;

/// Writes a model as a `.traineddata` file that stock Tesseract loads, or as ONNX.
pub fn export(config: &ExportConfig, mut notify: impl FnMut(Notice) + Send) -> Result<Exported> {
    config.validate()?;
    on_threads(|| with_writer("export", &mut notify, |writer, notify| write(config, writer, notify)))
}

fn write(config: &ExportConfig, writer: Writer, notify: Notify) -> Result<Exported> {
    config.ground_truth.check_columns(&[&config.eval])?;
    if line_finder::is_line_finder(&config.model) {
        return write_line_finder(config, &writer, notify);
    }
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
    let is_converted = precision != model.precision();
    let mut int8_cost = None;
    if precision == Precision::Int8 && (model.precision() != Precision::Int8 || !config.eval.is_empty()) {
        let (fitted, cost) = int8::fit(config, &model, notify)?;
        (model, int8_cost) = (fitted, Some(cost));
    }
    if config.no_dictionaries {
        model.drop_dictionaries();
    }
    let bytes = if config.is_onnx() {
        onnx_bytes(config, ocrtrain_onnx::write(&model))?
    } else {
        model.to_traineddata(precision)?
    };
    for file in &files {
        writer.write_bytes(file, &bytes)?;
    }
    if let Some(folder) = &config.tessdata {
        if !tessdata::complete(&writer, folder)? {
            notify(Notice::NoPdfFont(folder.clone()));
        }
        copy_card(config, is_converted, &writer, folder, notify)?;
    }
    Ok(Exported { files, precision, bytes: bytes.len(), int8_cost })
}

fn onnx_bytes(config: &ExportConfig, written: Result<Vec<u8>, ocrtrain_onnx::Error>) -> Result<Vec<u8>> {
    written.map_err(|cause| Error::Failed(format!("{}: {cause}", config.model.display())))
}

fn write_line_finder(config: &ExportConfig, writer: &Writer, notify: Notify) -> Result<Exported> {
    let has_other_settings = !config.settings.is_empty() || !config.eval.is_empty();
    refuse_if(
        !config.is_onnx() || has_other_settings,
        "Tesseract cannot use a line finder; give only --format onnx and --output",
    )?;
    let segmenter = line_finder::load(&config.model, notify)?;
    let bytes = onnx_bytes(config, ocrtrain_onnx::write_line_finder(&segmenter))?;
    let writer = writer
        .clone()
        .reading([config.model.clone(), config.model.join(run_files::SEGMENTER)])
        .reading(models::files(&config.model));
    config.files().iter().try_for_each(|file| writer.write_bytes(file, &bytes))?;
    Ok(Exported { files: config.files(), precision: Precision::Float, bytes: bytes.len(), int8_cost: None })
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
