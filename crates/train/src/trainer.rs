//! The training loop.
//!
//! A run goes on in *rounds* of a few batches, whose lines are prepared together. Everything else happens between
//! rounds: evaluating, saving, reporting, and agreeing with the other processes on whether to stop.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ocrtrain_data::Line;
use ocrtrain_nn::{Engine, Optimiser, State};
use ocrtrain_recognize::Recognizer;

use crate::batch::{Batch, Round};
use crate::budget::StopReason;
use crate::checkpoint::Checkpoint;
use crate::course::{Course, Trainable};
use crate::error::Error;
use crate::event::{Event, Finished};
use crate::line_course::LineCourse;
use crate::peers::{Alone, Peers};
use crate::pending::PendingUpdates;
use crate::progress::Progress;
use crate::schedule::Schedule;
use crate::source::LineSource;

/// Trains a run on a device.
pub struct Trainer<'a, C: Course = LineCourse<'a>> {
    /// The progress is always current. The models and the moments are copied from the device only when they are needed.
    run: Checkpoint<C::Model>,
    /// How many lines the run had been trained on when they were last copied.
    copied_at: u64,
    network: Box<dyn Engine>,
    pending: PendingUpdates,
    schedule: Schedule,
    course: C,
    /// The round that is expected to come next, with its batches.
    prefetched: Option<(Round, Vec<Batch>)>,
    target_cer: Option<f64>,
    peers: &'a dyn Peers,
    interruption: Option<&'a AtomicBool>,
    /// Whether any process has seen its `interruption` set.
    is_interrupted: bool,
}

/// Measures the time of a run, including what it had spent before it was resumed.
struct Clock {
    started: Instant,
    seconds_before: f64,
}

impl Clock {
    fn seconds(&self) -> f64 {
        self.seconds_before + self.started.elapsed().as_secs_f64()
    }
}

impl<'a> Trainer<'a> {
    /// Prepares to continue `run` on `network`, which must have been loaded with `run.latest`.
    ///
    /// The error on the `evaluation` lines picks the best model. If the run has no budget, it also ends the run.
    pub fn new(
        network: Box<dyn Engine>,
        run: Checkpoint,
        source: &'a dyn LineSource,
        evaluation: &'a [Line],
    ) -> Result<Self, Error> {
        let course = LineCourse::new(&run, source, evaluation)?;
        Self::with_course(network, run, course)
    }

    /// A recognizer that reads with the weights as they are now.
    pub fn recognizer(&mut self) -> Recognizer<'_> {
        Recognizer::on(&mut *self.network, &self.run.latest)
    }
}

impl<'a, C: Course> Trainer<'a, C> {
    /// Does the same as [`new`](Trainer::new) for any kind of network.
    pub fn with_course(mut network: Box<dyn Engine>, run: Checkpoint<C::Model>, course: C) -> Result<Self, Error> {
        network.freeze(run.recipe.frozen_layers);
        network.set_optimiser(run.recipe.optimiser);
        let weights = run.latest.as_ref().weights().to_vec();
        network.restore(&State { weights, means: run.means.clone(), squares: run.squares.clone() })?;
        network.set_arithmetic(run.recipe.arithmetic);
        let schedule = Schedule {
            recipe: run.recipe,
            budget: run.budget,
            epoch_lines: course.epoch_lines(),
            evaluation_interval: course.evaluation_interval(),
        };
        Ok(Self {
            copied_at: run.progress.lines,
            run,
            network,
            pending: PendingUpdates::default(),
            schedule,
            course,
            prefetched: None,
            target_cer: None,
            peers: &Alone,
            interruption: None,
            is_interrupted: false,
        })
    }

    /// Makes the run end as soon as training has brought the error on the evaluation lines down to this, in percent.
    pub fn stop_at(&mut self, cer: Option<f64>) {
        self.target_cer = cer;
    }

    /// Makes the run end within a few batches of `flag` being set, at a point from which it resumes exactly.
    pub fn interrupt_on(&mut self, flag: &'a AtomicBool) {
        self.interruption = Some(flag);
    }

    /// Shares the run with other processes. Apart from rounding, the result is the same as with one process.
    pub fn share_with(&mut self, peers: &'a dyn Peers) {
        self.peers = peers;
    }

    /// Where the run stands.
    pub fn progress(&self) -> &Progress {
        &self.run.progress
    }

    /// The run as it is now.
    pub fn checkpoint(&mut self) -> Result<&Checkpoint<C::Model>, Error> {
        self.copy_from_device()?;
        Ok(&self.run)
    }

    /// Trains to the end, and offers `observe` a checkpoint at intervals. An error from `observe` stops the run.
    pub fn run<E: From<Error>>(
        mut self,
        checkpoint_every: Duration,
        mut observe: impl FnMut(Event<C::Model, C::Evaluation>) -> Result<(), E>,
    ) -> Result<Finished<C::Model>, E> {
        loop {
            if let Some(reason) = self.run_until(u64::MAX, checkpoint_every, &mut observe)? {
                return Ok(Finished { run: self.run, reason, device_seconds: self.network.device_seconds() });
            }
        }
    }

    /// The same as [`run`](Self::run), but it pauses once the run has been trained on `lines` lines in all. It returns
    /// `None` if the run has not ended by then.
    pub fn run_until<E: From<Error>>(
        &mut self,
        lines: u64,
        checkpoint_every: Duration,
        mut observe: impl FnMut(Event<C::Model, C::Evaluation>) -> Result<(), E>,
    ) -> Result<Option<StopReason>, E> {
        let clock = Clock { started: Instant::now(), seconds_before: self.run.progress.seconds };
        let mut saved_at = clock.seconds_before;
        loop {
            let limit = self.schedule.stop_reason(&self.run.progress);
            if self.schedule.is_evaluation_due(&self.run.progress)
                && let Some(evaluation) = self.evaluate(&clock)?
            {
                let is_best = self.keep_if_best(&evaluation, limit.is_some())?;
                observe(Event::Evaluated { progress: &self.run.progress, evaluation: &evaluation, is_best })?;
                if limit.is_none() && self.schedule.start_decay(&mut self.run.progress) {
                    observe(Event::DecayStarted(&self.run.progress))?;
                }
            }

            let stop = self.stop_reason(limit);
            let unsaved_seconds = (self.run.progress.seconds - saved_at).max(0.0);
            if stop.is_some() || unsaved_seconds >= checkpoint_every.as_secs_f64() {
                observe(Event::Checkpoint(self.checkpoint()?))?;
                saved_at = clock.seconds();
            }
            if stop.is_some() || self.run.progress.lines >= lines {
                self.wait_for_updates()?;
                return Ok(stop);
            }

            self.train_round(lines)?;
            self.agree_with_peers(&clock)?;
            for finding in self.course.newly_skipped() {
                observe(Event::Skipped(&finding))?;
            }
            let progress = &mut self.run.progress;
            observe(Event::Advanced { progress, share_done: self.schedule.share_done(progress) })?;
            if self.schedule.end_opening(progress) {
                observe(Event::OpeningEnded(progress))?;
            }
        }
    }

    /// Why the run ends now, if it does. `limit` is the limit of its schedule that it has reached.
    fn stop_reason(&self, limit: Option<StopReason>) -> Option<StopReason> {
        if self.is_interrupted {
            return Some(StopReason::Interrupted);
        }
        if limit.is_some() {
            return limit;
        }
        // A model that meets the target before any training does not end the run.
        let (best_cer, lines) = self.run.progress.best?;
        if lines > 0 && best_cer <= self.target_cer? { Some(StopReason::TargetReached) } else { None }
    }

    /// Gives every process the first one's time, and tells all if any has been interrupted. Every later decision
    /// depends on these two, so the processes cannot take different turns.
    fn agree_with_peers(&mut self, clock: &Clock) -> Result<(), Error> {
        let is_interrupted = self.interruption.is_some_and(|flag| flag.load(Ordering::Relaxed));
        let reports = self.peers.exchange((clock.seconds(), is_interrupted))?;
        let (seconds, _) = *reports.first().ok_or(Error::Peers)?;
        self.run.progress.seconds = seconds;
        self.is_interrupted = reports.iter().any(|&(_, is_interrupted)| is_interrupted);
        Ok(())
    }

    /// Trains on the next round, which ends at `pause_at` lines or before, and prepares the one after it.
    fn train_round(&mut self, pause_at: u64) -> Result<(), Error> {
        let round = self.schedule.next_round(&self.run.progress, pause_at);
        let batches = match self.prefetched.take() {
            Some((expected, batches)) if expected == round => batches,
            _ => self.course.batches(&round, self.peers)?,
        };
        for batch in batches {
            self.train_batch(batch)?;
        }

        // A GPU has only queued that work. It does it while the next lines are prepared and queued behind it.
        let outcomes = self.network.earlier_outcomes()?;
        self.pending.record(outcomes, &mut self.run.progress)?;
        let next = self.schedule.next_round(&self.run.progress, pause_at);
        let batches = self.course.batches(&next, self.peers)?;
        self.prefetched = Some((next, batches));

        // During the opening, the loss of this round decides what the next one is.
        if round.is_opening {
            self.wait_for_updates()?;
        }
        Ok(())
    }

    /// Computes the gradient of this process's lines, sums it over all processes, and updates the weights.
    fn train_batch(&mut self, batch: Batch) -> Result<(), Error> {
        let progress = &mut self.run.progress;
        self.network.learn(&batch.own, self.schedule.dropout(progress))?;
        if self.peers.count() > 1 {
            self.network.change_gradient(&mut |values| self.peers.sum(values))?;
        }
        let update = self.schedule.update(progress, batch.labels);
        self.network.update(&update)?;
        progress.lines += batch.lines as u64;
        progress.steps = update.step;
        progress.rate = update.rate;
        self.pending.push(batch.lines, batch.labels);
        Ok(())
    }

    /// Waits for the device, so that the progress takes account of every update.
    fn wait_for_updates(&mut self) -> Result<(), Error> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let outcomes = self.network.outcomes()?;
        self.pending.record(outcomes, &mut self.run.progress)
    }

    /// Reads the evaluation lines. It returns `None` if it is interrupted, and a resumed run then begins by evaluating.
    fn evaluate(&mut self, clock: &Clock) -> Result<Option<C::Evaluation>, Error> {
        self.wait_for_updates()?;
        let mut evaluation = C::Evaluation::default();
        for part in self.course.evaluation_parts(self.peers) {
            if self.is_interrupted {
                return Ok(None);
            }
            self.course.evaluate(part, &mut *self.network, &self.run.latest, self.peers, &mut evaluation)?;
            self.agree_with_peers(clock)?;
        }
        Ok(Some(evaluation))
    }

    /// Notes the error of the current weights, and keeps them if they are the best so far. Returns whether they are.
    fn keep_if_best(&mut self, evaluation: &C::Evaluation, is_last: bool) -> Result<bool, Error> {
        let (rate, errors) = C::errors(evaluation)?;
        let mut is_best = self.run.progress.record_evaluation(rate);
        // Runs with AdamW choose by the lowest error alone, as they did in the releases that wrote their checkpoints.
        if !is_best && is_last && self.run.recipe.optimiser != Optimiser::AdamW {
            is_best = self.run.progress.prefer_latest(errors);
        }
        if is_best {
            self.copy_from_device()?;
            self.run.best = self.run.latest.clone();
        }
        Ok(is_best)
    }

    /// Brings the run's models and the optimiser's moments up to date.
    fn copy_from_device(&mut self) -> Result<(), Error> {
        self.wait_for_updates()?;
        let State { weights, means, squares } = self.network.state()?;
        let new_lines = self.run.progress.lines - self.copied_at;
        self.copied_at = self.run.progress.lines;
        self.run.latest = self.run.latest.with_weights(weights, new_lines)?;
        self.run.means = means;
        self.run.squares = squares;
        // Until there has been an evaluation, the latest model counts as the best.
        if self.run.progress.best.is_none() {
            self.run.best = self.run.latest.clone();
        }
        Ok(())
    }
}
