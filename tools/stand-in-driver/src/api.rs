//! The exported functions. A handle is an index plus 1, and a context is its GPU's number plus 1.
//!
//! Pointers are taken as references or written through, on the same terms as in NVIDIA's libraries.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use std::cell::Cell;
use std::ffi::{CStr, c_char};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Instant;

use crate::execute::Launch;
use crate::machine::{Event, Machine, Stream};
use crate::{Fault, log, ptx, setting};

type Status = u32;
const SUCCESS: Status = 0;
const OUT_OF_MEMORY: Status = 2;
const UNAVAILABLE: Status = 46;
const NO_DEVICE: Status = 100;
const INVALID_DEVICE: Status = 101;
const LAUNCH_FAILED: Status = 719;
const CUBLAS_ARCH_MISMATCH: Status = 8;
const CUBLAS_EXECUTION_FAILED: Status = 13;

static MACHINE: LazyLock<Mutex<Machine>> = LazyLock::new(Mutex::default);
thread_local!(static CURRENT: Cell<Option<usize>> = const { Cell::new(None) });

/// Runs a call on the GPU of this thread's context.
fn on_gpu(call: impl FnOnce(&mut Machine, usize) -> Result<(), Fault>) -> Status {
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
fn on_stream(stream: usize, work: impl FnOnce(&mut Machine, usize) -> Result<(), Fault> + Send + 'static) -> Status {
    on_gpu(|machine, gpu| {
        require(machine.streams[stream - 1].gpu == gpu, "a stream of another GPU")?;
        machine.queue(stream - 1, move |machine| work(machine, gpu));
        Ok(())
    })
}

fn require(condition: bool, fault: &str) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(fault.into()) }
}

fn give<T>(out: &mut T, value: T) -> Status {
    *out = value;
    SUCCESS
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
        $(#[unsafe(no_mangle)] extern "C" fn $name($($argument: $type),*) -> Status $body)*
    };
}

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
        give(uuid, [device as u8; 16])
    }

    fn cuDeviceTotalMem_v2(bytes: &mut usize, _device: i32) {
        give(bytes, setting("memory").unwrap_or(8 << 30))
    }

    fn cuDeviceGetName(name: &mut [u8; 11], _length: i32, device: i32) {
        name.copy_from_slice(format!("Stand-in {device}\0").as_bytes());
        SUCCESS
    }

    fn cuDeviceGetAttribute(value: &mut i32, attribute: u32, _device: i32) {
        const CAPABILITY_MAJOR: u32 = 75;
        let capability = setting("capability").unwrap_or(86);
        give(value, if attribute == CAPABILITY_MAJOR { capability / 10 } else { capability % 10 })
    }

    fn cuGetErrorName(status: Status, name: &mut *const c_char) {
        let known = match status {
            UNAVAILABLE => c"CUDA_ERROR_DEVICE_UNAVAILABLE",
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
        log("wait");
        on_gpu(Machine::finish)
    }

    fn cuModuleLoadData(module: &mut usize, image: *const c_char) {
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

    fn cuLaunchKernel(
        function: usize,
        blocks: u32,
        grid_y: u32,
        grid_z: u32,
        threads: u32,
        block_y: u32,
        block_z: u32,
        shared: u32,
        stream: usize,
        arguments: *const *const u8,
        _extra: usize,
    ) {
        let mut machine = MACHINE.lock().unwrap();
        let (owner, kernel) = machine.kernels[function - 1].clone();
        machine.launches += 1;
        let is_last = setting("lose_after") == Some(machine.launches);
        drop(machine);
        log(&format!("launch {}", kernel.name));
        // SAFETY: there is a pointer for each parameter, to as many bytes as it takes.
        let copy = |(index, &size)| unsafe { std::slice::from_raw_parts(*arguments.add(index), size) }.to_vec();
        let parameters = kernel.parameter_sizes.iter().enumerate().map(copy).collect();
        let launch = Launch { blocks, threads, shared_bytes: shared as usize, parameters };
        on_stream(stream, move |machine, gpu| {
            let all_shared = kernel.shared.iter().flatten().sum::<usize>() + launch.shared_bytes;
            let fits =
                blocks > 0 && (1..=kernel.max_threads.unwrap_or(256)).contains(&threads) && all_shared <= 48 << 10;
            require(fits && [grid_y, grid_z, block_y, block_z] == [1; 4] && owner == gpu, "an impossible launch")?;
            require(!is_last, "the GPU has fallen off the bus")?;
            machine.run(gpu, &kernel, &launch)
        })
    }

    fn cuMemAlloc_v2(address: &mut u64, bytes: usize) {
        log("allocate");
        *address = 0;
        let status = on_gpu(|machine, gpu| {
            if machine.memory.used(gpu) + bytes <= setting("memory").unwrap_or(usize::MAX) {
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

    fn cuStreamSynchronize(stream: usize) {
        log("wait");
        on_gpu(|machine, _| machine.advance(stream - 1, usize::MAX))
    }

    fn cuStreamWaitEvent(stream: usize, event: usize, _flags: u32) {
        let after = MACHINE.lock().unwrap().events[event - 1].after;
        on_stream(stream, move |machine, _| after.map_or(Ok(()), |(other, count)| machine.advance(other, count)))
    }

    fn cuEventCreate(event: &mut usize, _flags: u32) {
        on_gpu(|machine, gpu| {
            machine.events.push(Event { gpu, ..Event::default() });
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
                machine.events[event - 1].reached = Some(Instant::now());
                Ok(())
            });
            machine.events[event - 1] = Event { gpu, after: Some((stream - 1, count)), reached: None };
            Ok(())
        })
    }

    fn cuEventElapsedTime(milliseconds: &mut f32, start: usize, end: usize) {
        on_gpu(|machine, _| {
            let (start, end) = machine.events[start - 1]
                .reached
                .zip(machine.events[end - 1].reached)
                .ok_or("an event was not reached")?;
            *milliseconds = (end - start).as_secs_f32() * 1000.0;
            Ok(())
        })
    }

    fn cublasGetProperty(property: u32, value: &mut i32) {
        give(value, [12, 4, 5][property as usize])
    }

    fn cublasCreate_v2(handle: &mut &mut usize) {
        give(handle, Box::leak(Box::new(0)))
    }

    fn cublasDestroy_v2(_handle: usize) {
        SUCCESS
    }

    fn cublasSetStream_v2(handle: &mut usize, stream: usize) {
        give(handle, stream)
    }

    fn cublasSgemm_v2(
        stream: &usize,
        transpose_a: u32,
        transpose_b: u32,
        m: u32,
        n: u32,
        k: u32,
        alpha: &f32,
        a: u64,
        lda: u32,
        b: u64,
        ldb: u32,
        beta: &f32,
        c: u64,
        ldc: u32,
    ) {
        if setting("old_for_cublas") == Some(1) {
            return CUBLAS_ARCH_MISMATCH;
        }
        log("launch sgemm");
        let (alpha, beta) = (*alpha, *beta);
        let status = on_stream(*stream, move |machine, gpu| {
            let (a, b) = (
                load(machine, gpu, a, lda, [m, k], transpose_a != 0)?,
                load(machine, gpu, b, ldb, [k, n], transpose_b != 0)?,
            );
            let old =
                if beta == 0.0 { vec![0.0; (m * n) as usize] } else { load(machine, gpu, c, ldc, [m, n], false)? };
            require(ldc >= m, "a leading dimension is too small")?;
            let [m, k] = [m, k].map(|side| side as usize);
            (0..n as usize).try_for_each(|j| {
                let element =
                    |i| alpha * (0..k).map(|l| a[i + l * m] * b[l + j * k]).sum::<f32>() + beta * old[i + j * m];
                let column: Vec<u32> = (0..m).map(|i| element(i).to_bits()).collect();
                machine.memory.write(gpu, c + 4 * u64::from(ldc) * j as u64, &column)
            })
        });
        if status == SUCCESS { SUCCESS } else { CUBLAS_EXECUTION_FAILED }
    }
}

/// An operand of cuBLAS, as a dense column-major matrix of `rows` x `columns`.
fn load(
    machine: &mut Machine,
    gpu: usize,
    address: u64,
    leading: u32,
    [rows, columns]: [u32; 2],
    transposed: bool,
) -> Result<Vec<f32>, Fault> {
    require(leading >= if transposed { columns } else { rows }, "a leading dimension is too small")?;
    let (region, start) = machine.memory.find(gpu, address)?;
    let index = |i: u32, j: u32| u64::from(if transposed { j + i * leading } else { i + j * leading });
    let values =
        (0..rows * columns).map(|at| region.read(start + 4 * index(at % rows, at / rows), None).map(f32::from_bits));
    Ok(values.collect::<Result<_, _>>()?)
}
