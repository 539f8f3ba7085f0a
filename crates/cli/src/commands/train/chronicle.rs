//! Turns the trainer's events into messages and into the files of the run's folder.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use ocrtrain_data::{Finding, Line, Origin};
use ocrtrain_device::{Device, Host};
use ocrtrain_model::Model;
use ocrtrain_train::{Checkpoint, Event, Finished, Progress, Recipe, StopReason};

use super::page::RunPage;
use super::{diagnosis, folder::RunFolder, history::History, material::Material, monitor::Monitor, verdict::Verdict};
use crate::device;
use crate::report::count;

/// How many of the evaluation lines are kept in the run's folder and read by Tesseract, at most.
const SAMPLE_LINES: usize = 1000;
const PAGE_EVERY: Duration = Duration::from_secs(10);

/// What stays the same while a process trains.
pub struct Setting<'a> {
    pub material: &'a Material,
    pub host: &'a Host,
    pub device: &'a Device,
    pub ranks: usize,
    pub extra_log: Option<&'a Path>,
    /// The device and the settings, as they were printed.
    pub rows: Vec<String>,
}

pub struct Chronicle<'a> {
    folder: RunFolder,
    monitor: Monitor,
    history: History,
    page: RunPage,
    setting: Setting<'a>,
    sample: Vec<Line>,
    recipe: Recipe,
    progress: Progress,
    page_written: Instant,
    /// The best model of a resumed run, whose errors the page lacks. Reading with it waits, so that training starts soon.
    unread: Option<Model>,
    /// Of the evaluation that is about to be told of.
    wer: f64,
    has_diagnosed: bool,
    damaged: HashSet<Origin>,
}

impl<'a> Chronicle<'a> {
    /// A new run is saved at once, so that there is a checkpoint however early it is lost.
    pub fn begin(mut folder: RunFolder, mut monitor: Monitor, setting: Setting<'a>, run: &Checkpoint) -> Result<Self> {
        folder.claim()?;
        monitor.start(&[&*folder.log()].into_iter().chain(setting.extra_log).collect::<Vec<_>>())?;
        let Material { evaluation, skipped, .. } = setting.material;
        let sample: Vec<_> = evaluation.iter().step_by(evaluation.len().div_ceil(SAMPLE_LINES)).cloned().collect();
        folder.save_skipped(skipped)?;
        folder.save_evaluation(&sample)?;
        if !folder.has_checkpoint() {
            folder.save_checkpoint(run)?;
        }
        let history = History::continued(folder.writer(), folder.path(), &run.progress)?;
        let page = RunPage::new(&folder, &setting);
        page.write(&run.progress, &history, None)?;
        Ok(Self {
            folder,
            monitor,
            history,
            page,
            setting,
            sample,
            recipe: run.recipe,
            progress: run.progress,
            page_written: Instant::now(),
            unread: run.progress.best.map(|_| run.best.clone()),
            wer: 0.0,
            has_diagnosed: false,
            damaged: HashSet::new(),
        })
    }

    pub fn say(&mut self, row: String) {
        self.monitor.say(row);
    }

    fn note(&mut self, progress: &Progress, what: &str) {
        self.say(format!("{}: {what}", count(progress.lines, "line")));
    }

    fn warn(&mut self, rows: Vec<String>) {
        rows.iter().cloned().for_each(|row| self.say(row));
        self.page.warnings.extend(rows);
    }

    /// Tells of a line that has turned out to be damaged, once.
    fn skip(&mut self, found: &Finding) -> Result<()> {
        if self.damaged.insert(found.origin.clone()) {
            self.say(format!("skipped {found}"));
            self.folder.add_skipped(found)?;
        }
        Ok(())
    }

    fn read_with_best(&mut self) -> Result<()> {
        if let Some(model) = self.unread.take() {
            self.page.show_errors(&device::evaluate(self.setting.device, &model, &self.sample)?);
        }
        Ok(())
    }

    pub fn observe(&mut self, event: Event) -> Result<()> {
        let mut is_page_due = self.page_written.elapsed() >= PAGE_EVERY;
        match event {
            Event::OpeningEnded(progress) => self.note(progress, "the network has begun to read"),
            Event::DecayStarted(progress) => {
                self.note(progress, "CER has stopped improving; lowering the rate to finish")
            }
            Event::Advanced { progress, share_done } => {
                if progress.refused > self.progress.refused {
                    self.note(progress, "left out an update, as its loss or gradient was not a number");
                }
                self.progress = *progress;
                self.monitor.advance(progress, share_done)?;
                self.history.advance(progress)?;
            }
            Event::Read { evaluation, is_best, .. } => {
                evaluation.skipped.iter().try_for_each(|found| self.skip(found))?;
                self.wer = evaluation.errors.wer();
                if is_best {
                    self.unread = None;
                    self.page.show_errors(evaluation);
                }
                return Ok(());
            }
            Event::Evaluated(progress) => {
                is_page_due |= self.progress.best.is_none();
                self.progress = *progress;
                self.monitor.report(progress);
                self.history.evaluated(progress, self.wer)?;
                if !self.has_diagnosed && diagnosis::is_stuck(&self.recipe, progress) {
                    self.has_diagnosed = true;
                    self.warn(diagnosis::explain(&self.recipe, progress, self.setting.material));
                }
            }
            Event::Skipped(found) => self.skip(found)?,
            Event::Checkpoint(run) => return self.folder.save(run),
            _ => {}
        }
        if is_page_due {
            self.read_with_best()?;
            self.page.write(&self.progress, &self.history, None)?;
            self.page_written = Instant::now();
        }
        Ok(())
    }

    /// Returns the rows for standard output.
    pub fn end(mut self, finished: Result<Finished>) -> Result<Vec<String>> {
        self.monitor.finish();
        let finished = finished.inspect_err(|error| {
            self.say("the last checkpoint is whole; --resume continues from it, on any --device".into());
            self.monitor.record(format!("error: {error:#}"));
            self.page.warnings.push(format!("error: {error:#}"));
            // What ended the run may well be a full disk, and that error is the one to give.
            let _ = self.page.write(&self.progress, &self.history, Some(("Failed", &[])));
        })?;
        if finished.reason != StopReason::Interrupted {
            self.read_with_best()?;
        }
        let verdict = Verdict::measure(&finished, &self.setting, &self.sample)?;
        let summary = verdict.summary(&self.folder, self.setting.material.skipped.len() + self.damaged.len());
        let rows = verdict.rows(&self.folder);
        let warnings = verdict.warnings();
        let state = if verdict.is_interrupted() { "Interrupted" } else { "Finished" };
        self.folder.save_summary(&summary)?;
        self.page.warnings.clear();
        self.warn(warnings);
        rows.iter().cloned().for_each(|row| self.monitor.record(row));
        self.page.write(&finished.run.progress, &self.history, Some((state, &rows)))?;
        Ok(rows)
    }
}
