//! Memory that remembers which thread last read and wrote each word, in order to find races.

use crate::fault::Fault;

/// A stamp records an access. It is the number of a phase, above this many bits for the number of a thread.
const THREAD_BITS: u32 = 10;
/// The number of no thread, with which a write by any thread races.
const SEVERAL_THREADS: u64 = (1 << THREAD_BITS) - 1;
/// The stamp of a copy or of cuBLAS, which counts as older than any launch.
const HOST: u64 = 1;

/// The thread that is running.
///
/// A phase is what one block does between two barriers. Phases are numbered in the order in which they run.
#[derive(Clone, Copy)]
pub struct Actor {
    /// The first phase of this launch.
    pub launch_start: u64,
    /// The first phase of this block.
    pub block_start: u64,
    pub phase: u64,
    pub thread: u64,
}

impl Actor {
    fn stamp(&self) -> u64 {
        self.phase << THREAD_BITS | self.thread
    }

    /// Whether nothing orders an earlier access before this one. That is so if it came from another block of this
    /// launch, or from another thread in this phase.
    #[inline(always)]
    fn races_with(&self, stamp: u64) -> bool {
        let phase = stamp >> THREAD_BITS;
        if phase < self.launch_start {
            return false;
        }
        let is_other_block = phase < self.block_start;
        is_other_block || (phase == self.phase && stamp != self.stamp())
    }
}

#[derive(Clone, Copy, Default)]
struct Word {
    value: u32,
    /// The stamp of the last write, which is 0 until the word is written.
    writer: u64,
    /// The stamp of a read that a later write could race with.
    reader: u64,
}

/// One allocation, or one shared variable.
#[derive(Clone)]
pub struct Region {
    words: Vec<Word>,
    /// How many words kernels have read from it.
    pub loads: u64,
}

impl Region {
    pub fn new(bytes: usize) -> Self {
        Self { words: vec![Word::default(); bytes / 4], loads: 0 }
    }

    pub fn bytes(&self) -> usize {
        4 * self.words.len()
    }

    /// Makes every word uninitialised again.
    pub fn forget(&mut self) {
        self.words.fill(Word::default());
    }

    #[inline(always)]
    fn word(&mut self, offset: u64) -> Result<&mut Word, &'static str> {
        if !offset.is_multiple_of(4) {
            return Err("out of bounds");
        }
        self.words.get_mut(offset as usize / 4).ok_or("out of bounds")
    }

    /// Reads one word. `actor` is `None` for the host.
    #[inline(always)]
    pub fn read(&mut self, offset: u64, actor: Option<&Actor>) -> Result<u32, &'static str> {
        self.loads += u64::from(actor.is_some());
        let word = self.word(offset)?;
        if word.writer == 0 {
            return Err("uninitialised read");
        }
        if let Some(actor) = actor {
            if actor.races_with(word.writer) {
                return Err("race: read after another thread's write");
            }
            if !actor.races_with(word.reader) {
                word.reader = actor.stamp();
            } else if word.reader >> THREAD_BITS == actor.phase {
                word.reader |= SEVERAL_THREADS;
            }
        }
        Ok(word.value)
    }

    #[inline(always)]
    pub fn write(&mut self, offset: u64, value: u32, actor: Option<&Actor>) -> Result<(), &'static str> {
        let word = self.word(offset)?;
        if actor.is_some_and(|actor| actor.races_with(word.writer) || actor.races_with(word.reader)) {
            return Err("race: write after another thread's access");
        }
        word.value = value;
        word.writer = actor.map_or(HOST, Actor::stamp);
        Ok(())
    }
}

/// An address is an allocation's number, counted from 1, above an offset of this many bits.
const OFFSET_BITS: u32 = 40;

struct Allocation {
    gpu: usize,
    region: Region,
}

/// The memory of all GPUs.
#[derive(Default)]
pub struct Memory {
    /// An allocation that has been freed is `None`, so that its address is never valid again.
    allocations: Vec<Option<Allocation>>,
}

impl Memory {
    /// The bytes that are allocated on one GPU.
    pub fn used(&self, gpu: usize) -> usize {
        let own = self.allocations.iter().flatten().filter(|allocation| allocation.gpu == gpu);
        own.map(|allocation| allocation.region.bytes()).sum()
    }

    pub fn allocate(&mut self, gpu: usize, bytes: usize) -> u64 {
        self.allocations.push(Some(Allocation { gpu, region: Region::new(bytes) }));
        (self.allocations.len() as u64) << OFFSET_BITS
    }

    pub fn free(&mut self, gpu: usize, address: u64) -> Result<(), Fault> {
        self.find(gpu, address)?;
        self.allocations[(address >> OFFSET_BITS) as usize - 1] = None;
        Ok(())
    }

    /// The region that an address points into, and the offset there.
    #[inline(always)]
    pub fn find(&mut self, gpu: usize, address: u64) -> Result<(&mut Region, u64), &'static str> {
        let index = ((address >> OFFSET_BITS) as usize).wrapping_sub(1);
        match self.allocations.get_mut(index) {
            Some(Some(allocation)) if allocation.gpu == gpu => {
                Ok((&mut allocation.region, address % (1 << OFFSET_BITS)))
            }
            Some(Some(_)) => Err("out of bounds: memory of another GPU"),
            _ => Err("out of bounds: no allocation"),
        }
    }

    pub fn read(&mut self, gpu: usize, address: u64, count: usize) -> Result<Vec<u32>, Fault> {
        let (region, offset) = self.find(gpu, address)?;
        let mut values = Vec::with_capacity(count);
        for index in 0..count as u64 {
            values.push(region.read(offset + 4 * index, None)?);
        }
        Ok(values)
    }

    pub fn write(&mut self, gpu: usize, address: u64, values: &[u32]) -> Result<(), Fault> {
        let (region, offset) = self.find(gpu, address)?;
        for (index, &value) in (0..).zip(values) {
            region.write(offset + 4 * index, value, None)?;
        }
        Ok(())
    }
}
