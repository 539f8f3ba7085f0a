//! Memory that remembers who last touched each word.

use crate::Fault;

const THREAD_BITS: u32 = 10;
/// The stamp of a copy or of cuBLAS, which is older than any launch.
const HOST: u64 = 1;

/// Who is running. A phase is the stretch of one block between two barriers, and phases are numbered as they run.
#[derive(Clone, Copy)]
pub struct Actor {
    pub launch_start: u64,
    pub block_start: u64,
    pub phase: u64,
    pub thread: u64,
}

impl Actor {
    fn stamp(&self) -> u64 {
        self.phase << THREAD_BITS | self.thread
    }

    /// Whether nothing orders an earlier access before this one: it came from another block, or another thread's same
    /// phase.
    #[inline(always)]
    fn races_with(&self, stamp: u64) -> bool {
        let phase = stamp >> THREAD_BITS;
        phase >= self.launch_start && (phase < self.block_start || phase == self.phase && stamp != self.stamp())
    }
}

#[derive(Clone, Copy, Default)]
struct Word {
    value: u32,
    /// 0 until it is written.
    writer: u64,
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

    pub fn forget(&mut self) {
        self.words.fill(Word::default());
    }

    #[inline(always)]
    fn word(&mut self, offset: u64) -> Result<&mut Word, &'static str> {
        self.words.get_mut(offset as usize / 4).filter(|_| offset.is_multiple_of(4)).ok_or("out of bounds")
    }

    /// `actor` is absent for the host.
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
        (word.value, word.writer) = (value, actor.map_or(HOST, Actor::stamp));
        Ok(())
    }
}

/// The memory of all GPUs. An address is an allocation's number, from 1, above a 40-bit offset.
#[derive(Default)]
pub struct Memory {
    allocations: Vec<Option<(usize, Region)>>,
}

const OFFSET_BITS: u32 = 40;

impl Memory {
    pub fn used(&self, gpu: usize) -> usize {
        self.allocations.iter().flatten().filter(|(owner, _)| *owner == gpu).map(|(_, region)| region.bytes()).sum()
    }

    pub fn allocate(&mut self, gpu: usize, bytes: usize) -> u64 {
        self.allocations.push(Some((gpu, Region::new(bytes))));
        (self.allocations.len() as u64) << OFFSET_BITS
    }

    pub fn free(&mut self, gpu: usize, address: u64) -> Result<(), Fault> {
        self.find(gpu, address)?;
        self.allocations[(address >> OFFSET_BITS) as usize - 1] = None;
        Ok(())
    }

    #[inline(always)]
    pub fn find(&mut self, gpu: usize, address: u64) -> Result<(&mut Region, u64), &'static str> {
        match self.allocations.get_mut(((address >> OFFSET_BITS) as usize).wrapping_sub(1)) {
            Some(Some((owner, region))) if *owner == gpu => Ok((region, address % (1 << OFFSET_BITS))),
            Some(Some(_)) => Err("out of bounds: memory of another GPU"),
            _ => Err("out of bounds: no allocation"),
        }
    }

    pub fn read(&mut self, gpu: usize, address: u64, count: usize) -> Result<Vec<u32>, Fault> {
        let (region, offset) = self.find(gpu, address)?;
        Ok((0..count as u64).map(|index| region.read(offset + 4 * index, None)).collect::<Result<_, _>>()?)
    }

    pub fn write(&mut self, gpu: usize, address: u64, values: &[u32]) -> Result<(), Fault> {
        let (region, offset) = self.find(gpu, address)?;
        Ok((0..).zip(values).try_for_each(|(index, &value)| region.write(offset + 4 * index, value, None))?)
    }
}
