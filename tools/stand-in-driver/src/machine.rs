//! The GPUs' memory, streams and events.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::execute::{Launch, Processor};
use crate::{Fault, log, memory::Memory, ptx::Kernel, setting};

/// The model of time: what any piece of work costs, what a launch in a graph does, and one instruction.
const OVERHEAD_SECONDS: f64 = 3e-6;
const GRAPH_OVERHEAD_SECONDS: f64 = 1e-6;
const INSTRUCTION_SECONDS: f64 = 1e-9;
/// How many blocks a multiprocessor holds.
pub const BLOCKS_AT_ONCE: usize = 4;

pub fn multiprocessors() -> usize {
    setting("multiprocessors").unwrap_or(132)
}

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

    pub fn is_idle(&self) -> bool {
        self.waiting.is_empty()
    }
}

#[derive(Default)]
pub struct Event {
    pub gpu: usize,
    /// The stream of its latest record, and how much of that stream's work it follows.
    pub after: Option<(usize, usize)>,
    /// By the machine's clock.
    pub reached: Option<f64>,
    /// Whether a thread that waits for it sleeps.
    pub is_blocking: bool,
}

#[derive(Default)]
pub struct Machine {
    pub memory: Memory,
    pub streams: Vec<Stream>,
    pub events: Vec<Event>,
    /// Each with the GPU that it was loaded on.
    pub kernels: Vec<(usize, Arc<Kernel>)>,
    /// The launches of each graph, with the number of their kernel.
    pub graphs: Vec<Vec<(usize, Launch)>>,
    pub launches: usize,
    /// In seconds. It follows a crude model and not the real time, so that which kernel is the fastest never changes.
    pub clock: f64,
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
            self.clock += OVERHEAD_SECONDS;
            self.streams[stream].done += 1;
        }
        Ok(())
    }

    pub fn finish(&mut self, gpu: usize) -> Result<(), Fault> {
        (0..self.streams.len()).try_for_each(|stream| {
            if self.streams[stream].gpu == gpu { self.advance(stream, usize::MAX) } else { Ok(()) }
        })
    }

    pub fn run(&mut self, gpu: usize, kernel: &Kernel, launch: &Launch, is_in_graph: bool) -> Result<(), Fault> {
        let is_named = |name| setting::<String>(name).is_some_and(|start| kernel.name.starts_with(&start));
        if is_named("crash_in") {
            std::process::abort();
        }
        let product_error = if setting("wrong") == Some(gpu) || is_named("wrong_in") { 1.01 } else { 1.0 };
        let before = self.loads(gpu, launch);
        let effort =
            Processor { gpu, memory: &mut self.memory, phase: &mut self.phase, product_error }.run(kernel, launch)?;
        let loads: Vec<String> =
            self.loads(gpu, launch).iter().zip(before).map(|(after, before)| (after - before).to_string()).collect();
        log(&format!(
            "ran {} blocks={} barriers={} loads={}",
            kernel.name,
            launch.blocks,
            effort.barriers,
            loads.join(",")
        ));

        let waves = (launch.blocks as usize).div_ceil(BLOCKS_AT_ONCE * multiprocessors());
        let seconds = (effort.cost * waves as u64) as f64 * INSTRUCTION_SECONDS;
        self.clock += if is_named("slow") { 1000.0 * seconds } else { seconds };
        self.clock += if is_in_graph { GRAPH_OVERHEAD_SECONDS } else { 0.0 };
        Ok(())
    }

    /// For each parameter, the words that kernels have read so far from the allocation that it points into.
    fn loads(&mut self, gpu: usize, launch: &Launch) -> Vec<u64> {
        let of_parameter = |bytes: &Vec<u8>| {
            let address = u64::from_le_bytes(bytes[..].try_into().ok()?);
            self.memory.find(gpu, address).ok().map(|(region, _)| region.loads)
        };
        launch.parameters.iter().map(of_parameter).map(Option::unwrap_or_default).collect()
    }
}
