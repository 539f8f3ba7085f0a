//! The exported functions of cuBLAS.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use crate::api::{SUCCESS, Status, export, give, on_stream, require};
use crate::machine::Machine;
use crate::{Fault, log, setting};

const ARCH_MISMATCH: Status = 8;
const EXECUTION_FAILED: Status = 13;
const TF32_MODE: u32 = 3;
/// With the fault `when_large`, a product of more elements than this is wrong.
const LARGE: u32 = 10_000;

#[derive(Default)]
struct Handle {
    stream: usize,
    uses_tf32: bool,
}

export! {
    fn cublasGetProperty(property: u32, value: &mut i32) {
        give(value, [12, 4, 5][property as usize])
    }

    fn cublasCreate_v2(handle: &mut &mut Handle) {
        give(handle, Box::leak(Box::default()))
    }

    fn cublasDestroy_v2(_handle: usize) {
        SUCCESS
    }

    fn cublasSetStream_v2(handle: &mut Handle, stream: usize) {
        give(&mut handle.stream, stream)
    }

    fn cublasSetMathMode(handle: &mut Handle, mode: u32) {
        give(&mut handle.uses_tf32, mode == TF32_MODE)
    }

    fn cublasSgemm_v2(
        handle: &Handle,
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
        let is_wrong = match setting::<String>("cublas").as_deref() {
            Some("refused") => return ARCH_MISMATCH,
            Some("crash") => std::process::abort(),
            Some("hang") => loop {
                std::thread::park();
            },
            Some("when_large") => m * n > LARGE,
            Some("when_transposed") => transpose_b != 0,
            _ => false,
        };
        let (alpha, beta, uses_tf32) = (*alpha, *beta, handle.uses_tf32);
        log(if uses_tf32 { "launch sgemm tf32" } else { "launch sgemm" });
        let status = on_stream(handle.stream, move |machine, gpu| {
            let mut a = load(machine, gpu, a, lda, [m, k], transpose_a != 0)?;
            let mut b = load(machine, gpu, b, ldb, [k, n], transpose_b != 0)?;
            if uses_tf32 {
                a.iter_mut().chain(&mut b).for_each(|value| *value = f32::from_bits(value.to_bits() & !0x1FFF));
            }
            require(ldc >= m, "a leading dimension is too small")?;
            for (j, factors) in (0..).zip(b.chunks(k as usize)) {
                let address = c + 4 * u64::from(ldc) * j;
                let mut sums = vec![0.0; m as usize];
                // It sums from the far end, so that nothing can come to rely on its order being our own kernel's.
                for (column, factor) in a.chunks(m as usize).zip(factors).rev() {
                    sums.iter_mut().zip(column).for_each(|(sum, value)| *sum += value * factor);
                }
                sums[0] += if is_wrong && j + 1 == n.into() { 1.0 } else { 0.0 };
                let old = if beta == 0.0 { vec![0.0; m as usize] } else { load(machine, gpu, address, m, [m, 1], false)? };
                let words: Vec<u32> = sums.iter().zip(old).map(|(sum, old)| (alpha * sum + beta * old).to_bits()).collect();
                machine.memory.write(gpu, address, &words)?;
            }
            Ok(())
        });
        if status == SUCCESS { SUCCESS } else { EXECUTION_FAILED }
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
