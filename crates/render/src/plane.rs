//! A grey image with the few filters that degradation needs.
//!
//! They work on whole rows in 16-bit arithmetic, which the compiler vectorises: a line must cost far less to make than
//! to learn from.

use std::sync::LazyLock;

use ocrtrain_data::Image;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::Error;

pub(crate) const WHITE: u8 = 255;
/// The side of a texture, which repeats.
const TILE: usize = 256;
/// A texture's deviation is 2 to this power.
const TEXTURE_BITS: u32 = 5;

/// Noise of one coarseness. Each row is stored twice over, so that a tile's width can be read from any offset.
pub(crate) struct Texture(Vec<i8>);

/// Every pixel on its own: a sensor.
pub(crate) static HISS: LazyLock<Texture> = LazyLock::new(|| Texture::new(1));
/// A few pixels across: the fibres of paper.
pub(crate) static GRAIN: LazyLock<Texture> = LazyLock::new(|| Texture::new(3));
/// A few letters across: stains, and uneven inking.
pub(crate) static CLOUDS: LazyLock<Texture> = LazyLock::new(|| Texture::new(40));

impl Texture {
    fn new(coarseness: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(coarseness as u64);
        let mut values: Vec<f32> = (0..TILE * TILE).map(|_| random.random::<f32>() - random.random::<f32>()).collect();
        // Each pass sums along the rows and transposes.
        for _ in 0..4 {
            let sum = |index: usize| {
                (0..coarseness).map(|step| values[index % TILE * TILE + (index / TILE + step) % TILE]).sum()
            };
            values = (0..TILE * TILE).map(sum).collect();
        }
        let mean = values.iter().sum::<f32>() / values.len() as f32;
        let deviation = (values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32).sqrt();
        let level = |value: &f32| ((value - mean) / deviation * (1 << TEXTURE_BITS) as f32) as i8;
        Self(values.chunks(TILE).flat_map(|row| row.iter().chain(row).map(level)).collect())
    }
}

/// At least one pixel, row by row, in which 0 is black.
#[derive(Clone)]
pub(crate) struct Plane {
    pub width: usize,
    pub pixels: Vec<u8>,
}

/// Sets `out` to `a` and `b` mixed, with `share` of `b`.
pub(crate) fn mix(out: &mut [u8], a: &[u8], b: &[u8], share: f32) {
    let share = (share * 256.0) as u16;
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *out = ((u16::from(a) * (256 - share) + u16::from(b) * share + 128) >> 8) as u8;
    }
}

impl Plane {
    pub fn white(width: usize, height: usize) -> Self {
        Self { width, pixels: vec![WHITE; width * height] }
    }

    pub fn height(&self) -> usize {
        self.pixels.len() / self.width
    }

    /// The row nearest to `y`.
    pub fn row(&self, y: isize) -> &[u8] {
        &self.pixels[y.clamp(0, self.height() as isize - 1) as usize * self.width..][..self.width]
    }

    pub fn rows_mut(&mut self) -> impl Iterator<Item = (isize, &mut [u8])> {
        (0..).zip(self.pixels.chunks_exact_mut(self.width))
    }

    pub fn into_image(self) -> Result<Image, Error> {
        Image::grey(self.width, self.pixels).map_err(|cause| Error::Style(cause.to_string()))
    }

    /// A Gaussian blur, with its deviation in pixels.
    pub fn blurred(self, deviation: f32) -> Self {
        let radius = (2.0 * deviation).round() as usize;
        if radius == 0 {
            return self;
        }
        let curve: Vec<f32> =
            (0..=2 * radius).map(|tap| (-0.5 * (tap.abs_diff(radius) as f32 / deviation).powi(2)).exp()).collect();
        let mut weights: Vec<u16> =
            curve.iter().map(|weight| (256.0 * weight / curve.iter().sum::<f32>()) as u16).collect();
        weights[radius] += 256 - weights.iter().sum::<u16>();

        let mut sums = vec![0u16; self.width];
        let mut convolve = |out: &mut [u8], taps: &mut dyn Iterator<Item = &[u8]>| {
            sums.fill(128);
            for (tap, &weight) in taps.zip(&weights) {
                sums.iter_mut().zip(tap).for_each(|(sum, &value)| *sum += weight * u16::from(value));
            }
            out.iter_mut().zip(&sums).for_each(|(out, sum)| *out = (sum >> 8) as u8);
        };
        let (mut blurred, mut padded) = (self.clone(), vec![0; self.width + 2 * radius]);
        for (y, out) in blurred.rows_mut() {
            convolve(&mut padded[radius..], &mut (y - radius as isize..).map(|y| self.row(y)));
            let (first, last) = (padded[radius], padded[radius + self.width - 1]);
            padded[..radius].fill(first);
            padded[radius + self.width..].fill(last);
            convolve(out, &mut padded.windows(self.width));
        }
        blurred
    }

    /// Bilinear, so blur first to shrink by much.
    pub fn resized(&self, width: usize, height: usize) -> Self {
        let source =
            |index: usize, old: usize, new: usize| ((index as f32 + 0.5) * old as f32 / new as f32 - 0.5).max(0.0);
        let columns: Vec<usize> = (0..width).map(|x| (256.0 * source(x, self.width, width)) as usize).collect();
        let (mut resized, mut row) = (Self::white(width, height), vec![0; self.width + 1]);
        for (y, out) in resized.rows_mut() {
            let y = source(y as usize, self.height(), height);
            mix(&mut row, self.row(y as isize), self.row(y as isize + 1), y.fract());
            row[self.width] = row[self.width - 1];
            for (out, &x) in out.iter_mut().zip(&columns) {
                *out = ((usize::from(row[x / 256]) * (256 - x % 256) + usize::from(row[x / 256 + 1]) * (x % 256)) >> 8)
                    as u8;
            }
        }
        resized
    }

    /// Adds a random part of a texture, with this deviation in levels.
    pub fn add(&mut self, texture: &Texture, deviation: f32, random: &mut impl Rng) {
        let (left, top) = (random.random_range(0..TILE), random.random_range(0..TILE));
        let deviation = deviation.min(255.0) as i16;
        for (y, row) in self.rows_mut().filter(|_| deviation > 0) {
            let noise = &texture.0[(top + y as usize) % TILE * 2 * TILE + left..][..TILE];
            for part in row.chunks_mut(TILE) {
                for (value, &noise) in part.iter_mut().zip(noise) {
                    *value = (i16::from(*value) + ((i16::from(noise) * deviation) >> TEXTURE_BITS)).clamp(0, 255) as u8;
                }
            }
        }
    }

    /// Takes the level `from` to `to`, and multiplies distances from it by `gain`, which is at most 16.
    pub fn stretch(&mut self, from: f32, to: f32, gain: f32) {
        let (from, to, gain) = (from as i16, to as i16, (gain.min(16.0) * 8.0) as i16);
        for value in &mut self.pixels {
            *value = ((((i16::from(*value) - from) * gain) >> 3) + to).clamp(0, 255) as u8;
        }
    }

    pub fn binarise(&mut self, threshold: u8) {
        self.pixels.iter_mut().for_each(|value| *value = if *value < threshold { 0 } else { WHITE });
    }

    /// How far below white the average piece of ink is. It is small where strokes are thin and blurred.
    pub fn ink_depth(&self) -> f32 {
        let (mut sum, mut squares) = (0u64, 0u64);
        for part in self.pixels.chunks(TILE) {
            sum += u64::from(part.iter().map(|&value| u16::from(!value)).sum::<u16>());
            squares += u64::from(part.iter().map(|&value| u32::from(!value).pow(2)).sum::<u32>());
        }
        if sum == 0 { 255.0 } else { squares as f32 / sum as f32 }
    }
}
