//! Scales a grey image to exactly the pixels that Tesseract gets from its image library.
//!
//! The factor decides the method, and each method has its own rounding. Positions in the source are in sixteenths of a
//! pixel.

use crate::pixels::Image;

/// Scales a grey image by `factor` along both axes.
pub(crate) fn scale(image: &Image, factor: f32) -> Image {
    if factor == 1.0 {
        return image.clone();
    }
    let scaled_side = |side: usize| ((f64::from(factor * side as f32) + 0.5) as usize).max(1);
    let width = scaled_side(image.width);
    let height = scaled_side(image.height);
    let shrinks_much = f64::from(factor) < 0.7;

    let scaled = if let Some(halvings) = exact_halvings(factor)
        && image.width >> halvings > 0
    {
        let mut halved = halve(image);
        for _ in 1..halvings {
            halved = halve(&halved);
        }
        halved
    } else if shrinks_much {
        area_mean(image, width, height)
    } else {
        // Doubling and quadrupling round down, and any other factor rounds to the nearest.
        let rounding = if factor == 2.0 || factor == 4.0 { 0 } else { 128 };
        bilinear(image, width, height, rounding)
    };

    if f64::from(factor) <= 0.2 || f64::from(factor) >= 1.4 {
        scaled
    } else if shrinks_much {
        sharpen::<1>(scaled, 0.2)
    } else {
        sharpen::<2>(scaled, 0.4)
    }
}

/// Returns how many halvings give exactly this factor, if that is from one to four.
fn exact_halvings(factor: f32) -> Option<u32> {
    (1..=4).find(|&halvings| factor == 1.0 / (1u32 << halvings) as f32)
}

/// Builds a grey image by calling `fill` with the number and the pixels of each row.
fn from_rows(width: usize, height: usize, mut fill: impl FnMut(usize, &mut [u8])) -> Image {
    let mut pixels = vec![0; width * height];
    for (y, row) in pixels.chunks_exact_mut(width).enumerate() {
        fill(y, row);
    }
    Image { width, height, channels: 1, pixels }
}

/// Returns row `y`, or the last row if `y` lies below the image.
fn row(image: &Image, y: usize) -> &[u8] {
    &image.pixels[y.min(image.height - 1) * image.width..][..image.width]
}

/// The part of the source that one new pixel covers along one axis, in sixteenths of a pixel.
#[derive(Clone, Copy)]
struct Span {
    start: usize,
    end: usize,
}

impl Span {
    /// Yields each source pixel under the span, with the number of its sixteenths that are covered.
    fn covered_pixels(self) -> impl Iterator<Item = (usize, u32)> {
        let Self { start, end } = self;
        (start / 16..=end / 16).map(move |pixel| (pixel, (end.min(16 * pixel + 16) - start.max(16 * pixel)) as u32))
    }
}

/// Returns the span of each new pixel. The start is computed in f32 and the end in f64, so the two round differently.
fn spans(old_side: usize, new_side: usize) -> Vec<Span> {
    let ratio = (16.0 * old_side as f64 / new_side as f64) as f32;
    let span =
        |i: usize| Span { start: (ratio * i as f32) as usize, end: (f64::from(ratio) * (i + 1) as f64) as usize };
    (0..new_side).map(span).collect()
}

/// Replaces each square of four pixels with its mean.
fn halve(image: &Image) -> Image {
    from_rows(image.width / 2, image.height / 2, |y, out| {
        let squares = row(image, 2 * y).chunks_exact(2).zip(row(image, 2 * y + 1).chunks_exact(2));
        for (out, (above, below)) in out.iter_mut().zip(squares) {
            let sum: u16 = above.iter().chain(below).map(|&value| u16::from(value)).sum();
            *out = (sum / 4) as u8;
        }
    })
}

/// Interpolates between the four nearest pixels. `rounding` is added to each result, which is in 256ths of a level.
fn bilinear(image: &Image, width: usize, height: usize, rounding: u32) -> Image {
    let columns = spans(image.width, width);
    let rows = spans(image.height, height);
    let last_column = image.width - 1;
    let lerp = |a: u32, b: u32, position: usize| a * (16 - position as u32 % 16) + b * (position as u32 % 16);
    from_rows(width, height, |y, out| {
        let top = rows[y].start;
        let pairs = row(image, top / 16).iter().zip(row(image, top / 16 + 1));
        let blended: Vec<u32> = pairs.map(|(&above, &below)| lerp(above.into(), below.into(), top)).collect();
        for (out, &Span { start, .. }) in out.iter_mut().zip(&columns) {
            let left = blended[last_column.min(start / 16)];
            let right = blended[last_column.min(start / 16 + 1)];
            *out = ((lerp(left, right, start) + rounding) >> 8) as u8;
        }
    })
}

/// Gives each new pixel the mean of the area that it covers. Near the right and bottom edges, it copies one pixel.
fn area_mean(image: &Image, width: usize, height: usize) -> Image {
    let columns = spans(image.width, width);
    let rows = spans(image.height, height);
    let mut column_sums = vec![0u32; image.width];
    from_rows(width, height, |y, out| {
        let Span { start: top, end: bottom } = rows[y];
        column_sums.fill(0);
        for (source_y, weight) in rows[y].covered_pixels() {
            for (sum, &value) in column_sums.iter_mut().zip(row(image, source_y)) {
                *sum += weight * u32::from(value);
            }
        }
        for (out, &column) in out.iter_mut().zip(&columns) {
            let Span { start: left, end: right } = column;
            let is_at_edge = right / 16 + 2 > image.width || bottom / 16 + 2 > image.height;
            *out = if is_at_edge {
                row(image, top / 16)[(left / 16).min(image.width - 1)]
            } else {
                let weighted = column.covered_pixels().map(|(x, weight)| u64::from(weight) * u64::from(column_sums[x]));
                let area = ((right - left) * (bottom - top)).max(1) as u64;
                ((weighted.sum::<u64>() + 128) / area) as u8
            };
        }
    })
}

/// Applies an unsharp mask, which pushes each pixel away from the mean of the box around it. A border of `RADIUS`
/// pixels is left as it is.
fn sharpen<const RADIUS: usize>(image: Image, amount: f32) -> Image {
    let side = 2 * RADIUS + 1;
    let per_pixel = 1.0 / (side * side) as f32;
    let mut column_sums = vec![0u16; image.width];
    from_rows(image.width, image.height, |y, out| {
        out.copy_from_slice(row(&image, y));
        if y < RADIUS || y + RADIUS >= image.height {
            return;
        }
        column_sums.fill(0);
        for source_y in y - RADIUS..=y + RADIUS {
            for (sum, &value) in column_sums.iter_mut().zip(row(&image, source_y)) {
                *sum += u16::from(value);
            }
        }
        for (out, window) in out.iter_mut().skip(RADIUS).zip(column_sums.windows(side)) {
            let value = f32::from(*out);
            let mean = f32::from(window.iter().sum::<u16>()) * per_pixel;
            *out = (value + amount * (value - mean) + 0.5) as u8;
        }
    })
}
