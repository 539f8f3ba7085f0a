//! Works on several pages at once, and hands their results over in order.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::sync::mpsc::channel;
use std::sync::{Mutex, PoisonError};
use std::thread;

use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::{Result, StopHandle};

/// How many threads a job has.
pub(crate) fn threads(config: &ComputeConfig) -> usize {
    config.threads.unwrap_or_else(|| thread::available_parallelism().map_or(1, NonZero::get))
}

/// Calls `work` for each item on `threads` threads, and `take` for each result on this thread, in the items' order.
///
/// No further item is begun once `stop` is set or `take` has failed. These are not rayon's threads, because they spend
/// their time waiting for Tesseract and for their turn at the model.
pub(crate) fn for_each<T: Send, R: Send>(
    items: Vec<T>,
    threads: usize,
    stop: &StopHandle,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R) -> Result<()>,
) -> Result<()> {
    let threads = threads.min(items.len());
    let queue = Mutex::new(items.into_iter().enumerate());
    let next_item = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        let (sender, results) = channel();
        for _ in 0..threads {
            let sender = sender.clone();
            let work = &work;
            thread::Builder::new().spawn_scoped(scope, move || {
                while !stop.is_stopped()
                    && let Some((index, item)) = next_item()
                    && sender.send((index, work(item))).is_ok()
                {}
            })?;
        }
        drop(sender);

        let mut early = BTreeMap::new();
        let mut next = 0;
        for (index, result) in results {
            early.insert(index, result);
            while let Some(result) = early.remove(&next) {
                take(result)?;
                next += 1;
            }
        }
        Ok(())
    })
}
