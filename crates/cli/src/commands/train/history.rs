//! What a run measures as it goes, as JSON Lines and as TensorBoard events.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use ocrtrain_data::{Writer, read_bytes};
use ocrtrain_train::Progress;
use serde_json::{Value, json};

use super::tensorboard;

/// A row for each evaluation.
pub const METRICS_FILE: &str = "metrics.jsonl";
/// A row after every so many lines.
pub const PROGRESS_FILE: &str = "progress.jsonl";
/// That is this many, or a hundredth of the run so far, so that even a run of weeks has few rows.
const MIN_STRETCH: u64 = 200;

/// The fields of each file that are curves, with their names in TensorBoard.
type Curves = &'static [(&'static str, &'static str)];
const EVALUATION_CURVES: Curves = &[("cer", "eval/cer"), ("wer", "eval/wer")];
const PROGRESS_CURVES: Curves =
    &[("loss", "train/loss"), ("learning_rate", "train/learning_rate"), ("lines_per_second", "train/lines_per_second")];

/// The rows of a file. A run that was killed may have left part of one, which does not count.
pub fn read(path: &Path) -> Result<Vec<Value>> {
    let rows = read_bytes(path)?;
    Ok(rows.split(|&byte| byte == b'\n').filter_map(|row| serde_json::from_slice(row).ok()).collect())
}

/// Lines trained on, each with the value of one field.
pub fn points(rows: &[Value], key: &str) -> Vec<(f64, f64)> {
    rows.iter().filter_map(|row| row["lines"].as_f64().zip(row[key].as_f64())).collect()
}

fn now() -> f64 {
    UNIX_EPOCH.elapsed().map_or(0.0, |time| time.as_secs_f64())
}

struct Series {
    writer: Writer,
    path: PathBuf,
    curves: Curves,
    rows: Vec<Value>,
}

impl Series {
    /// Keeps the rows up to `last_line`.
    fn continued(writer: &Writer, path: PathBuf, curves: Curves, last_line: Option<u64>) -> Result<Self> {
        let mut rows = if path.is_file() { read(&path)? } else { Vec::new() };
        rows.retain(|row| row["lines"].as_u64().is_some_and(|lines| Some(lines) <= last_line));
        writer.write_bytes(&path, rows.iter().map(|row| format!("{row}\n")).collect::<String>().as_bytes())?;
        Ok(Self { writer: writer.clone(), path, curves, rows })
    }

    fn event(&self, row: &Value) -> Vec<u8> {
        let scalars = self.curves.iter().filter_map(|&(key, tag)| Some((tag, row[key].as_f64()?)));
        tensorboard::scalars(row["time"].as_f64().unwrap_or_else(now), row["lines"].as_i64().unwrap_or(0), scalars)
    }

    fn add(&mut self, mut row: Value, events: &Path) -> Result<()> {
        row["time"] = now().into();
        self.writer.append(&self.path, format!("{row}\n").as_bytes())?;
        self.writer.append(events, &self.event(&row))?;
        self.rows.push(row);
        Ok(())
    }
}

pub struct History {
    evaluations: Series,
    stretches: Series,
    events: PathBuf,
    /// The progress at the start of the current stretch, and at its end so far.
    stretch: [Progress; 2],
}

impl History {
    /// Drops what a run wrote after the checkpoint from which it now goes on, as it will write that again.
    pub fn continued(writer: &Writer, folder: &Path, progress: &Progress) -> Result<Self> {
        let evaluated_at = progress.latest.map(|(_, lines)| lines);
        let evaluations = Series::continued(writer, folder.join(METRICS_FILE), EVALUATION_CURVES, evaluated_at)?;
        let stretches = Series::continued(writer, folder.join(PROGRESS_FILE), PROGRESS_CURVES, Some(progress.lines))?;
        let mut rows: Vec<_> = [&stretches, &evaluations]
            .iter()
            .flat_map(|&series| series.rows.iter().map(move |row| (series, row)))
            .collect();
        rows.sort_by_key(|(_, row)| row["lines"].as_u64());
        let records = rows.into_iter().flat_map(|(series, row)| series.event(row));
        let events = tensorboard::replace(writer, folder, now(), records)?;
        Ok(Self { evaluations, stretches, events, stretch: [*progress; 2] })
    }

    pub fn advance(&mut self, progress: &Progress) -> Result<()> {
        self.stretch[1] = *progress;
        let is_due = progress.lines - self.stretch[0].lines >= MIN_STRETCH.max(progress.lines / 100);
        if is_due { self.end_stretch() } else { Ok(()) }
    }

    fn end_stretch(&mut self) -> Result<()> {
        let [start, Progress { lines, steps, seconds, loss, rate, .. }] = self.stretch;
        self.stretch[0] = self.stretch[1];
        if lines == start.lines {
            return Ok(());
        }
        let row = json!({
            "lines": lines,
            "steps": steps,
            "seconds": seconds,
            "loss": loss,
            "learning_rate": rate,
            "lines_per_second": (lines - start.lines) as f64 / (seconds - start.seconds),
        });
        self.stretches.add(row, &self.events)
    }

    pub fn evaluated(&mut self, progress: &Progress, wer: f64) -> Result<()> {
        self.end_stretch()?;
        self.stretch = [*progress; 2];
        let Progress { lines, seconds, loss, latest, .. } = progress;
        let row =
            json!({ "lines": lines, "seconds": seconds, "loss": loss, "cer": latest.map(|(cer, _)| cer), "wer": wer });
        self.evaluations.add(row, &self.events)
    }

    pub fn curve(&self, key: &str) -> Vec<(f64, f64)> {
        let is_evaluated = EVALUATION_CURVES.iter().any(|&(field, _)| field == key);
        points(if is_evaluated { &self.evaluations.rows } else { &self.stretches.rows }, key)
    }
}
