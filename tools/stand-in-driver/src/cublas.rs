//! The exported functions of cuBLAS.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments)]

use crate::calls::{SUCCESS, Status, export, on_stream, write_out};
use crate::fault::{Fault, require};
use crate::machine::Machine;
use crate::settings::{log, setting};

const ARCH_MISMATCH: Status = 8;
const EXECUTION_FAILED: Status = 13;
const TF32_MODE: u32 = 3;
/// With the fault `when_large`, a product of more elements than this is wrong.
const LARGE: u32 = 10_000;
/// TF32 keeps these bits of a float.
const TF32_BITS: u32 = !0x1FFF;

#[derive(Default)]
struct Handle {
    stream: usize,
    uses_tf32: bool,
}

export! {
    fn cublasGetProperty(property: u32, value: &mut i32) {
        write_out(value, [12, 4, 5][property as usize])
    }

    fn cublasCreate_v2(handle: &mut &mut Handle) {
        write_out(handle, Box::leak(Box::default()))
    }

    fn cublasDestroy_v2(_handle: usize) {
        SUCCESS
    }

    fn cublasSetStream_v2(handle: &mut Handle, stream: usize) {
        write_out(&mut handle.stream, stream)
    }

    fn cublasSetMathMode(handle: &mut Handle, mode: u32) {
        write_out(&mut handle.uses_tf32, mode == TF32_MODE)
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
        let product = Product {
            a: Operand { address: a, leading: lda, rows: m, columns: k, is_transposed: transpose_a != 0 },
            b: Operand { address: b, leading: ldb, rows: k, columns: n, is_transposed: transpose_b != 0 },
            c: Operand { address: c, leading: ldc, rows: m, columns: n, is_transposed: false },
            alpha: *alpha,
            beta: *beta,
            uses_tf32: handle.uses_tf32,
            is_wrong,
        };
        log(if product.uses_tf32 { "launch sgemm tf32" } else { "launch sgemm" });
        let status = on_stream(handle.stream, move |machine, gpu| product.run(machine, gpu));
        if status == SUCCESS { SUCCESS } else { EXECUTION_FAILED }
    }
}

/// A column-major matrix in a GPU's memory. `rows` and `columns` are those that it has after any transposition.
#[derive(Clone, Copy)]
struct Operand {
    address: u64,
    /// The distance from one stored column to the next.
    leading: u32,
    rows: u32,
    columns: u32,
    is_transposed: bool,
}

impl Operand {
    fn check_leading(self) -> Result<(), Fault> {
        let stored_rows = if self.is_transposed { self.columns } else { self.rows };
        require(self.leading >= stored_rows, "a leading dimension is too small")
    }

    /// Reads the values, column after column and with no gaps.
    fn read(self, machine: &mut Machine, gpu: usize) -> Result<Vec<f32>, Fault> {
        self.check_leading()?;
        let (region, start) = machine.memory.find(gpu, self.address)?;
        let mut values = Vec::with_capacity((self.rows * self.columns) as usize);
        for column in 0..self.columns {
            for row in 0..self.rows {
                let index = if self.is_transposed { column + row * self.leading } else { row + column * self.leading };
                values.push(f32::from_bits(region.read(start + 4 * u64::from(index), None)?));
            }
        }
        Ok(values)
    }
}

/// `c = alpha a b + beta c`
struct Product {
    a: Operand,
    b: Operand,
    c: Operand,
    alpha: f32,
    beta: f32,
    uses_tf32: bool,
    /// Whether to spoil one element of the last column.
    is_wrong: bool,
}

impl Product {
    fn run(self, machine: &mut Machine, gpu: usize) -> Result<(), Fault> {
        let mut a = self.a.read(machine, gpu)?;
        let mut b = self.b.read(machine, gpu)?;
        if self.uses_tf32 {
            for value in a.iter_mut().chain(&mut b) {
                *value = f32::from_bits(value.to_bits() & TF32_BITS);
            }
        }
        self.c.check_leading()?;
        let rows = self.c.rows as usize;
        for (column, factors) in b.chunks(self.b.rows as usize).enumerate() {
            let mut sums = vec![0.0; rows];
            // The sum starts from the far end, so that no code can rely on cuBLAS having the order of our own kernel.
            for (values, factor) in a.chunks(rows).zip(factors).rev() {
                for (sum, value) in sums.iter_mut().zip(values) {
                    *sum += value * factor;
                }
            }
            if self.is_wrong && column + 1 == self.c.columns as usize {
                sums[0] += 1.0;
            }

            let address = self.c.address + 4 * u64::from(self.c.leading) * column as u64;
            // With a beta of zero, the result may be memory that was never written.
            let old = if self.beta == 0.0 {
                vec![0.0; rows]
            } else {
                Operand { address, columns: 1, ..self.c }.read(machine, gpu)?
            };
            let new = sums.iter().zip(old).map(|(sum, old)| self.alpha * sum + self.beta * old);
            let words: Vec<u32> = new.map(f32::to_bits).collect();
            machine.memory.write(gpu, address, &words)?;
        }
        Ok(())
    }
}
