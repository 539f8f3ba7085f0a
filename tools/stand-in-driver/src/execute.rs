//! Runs a launch one block after another. Within a block, each thread in turn runs as far as the next barrier.
//!
//! In a cooperative launch, each block runs as far as the point where all blocks wait for each other. Then all go on.

use crate::fault::Fault;
use crate::instruction::{Instruction, Operation, float};
use crate::memory::{Actor, Memory, Region};
use crate::ptx::{Kernel, SHARED_BITS};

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

/// How much work a block did. For a whole launch, it is the work of the busiest block.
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
    /// Every fused product is multiplied by this, which is 1 on a GPU that works.
    pub product_error: f64,
}

/// Why a thread stopped.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    /// It reached a barrier, and goes on at this instruction.
    Barrier(usize),
    /// It is polling a volatile value in a loop, at this instruction.
    Spinning(usize),
    Ended,
}

#[derive(Clone)]
struct Block {
    number: u32,
    /// The registers of each thread.
    threads: Vec<Vec<u64>>,
    shared: Vec<Region>,
    /// The instruction at which its threads go on, unless they have ended.
    position: Option<usize>,
    /// Whether it has told the other blocks that it is waiting for them.
    has_arrived: bool,
    /// The instruction at which its first thread waits for them.
    spinning_at: Option<usize>,
    effort: Effort,
}

impl Block {
    fn new(kernel: &Kernel, launch: &Launch) -> Self {
        let mut registers = kernel.registers.clone();
        for read in &kernel.parameter_reads {
            let mut bytes = [0; 8];
            bytes[..read.size].copy_from_slice(&launch.parameters[read.parameter][read.offset..][..read.size]);
            registers[read.register as usize] = u64::from_le_bytes(bytes);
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

    /// Prepares to run as the block with this number.
    fn start_as(&mut self, number: u32, launch: &Launch) {
        for variable in &mut self.shared {
            variable.forget();
        }
        for (thread, registers) in (0..).zip(&mut self.threads) {
            // These are the special registers, in the order in which the parser numbers them.
            registers[..4].copy_from_slice(&[thread, number, launch.threads, launch.blocks].map(u64::from));
        }
        self.number = number;
        self.position = Some(0);
        self.effort = Effort::default();
    }
}

impl Effort {
    fn max(self, other: Self) -> Self {
        Self { barriers: self.barriers.max(other.barriers), cost: self.cost.max(other.cost) }
    }
}

impl Processor<'_> {
    pub fn run(&mut self, kernel: &Kernel, launch: &Launch) -> Result<Effort, Fault> {
        let mut block = Block::new(kernel, launch);
        if launch.is_cooperative {
            let mut blocks = vec![block; launch.blocks as usize];
            for (number, block) in (0..).zip(&mut blocks) {
                block.start_as(number, launch);
            }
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
            effort = effort.max(block.effort);
        }
        Ok(effort)
    }

    /// Runs the blocks of a cooperative launch. Each time that they have all waited for each other, what follows counts
    /// as a new launch, and so cannot race with anything before it.
    fn run_together(&mut self, kernel: &Kernel, blocks: &mut [Block]) -> Result<Effort, Fault> {
        let fault = |cause: &str| Err(format!("{cause}, in {}", kernel.name));
        loop {
            let launch_start = *self.phase + 1;
            for block in blocks.iter_mut() {
                self.run_block(kernel, block, launch_start)?;
            }
            if blocks.iter().all(|block| !block.has_arrived) {
                return Ok(blocks.iter().map(|block| block.effort).fold(Effort::default(), Effort::max));
            }
            if blocks.iter().any(|block| !block.has_arrived) {
                return fault("deadlock: a block ended while others wait for it");
            }
            // Only the last block to arrive may find that it need not wait.
            if blocks[..blocks.len() - 1].iter().any(|block| block.spinning_at.is_none()) {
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

    /// Runs a block to its end, or until it waits for the other blocks.
    fn run_block(&mut self, kernel: &Kernel, block: &mut Block, launch_start: u64) -> Result<(), Fault> {
        let number = block.number;
        let block_start = *self.phase + 1;
        while !block.has_arrived
            && let Some(start) = block.position
        {
            *self.phase += 1;
            // All threads must stop in the same way as the first one did.
            let mut common_stop = None;
            let mut slowest = 0;
            for thread in 0..block.threads.len() as u64 {
                let actor = Actor { launch_start, block_start, phase: *self.phase, thread };
                let place = |cause| format!("{cause}, in thread {thread} of block {number} of {}", kernel.name);
                let (stop, cost) = self.run_thread(&kernel.code, start, block, &actor).map_err(place)?;
                slowest = slowest.max(cost);
                match stop {
                    Stop::Spinning(at) if thread == 0 && block.has_arrived => block.spinning_at = Some(at),
                    Stop::Spinning(_) => return Err(place("deadlock: a thread waits for nothing")),
                    Stop::Barrier(_) | Stop::Ended => {
                        if *common_stop.get_or_insert(stop) != stop {
                            return Err(place("threads did not reach the same barrier"));
                        }
                    }
                }
            }
            if let Some(Stop::Barrier(next)) = common_stop {
                block.position = Some(next);
                block.effort.barriers += 1;
            } else {
                block.position = None;
            }
            block.effort.cost += slowest;
        }
        Ok(())
    }

    /// Runs one thread from the instruction `next`. Returns why the thread stopped, and the cost of what it did.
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
        let mut is_fenced = false;
        let mut has_polled = false;
        loop {
            let Instruction { operation, operands: [first, a, b, c], guard } = code[next];
            next += 1;
            cost += 1;
            if guard.is_some_and(|guard| (registers[guard.register as usize] != 0) != guard.runs_if) {
                continue;
            }
            let first = first as usize;
            let a = registers[a as usize];
            let b = registers[b as usize];
            let c = registers[c as usize];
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
                    is_fenced = false;
                    has_polled = true;
                }
                Operation::Branch => next = registers[first] as usize,
                Operation::Barrier if has_polled && !is_fenced => return Err("race: a block went on without a fence"),
                Operation::Barrier => return Ok((Stop::Barrier(next), cost)),
                Operation::Return => return Ok((Stop::Ended, cost)),
            }
        }
    }

    /// The region that an address points into, and the offset there.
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
        let region = shared.get_mut(variable).ok_or("out of bounds: no shared variable")?;
        Ok((region, address % (1 << SHARED_BITS)))
    }
}
