//! Finds what is known of a model's language.

use std::path::Path;

use ocrtrain_files::{InFile, read_text};
use ocrtrain_model::Model;
use ocrtrain_recognize::{Calibration, Decoder, Language, LanguageModel};

use crate::error::{About, Result};
use crate::run_files::{CALIBRATION, LANGUAGE_MODEL};

/// The value of `--language-model` that turns it off.
pub const NONE: &str = "none";

/// The decoder for the `model` of this `name`. `choice` is `none`, or a language model's file or its run's folder.
///
/// Without a choice, a run's folder has its own language model if it kept one, and any other model has its dictionary.
pub fn decoder(name: &Path, model: &Model, choice: Option<&Path>) -> Result<Decoder> {
    let mut decoder = Decoder::default();
    let calibration = name.join(CALIBRATION);
    if calibration.is_file() {
        decoder.calibration = Calibration::from_json(&read_text(&calibration)?).in_file(&calibration)?;
    }
    let own = Some(name.join(LANGUAGE_MODEL)).filter(|file| file.is_file());
    let file = match choice {
        Some(none) if none.as_os_str().eq_ignore_ascii_case(NONE) => return Ok(decoder),
        Some(folder) if folder.is_dir() => Some(folder.join(LANGUAGE_MODEL)),
        Some(file) => Some(file.to_owned()),
        None => own.clone(),
    };
    match file {
        Some(file) => {
            let language_model = LanguageModel::from_json(&read_text(&file)?).in_file(&file)?;
            // Another run's calibration is that of another network.
            if own.is_some_and(|own| own.canonicalize().ok() == file.canonicalize().ok()) {
                decoder.calibration = language_model.calibration();
            }
            decoder.language = Some(Language::Characters(language_model));
        }
        None => decoder.language = model.dictionary().about(name.display())?.map(Language::Words),
    }
    Ok(decoder)
}
