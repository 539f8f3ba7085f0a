//! What printing, ageing and scanning do to type, in that order.

use image::codecs::jpeg::JpegEncoder;
use image::{ExtendedColorType, ImageFormat};
use rand::{Rng, RngExt};

use crate::Error;
use crate::plane::{CLOUDS, GRAIN, HISS, Plane, WHITE};

/// The fewest pixels to the em that a scan is left with: in grey, and in black and white.
const COARSEST: [f32; 2] = [15.0, 24.0];
/// Beyond this many pixels to the em, flaws stay the same size. It bounds the cost of a blur.
const FINEST: f32 = 150.0;

/// What a scan must be.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scan {
    /// Grey or black and white, and perhaps smaller than what was printed.
    Any,
    /// Black and white and of the same size, as a page with boxes is.
    Page,
}

pub(crate) struct Wear<'a, R> {
    /// The type size in pixels, which sets the size of the flaws.
    pub em: f32,
    /// 1 spans good and poor scans of ordinary print.
    pub strength: f32,
    pub random: &'a mut R,
}

impl<R: Rng> Wear<'_, R> {
    fn happens(&mut self, chance: f32) -> bool {
        self.random.random::<f32>() < chance * self.strength
    }

    /// From 0 to `most`, and more often small.
    fn up_to(&mut self, most: f32) -> f32 {
        most * self.strength * self.random.random::<f32>().powf(1.5)
    }

    pub fn apply(&mut self, clean: Plane, scan: Scan) -> Result<Plane, Error> {
        let (width, height) = (clean.width, clean.height());
        let is_binary = scan == Scan::Page || self.random.random_bool(0.45);
        let mut plane = if self.happens(0.75) { self.print(clean) } else { clean };

        let coarsest = (COARSEST[usize::from(is_binary)] / self.em).min(1.0);
        let scale = if self.happens(0.35) { self.random.random_range(coarsest..=1.0) } else { 1.0 };
        let focus = self.up_to(0.025) * self.em.min(FINEST) + 0.35 * (1.0 / scale - 1.0);
        plane = plane.blurred(focus);
        let depth = plane.ink_depth();
        if self.happens(0.12) {
            self.bleed_through(&mut plane, depth);
        }
        if scale < 1.0 {
            let [width, height] = [width, height].map(|side| (side as f32 * scale).ceil() as usize);
            plane = plane.resized(width, height);
        }

        // Levels are in eighths, as `stretch` rounds them.
        let (paper, contrast) = (255.0 - self.up_to(45.0), (8.0 - self.up_to(3.5)).round().max(3.0) / 8.0);
        plane.stretch(255.0, paper, contrast);
        let depth = depth * contrast;
        for (texture, most) in [(&CLOUDS, 0.06), (&GRAIN, 0.05), (&HISS, 0.07)] {
            if self.happens(0.5) {
                let deviation = self.up_to(most) * depth;
                plane.add(texture, deviation, self.random);
            }
        }
        if self.happens(if is_binary { 0.05 } else { 0.3 }) {
            plane = jpeg(&plane, (80.0 - self.up_to(70.0)).max(8.0) as u8)?;
        }
        if scan == Scan::Page && scale < 1.0 {
            plane = plane.resized(width, height);
        }
        if is_binary {
            plane.binarise((paper - depth * self.random.random_range(0.45..0.7)) as u8);
        }
        Ok(plane)
    }

    /// Ink spreads or fails to take, with ragged edges and specks. How far is measured against the ink that there is, so
    /// a hairline face keeps its letters.
    fn print(&mut self, mut plane: Plane) -> Plane {
        let em = self.em.min(FINEST);
        if self.happens(0.25) {
            let specks = self.up_to(1.0) * plane.pixels.len() as f32 / (self.em * self.em);
            for _ in 0..specks as usize {
                let side = 1 + (self.up_to(0.07) * em) as usize;
                let (start, width) = (self.random.random_range(0..plane.pixels.len()), plane.width);
                let shade = if self.random.random_bool(0.3) { 0 } else { WHITE };
                plane.pixels[start..]
                    .chunks_mut(width)
                    .take(side)
                    .for_each(|row| row.iter_mut().take(side).for_each(|pixel| *pixel = shade));
            }
        }
        plane = plane.blurred(em * self.random.random_range(0.01..0.024));
        let depth = plane.ink_depth();
        let spread = self.strength.min(1.2) * self.random.random_range(-0.4..0.27);
        let edge = depth * (0.66 + spread);
        for (texture, most) in [(&GRAIN, 0.25), (&CLOUDS, 0.14)] {
            let deviation = self.up_to(most) * edge.min(0.6 * depth);
            plane.add(texture, deviation, self.random);
        }
        plane.stretch(255.0 - edge, 128.0, (self.random.random_range(2.0..4.0) * 200.0 / depth).max(200.0 / edge));
        plane
    }

    /// The other side of the sheet shows, mirrored and soft.
    fn bleed_through(&mut self, plane: &mut Plane, depth: f32) {
        let back = plane.clone().blurred(0.035 * self.em.min(FINEST));
        let (shift, height) = (self.random.random_range(0..back.height()), back.height());
        let opacity = (depth * (0.08 + self.up_to(0.22))).min(255.0) as u16;
        for (y, row) in plane.rows_mut() {
            for (front, &behind) in row.iter_mut().zip(back.row(((y as usize + shift) % height) as isize).iter().rev())
            {
                *front = front.saturating_sub(((u16::from(!behind) * opacity) >> 8) as u8);
            }
        }
    }
}

fn jpeg(plane: &Plane, quality: u8) -> Result<Plane, Error> {
    let mut file = Vec::new();
    let decoded = JpegEncoder::new_with_quality(&mut file, quality)
        .encode(&plane.pixels, plane.width as u32, plane.height() as u32, ExtendedColorType::L8)
        .and_then(|()| image::load_from_memory_with_format(&file, ImageFormat::Jpeg));
    let decoded = decoded.map_err(|cause| Error::Style(format!("cannot degrade the image: {cause}")))?;
    Ok(Plane { width: plane.width, pixels: decoded.into_luma8().into_raw() })
}
