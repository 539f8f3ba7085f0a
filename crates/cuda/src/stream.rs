//! The driver's queues of work, and the events that mark points in them.
#![allow(unsafe_code)]

use std::sync::Arc;

use ocrtrain_nn::Result;

use crate::api::{Api, Handle, Status};
use crate::context::Context;

/// A queue of work.
pub(crate) struct Stream {
    pub context: Arc<Context>,
    pub handle: Handle,
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        const NON_BLOCKING: u32 = 1;
        // SAFETY: it writes one handle.
        let create = |handle| unsafe { (context.api.cuStreamCreate)(handle, NON_BLOCKING) };
        Ok(Self { context: context.clone(), handle: context.create("creating a stream", create)? })
    }

    pub fn call(&self, doing: &str, call: impl FnOnce(&Api, Handle) -> Status) -> Result<()> {
        self.context.call(doing, || call(self.context.api, self.handle))
    }

    /// Marks the point after all the work that has been queued. A thread that waits for this event sleeps, whereas one
    /// that waited for the stream itself would keep a core spinning.
    pub fn mark(&self) -> Result<Event> {
        const BLOCKING_SYNC: u32 = 1;
        let context = self.context.clone();
        // SAFETY: it writes one handle.
        let create = |handle| unsafe { (context.api.cuEventCreate)(handle, BLOCKING_SYNC) };
        let handle = context.create("creating an event", create)?;
        let event = Event { context, handle };
        // SAFETY: both handles are alive.
        self.call("computing", |api, stream| unsafe { (api.cuEventRecord)(handle, stream) })?;
        Ok(event)
    }

    /// Makes later work wait for an event, which may belong to another stream or device.
    pub fn follow(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are alive.
        self.call("ordering work", |api, stream| unsafe { (api.cuStreamWaitEvent)(stream, event.handle, 0) })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: we own the stream.
        self.context.release(|| unsafe { (self.context.api.cuStreamDestroy_v2)(self.handle) });
    }
}

/// A point in a stream.
pub struct Event {
    context: Arc<Context>,
    pub(crate) handle: Handle,
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own the event, and the driver keeps it until queued work is done with it.
        let _ = self.context.call("releasing", || unsafe { (self.context.api.cuEventDestroy_v2)(self.handle) });
    }
}
