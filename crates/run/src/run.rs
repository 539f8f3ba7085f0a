//! The steps of a run, in order.

use std::path::absolute;
use std::sync::Arc;
use std::time::Duration;

use ocrtrain_data::ReadingGroundTruth;
use ocrtrain_device::Task;
use ocrtrain_files::Writer;
use ocrtrain_job::compute::{Compute, check_run_fits, check_weights_fit};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::output::queued_writer;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Result, StopHandle, models};
use ocrtrain_train::{Checkpoint, Event as TrainerEvent, Finished, Peers, Recipe, Trainer};

use crate::cluster::Cluster;
use crate::config::TrainConfig;
use crate::event::Event;
use crate::folder::RunFolder;
use crate::listeners::Listeners;
use crate::measure::{Context, quick_summary};
use crate::plan::{Prepared, RunPlan};
use crate::recorder::Recorder;
use crate::session::Session;
use crate::subject::Subject;
use crate::summary::Summary;
use crate::{devices, validate};

/// A training run. It writes the same folder as `ocrtrain train`, and either can resume what the other began.
pub struct Run {
    config: TrainConfig,
    cluster: Cluster,
    stop: StopHandle,
}

impl Run {
    /// Checks the settings. No file is read or written yet.
    pub fn new(config: TrainConfig) -> Result<Self> {
        Self::stopped_by(config, StopHandle::default())
    }

    pub(crate) fn stopped_by(mut config: TrainConfig, stop: StopHandle) -> Result<Self> {
        validate::check_settings(&config)?;
        // With `--from grc --output grc`, the run's own folder must not come to hide the installed language.
        if let Some(from) = &config.from
            && absolute(from).ok() == absolute(&config.output).ok()
            && let Some(installed) = models::installed(from)
        {
            config.from = Some(installed);
        }
        refuse_if(
            config.trains_every_fold(),
            "--folds makes several runs, and this is only one; cross-validate, or choose one part with --fold",
        )?;
        Ok(Self { config, cluster: Cluster::of_one(), stop })
    }

    /// The settings.
    pub fn config(&self) -> &TrainConfig {
        &self.config
    }

    /// A handle that stops the run, from its own events or from another thread.
    ///
    /// A run that is stopped saves its work, and its summary says that it was interrupted.
    pub fn stop_handle(&self) -> StopHandle {
        self.stop.clone()
    }

    /// Makes this process one of several that train the same model. `machine` is the name of the one that it is on.
    ///
    /// All must have the same settings and the same files. Only rank 0 writes files, hears of progress, and takes the
    /// closing measurements.
    pub fn share_with(&mut self, peers: Arc<dyn Peers + Send>, machine: String) {
        self.cluster = Cluster { peers, machine };
    }

    /// Trains to the end, or until the run is stopped.
    ///
    /// `on_event` is called from one of the run's own threads, and training waits for it to return.
    pub fn train(self, mut on_event: impl FnMut(Event) + Send) -> Result<Summary> {
        let compute = devices::start_threads(&self.config.compute, &self.cluster)?;
        let (writer, queue) = queued_writer("train");
        let writer = self.protect_inputs(writer);
        let config = &self.config;
        let recorder = Recorder::new(Subject::Recognizer, &config.output, &config.model_path(), config.log.clone());
        let mut listeners = Listeners { recorder, caller: &mut on_event, queue };
        let outcome = compute.install(|| self.prepare_and_train(&compute, writer, &mut listeners));
        listeners.flush();
        outcome
    }

    fn protect_inputs(&self, writer: Writer) -> Writer {
        let config = &self.config;
        writer
            .reading(config.from.as_deref().map(models::files).unwrap_or_default())
            .reading(config.language.files())
            .reading(&config.text)
            .reading(&config.ground_truth.rules)
            .reading_ground_truth(&config.inputs)
            .reading_ground_truth(&config.eval)
    }

    fn prepare_and_train(&self, compute: &Compute, writer: Writer, listeners: &mut Listeners) -> Result<Summary> {
        let config = &self.config;
        let notify = &mut |notice| listeners.notify(notice);
        for path in config.contact_sheet.iter().chain(&config.log) {
            writer.check(path)?;
        }
        let mut folder = None;
        let mut saved = None;
        if self.cluster.is_leader() {
            saved = folder
                .insert(RunFolder::open(&config.output, config.model_file_name(), writer)?)
                .find_checkpoint(config.resume, notify)?;
        }
        let Prepared { checkpoint, data, setup, device } = self.prepare(compute, saved, notify)?;
        listeners.emit(Event::Prepared(&setup))?;

        let context =
            Context { config, data: &data, host: compute.host(), device: &device, ranks: self.cluster.count() };
        let Some(folder) = folder else {
            let finished = self.run_trainer(context, checkpoint, |_| Ok(()))?;
            listeners.emit(Event::Stopped(finished.reason))?;
            return Ok(quick_summary(&finished, context, None));
        };

        let mut session = Session::start(context, folder, &checkpoint, listeners)?;
        match self.run_trainer(context, checkpoint, |event| session.observe(event, listeners)) {
            Ok(finished) => session.finish(finished, listeners),
            Err(error) => Err(listeners.fail(error)),
        }
    }

    /// Reads the lines and chooses the device. `saved` is the checkpoint to resume, which only the leader has.
    fn prepare(&self, compute: &Compute, saved: Option<Checkpoint>, notify: Notify) -> Result<Prepared> {
        let config = &self.config;
        let cluster = &self.cluster;
        let host = compute.host();

        let saved = cluster.broadcast_if_any(saved)?;
        let is_fine_tuning = config.from.is_some() || saved.as_ref().is_some_and(|saved| saved.base.is_some());
        validate::check_rendering(config, is_fine_tuning)?;
        let all_threads = cluster.exchange(host.threads)?.iter().sum();
        let plan = RunPlan::new(config, saved, all_threads, notify)?;
        check_weights_fit(plan.spec())?;

        let request = &config.compute.device;
        let candidates = devices::find_candidates(request, cluster, host)?;
        let open_device =
            |candidates, task: Task, notify: Notify| devices::open(candidates, request, cluster, host, task, notify);
        let mut prepared = plan.prepare(host, candidates, open_device, notify)?;
        let Prepared { checkpoint, setup, data, device } = &prepared;
        check_run_fits(checkpoint, device, host, &data.evaluation)?;

        let remedy = "give all the same command, and the same files";
        cluster.require_same((&checkpoint.identity, setup.mix.epoch_lines), "lines", remedy)?;
        // The default arithmetic depends on the processor, and the leader's stands for all.
        let recipe = Recipe { arithmetic: config.arithmetic.unwrap_or_default(), ..setup.recipe };
        cluster.require_same((setup.network.to_string(), recipe, setup.budget, config.target_cer), "flags", remedy)?;
        prepared.checkpoint = cluster.broadcast(prepared.checkpoint)?;
        Ok(prepared)
    }

    fn run_trainer(
        &self,
        context: Context,
        checkpoint: Checkpoint,
        observe: impl FnMut(TrainerEvent) -> Result<()>,
    ) -> Result<Finished> {
        let engine = context.device.load(&checkpoint.latest)?;
        let mut trainer = Trainer::new(engine, checkpoint, &*context.data.source, &context.data.evaluation)?;
        trainer.stop_at(self.config.target_cer);
        trainer.interrupt_on(self.stop.flag());
        trainer.share_with(&*self.cluster.peers);
        trainer.run(Duration::from_secs_f64(self.config.checkpoint_every), observe)
    }
}
