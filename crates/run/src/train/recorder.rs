//! The two listeners of a run: the recorder that keeps its log and report, and the caller.

use std::sync::mpsc::Receiver;

use ocrtrain_files::Writer;
use ocrtrain_recognise::Evaluation;
use ocrtrain_train::Progress;

use super::event::Event;
use super::summary::Summary;
use crate::error::{Error, Result};
use crate::notice::Notice;

/// Keeps the log, the curves and the report of a run. The `ocrtrain-report` crate has the usual one.
///
/// It may write nothing before [`open`](Self::open), which only the leading process of a run calls.
pub trait Recorder: Send {
    /// Takes a notice. One that cannot be written is no reason to end the run.
    fn notice(&mut self, notice: &Notice);

    /// Takes any other event. An error ends the run.
    fn event(&mut self, event: Event) -> Result<()>;

    /// The run's folder exists and is locked, and training goes on from `progress`.
    fn open(&mut self, writer: &Writer, progress: &Progress) -> Result<()>;

    /// Takes the errors of the best weights so far.
    fn best_errors(&mut self, evaluation: &Evaluation);

    /// Training has ended with this result, and only the closing measurements remain.
    fn trained(&mut self, summary: &Summary) -> Result<()>;

    /// The run has ended with this result.
    fn finish(&mut self, summary: &Summary) -> Result<()>;

    /// The run is ending with this error.
    fn fail(&mut self, error: &Error);
}

/// Passes everything that a run tells on to both of its listeners.
pub(super) struct Listeners<'a> {
    pub recorder: &'a mut dyn Recorder,
    pub caller: &'a mut (dyn FnMut(Event) + Send),
    /// The notices of the run's writer, which are passed on before anything that follows them.
    pub queue: Receiver<Notice>,
}

impl Listeners<'_> {
    pub fn notify(&mut self, notice: Notice) {
        self.flush();
        self.pass_on(&notice);
    }

    pub fn emit(&mut self, event: Event) -> Result<()> {
        self.flush();
        (self.caller)(event);
        self.recorder.event(event)
    }

    pub fn flush(&mut self) {
        while let Ok(notice) = self.queue.try_recv() {
            self.pass_on(&notice);
        }
    }

    fn pass_on(&mut self, notice: &Notice) {
        (self.caller)(Event::Notice(notice));
        self.recorder.notice(notice);
    }
}
