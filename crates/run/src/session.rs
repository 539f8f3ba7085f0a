//! What the leading process does while the trainer works: it saves the run, and tells what happens.

use std::collections::HashSet;

use ocrtrain_data::{Finding, Line};
use ocrtrain_files::Origin;
use ocrtrain_job::compute::evaluate_on;
use ocrtrain_job::run_files::{CALIBRATION, LANGUAGE_MODEL};
use ocrtrain_job::{Notice, Result, contact_sheet};
use ocrtrain_model::Model;
use ocrtrain_recognize::{Evaluation, LanguageModel, Recognizer};
use ocrtrain_train::{Checkpoint, Event as TrainerEvent, Finished, Progress, Recipe, StopReason};

use crate::card::Facts;
use crate::decoding::{LanguageModelChoice, tuning_lines};
use crate::event::Event;
use crate::folder::RunFolder;
use crate::listeners::Listeners;
use crate::measure::{Context, full_summary, quick_summary};
use crate::summary::Summary;
use crate::warning::Warning;
use crate::{config_file, diagnosis, dictionaries};

/// At most this many of the evaluation lines are kept in the run's folder and read by Tesseract.
const SAMPLE_LINES: usize = 1000;

pub struct Session<'a> {
    context: Context<'a>,
    folder: RunFolder,
    recipe: Recipe,
    /// Some of the evaluation lines.
    sample: Vec<Line>,
    /// The 95% interval of the best weights' CER.
    best_interval: Option<[f64; 2]>,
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
        // The report of a resumed run is not replaced until it can show the errors of the best weights again.
        let best = checkpoint
            .progress
            .best
            .map(|_| evaluate_on(context.device, &checkpoint.best, &data.evaluation))
            .transpose()?;
        if let Some(best) = &best {
            listeners.recorder.best_errors(best);
        }
        listeners.recorder.open(folder.writer(), &checkpoint.progress)?;
        folder.complete_for_tesseract()?;
        let compute = if context.ranks == 1 { Some((&*context.device.name, context.host.threads)) } else { None };
        let write_config = if is_new { config_file::write } else { config_file::update };
        write_config(folder.writer(), context.config, compute, &mut |notice| listeners.notify(notice))?;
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
            sample,
            best_interval: best.as_ref().map(Evaluation::interval),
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
                listeners.emit(Event::Advanced { progress, share_done })
            }
            TrainerEvent::Evaluated { progress, evaluation, is_best } => {
                for finding in &evaluation.skipped {
                    self.skip(finding, listeners)?;
                }
                if is_best {
                    self.best_interval = Some(evaluation.interval());
                    listeners.recorder.best_errors(evaluation);
                }
                let (cer, wer) = (evaluation.errors.cer(), evaluation.errors.wer());
                listeners.emit(Event::Evaluated { progress, cer, wer })?;
                self.diagnose_once(progress, listeners)
            }
            TrainerEvent::OpeningEnded(progress) => listeners.emit(Event::BeganToRead(progress)),
            TrainerEvent::DecayStarted(progress) => listeners.emit(Event::DecayStarted(progress)),
            TrainerEvent::Skipped(finding) => self.skip(finding, listeners),
            TrainerEvent::Checkpoint(checkpoint) => self.folder.save_checkpoint_and_model(checkpoint),
        }
    }

    /// Settles the model's dictionaries, takes the closing measurements, and writes both.
    pub fn finish(self, mut finished: Finished, listeners: &mut Listeners) -> Result<Summary> {
        // The closing measurements take a while, and a signal now ends the process at once.
        let mut summary = quick_summary(&finished, self.context, self.best_interval);
        summary.skipped += self.damaged.len();
        self.folder.save_summary(&summary)?;
        listeners.recorder.trained(summary.fields(self.context.config), summary.seconds, finished.reason)?;
        listeners.emit(Event::Stopped(finished.reason))?;

        let mut settled = None;
        if finished.reason != StopReason::Interrupted {
            let Context { config, data, .. } = self.context;
            let held_out = if data.evaluation_kind.is_held_out() { Some(&self.sample[..]) } else { None };
            settled = dictionaries::settle(config, &finished.run, &data.dictionary_lines, held_out)?;
        }
        if let Some(settled) = &settled {
            finished.run.best = settled.model.clone();
            self.folder.amend_checkpoint_and_model(&finished.run)?;
        }
        let mut summary = full_summary(&finished, self.context, self.best_interval, &self.sample, settled)?;
        if finished.reason != StopReason::Interrupted {
            summary.measurements.language_model = self.tune_decoding(&finished.run.best)?;
            summary.language_model_cer = summary
                .measurements
                .language_model
                .filter(|choice| choice.weight.is_some())
                .map(|choice| choice.cer_with);
        }
        summary.skipped += self.damaged.len();
        self.folder.save_summary(&summary)?;
        let config = &config_file::with_provenance(self.context.config);
        let card = Facts { config, run: &finished.run, mix: &self.context.data.mix, summary: &summary }.card();
        card.write(self.folder.writer(), &config.output, &mut |notice| listeners.notify(notice))?;
        for warning in &summary.warnings {
            listeners.emit(Event::Warning(warning))?;
        }
        listeners.recorder.finish(
            summary.fields(self.context.config),
            summary.seconds,
            finished.reason,
            &summary.warnings,
        )?;
        Ok(summary)
    }

    /// Saves what the held-out lines say about decoding. Without any, the run has no language model.
    fn tune_decoding(&self, model: &Model) -> Result<Option<LanguageModelChoice>> {
        let Context { data, device, .. } = self.context;
        let mut tuned = None;
        if data.evaluation_kind.is_held_out() {
            let untuned = (!data.language.is_empty()).then(|| LanguageModel::new(data.language.clone()));
            tuned = Some(Recognizer::on(&mut *device.load(model)?, model).tune(&tuning_lines(&self.sample), untuned)?);
        }
        self.folder.save_or_remove(CALIBRATION, tuned.as_ref().map(|tuned| tuned.calibration.to_json()))?;
        self.folder.save_or_remove(
            LANGUAGE_MODEL,
            tuned.as_ref().and_then(|tuned| Some(tuned.language_model.as_ref()?.to_json())),
        )?;
        Ok(tuned.as_ref().and_then(LanguageModelChoice::of))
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
}
