//! The folder that a run writes to.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use ocrtrain_data::{Finding, Line, records, write_bytes, write_with};
use ocrtrain_model::Precision;
use ocrtrain_train::{Checkpoint, Progress};
use serde_json::Value;

use super::history::{METRICS_FILE, PROGRESS_FILE};
use super::tensorboard;
use crate::models::{self, CHECKPOINT_FILE, EVALUATION_FILE, PREVIOUS_FILE};
use crate::report::{escaped, quoted};

/// The system unlocks it when the process ends, however it ends. The file itself stays.
const LOCK_FILE: &str = ".lock";
const REPORT_FILE: &str = "report.html";
const SKIPPED_FILE: &str = "skipped.txt";
const SUMMARY_FILE: &str = "summary.json";
/// A file is written as `.NAME.` and this many random characters, and then renamed.
const RANDOM_CHARACTERS: usize = 6;

pub struct RunFolder {
    path: PathBuf,
    name: String,
    lock: Option<File>,
    saved: Saved,
}

/// The latest checkpoint that is whole.
#[derive(PartialEq)]
enum Saved {
    Nothing,
    Previous,
    Newest,
}

impl RunFolder {
    /// Returns the run to resume, if there is one. It refuses a folder in which a new run would replace an old one.
    ///
    /// A folder that does not exist is made only by [`claim`](Self::claim), once the run is sure to start.
    pub fn open(
        path: &Path,
        name: &str,
        resume: bool,
        say: &mut dyn FnMut(String),
    ) -> Result<(Self, Option<Checkpoint>)> {
        ensure!(path.is_dir() || !path.exists(), "{}: it is not a folder; choose another --output", path.display());
        let mut folder = Self { path: path.to_owned(), name: name.to_owned(), lock: None, saved: Saved::Nothing };
        if path.is_dir() {
            folder.lock(say)?;
        }
        let model = folder.model();
        let holds_a_run = path.join(CHECKPOINT_FILE).exists() || model.exists() && path.join(PREVIOUS_FILE).exists();
        if !holds_a_run {
            ensure!(
                !model.exists(),
                "{} already exists; remove it, or choose another --name or --output",
                model.display()
            );
            return Ok((folder, None));
        }
        let found = models::last_whole_checkpoint(path);
        // A run that was lost before it saved any work is in nobody's way.
        if !model.exists() && found.as_ref().is_ok_and(|(run, _)| run.progress == Progress::default()) {
            return Ok((folder, None));
        }
        ensure!(
            resume,
            "{} already holds a run; add --resume to continue it, or remove it or choose another --output to start again",
            path.display()
        );
        let (run, warning) = found?;
        folder.saved = if warning.is_some() { Saved::Previous } else { Saved::Newest };
        warning.into_iter().for_each(say);
        Ok((folder, Some(run)))
    }

    fn lock(&mut self, say: &mut dyn FnMut(String)) -> Result<()> {
        let path = self.path.join(LOCK_FILE);
        let file = fs::create_dir_all(&self.path)
            .and_then(|()| File::options().create(true).truncate(false).write(true).open(&path));
        let file = file.with_context(|| format!("cannot write to {}", self.path.display()))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(
                "{} is in use by another run; wait for that to end, or choose another --output",
                self.path.display()
            ),
            Err(TryLockError::Error(cause)) => {
                say(format!("warning: cannot lock {} ({cause}), so nothing keeps a second run out", path.display()));
            }
        }
        self.lock = Some(file);
        Ok(())
    }

    /// Makes the folder ours, and clears away the unfinished files of a run that was killed.
    pub fn claim(&mut self, say: &mut dyn FnMut(String)) -> Result<()> {
        if self.lock.is_none() {
            self.lock(say)?;
            ensure!(
                !self.path.join(CHECKPOINT_FILE).exists(),
                "another run has started in {} meanwhile; choose another --output",
                self.path.display()
            );
        }
        let model = format!("{}.traineddata", self.name);
        let ours = [
            CHECKPOINT_FILE,
            PREVIOUS_FILE,
            EVALUATION_FILE,
            METRICS_FILE,
            PROGRESS_FILE,
            REPORT_FILE,
            SKIPPED_FILE,
            SUMMARY_FILE,
            &model,
        ];
        let is_unfinished = |name: &str| {
            let parts = name.strip_prefix('.').and_then(|name| name.rsplit_once('.'));
            parts.is_some_and(|(name, end)| {
                end.len() == RANDOM_CHARACTERS && (ours.contains(&name) || name.ends_with(tensorboard::SUFFIX))
            })
        };
        let is_stale = |name: &str| name == PREVIOUS_FILE && self.saved == Saved::Nothing;
        remove_files(&self.path, |name| is_unfinished(name) || is_stale(name))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn model(&self) -> PathBuf {
        self.path.join(format!("{}.traineddata", self.name))
    }

    pub fn report(&self) -> PathBuf {
        self.path.join(REPORT_FILE)
    }

    pub fn log(&self) -> PathBuf {
        self.path.join("train.log")
    }

    pub fn has_checkpoint(&self) -> bool {
        self.saved != Saved::Nothing
    }

    /// The one before is kept by copying and not by renaming, so that the newest is never missing.
    pub fn save_checkpoint(&mut self, run: &Checkpoint) -> Result<()> {
        let newest = self.path.join(CHECKPOINT_FILE);
        if self.saved == Saved::Newest && newest.exists() {
            write_with(&self.path.join(PREVIOUS_FILE), |file| Ok(io::copy(&mut File::open(&newest)?, file)?))?;
        }
        write_bytes(&newest, &run.to_bytes()?)?;
        self.saved = Saved::Newest;
        Ok(())
    }

    /// Writes the checkpoint first, so that a folder with a model can always be resumed.
    pub fn save(&mut self, run: &Checkpoint) -> Result<()> {
        self.save_checkpoint(run)?;
        Ok(write_bytes(&self.model(), &run.best.to_traineddata(Precision::Float)?)?)
    }

    /// One row for each line or file, and none if all could be used.
    pub fn save_skipped(&self, skipped: &[Finding]) -> Result<()> {
        let rows: String = skipped.iter().map(|found| escaped(found) + "\n").collect();
        Ok(write_bytes(&self.path.join(SKIPPED_FILE), rows.as_bytes())?)
    }

    pub fn save_evaluation(&self, lines: &[Line]) -> Result<()> {
        Ok(write_with(&self.path.join(EVALUATION_FILE), |file| records::write(file, lines))?)
    }

    pub fn save_summary(&self, summary: &Value) -> Result<()> {
        Ok(write_bytes(&self.path.join(SUMMARY_FILE), format!("{summary:#}\n").as_bytes())?)
    }

    pub fn tesseract_command(&self) -> String {
        format!("tesseract IMAGE - --tessdata-dir {} -l {}", quoted(&self.path), quoted(&self.name))
    }
}

/// Removes the files of a folder that have such a name.
pub fn remove_files(folder: &Path, is_unwanted: impl Fn(&str) -> bool) -> Result<()> {
    for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())?.flatten() {
        if entry.file_name().to_str().is_some_and(&is_unwanted) {
            fs::remove_file(entry.path()).with_context(|| format!("cannot remove {}", entry.path().display()))?;
        }
    }
    Ok(())
}
