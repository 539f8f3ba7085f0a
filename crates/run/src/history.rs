//! What a run measures as it goes, as JSON Lines and as TensorBoard events.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use ocrtrain_files::{Writer, read_bytes};
use ocrtrain_job::{Result, run_files};
use ocrtrain_report::tensorboard;
use ocrtrain_train::Progress;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Progress is recorded after this many lines or a hundredth of the run so far, so even a run of weeks has few records.
const MIN_STRETCH: u64 = 200;

/// One line of a JSON Lines file.
pub trait Record: Serialize + DeserializeOwned {
    /// How many lines had been trained on.
    fn lines(&self) -> u64;

    /// When it was written, in seconds since 1970.
    fn time(&self) -> Option<f64>;

    /// Its values under their names in TensorBoard.
    fn scalars(&self) -> Vec<(&'static str, Option<f64>)>;
}

/// A line of `metrics.jsonl`. Earlier releases wrote no `wer` and no `time`.
#[derive(Serialize, Deserialize)]
pub struct EvaluationRecord {
    lines: u64,
    seconds: f64,
    pub loss: Option<f64>,
    pub cer: Option<f64>,
    wer: Option<f64>,
    /// A line finder has this in place of the other two rates.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line_error: Option<f64>,
    time: Option<f64>,
}

/// A line of `progress.jsonl`.
#[derive(Serialize, Deserialize)]
pub struct ProgressRecord {
    lines: u64,
    steps: u64,
    seconds: f64,
    pub loss: Option<f64>,
    learning_rate: f64,
    pub lines_per_second: Option<f64>,
    time: Option<f64>,
}

impl Record for EvaluationRecord {
    fn lines(&self) -> u64 {
        self.lines
    }

    fn time(&self) -> Option<f64> {
        self.time
    }

    fn scalars(&self) -> Vec<(&'static str, Option<f64>)> {
        vec![("eval/cer", self.cer), ("eval/wer", self.wer), ("eval/line_error", self.line_error)]
    }
}

impl Record for ProgressRecord {
    fn lines(&self) -> u64 {
        self.lines
    }

    fn time(&self) -> Option<f64> {
        self.time
    }

    fn scalars(&self) -> Vec<(&'static str, Option<f64>)> {
        vec![
            ("train/loss", self.loss),
            ("train/learning_rate", Some(self.learning_rate)),
            ("train/lines_per_second", self.lines_per_second),
        ]
    }
}

/// The records of a file. A run that was killed may have left part of one, which does not count.
pub fn read<R: Record>(path: &Path) -> Result<Vec<R>> {
    let bytes = read_bytes(path)?;
    Ok(bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
}

/// A curve: the number of lines trained on, with one value of each record that has it.
pub fn points<R: Record>(records: &[R], value: fn(&R) -> Option<f64>) -> Vec<(f64, f64)> {
    records.iter().filter_map(|record| Some((record.lines() as f64, value(record)?))).collect()
}

fn now() -> f64 {
    UNIX_EPOCH.elapsed().map_or(0.0, |time| time.as_secs_f64())
}

fn json_line(record: &impl Record) -> Result<String> {
    Ok(serde_json::to_string(record).map_err(std::io::Error::from)? + "\n")
}

fn tensorboard_event(record: &impl Record) -> Vec<u8> {
    let scalars = record.scalars().into_iter().filter_map(|(tag, value)| Some((tag, value?)));
    tensorboard::scalars(record.time().unwrap_or_else(now), record.lines() as i64, scalars)
}

/// Rewrites a file with only its records up to `last_line`, and returns those.
fn truncate<R: Record>(writer: &Writer, path: &Path, last_line: Option<u64>) -> Result<Vec<R>> {
    let mut records: Vec<R> = if path.is_file() { read(path)? } else { Vec::new() };
    records.retain(|record| last_line.is_some_and(|last| record.lines() <= last));
    let text = records.iter().map(json_line).collect::<Result<String>>()?;
    writer.write_bytes(path, text.as_bytes())?;
    Ok(records)
}

pub struct History {
    writer: Writer,
    folder: PathBuf,
    tensorboard_file: PathBuf,
    pub evaluations: Vec<EvaluationRecord>,
    pub stretches: Vec<ProgressRecord>,
    /// The progress at the start of the current stretch of lines.
    stretch_start: Progress,
    /// The progress at its end so far.
    stretch_end: Progress,
}

impl History {
    /// Drops what a run wrote after the checkpoint from which it now goes on, as it will write that again.
    pub fn continue_from(progress: &Progress, writer: &Writer, folder: &Path) -> Result<Self> {
        let evaluated_at = progress.latest.map(|(_, lines)| lines);
        let evaluations: Vec<EvaluationRecord> = truncate(writer, &folder.join(run_files::METRICS), evaluated_at)?;
        let stretches: Vec<ProgressRecord> = truncate(writer, &folder.join(run_files::PROGRESS), Some(progress.lines))?;

        let mut events: Vec<_> = stretches.iter().map(|record| (record.lines, tensorboard_event(record))).collect();
        events.extend(evaluations.iter().map(|record| (record.lines, tensorboard_event(record))));
        events.sort_by_key(|&(lines, _)| lines);
        let tensorboard_file =
            tensorboard::replace(writer, folder, now(), events.into_iter().flat_map(|(_, bytes)| bytes))?;
        Ok(Self {
            writer: writer.clone(),
            folder: folder.into(),
            tensorboard_file,
            evaluations,
            stretches,
            stretch_start: *progress,
            stretch_end: *progress,
        })
    }

    pub fn advance(&mut self, progress: &Progress) -> Result<()> {
        self.stretch_end = *progress;
        if progress.lines - self.stretch_start.lines >= MIN_STRETCH.max(progress.lines / 100) {
            self.end_stretch()?;
        }
        Ok(())
    }

    /// The time of the evaluation belongs to no stretch, so that it does not show as a dip in speed.
    pub fn add_evaluation(&mut self, progress: &Progress, [cer, wer, line_error]: [Option<f64>; 3]) -> Result<()> {
        self.end_stretch()?;
        self.stretch_start = *progress;
        self.stretch_end = *progress;
        let record = EvaluationRecord {
            lines: progress.lines,
            seconds: progress.seconds,
            loss: progress.loss,
            cer,
            wer,
            line_error,
            time: Some(now()),
        };
        self.append(run_files::METRICS, &record)?;
        self.evaluations.push(record);
        Ok(())
    }

    fn end_stretch(&mut self) -> Result<()> {
        let end = self.stretch_end;
        let start = std::mem::replace(&mut self.stretch_start, end);
        if end.lines == start.lines {
            return Ok(());
        }
        let speed = (end.lines - start.lines) as f64 / (end.seconds - start.seconds);
        let record = ProgressRecord {
            lines: end.lines,
            steps: end.steps,
            seconds: end.seconds,
            loss: end.loss,
            learning_rate: end.rate.into(),
            lines_per_second: if speed.is_finite() { Some(speed) } else { None },
            time: Some(now()),
        };
        self.append(run_files::PROGRESS, &record)?;
        self.stretches.push(record);
        Ok(())
    }

    fn append(&self, file_name: &str, record: &impl Record) -> Result<()> {
        self.writer.append(&self.folder.join(file_name), json_line(record)?.as_bytes())?;
        Ok(self.writer.append(&self.tensorboard_file, &tensorboard_event(record))?)
    }
}
