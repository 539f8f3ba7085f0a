//! The recorder that keeps a run's log, its curves and its web page.

use std::time::{Duration, Instant};

use ocrtrain_files::Writer;
use ocrtrain_job::phrases::Field;
use ocrtrain_job::{Error, Notice, Result, run_files};
use ocrtrain_recognize::Evaluation;
use ocrtrain_train::{Progress, StopReason};

use crate::config::TrainConfig;
use crate::event::Event;
use crate::history::History;
use crate::log::Log;
use crate::page::{RunPage, RunState};
use crate::progress_lines::TrainingProgress;
use crate::summary::Summary;
use crate::warning::Warning;

const PAGE_INTERVAL: Duration = Duration::from_secs(10);

/// Writes `train.log`, `report.html`, `metrics.jsonl`, `progress.jsonl` and the TensorBoard events of a run.
///
/// It writes nothing before [`open`](Self::open), which only the leading process of a run calls.
pub struct Recorder {
    config: TrainConfig,
    status_line: TrainingProgress,
    log: Log,
    page: RunPage,
    /// It is `None` until the run's folder may be written to.
    files: Option<OpenFiles>,
}

struct OpenFiles {
    writer: Writer,
    history: History,
    progress: Progress,
    page_written: Instant,
}

impl Recorder {
    /// A recorder for the run with these settings.
    pub fn new(config: &TrainConfig) -> Self {
        Self {
            config: config.clone(),
            status_line: TrainingProgress::default(),
            log: Log::default(),
            page: RunPage::new(config),
            files: None,
        }
    }

    fn write_page(&mut self, state: RunState) -> Result<()> {
        let Some(files) = &mut self.files else { return Ok(()) };
        self.page.write(&files.writer, &files.progress, &files.history, state)?;
        files.page_written = Instant::now();
        Ok(())
    }

    /// Adds an event to the curves, and renews the page if that is due.
    fn record_progress(&mut self, event: Event) -> Result<()> {
        let Some(files) = &mut self.files else { return Ok(()) };
        let mut is_page_due = files.page_written.elapsed() >= PAGE_INTERVAL;
        match event {
            Event::Advanced { progress, .. } => {
                files.history.advance(progress)?;
                files.progress = *progress;
            }
            Event::Evaluated { progress, cer, wer, .. } => {
                // The first errors are shown at once.
                is_page_due |= files.progress.best.is_none();
                files.history.add_evaluation(progress, cer, wer)?;
                files.progress = *progress;
            }
            _ => return Ok(()),
        }
        if is_page_due { self.write_page(RunState::Training) } else { Ok(()) }
    }

    /// Takes a notice. One that cannot be written is no reason to end the run.
    pub fn notice(&mut self, notice: &Notice) {
        self.log.write(self.status_line.lines(Event::Notice(notice)));
        match notice {
            Notice::Device(device) => self.page.settings.extend(device.fields()),
            Notice::RankDevice { rank, machine, device } => {
                self.page.settings.extend(device.fields_of_rank(*rank, machine))
            }
            _ => {}
        }
    }

    /// Takes any other event. An error ends the run.
    pub fn event(&mut self, event: Event) -> Result<()> {
        self.log.write(self.status_line.lines(event));
        match event {
            Event::Prepared(setup) => {
                self.page.settings.extend(setup.fields());
                self.page.is_held_out = setup.evaluation.is_held_out();
            }
            Event::Warning(warning) => self.page.warnings.extend(warning.lines()),
            _ => {}
        }
        self.record_progress(event)
    }

    /// The run's folder exists and is locked, and training goes on from `progress`.
    pub fn open(&mut self, writer: &Writer, progress: &Progress) -> Result<()> {
        self.log.add_file(&self.config.output.join(run_files::LOG))?;
        if let Some(path) = &self.config.log {
            self.log.add_file(path)?;
        }
        self.log.write([]);
        let history = History::continue_from(progress, writer, &self.config.output)?;
        self.files =
            Some(OpenFiles { writer: writer.clone(), history, progress: *progress, page_written: Instant::now() });
        self.write_page(RunState::Training)
    }

    /// Takes the errors of the best weights so far.
    pub fn best_errors(&mut self, evaluation: &Evaluation) {
        self.page.show_errors(evaluation);
    }

    /// The run has ended with this result.
    pub fn finish(&mut self, summary: &Summary) -> Result<()> {
        self.log.write(summary.fields(&self.config).iter().map(Field::to_string));
        self.page.warnings = summary.warnings.iter().flat_map(Warning::lines).collect();
        self.trained(summary)
    }

    /// Training has ended with this result, and only the closing measurements remain.
    pub fn trained(&mut self, summary: &Summary) -> Result<()> {
        self.page.result = summary.fields(&self.config);
        if let Some(files) = &mut self.files {
            files.progress.seconds = summary.seconds;
        }
        match summary.stop_reason {
            StopReason::Interrupted => self.write_page(RunState::Interrupted),
            _ => self.write_page(RunState::Finished),
        }
    }

    /// The run is ending with this error.
    pub fn fail(&mut self, error: &Error) {
        let line = format!("error: {error}");
        self.log.write([line.clone()]);
        self.page.warnings.push(line);
        // The error may be a full disk, and it is the one that the user needs to see.
        let _ = self.write_page(RunState::Failed);
    }
}
