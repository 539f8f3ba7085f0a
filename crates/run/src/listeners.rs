//! The two listeners of a run: the recorder that keeps its log and report, and the caller.

use std::sync::mpsc::Receiver;

use ocrtrain_job::{Error, Notice, Result};

use crate::event::Event;
use crate::recorder::Recorder;

/// Passes everything that a run tells on to both of its listeners.
pub(crate) struct Listeners<'a> {
    pub recorder: Recorder,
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

    /// Tells that training has ended with this error, and returns it.
    pub fn fail(&mut self, error: Error) -> Error {
        // What ended the run may well be a full disk, and that error is the one to give.
        let _ = self.emit(Event::Failed);
        self.recorder.fail(&error);
        error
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
