//! Tesseract's preprocessing of a line image: scale it to the network's height, make it grey, and set its levels.

use crate::{Image, Problem, scale::scale};

/// About 2,000 characters at the usual height. It bounds the memory that one line can take.
const MAX_WIDTH: usize = 30_000;

/// A grey line at a network's input height.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scaled(Image);

impl Scaled {
    /// Scales a line to `height`.
    pub fn new(image: &Image, height: usize) -> Result<Self, Problem> {
        Self::width_of((image.width, image.height), height)?;
        let factor = height as f32 / image.height as f32;
        if image.channels == 1 {
            return Ok(Self(scale(image, factor)));
        }
        let [red, green, blue] = [0, 1, 2].map(|channel| {
            let pixels = image.pixels.iter().skip(channel).step_by(3).copied().collect();
            scale(&Image { channels: 1, pixels, ..*image }, factor)
        });
        let grey = |i: usize| {
            0.3 * f32::from(red.pixels[i]) + 0.5 * f32::from(green.pixels[i]) + 0.2 * f32::from(blue.pixels[i])
        };
        Ok(Self(Image { pixels: (0..red.pixels.len()).map(|i| (grey(i) + 0.5) as u8).collect(), ..red }))
    }

    /// The width that a line of this width and height will have at `target` height, found without its pixels.
    pub fn width_of((width, height): (usize, usize), target: usize) -> Result<usize, Problem> {
        let halved = [2, 4, 8, 16].into_iter().any(|times| height == times * target);
        let exact = f64::from(target as f32 / height as f32 * width as f32);
        match (exact + if halved { 0.0 } else { 0.5 }) as usize {
            scaled @ ..=MAX_WIDTH => Ok(scaled.max(1)),
            scaled => Err(Problem::new(format!(
                "at a height of {target} the line would be {scaled} pixels wide, and the limit is {MAX_WIDTH}; split it"
            ))),
        }
    }

    /// The pixels.
    pub fn image(&self) -> &Image {
        &self.0
    }

    /// The negative.
    pub fn inverted(&self) -> Self {
        Self(Image { pixels: self.0.pixels.iter().map(|value| !value).collect(), ..self.0 })
    }

    /// The network's input, column after column: ink near -1 and paper near +1.
    pub fn columns(&self) -> Vec<f32> {
        let Image { width, height, ref pixels, .. } = self.0;
        let (black, white) = self.levels();
        let contrast = if white > black { (white - black) / 2.0 } else { 1.0 };
        let input: [f32; 256] = std::array::from_fn(|value| (value as f32 - black) / contrast - 1.0);
        let mut columns = vec![0.0; pixels.len()];
        // Four rows at a time, which lets each column take its four values in one store.
        let mut rows = pixels.chunks_exact(width);
        for top in (0..height - height % 4).step_by(4) {
            let [a, b, c, d] = [(); 4].map(|()| rows.next().unwrap_or_default());
            for ((((column, &a), &b), &c), &d) in columns.chunks_exact_mut(height).zip(a).zip(b).zip(c).zip(d) {
                column[top..top + 4].copy_from_slice(&[a, b, c, d].map(|value| input[usize::from(value)]));
            }
        }
        for (y, row) in (height - height % 4..).zip(rows) {
            for (column, &value) in columns.chunks_exact_mut(height).zip(row) {
                column[y] = input[usize::from(value)];
            }
        }
        columns
    }

    /// Typical ink and paper, from the local minima and maxima along the middle row.
    fn levels(&self) -> (f32, f32) {
        let Image { width, height, ref pixels, .. } = self.0;
        let (mut minima, mut maxima) = ([0; 256], [0; 256]);
        for &[before, value, after] in pixels[height / 2 * width..][..width].array_windows() {
            minima[usize::from(value)] += u32::from(value <= before.min(after) && value < before.max(after));
            maxima[usize::from(value)] += u32::from(value >= before.max(after) && value > before.min(after));
        }
        (percentile(&minima, 0.25).unwrap_or(1.0), percentile(&maxima, 0.75).unwrap_or(256.0))
    }
}

/// Interpolates within a bin, so that a single value `v` gives `v + 1`.
fn percentile(histogram: &[u32; 256], fraction: f64) -> Option<f32> {
    let target = (fraction * f64::from(histogram.iter().sum::<u32>())).max(1.0);
    let mut reached = 0.0;
    (1..).zip(histogram.map(f64::from)).find_map(|(bin_end, count)| {
        reached += count;
        (reached >= target).then(|| (f64::from(bin_end) - (reached - target) / count) as f32)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_the_rows_transposed_at_any_height() {
        for height in 1..=9 {
            let scaled = Scaled(Image::grey(5, (0..5 * height as u8).collect()).unwrap());
            let (black, white) = scaled.levels();
            let value =
                |index: usize| ((index % height * 5 + index / height) as f32 - black) / ((white - black) / 2.0) - 1.0;
            assert_eq!(scaled.columns(), (0..5 * height).map(value).collect::<Vec<_>>());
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
