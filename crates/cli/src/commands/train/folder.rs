//! The folder that a run writes to.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use ocrtrain_data::{Finding, Line, Lock, Writer, read_bytes, records};
use ocrtrain_model::Precision;
use ocrtrain_train::{Checkpoint, Progress};
use serde_json::Value;

use super::history::{METRICS_FILE, PROGRESS_FILE};
use super::tensorboard;
use crate::models::{self, CHECKPOINT_FILE, EVALUATION_FILE, PREVIOUS_FILE};
use crate::report::{escaped, quoted};

const REPORT_FILE: &str = "report.html";
const SKIPPED_FILE: &str = "skipped.txt";
const SUMMARY_FILE: &str = "summary.json";
/// The files that every run writes under the same names.
const FILES: [&str; 8] = [
    CHECKPOINT_FILE,
    PREVIOUS_FILE,
    EVALUATION_FILE,
    METRICS_FILE,
    PROGRESS_FILE,
    REPORT_FILE,
    SKIPPED_FILE,
    SUMMARY_FILE,
];

pub struct RunFolder {
    path: PathBuf,
    name: String,
    writer: Writer,
    lock: Option<Lock>,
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
        writer: Writer,
        say: &mut dyn FnMut(String),
    ) -> Result<(Self, Option<Checkpoint>)> {
        ensure!(path.is_dir() || !path.exists(), "{}: it is not a folder; choose another --output", path.display());
        let lock = path.is_dir().then(|| writer.lock_folder(path)).transpose()?;
        let mut folder = Self { path: path.to_owned(), name: name.to_owned(), writer, lock, saved: Saved::Nothing };
        let model = folder.model();
        if !models::has_checkpoint(path) {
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
            folder.adopt_files();
            return Ok((folder, None));
        }
        // To remove the model and the newest checkpoint is one way of starting again.
        let is_cleared = !model.exists() && !path.join(CHECKPOINT_FILE).exists();
        if is_cleared && (!resume || found.is_err()) {
            return Ok((folder, None));
        }
        ensure!(
            resume,
            "{} already holds a run; add --resume to continue it, or remove it or choose another --output to start again",
            path.display()
        );
        let (run, warning) = found?;
        folder.adopt_files();
        let best = run.best.to_traineddata(Precision::Float)?;
        if model.is_file() && read_bytes(&model)? == best {
            folder.writer.adopt(&model);
        }
        folder.saved = if warning.is_some() { Saved::Previous } else { Saved::Newest };
        warning.into_iter().for_each(say);
        Ok((folder, Some(run)))
    }

    /// They are the run's even if the folder has been moved or copied.
    fn adopt_files(&self) {
        FILES.iter().for_each(|name| self.writer.adopt(&self.path.join(name)));
    }

    /// Makes the folder ours, and clears away the unfinished files of a run that was killed.
    pub fn claim(&mut self) -> Result<()> {
        let lock = match self.lock.take() {
            Some(lock) => lock,
            None => {
                let lock = self.writer.lock_folder(&self.path)?;
                ensure!(
                    !self.path.join(CHECKPOINT_FILE).exists(),
                    "another run has started in {} meanwhile; choose another --output",
                    self.path.display()
                );
                lock
            }
        };
        let model = format!("{}.traineddata", self.name);
        lock.remove_partial_files(|name| FILES.contains(&name) || name == model || name.ends_with(tensorboard::SUFFIX));
        self.lock = Some(lock);

        // A new run must never fall back to the checkpoint of another.
        if self.saved == Saved::Nothing {
            self.writer.set_aside(&self.path.join(PREVIOUS_FILE))?;
        }
        for path in [self.model(), self.report(), self.log(), self.path.join(SUMMARY_FILE)] {
            self.writer.check(&path)?;
        }
        Ok(())
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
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
            self.writer
                .write_with(&self.path.join(PREVIOUS_FILE), |file| Ok(io::copy(&mut File::open(&newest)?, file)?))?;
        }
        self.writer.write_bytes(&newest, &run.to_bytes()?)?;
        self.saved = Saved::Newest;
        Ok(())
    }

    /// Writes the checkpoint first, so that a folder with a model can always be resumed.
    pub fn save(&mut self, run: &Checkpoint) -> Result<()> {
        self.save_checkpoint(run)?;
        Ok(self.writer.write_bytes(&self.model(), &run.best.to_traineddata(Precision::Float)?)?)
    }

    /// One row for each line or file, and none if all could be used.
    pub fn save_skipped(&self, skipped: &[Finding]) -> Result<()> {
        let rows: String = skipped.iter().map(|found| escaped(found) + "\n").collect();
        Ok(self.writer.write_bytes(&self.path.join(SKIPPED_FILE), rows.as_bytes())?)
    }

    pub fn add_skipped(&self, found: &Finding) -> Result<()> {
        Ok(self.writer.append(&self.path.join(SKIPPED_FILE), (escaped(found) + "\n").as_bytes())?)
    }

    pub fn save_evaluation(&self, lines: &[Line]) -> Result<()> {
        Ok(self.writer.write_with(&self.path.join(EVALUATION_FILE), |file| records::write(file, lines))?)
    }

    pub fn save_summary(&self, summary: &Value) -> Result<()> {
        Ok(self.writer.write_bytes(&self.path.join(SUMMARY_FILE), format!("{summary:#}\n").as_bytes())?)
    }

    pub fn tesseract_command(&self) -> String {
        format!("tesseract IMAGE - --tessdata-dir {} -l {}", quoted(&self.path), quoted(&self.name))
    }
}
