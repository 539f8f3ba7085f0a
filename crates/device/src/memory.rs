//! Refuses a run that cannot fit in this machine's memory, before an allocation fails and ends the process.

use ocrtrain_model::Spec;
use ocrtrain_nn::Result;

use crate::error::device_error;
use crate::system::system_fact;

/// Each weight is held in the latest model, the best model, the optimiser's moments, and a checkpoint while that is
/// written. Runs on the CPU have been measured at 70 bytes a weight.
const BYTES_PER_WEIGHT: u64 = 56;
const FLOAT_BYTES: u64 = 4;
const MEGABYTE: u64 = 1_000_000;

/// What a run needs of the host's memory. The estimate is on the low side, so that no run which fits is refused.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    /// The network to be trained.
    pub spec: &'a Spec,
    /// The number of the network's outputs.
    pub classes: usize,
    /// How many lines the CPU computes at once. It is 0 for a run on a GPU.
    pub lanes: usize,
    /// The width of a scaled line, or 0 if that is not known yet.
    pub line_width: usize,
}

impl Demand<'_> {
    /// Fails, with a remedy, if the machine or the limits on this process do not allow that much memory.
    pub fn check(self) -> Result<()> {
        let needed = self.bytes();
        let available = match memory_limit() {
            Some(limit) if needed > limit => format!("{} MB", limit / MEGABYTE),
            _ if !can_reserve(needed) => "less".into(),
            _ => return Ok(()),
        };
        Err(device_error(format!(
            "training {} needs at least {} MB of memory, and this process can have {available}; \
             choose a smaller network or fewer --threads",
            self.spec,
            needed / MEGABYTE
        )))
    }

    fn bytes(self) -> u64 {
        let weights = self.spec.weights(self.classes) as u64;
        let activations = self.spec.values_per_column(self.classes) as u64 * self.line_width as u64;
        // Each lane has a gradient for every weight, and the outputs of every layer with their gradients.
        let floats_per_lane = weights + 2 * activations;
        weights * BYTES_PER_WEIGHT + self.lanes as u64 * floats_per_lane * FLOAT_BYTES
    }
}

/// The bytes of memory of the machine, or of this process's control group if that has less, together with the swap.
fn memory_limit() -> Option<u64> {
    let swap = meminfo_bytes("SwapTotal").unwrap_or(0);
    let machine = meminfo_bytes("MemTotal");
    let control_group = system_fact("/sys/fs/cgroup/memory.max", "").and_then(|bytes| bytes.parse().ok());
    let memory = [machine, control_group].into_iter().flatten().min()?;
    Some(memory + swap)
}

fn meminfo_bytes(label: &str) -> Option<u64> {
    let kilobytes: u64 = system_fact("/proc/meminfo", label)?.trim_end_matches(" kB").parse().ok()?;
    Some(kilobytes * 1024)
}

/// Tries to reserve the memory, which finds limits such as `ulimit -v`. It costs nothing, as it is never touched.
fn can_reserve(bytes: u64) -> bool {
    let mut block = Vec::<u8>::new();
    let is_reserved = usize::try_from(bytes).is_ok_and(|bytes| block.try_reserve_exact(bytes).is_ok());
    std::hint::black_box(block);
    is_reserved
}
