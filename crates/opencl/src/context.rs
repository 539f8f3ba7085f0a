//! One open device, with its limits and its compiled programs.
#![allow(unsafe_code)]

use std::path::Path;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use cl3::context::{CL_CONTEXT_PLATFORM, create_context, release_context};
use cl3::device;
use ocrtrain_gpu::driver::Program;
use ocrtrain_nn::{Error, Result};

use crate::commands::CommandQueue;
use crate::handle::{Owned, check};
use crate::inventory::Card;
use crate::programs::Programs;

/// The threads in a block of most kernels.
const THREADS_NEEDED: u64 = 256;
/// One part in this many of the device's memory is left for the driver and the display.
const RESERVE_DIVISOR: usize = 16;

pub(crate) struct Context {
    pub name: String,
    pub programs: Programs,
    /// A queue for commands that are waited for at once, and that belong to no lane.
    pub utility_queue: CommandQueue,
    pub handle: Owned,
    card: Card,
    pub compute_units: usize,
    /// The most threads and the most shared memory that one block may have.
    pub max_threads: usize,
    pub shared_bytes: usize,
    /// OpenCL does not tell how much memory is free, and many drivers would rather spill to the host than refuse. So
    /// buffers are counted against the size of the device.
    pub memory_bytes: usize,
    pub largest_buffer_bytes: usize,
    pub used_bytes: AtomicUsize,
}

// SAFETY: the identifiers in `card` are never dereferenced, and may be used from any thread.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub fn open(number: usize, cache: Option<&Path>) -> Result<Arc<Self>> {
        let name = format!("opencl:{number}");
        let card = *Card::all()?.get(number).ok_or_else(|| Error::Device(format!("there is no {name}")))?;
        require_suitable(card)?;
        let description = card.describe()?;
        let properties = [CL_CONTEXT_PLATFORM, card.platform as isize, 0];
        let created = create_context(&[card.device], properties.as_ptr(), None, ptr::null_mut());
        let created = check(created, "creating a context", &name).map_err(|error| {
            Error::Device(format!("{error}; see whether clinfo shows it, and whether another program has reserved it"))
        })?;
        // SAFETY: the context is new.
        let handle = unsafe { Owned::new(created, release_context) };
        let size = |fact| card.number(fact).map(|number| usize::try_from(number).unwrap_or(usize::MAX));
        let context = Self {
            programs: Programs::new(card, &description, cache)?,
            utility_queue: CommandQueue::new(&handle, card, &name)?,
            compute_units: size(device::CL_DEVICE_MAX_COMPUTE_UNITS)?.max(1),
            max_threads: size(device::CL_DEVICE_MAX_WORK_GROUP_SIZE)?,
            shared_bytes: size(device::CL_DEVICE_LOCAL_MEM_SIZE)?,
            memory_bytes: description.memory - description.memory / RESERVE_DIVISOR,
            largest_buffer_bytes: size(device::CL_DEVICE_MAX_MEM_ALLOC_SIZE)?,
            used_bytes: AtomicUsize::new(0),
            name,
            handle,
            card,
        };
        // A driver that cannot compile the essential kernels is refused at once.
        context.program(Program::Essential)?;
        Ok(Arc::new(context))
    }

    pub fn device(&self) -> cl3::types::cl_device_id {
        self.card.device
    }

    pub fn program(&self, program: Program) -> Result<Arc<Owned>> {
        self.programs.get(program, &self.handle, &self.name)
    }

    pub fn new_queue(&self) -> Result<CommandQueue> {
        CommandQueue::new(&self.handle, self.card, &self.name)
    }
}

/// Fails, with a remedy, if a device is too old or too small for our kernels.
fn require_suitable(card: Card) -> Result<()> {
    let version = card.text(device::CL_DEVICE_VERSION)?;
    let threads = card.number(device::CL_DEVICE_MAX_WORK_GROUP_SIZE)?;
    let fault = if version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1") {
        format!("it has {version}, and 1.2 is needed; install a newer driver for it")
    } else if card.number(device::CL_DEVICE_COMPILER_AVAILABLE)? == 0 {
        "its driver cannot compile programs; install the whole driver".into()
    } else if threads < THREADS_NEEDED {
        format!("its work-groups have at most {threads} items, and {THREADS_NEEDED} are needed; use another device")
    } else {
        return Ok(());
    };
    Err(Error::Device(fault))
}
