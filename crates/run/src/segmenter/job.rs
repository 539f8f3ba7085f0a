//! The steps of training a line finder, in order.

use std::time::Duration;

use ocrtrain_device::{Candidates, Device, Task, Training, Work};
use ocrtrain_files::Writer;
use ocrtrain_job::compute::{Compute, announce};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::output::queued_writer;
use ocrtrain_job::run_files::SEGMENTER;
use ocrtrain_job::{Result, fail, line_finder};
use ocrtrain_segment::{PageCourse, Segmenter, TruePage, recipe};
use ocrtrain_train::{Checkpoint, Event as TrainerEvent, Trainable, Trainer};

use super::config::TrainSegmenterConfig;
use super::pages::Pages;
use super::summary::SegmenterSummary;
use crate::event::Event;
use crate::folder::RunFolder;
use crate::listeners::Listeners;
use crate::recorder::Recorder;
use crate::segmenter_setup::SegmenterSetup;
use crate::subject::Subject;

const CHECKPOINT_SECONDS: f64 = 60.0;
/// The key of the pages' hash in a checkpoint's identity.
const PAGES_KEY: &str = "pages";

/// Trains a line finder to the end, or until it is stopped.
///
/// `on_event` is called from one of the run's own threads, and training waits for it to return.
pub fn train_segmenter(
    config: &TrainSegmenterConfig,
    mut on_event: impl FnMut(Event) + Send,
) -> Result<SegmenterSummary> {
    config.validate()?;
    let compute = Compute::start(&config.compute)?;
    let (writer, queue) = queued_writer("train");
    let recorder = Recorder::new(Subject::LineFinder, &config.output, &config.output.join(SEGMENTER), None);
    let mut listeners = Listeners { recorder, caller: &mut on_event, queue };
    let outcome = compute.install(|| run(config, &compute, writer.reading(&config.from), &mut listeners));
    listeners.flush();
    outcome
}

fn run(
    config: &TrainSegmenterConfig,
    compute: &Compute,
    writer: Writer,
    listeners: &mut Listeners,
) -> Result<SegmenterSummary> {
    let notify = &mut |notice| listeners.notify(notice);
    let mut folder = RunFolder::open(&config.output, SEGMENTER.into(), writer)?;
    let saved = folder.find_checkpoint(config.resume, notify)?;
    let from = config.from.as_deref().map(|name| line_finder::load(name, notify)).transpose()?;
    let candidates = compute.candidates()?;
    let pages = Pages::read(config, notify)?;
    let mut checkpoint = match saved {
        Some(saved) => resumed(config, saved, from, &pages)?,
        None => begun(config, from, &pages)?,
    };
    let device = open_device(candidates, compute, &mut checkpoint, notify)?;
    listeners.emit(Event::PagesPrepared(&SegmenterSetup {
        pages: pages.training().count(),
        lines: pages.training().map(TruePage::lines).sum(),
        held_out_pages: pages.held_out(),
        from: config.from.clone(),
        resumed_at: checkpoint.progress.lines,
        budget: checkpoint.budget,
    }))?;

    folder.claim()?;
    folder.save_skipped(&pages.skipped)?;
    if !folder.has_checkpoint() {
        folder.save_checkpoint(&checkpoint)?;
    }
    let scored = pages.scored();
    let course = PageCourse { sets: pages.sets(), scored: &scored, seed: checkpoint.recipe.seed };
    if checkpoint.progress.best.is_some() {
        listeners.recorder.best_lines(&course.score(&mut *device.load(&checkpoint.best)?)?);
    }
    listeners.recorder.open(folder.writer(), &checkpoint.progress)?;

    let mut trainer = Trainer::with_course(device.load(&checkpoint.latest)?, checkpoint, course)?;
    trainer.interrupt_on(config.stop.flag());
    let every = Duration::from_secs_f64(config.checkpoint_every.unwrap_or(CHECKPOINT_SECONDS));
    let finished = trainer.run(every, |event| match event {
        TrainerEvent::Advanced { progress, share_done } => listeners.emit(Event::Advanced { progress, share_done }),
        TrainerEvent::Evaluated { progress, evaluation, is_best } => {
            if is_best {
                listeners.recorder.best_lines(evaluation);
            }
            listeners.emit(Event::PagesEvaluated { progress, line_error: evaluation.line_error() })
        }
        TrainerEvent::Checkpoint(checkpoint) => folder.save_checkpoint_and_model(checkpoint),
        _ => Ok(()),
    });
    let finished = finished.map_err(|error| listeners.fail(error))?;

    let progress = finished.run.progress;
    let summary = SegmenterSummary {
        segmenter: config.output.join(SEGMENTER),
        line_error: progress.best.map(|(error, _)| error),
        held_out_pages: pages.held_out(),
        crops: progress.lines,
        seconds: progress.seconds,
        stop_reason: finished.reason,
        skipped: pages.skipped.len(),
    };
    folder.save_summary(&summary)?;
    listeners.emit(Event::Stopped(finished.reason))?;
    listeners.recorder.finish(summary.fields(), summary.seconds, finished.reason, &[])?;
    Ok(summary)
}

fn begun(config: &TrainSegmenterConfig, from: Option<Segmenter>, pages: &Pages) -> Result<Checkpoint<Segmenter>> {
    let seed = config.seed.unwrap_or(0);
    let start = from.clone().map_or_else(|| Segmenter::new(seed), Ok)?;
    let budget = config.budget().unwrap_or(config.default_budget());
    let mut checkpoint = Checkpoint::new(&start, recipe(from.is_none(), seed), budget)?;
    checkpoint.base = from;
    checkpoint.identity.insert(PAGES_KEY.into(), pages.identity());
    Ok(checkpoint)
}

/// Refuses a command that means another run. Only the budget may change.
fn resumed(
    config: &TrainSegmenterConfig,
    mut saved: Checkpoint<Segmenter>,
    from: Option<Segmenter>,
    pages: &Pages,
) -> Result<Checkpoint<Segmenter>> {
    let bytes = |segmenter: &Option<Segmenter>| segmenter.as_ref().map(Trainable::to_bytes).transpose();
    let differences = [
        ("other pages", saved.identity.get(PAGES_KEY) != Some(&pages.identity())),
        ("another --seed", config.seed.is_some_and(|seed| seed != saved.recipe.seed)),
        ("another --from", from.is_some() && bytes(&from)? != bytes(&saved.base)?),
    ];
    if let Some((what, _)) = differences.into_iter().find(|&(_, differs)| differs) {
        fail!(
            "{} was begun with {what}; give the same, or start a new run with --from this one",
            config.output.display()
        );
    }
    saved.budget = config.budget().unwrap_or(saved.budget);
    Ok(saved)
}

/// A new run takes the arithmetic that is the fastest on its device.
fn open_device(
    candidates: Candidates,
    compute: &Compute,
    run: &mut Checkpoint<Segmenter>,
    notify: Notify,
) -> Result<Device> {
    let is_new = run.progress.lines == 0;
    let network = run.latest.as_ref();
    let training = Training {
        cpu_batch_size: run.recipe.batch_sizes[1],
        gpu_batch_size: run.recipe.batch_sizes[1],
        cpu_arithmetic: if is_new { Device::cpu(compute.host()).fastest_arithmetic() } else { run.recipe.arithmetic },
        optimiser: run.recipe.optimiser,
        line_width: network.spec().typical_width(),
    };
    let device =
        announce(candidates.choose(Task { model: network, work: Work::Training(training) })?, network, notify)?;
    if is_new {
        run.recipe.arithmetic = device.fastest_arithmetic();
    }
    Ok(device)
}
