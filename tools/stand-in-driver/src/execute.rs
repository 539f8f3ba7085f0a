//! Runs a launch: block after block, and within a block each thread in turn as far as the next barrier.
//!
//! The blocks of a cooperative launch each run as far as the point where all of them meet, and then go on.

use crate::Fault;
use crate::memory::{Actor, Memory, Region};
use crate::ptx::{Instruction, Kernel, Operation, SHARED_BITS, float};

/// In the model of time, a load from global memory counts as this many instructions.
const LOAD_COST: u64 = 20;

#[derive(Clone)]
pub struct Launch {
    pub blocks: u32,
    pub threads: u32,
    pub shared_bytes: usize,
    pub parameters: Vec<Vec<u8>>,
    pub is_cooperative: bool,
}

/// What the busiest block of a launch did.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub barriers: u64,
    /// The instructions of the slowest thread, summed from barrier to barrier.
    pub cost: u64,
}

pub struct Processor<'a> {
    pub gpu: usize,
    pub memory: &'a mut Memory,
    /// The number of the last phase that ran.
    pub phase: &'a mut u64,
    /// 1 for a sound GPU.
    pub product_error: f64,
}

/// Why a thread stopped.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    /// With the instruction after it.
    Barrier(usize),
    /// It found the same volatile value twice, at this instruction.
    Spinning(usize),
    Ended,
}

#[derive(Clone)]
struct Block {
    number: u32,
    threads: Vec<Vec<u64>>,
    shared: Vec<Region>,
    /// Where its threads go on, unless they have ended.
    position: Option<usize>,
    /// Whether it has told the other blocks that it has come to their meeting.
    has_arrived: bool,
    /// Where its first thread waits for them.
    spinning_at: Option<usize>,
    effort: Effort,
}

impl Block {
    fn new(kernel: &Kernel, launch: &Launch) -> Self {
        let mut registers = kernel.registers.clone();
        for &(register, [parameter, offset, size]) in &kernel.parameter_reads {
            let bytes = &launch.parameters[parameter][offset..][..size];
            registers[register as usize] = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        }
        Self {
            number: 0,
            threads: vec![registers; launch.threads as usize],
            shared: kernel.shared.iter().map(|size| Region::new(size.unwrap_or(launch.shared_bytes))).collect(),
            position: None,
            has_arrived: false,
            spinning_at: None,
            effort: Effort::default(),
        }
    }

    fn start_as(&mut self, number: u32, launch: &Launch) {
        self.shared.iter_mut().for_each(Region::forget);
        for (thread, registers) in (0..).zip(&mut self.threads) {
            registers[..4].copy_from_slice(&[thread, number, launch.threads, launch.blocks].map(u64::from));
        }
        self.number = number;
        self.position = Some(0);
        self.effort = Effort::default();
    }
}

impl Effort {
    fn most(self, other: Self) -> Self {
        Self { barriers: self.barriers.max(other.barriers), cost: self.cost.max(other.cost) }
    }
}

impl Processor<'_> {
    pub fn run(&mut self, kernel: &Kernel, launch: &Launch) -> Result<Effort, Fault> {
        let mut block = Block::new(kernel, launch);
        if launch.is_cooperative {
            let mut blocks = vec![block; launch.blocks as usize];
            (0..).zip(&mut blocks).for_each(|(number, block)| block.start_as(number, launch));
            return self.run_together(kernel, &mut blocks);
        }
        let launch_start = *self.phase + 1;
        let mut effort = Effort::default();
        for number in 0..launch.blocks {
            block.start_as(number, launch);
            self.run_block(kernel, &mut block, launch_start)?;
            if block.has_arrived {
                return Err(format!("blocks wait for each other without a cooperative launch, in {}", kernel.name));
            }
            effort = effort.most(block.effort);
        }
        Ok(effort)
    }

    /// All that the blocks did before they last met is ordered before what they do next, as if it were another launch.
    fn run_together(&mut self, kernel: &Kernel, blocks: &mut [Block]) -> Result<Effort, Fault> {
        let fault = |cause: &str| Err(format!("{cause}, in {}", kernel.name));
        loop {
            let launch_start = *self.phase + 1;
            for block in blocks.iter_mut() {
                self.run_block(kernel, block, launch_start)?;
            }
            if blocks.iter().all(|block| !block.has_arrived) {
                return Ok(blocks.iter().fold(Effort::default(), |most, block| most.most(block.effort)));
            }
            if blocks.iter().any(|block| !block.has_arrived) {
                return fault("deadlock: a block ended while others wait for it");
            }
            if blocks.iter().rev().skip(1).any(|block| block.spinning_at.is_none()) {
                return fault("race: a block went on before all had arrived");
            }
            for block in blocks.iter_mut() {
                block.has_arrived = false;
                let Some(start) = block.spinning_at.take() else { continue };
                let actor = Actor { launch_start, block_start: launch_start, phase: *self.phase, thread: 0 };
                match self.run_thread(&kernel.code, start, block, &actor) {
                    Ok((Stop::Barrier(next), _)) if Some(next) == block.position => {}
                    Ok(_) => return fault("deadlock: a block still waits when all have arrived"),
                    Err(cause) => return fault(cause),
                }
            }
        }
    }

    /// Runs a block to its end, or until it has arrived at a meeting of all blocks.
    fn run_block(&mut self, kernel: &Kernel, block: &mut Block, launch_start: u64) -> Result<(), Fault> {
        let (number, block_start) = (block.number, *self.phase + 1);
        while let Some(start) = block.position.filter(|_| !block.has_arrived) {
            *self.phase += 1;
            let (mut common, mut slowest) = (None, 0);
            for thread in 0..block.threads.len() as u64 {
                let actor = Actor { launch_start, block_start, phase: *self.phase, thread };
                let place = |cause| format!("{cause}, in thread {thread} of block {number} of {}", kernel.name);
                let (stop, cost) = self.run_thread(&kernel.code, start, block, &actor).map_err(place)?;
                slowest = slowest.max(cost);
                match stop {
                    Stop::Spinning(at) if thread == 0 && block.has_arrived => block.spinning_at = Some(at),
                    Stop::Spinning(_) => return Err(place("deadlock: a thread waits for nothing")),
                    _ if *common.get_or_insert(stop) != stop => {
                        return Err(place("threads did not reach the same barrier"));
                    }
                    _ => {}
                }
            }
            block.position = if let Some(Stop::Barrier(next)) = common { Some(next) } else { None };
            block.effort.barriers += u64::from(block.position.is_some());
            block.effort.cost += slowest;
        }
        Ok(())
    }

    /// Returns why the thread stopped, and the cost of what it did.
    fn run_thread(
        &mut self,
        code: &[Instruction],
        mut next: usize,
        block: &mut Block,
        actor: &Actor,
    ) -> Result<(Stop, u64), &'static str> {
        let Block { threads, shared, has_arrived, .. } = block;
        let registers = &mut threads[actor.thread as usize][..];
        let mut cost = 0;
        let (mut is_fenced, mut has_polled) = (false, false);
        loop {
            let Instruction { operation, operands: [first, a, b, c], guard } = code[next];
            next += 1;
            cost += 1;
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
                    cost += if is_shared { 0 } else { LOAD_COST };
                }
                Operation::Store { shared: is_shared } => {
                    let (region, offset) = self.find(is_shared, a.wrapping_add(b), shared)?;
                    region.write(offset, registers[first] as u32, Some(actor))?;
                }
                Operation::RequireAligned if !a.wrapping_add(b).is_multiple_of(c) => return Err("a misaligned vector"),
                Operation::RequireAligned => {}
                Operation::Fence => is_fenced = true,
                Operation::AtomicAdd if !is_fenced => return Err("race: a block arrived without a fence"),
                Operation::AtomicAdd => {
                    let (region, offset) = self.memory.find(self.gpu, a)?;
                    let before = region.read(offset, None)?;
                    region.write(offset, before.wrapping_add(b as u32), None)?;
                    registers[first] = before.into();
                    *has_arrived = true;
                }
                Operation::Poll if has_polled => return Ok((Stop::Spinning(next - 1), cost)),
                Operation::Poll => {
                    let (region, offset) = self.memory.find(self.gpu, a)?;
                    registers[first] = region.read(offset, None)?.into();
                    (is_fenced, has_polled) = (false, true);
                }
                Operation::Branch => next = registers[first] as usize,
                Operation::Barrier if has_polled && !is_fenced => return Err("race: a block went on without a fence"),
                Operation::Barrier => return Ok((Stop::Barrier(next), cost)),
                Operation::Return => return Ok((Stop::Ended, cost)),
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
