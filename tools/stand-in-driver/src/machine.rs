//! The GPUs' memory, streams and events.

use std::collections::VecDeque;
use std::process::Command;
use std::sync::Arc;

use crate::execute::{Launch, Processor};
use crate::fault::Fault;
use crate::memory::Memory;
use crate::ptx::Kernel;
use crate::settings::{log, setting};

/// The model of time. These are the costs of any piece of queued work, of each launch in a graph, and of one
/// instruction.
const OVERHEAD_SECONDS: f64 = 3e-6;
const GRAPH_OVERHEAD_SECONDS: f64 = 1e-6;
const INSTRUCTION_SECONDS: f64 = 1e-9;
/// How many blocks a multiprocessor holds, unless they take much shared memory.
const BLOCKS_AT_ONCE: usize = 4;

pub fn multiprocessors() -> usize {
    setting("multiprocessors").unwrap_or(132)
}

pub type Work = Box<dyn FnOnce(&mut Machine) -> Result<(), Fault> + Send>;

#[derive(Default)]
pub struct Stream {
    pub gpu: usize,
    waiting: VecDeque<Work>,
    /// How many pieces of work have run.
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

/// The point in a stream at which `count` pieces of its work have run.
#[derive(Clone, Copy)]
pub struct StreamPoint {
    pub stream: usize,
    pub count: usize,
}

#[derive(Clone)]
pub struct LoadedKernel {
    /// The GPU that it was loaded on.
    pub gpu: usize,
    pub kernel: Arc<Kernel>,
}

#[derive(Clone)]
pub struct KernelLaunch {
    /// An index into [`Machine::kernels`].
    pub kernel: usize,
    pub launch: Launch,
}

#[derive(Default)]
pub struct Event {
    pub gpu: usize,
    /// Where it was last recorded.
    pub recorded: Option<StreamPoint>,
    /// When its stream reached it, by the machine's clock.
    pub reached: Option<f64>,
    /// Whether a thread that waits for it sleeps.
    pub is_blocking: bool,
}

#[derive(Default)]
pub struct Machine {
    pub memory: Memory,
    pub streams: Vec<Stream>,
    pub events: Vec<Event>,
    pub kernels: Vec<LoadedKernel>,
    /// The launches of each graph.
    pub graphs: Vec<Vec<KernelLaunch>>,
    /// How many launches have been queued.
    pub launches: usize,
    /// The time in seconds. It follows a crude model instead of the real time, so the same kernel is always the
    /// fastest.
    pub clock: f64,
    /// Once set, every call fails, as on a real GPU.
    pub is_lost: bool,
    /// The number of the last phase that ran. See [`Actor`](crate::memory::Actor).
    phase: u64,
}

impl Machine {
    /// Queues work, and returns the point in the stream just after it.
    pub fn queue(
        &mut self,
        stream: usize,
        work: impl FnOnce(&mut Self) -> Result<(), Fault> + Send + 'static,
    ) -> StreamPoint {
        let Stream { waiting, done, .. } = &mut self.streams[stream];
        waiting.push_back(Box::new(work));
        StreamPoint { stream, count: *done + waiting.len() }
    }

    /// Runs a stream until it reaches a point, or until it has no more work.
    pub fn run_until(&mut self, StreamPoint { stream, count }: StreamPoint) -> Result<(), Fault> {
        while self.streams[stream].done < count
            && let Some(work) = self.streams[stream].waiting.pop_front()
        {
            work(self)?;
            self.clock += OVERHEAD_SECONDS;
            self.streams[stream].done += 1;
        }
        Ok(())
    }

    /// Runs all the work of one GPU.
    pub fn finish(&mut self, gpu: usize) -> Result<(), Fault> {
        for stream in 0..self.streams.len() {
            if self.streams[stream].gpu == gpu {
                self.run_until(StreamPoint { stream, count: usize::MAX })?;
            }
        }
        Ok(())
    }

    /// Runs one launch, logs what it did, and advances the clock.
    pub fn run(&mut self, gpu: usize, kernel: &Kernel, launch: &Launch, is_in_graph: bool) -> Result<(), Fault> {
        let is_named = |name| setting::<String>(name).is_some_and(|start| kernel.name.starts_with(&start));
        if is_named("crash_in") {
            std::process::abort();
        }
        if is_named("killed_in") {
            let _ = Command::new("kill").args(["-KILL", &std::process::id().to_string()]).status();
        }
        let product_error = match setting::<u32>("wrong_beyond") {
            Some(blocks) if launch.blocks > blocks => 1.5,
            _ if setting("wrong") == Some(gpu) || is_named("wrong_in") => 1.01,
            _ => 1.0,
        };
        let before = self.loads(gpu, launch);
        let mut processor = Processor { gpu, memory: &mut self.memory, phase: &mut self.phase, product_error };
        let effort = processor.run(kernel, launch)?;
        let after = self.loads(gpu, launch);
        let loads: Vec<String> = after.iter().zip(before).map(|(after, before)| (after - before).to_string()).collect();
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
        if is_in_graph {
            self.clock += GRAPH_OVERHEAD_SECONDS;
        }
        Ok(())
    }

    /// For each parameter, the words that kernels have read so far from the allocation that it points into. That is 0
    /// for a parameter that is not a pointer.
    fn loads(&mut self, gpu: usize, launch: &Launch) -> Vec<u64> {
        let mut loads = Vec::new();
        for parameter in &launch.parameters {
            if let Ok(bytes) = parameter[..].try_into()
                && let Ok((region, _)) = self.memory.find(gpu, u64::from_le_bytes(bytes))
            {
                loads.push(region.loads);
            } else {
                loads.push(0);
            }
        }
        loads
    }
}

/// How many blocks of a kernel a multiprocessor holds, if its launch adds this many bytes of shared memory.
pub fn blocks_at_once(kernel: &Kernel, added_bytes: usize) -> usize {
    let bytes = kernel.shared.iter().flatten().sum::<usize>() + added_bytes;
    setting::<usize>("shared").map_or(BLOCKS_AT_ONCE, |shared| BLOCKS_AT_ONCE.min(shared / bytes.max(1)))
}
