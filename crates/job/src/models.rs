//! Finds and loads a model by any of its names: a `.traineddata` file, a checkpoint, a run's folder, or a language that
//! is installed for Tesseract.

use std::path::{Path, PathBuf};

use ocrtrain_files::read_bytes;
use ocrtrain_model::{Container, Model, NetworkFile, Precision, Spec};
use ocrtrain_train::{Checkpoint, Error as TrainingError, Trainable};

use crate::error::{About, Error, Result, fail};
use crate::notice::{Notice, Notify};
use crate::preset::Preset;
use crate::run_files;
use crate::tesseract::{self, Tesseract};

/// Loads a model. A run's folder stands for its best model, and a checkpoint for its latest.
pub fn load(name: &Path, notify: Notify) -> Result<Model> {
    if has_checkpoint(name) {
        return best_of_run(name, notify);
    }
    let path = locate(name)?;
    parse(&read_bytes(&path)?).about(path.display())
}

/// The best weights in the folder of a run.
pub fn best_of_run<M: Trainable>(folder: &Path, notify: Notify) -> Result<M> {
    let found = last_whole_checkpoint(folder)?;
    found.damage.into_iter().for_each(notify);
    Ok(found.checkpoint.best)
}

fn parse(bytes: &[u8]) -> Result<Model> {
    if Checkpoint::is_checkpoint(bytes) {
        return Ok(Checkpoint::from_bytes(bytes)?.latest);
    }
    if NetworkFile::from_bytes(bytes).is_ok() {
        fail!("it is Tesseract's own checkpoint, which has no alphabet; finish it with `lstmtraining --stop_training`");
    }
    Ok(Model::from_traineddata(bytes)?)
}

/// Parses the value of `--net-spec`, if it is given.
pub fn parse_net_spec(vgsl: Option<&str>) -> Result<Option<Spec>> {
    vgsl.map(str::parse).transpose().about("--net-spec")
}

/// Parses the value of `--net-spec`. Without one, it returns the network that `train` makes by default.
pub fn net_spec_or_default(vgsl: Option<&str>) -> Result<Spec> {
    vgsl.unwrap_or(Preset::default().vgsl()).parse().about("--net-spec")
}

/// Whether a folder is that of a run.
pub fn has_checkpoint(folder: &Path) -> bool {
    folder.join(run_files::CHECKPOINT).is_file() || folder.join(run_files::PREVIOUS_CHECKPOINT).is_file()
}

pub struct FoundCheckpoint<M> {
    pub checkpoint: Checkpoint<M>,
    /// Present if the newest checkpoint is damaged, so that this is the one before it.
    pub damage: Option<Notice>,
}

/// The newest checkpoint in a run's folder that can be read.
pub fn last_whole_checkpoint<M: Trainable>(folder: &Path) -> Result<FoundCheckpoint<M>> {
    let read = |name: &str| -> Result<Checkpoint<M>> {
        let path = folder.join(name);
        Checkpoint::from_bytes(&read_bytes(&path)?).about(path.display())
    };
    let fault = match read(run_files::CHECKPOINT) {
        Ok(checkpoint) => return Ok(FoundCheckpoint { checkpoint, damage: None }),
        Err(fault) => fault,
    };
    // A later release's checkpoint is not damaged, and falling back would lose its work.
    if matches!(fault.root(), Error::Training(TrainingError::Newer(_) | TrainingError::OtherKind(_))) {
        return Err(fault);
    }
    let Ok(checkpoint) = read(run_files::PREVIOUS_CHECKPOINT) else {
        fail!("{fault}, and no earlier checkpoint is whole; start a new run, with --from this one's .traineddata");
    };
    let damage = Notice::CheckpointDamaged { cause: fault.to_string(), lines: checkpoint.progress.lines };
    Ok(FoundCheckpoint { checkpoint, damage: Some(damage) })
}

/// Whether a file is a traineddata with a network. A starter traineddata has none.
pub fn is_traineddata(bytes: &[u8]) -> bool {
    Container::from_bytes(bytes).is_ok_and(|container| container.network().is_some())
}

/// Tesseract with this model: a traineddata file untouched, or a checkpoint as a run exports it.
pub fn for_tesseract(name: &Path, psm: u8, notify: Notify) -> Result<Tesseract> {
    let file = locate(name)?;
    let bytes = read_bytes(&file)?;
    if !is_traineddata(&bytes) {
        return Tesseract::with_copy(&load(name, notify)?.to_traineddata(Precision::Float)?, psm);
    }
    Tesseract::with_file(&file, psm).map_or_else(|| Tesseract::with_copy(&bytes, psm), Ok)
}

/// The installed language of this name, if there is one.
pub fn installed(name: &Path) -> Option<PathBuf> {
    Some(tesseract::tessdata_folder()?.join(name).with_added_extension("traineddata")).filter(|file| file.is_file())
}

/// The files that loading a model may read, which no output may replace.
pub fn files(name: &Path) -> Vec<PathBuf> {
    let mut files = vec![name.join(run_files::PREVIOUS_CHECKPOINT)];
    if let Ok(file) = locate(name) {
        files.push(file);
    }
    files
}

/// The language by which Tesseract would know a model: the name of its traineddata file, if it has one.
pub fn language_of(name: &Path) -> Option<String> {
    let file = if name.is_dir() { only_traineddata(name).ok()?? } else { locate(name).ok()? };
    Some(file.file_name()?.to_str()?.strip_suffix(".traineddata")?.into())
}

/// The file that a model's name stands for.
pub fn locate(name: &Path) -> Result<PathBuf> {
    if name.is_file() {
        return Ok(name.to_owned());
    }
    if name.is_dir()
        && let Some(file) = model_in_folder(name)?
    {
        return Ok(file);
    }

    // A folder that happens to be called `eng` does not hide the language.
    let cause = if name.is_dir() { "it is not the folder of a run" } else { "no such file" };
    let Some(tessdata) = tesseract::tessdata_folder() else {
        fail!("{}: {cause}; to name a language, install Tesseract or set TESSDATA_PREFIX", name.display());
    };
    let installed = tessdata.join(name).with_added_extension("traineddata");
    if !installed.is_file() {
        fail!("{}: {cause}, and no such language is installed in {}", name.display(), tessdata.display());
    }
    Ok(installed)
}

/// The newest checkpoint in a folder, or else its only traineddata file.
fn model_in_folder(folder: &Path) -> Result<Option<PathBuf>> {
    for name in [run_files::CHECKPOINT, run_files::PREVIOUS_CHECKPOINT] {
        if folder.join(name).is_file() {
            return Ok(Some(folder.join(name)));
        }
    }
    only_traineddata(folder)
}

fn only_traineddata(folder: &Path) -> Result<Option<PathBuf>> {
    let entries = folder.read_dir().about(folder.display())?;
    let paths = entries.flatten().map(|entry| entry.path());
    let mut models: Vec<_> = paths.filter(|path| path.extension().is_some_and(|end| end == "traineddata")).collect();
    Ok(if models.len() == 1 { models.pop() } else { None })
}
