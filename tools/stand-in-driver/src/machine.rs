//! The GPUs' memory, streams and events.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use crate::execute::{Launch, Processor};
use crate::{Fault, memory::Memory, ptx::Kernel, setting};

pub type Work = Box<dyn FnOnce(&mut Machine) -> Result<(), Fault> + Send>;

#[derive(Default)]
pub struct Stream {
    pub gpu: usize,
    waiting: VecDeque<Work>,
    done: usize,
}

impl Stream {
    pub fn on(gpu: usize) -> Self {
        Self { gpu, ..Self::default() }
    }
}

#[derive(Default)]
pub struct Event {
    pub gpu: usize,
    /// The stream of its latest record, and how much of that stream's work it follows.
    pub after: Option<(usize, usize)>,
    pub reached: Option<Instant>,
}

#[derive(Default)]
pub struct Machine {
    pub memory: Memory,
    pub streams: Vec<Stream>,
    pub events: Vec<Event>,
    /// Each with the GPU that it was loaded on.
    pub kernels: Vec<(usize, Arc<Kernel>)>,
    pub launches: usize,
    /// Once set, every call fails, as on a real GPU.
    pub is_lost: bool,
    phase: u64,
}

impl Machine {
    /// Queues work, and returns how much that stream has then been given.
    pub fn queue(
        &mut self,
        stream: usize,
        work: impl FnOnce(&mut Self) -> Result<(), Fault> + Send + 'static,
    ) -> usize {
        let stream = &mut self.streams[stream];
        stream.waiting.push_back(Box::new(work));
        stream.done + stream.waiting.len()
    }

    /// Runs a stream until `count` of its work is done, or all of it.
    pub fn advance(&mut self, stream: usize, count: usize) -> Result<(), Fault> {
        while self.streams[stream].done < count
            && let Some(work) = self.streams[stream].waiting.pop_front()
        {
            work(self)?;
            self.streams[stream].done += 1;
        }
        Ok(())
    }

    pub fn finish(&mut self, gpu: usize) -> Result<(), Fault> {
        (0..self.streams.len()).try_for_each(|stream| {
            if self.streams[stream].gpu == gpu { self.advance(stream, usize::MAX) } else { Ok(()) }
        })
    }

    pub fn run(&mut self, gpu: usize, kernel: &Kernel, launch: &Launch) -> Result<(), Fault> {
        let product_error = if setting("wrong") == Some(gpu) { 1.01 } else { 1.0 };
        Processor { gpu, memory: &mut self.memory, phase: &mut self.phase, product_error }.run(kernel, launch)
    }
}
