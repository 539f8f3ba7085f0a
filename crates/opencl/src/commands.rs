//! OpenCL's queues of commands, and the events that they give.
#![allow(unsafe_code)]

use cl3::command_queue::{self as commands, CL_QUEUE_PROFILING_ENABLE};
use cl3::event::{release_event, wait_for_events};
use cl3::types::{cl_command_queue, cl_event};
use ocrtrain_nn::Result;

use crate::handle::{Owned, Returned, check};
use crate::inventory::Card;

/// A queue of commands, which run in order.
pub(crate) struct CommandQueue {
    handle: Owned,
    /// The name of its device, for errors.
    device: String,
}

impl CommandQueue {
    pub fn new(context: &Owned, card: Card, device: &str) -> Result<Self> {
        // SAFETY: the device belongs to the context, and the queue is new.
        let handle = unsafe {
            let created = commands::create_command_queue(context.raw, card.device, CL_QUEUE_PROFILING_ENABLE);
            Owned::new(check(created, "creating a queue", device)?, commands::release_command_queue)
        };
        Ok(Self { handle, device: device.into() })
    }

    /// Queues one command.
    ///
    /// # Safety
    /// `enqueue` must return the new event that one of OpenCL's functions gave it.
    pub unsafe fn add(
        &self,
        doing: &str,
        enqueue: impl FnOnce(cl_command_queue) -> Returned<cl_event>,
    ) -> Result<Event> {
        let event = check(enqueue(self.handle.raw), doing, &self.device)?;
        // SAFETY: the caller vouches that it is a new event.
        Ok(Event(unsafe { Owned::new(event, release_event) }))
    }

    /// Hands the commands so far to the device. Until then, the driver need not start them.
    pub fn flush(&self) -> Result<()> {
        check(commands::flush(self.handle.raw), "computing", &self.device)
    }

    /// Waits for all of this queue's commands.
    pub fn finish(&self) -> Result<()> {
        check(commands::finish(self.handle.raw), "computing", &self.device)
    }

    /// Waits for an event of any queue that has been flushed.
    pub fn wait(&self, event: &Event) -> Result<()> {
        check(wait_for_events(&[event.0.raw]), "computing", &self.device)
    }
}

/// The end of a command.
pub struct Event(pub(crate) Owned);
