//! A training run, joined to the recorder that writes its log and its report.

use std::sync::Arc;

use ocrtrain_report::RunReport;
use ocrtrain_run::train::{Event, FoldsSummary, Summary, TrainConfig};
use ocrtrain_run::{Result, StopHandle};
use ocrtrain_train::Peers;

/// A training run. It writes the same folder as `ocrtrain train`, and either can resume what the other began.
pub struct Run(ocrtrain_run::train::Run);

impl Run {
    /// Checks the settings. No file is read or written yet.
    pub fn new(config: TrainConfig) -> Result<Self> {
        ocrtrain_run::train::Run::new(config).map(Self)
    }

    /// The settings.
    pub fn config(&self) -> &TrainConfig {
        self.0.config()
    }

    /// A handle that stops the run, from its own events or from another thread.
    ///
    /// A run that is stopped saves its work, and its summary has [`StopReason::Interrupted`](crate::StopReason).
    pub fn stop_handle(&self) -> StopHandle {
        self.0.stop_handle()
    }

    /// Makes this process one of several that train the same model. `machine` is the name of the one that it is on.
    ///
    /// All must have the same settings and the same files. Only rank 0 writes files, hears of progress, and takes the
    /// closing measurements.
    pub fn share_with(&mut self, peers: Arc<dyn Peers + Send>, machine: String) {
        self.0.share_with(peers, machine);
    }

    /// Trains to the end, or until the run is stopped.
    ///
    /// `on_event` is called from one of the run's own threads, and training waits for it to return.
    pub fn train(self, mut on_event: impl FnMut(Event) + Send) -> Result<Summary> {
        let mut report = RunReport::new(self.config());
        self.0.train(&mut report, &mut on_event)
    }
}

/// The runs of [`TrainConfig::folds`]. Each holds out another part of the ground truth.
pub struct CrossValidation(ocrtrain_run::train::CrossValidation);

impl CrossValidation {
    /// Checks the settings. No file is read or written yet.
    pub fn new(config: TrainConfig) -> Result<Self> {
        ocrtrain_run::train::CrossValidation::new(config).map(Self)
    }

    /// A handle that stops the current run, and keeps any further one from starting.
    pub fn stop_handle(&self) -> StopHandle {
        self.0.stop_handle()
    }

    /// Trains one fold after the other, as [`Run::train`] does.
    pub fn train(self, mut on_event: impl FnMut(Event) + Send) -> Result<FoldsSummary> {
        self.0.train(RunReport::new, &mut on_event)
    }
}
