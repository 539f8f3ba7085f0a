//! Runs the threads of a warp up to their next barrier.
//!
//! Threads that are at the same instruction take it together, which is what makes the interpreter fast enough. Where
//! they have parted, those at the earliest instruction go first, so that they meet again. The kernels gain nothing
//! from this: two threads of one warp race just as any others do.

use crate::instruction::{Instruction, Operation, Register, WARP, float};
use crate::memory::{Actor, Memory, Region};
use crate::ptx::SHARED_BITS;

/// In the model of time, a load from global memory counts as this many instructions.
const LOAD_COST: u64 = 20;

/// A set of a warp's threads, with a bit for each.
type Threads = u32;
/// What went wrong, and in which of the warp's threads.
type ThreadFault = (&'static str, usize);

/// Why a thread stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// It reached a barrier, and goes on at this instruction.
    Barrier(usize),
    /// It is polling a volatile value in a loop, at this instruction.
    Spinning(usize),
    Ended,
}

pub struct Warp<'a> {
    pub gpu: usize,
    pub memory: &'a mut Memory,
    pub product_error: f64,
    pub registers: &'a mut [Register],
    pub shared: &'a mut [Region],
    /// Whether the block has told the other blocks that it is waiting for them.
    pub has_arrived: &'a mut bool,
    /// The warp's first thread.
    pub actor: Actor,
}

/// Where each thread of a warp stands.
struct Progress {
    /// The threads that wait for their turn, by the instruction at which they go on.
    waiting: Vec<(usize, Threads)>,
    stops: [Stop; WARP],
    fenced: Threads,
    polled: Threads,
}

impl Progress {
    /// Keeps `waiting` sorted, with the earliest instruction last.
    fn wait(&mut self, next: usize, threads: Threads) {
        match self.waiting.binary_search_by(|(other, _)| next.cmp(other)) {
            Ok(index) => self.waiting[index].1 |= threads,
            Err(index) if threads != 0 => self.waiting.insert(index, (next, threads)),
            Err(_) => {}
        }
    }

    fn stop(&mut self, threads: Threads, stop: Stop) {
        members(threads).for_each(|thread| self.stops[thread] = stop);
    }
}

fn members(mut threads: Threads) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (threads != 0).then(|| threads.trailing_zeros() as usize);
        threads &= threads.wrapping_sub(1);
        first
    })
}

/// Fails in the first of these threads, if there are any.
fn forbid(threads: Threads, cause: &'static str) -> Result<(), ThreadFault> {
    members(threads).next().map_or(Ok(()), |thread| Err((cause, thread)))
}

impl Warp<'_> {
    /// Runs some threads from the instruction `start`. Returns why each stopped, and the cost of what the busiest did.
    pub fn run(
        mut self,
        code: &[Instruction],
        start: usize,
        threads: Threads,
    ) -> Result<([Stop; WARP], u64), ThreadFault> {
        let mut progress =
            Progress { waiting: vec![(start, threads)], stops: [Stop::Ended; WARP], fenced: 0, polled: 0 };
        let mut costs = [0; WARP];
        while let Some((next, threads)) = progress.waiting.pop() {
            let cost = self.run_together(code, next, threads, &mut progress)?;
            members(threads).for_each(|thread| costs[thread] += cost);
        }
        Ok((progress.stops, costs.into_iter().max().unwrap_or(0)))
    }

    /// Runs threads until they stop, part, or catch up with others. Returns the cost.
    fn run_together(
        &mut self,
        code: &[Instruction],
        mut next: usize,
        together: Threads,
        progress: &mut Progress,
    ) -> Result<u64, ThreadFault> {
        let others = progress.waiting.last().map_or(usize::MAX, |&(next, _)| next);
        let mut cost = 0;
        while next < others {
            let Instruction { operation, operands, guard } = code[next];
            let [first, a, b, c] = operands.map(|operand| operand as usize);
            next += 1;
            cost += 1;
            let mut threads = together;
            if let Some(guard) = guard {
                let predicates = self.registers[guard.register as usize].iter().rev();
                let set = predicates.fold(0, |set, &predicate| set << 1 | Threads::from(predicate != 0));
                threads &= if guard.runs_if { set } else { !set };
                if threads == 0 {
                    continue;
                }
            }
            // These threads do not go on with the next instruction.
            let mut leaving = 0;
            match operation {
                Operation::Compute(function) => {
                    self.set(first, threads, function(&self.registers[a], &self.registers[b], &self.registers[c]));
                }
                Operation::MultiplyAdd => {
                    let [a, b, c] = [a, b, c].map(|operand| &self.registers[operand]);
                    let sums = std::array::from_fn(|thread| {
                        let [a, b, c] = [a, b, c].map(|operand| f64::from(float(operand[thread])));
                        ((a * b * self.product_error + c) as f32).to_bits().into()
                    });
                    self.set(first, threads, sums);
                }
                Operation::Load { shared, signed } => {
                    self.access(shared, [first, a, b], threads, |region, offset, actor, value| {
                        let word = region.read(offset, Some(actor))?;
                        *value = if signed { i64::from(word as i32) as u64 } else { word.into() };
                        Ok(())
                    })?;
                    cost += if shared { 0 } else { LOAD_COST };
                }
                Operation::Store { shared } => {
                    self.access(shared, [first, a, b], threads, |region, offset, actor, value| {
                        region.write(offset, *value as u32, Some(actor))
                    })?;
                }
                Operation::RequireAligned => {
                    let [a, b, size] = [a, b, c].map(|operand| &self.registers[operand]);
                    let is_misaligned = |&thread: &usize| a[thread].wrapping_add(b[thread]) & (size[thread] - 1) != 0;
                    if let Some(thread) = members(threads).find(is_misaligned) {
                        return Err(("a misaligned vector", thread));
                    }
                }
                Operation::Fence => progress.fenced |= threads,
                Operation::AtomicAdd => {
                    forbid(threads & !progress.fenced, "race: a block arrived without a fence")?;
                    self.access_in_order([first, a], threads, Some(b))?;
                    *self.has_arrived = true;
                }
                Operation::Poll => {
                    leaving = threads & progress.polled;
                    progress.stop(leaving, Stop::Spinning(next - 1));
                    self.access_in_order([first, a], threads & !leaving, None)?;
                    progress.fenced &= !threads;
                    progress.polled |= threads;
                }
                Operation::Branch if threads == together => next = self.registers[first][0] as usize,
                Operation::Branch => {
                    leaving = threads;
                    progress.wait(self.registers[first][0] as usize, threads);
                }
                Operation::Barrier => {
                    forbid(threads & progress.polled & !progress.fenced, "race: a block went on without a fence")?;
                    leaving = threads;
                    progress.stop(threads, Stop::Barrier(next));
                }
                Operation::Return => leaving = threads,
            }
            if leaving != 0 {
                progress.wait(next, together & !leaving);
                return Ok(cost);
            }
        }
        progress.wait(next, together);
        Ok(cost)
    }

    #[inline(always)]
    fn set(&mut self, register: usize, threads: Threads, values: Register) {
        let register = &mut self.registers[register];
        if threads == Threads::MAX {
            *register = values;
        } else {
            members(threads).for_each(|thread| register[thread] = values[thread]);
        }
    }

    /// Has each thread load or store the register `value`, at the sum of the registers `base` and `offset`.
    #[inline(always)]
    fn access(
        &mut self,
        is_shared: bool,
        [value, base, offset]: [usize; 3],
        threads: Threads,
        access: impl Fn(&mut Region, u64, &Actor, &mut u64) -> Result<(), &'static str>,
    ) -> Result<(), ThreadFault> {
        for thread in members(threads) {
            let address = self.registers[base][thread].wrapping_add(self.registers[offset][thread]);
            let place = if is_shared {
                let variable = ((address as u32 >> SHARED_BITS) as usize).wrapping_sub(1);
                let region = self.shared.get_mut(variable).ok_or("out of bounds: no shared variable");
                region.map(|region| (region, address % (1 << SHARED_BITS)))
            } else {
                self.memory.find(self.gpu, address)
            };
            let actor = Actor { thread: self.actor.thread + thread as u64, ..self.actor };
            let value = &mut self.registers[value][thread];
            place
                .and_then(|(region, offset)| access(region, offset, &actor, value))
                .map_err(|cause| (cause, thread))?;
        }
        Ok(())
    }

    /// Has each thread read a word into the register `value`, and perhaps add a register to it. This never races.
    fn access_in_order(
        &mut self,
        [value, address]: [usize; 2],
        threads: Threads,
        added: Option<usize>,
    ) -> Result<(), ThreadFault> {
        for thread in members(threads) {
            let in_thread = |cause| (cause, thread);
            let (region, offset) = self.memory.find(self.gpu, self.registers[address][thread]).map_err(in_thread)?;
            let before = region.read(offset, None).map_err(in_thread)?;
            if let Some(added) = added {
                region
                    .write(offset, before.wrapping_add(self.registers[added][thread] as u32), None)
                    .map_err(in_thread)?;
            }
            self.registers[value][thread] = before.into();
        }
        Ok(())
    }
}
