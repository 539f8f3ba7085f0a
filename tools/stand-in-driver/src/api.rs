//! The driver's exported functions, apart from launches. A handle is an index plus 1, and a context is its GPU's number plus 1.
//!
//! Pointers are taken as references or written through, on the same terms as in NVIDIA's libraries.
#![allow(unsafe_code, non_snake_case)]

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::{Arc, LazyLock, Mutex};

use crate::machine::{Event, Machine, Stream, multiprocessors};
use crate::{Fault, log, ptx, setting};

pub type Status = u32;
pub const SUCCESS: Status = 0;
const OUT_OF_MEMORY: Status = 2;
const UNAVAILABLE: Status = 46;
const NO_DEVICE: Status = 100;
const INVALID_DEVICE: Status = 101;
const INVALID_PTX: Status = 218;
const LAUNCH_FAILED: Status = 719;

pub static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(Mutex::default);
thread_local!(static CURRENT: Cell<Option<usize>> = const { Cell::new(None) });

/// Runs a call on the GPU of this thread's context.
pub fn on_gpu(call: impl FnOnce(&mut Machine, usize) -> Result<(), Fault>) -> Status {
    let mut machine = MACHINE.lock().unwrap();
    if !machine.is_lost
        && let Err(fault) = CURRENT.get().ok_or("no context is current".into()).and_then(|gpu| call(&mut machine, gpu))
    {
        log(&format!("fault {fault}"));
        machine.is_lost = true;
    }
    if machine.is_lost { LAUNCH_FAILED } else { SUCCESS }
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

pub fn require(condition: bool, fault: &str) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(fault.into()) }
}

pub fn give<T>(out: &mut T, value: T) -> Status {
    *out = value;
    SUCCESS
}

fn memory_bytes() -> usize {
    setting("memory").unwrap_or(8 << 30)
}

fn visible() -> Vec<usize> {
    let installed = setting("gpus").unwrap_or(2);
    match std::env::var("CUDA_VISIBLE_DEVICES") {
        Ok(list) => list.split(',').map_while(|number| number.parse().ok().filter(|&gpu| gpu < installed)).collect(),
        Err(_) => (0..installed).collect(),
    }
}

macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {
        $(#[unsafe(no_mangle)] extern "C" fn $name($($argument: $type),*) -> $crate::api::Status $body)*
    };
}
pub(crate) use export;

export! {
    fn cuInit(_flags: u32) {
        if visible().is_empty() { NO_DEVICE } else { SUCCESS }
    }

    fn cuDriverGetVersion(version: &mut i32) {
        give(version, setting("version").unwrap_or(12_040))
    }

    fn cuDeviceGetCount(count: &mut i32) {
        give(count, visible().len() as i32)
    }

    fn cuDeviceGet(device: &mut i32, number: i32) {
        visible().get(number as usize).map_or(INVALID_DEVICE, |&gpu| give(device, gpu as i32))
    }

    fn cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: i32) {
        give(uuid, [device as u8 + 1; 16])
    }

    fn cuDeviceTotalMem_v2(bytes: &mut usize, _device: i32) {
        give(bytes, memory_bytes())
    }

    fn cuDeviceGetName(name: &mut [u8; 11], _length: i32, device: i32) {
        name.copy_from_slice(format!("Stand-in {device}\0").as_bytes());
        SUCCESS
    }

    fn cuDeviceGetAttribute(value: &mut i32, attribute: u32, _device: i32) {
        let capability = setting("capability").unwrap_or(86);
        match attribute {
            16 => give(value, multiprocessors() as i32),
            75 => give(value, capability / 10),
            76 => give(value, capability % 10),
            // It has cooperative launches.
            95 => give(value, 1),
            _ => INVALID_DEVICE,
        }
    }

    fn cuGetErrorName(status: Status, name: &mut *const c_char) {
        let known = match status {
            UNAVAILABLE => c"CUDA_ERROR_DEVICE_UNAVAILABLE",
            INVALID_PTX => c"CUDA_ERROR_INVALID_PTX",
            LAUNCH_FAILED => c"CUDA_ERROR_LAUNCH_FAILED",
            _ => c"CUDA_ERROR_INVALID_DEVICE",
        };
        give(name, known.as_ptr())
    }

    fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) {
        log(&format!("context {device}"));
        if setting("crash") == Some(device) {
            std::process::abort();
        }
        while setting("hang") == Some(device) {
            std::thread::park();
        }
        if setting("bad_context") == Some(device) { UNAVAILABLE } else { give(context, device as usize + 1) }
    }

    fn cuDevicePrimaryCtxRelease_v2(_device: i32) {
        SUCCESS
    }

    fn cuCtxSetCurrent(context: usize) {
        CURRENT.set(context.checked_sub(1));
        SUCCESS
    }

    fn cuCtxSynchronize() {
        log("wait spinning");
        on_gpu(Machine::finish)
    }

    fn cuModuleLoadDataEx(module: &mut usize, image: *const c_char, _count: u32, options: &[u32; 2], values: &[usize; 2]) {
        if setting("bad_compiler") == Some(1) {
            let complaint = c"ptxas fatal: line 9: no such instruction\nAssembly aborted".to_bytes_with_nul();
            assert!(*options == [5, 6] && complaint.len() <= values[1], "no buffer for the compiler's errors");
            // SAFETY: the first value is a buffer of the size that the second gives.
            unsafe { std::ptr::copy_nonoverlapping(complaint.as_ptr(), values[0] as *mut u8, complaint.len()) };
            return INVALID_PTX;
        }
        // SAFETY: PTX is text that ends in a NUL.
        let given = unsafe { CStr::from_ptr(image) }.to_string_lossy();
        let text = setting::<String>("ptx").map_or(given.into(), |path| std::fs::read_to_string(path).unwrap());
        *module = 1;
        on_gpu(|machine, gpu| {
            ptx::parse(&text)
                .map(|kernels| machine.kernels.extend(kernels.into_iter().map(|kernel| (gpu, Arc::new(kernel)))))
        })
    }

    fn cuModuleUnload(_module: usize) {
        SUCCESS
    }

    fn cuModuleGetFunction(function: &mut usize, _module: usize, name: *const c_char) {
        // SAFETY: a name ends in a NUL.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        on_gpu(|machine, gpu| {
            let found = machine.kernels.iter().position(|(owner, kernel)| *owner == gpu && kernel.name == name);
            *function = found.ok_or(format!("no kernel {name}"))? + 1;
            Ok(())
        })
    }

    fn cuMemGetInfo_v2(free: &mut usize, total: &mut usize) {
        *total = memory_bytes();
        on_gpu(|machine, gpu| {
            *free = total.saturating_sub(machine.memory.used(gpu));
            Ok(())
        })
    }

    fn cuMemAlloc_v2(address: &mut u64, bytes: usize) {
        log("allocate");
        *address = 0;
        let status = on_gpu(|machine, gpu| {
            let used = machine.memory.used(gpu) + bytes;
            if used > memory_bytes() {
                log("spill");
            }
            if used <= setting("granted").unwrap_or(usize::MAX) {
                *address = machine.memory.allocate(gpu, bytes);
            }
            require(bytes > 0, "an empty allocation")
        });
        if status == SUCCESS && *address == 0 {
            log("refuse");
            return OUT_OF_MEMORY;
        }
        status
    }

    fn cuMemFree_v2(address: u64) {
        on_gpu(|machine, gpu| machine.memory.free(gpu, address))
    }

    fn cuMemHostAlloc(pointer: &mut *mut u32, bytes: usize, _flags: u32) {
        log("allocate");
        give(pointer, vec![0; bytes / 4].leak().as_mut_ptr())
    }

    fn cuMemFreeHost(_pointer: usize) {
        SUCCESS
    }

    fn cuMemsetD32Async(address: u64, value: u32, count: usize, stream: usize) {
        log("launch memset");
        on_stream(stream, move |machine, gpu| machine.memory.write(gpu, address, &vec![value; count]))
    }

    fn cuMemcpyHtoDAsync_v2(to: u64, from: usize, bytes: usize, stream: usize) {
        // SAFETY: the caller keeps the source until the copy has run.
        let source = move || unsafe { std::slice::from_raw_parts(from as *const u32, bytes / 4) };
        on_stream(stream, move |machine, gpu| machine.memory.write(gpu, to, source()))
    }

    fn cuMemcpyDtoHAsync_v2(to: usize, from: u64, bytes: usize, stream: usize) {
        // SAFETY: the caller keeps the target until the copy has run.
        let target = move || unsafe { std::slice::from_raw_parts_mut(to as *mut u32, bytes / 4) };
        on_stream(stream, move |machine, gpu| {
            machine.memory.read(gpu, from, bytes / 4).map(|values| target().copy_from_slice(&values))
        })
    }

    fn cuMemcpyPeerAsync(to: u64, to_context: usize, from: u64, from_context: usize, bytes: usize, stream: usize) {
        on_stream(stream, move |machine, _| {
            let values = machine.memory.read(from_context - 1, from, bytes / 4)?;
            machine.memory.write(to_context - 1, to, &values)
        })
    }

    fn cuStreamCreate(stream: &mut usize, _flags: u32) {
        on_gpu(|machine, gpu| {
            machine.streams.push(Stream::on(gpu));
            *stream = machine.streams.len();
            Ok(())
        })
    }

    fn cuStreamDestroy_v2(_stream: usize) {
        SUCCESS
    }

    fn cuStreamWaitEvent(stream: usize, event: usize, _flags: u32) {
        let after = MACHINE.lock().unwrap().events[event - 1].after;
        on_stream(stream, move |machine, _| after.map_or(Ok(()), |(other, count)| machine.advance(other, count)))
    }

    fn cuEventCreate(event: &mut usize, flags: u32) {
        on_gpu(|machine, gpu| {
            machine.events.push(Event { gpu, is_blocking: flags & 1 == 1, ..Event::default() });
            *event = machine.events.len();
            Ok(())
        })
    }

    fn cuEventDestroy_v2(_event: usize) {
        SUCCESS
    }

    fn cuEventRecord(event: usize, stream: usize) {
        on_gpu(|machine, gpu| {
            require(
                machine.events[event - 1].gpu == gpu && machine.streams[stream - 1].gpu == gpu,
                "an event of another GPU",
            )?;
            let count = machine.queue(stream - 1, move |machine| {
                machine.events[event - 1].reached = Some(machine.clock);
                Ok(())
            });
            let event = &mut machine.events[event - 1];
            (event.after, event.reached) = (Some((stream - 1, count)), None);
            Ok(())
        })
    }

    fn cuEventSynchronize(event: usize) {
        on_gpu(|machine, _| {
            let Event { after, is_blocking, .. } = machine.events[event - 1];
            let (stream, count) = after.ok_or("an event was never recorded")?;
            machine.advance(stream, count)?;
            let manner = if is_blocking { "asleep" } else { "spinning" };
            log(&format!("wait {manner}{}", if machine.streams[stream].is_idle() { " until idle" } else { "" }));
            Ok(())
        })
    }

    fn cuEventElapsedTime(milliseconds: &mut f32, start: usize, end: usize) {
        on_gpu(|machine, _| {
            let (start, end) = machine.events[start - 1]
                .reached
                .zip(machine.events[end - 1].reached)
                .ok_or("an event was not reached")?;
            *milliseconds = (end - start) as f32 * 1000.0;
            Ok(())
        })
    }
}
