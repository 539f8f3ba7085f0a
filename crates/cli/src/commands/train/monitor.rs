//! Shows a run as it goes: a progress bar on a terminal, plain lines elsewhere, and the same lines in the log file.

use std::fs::{self, File};
use std::io::{IsTerminal, Write, stderr};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use ocrtrain_train::Progress;

use crate::report;

const BAR_STEPS: u64 = 1000;
/// The longest silence in a log.
const LOG_EVERY: Duration = Duration::from_secs(30);

pub struct Monitor {
    /// Of several ranks, only one speaks.
    is_heard: bool,
    /// Rows that are not in the log file yet. The file is made only once the run is sure to start.
    pending: String,
    logs: Vec<File>,
    bar: Option<ProgressBar>,
    last_row: Instant,
    /// The time and the share done when this process first reported.
    first_report: Option<(f64, f64)>,
    seconds_left: Option<f64>,
}

impl Monitor {
    pub fn new(is_heard: bool) -> Self {
        Self {
            is_heard,
            pending: String::new(),
            logs: Vec::new(),
            bar: None,
            last_row: Instant::now(),
            first_report: None,
            seconds_left: None,
        }
    }

    /// Adds every row, from the first on, to each of these files.
    pub fn start(&mut self, logs: &[&Path]) -> Result<()> {
        for log in logs {
            let folder = fs::create_dir_all(log.parent().unwrap_or(Path::new("")));
            let file = folder.and_then(|()| File::options().create(true).append(true).open(log));
            self.logs.push(file.with_context(|| format!("cannot write {}", log.display()))?);
        }
        if stderr().is_terminal() {
            self.bar =
                Some(ProgressBar::new(BAR_STEPS).with_style(ProgressStyle::with_template("{spinner} {wide_msg}")?));
        }
        Ok(())
    }

    pub fn say(&mut self, row: String) {
        match &self.bar {
            Some(bar) => bar.suspend(|| report::message(&row)),
            None if self.is_heard => report::message(&row),
            None => return,
        }
        self.record(row);
    }

    /// Writes to the log files only. If none takes it, the row is kept for the next attempt: it is no reason to stop
    /// training.
    pub fn record(&mut self, row: String) {
        self.pending += &(report::escaped(row) + "\n");
        if self.logs.iter().filter(|log| (&**log).write_all(self.pending.as_bytes()).is_ok()).count() > 0 {
            self.pending.clear();
        }
        self.last_row = Instant::now();
    }

    pub fn advance(&mut self, progress: &Progress, share_done: Option<f64>) -> Result<()> {
        if let Some(share) = share_done {
            let (first_seconds, first_share) = *self.first_report.get_or_insert((progress.seconds, share));
            self.seconds_left = (share > first_share)
                .then(|| (1.0 - share) * (progress.seconds - first_seconds) / (share - first_share));
        }
        if let Some(bar) = &self.bar {
            if let Some(share) = share_done {
                bar.set_style(ProgressStyle::with_template("{bar:16} {wide_msg}")?);
                bar.set_position((share * BAR_STEPS as f64) as u64);
            }
            bar.set_message(self.status(progress));
        }
        if self.last_row.elapsed() >= LOG_EVERY {
            self.report(progress);
        }
        Ok(())
    }

    pub fn report(&mut self, progress: &Progress) {
        let row = self.status(progress) + &progress.loss.map(|loss| format!(", loss {loss:.3}")).unwrap_or_default();
        if self.bar.is_some() { self.record(row) } else { self.say(row) }
    }

    fn status(&self, progress: &Progress) -> String {
        let parts = [
            Some(report::count(progress.lines, "line")),
            (progress.lines > 0).then(|| format!("{:.0} lines/s", progress.lines as f64 / progress.seconds)),
            progress.latest.map(|(cer, _)| format!("CER {cer:.2}%")),
            self.seconds_left.filter(|&seconds| seconds > 0.0).map(|seconds| format!("{} left", duration(seconds))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub fn finish(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.finish();
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        whole @ ..60 => format!("{whole} s"),
        whole @ ..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole / 60 % 60),
    }
}
