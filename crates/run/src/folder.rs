//! The folder that a run writes to.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use ocrtrain_data::{Finding, Line, records};
use ocrtrain_files::{Lock, Writer, read_bytes};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::run_files::{
    CALIBRATION, CARD, CHECKPOINT, CONFIG, EVALUATION_LINES, LANGUAGE_MODEL, LOG, METRICS, PREVIOUS_CHECKPOINT,
    PROGRESS, REPORT, SKIPPED, SUMMARY, TENSORBOARD_SUFFIX,
};
use ocrtrain_job::{About, Result, fail, models, tessdata};
use ocrtrain_text::escape_controls;
use ocrtrain_train::{Checkpoint, Progress, Trainable};
use serde::Serialize;

/// The files that every run replaces under the same names.
const REPLACED_FILES: [&str; 10] = [
    CALIBRATION,
    LANGUAGE_MODEL,
    CHECKPOINT,
    PREVIOUS_CHECKPOINT,
    EVALUATION_LINES,
    METRICS,
    PROGRESS,
    REPORT,
    SKIPPED,
    SUMMARY,
];

pub struct RunFolder {
    path: PathBuf,
    model_name: String,
    writer: Writer,
    lock: Option<Lock>,
    whole_checkpoint: Option<Slot>,
}

/// Which of the folder's two checkpoints is the latest that is whole.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Newest,
    Previous,
}

impl RunFolder {
    /// Locks the folder if it exists. One that does not is made by [`claim`](Self::claim), once the run is sure to start.
    pub fn open(path: &Path, model_name: String, writer: Writer) -> Result<Self> {
        let path = path.to_owned();
        let mut lock = None;
        if path.is_dir() {
            lock = Some(writer.lock_folder(&path)?);
        } else if path.exists() {
            fail!("{}: it is not a folder; choose another --output", path.display());
        }
        Ok(Self { path, model_name, writer, lock, whole_checkpoint: None })
    }

    /// The checkpoint to resume, if there is one. It refuses a folder in which a new run would replace an old one.
    pub fn find_checkpoint<M: Trainable>(&mut self, resume: bool, notify: Notify) -> Result<Option<Checkpoint<M>>> {
        let model = self.model();
        if !models::has_checkpoint(&self.path) {
            if model.exists() {
                fail!("{} already exists; remove it, or choose another --name or --output", model.display());
            }
            return Ok(None);
        }

        let found = models::last_whole_checkpoint::<M>(&self.path);
        // A run that was lost before it saved any work is in nobody's way.
        if !model.exists() && found.as_ref().is_ok_and(|found| found.checkpoint.progress == Progress::default()) {
            self.adopt_files();
            return Ok(None);
        }
        // To remove the model and the newest checkpoint is one way of starting again.
        let is_cleared = !model.exists() && !self.path.join(CHECKPOINT).exists();
        if is_cleared && (!resume || found.is_err()) {
            return Ok(None);
        }
        if !resume {
            fail!(
                "{} already holds a run; add --resume to continue it, or remove it or choose another --output to \
                 start again",
                self.path.display()
            );
        }

        let found = found?;
        self.adopt_files();
        if model.is_file() && read_bytes(&model)? == found.checkpoint.best.to_bytes()? {
            self.writer.adopt(&model);
        }
        self.whole_checkpoint = Some(Slot::Newest);
        if let Some(notice) = found.damage {
            self.whole_checkpoint = Some(Slot::Previous);
            notify(notice);
        }
        Ok(Some(found.checkpoint))
    }

    /// The files are the run's own even if the folder has been moved or copied.
    fn adopt_files(&self) {
        for name in REPLACED_FILES {
            self.writer.adopt(&self.path.join(name));
        }
    }

    /// Makes the folder ours, and clears away the unfinished files of a run that was killed.
    pub fn claim(&mut self) -> Result<()> {
        let lock = match self.lock.take() {
            Some(lock) => lock,
            None => {
                let lock = self.writer.lock_folder(&self.path)?;
                if self.path.join(CHECKPOINT).exists() {
                    fail!("another run has started in {} meanwhile; choose another --output", self.path.display());
                }
                lock
            }
        };
        lock.remove_partial_files(|name| {
            REPLACED_FILES.contains(&name)
                || name == self.model_name
                || name == CONFIG
                || name.ends_with(CARD)
                || name.ends_with(TENSORBOARD_SUFFIX)
        });
        self.lock = Some(lock);

        // A new run must never fall back to the checkpoint of another.
        if !self.has_checkpoint() {
            self.writer.set_aside(&self.path.join(PREVIOUS_CHECKPOINT))?;
        }
        for name in [&self.model_name, REPORT, LOG, SUMMARY] {
            self.writer.check(&self.path.join(name))?;
        }
        Ok(())
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    fn model(&self) -> PathBuf {
        self.path.join(&self.model_name)
    }

    /// Lets the folder serve as Tesseract's `--tessdata-dir` for all of its outputs.
    pub fn complete_for_tesseract(&self) -> Result<()> {
        tessdata::complete(&self.writer, &self.path).map(drop)
    }

    pub fn has_checkpoint(&self) -> bool {
        self.whole_checkpoint.is_some()
    }

    /// The checkpoint before is kept by copying and not by renaming, so that the newest is never missing.
    pub fn save_checkpoint<M: Trainable>(&mut self, checkpoint: &Checkpoint<M>) -> Result<()> {
        let newest = self.path.join(CHECKPOINT);
        if self.whole_checkpoint == Some(Slot::Newest) && newest.exists() {
            let previous = self.path.join(PREVIOUS_CHECKPOINT);
            self.writer.write_with(&previous, |file| Ok(io::copy(&mut File::open(&newest)?, file)?))?;
        }
        self.writer.write_bytes(&newest, &checkpoint.to_bytes()?)?;
        self.whole_checkpoint = Some(Slot::Newest);
        Ok(())
    }

    /// Writes the checkpoint first, so that a folder with a model can always be resumed.
    pub fn save_checkpoint_and_model<M: Trainable>(&mut self, checkpoint: &Checkpoint<M>) -> Result<()> {
        self.save_checkpoint(checkpoint)?;
        self.save_model(checkpoint)
    }

    /// Replaces the newest checkpoint with one from the same moment, and leaves the one before it.
    pub fn amend_checkpoint_and_model(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.writer.write_bytes(&self.path.join(CHECKPOINT), &checkpoint.to_bytes()?)?;
        self.save_model(checkpoint)
    }

    fn save_model<M: Trainable>(&self, checkpoint: &Checkpoint<M>) -> Result<()> {
        let best = checkpoint.best.to_bytes()?;
        Ok(self.writer.write_bytes(&self.model(), &best)?)
    }

    /// Lists the lines and files that cannot be used. The list is empty if all can.
    pub fn save_skipped(&self, skipped: &[Finding]) -> Result<()> {
        let list: String = skipped.iter().map(skipped_entry).collect();
        Ok(self.writer.write_bytes(&self.path.join(SKIPPED), list.as_bytes())?)
    }

    pub fn add_skipped(&self, finding: &Finding) -> Result<()> {
        Ok(self.writer.append(&self.path.join(SKIPPED), skipped_entry(finding).as_bytes())?)
    }

    pub fn save_evaluation_lines(&self, lines: &[Line]) -> Result<()> {
        Ok(self.writer.write_with(&self.path.join(EVALUATION_LINES), |file| records::write(file, lines))?)
    }

    /// Writes a file that not every run has. One from before is removed if it is the run's own, or else set aside.
    pub fn save_or_remove(&self, name: &str, text: Option<String>) -> Result<()> {
        let path = self.path.join(name);
        match text {
            Some(text) => Ok(self.writer.write_bytes(&path, text.as_bytes())?),
            None if path.exists() && self.writer.has_written(&path) => fs::remove_file(&path).about(path.display()),
            None => Ok(self.writer.set_aside(&path)?),
        }
    }

    pub fn save_summary(&self, summary: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string_pretty(summary).map_err(io::Error::from)? + "\n";
        Ok(self.writer.write_bytes(&self.path.join(SUMMARY), json.as_bytes())?)
    }
}

fn skipped_entry(finding: &Finding) -> String {
    escape_controls(finding) + "\n"
}
