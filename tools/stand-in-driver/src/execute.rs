//! Runs a launch one block after another. Within a block, each warp in turn runs as far as the next barrier.
//!
//! In a cooperative launch, each block runs as far as the point where all blocks wait for each other. Then all go on.

use crate::fault::Fault;
use crate::instruction::{Register, WARP};
use crate::memory::{Actor, Memory, Region};
use crate::ptx::Kernel;
use crate::warp::{Stop, Warp};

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

#[derive(Clone)]
struct Block {
    number: u32,
    /// The registers of each warp.
    warps: Vec<Vec<Register>>,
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
        assert!((launch.threads as usize).is_multiple_of(WARP), "a block is not whole warps");
        let registers = registers.into_iter().map(|value| [value; WARP]).collect();
        Self {
            number: 0,
            warps: vec![registers; launch.threads as usize / WARP],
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
        for (warp, registers) in self.warps.iter_mut().enumerate() {
            // These are the special registers, in the order in which the parser numbers them.
            registers[0] = std::array::from_fn(|thread| (warp * WARP + thread) as u64);
            registers[1..4].copy_from_slice(&[number, launch.threads, launch.blocks].map(|value| [value.into(); WARP]));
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
                let position = block.position;
                match self.warp(block, 0, actor).run(&kernel.code, start, 1) {
                    Ok(([Stop::Barrier(next), ..], _)) if Some(next) == position => {}
                    Ok(_) => return fault("deadlock: a block still waits when all have arrived"),
                    Err((cause, _)) => return fault(cause),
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
            let place = |cause, thread| format!("{cause}, in thread {thread} of block {number} of {}", kernel.name);
            for warp in 0..block.warps.len() {
                let first = warp * WARP;
                let actor = Actor { launch_start, block_start, phase: *self.phase, thread: first as u64 };
                let ended = self.warp(block, warp, actor).run(&kernel.code, start, u32::MAX);
                let (stops, cost) = ended.map_err(|(cause, thread)| place(cause, first + thread))?;
                slowest = slowest.max(cost);
                for (thread, stop) in (first..).zip(stops) {
                    match stop {
                        Stop::Spinning(at) if thread == 0 && block.has_arrived => block.spinning_at = Some(at),
                        Stop::Spinning(_) => return Err(place("deadlock: a thread waits for nothing", thread)),
                        Stop::Barrier(_) | Stop::Ended => {
                            if *common_stop.get_or_insert(stop) != stop {
                                return Err(place("threads did not reach the same barrier", thread));
                            }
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

    /// One warp of a block. `actor` is its first thread.
    fn warp<'a>(&'a mut self, block: &'a mut Block, warp: usize, actor: Actor) -> Warp<'a> {
        Warp {
            gpu: self.gpu,
            memory: self.memory,
            product_error: self.product_error,
            registers: &mut block.warps[warp],
            shared: &mut block.shared,
            has_arrived: &mut block.has_arrived,
            actor,
        }
    }
}
