//! What all the exported functions share: the machine, each thread's current GPU, and the way to declare a function.

use std::cell::Cell;
use std::sync::{LazyLock, Mutex};

use crate::fault::{Fault, require};
use crate::machine::Machine;
use crate::settings::log;

pub type Status = u32;
pub const SUCCESS: Status = 0;
pub const LAUNCH_FAILED: Status = 719;

pub static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(Mutex::default);
thread_local!(pub static CURRENT_GPU: Cell<Option<usize>> = const { Cell::new(None) });

/// Runs a call on the GPU of this thread's context. After a fault the machine is lost, and every later call fails.
pub fn on_gpu(call: impl FnOnce(&mut Machine, usize) -> Result<(), Fault>) -> Status {
    let mut machine = MACHINE.lock().unwrap();
    if machine.is_lost {
        return LAUNCH_FAILED;
    }
    let result = match CURRENT_GPU.get() {
        Some(gpu) => call(&mut machine, gpu),
        None => Err("no context is current".into()),
    };
    if let Err(fault) = result {
        log(&format!("fault {fault}"));
        machine.is_lost = true;
        return LAUNCH_FAILED;
    }
    SUCCESS
}

/// Queues work on a stream of the current GPU.
pub fn on_stream(
    stream: usize,
    work: impl FnOnce(&mut Machine, usize) -> Result<(), Fault> + Send + 'static,
) -> Status {
    on_gpu(|machine, gpu| {
        require(machine.streams[stream - 1].gpu == gpu, "a stream of another GPU")?;
        machine.queue(stream - 1, move |machine| work(machine, gpu));
        Ok(())
    })
}

/// Sets an output parameter, and returns success.
pub fn write_out<T>(out: &mut T, value: T) -> Status {
    *out = value;
    SUCCESS
}

/// Declares exported C functions, all of which return a status.
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {
        $(#[unsafe(no_mangle)] extern "C" fn $name($($argument: $type),*) -> $crate::calls::Status $body)*
    };
}
pub(crate) use export;
