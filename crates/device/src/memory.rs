//! Refuses a run that cannot fit in this machine's memory, before an allocation fails and ends the process.

use ocrtrain_model::Spec;
use ocrtrain_nn::Result;

use crate::failure;
use crate::host::system_fact;

/// For the latest and the best model, the optimiser's moments, and a checkpoint while it is written. Runs on the CPU
/// have been measured at 70 bytes.
const BYTES_PER_WEIGHT: u64 = 56;
const FLOAT_BYTES: u64 = 4;
const MEGABYTE: u64 = 1_000_000;

/// What a run asks of the host's memory. The estimate is on the low side, so that nothing which fits is refused.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    /// The network.
    pub spec: &'a Spec,
    /// Its outputs.
    pub classes: usize,
    /// How many lines the CPU computes at once. It is 0 on a GPU.
    pub lanes: usize,
    /// The width of a scaled line, or 0 if that is not known yet.
    pub line_width: usize,
}

impl Demand<'_> {
    /// Fails, with a remedy, if the machine or the limits on this process do not allow it.
    pub fn check(self) -> Result<()> {
        let weights = self.spec.weights(self.classes) as u64;
        // Each lane has a gradient, and the outputs of every layer with their gradients.
        let lane = weights + 2 * self.spec.values_per_column(self.classes) as u64 * self.line_width as u64;
        let bytes = weights * BYTES_PER_WEIGHT + self.lanes as u64 * lane * FLOAT_BYTES;
        let limit = match limit() {
            Some(limit) if bytes > limit => format!("{} MB", limit / MEGABYTE),
            _ if !can_reserve(bytes) => "less".into(),
            _ => return Ok(()),
        };
        Err(failure(format!(
            "training {} needs at least {} MB of memory, and this process can have {limit}; \
             choose a smaller network or fewer --threads",
            self.spec,
            bytes / MEGABYTE
        )))
    }
}

/// All of the machine's memory and swap, or that of this process's control group.
fn limit() -> Option<u64> {
    let number = |file, label| system_fact(file, label)?.trim_end_matches(" kB").parse::<u64>().ok();
    let swap = number("/proc/meminfo", "SwapTotal").unwrap_or(0) << 10;
    let machine = number("/proc/meminfo", "MemTotal").map(|kilobytes| kilobytes << 10);
    machine.into_iter().chain(number("/sys/fs/cgroup/memory.max", "")).min().map(|bytes| bytes + swap)
}

/// This finds limits such as `ulimit -v`. Memory that is never touched costs nothing.
fn can_reserve(bytes: u64) -> bool {
    let mut block = Vec::<u8>::new();
    let is_reserved = usize::try_from(bytes).is_ok_and(|bytes| block.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(block);
    is_reserved
}
