//! What the trials of all variants share. A trial runs one variant on one layer with made-up values, so that variants
//! can be compared and timed.

use std::time::{Duration, Instant};

use ocrtrain_nn::Result;
use ocrtrain_nn::kernels::Layout;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::driver::Driver;
use crate::lane::Lane;
use crate::matrix::Matrix;

/// A variant is timed up to this many times, but not again once `MAX_TIME` has passed.
const MAX_TIMINGS: usize = 7;
const MAX_TIME: Duration = Duration::from_millis(50);

/// The result of running a variant on a layer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Trial {
    /// A checksum of all that both passes wrote. It must be the same for every variant.
    pub checksum: u32,
    /// The shortest time for both passes.
    pub seconds: f64,
}

/// Lines that take these `widths` in turn, sorted with the widest first as those of a real pass are.
pub(crate) fn made_up_layout(height: usize, widths: &[usize], lines: usize) -> Layout {
    let mut widths: Vec<usize> = widths.iter().copied().cycle().take(lines).collect();
    widths.sort_unstable_by(|a, b| b.cmp(a));
    Layout::new(height, widths)
}

/// A function that draws `count` values between `-limit` and `limit`. Every trial gets the same ones.
pub(crate) fn made_up_values() -> impl FnMut(usize, f32) -> Vec<f32> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    move |count, limit| (0..count).map(|_| random.random_range(-limit..limit)).collect()
}

impl<D: Driver> Lane<D> {
    /// The shortest time that the device takes for what `queue_work` queues.
    pub(crate) fn shortest_time(&mut self, mut queue_work: impl FnMut(&mut Self) -> Result<()>) -> Result<f64> {
        self.queue.wait()?;
        let first_started = Instant::now();
        let mut shortest = f64::INFINITY;
        for _ in 0..MAX_TIMINGS {
            let (started, busy_before) = (Instant::now(), self.queue.busy_seconds);
            queue_work(self)?;
            self.queue.wait()?;
            let by_device = self.queue.busy_seconds - busy_before;
            shortest = shortest.min(if D::HAS_RELIABLE_CLOCK { by_device } else { started.elapsed().as_secs_f64() });
            if first_started.elapsed() >= MAX_TIME {
                break;
            }
        }
        Ok(shortest)
    }

    /// Ends a trial that took this long and wrote these results.
    pub(crate) fn end_trial(&mut self, seconds: f64, results: &[&Matrix<D>]) -> Result<Trial> {
        let mut checksum = crc32fast::Hasher::new();
        for matrix in results {
            let bytes: Vec<u8> = self.queue.read(matrix)?.into_iter().flat_map(f32::to_le_bytes).collect();
            checksum.update(&bytes);
        }
        self.queue.end_pass();
        Ok(Trial { checksum: checksum.finalize(), seconds })
    }
}
