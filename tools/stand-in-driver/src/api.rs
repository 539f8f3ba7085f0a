//! The driver's exported functions, apart from those that launch kernels.
//!
//! A handle is an index plus 1, and a context is its GPU's number plus 1. Pointers are taken as references or are
//! written through, on the same terms as in NVIDIA's libraries.
#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use crate::calls::{CURRENT_GPU, LAUNCH_FAILED, MACHINE, SUCCESS, Status, export, on_gpu, on_stream, write_out};
use crate::fault::require;
use crate::machine::{Event, LoadedKernel, Machine, Stream, multiprocessors};
use crate::ptx;
use crate::settings::{log, setting};

const OUT_OF_MEMORY: Status = 2;
const UNAVAILABLE: Status = 46;
const NO_DEVICE: Status = 100;
const INVALID_DEVICE: Status = 101;
const INVALID_PTX: Status = 218;

/// The numbers of the attributes that `cuDeviceGetAttribute` knows.
const MULTIPROCESSORS: u32 = 16;
const CAPABILITY_MAJOR: u32 = 75;
const CAPABILITY_MINOR: u32 = 76;
const COOPERATIVE_LAUNCH: u32 = 95;

/// The flag of an event whose waiter sleeps.
const BLOCKING_SYNC: u32 = 1;

fn memory_bytes() -> usize {
    setting("memory").unwrap_or(8 << 30)
}

/// The GPUs that the program sees. As in CUDA, the list ends at the first entry that names no GPU.
fn visible_gpus() -> Vec<usize> {
    let installed = setting("gpus").unwrap_or(2);
    let Ok(list) = std::env::var("CUDA_VISIBLE_DEVICES") else { return (0..installed).collect() };
    let mut gpus = Vec::new();
    for entry in list.split(',') {
        match entry.parse() {
            Ok(gpu) if gpu < installed => gpus.push(gpu),
            _ => break,
        }
    }
    gpus
}

export! {
    fn cuInit(_flags: u32) {
        if visible_gpus().is_empty() { NO_DEVICE } else { SUCCESS }
    }

    fn cuDriverGetVersion(version: &mut i32) {
        write_out(version, setting("version").unwrap_or(12_040))
    }

    fn cuDeviceGetCount(count: &mut i32) {
        write_out(count, visible_gpus().len() as i32)
    }

    fn cuDeviceGet(device: &mut i32, number: i32) {
        match visible_gpus().get(number as usize) {
            Some(&gpu) => write_out(device, gpu as i32),
            None => INVALID_DEVICE,
        }
    }

    fn cuDeviceGetUuid_v2(uuid: &mut [u8; 16], device: i32) {
        write_out(uuid, [device as u8 + 1; 16])
    }

    fn cuDeviceTotalMem_v2(bytes: &mut usize, _device: i32) {
        write_out(bytes, memory_bytes())
    }

    fn cuDeviceGetName(name: &mut [u8; 11], _length: i32, device: i32) {
        name.copy_from_slice(format!("Stand-in {device}\0").as_bytes());
        SUCCESS
    }

    fn cuDeviceGetAttribute(value: &mut i32, attribute: u32, _device: i32) {
        let capability = setting("capability").unwrap_or(86);
        match attribute {
            MULTIPROCESSORS => write_out(value, multiprocessors() as i32),
            CAPABILITY_MAJOR => write_out(value, capability / 10),
            CAPABILITY_MINOR => write_out(value, capability % 10),
            COOPERATIVE_LAUNCH => write_out(value, 1),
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
        write_out(name, known.as_ptr())
    }

    fn cuDevicePrimaryCtxRetain(context: &mut usize, device: i32) {
        log(&format!("context {device}"));
        if setting("crash") == Some(device) {
            std::process::abort();
        }
        while setting("hang") == Some(device) {
            std::thread::park();
        }
        if setting("bad_context") == Some(device) { UNAVAILABLE } else { write_out(context, device as usize + 1) }
    }

    fn cuDevicePrimaryCtxRelease_v2(_device: i32) {
        SUCCESS
    }

    fn cuCtxSetCurrent(context: usize) {
        CURRENT_GPU.set(context.checked_sub(1));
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
        let text = match setting::<String>("ptx") {
            Some(path) => std::fs::read_to_string(path).unwrap(),
            None => given.into_owned(),
        };
        *module = 1;
        on_gpu(|machine, gpu| {
            for kernel in ptx::parse(&text)? {
                machine.kernels.push(LoadedKernel { gpu, kernel: Arc::new(kernel) });
            }
            Ok(())
        })
    }

    fn cuModuleUnload(_module: usize) {
        SUCCESS
    }

    fn cuModuleGetFunction(function: &mut usize, _module: usize, name: *const c_char) {
        // SAFETY: a name ends in a NUL.
        let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
        on_gpu(|machine, gpu| {
            let found = machine.kernels.iter().position(|loaded| loaded.gpu == gpu && loaded.kernel.name == name);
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
        write_out(pointer, vec![0; bytes / 4].leak().as_mut_ptr())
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
            let values = machine.memory.read(gpu, from, bytes / 4)?;
            target().copy_from_slice(&values);
            Ok(())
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
        let recorded = MACHINE.lock().unwrap().events[event - 1].recorded;
        on_stream(stream, move |machine, _| match recorded {
            Some(point) => machine.run_until(point),
            None => Ok(()),
        })
    }

    fn cuEventCreate(event: &mut usize, flags: u32) {
        on_gpu(|machine, gpu| {
            machine.events.push(Event { gpu, is_blocking: flags & BLOCKING_SYNC != 0, ..Event::default() });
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
            let point = machine.queue(stream - 1, move |machine| {
                machine.events[event - 1].reached = Some(machine.clock);
                Ok(())
            });
            let event = &mut machine.events[event - 1];
            event.recorded = Some(point);
            event.reached = None;
            Ok(())
        })
    }

    fn cuEventSynchronize(event: usize) {
        on_gpu(|machine, _| {
            let Event { recorded, is_blocking, .. } = machine.events[event - 1];
            let point = recorded.ok_or("an event was never recorded")?;
            machine.run_until(point)?;
            let how = if is_blocking { "asleep" } else { "spinning" };
            let how_long = if machine.streams[point.stream].is_idle() { " until idle" } else { "" };
            log(&format!("wait {how}{how_long}"));
            Ok(())
        })
    }

    fn cuEventElapsedTime(milliseconds: &mut f32, start: usize, end: usize) {
        on_gpu(|machine, _| {
            let start = machine.events[start - 1].reached.ok_or("an event was not reached")?;
            let end = machine.events[end - 1].reached.ok_or("an event was not reached")?;
            *milliseconds = (end - start) as f32 * 1000.0;
            Ok(())
        })
    }
}
