//! Launches kernels and uploads their inputs without waiting for the GPU.
#![allow(unsafe_code)]

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::{CStr, c_void};
use std::sync::Arc;

use cudarc::driver::sys::CUfunc_st;
use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::Layout;

use crate::driver::{Address, Context, Event, Handle, Mirror, Stream, Word};

/// For kernels that have a thread for each element.
const BLOCK: usize = 256;
const SMALLEST_MIRROR: usize = 1 << 12;
/// Uploads start at multiples of this many words.
const ALIGNMENT: usize = 4;
/// More than any kernel has, and more words than any of its parameters.
const MAX_ARGUMENTS: usize = 12;
const MAX_WORDS: usize = 20;

/// The bytes of a kernel's parameter. Our structures have no gaps: the fields before an address fill whole eights of
/// bytes.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub(crate) struct Argument {
    words: [u32; MAX_WORDS],
    length: usize,
}

impl Argument {
    /// A structure with these fields.
    pub fn of(fields: &[Self]) -> Self {
        fields.iter().fold(Self::default(), |whole, field| whole.with(&field.words[..field.length]))
    }

    fn with(mut self, words: &[u32]) -> Self {
        self.words[self.length..][..words.len()].copy_from_slice(words);
        Self { length: self.length + words.len(), ..self }
    }
}

impl From<usize> for Argument {
    fn from(value: usize) -> Self {
        Self::default().with(&[value as u32])
    }
}

impl From<bool> for Argument {
    fn from(value: bool) -> Self {
        usize::from(value).into()
    }
}

impl From<f32> for Argument {
    fn from(value: f32) -> Self {
        Self::default().with(&[value.to_bits()])
    }
}

impl From<Address> for Argument {
    fn from(Address(address): Address) -> Self {
        Self::default().with(&[address as u32, (address >> 32) as u32])
    }
}

/// The arguments of a kernel, or the fields of a structure.
macro_rules! arguments {
    ($($value:expr),* $(,)?) => { &[$($crate::queue::Argument::from($value)),*] };
}
pub(crate) use arguments;

/// Blocks, threads in each, and bytes of shared memory beyond what the kernel declares.
pub(crate) struct Grid(pub usize, pub usize, pub usize);

impl Grid {
    /// A thread for each of `count` elements.
    pub fn each(count: usize) -> Self {
        Self(count.div_ceil(BLOCK), BLOCK, 0)
    }
}

/// Uploads have a stream of their own, so a later batch is copied while an earlier one is computed. Each gets memory
/// that nothing else uses until the next [`wait`](Self::wait).
pub(crate) struct Queue {
    pub compute: Stream,
    uploads: Stream,
    /// For ordering one stream after another.
    pub signal: Event,
    kernels: HashMap<&'static CStr, Handle<CUfunc_st>>,
    /// Each with the number of its words that are in use.
    mirrors: Vec<(Mirror, usize)>,
    /// The column offsets that the current pass has uploaded.
    layouts: Vec<(Vec<u32>, Address)>,
    /// Around the work that has been queued since the last wait, if `is_busy`.
    span: [Event; 2],
    is_busy: bool,
    pub busy_seconds: f64,
}

impl Queue {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            compute: Stream::new(context)?,
            uploads: Stream::new(context)?,
            signal: Event::new(context)?,
            kernels: HashMap::new(),
            mirrors: Vec::new(),
            layouts: Vec::new(),
            span: [Event::new(context)?, Event::new(context)?],
            is_busy: false,
            busy_seconds: 0.0,
        })
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.compute.context
    }

    /// Queues work on the compute stream, and counts it as time spent.
    pub fn timed(&mut self, work: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        if !std::mem::replace(&mut self.is_busy, true) {
            self.compute.record(&self.span[0])?;
            self.end_span()?;
        }
        work(self)
    }

    /// Marks the end of the work so far. What the host does between this and the next wait is not the GPU's time.
    pub fn end_span(&self) -> Result<()> {
        self.compute.record(&self.span[1])
    }

    pub fn launch(
        &mut self,
        name: &'static CStr,
        Grid(blocks, threads, shared): Grid,
        given: &[Argument],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        if let Entry::Vacant(slot) = self.kernels.entry(name) {
            slot.insert(self.compute.context.function(name)?);
        }
        let mut arguments = [Argument::default(); MAX_ARGUMENTS];
        arguments[..given.len()].copy_from_slice(given);
        let mut pointers = arguments.each_mut().map(|argument| argument.words.as_mut_ptr().cast::<c_void>());
        let shape = [blocks, threads, shared].map(|number| number as u32);
        // SAFETY: there are `MAX_ARGUMENTS` pointers to `MAX_WORDS` each, however many were given.
        self.timed(|queue| unsafe { queue.compute.launch(&queue.kernels[name], shape, &mut pointers) })
    }

    /// Where `values` will be by the time that later kernels run.
    pub fn upload<T: Word>(&mut self, values: &[T]) -> Result<Address> {
        if values.is_empty() {
            return Ok(Address::default());
        }
        let words = values.len().next_multiple_of(ALIGNMENT);
        let index = match self.mirrors.iter().position(|(mirror, used)| used + words <= mirror.device.words) {
            Some(index) => index,
            None => {
                let held: usize = self.mirrors.iter().map(|(mirror, _)| mirror.device.words).sum();
                let generous = Mirror::new(self.context(), held.max(2 * words).max(SMALLEST_MIRROR));
                self.mirrors.push((generous.or_else(|_| Mirror::new(self.context(), words))?, 0));
                self.mirrors.len() - 1
            }
        };
        let (mirror, used) = &mut self.mirrors[index];
        *used += words;
        // SAFETY: this part of the mirror has been free since the last wait, which outlasted every earlier upload.
        let address = unsafe { mirror.send(&self.uploads, *used - words, values)? };
        self.compute.follow(&self.uploads, &self.signal)?;
        Ok(address)
    }

    /// The kernels' `Layout`.
    pub fn layout(&mut self, layout: &Layout) -> Result<Argument> {
        let starts = offsets((0..layout.lines()).map(|line| layout.size(line).x));
        let known = self.layouts.iter().find(|(known, _)| *known == starts).map(|&(_, address)| address);
        let address = known.map_or_else(|| self.upload(&starts), Ok)?;
        self.layouts.extend(known.is_none().then_some((starts, address)));
        Ok(Argument::of(arguments![address, layout.lines(), layout.height()]))
    }

    pub fn end_pass(&mut self) -> Result<()> {
        self.layouts.clear();
        self.end_span()
    }

    /// Waits for all work and reads `words` from an address. Uploads are no longer kept after this.
    pub fn wait(&mut self, from: Address, words: usize) -> Result<Vec<f32>> {
        let values = self.compute.read(from, words)?;
        if std::mem::take(&mut self.is_busy) {
            self.busy_seconds += self.span[1].seconds_since(&self.span[0])?;
        }
        self.layouts.clear();
        self.mirrors.iter_mut().for_each(|(_, used)| *used = 0);
        Ok(values)
    }

    /// Waits, and gives back the memory for uploads.
    pub fn shrink(&mut self) -> Result<()> {
        self.wait(Address::default(), 0).map(|_| self.mirrors.clear())
    }
}

/// Where each of some things starts when they are laid end to end, and then their total.
pub(crate) fn offsets(sizes: impl IntoIterator<Item = usize>) -> Vec<u32> {
    let ends = sizes.into_iter().scan(0, |total, size| {
        *total += size;
        Some(*total as u32)
    });
    std::iter::once(0).chain(ends).collect()
}
