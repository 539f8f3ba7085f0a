//! Imitates what a camera does to a display, a plate or a label: optics first, then colour and light, then the sensor.
//!
//! The ink is always darker than its ground. A line with light ink is made as the negative of one of these, so each
//! flaw that lightens a photograph has a twin that darkens it.

use image::ExtendedColorType;
use ocrtrain_image::Image;
use rand::{Rng, RngExt};

use crate::degrade::through_jpeg;
use crate::error::Error;
use crate::grey::{GreyImage, WHITE};
use crate::texture::{BLOTCHES, PAPER_GRAIN, SENSOR_NOISE};

/// A photograph has at least this many pixels to the em.
const MIN_EM: f32 = 16.0;
/// Flaws grow with the type only up to this many pixels to the em. That bounds the cost of a blur.
const MAX_FLAW_EM: f32 = 100.0;
/// The weights with which Tesseract makes red, green and blue into grey.
const LUMINANCE: [f32; 3] = [0.3, 0.5, 0.2];

/// Red, green and blue, from 0 to 255.
type Colour = [f32; 3];

/// Applies a random choice of flaws to an image.
pub(crate) struct Camera<'a, R> {
    /// The type size in pixels, which sets the size of the flaws.
    pub em: f32,
    /// At a strength of 1, the results range from good to poor photographs.
    pub strength: f32,
    pub random: &'a mut R,
}

impl<R: Rng> Camera<'_, R> {
    pub fn photograph(&mut self, clean: GreyImage) -> Result<Image, Error> {
        let grey_image = self.through_optics(clean);
        let (ink, ground) = self.colours();
        let mut contrast = (luminance(ground) - luminance(ink)) * grey_image.ink_darkness() / 255.0;
        let mut channels = self.lit(&grey_image, ink, ground);
        if self.happens(0.4) {
            contrast = self.add_reflection(&mut channels, contrast);
        }
        for (texture, probability, max_sigma) in
            [(&SENSOR_NOISE, 0.8, 0.3), (&PAPER_GRAIN, 0.3, 0.15), (&BLOTCHES, 0.3, 0.12)]
        {
            if self.happens(probability) {
                let sigma = self.up_to(max_sigma) * contrast;
                for channel in &mut channels {
                    channel.add_noise(texture, sigma, self.random);
                }
            }
        }

        let [red, green, blue] = channels.map(|channel| channel.pixels);
        let mut pixels: Vec<u8> = (0..red.len()).flat_map(|at| [red[at], green[at], blue[at]]).collect();
        if self.happens(0.35) {
            let quality = (90.0 - self.up_to(75.0)).max(10.0) as u8;
            pixels = through_jpeg(&pixels, &grey_image, ExtendedColorType::Rgb8, quality)?.into_rgb8().into_raw();
        }
        Image::colour(grey_image.width, pixels).map_err(|cause| Error::Style(cause.to_string()))
    }

    /// Decides whether a flaw occurs. It has this probability at a strength of 1.
    fn happens(&mut self, probability: f32) -> bool {
        self.random.random::<f32>() < probability * self.strength
    }

    /// Draws the size of a flaw. At a strength of 1 it is from 0 to `limit`.
    fn up_to(&mut self, limit: f32) -> f32 {
        limit * self.strength * self.random.random::<f32>()
    }

    /// Adds blooming, a halo, the camera's shake, poor focus and a low resolution.
    fn through_optics(&mut self, mut grey_image: GreyImage) -> GreyImage {
        let em = self.em.min(MAX_FLAW_EM);
        if self.happens(0.3) {
            grey_image = grey_image.blurred(self.up_to(0.03) * em);
            grey_image.remap_levels(255.0, 255.0, self.random.random_range(1.2..2.5));
        }
        if self.happens(0.2) {
            let halo = grey_image.clone().blurred(self.random.random_range(0.05..0.12) * em);
            for (pixel, glow) in grey_image.pixels.iter_mut().zip(halo.pixels) {
                *pixel = (*pixel).min(WHITE - (WHITE - glow) / 2);
            }
        }
        if self.happens(0.25) {
            let length = self.up_to(0.16) * em;
            grey_image = shaken(&grey_image, length, self.random.random_range(0.0..std::f32::consts::PI));
        }

        // The blur also prevents aliasing.
        let min_scale = (MIN_EM / self.em).min(1.0);
        let scale = if self.happens(0.5) { self.random.random_range(min_scale..=1.0) } else { 1.0 };
        grey_image = grey_image.blurred(self.up_to(0.055) * em + 0.35 * (1.0 / scale - 1.0));
        if scale < 1.0 {
            let scaled = |side: usize| (side as f32 * scale).ceil() as usize;
            grey_image = grey_image.resized(scaled(grey_image.width), scaled(grey_image.height()));
        }
        grey_image
    }

    /// Chooses the colours of the ink and of the ground. The greater the strength, the less they need differ.
    fn colours(&mut self) -> (Colour, Colour) {
        let min_contrast = (120.0 - 80.0 * self.strength).max(20.0);
        loop {
            let ink = self.colour();
            let ground = self.colour();
            if luminance(ground) - luminance(ink) >= min_contrast {
                return (ink, ground);
            }
        }
    }

    fn colour(&mut self) -> Colour {
        let grey: f32 = self.random.random_range(0.0..255.0);
        let saturation: f32 = self.random.random();
        std::array::from_fn(|_| grey + saturation * (self.random.random_range(0.0..255.0f32) - grey))
    }

    /// Colours the image, under light that falls off across it and with a patch of glare or of shadow.
    fn lit(&mut self, grey_image: &GreyImage, ink: Colour, ground: Colour) -> [GreyImage; 3] {
        let falloff_x = self.up_to(0.6) - self.up_to(0.6);
        let falloff_y = self.up_to(0.3) - self.up_to(0.3);
        let patch_opacity = if self.happens(0.35) { self.up_to(0.65).min(0.8) } else { 0.0 };
        let patch_shade = if self.random.random() { 255.0 } else { 0.0 };
        let columns = self.lighting_along(grey_image.width, grey_image.height(), falloff_x);
        let rows = self.lighting_along(grey_image.height(), grey_image.height(), falloff_y);

        std::array::from_fn(|channel| {
            let mut lit = grey_image.clone();
            let per_level = (ground[channel] - ink[channel]) / 255.0;
            for (pixels, row) in lit.pixels.chunks_exact_mut(grey_image.width).zip(&rows) {
                for (pixel, column) in pixels.iter_mut().zip(&columns) {
                    let shade = (ink[channel] + per_level * f32::from(*pixel)) * column.gain * row.gain;
                    *pixel = (shade + (patch_shade - shade) * patch_opacity * column.patch * row.patch) as u8;
                }
            }
            lit
        })
    }

    /// Veils the line with a reflection that brightens towards its top or its foot, by up to three times the contrast
    /// that is left, and returns that contrast. An int8 model sees only the range of shades in a line's middle row, so
    /// it has to learn what remains of the ink above and below.
    fn add_reflection(&mut self, channels: &mut [GreyImage; 3], contrast: f32) -> f32 {
        let rise = self.up_to(3.0).min(3.0) * contrast;
        let opacity = rise / (rise + 255.0);
        let is_brighter_above: bool = self.random.random();
        for channel in channels {
            let height = channel.height();
            for (y, row) in channel.pixels.chunks_exact_mut(channel.width).enumerate() {
                let shade = 255.0 * if is_brighter_above { height - y } else { y } as f32 / height as f32;
                for pixel in row {
                    *pixel = (f32::from(*pixel) * (1.0 - opacity) + shade * opacity) as u8;
                }
            }
        }
        contrast * (1.0 - opacity)
    }

    /// The light at each of `length` pixels along one axis. The patch is about as large as the line is high.
    fn lighting_along(&mut self, length: usize, line_height: usize, falloff: f32) -> Vec<Lighting> {
        let centre = self.random.random_range(0.0..length as f32);
        let radius = self.random.random_range(0.25..1.2f32) * line_height as f32;
        let at = |position: usize| Lighting {
            gain: 1.0 + falloff * (position as f32 / length as f32 - 0.5),
            patch: (-((position as f32 - centre) / radius).powi(2)).exp(),
        };
        (0..length).map(at).collect()
    }
}

/// One axis's factors of the light at a pixel.
struct Lighting {
    gain: f32,
    patch: f32,
}

fn luminance(colour: Colour) -> f32 {
    colour.iter().zip(LUMINANCE).map(|(value, weight)| value * weight).sum()
}

/// Averages copies of an image along a path of `length` pixels.
fn shaken(grey_image: &GreyImage, length: f32, angle: f32) -> GreyImage {
    let copies = length as usize + 1;
    let mut sums = vec![0; grey_image.pixels.len()];
    for copy in 0..copies {
        let distance = copy as f32 - (copies - 1) as f32 / 2.0;
        let right = (distance * angle.cos()).round() as isize;
        let down = (distance * angle.sin()).round() as isize;
        for (y, sums) in (0..).zip(sums.chunks_exact_mut(grey_image.width)) {
            let row = grey_image.row(y + down);
            for (x, sum) in sums.iter_mut().enumerate() {
                *sum += usize::from(row[x.saturating_add_signed(right).min(grey_image.width - 1)]);
            }
        }
    }
    GreyImage { width: grey_image.width, pixels: sums.into_iter().map(|sum| (sum / copies) as u8).collect() }
}
