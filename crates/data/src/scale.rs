//! Scaling of one channel, pixel for pixel as Tesseract has it done. Source positions are in sixteenths of a pixel.

use crate::Image;

/// Scales a grey image by `factor` along both axes.
pub(crate) fn scale(image: &Image, factor: f32) -> Image {
    let halvings = [0.5, 0.25, 0.125, 0.0625].iter().position(|&exact| factor == exact);
    let size = |side: usize| ((f64::from(factor * side as f32) + 0.5) as usize).max(1);
    let (width, height) = (size(image.width), size(image.height));
    let shrinks = f64::from(factor) < 0.7;
    let scaled = match halvings {
        _ if factor == 1.0 => return image.clone(),
        Some(extra) if image.width >> extra > 1 => (0..extra).fold(halve(image), |image, _| halve(&image)),
        _ if shrinks => area_mean(image, width, height),
        _ => bilinear(image, width, height, if factor == 2.0 || factor == 4.0 { 0 } else { 128 }),
    };
    match f64::from(factor) {
        ..=0.2 | 1.4.. => scaled,
        _ if shrinks => sharpen::<1>(scaled, 0.2),
        _ => sharpen::<2>(scaled, 0.4),
    }
}

fn from_rows(width: usize, height: usize, mut fill: impl FnMut(usize, &mut [u8])) -> Image {
    let mut pixels = vec![0; width * height];
    pixels.chunks_exact_mut(width).enumerate().for_each(|(y, row)| fill(y, row));
    Image { width, height, channels: 1, pixels }
}

fn row(image: &Image, y: usize) -> &[u8] {
    &image.pixels[y.min(image.height - 1) * image.width..][..image.width]
}

/// Where each target pixel starts and ends. The two differ in rounding: the end is worked out in f64.
fn spans(source: usize, target: usize) -> Vec<(usize, usize)> {
    let ratio = (16.0 * source as f64 / target as f64) as f32;
    (0..target).map(|i| ((ratio * i as f32) as usize, (f64::from(ratio) * (i + 1) as f64) as usize)).collect()
}

fn halve(image: &Image) -> Image {
    from_rows(image.width / 2, image.height / 2, |y, out| {
        let pairs = row(image, 2 * y).chunks_exact(2).zip(row(image, 2 * y + 1).chunks_exact(2));
        for (out, (above, below)) in out.iter_mut().zip(pairs) {
            *out = (above.iter().chain(below).map(|&value| u16::from(value)).sum::<u16>() / 4) as u8;
        }
    })
}

fn bilinear(image: &Image, width: usize, height: usize, rounding: u32) -> Image {
    let (columns, rows) = (spans(image.width, width), spans(image.height, height));
    let mix = |a: u32, b: u32, position: usize| a * (16 - position as u32 % 16) + b * (position as u32 % 16);
    from_rows(width, height, |y, out| {
        let (top, last) = (rows[y].0, image.width - 1);
        let both = row(image, top / 16).iter().zip(row(image, top / 16 + 1));
        let blend: Vec<u32> = both.map(|(&above, &below)| mix(above.into(), below.into(), top)).collect();
        for (out, &(left, _)) in out.iter_mut().zip(&columns) {
            *out = ((mix(blend[last.min(left / 16)], blend[last.min(left / 16 + 1)], left) + rounding) >> 8) as u8;
        }
    })
}

fn area_mean(image: &Image, width: usize, height: usize) -> Image {
    let (columns, rows) = (spans(image.width, width), spans(image.height, height));
    // The source pixels under a span, each with the sixteenths of it that are covered.
    let covered = |(start, end): (usize, usize)| {
        (start / 16..=end / 16).map(move |pixel| (pixel, (end.min(16 * pixel + 16) - start.max(16 * pixel)) as u32))
    };
    let mut sums = vec![0u32; image.width];
    from_rows(width, height, |y, out| {
        let (top, bottom) = rows[y];
        sums.fill(0);
        for (source, weight) in covered(rows[y]) {
            sums.iter_mut().zip(row(image, source)).for_each(|(sum, &value)| *sum += weight * u32::from(value));
        }
        for (out, &(left, right)) in out.iter_mut().zip(&columns) {
            *out = if right / 16 + 2 > image.width || bottom / 16 + 2 > image.height {
                row(image, top / 16)[(left / 16).min(image.width - 1)]
            } else {
                let sum: u64 = covered((left, right)).map(|(x, weight)| u64::from(weight) * u64::from(sums[x])).sum();
                ((sum + 128) / ((right - left) * (bottom - top)).max(1) as u64) as u8
            };
        }
    })
}

/// Pushes each pixel away from the mean of the box around it. A border of `RADIUS` is left alone.
fn sharpen<const RADIUS: usize>(image: Image, amount: f32) -> Image {
    let side = 2 * RADIUS + 1;
    let per_pixel = 1.0 / (side * side) as f32;
    let mut sums = vec![0u16; image.width];
    from_rows(image.width, image.height, |y, out| {
        out.copy_from_slice(row(&image, y));
        if y < RADIUS || y + RADIUS >= image.height {
            return;
        }
        sums.fill(0);
        for source in y - RADIUS..=y + RADIUS {
            sums.iter_mut().zip(row(&image, source)).for_each(|(sum, &value)| *sum += u16::from(value));
        }
        for (out, window) in out.iter_mut().skip(RADIUS).zip(sums.windows(side)) {
            let (value, mean) = (f32::from(*out), f32::from(window.iter().sum::<u16>()) * per_pixel);
            *out = (value + amount * (value - mean) + 0.5) as u8;
        }
    })
}
