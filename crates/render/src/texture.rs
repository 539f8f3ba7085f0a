//! Tiles of noise that are made once, and then added to images at random offsets.

use std::sync::LazyLock;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// The side of a tile, which repeats in both directions.
pub(crate) const TILE: usize = 256;
/// The standard deviation of a tile's values is 2 to this power.
pub(crate) const SIGMA_BITS: u32 = 5;

/// Every pixel is independent of its neighbours.
pub(crate) static SENSOR_NOISE: LazyLock<Texture> = LazyLock::new(|| Texture::new(1));
/// Its features are a few pixels across, like the fibres of paper.
pub(crate) static PAPER_GRAIN: LazyLock<Texture> = LazyLock::new(|| Texture::new(3));
/// Its features are a few letters across, like stains and uneven inking.
pub(crate) static BLOTCHES: LazyLock<Texture> = LazyLock::new(|| Texture::new(40));

/// A tile of noise with a mean of 0. Each row is stored twice over, so that a whole row can be read from any offset.
pub(crate) struct Texture(Vec<i8>);

impl Texture {
    /// Makes white noise, and smooths it twice along each axis with a box filter of `feature_size` pixels.
    fn new(feature_size: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(feature_size as u64);
        let mut values: Vec<f32> = (0..TILE * TILE).map(|_| random.random::<f32>() - random.random::<f32>()).collect();
        for _ in 0..4 {
            values = sum_rows_and_transpose(&values, feature_size);
        }

        let count = values.len() as f32;
        let mean = values.iter().sum::<f32>() / count;
        let sigma = (values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / count).sqrt();
        let normalise = |value: &f32| ((value - mean) / sigma * (1 << SIGMA_BITS) as f32) as i8;
        Self(values.chunks(TILE).flat_map(|row| row.iter().chain(row).map(normalise)).collect())
    }

    /// Returns [`TILE`] values of row `y`, from column `left` on. `left` must be below [`TILE`].
    pub fn row(&self, left: usize, y: usize) -> &[i8] {
        &self.0[y % TILE * 2 * TILE + left..][..TILE]
    }
}

/// Sums `window` neighbours along each row of a tile, wrapping round at its end, and transposes the result.
fn sum_rows_and_transpose(tile: &[f32], window: usize) -> Vec<f32> {
    let mut sums = Vec::with_capacity(TILE * TILE);
    for x in 0..TILE {
        for row in tile.chunks_exact(TILE) {
            sums.push((0..window).map(|step| row[(x + step) % TILE]).sum());
        }
    }
    sums
}
