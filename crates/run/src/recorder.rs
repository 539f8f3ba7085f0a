//! The recorder that keeps a run's log, its curves and its web page.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ocrtrain_files::Writer;
use ocrtrain_job::phrases::Field;
use ocrtrain_job::{Error, Notice, Result, run_files};
use ocrtrain_recognize::Evaluation;
use ocrtrain_segment::PageEvaluation;
use ocrtrain_train::{Progress, StopReason};

use crate::event::Event;
use crate::history::History;
use crate::log::Log;
use crate::page::{RunPage, RunState};
use crate::progress_lines::TrainingProgress;
use crate::subject::Subject;
use crate::warning::Warning;

const PAGE_INTERVAL: Duration = Duration::from_secs(10);

/// Writes `train.log`, `report.html`, `metrics.jsonl`, `progress.jsonl` and the TensorBoard events of a run.
///
/// It writes nothing before [`open`](Self::open), which only the leading process of a run calls.
pub struct Recorder {
    folder: PathBuf,
    /// A further file for the log.
    log_file: Option<PathBuf>,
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
    /// A recorder for the run in `folder`, which writes this `model`.
    pub fn new(subject: Subject, folder: &Path, model: &Path, log_file: Option<PathBuf>) -> Self {
        Self {
            folder: folder.into(),
            log_file,
            status_line: TrainingProgress::default(),
            log: Log::default(),
            page: RunPage::new(subject, folder, model),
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
        let (progress, rates) = match event {
            Event::Advanced { progress, .. } => (progress, None),
            Event::Evaluated { progress, cer, wer } => (progress, Some([Some(cer), Some(wer), None])),
            Event::PagesEvaluated { progress, line_error } => (progress, Some([None, None, Some(line_error)])),
            _ => return Ok(()),
        };
        match rates {
            Some(rates) => files.history.add_evaluation(progress, rates)?,
            None => files.history.advance(progress)?,
        }
        // The first errors are shown at once.
        let is_page_due =
            files.page_written.elapsed() >= PAGE_INTERVAL || (rates.is_some() && files.progress.best.is_none());
        files.progress = *progress;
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
            Event::PagesPrepared(setup) => {
                self.page.settings.extend(setup.fields());
                self.page.is_held_out = setup.held_out_pages > 0;
            }
            Event::Warning(warning) => self.page.warnings.extend(warning.lines()),
            _ => {}
        }
        self.record_progress(event)
    }

    /// The run's folder exists and is locked, and training goes on from `progress`.
    pub fn open(&mut self, writer: &Writer, progress: &Progress) -> Result<()> {
        self.log.add_file(&self.folder.join(run_files::LOG))?;
        if let Some(path) = &self.log_file {
            self.log.add_file(path)?;
        }
        self.log.write([]);
        let history = History::continue_from(progress, writer, &self.folder)?;
        self.files =
            Some(OpenFiles { writer: writer.clone(), history, progress: *progress, page_written: Instant::now() });
        self.write_page(RunState::Training)
    }

    /// Takes the errors of the best weights so far.
    pub fn best_errors(&mut self, evaluation: &Evaluation) {
        self.page.show_errors(evaluation);
    }

    /// Takes the lines that the best weights so far find.
    pub fn best_lines(&mut self, evaluation: &PageEvaluation) {
        self.page.show_lines(evaluation);
    }

    /// The run has ended with this result, and these are all of its warnings.
    pub fn finish(&mut self, result: Vec<Field>, seconds: f64, reason: StopReason, warnings: &[Warning]) -> Result<()> {
        self.log.write(result.iter().map(Field::to_string));
        self.page.warnings = warnings.iter().flat_map(Warning::lines).collect();
        self.trained(result, seconds, reason)
    }

    /// Training has ended with this result, and only the closing measurements remain.
    pub fn trained(&mut self, result: Vec<Field>, seconds: f64, reason: StopReason) -> Result<()> {
        self.page.result = result;
        if let Some(files) = &mut self.files {
            files.progress.seconds = seconds;
        }
        self.write_page(if reason == StopReason::Interrupted { RunState::Interrupted } else { RunState::Finished })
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
