//! Runs a launch: block after block, and within a block each thread in turn as far as the next barrier.

use crate::Fault;
use crate::memory::{Actor, Memory, Region};
use crate::ptx::{Instruction, Kernel, Operation, SHARED_BITS, float};

pub struct Launch {
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: usize,
    pub parameters: Vec<Vec<u8>>,
}

pub struct Processor<'a> {
    pub gpu: usize,
    pub memory: &'a mut Memory,
    /// The number of the last phase that ran.
    pub phase: &'a mut u64,
    /// 1 for a sound GPU.
    pub product_error: f64,
}

impl Processor<'_> {
    pub fn run(&mut self, kernel: &Kernel, launch: &Launch) -> Result<(), Fault> {
        let mut registers = kernel.registers.clone();
        for &(register, [parameter, offset, size]) in &kernel.parameter_reads {
            let bytes = &launch.parameters[parameter][offset..][..size];
            registers[register as usize] = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        }
        let mut threads = vec![registers; launch.threads as usize];
        let mut shared: Vec<Region> =
            kernel.shared.iter().map(|size| Region::new(size.unwrap_or(launch.shared_bytes))).collect();
        let launch_start = *self.phase + 1;
        for block in 0..launch.blocks {
            shared.iter_mut().for_each(Region::forget);
            for (thread, registers) in (0..).zip(&mut threads) {
                registers[..4].copy_from_slice(&[thread, block, launch.threads, launch.blocks].map(u64::from));
            }
            let (block_start, mut position) = (*self.phase + 1, Some(0));
            while let Some(start) = position {
                *self.phase += 1;
                for (thread, registers) in (0..).zip(&mut threads) {
                    let actor = Actor { launch_start, block_start, phase: *self.phase, thread };
                    let place = |cause| format!("{cause}, in thread {thread} of block {block} of {}", kernel.name);
                    let stop = self.run_thread(&kernel.code, start, registers, &mut shared, &actor).map_err(place)?;
                    if thread > 0 && stop != position {
                        return Err(place("threads did not reach the same barrier"));
                    }
                    position = stop;
                }
            }
        }
        Ok(())
    }

    /// Returns where to go on after a barrier, or nothing if the thread has ended.
    fn run_thread(
        &mut self,
        code: &[Instruction],
        mut next: usize,
        registers: &mut [u64],
        shared: &mut [Region],
        actor: &Actor,
    ) -> Result<Option<usize>, &'static str> {
        loop {
            let Instruction { operation, operands: [first, a, b, c], guard } = code[next];
            next += 1;
            if guard.is_some_and(|(register, wanted)| (registers[register as usize] != 0) != wanted) {
                continue;
            }
            let (first, a, b, c) =
                (first as usize, registers[a as usize], registers[b as usize], registers[c as usize]);
            match operation {
                Operation::Compute(function) => registers[first] = function(a, b, c),
                Operation::MultiplyAdd => {
                    let sum = f64::from(float(a)) * f64::from(float(b)) * self.product_error + f64::from(float(c));
                    registers[first] = (sum as f32).to_bits().into();
                }
                Operation::Load { shared: is_shared, signed } => {
                    let (region, offset) = self.find(is_shared, a.wrapping_add(b), shared)?;
                    let value = region.read(offset, Some(actor))?;
                    registers[first] = if signed { i64::from(value as i32) as u64 } else { value.into() };
                }
                Operation::Store { shared: is_shared } => {
                    let (region, offset) = self.find(is_shared, a.wrapping_add(b), shared)?;
                    region.write(offset, registers[first] as u32, Some(actor))?;
                }
                Operation::Branch => next = registers[first] as usize,
                Operation::Barrier => return Ok(Some(next)),
                Operation::Return => return Ok(None),
            }
        }
    }

    #[inline(always)]
    fn find<'a>(
        &'a mut self,
        is_shared: bool,
        address: u64,
        shared: &'a mut [Region],
    ) -> Result<(&'a mut Region, u64), &'static str> {
        if !is_shared {
            return self.memory.find(self.gpu, address);
        }
        let variable = ((address as u32 >> SHARED_BITS) as usize).wrapping_sub(1);
        Ok((shared.get_mut(variable).ok_or("out of bounds: no shared variable")?, address % (1 << SHARED_BITS)))
    }
}
