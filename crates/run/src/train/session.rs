//! What the leading process does while the trainer works: it saves the run, and tells what happens.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use ocrtrain_data::{Finding, Line, Origin};
use ocrtrain_model::Model;
use ocrtrain_train::{Checkpoint, Event as TrainerEvent, Finished, Progress, Recipe, StopReason};

use super::event::Event;
use super::folder::RunFolder;
use super::measure::{Context, full_summary};
use super::recorder::Listeners;
use super::summary::Summary;
use super::warning::Warning;
use super::{config_file, diagnosis, dictionaries};
use crate::compute::evaluate_on;
use crate::error::Result;
use crate::notice::Notice;
use crate::{contact_sheet, run_files};

/// At most this many of the evaluation lines are kept in the run's folder and read by Tesseract.
const SAMPLE_LINES: usize = 1000;
/// A resumed run trains for this long before it reads with its best model, so that it is seen to start at once.
const READ_BEST_AFTER: Duration = Duration::from_secs(10);

pub struct Session<'a> {
    context: Context<'a>,
    folder: RunFolder,
    recipe: Recipe,
    started: Instant,
    /// Some of the evaluation lines.
    sample: Vec<Line>,
    /// The best model of a resumed run, whose errors the recorder has not been given yet.
    unread_best: Option<Model>,
    /// The CER and the WER of the evaluation that the trainer is about to announce.
    error_rates: (f64, f64),
    refused_updates: u64,
    has_diagnosed: bool,
    /// The lines that have turned out to be damaged since training began.
    damaged: HashSet<Origin>,
}

impl<'a> Session<'a> {
    /// A new run is saved at once, so that there is a checkpoint however early it is lost.
    pub fn start(
        context: Context<'a>,
        mut folder: RunFolder,
        checkpoint: &Checkpoint,
        listeners: &mut Listeners,
    ) -> Result<Self> {
        let data = context.data;
        let stride = data.evaluation.len().div_ceil(SAMPLE_LINES);
        let sample: Vec<Line> = data.evaluation.iter().step_by(stride).cloned().collect();

        folder.claim()?;
        folder.save_skipped(&data.skipped)?;
        folder.save_evaluation_lines(&sample)?;
        let is_new = !folder.has_checkpoint();
        if is_new {
            folder.save_checkpoint(checkpoint)?;
        }
        listeners.recorder.open(folder.writer(), &checkpoint.progress)?;
        folder.complete_for_tesseract()?;
        // A resumed run need not repeat all of its flags, so the settings that it began with are the ones to keep.
        if is_new || !context.config.output.join(run_files::CONFIG).exists() {
            let compute = if context.ranks == 1 { Some((&*context.device.name, context.host.threads)) } else { None };
            config_file::write(folder.writer(), context.config, compute, &mut |notice| listeners.notify(notice))?;
        }
        if let Some(path) = &context.config.contact_sheet {
            let written = contact_sheet::write(
                folder.writer(),
                path,
                &data.contact_sheet_lines(context.config.polarity.unwrap_or_default())?,
            )?;
            listeners.notify(Notice::Wrote(written));
        }

        Ok(Self {
            context,
            folder,
            recipe: checkpoint.recipe,
            started: Instant::now(),
            sample,
            unread_best: checkpoint.progress.best.map(|_| checkpoint.best.clone()),
            error_rates: (0.0, 0.0),
            refused_updates: checkpoint.progress.refused,
            has_diagnosed: false,
            damaged: HashSet::new(),
        })
    }

    pub fn observe(&mut self, event: TrainerEvent, listeners: &mut Listeners) -> Result<()> {
        match event {
            TrainerEvent::Advanced { progress, share_done } => {
                if progress.refused > self.refused_updates {
                    self.refused_updates = progress.refused;
                    listeners.emit(Event::UpdateRefused(progress))?;
                }
                if self.started.elapsed() >= READ_BEST_AFTER {
                    self.read_with_best(listeners)?;
                }
                listeners.emit(Event::Advanced { progress, share_done })
            }
            TrainerEvent::Read { evaluation, is_best, .. } => {
                for finding in &evaluation.skipped {
                    self.skip(finding, listeners)?;
                }
                self.error_rates = (evaluation.errors.cer(), evaluation.errors.wer());
                if is_best {
                    self.unread_best = None;
                    listeners.recorder.best_errors(evaluation);
                }
                Ok(())
            }
            TrainerEvent::Evaluated(progress) => {
                let (cer, wer) = self.error_rates;
                listeners.emit(Event::Evaluated { progress, cer, wer })?;
                self.diagnose_once(progress, listeners)
            }
            TrainerEvent::OpeningEnded(progress) => listeners.emit(Event::BeganToRead(progress)),
            TrainerEvent::DecayStarted(progress) => listeners.emit(Event::DecayStarted(progress)),
            TrainerEvent::Skipped(finding) => self.skip(finding, listeners),
            TrainerEvent::Checkpoint(checkpoint) => self.folder.save_checkpoint_and_model(checkpoint),
            _ => Ok(()),
        }
    }

    /// Settles the model's dictionaries, takes the closing measurements, and writes both.
    pub fn finish(mut self, mut finished: Finished, listeners: &mut Listeners) -> Result<Summary> {
        let mut settled = None;
        if finished.reason != StopReason::Interrupted {
            self.read_with_best(listeners)?;
            let Context { config, data, .. } = self.context;
            let held_out = if data.evaluation_kind.is_held_out() { Some(&self.sample[..]) } else { None };
            settled = dictionaries::settle(config, &finished.run, &data.dictionary_lines, held_out)?;
        }
        if let Some(settled) = &settled {
            finished.run.best = settled.model.clone();
            self.folder.amend_checkpoint_and_model(&finished.run)?;
        }
        let mut summary = full_summary(&finished, self.context, &self.sample, settled)?;
        summary.skipped += self.damaged.len();
        self.folder.save_summary(&summary)?;
        for warning in &summary.warnings {
            listeners.emit(Event::Warning(warning))?;
        }
        listeners.recorder.finish(&summary)?;
        Ok(summary)
    }

    /// Tells of a line that has turned out to be damaged, the first time that it is met.
    fn skip(&mut self, finding: &Finding, listeners: &mut Listeners) -> Result<()> {
        if self.damaged.insert(finding.origin.clone()) {
            listeners.notify(Notice::Skipped(vec![finding.clone()]));
            self.folder.add_skipped(finding)?;
        }
        Ok(())
    }

    fn diagnose_once(&mut self, progress: &Progress, listeners: &mut Listeners) -> Result<()> {
        if self.has_diagnosed || !diagnosis::is_stuck(&self.recipe, progress) {
            return Ok(());
        }
        self.has_diagnosed = true;
        let diagnosis = diagnosis::diagnose(&self.recipe, progress, self.context.data);
        listeners.emit(Event::Warning(&Warning::NotLearning(diagnosis)))
    }

    fn read_with_best(&mut self, listeners: &mut Listeners) -> Result<()> {
        if let Some(model) = self.unread_best.take() {
            listeners.recorder.best_errors(&evaluate_on(self.context.device, &model, &self.sample)?);
        }
        Ok(())
    }
}
