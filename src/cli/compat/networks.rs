//! Tesseract's tools keep a network and its alphabet in separate files.

use std::path::Path;

use ocrtrain_files::{Writer, read_bytes};
use ocrtrain_job::{About, Result, models};
use ocrtrain_model::{Container, Model, NetworkFile, Precision};
use ocrtrain_train::Checkpoint;

use crate::cli::terminal;

/// The network in one of Tesseract's checkpoints, in an `.lstm` file, or in any model.
pub fn network(path: &Path) -> Result<NetworkFile> {
    let bytes = read_bytes(path)?;
    if Checkpoint::is_checkpoint(&bytes) || models::is_traineddata(&bytes) {
        return Ok(models::load(path, &mut terminal::notice)?.network().clone());
    }
    NetworkFile::from_bytes(&bytes).about(format_args!("{}: cannot read it as a checkpoint or network", path.display()))
}

pub fn container(path: &Path) -> Result<Container> {
    Container::from_bytes(&read_bytes(path)?).about(path.display())
}

/// The network of one file with the alphabet and dictionaries of another.
pub fn joined(network_path: &Path, traineddata: &Path) -> Result<Model> {
    Model::from_parts(network(network_path)?, container(traineddata)?).about(format_args!(
        "{} is not the alphabet that {} was trained with (to change it, give --old_traineddata)",
        traineddata.display(),
        network_path.display()
    ))
}

/// Writes a model's network alone, in the form that Tesseract's tools continue from.
pub fn write(writer: &Writer, path: &Path, model: &Model) -> Result<()> {
    Ok(writer.write_bytes(path, &model.network().to_bytes(Precision::Float)?)?)
}
