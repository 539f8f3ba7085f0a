//! The folder that a run writes to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ocrtrain_data::{Finding, Line, read_bytes, read_text, records, write_bytes, write_with};
use ocrtrain_model::Precision;
use ocrtrain_train::{Checkpoint, Progress};
use serde_json::{Value, json};

use crate::models::{CHECKPOINT_FILE, EVALUATION_FILE, METRICS_FILE};
use crate::report::{escaped, quoted};

pub struct RunFolder {
    path: PathBuf,
    name: String,
}

impl RunFolder {
    /// Returns the run to resume, if there is one. It refuses a folder in which a new run would replace an old one.
    pub fn open(path: &Path, name: &str, resume: bool) -> Result<(Self, Option<Checkpoint>)> {
        ensure!(path.is_dir() || !path.exists(), "{}: it is not a folder; choose another --output", path.display());
        let folder = Self { path: path.to_owned(), name: name.to_owned() };
        let (checkpoint, model) = (path.join(CHECKPOINT_FILE), folder.model());
        if !checkpoint.exists() {
            ensure!(
                !model.exists(),
                "{} already exists; remove it, or choose another --name or --output",
                model.display()
            );
            return Ok((folder, None));
        }
        ensure!(
            resume,
            "{} already holds a run; add --resume to continue it, or remove it or choose another --output to start again",
            path.display()
        );
        let run =
            Checkpoint::from_bytes(&read_bytes(&checkpoint)?).with_context(|| checkpoint.display().to_string())?;
        Ok((folder, Some(run)))
    }

    pub fn model(&self) -> PathBuf {
        self.path.join(format!("{}.traineddata", self.name))
    }

    pub fn has_checkpoint(&self) -> bool {
        self.path.join(CHECKPOINT_FILE).exists()
    }

    pub fn log(&self) -> PathBuf {
        self.path.join("train.log")
    }

    /// Writes the checkpoint first, so that a folder with a model can always be resumed.
    pub fn save(&self, run: &Checkpoint) -> Result<()> {
        write_bytes(&self.path.join(CHECKPOINT_FILE), &run.to_bytes()?)?;
        Ok(write_bytes(&self.model(), &run.best.to_traineddata(Precision::Float)?)?)
    }

    /// One row for each line or file, and none if all could be used.
    pub fn save_skipped(&self, skipped: &[Finding]) -> Result<()> {
        let rows: String = skipped.iter().map(|found| escaped(found) + "\n").collect();
        Ok(write_bytes(&self.path.join("skipped.txt"), rows.as_bytes())?)
    }

    pub fn save_evaluation(&self, lines: &[Line]) -> Result<()> {
        Ok(write_with(&self.path.join(EVALUATION_FILE), |file| records::write(file, lines))?)
    }

    /// Adds a row to the metrics, and drops any that a run wrote beyond the checkpoint from which it was resumed.
    pub fn record(&self, progress: &Progress) -> Result<()> {
        let path = self.path.join(METRICS_FILE);
        let earlier = if path.exists() { read_text(&path)? } else { String::new() };
        let is_earlier = |row: &&str| {
            serde_json::from_str::<Value>(row).is_ok_and(|row| row["lines"].as_u64() < Some(progress.lines))
        };
        let Progress { lines, seconds, loss, latest, .. } = progress;
        let row =
            json!({ "lines": lines, "seconds": seconds, "loss": loss, "cer": latest.map(|(cer, _)| cer) }).to_string();
        let rows: String =
            earlier.lines().filter(is_earlier).chain([row.as_str()]).flat_map(|row| [row, "\n"]).collect();
        Ok(write_bytes(&path, rows.as_bytes())?)
    }

    pub fn save_summary(&self, summary: &Value) -> Result<()> {
        Ok(write_bytes(&self.path.join("summary.json"), format!("{summary:#}\n").as_bytes())?)
    }

    pub fn tesseract_command(&self) -> String {
        format!("tesseract IMAGE - --tessdata-dir {} -l {}", quoted(&self.path), quoted(&self.name))
    }
}
