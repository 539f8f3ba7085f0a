//! Imitates what printing, ageing and scanning do to type, in that order.
//!
//! `imageproc` 0.27 is not used here, because on a line it takes 25 times as long for the bleed-through, its
//! salt-and-pepper noise takes over 400 times as long as the specks, and its morphology, although it takes 0.3 times as
//! long as the uneven inking, moves edges only evenly and by whole pixels.

use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ExtendedColorType, ImageFormat};
use rand::{Rng, RngExt};

use crate::error::Error;
use crate::grey::{BLACK, GreyImage, WHITE};
use crate::texture::{BLOTCHES, PAPER_GRAIN, SENSOR_NOISE};

/// A scan keeps at least this many pixels to the em. Black and white needs more of them than grey does.
const MIN_GREY_EM: f32 = 15.0;
const MIN_BINARY_EM: f32 = 24.0;
/// Flaws grow with the type only up to this many pixels to the em. That bounds the cost of a blur.
const MAX_FLAW_EM: f32 = 150.0;

/// What the degraded image is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    /// A line may be grey or black and white, and may be smaller than it was drawn.
    Line,
    /// A page must be black and white, and must keep its size so that its boxes still fit.
    Page,
    /// A page with a layout keeps its size too, but may be grey.
    Layout,
}

/// Applies a random choice of flaws to an image.
pub(crate) struct Degrader<'a, R> {
    /// The type size in pixels, which sets the size of the flaws.
    pub em: f32,
    /// At a strength of 1, the results range from good to poor scans of ordinary print.
    pub strength: f32,
    pub random: &'a mut R,
}

impl<R: Rng> Degrader<'_, R> {
    pub fn apply(&mut self, clean: GreyImage, target: Target) -> Result<GreyImage, Error> {
        let width = clean.width;
        let height = clean.height();
        let is_binary = target == Target::Page || self.random.random_bool(0.45);
        let mut grey_image = if self.happens(0.75) { self.ink_unevenly(clean) } else { clean };

        // The scan is out of focus, and may have a lower resolution. The blur then also prevents aliasing.
        let min_em = if is_binary { MIN_BINARY_EM } else { MIN_GREY_EM };
        let min_scale = (min_em / self.em).min(1.0);
        let scale = if self.happens(0.35) { self.random.random_range(min_scale..=1.0) } else { 1.0 };
        let sigma = self.up_to(0.025) * self.flaw_em() + 0.35 * (1.0 / scale - 1.0);
        grey_image = grey_image.blurred(sigma);
        let darkness = grey_image.ink_darkness();
        if self.happens(0.12) {
            self.add_bleed_through(&mut grey_image, darkness);
        }
        if scale < 1.0 {
            let scaled = |side: usize| (side as f32 * scale).ceil() as usize;
            grey_image = grey_image.resized(scaled(width), scaled(height));
        }

        // The paper darkens and the ink fades. The contrast is in eighths, because `remap_levels` rounds it to those.
        let paper = 255.0 - self.up_to(45.0);
        let contrast = (8.0 - self.up_to(3.5)).round().max(3.0) / 8.0;
        grey_image.remap_levels(255.0, paper, contrast);
        let darkness = darkness * contrast;
        for (texture, max_sigma) in [(&BLOTCHES, 0.06), (&PAPER_GRAIN, 0.05), (&SENSOR_NOISE, 0.07)] {
            if self.happens(0.5) {
                let sigma = self.up_to(max_sigma) * darkness;
                grey_image.add_noise(texture, sigma, self.random);
            }
        }

        let jpeg_probability = if is_binary { 0.05 } else { 0.3 };
        if self.happens(jpeg_probability) {
            let quality = (80.0 - self.up_to(70.0)).max(8.0) as u8;
            grey_image.pixels =
                through_jpeg(&grey_image.pixels, &grey_image, ExtendedColorType::L8, quality)?.into_luma8().into_raw();
        }
        if target != Target::Line && scale < 1.0 {
            grey_image = grey_image.resized(width, height);
        }
        if is_binary {
            let threshold = paper - darkness * self.random.random_range(0.45..0.7);
            grey_image.binarise(threshold as u8);
        }
        Ok(grey_image)
    }

    /// Decides whether a flaw occurs. It has this probability at a strength of 1.
    fn happens(&mut self, probability: f32) -> bool {
        self.random.random::<f32>() < probability * self.strength
    }

    /// Draws the size of a flaw. At a strength of 1 it is from 0 to `limit`, and small sizes are more likely.
    fn up_to(&mut self, limit: f32) -> f32 {
        limit * self.strength * self.random.random::<f32>().powf(1.5)
    }

    fn flaw_em(&self) -> f32 {
        self.em.min(MAX_FLAW_EM)
    }

    /// Makes strokes thicker or thinner, with ragged edges: it blurs them, adds noise, and sharpens them again around a
    /// random level.
    ///
    /// That level is relative to the darkness of the blurred ink, so even a hairline face keeps its letters.
    fn ink_unevenly(&mut self, mut grey_image: GreyImage) -> GreyImage {
        if self.happens(0.25) {
            self.add_specks(&mut grey_image);
        }
        grey_image = grey_image.blurred(self.flaw_em() * self.random.random_range(0.01..0.024));
        let darkness = grey_image.ink_darkness();
        let thinning = self.strength.min(1.2) * self.random.random_range(-0.4..0.27);
        let edge_darkness = darkness * (0.66 + thinning);
        for (texture, max_sigma) in [(&PAPER_GRAIN, 0.25), (&BLOTCHES, 0.14)] {
            let sigma = self.up_to(max_sigma) * edge_darkness.min(0.6 * darkness);
            grey_image.add_noise(texture, sigma, self.random);
        }
        let gain = (self.random.random_range(2.0..4.0) * 200.0 / darkness).max(200.0 / edge_darkness);
        grey_image.remap_levels(255.0 - edge_darkness, 128.0, gain);
        grey_image
    }

    /// Scatters small black and white squares, up to one for each square em.
    fn add_specks(&mut self, grey_image: &mut GreyImage) {
        let count = self.up_to(1.0) * grey_image.pixels.len() as f32 / (self.em * self.em);
        for _ in 0..count as usize {
            let side = 1 + (self.up_to(0.07) * self.flaw_em()) as usize;
            let corner = self.random.random_range(0..grey_image.pixels.len());
            let shade = if self.random.random_bool(0.3) { BLACK } else { WHITE };
            for row in grey_image.pixels[corner..].chunks_mut(grey_image.width).take(side) {
                let length = side.min(row.len());
                row[..length].fill(shade);
            }
        }
    }

    /// Lets the other side of the sheet show through. The image itself stands in for that side: it is blurred,
    /// mirrored and shifted down.
    fn add_bleed_through(&mut self, grey_image: &mut GreyImage, darkness: f32) {
        let back = grey_image.clone().blurred(0.035 * self.flaw_em());
        let height = back.height();
        let shift = self.random.random_range(0..height);
        let opacity = (darkness * (0.08 + self.up_to(0.22))).min(255.0) as u16;
        for (y, row) in grey_image.rows_mut() {
            let back_row = back.row(((y as usize + shift) % height) as isize);
            for (front, &behind) in row.iter_mut().zip(back_row.iter().rev()) {
                let ink_behind = u16::from(WHITE - behind);
                *front = front.saturating_sub(((ink_behind * opacity) >> 8) as u8);
            }
        }
    }
}

/// Compresses an image of the same size as `image` as a JPEG, and decodes it again.
pub(crate) fn through_jpeg(
    samples: &[u8],
    grey_image: &GreyImage,
    colour: ExtendedColorType,
    quality: u8,
) -> Result<DynamicImage, Error> {
    let failure = |cause| Error::Style(format!("cannot degrade the image: {cause}"));
    let mut file = Vec::new();
    JpegEncoder::new_with_quality(&mut file, quality)
        .encode(samples, grey_image.width as u32, grey_image.height() as u32, colour)
        .map_err(failure)?;
    image::load_from_memory_with_format(&file, ImageFormat::Jpeg).map_err(failure)
}
