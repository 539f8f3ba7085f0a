//! Trains a hundred lines at a time, and after each hundred logs and saves as `lstmtraining` does.

use std::time::{Duration, Instant};

use ocrtrain_data::Line;
use ocrtrain_files::Writer;
use ocrtrain_job::{Notice, Result, StopHandle};
use ocrtrain_recognize::StockScore;
use ocrtrain_train::{Event, Trainer, evaluation_interval};

use super::flags::Arguments;
use super::lines::Lines;
use crate::cli::compat::log::{self, REPORT_EVERY, Recent, SAMPLE};
use crate::cli::compat::networks;
use crate::cli::terminal;

/// As in Tesseract, a best model gets its own file once its error is below this fraction of the last one's.
const WORTH_SAVING: f64 = 31.0 / 32.0;
/// Before the end, no model with a BCER above this gets its own file.
const MAX_SAVED_BCER: f64 = 75.0;
const SAVE_EVERY: Duration = Duration::from_secs(10);
/// The keys under which a checkpoint keeps the log's counters.
const IMPERFECT_KEY: &str = "learning iteration";
const BEST_KEY: &str = "best BCER";

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Finished,
    Interrupted,
}

pub struct Training<'a> {
    flags: &'a Arguments,
    trainer: Trainer<'a>,
    lines: &'a Lines,
    writer: Writer,
    recent: Recent,
    best_bcer: f64,
    /// That of the last model that got a file of its own.
    best_saved_bcer: f64,
    last_saved: Option<Instant>,
    /// How many lines had been trained on at the last evaluation.
    evaluated_at: u64,
}

impl<'a> Training<'a> {
    pub fn new(flags: &'a Arguments, mut trainer: Trainer<'a>, lines: &'a Lines, writer: Writer) -> Result<Self> {
        let checkpoint = trainer.checkpoint()?;
        let counter = |key: &str| checkpoint.identity.get(key).and_then(|value| value.parse::<f64>().ok());
        let trained = checkpoint.progress.lines;
        let recent = Recent::new(counter(IMPERFECT_KEY).map_or(trained, |count| count as u64));
        let best_bcer = counter(BEST_KEY).unwrap_or(100.0);
        Ok(Self {
            flags,
            trainer,
            lines,
            writer,
            recent,
            best_bcer,
            best_saved_bcer: best_bcer.min(MAX_SAVED_BCER),
            last_saved: None,
            evaluated_at: trained,
        })
    }

    pub fn run(mut self, stop: &StopHandle) -> Result<Ending> {
        loop {
            let has_ended = self.train_one_stretch()?;
            let is_on_target = self.recent.is_full() && self.recent.bcer() <= self.flags.target_error_rate;
            let is_last = has_ended || is_on_target;

            let mut log_line = self.measure(is_last)?;
            let is_interrupted = stop.is_stopped();
            if is_last || is_interrupted || self.last_saved.is_none_or(|saved| saved.elapsed() >= SAVE_EVERY) {
                self.save_checkpoint()?;
                log_line += " wrote checkpoint.";
            }
            terminal::message(log_line);

            if is_last {
                let best = self.best_bcer;
                terminal::message(format_args!(
                    "Finished! Selected model with minimal training error rate (BCER) = {best:.3}"
                ));
                return Ok(Ending::Finished);
            }
            if is_interrupted {
                return Ok(Ending::Interrupted);
            }
        }
    }

    /// Trains up to the next line of the log, and reads a sample of the training lines. Returns whether the run ended.
    fn train_one_stretch(&mut self) -> Result<bool> {
        let before = self.trainer.progress().lines;
        let stretch = before / REPORT_EVERY;
        let reason = self.trainer.run_until((stretch + 1) * REPORT_EVERY, Duration::MAX, |event| -> Result<()> {
            if let Event::Skipped(finding) = event {
                terminal::notice(Notice::Skipped(vec![finding.clone()]));
            }
            Ok(())
        })?;

        let training = &self.lines.training;
        let first = (stretch * SAMPLE as u64 % training.len() as u64) as usize;
        let sample: Vec<Line> = training.iter().cycle().skip(first).take(SAMPLE).cloned().collect();
        let scores = self.score(&sample)?;
        self.recent.add(scores, self.trainer.progress().lines - before);
        Ok(reason.is_some())
    }

    /// Evaluates and saves a best model if either is due, and returns the line of the log.
    fn measure(&mut self, is_last: bool) -> Result<String> {
        let trained = self.trainer.progress().lines;
        let imperfect = self.recent.imperfect;
        let bcer = self.recent.bcer();
        let is_best = bcer < self.best_bcer;
        self.best_bcer = self.best_bcer.min(bcer);
        let mut log_line = self.recent.log_line(trained, self.lines.skip_ratio);
        log_line += &format!(" {} BCER = {bcer:.3}", if is_best { "New best" } else { "Current" });

        let evaluation = &self.lines.evaluation;
        let is_evaluation_due = is_last || trained >= self.evaluated_at + evaluation_interval(evaluation.len());
        if is_evaluation_due && !evaluation.is_empty() {
            // Scripts find this part by the digit that stands before it, so no space may come between.
            log_line += &format!("At iteration {imperfect}, stage 0, {}", log::evaluation(&self.score(evaluation)?));
            self.evaluated_at = trained;
        }

        if is_best && (is_last || bcer < WORTH_SAVING * self.best_saved_bcer) {
            let path = self.flags.output(&format!("{bcer:.3}_{imperfect}_{trained}.checkpoint"));
            networks::write(&self.writer, &path, &self.trainer.checkpoint()?.latest)?;
            log_line += &format!(" wrote best model:{}", path.display());
            self.best_saved_bcer = bcer;
        }
        Ok(log_line)
    }

    fn score(&mut self, lines: &[Line]) -> Result<Vec<StockScore>> {
        let (scores, _damaged) = self.trainer.recognizer().score(lines)?;
        Ok(scores)
    }

    fn save_checkpoint(&mut self) -> Result<()> {
        let mut checkpoint = self.trainer.checkpoint()?.clone();
        checkpoint.identity.insert(IMPERFECT_KEY.into(), self.recent.imperfect.to_string());
        checkpoint.identity.insert(BEST_KEY.into(), self.best_bcer.to_string());
        self.writer.write_bytes(&self.flags.state_path(), &checkpoint.to_bytes()?)?;
        networks::write(&self.writer, &self.flags.checkpoint_path(), &checkpoint.latest)?;
        self.last_saved = Some(Instant::now());
        Ok(())
    }
}
