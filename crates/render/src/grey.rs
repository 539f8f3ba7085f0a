//! A grey image with the few filters that degradation needs.
//!
//! The filters work on whole rows in 16-bit arithmetic, which the compiler vectorises. That matters because rendering a
//! line must cost far less than training on it.
//!
//! They do not come from `imageproc` 0.27, which on a line takes 12 to 18 times as long to blur, 16 times as long to
//! resize, 110 times as long to add noise, 8 times as long to set levels and 6 times as long to measure the ink. Its
//! threshold is as fast as ours, but those three lines are not worth the 11 crates that it would add to the build.

use ocrtrain_image::Image;
use rand::{Rng, RngExt};

use crate::error::Error;
use crate::texture::{SIGMA_BITS, TILE, Texture};

pub(crate) const BLACK: u8 = 0;
pub(crate) const WHITE: u8 = 255;

/// A grey image of at least one pixel, stored row by row.
#[derive(Clone)]
pub(crate) struct GreyImage {
    pub width: usize,
    pub pixels: Vec<u8>,
}

impl GreyImage {
    pub fn white(width: usize, height: usize) -> Self {
        Self { width, pixels: vec![WHITE; width * height] }
    }

    pub fn height(&self) -> usize {
        self.pixels.len() / self.width
    }

    /// Returns row `y`, or the nearest row if `y` lies outside the image.
    pub fn row(&self, y: isize) -> &[u8] {
        let y = y.clamp(0, self.height() as isize - 1) as usize;
        &self.pixels[y * self.width..][..self.width]
    }

    /// Yields each row with its y.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = (isize, &mut [u8])> {
        (0..).zip(self.pixels.chunks_exact_mut(self.width))
    }

    /// Interpolates between the four pixels around a position. Beyond the centres of the edge pixels, it is white.
    pub fn sample(&self, x: f32, y: f32) -> u8 {
        let left = x as usize;
        let top = y as usize;
        let start = top.saturating_mul(self.width).saturating_add(left);
        let is_inside = x >= 0.0 && y >= 0.0 && left < self.width - 1 && start < self.pixels.len() - self.width;
        if !is_inside {
            return WHITE;
        }
        let across = |at: usize| {
            let first = f32::from(self.pixels[at]);
            first + (f32::from(self.pixels[at + 1]) - first) * (x - left as f32)
        };
        let above = across(start);
        (above + (across(start + self.width) - above) * (y - top as f32) + 0.5) as u8
    }

    pub fn into_image(self) -> Result<Image, Error> {
        Image::grey(self.width, self.pixels).map_err(|cause| Error::Style(cause.to_string()))
    }

    /// Applies a Gaussian blur whose standard deviation is `sigma` pixels. Beyond the edges, the edge pixels repeat.
    pub fn blurred(self, sigma: f32) -> Self {
        let radius = (2.0 * sigma).round() as usize;
        if radius == 0 {
            return self;
        }
        let kernel = gaussian_kernel(sigma, radius);
        let mut blurred = self.clone();
        let mut sums = vec![0; self.width];
        // This holds one row that has been blurred down the columns, with `radius` more pixels at each end.
        let mut padded = vec![0; self.width + 2 * radius];
        for (y, out) in blurred.rows_mut() {
            let rows_around = (y - radius as isize..).map(|y| self.row(y));
            weighted_sum(&mut padded[radius..], rows_around, &kernel, &mut sums);
            let first = padded[radius];
            let last = padded[radius + self.width - 1];
            padded[..radius].fill(first);
            padded[radius + self.width..].fill(last);
            weighted_sum(out, padded.windows(self.width), &kernel, &mut sums);
        }
        blurred
    }

    /// Resizes with bilinear interpolation. To shrink an image by much without aliasing, blur it first.
    pub fn resized(&self, width: usize, height: usize) -> Self {
        let source = |index: usize, old_side: usize, new_side: usize| {
            ((index as f32 + 0.5) * old_side as f32 / new_side as f32 - 0.5).max(0.0)
        };
        // These positions are in 256ths of a pixel.
        let source_columns: Vec<usize> = (0..width).map(|x| (256.0 * source(x, self.width, width)) as usize).collect();
        let mut resized = Self::white(width, height);
        // This holds one interpolated row, with its last pixel repeated.
        let mut row = vec![0; self.width + 1];
        for (y, out) in resized.rows_mut() {
            let y = source(y as usize, self.height(), height);
            lerp_rows(&mut row, self.row(y as isize), self.row(y as isize + 1), y.fract());
            row[self.width] = row[self.width - 1];
            for (out, &x) in out.iter_mut().zip(&source_columns) {
                let left = usize::from(row[x / 256]);
                let right = usize::from(row[x / 256 + 1]);
                let fraction = x % 256;
                *out = ((left * (256 - fraction) + right * fraction) >> 8) as u8;
            }
        }
        resized
    }

    /// Adds a texture at a random offset, scaled so that its standard deviation is `sigma` levels.
    pub fn add_noise(&mut self, texture: &Texture, sigma: f32, random: &mut impl Rng) {
        let left = random.random_range(0..TILE);
        let top = random.random_range(0..TILE);
        let sigma = sigma.min(255.0) as i16;
        if sigma <= 0 {
            return;
        }
        for (y, row) in self.rows_mut() {
            let noise = texture.row(left, top + y as usize);
            for part in row.chunks_mut(TILE) {
                for (value, &noise) in part.iter_mut().zip(noise) {
                    let change = (i16::from(noise) * sigma) >> SIGMA_BITS;
                    *value = (i16::from(*value) + change).clamp(0, 255) as u8;
                }
            }
        }
    }

    /// Sets each pixel to `(value - from) * gain + to`. The gain is rounded down to eighths, and is at most 16.
    pub fn remap_levels(&mut self, from: f32, to: f32, gain: f32) {
        let from = from as i16;
        let to = to as i16;
        let eighths = (gain.min(16.0) * 8.0) as i16;
        for value in &mut self.pixels {
            let distance = ((i16::from(*value) - from) * eighths) >> 3;
            *value = (distance + to).clamp(0, 255) as u8;
        }
    }

    /// Makes the pixels below `threshold` black, and the others white.
    pub fn binarise(&mut self, threshold: u8) {
        for value in &mut self.pixels {
            *value = if *value < threshold { BLACK } else { WHITE };
        }
    }

    /// Returns how many levels below white the ink typically is. That is low where strokes are thin and blurred.
    ///
    /// It is the mean darkness of the pixels, with each weighted by its own darkness so that paper does not count.
    pub fn ink_darkness(&self) -> f32 {
        let mut sum = 0u64;
        let mut sum_of_squares = 0u64;
        // The sums over 256 pixels fit in 16 and 32 bits, which vectorise better.
        for part in self.pixels.chunks(256) {
            sum += u64::from(part.iter().map(|&value| u16::from(WHITE - value)).sum::<u16>());
            sum_of_squares += u64::from(part.iter().map(|&value| u32::from(WHITE - value).pow(2)).sum::<u32>());
        }
        if sum == 0 { 255.0 } else { sum_of_squares as f32 / sum as f32 }
    }
}

/// Sets `out` to `a * (1 - fraction) + b * fraction`.
pub(crate) fn lerp_rows(out: &mut [u8], a: &[u8], b: &[u8], fraction: f32) {
    let fraction = (fraction * 256.0) as u16;
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        *out = ((u16::from(a) * (256 - fraction) + u16::from(b) * fraction + 128) >> 8) as u8;
    }
}

/// Returns `2 * radius + 1` weights that add up to exactly 256.
fn gaussian_kernel(sigma: f32, radius: usize) -> Vec<u16> {
    let gaussian = |tap: usize| (-0.5 * (tap.abs_diff(radius) as f32 / sigma).powi(2)).exp();
    let curve: Vec<f32> = (0..=2 * radius).map(gaussian).collect();
    let total: f32 = curve.iter().sum();
    let mut kernel: Vec<u16> = curve.iter().map(|weight| (256.0 * weight / total) as u16).collect();
    kernel[radius] += 256 - kernel.iter().sum::<u16>();
    kernel
}

/// Sets `out` to the sum of `rows`, each multiplied by its weight in `kernel`. `sums` is scratch space for one row.
fn weighted_sum<'a>(out: &mut [u8], rows: impl Iterator<Item = &'a [u8]>, kernel: &[u16], sums: &mut [u16]) {
    // Starting from a half makes the shift at the end round to the nearest.
    sums.fill(128);
    for (row, &weight) in rows.zip(kernel) {
        for (sum, &value) in sums.iter_mut().zip(row) {
            *sum += weight * u16::from(value);
        }
    }
    for (out, sum) in out.iter_mut().zip(sums) {
        *out = (*sum >> 8) as u8;
    }
}
