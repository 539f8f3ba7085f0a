//! Launches kernels and moves their operands without waiting for the GPU.
//!
//! Work is queued in segments, each of which ends with a mark. The memory that a segment copies through is reused only
//! after its mark has been waited for. So the host can wait for one segment while the GPU works on the next.
#![allow(unsafe_code)]

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use ocrtrain_nn::kernels::Layout;
use ocrtrain_nn::{Error, Result};

use crate::driver::{Argument, Driver, Kernel, LaunchMode, Product};
use crate::matrix::{Matrix, Memory, offsets};

/// Kernels index with 32 bits. A larger matrix counts as out of memory, which splits the batch.
const MAX_ELEMENTS: usize = 1 << 30;
/// The fewest words that are set aside for one copy.
const SMALLEST_COPY: usize = 64;
/// A copy takes spare memory only up to this many times its own size, and leaves larger pieces for larger copies.
const MAX_OVERSIZE: usize = 8;

/// The memory that some queued copies go through.
struct InFlight<D: Driver> {
    /// The source and the target of each upload.
    uploads: Vec<(D::Pinned, Arc<Memory<D>>)>,
    /// The target of each download for [`Queue::report`], with the number of words that it receives.
    reports: Vec<(D::Pinned, usize)>,
}

impl<D: Driver> Default for InFlight<D> {
    fn default() -> Self {
        Self { uploads: Vec::new(), reports: Vec::new() }
    }
}

/// Work that has been queued and not yet waited for.
struct Segment<D: Driver> {
    /// The mark before its first kernel, if it has any kernel.
    start: Option<D::Event>,
    end: D::Event,
    copies: InFlight<D>,
}

pub(crate) struct Queue<D: Driver> {
    pub driver: D,
    /// This mark and these copies belong to the segment that is still growing.
    start: Option<D::Event>,
    copies: InFlight<D>,
    /// The segments that have ended but have not been waited for, with the oldest first.
    closed: VecDeque<Segment<D>>,
    spare_pinned: Vec<D::Pinned>,
    spare_memory: Vec<Arc<Memory<D>>>,
    /// The tables that the current pass has uploaded, most of which it needs several times.
    tables: HashMap<Vec<u32>, Matrix<D>>,
    /// What [`report`](Self::report) has brought to the host so far.
    pub reported: Vec<f32>,
    /// How long the GPU has computed for, in the segments that have been waited for.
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
    pub fn launch_elementwise(&mut self, name: &'static str, count: usize, arguments: &[Argument<D>]) -> Result<()> {
        let kernel = Kernel::essential(name);
        self.launch(kernel, count.div_ceil(kernel.threads), arguments)
    }

    pub fn launch(&mut self, kernel: Kernel, blocks: usize, arguments: &[Argument<D>]) -> Result<()> {
        self.launch_in(LaunchMode::Plain, kernel, blocks, arguments)
    }

    pub fn launch_in(
        &mut self,
        mode: LaunchMode,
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
        unsafe { self.driver.launch(kernel, blocks, mode, arguments) }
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

    /// Gives a matrix a new shape, and leaves its contents unspecified. Its memory grows as needed, and never shrinks.
    pub fn resize(&mut self, matrix: &mut Matrix<D>, rows: usize, columns: usize) -> Result<()> {
        let words = rows * columns;
        if matrix.memory.as_ref().is_none_or(|memory| memory.words < words) {
            // The old memory is freed first.
            *matrix = Matrix::default();
            matrix.memory = Some(self.allocate_with_room(words)?);
        }
        matrix.rows = rows;
        matrix.columns = columns;
        Ok(())
    }

    /// Allocates half as much again as is needed, if there is room. A slightly wider batch then needs no new
    /// allocation, for which the GPU would have to stop.
    fn allocate_with_room(&mut self, words: usize) -> Result<Arc<Memory<D>>> {
        match self.try_allocate(words + words / 2) {
            Err(Error::OutOfMemory(_)) => self.allocate(words),
            result => result,
        }
    }

    /// Allocates memory. If there is too little, it frees what earlier uploads hold and tries again.
    fn allocate(&mut self, words: usize) -> Result<Arc<Memory<D>>> {
        match self.try_allocate(words) {
            Err(Error::OutOfMemory(_)) => {
                self.free_spare_memory()?;
                self.try_allocate(words)
            }
            result => result,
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
        self.clear(&matrix)?;
        Ok(matrix)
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
        match (from.buffer(), to.buffer()) {
            (Some(from), Some(to)) if words > 0 => self.driver.copy(from, to, words),
            _ => Ok(()),
        }
    }

    /// Uploads a matrix whose values `write` puts into pinned memory. Later kernels wait for the upload.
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
        // SAFETY: both hold `words`, and `pinned` stays untouched among the copies until their segment has ended.
        unsafe { self.driver.upload(&pinned, &memory.buffer, words)? };
        self.copies.uploads.push((pinned, memory.clone()));
        Ok(Matrix { memory: Some(memory), rows, columns })
    }

    pub fn upload(&mut self, values: &[f32], columns: usize) -> Result<Matrix<D>> {
        let rows = values.len() / columns.max(1);
        self.upload_with(rows, columns, |pinned| pinned.copy_from_slice(&values[..pinned.len()]))
    }

    /// Uploads a row of values that will be kept for long, into memory of just their size. It waits for the GPU.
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

    /// Uploads a table of integers, unless the current pass has already uploaded an equal one.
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

    /// Uploads the table that the kernels' `read_layout` takes: the number of lines, their height, and their starts.
    pub fn layout(&mut self, layout: &Layout) -> Result<Matrix<D>> {
        let mut integers = vec![layout.lines() as u32, layout.height() as u32];
        let starts = offsets((0..layout.lines()).map(|line| layout.size(line).x));
        integers.extend(starts.into_iter().map(|start| start as u32));
        self.table(integers)
    }

    /// Forgets the tables of the current pass.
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
        let Some(pinned) = pinned else { return Ok(Vec::new()) };
        let values = pinned[..matrix.elements()].to_vec();
        self.spare_pinned.push(pinned);
        Ok(values)
    }

    /// Queues a download, unless the matrix is empty. The result must not be read until the current segment has been
    /// waited for.
    fn start_download(&mut self, matrix: &Matrix<D>) -> Result<Option<D::Pinned>> {
        let Some(buffer) = matrix.buffer() else { return Ok(None) };
        if matrix.elements() == 0 {
            return Ok(None);
        }
        let mut pinned = self.pinned(matrix.elements())?;
        // SAFETY: both hold the matrix, and both callers wait before they touch `pinned`.
        unsafe { self.driver.download(buffer, &mut pinned, matrix.elements())? };
        Ok(Some(pinned))
    }

    /// Ends the current segment, and waits for all segments.
    pub fn wait(&mut self) -> Result<()> {
        self.close_segment()?;
        self.wait_for_oldest(self.closed.len())
    }

    /// Ends the current segment, and waits only for those before it.
    pub fn wait_for_earlier(&mut self) -> Result<()> {
        self.close_segment()?;
        self.wait_for_oldest(self.closed.len() - 1)
    }

    fn close_segment(&mut self) -> Result<()> {
        let end = self.driver.mark()?;
        self.closed.push_back(Segment { start: self.start.take(), end, copies: std::mem::take(&mut self.copies) });
        Ok(())
    }

    /// Waits for the oldest `count` segments, and takes back their memory, their reports and their time.
    fn wait_for_oldest(&mut self, count: usize) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        self.driver.wait(&self.closed[count - 1].end)?;
        for Segment { start, end, copies } in self.closed.drain(..count) {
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

    /// Waits for all work, and frees the memory that was kept for later copies.
    pub fn free_spare_memory(&mut self) -> Result<()> {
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
