//! What every job needs in order to write: a writer that sends [`Notice`]s.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, channel};

use ocrtrain_files::{WriteWarning, Writer};

use crate::notice::{Notice, Notify};

/// A folder of line images can have thousands of files to keep, so only this many are named.
const MAX_NAMED_FILES: usize = 10;

/// The writer of the job called `command`. It may call `notify` from any thread.
pub fn writer(command: &str, notify: impl Fn(Notice) + Send + Sync + 'static) -> Writer {
    let files_kept = AtomicUsize::new(0);
    Writer::new(command, move |warning| {
        if !matches!(warning, WriteWarning::Kept { .. }) {
            return notify(Notice::WriteWarning(warning));
        }
        match files_kept.fetch_add(1, Ordering::Relaxed) {
            ..MAX_NAMED_FILES => notify(Notice::WriteWarning(warning)),
            MAX_NAMED_FILES => notify(Notice::MoreFilesKept),
            _ => {}
        }
    })
}

/// A writer whose notices wait in a queue, for a job that can only pass them on from its own thread.
pub fn queued_writer(command: &str) -> (Writer, Receiver<Notice>) {
    let (sender, queue) = channel();
    // Sending fails only once the job has ended, and then nobody is left to tell.
    let writer = writer(command, move |notice| drop(sender.send(notice)));
    (writer, queue)
}

/// Runs `job` with a writer. The writer's notices reach `notify` in order with the job's own, even if the job fails.
pub fn with_writer<T>(command: &str, notify: Notify, job: impl FnOnce(Writer, Notify) -> T) -> T {
    let (writer, queue) = queued_writer(command);
    let outcome = job(writer, &mut |notice| {
        for earlier in queue.try_iter() {
            notify(earlier);
        }
        notify(notice);
    });
    for notice in queue.try_iter() {
        notify(notice);
    }
    outcome
}
