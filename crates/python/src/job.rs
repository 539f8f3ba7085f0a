//! A command that runs on a thread of its own.
//!
//! That thread never touches the interpreter. The caller's thread fetches its events, and so is free to run callbacks
//! and to hear Ctrl-C.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use ocrtrain::StopHandle;
use pyo3::prelude::*;
use serde_json::Value;

use crate::commands::Work;
use crate::errors::{Error, exception};
use crate::events::EventSender;
use crate::keywords::Keywords;

/// The stack that a main thread usually has.
const STACK_BYTES: usize = 8 << 20;
/// How long the caller waits for an event before it looks for a signal.
const PATIENCE: Duration = Duration::from_millis(50);

/// A running command. To iterate over it gives its events as JSON, until it has ended.
#[pyclass(frozen, module = "ocrtrain._native")]
pub struct Job {
    events: Mutex<Receiver<Value>>,
    worker: Mutex<Option<JoinHandle<ocrtrain::Result<Value>>>>,
    stop: StopHandle,
}

#[pymethods]
impl Job {
    /// Starts the job of a function, such as `check`, with its keywords as a JSON object.
    #[new]
    fn start(function: &str, keywords: &str) -> PyResult<Self> {
        let Work { run, stop } = Work::prepare(function, Keywords::parse(function, keywords)?)?;
        // With no room in the channel, the job is never more than one event ahead of a callback that wants to stop it.
        let (sender, events) = mpsc::sync_channel(0);
        let worker =
            thread::Builder::new().stack_size(STACK_BYTES).spawn(move || run(&mut EventSender::new(sender)))?;
        Ok(Self { events: Mutex::new(events), worker: Mutex::new(Some(worker)), stop })
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<String>> {
        loop {
            match py.detach(|| self.events.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(PATIENCE)) {
                Ok(event) => return Ok(Some(event.to_string())),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            }
        }
    }

    /// Asks the command to save its work and end.
    fn stop(&self) {
        self.stop.stop();
    }

    /// The command's result as JSON. It can be taken once, after the last event.
    fn result(&self, py: Python) -> PyResult<String> {
        let worker = self.worker.lock().unwrap_or_else(PoisonError::into_inner).take();
        let worker = worker.ok_or_else(|| Error::new_err("the result has been taken already"))?;
        let outcome = py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Ok(outcome.map_err(exception)?.to_string())
    }
}
