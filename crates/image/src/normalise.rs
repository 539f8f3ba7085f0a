//! Tesseract's preprocessing of a line image: scale it to the network's height, make it grey, and set its levels.

use image::ExtendedColorType::L8;
use image::codecs::jpeg::JpegEncoder;
use ocrtrain_files::Problem;

use crate::pixels::Image;
use crate::scale::scale;

/// This bounds the memory that one line can take. It is about 2,000 characters at the usual height.
const MAX_WIDTH: usize = 30_000;

/// A grey line at a network's input height.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scaled(Image);

impl Image {
    /// A small grey copy as a JPEG file, in which neither side is longer than `side`.
    pub fn to_preview(&self, side: usize) -> Result<Vec<u8>, Problem> {
        let factor = (side as f32 / self.width.max(self.height) as f32).min(1.0);
        let small = scale(&Image { channels: 1, pixels: self.channel(self.channels / 2), ..*self }, factor);
        let mut jpeg = Vec::new();
        JpegEncoder::new_with_quality(&mut jpeg, 70).encode(
            &small.pixels,
            small.width as u32,
            small.height as u32,
            L8,
        )?;
        Ok(jpeg)
    }
}

impl Scaled {
    /// Scales a line to `height`, and makes it grey.
    pub fn new(image: &Image, height: usize) -> Result<Self, Problem> {
        // This refuses a line that would be too wide.
        Self::width_of((image.width, image.height), height)?;
        let factor = height as f32 / image.height as f32;
        if image.channels == 1 {
            return Ok(Self(scale(image, factor)));
        }

        let scale_channel = |channel| scale(&Image { channels: 1, pixels: image.channel(channel), ..*image }, factor);
        let red = scale_channel(0);
        let green = scale_channel(1);
        let blue = scale_channel(2);
        let grey = |i: usize| {
            0.3 * f32::from(red.pixels[i]) + 0.5 * f32::from(green.pixels[i]) + 0.2 * f32::from(blue.pixels[i])
        };
        let pixels = (0..red.pixels.len()).map(|i| (grey(i) + 0.5) as u8).collect();
        Ok(Self(Image { pixels, ..red }))
    }

    /// Returns the width that a line of this width and height will have at the `target` height. It fails if that is
    /// too wide.
    pub fn width_of((width, height): (usize, usize), target: usize) -> Result<usize, Problem> {
        // Scaling by repeated halving rounds the width down, and any other scaling rounds it to the nearest.
        let is_halved = [2, 4, 8, 16].into_iter().any(|times| height == times * target);
        let rounding = if is_halved { 0.0 } else { 0.5 };
        let exact = f64::from(target as f32 / height as f32 * width as f32);
        let scaled = (exact + rounding) as usize;
        if scaled > MAX_WIDTH {
            return Err(Problem::new(format!(
                "at a height of {target} the line would be {scaled} pixels wide, and the limit is {MAX_WIDTH}; split it"
            )));
        }
        Ok(scaled.max(1))
    }

    /// The pixels.
    pub fn image(&self) -> &Image {
        &self.0
    }

    /// Returns the line with black and white exchanged.
    pub fn inverted(&self) -> Self {
        Self(self.0.inverted())
    }

    /// Returns the network's input, column after column. Ink is near -1 and paper is near +1.
    pub fn columns(&self) -> Vec<f32> {
        let Image { width, height, ref pixels, .. } = self.0;
        let (black, white) = self.levels();
        let contrast = if white > black { (white - black) / 2.0 } else { 1.0 };
        let input_of: [f32; 256] = std::array::from_fn(|value| (value as f32 - black) / contrast - 1.0);

        let mut columns = vec![0.0; pixels.len()];
        let mut rows = pixels.chunks_exact(width);
        // Rows are transposed four at a time, so that each column takes its four values in one store.
        let rows_in_fours = height - height % 4;
        for top in (0..rows_in_fours).step_by(4) {
            let [a, b, c, d] = std::array::from_fn(|_| rows.next().unwrap_or_default());
            for ((((column, &a), &b), &c), &d) in columns.chunks_exact_mut(height).zip(a).zip(b).zip(c).zip(d) {
                column[top..top + 4].copy_from_slice(&[a, b, c, d].map(|value| input_of[usize::from(value)]));
            }
        }
        for (y, row) in (rows_in_fours..).zip(rows) {
            for (column, &value) in columns.chunks_exact_mut(height).zip(row) {
                column[y] = input_of[usize::from(value)];
            }
        }
        columns
    }

    /// Estimates the shades of the ink and of the paper, from the local minima and maxima along the middle row.
    fn levels(&self) -> (f32, f32) {
        let Image { width, height, ref pixels, .. } = self.0;
        let middle_row = &pixels[height / 2 * width..][..width];
        let mut minima = [0; 256];
        let mut maxima = [0; 256];
        for &[before, value, after] in middle_row.array_windows() {
            let is_minimum = value <= before.min(after) && value < before.max(after);
            let is_maximum = value >= before.max(after) && value > before.min(after);
            minima[usize::from(value)] += u32::from(is_minimum);
            maxima[usize::from(value)] += u32::from(is_maximum);
        }
        let black = percentile(&minima, 0.25).unwrap_or(1.0);
        let white = percentile(&maxima, 0.75).unwrap_or(256.0);
        (black, white)
    }
}

/// Returns the shade below which `fraction` of a histogram lies, or `None` if the histogram is empty.
///
/// As in Tesseract, it interpolates within a bin, so a histogram of the single value `v` gives `v + 1`.
fn percentile(histogram: &[u32; 256], fraction: f64) -> Option<f32> {
    let total: u32 = histogram.iter().sum();
    let target = (fraction * f64::from(total)).max(1.0);
    let mut reached = 0.0;
    for (bin_end, &count) in (1..).zip(histogram) {
        let count = f64::from(count);
        reached += count;
        if reached >= target {
            return Some((f64::from(bin_end) - (reached - target) / count) as f32);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_the_rows_transposed_at_any_height() {
        for height in 1..=9 {
            let scaled = Scaled(Image::grey(5, (0..5 * height as u8).collect()).unwrap());
            let (black, white) = scaled.levels();
            let mut expected = Vec::new();
            for x in 0..5 {
                for y in 0..height {
                    let shade = (y * 5 + x) as f32;
                    expected.push((shade - black) / ((white - black) / 2.0) - 1.0);
                }
            }
            assert_eq!(scaled.columns(), expected);
        }
    }

    #[test]
    fn levels_come_from_the_middle_row() {
        let line = Image::grey(7, [[0; 7], [90, 20, 220, 20, 220, 20, 90], [255; 7]].concat()).unwrap();
        let scaled = Scaled::new(&line, 3).unwrap();
        assert_eq!(scaled.levels(), (20.0 + 1.0 / 3.0, 220.75));
        let expected = [0.0, 90.0, 255.0].map(|value| (value - 20.333) / 100.208 - 1.0);
        assert!(scaled.columns().iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-4));
    }
}
