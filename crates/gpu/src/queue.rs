//! Launches kernels and moves their operands without waiting for the GPU.
//!
//! Work is queued in stretches, each of which ends with a mark. The memory that a stretch copies through is used again
//! only once its mark has been waited for. So the host can wait for one stretch while the GPU works on the next.
#![allow(unsafe_code)]

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use ocrtrain_nn::kernels::Layout;
use ocrtrain_nn::{Error, Result};

use crate::driver::{Argument, Driver, Kernel, Manner, Product};
use crate::matrix::{Matrix, Memory, offsets};

/// Kernels index with 32 bits. A larger matrix counts as out of memory, which splits the batch.
const MAX_ELEMENTS: usize = 1 << 30;
/// The fewest words that are set aside for one copy.
const SMALLEST_COPY: usize = 64;
/// A copy takes spare memory only up to this many times its own size, and leaves larger pieces for larger copies.
const MAX_OVERSIZE: usize = 8;

/// The memory that some queued copies go through.
struct InFlight<D: Driver> {
    uploads: Vec<(D::Pinned, Arc<Memory<D>>)>,
    /// Each with the number of words that it receives.
    reports: Vec<(D::Pinned, usize)>,
}

impl<D: Driver> Default for InFlight<D> {
    fn default() -> Self {
        Self { uploads: Vec::new(), reports: Vec::new() }
    }
}

/// Work that has been queued and not yet waited for.
struct Stretch<D: Driver> {
    /// Before its first kernel, if it has one.
    start: Option<D::Event>,
    end: D::Event,
    copies: InFlight<D>,
}

pub(crate) struct Queue<D: Driver> {
    pub driver: D,
    /// Of the stretch that is still growing.
    start: Option<D::Event>,
    copies: InFlight<D>,
    /// The oldest is first.
    closed: VecDeque<Stretch<D>>,
    spare_pinned: Vec<D::Pinned>,
    spare_memory: Vec<Arc<Memory<D>>>,
    /// The tables that the current pass has uploaded, most of which it needs several times.
    tables: HashMap<Vec<u32>, Matrix<D>>,
    /// What [`report`](Self::report) has brought to the host so far.
    pub reported: Vec<f32>,
    pub busy_seconds: f64,
}

impl<D: Driver> Queue<D> {
    pub fn new(driver: D) -> Self {
        Self {
            driver,
            start: None,
            copies: InFlight::default(),
            closed: VecDeque::new(),
            spare_pinned: Vec::new(),
            spare_memory: Vec::new(),
            tables: HashMap::new(),
            reported: Vec::new(),
            busy_seconds: 0.0,
        }
    }

    /// Queues a kernel that has a thread for each of `count` elements.
    pub fn for_each(&mut self, name: &'static str, count: usize, arguments: &[Argument<D>]) -> Result<()> {
        let kernel = Kernel::essential(name);
        self.launch(kernel, count.div_ceil(kernel.threads), arguments)
    }

    pub fn launch(&mut self, kernel: Kernel, blocks: usize, arguments: &[Argument<D>]) -> Result<()> {
        self.launch_in(Manner::Plain, kernel, blocks, arguments)
    }

    pub fn launch_in(
        &mut self,
        manner: Manner,
        kernel: Kernel,
        blocks: usize,
        arguments: &[Argument<D>],
    ) -> Result<()> {
        if blocks == 0 {
            return Ok(());
        }
        self.start_clock()?;
        // SAFETY: every caller in this crate lists the parameters of its kernel, and passes the sizes of the matrices
        // that it passes. The stand-in driver checks both for every kernel.
        unsafe { self.driver.launch(kernel, blocks, manner, arguments) }
    }

    /// Returns `false` if the device has no library for products.
    pub fn multiply_in_library(&mut self, product: &Product<D>) -> Result<bool> {
        self.start_clock()?;
        self.driver.multiply(product)
    }

    fn start_clock(&mut self) -> Result<()> {
        if self.start.is_none() {
            self.start = Some(self.driver.mark()?);
        }
        Ok(())
    }

    /// Gives a matrix a new shape, and leaves its contents unspecified. It takes memory as it needs it, and keeps it.
    pub fn resize(&mut self, matrix: &mut Matrix<D>, rows: usize, columns: usize) -> Result<()> {
        let words = rows * columns;
        if matrix.memory.as_ref().is_none_or(|memory| memory.words < words) {
            *matrix = Matrix::default();
            matrix.memory = Some(self.allocate_with_room(words)?);
        }
        matrix.rows = rows;
        matrix.columns = columns;
        Ok(())
    }

    /// With room to spare, slightly wider batches do not each cost an allocation, for which the GPU must stop.
    fn allocate_with_room(&mut self, words: usize) -> Result<Arc<Memory<D>>> {
        match self.try_allocate(words + words / 2) {
            Err(Error::OutOfMemory(_)) => self.allocate(words),
            spacious => spacious,
        }
    }

    /// If memory is short, it first gives back what earlier uploads hold.
    fn allocate(&mut self, words: usize) -> Result<Arc<Memory<D>>> {
        match self.try_allocate(words) {
            Err(Error::OutOfMemory(_)) => self.shrink().and_then(|()| self.try_allocate(words)),
            allocated => allocated,
        }
    }

    fn try_allocate(&self, words: usize) -> Result<Arc<Memory<D>>> {
        if words > MAX_ELEMENTS {
            return Err(Error::OutOfMemory(self.driver.name().into()));
        }
        Ok(Arc::new(Memory { buffer: self.driver.allocate(words.max(1))?, words }))
    }

    /// A new row of zeros.
    pub fn zeros(&mut self, columns: usize) -> Result<Matrix<D>> {
        let matrix = Matrix { memory: Some(self.allocate(columns)?), rows: 1, columns };
        self.clear(&matrix).map(|()| matrix)
    }

    pub fn clear(&mut self, matrix: &Matrix<D>) -> Result<()> {
        match matrix.buffer() {
            Some(buffer) if matrix.elements() > 0 => self.driver.clear(buffer, matrix.elements()),
            _ => Ok(()),
        }
    }

    /// Copies as much as both matrices hold. Either may be on another device.
    pub fn copy(&mut self, from: &Matrix<D>, to: &Matrix<D>) -> Result<()> {
        let words = from.elements().min(to.elements());
        match from.buffer().zip(to.buffer()) {
            Some((from, to)) if words > 0 => self.driver.copy(from, to, words),
            _ => Ok(()),
        }
    }

    /// A matrix that holds what `write` puts into pinned memory, by the time that later kernels run.
    pub fn upload_with(&mut self, rows: usize, columns: usize, write: impl FnOnce(&mut [f32])) -> Result<Matrix<D>> {
        let words = rows * columns;
        if words == 0 {
            return Ok(Matrix { memory: None, rows, columns });
        }
        // Memory that a matrix still holds is not spare.
        let capacity = |memory: &Arc<Memory<D>>| if Arc::strong_count(memory) == 1 { memory.words } else { 0 };
        let memory = match take_best_fit(&mut self.spare_memory, words, capacity) {
            Some(memory) => memory,
            None => self.allocate_with_room(words.max(SMALLEST_COPY))?,
        };
        let mut pinned = self.pinned(words)?;
        write(&mut pinned[..words]);
        // SAFETY: both hold `words`, and `pinned` stays untouched among the copies until their stretch has ended.
        unsafe { self.driver.upload(&pinned, &memory.buffer, words)? };
        self.copies.uploads.push((pinned, memory.clone()));
        Ok(Matrix { memory: Some(memory), rows, columns })
    }

    pub fn upload(&mut self, values: &[f32], columns: usize) -> Result<Matrix<D>> {
        let rows = values.len() / columns.max(1);
        self.upload_with(rows, columns, |pinned| pinned.copy_from_slice(&values[..pinned.len()]))
    }

    /// A row of values that are there to stay, in memory of just their size. It waits for the GPU.
    pub fn store(&mut self, values: &[f32]) -> Result<Matrix<D>> {
        let memory = self.allocate(values.len())?;
        if !values.is_empty() {
            let mut pinned = self.pinned(values.len())?;
            pinned[..values.len()].copy_from_slice(values);
            // SAFETY: both hold the values, and `pinned` is not touched again before the wait below.
            unsafe { self.driver.upload(&pinned, &memory.buffer, values.len())? };
            self.wait()?;
            self.spare_pinned.push(pinned);
        }
        Ok(Matrix { memory: Some(memory), rows: 1, columns: values.len() })
    }

    /// A table of integers for the current pass.
    pub fn table(&mut self, integers: Vec<u32>) -> Result<Matrix<D>> {
        if let Some(known) = self.tables.get(&integers) {
            return Ok(known.share());
        }
        let table = self.upload_with(1, integers.len(), |pinned| {
            for (word, &integer) in pinned.iter_mut().zip(&integers) {
                *word = f32::from_bits(integer);
            }
        })?;
        self.tables.insert(integers, table.share());
        Ok(table)
    }

    /// The table that the kernels' `read_layout` takes.
    pub fn layout(&mut self, layout: &Layout) -> Result<Matrix<D>> {
        let starts = offsets((0..layout.lines()).map(|line| layout.size(line).x));
        self.table([layout.lines(), layout.height()].into_iter().chain(starts).map(|number| number as u32).collect())
    }

    pub fn end_pass(&mut self) {
        self.tables.clear();
    }

    fn pinned(&mut self, words: usize) -> Result<D::Pinned> {
        match take_best_fit(&mut self.spare_pinned, words, |pinned| pinned.len()) {
            Some(pinned) => Ok(pinned),
            None => self.driver.pin((words + words / 2).max(SMALLEST_COPY)),
        }
    }

    /// Queues a copy of a matrix to the host. The wait that covers it adds the values to `self.reported`.
    pub fn report(&mut self, matrix: &Matrix<D>) -> Result<()> {
        if let Some(pinned) = self.start_download(matrix)? {
            self.copies.reports.push((pinned, matrix.elements()));
        }
        Ok(())
    }

    /// Waits for all work, and reads a matrix.
    pub fn read(&mut self, matrix: &Matrix<D>) -> Result<Vec<f32>> {
        let pinned = self.start_download(matrix)?;
        self.wait()?;
        let values = pinned.as_ref().map(|pinned| pinned[..matrix.elements()].to_vec());
        self.spare_pinned.extend(pinned);
        Ok(values.unwrap_or_default())
    }

    /// The result must not be read until the current stretch has been waited for.
    fn start_download(&mut self, matrix: &Matrix<D>) -> Result<Option<D::Pinned>> {
        let Some(buffer) = matrix.buffer().filter(|_| matrix.elements() > 0) else { return Ok(None) };
        let mut pinned = self.pinned(matrix.elements())?;
        // SAFETY: both hold the matrix, and both callers wait before they touch `pinned`.
        unsafe { self.driver.download(buffer, &mut pinned, matrix.elements())? };
        Ok(Some(pinned))
    }

    /// Ends the current stretch, and waits for all of them.
    pub fn wait(&mut self) -> Result<()> {
        self.wait_leaving(0)
    }

    /// Ends the current stretch, and waits for those before it.
    pub fn wait_for_earlier(&mut self) -> Result<()> {
        self.wait_leaving(1)
    }

    fn wait_leaving(&mut self, stretches: usize) -> Result<()> {
        let end = self.driver.mark()?;
        self.closed.push_back(Stretch { start: self.start.take(), end, copies: std::mem::take(&mut self.copies) });
        let finished = self.closed.len().saturating_sub(stretches);
        if let Some(last) = finished.checked_sub(1) {
            self.driver.wait(&self.closed[last].end)?;
        }
        for Stretch { start, end, copies } in self.closed.drain(..finished) {
            if let Some(start) = start {
                self.busy_seconds += self.driver.seconds_between(&start, &end)?;
            }
            for (pinned, memory) in copies.uploads {
                self.spare_pinned.push(pinned);
                self.spare_memory.push(memory);
            }
            for (pinned, words) in copies.reports {
                self.reported.extend(&pinned[..words]);
                self.spare_pinned.push(pinned);
            }
        }
        Ok(())
    }

    /// Waits, and gives back the memory for copies.
    pub fn shrink(&mut self) -> Result<()> {
        self.wait()?;
        self.spare_memory.clear();
        self.spare_pinned.clear();
        Ok(())
    }
}

/// Takes the smallest spare piece that holds `words`, unless that is far too large.
fn take_best_fit<T>(spare: &mut Vec<T>, words: usize, capacity: impl Fn(&T) -> usize) -> Option<T> {
    let suitable = words..=MAX_OVERSIZE * words.max(SMALLEST_COPY);
    let sizes = spare.iter().map(capacity).enumerate();
    let (best, _) = sizes.filter(|(_, size)| suitable.contains(size)).min_by_key(|&(_, size)| size)?;
    Some(spare.swap_remove(best))
}
