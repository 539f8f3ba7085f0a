//! The loop.

use std::collections::VecDeque;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ocrtrain_data::{Finding, Line, Problem, Scaled};
use ocrtrain_nn::kernels::Outcome;
use ocrtrain_nn::{AnyDevice, DeviceKind, Engine, Kernels, Network, State};

use crate::{
    Checkpoint, Error, Evaluation, LineSource, Peers, Progress, Recogniser, StopReason,
    batch::{Batch, Batcher, Round},
    peers::Alone,
    schedule::Schedule,
    source::empty_cache,
};

/// Lines are prepared and sorted in rounds of up to this many batches, or lines. All else happens between rounds.
const ROUND_BATCHES: usize = 8;
const ROUND_LINES: usize = 256;
/// Reading a line costs a third of training on it, so this many trained for each one read keeps evaluation near 4%.
const TRAINED_PER_EVALUATED: u64 = 8;
const MIN_INTERVAL: u64 = 1000;
/// How many lines a process reads before it looks for an interruption.
const EVALUATED_AT_ONCE: usize = 256;
/// Scaled evaluation lines are kept up to this many bytes, about 2,500 ordinary ones.
const EVALUATION_CACHE_BYTES: usize = 64 << 20;
/// How many updates running may be refused for a gradient that is not a number.
const MAX_REFUSED: u32 = 10;

/// How many lines are trained on between evaluations on this many.
pub fn evaluation_interval(lines: usize) -> u64 {
    MIN_INTERVAL.max(TRAINED_PER_EVALUATED * lines as u64)
}

fn why_unread(line: &Line, height: usize) -> Finding {
    let problem = line.image().and_then(|image| Scaled::new(&image, height)).err();
    let problem = problem.unwrap_or_else(|| Problem::new("another process could not read it; give all the same files"));
    Finding { origin: line.origin().clone(), problem }
}

/// What a run has to tell.
#[non_exhaustive]
pub enum Event<'a> {
    /// More lines have been trained on.
    Advanced {
        /// Where the run stands.
        progress: &'a Progress,
        /// From 0 to 1, if the end is known.
        share_done: Option<f64>,
    },
    /// The evaluation lines have been read. [`Evaluated`](Self::Evaluated) follows.
    #[non_exhaustive]
    Read {
        /// What was read wrongly.
        evaluation: &'a Evaluation,
        /// Whether these weights are the best so far.
        is_best: bool,
    },
    /// The error has been measured.
    Evaluated(&'a Progress),
    /// The network has begun to read, and the run turns to its main batch size, rate and augmentation.
    OpeningEnded(&'a Progress),
    /// The error has stopped falling, and a run without a budget begins to lower its rate.
    DecayStarted(&'a Progress),
    /// A training line has turned out to be damaged. Another takes its place whenever it is due.
    Skipped(&'a Finding),
    /// It is time to save this. The last event of a run is always one of these.
    Checkpoint(&'a Checkpoint),
}

/// A run that has ended.
#[non_exhaustive]
pub struct Finished {
    /// Its last checkpoint.
    pub run: Checkpoint,
    /// Why it ended.
    pub reason: StopReason,
    /// How long this trainer's device computed for.
    pub device_seconds: f64,
}

/// A run on a device.
pub struct Trainer<'a, K: DeviceKind = AnyDevice> {
    /// Its models and moments are brought up to date only when they are needed.
    run: Checkpoint,
    /// How many lines `run.latest` has been trained on.
    synchronised_at: u64,
    network: Box<K::Engine>,
    /// The lines and the labels of each update whose outcome is still to come, with the oldest first.
    unsettled: VecDeque<(usize, usize)>,
    schedule: Schedule,
    batcher: Batcher<'a>,
    /// The batches of the round that is expected next.
    prepared: Option<(Round, Vec<Batch>)>,
    evaluation: &'a [Line],
    evaluation_images: Vec<OnceLock<Scaled>>,
    refused: u32,
    /// No round goes beyond this many lines.
    pause: u64,
    target_cer: Option<f64>,
    peers: &'a dyn Peers,
    interruption: Option<&'a AtomicBool>,
    /// Whether any process has seen its `interruption` set.
    is_interrupted: bool,
}

impl<'a> Trainer<'a> {
    /// As [`new`](Self::new), on a device that has been loaded with `run.latest`.
    pub fn on(
        engine: Box<dyn Engine>,
        run: Checkpoint,
        source: &'a dyn LineSource,
        evaluation: &'a [Line],
    ) -> Result<Self, Error> {
        Self::start(engine, run, source, evaluation)
    }
}

impl<'a, K: Kernels> Trainer<'a, K> {
    /// Prepares to continue `run`. The error on `evaluation` picks the best model and, without a budget, ends the run.
    pub fn new(
        run: Checkpoint,
        lanes: Vec<K>,
        source: &'a dyn LineSource,
        evaluation: &'a [Line],
    ) -> Result<Self, Error> {
        Self::start(Box::new(Network::new(&run.latest, lanes)?), run, source, evaluation)
    }
}

impl<'a, K: DeviceKind> Trainer<'a, K> {
    fn start(
        mut network: Box<K::Engine>,
        run: Checkpoint,
        source: &'a dyn LineSource,
        evaluation: &'a [Line],
    ) -> Result<Self, Error> {
        if source.epoch_lines() == 0 || evaluation.is_empty() || run.recipe.batch_sizes.contains(&0) {
            return Err(Error::Line(
                "training needs lines to learn from, lines to evaluate on, and a batch size".into(),
            ));
        }
        network.freeze(run.recipe.frozen_layers);
        let weights = run.latest.weights().to_vec();
        network.restore(&State { weights, means: run.means.clone(), squares: run.squares.clone() })?;
        let interval = evaluation_interval(evaluation.len());
        let schedule =
            Schedule { recipe: run.recipe, budget: run.budget, epoch_lines: source.epoch_lines() as u64, interval };
        let batcher = Batcher::new(source, run.latest.spec(), run.recipe.seed);
        Ok(Self {
            synchronised_at: run.progress.lines,
            evaluation_images: empty_cache(evaluation, run.latest.spec().height(), EVALUATION_CACHE_BYTES),
            run,
            network,
            unsettled: VecDeque::new(),
            schedule,
            batcher,
            prepared: None,
            evaluation,
            refused: 0,
            pause: u64::MAX,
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

    /// Shares the run with other processes. The result is that of one process, but for rounding.
    pub fn share_with(&mut self, peers: &'a dyn Peers) {
        self.peers = peers;
    }

    /// Where the run stands.
    pub fn progress(&self) -> &Progress {
        &self.run.progress
    }

    /// The run as it is now.
    pub fn checkpoint(&mut self) -> Result<&Checkpoint, Error> {
        self.synchronise().map(|()| &self.run)
    }

    /// Reads with the weights as they are now.
    pub fn recogniser(&mut self) -> Recogniser<'_, K> {
        Recogniser { network: &mut *self.network, model: &self.run.latest }
    }

    /// Trains to the end, offering a checkpoint at intervals. An error from `observe` stops the run.
    pub fn run<E: From<Error>>(
        mut self,
        checkpoint_every: Duration,
        mut observe: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<Finished, E> {
        loop {
            if let Some(reason) = self.run_until(u64::MAX, checkpoint_every, &mut observe)? {
                return Ok(Finished { run: self.run, reason, device_seconds: self.network.device_seconds() });
            }
        }
    }

    /// The same, but returns `None` if the run has not ended when it has been trained on `lines` lines in all.
    pub fn run_until<E: From<Error>>(
        &mut self,
        lines: u64,
        checkpoint_every: Duration,
        mut observe: impl FnMut(Event) -> Result<(), E>,
    ) -> Result<Option<StopReason>, E> {
        self.pause = lines;
        let (started, seconds_before) = (Instant::now(), self.run.progress.seconds);
        let clock = || seconds_before + started.elapsed().as_secs_f64();
        let mut saved = seconds_before;
        loop {
            let stop = self.schedule.stop_reason(&self.run.progress);
            if self.is_evaluation_due(stop.is_some())
                && let Some(evaluation) = self.read_evaluation_lines(clock)?
            {
                let is_best = self.run.progress.record_evaluation(evaluation.errors.cer());
                if is_best {
                    self.synchronise()?;
                    self.run.best = self.run.latest.clone();
                }
                observe(Event::Read { evaluation: &evaluation, is_best })?;
                observe(Event::Evaluated(&self.run.progress))?;
                if stop.is_none() && self.schedule.start_decay(&mut self.run.progress) {
                    observe(Event::DecayStarted(&self.run.progress))?;
                }
            }
            let is_on_target =
                |(cer, lines): (f64, u64)| lines > 0 && self.target_cer.is_some_and(|target| cer <= target);
            let stop = stop.or(self.run.progress.best.is_some_and(is_on_target).then_some(StopReason::TargetReached));
            let stop = if self.is_interrupted { Some(StopReason::Interrupted) } else { stop };
            if stop.is_some() || (self.run.progress.seconds - saved).max(0.0) >= checkpoint_every.as_secs_f64() {
                self.synchronise()?;
                observe(Event::Checkpoint(&self.run))?;
                saved = clock();
            }
            if stop.is_some() || self.run.progress.lines >= lines {
                self.settle()?;
                return Ok(stop);
            }
            self.round()?;
            self.agree(clock())?;
            for found in self.batcher.source.newly_skipped() {
                observe(Event::Skipped(&found))?;
            }
            let progress = &mut self.run.progress;
            observe(Event::Advanced { progress, share_done: self.schedule.share_done(progress) })?;
            if self.schedule.end_opening(progress) {
                observe(Event::OpeningEnded(progress))?;
            }
        }
    }

    /// Gives every process the same time and the same wish to stop, as all that they do next depends on those.
    fn agree(&mut self, seconds: f64) -> Result<(), Error> {
        let is_interrupted = self.interruption.is_some_and(|flag| flag.load(Ordering::Relaxed));
        let all = self.peers.exchange((seconds, is_interrupted))?;
        (self.run.progress.seconds, self.is_interrupted) =
            (all[0].0, all.iter().any(|&(_, is_interrupted)| is_interrupted));
        Ok(())
    }

    /// The lines that come next, if nothing changes the schedule first.
    fn next_round(&self) -> Round {
        let (schedule, progress) = (&self.schedule, &self.run.progress);
        let batch_size = schedule.batch_size(progress);
        let end = progress.lines + (batch_size * (ROUND_LINES / batch_size).clamp(1, ROUND_BATCHES)) as u64;
        let end = schedule.last_line(progress).map_or(end, |(last, _)| end.min(last)).min(self.pause);
        let distortion = schedule.regularisation(progress).map_or(0.0, |_| schedule.recipe.distortion);
        Round { positions: progress.lines..end, batch_size, distortion, is_opening: schedule.is_opening(progress) }
    }

    fn round(&mut self) -> Result<(), Error> {
        let round = self.next_round();
        let batches = match self.prepared.take() {
            Some((foreseen, batches)) if foreseen == round => batches,
            _ => self.batcher.batches(&round, self.peers)?,
        };
        let progress = &mut self.run.progress;
        for Batch { own, lines, labels } in batches {
            self.network.learn(&own, self.schedule.regularisation(progress).unwrap_or_default())?;
            if self.peers.count() > 1 {
                self.network.change_gradient(&mut |values| self.peers.sum(values))?;
            }
            let update = self.schedule.update(progress, labels);
            self.network.update(&update)?;
            (progress.lines, progress.steps, progress.rate) = (progress.lines + lines as u64, update.step, update.rate);
            self.unsettled.push_back((lines, labels));
        }

        // A GPU has only queued that work, and does it while the next lines are prepared and queued behind it.
        let outcomes = self.network.earlier_outcomes()?;
        self.record(outcomes)?;
        let next = self.next_round();
        self.prepared = Some((next.clone(), self.batcher.batches(&next, self.peers)?));
        // During the opening, the loss of this round decides what the next one is.
        if round.is_opening { self.settle() } else { Ok(()) }
    }

    /// Waits for the device, so that the progress takes account of every update.
    fn settle(&mut self) -> Result<(), Error> {
        if self.unsettled.is_empty() {
            return Ok(());
        }
        let outcomes = self.network.outcomes()?;
        self.record(outcomes)
    }

    fn record(&mut self, outcomes: Vec<Outcome>) -> Result<(), Error> {
        let progress = &mut self.run.progress;
        for outcome in outcomes {
            let Some((lines, labels)) = self.unsettled.pop_front() else { break };
            if outcome.gradient_norm.is_finite() && outcome.loss.is_finite() {
                progress.record_loss(lines, outcome.loss / labels as f64);
                self.refused = 0;
            } else if self.refused == MAX_REFUSED {
                return Err(Error::Diverged(progress.lines));
            } else {
                (self.refused, progress.refused) = (self.refused + 1, progress.refused + 1);
            }
        }
        Ok(())
    }

    fn is_evaluation_due(&self, is_ending: bool) -> bool {
        let Progress { lines, latest, .. } = self.run.progress;
        match latest {
            Some((_, at)) => lines >= at + if is_ending { 1 } else { self.schedule.interval },
            // A model that is continued is the first candidate for the best.
            None => is_ending || !self.run.recipe.from_scratch || lines >= self.schedule.interval,
        }
    }

    /// Returns `None` if it is interrupted. A resumed run then begins with this evaluation.
    fn read_evaluation_lines(&mut self, clock: impl Fn() -> f64) -> Result<Option<Evaluation>, Error> {
        self.settle()?;
        let (mut evaluation, peers) = (Evaluation::default(), self.peers);
        let at_once = EVALUATED_AT_ONCE * peers.count();
        for (number, lines) in self.evaluation.chunks(at_once).enumerate() {
            if self.is_interrupted {
                return Ok(None);
            }
            let share = lines.len().div_ceil(peers.count());
            let own = lines.chunks(share).nth(peers.rank()).unwrap_or_default();
            let cache = self.evaluation_images.get(number * at_once + share * peers.rank()..).unwrap_or_default();
            let mut recogniser = Recogniser::<K> { network: &mut *self.network, model: &self.run.latest };
            let readings = peers.exchange(recogniser.read_all(own, cache)?)?;
            for (line, reading) in lines.iter().zip(readings.into_iter().flatten()) {
                match reading {
                    Some(reading) => evaluation.add(line, reading),
                    None => evaluation.skipped.push(why_unread(line, self.run.latest.spec().height())),
                }
            }
            self.agree(clock())?;
        }
        if let Some(first) = evaluation.skipped.first().filter(|_| evaluation.lines == 0) {
            return Err(Error::Line(format!("no evaluation line can be read: {first}")));
        }
        Ok(Some(evaluation))
    }

    fn synchronise(&mut self) -> Result<(), Error> {
        self.settle()?;
        let State { weights, means, squares } = self.network.state()?;
        let new_lines = self.run.progress.lines - std::mem::replace(&mut self.synchronised_at, self.run.progress.lines);
        (self.run.latest, self.run.means, self.run.squares) =
            (self.run.latest.trained(weights, new_lines)?, means, squares);
        if self.run.progress.best.is_none() {
            self.run.best = self.run.latest.clone();
        }
        Ok(())
    }
}
