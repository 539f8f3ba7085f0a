//! Finds and loads the model behind a `MODEL` argument.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use ocrtrain_data::read_bytes;
use ocrtrain_model::{Container, Model, NetworkFile, Precision};
use ocrtrain_train::Checkpoint;

/// The checkpoint in a run's folder.
pub const CHECKPOINT_FILE: &str = "checkpoint.safetensors";
/// The one before it.
pub const PREVIOUS_FILE: &str = "checkpoint.previous.safetensors";
/// Some of the lines that the run was evaluated on.
pub const EVALUATION_FILE: &str = "evaluation.arrow";
pub const HELP: &str =
    "A .traineddata file, a checkpoint, a run's folder, or an installed Tesseract language such as eng";

/// A run's folder stands for its best model, and a checkpoint for its latest.
pub fn load(name: &Path) -> Result<Model> {
    if has_checkpoint(name) {
        let (run, warning) = last_whole_checkpoint(name)?;
        warning.into_iter().for_each(crate::report::message);
        return Ok(run.best);
    }
    let path = locate(name)?;
    let bytes = read_bytes(&path)?;
    let model = if Checkpoint::is_checkpoint(&bytes) {
        Checkpoint::from_bytes(&bytes).map(|run| run.latest).map_err(Into::into)
    } else if NetworkFile::from_bytes(&bytes).is_ok() {
        Err(anyhow::anyhow!(
            "it is Tesseract's own checkpoint, which has no alphabet; finish it with `lstmtraining --stop_training`"
        ))
    } else {
        Model::from_traineddata(&bytes).map_err(Into::into)
    };
    model.with_context(|| path.display().to_string())
}

/// Whether a folder is that of a run.
pub fn has_checkpoint(folder: &Path) -> bool {
    folder.join(CHECKPOINT_FILE).is_file() || folder.join(PREVIOUS_FILE).is_file()
}

/// The newest checkpoint of a run's folder or, with a warning, the one before it.
pub fn last_whole_checkpoint(folder: &Path) -> Result<(Checkpoint, Option<String>)> {
    let read = |name: &str| -> Result<Checkpoint> {
        let path = folder.join(name);
        Checkpoint::from_bytes(&read_bytes(&path)?).with_context(|| path.display().to_string())
    };
    let fault = match read(CHECKPOINT_FILE) {
        Err(fault) if !matches!(fault.downcast_ref(), Some(ocrtrain_train::Error::Newer(_))) => fault,
        newest => return Ok((newest?, None)),
    };
    let Ok(run) = read(PREVIOUS_FILE) else {
        bail!("{fault:#}, and no earlier checkpoint is whole; start a new run, with --from this one's .traineddata");
    };
    let lines = crate::report::count(run.progress.lines, "line");
    Ok((run, Some(format!("warning: {fault:#}; falling back to the previous checkpoint, at {lines}"))))
}

/// Whether a file is a traineddata with a network, as a starter is not.
pub fn is_traineddata(bytes: &[u8]) -> bool {
    Container::from_bytes(bytes).is_ok_and(|container| container.network().is_some())
}

/// The model as Tesseract takes it: a traineddata file untouched, or a checkpoint as `train` exports it.
pub fn traineddata(name: &Path) -> Result<Vec<u8>> {
    let bytes = read_bytes(&locate(name)?)?;
    if is_traineddata(&bytes) {
        return Ok(bytes);
    }
    Ok(load(name)?.to_traineddata(Precision::Float)?)
}

/// The files that a `MODEL` argument may read.
pub fn files(name: &Path) -> Vec<PathBuf> {
    locate(name).into_iter().chain([name.join(PREVIOUS_FILE)]).collect()
}

/// The file for a `MODEL` argument.
pub fn locate(name: &Path) -> Result<PathBuf> {
    if name.is_file() {
        return Ok(name.to_owned());
    }
    if name.is_dir() {
        let checkpoints = [CHECKPOINT_FILE, PREVIOUS_FILE].map(|file| name.join(file));
        if let Some(newest) = checkpoints.into_iter().find(|file| file.is_file()) {
            return Ok(newest);
        }
        let files = name.read_dir().with_context(|| name.display().to_string())?.flatten().map(|entry| entry.path());
        if let [only] =
            &files.filter(|path| path.extension().is_some_and(|end| end == "traineddata")).collect::<Vec<_>>()[..]
        {
            return Ok(only.clone());
        }
    }
    // A folder that happens to be called `eng` does not hide the language.
    let tessdata = crate::tesseract::tessdata_folder();
    let installed = tessdata.as_ref().map(|folder| folder.join(name).with_added_extension("traineddata"));
    if let Some(file) = installed.filter(|file| file.is_file()) {
        return Ok(file);
    }
    let cause = if name.is_dir() { "it is not the folder of a run" } else { "no such file" };
    match tessdata {
        Some(folder) => bail!("{}: {cause}, and no such language is installed in {}", name.display(), folder.display()),
        None => bail!("{}: {cause}; to name a language, install Tesseract or set TESSDATA_PREFIX", name.display()),
    }
}
