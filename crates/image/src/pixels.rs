//! Pixels in the two forms that Tesseract's recognizer takes: 8-bit grey and 8-bit colour.

use std::borrow::Cow;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ExtendedColorType, ImageEncoder};
use ocrtrain_files::Problem;
use twox_hash::XxHash3_64;

use crate::rect::Rect;

/// The limit for one line. A line across a broadsheet at 1200 dpi has 5 million pixels.
pub const MAX_LINE_PIXELS: u64 = 25_000_000;
/// The limit for an image file, and for its samples before they are converted to 8 bits.
pub const MAX_DECODED_BYTES: u64 = 800 << 20;
const GREEN: usize = 1;

/// An image of at least one pixel, stored row by row, in which 0 is black.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub(crate) width: usize,
    pub(crate) height: usize,
    /// It is 1 for grey and 3 for colour.
    pub(crate) channels: usize,
    pub(crate) pixels: Vec<u8>,
}

/// Refuses an image that has no pixels, or more than `limit`.
pub fn check_size(width: u32, height: u32, limit: u64) -> Result<(), Problem> {
    let pixels = u64::from(width) * u64::from(height);
    if pixels == 0 {
        return Err(Problem::new("it has no pixels"));
    }
    if pixels > limit {
        return Err(Problem::new(format!("it is {width} x {height}, and the limit is {limit} pixels; scale it down")));
    }
    Ok(())
}

impl Image {
    /// Creates a grey image with rows of `width` pixels.
    pub fn grey(width: usize, pixels: Vec<u8>) -> Result<Self, Problem> {
        Self::with_channels(width, 1, pixels)
    }

    /// One white pixel, which stands in for an image that is not needed.
    pub fn dot() -> Self {
        Self { width: 1, height: 1, channels: 1, pixels: vec![u8::MAX] }
    }

    /// Creates a colour image with rows of `width` pixels, each of which has a red, a green and a blue byte.
    pub fn colour(width: usize, pixels: Vec<u8>) -> Result<Self, Problem> {
        Self::with_channels(width, 3, pixels)
    }

    /// Creates a colour image from pixels that also have an opacity, as their fourth byte, and puts white behind them.
    pub fn colour_on_white(width: usize, pixels: Vec<u8>) -> Result<Self, Problem> {
        Self::colour(width, remove_alpha(&Self::with_channels(width, 4, pixels)?.pixels, 3))
    }

    /// Creates an image with rows of `width` pixels, each of which has `channels` bytes.
    pub fn with_channels(width: usize, channels: usize, pixels: Vec<u8>) -> Result<Self, Problem> {
        if pixels.is_empty() || !pixels.len().is_multiple_of(width.saturating_mul(channels)) {
            return Err(Problem::new(format!("{} pixels do not make rows of {width}", pixels.len() / channels)));
        }
        Ok(Self { width, height: pixels.len() / width / channels, channels, pixels })
    }

    /// Converts an image to 8 bits, and puts white behind anything transparent.
    pub(crate) fn on_white(image: DynamicImage) -> Self {
        let width = image.width() as usize;
        let height = image.height() as usize;
        let channels = if image.color().has_color() { 3 } else { 1 };
        let pixels = match (channels, image.color().has_alpha()) {
            (1, false) => image.into_luma8().into_raw(),
            (1, true) => remove_alpha(&image.into_luma_alpha8(), channels),
            (_, false) => image.into_rgb8().into_raw(),
            (_, true) => remove_alpha(&image.into_rgba8(), channels),
        };
        Self { width, height, channels, pixels }
    }

    /// Copies out the samples of one channel.
    pub fn channel(&self, channel: usize) -> Vec<u8> {
        self.pixels.iter().skip(channel).step_by(self.channels).copied().collect()
    }

    /// Hashes the size and the shades. Every lossless copy of a picture has the same, whether it is stored as grey or as
    /// colour.
    pub fn fingerprint(&self) -> u64 {
        let shades = if self.channels == 1 { Cow::Borrowed(&self.pixels[..]) } else { Cow::Owned(self.channel(GREEN)) };
        XxHash3_64::oneshot_with_seed(self.width as u64, &shades)
    }

    /// Encodes the image as a PNG file.
    pub fn to_png(&self) -> Result<Vec<u8>, Problem> {
        let colour = if self.channels == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 };
        let mut png = Vec::new();
        let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
        encoder.write_image(&self.pixels, self.width as u32, self.height as u32, colour)?;
        Ok(png)
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// The rows, with one byte for each grey pixel or three for each colour one.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// The same rows, to paint on.
    pub fn pixels_mut(&mut self) -> &mut [u8] {
        &mut self.pixels
    }

    /// The bytes of each pixel: 1 for grey and 3 for colour.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// Whether it is clearly wider than it is high. A line of vertical text is that only after it has been rotated.
    pub fn lies_flat(&self) -> bool {
        2 * self.width > 3 * self.height
    }

    /// Returns the negative of the image.
    pub fn inverted(&self) -> Self {
        Self { pixels: self.pixels.iter().map(|value| !value).collect(), ..*self }
    }

    /// Rotates the image a quarter turn anticlockwise, as Tesseract does with a vertical line.
    pub fn turned_left(&self) -> Self {
        self.turned(|x, y| (self.width - 1 - y, x))
    }

    /// Rotates the image a quarter turn clockwise.
    pub fn turned_right(&self) -> Self {
        self.turned(|x, y| (y, self.height - 1 - x))
    }

    /// `source` maps the position of a new pixel to that of the old one.
    fn turned(&self, source: impl Fn(usize, usize) -> (usize, usize)) -> Self {
        // New columns are filled this many at a time, so that the old rows which they come from stay in the cache.
        const BAND: usize = 64;
        let width = self.height;
        let channels = self.channels;
        let mut pixels = vec![0; self.pixels.len()];
        for start in (0..width).step_by(BAND) {
            for (y, row) in pixels.chunks_exact_mut(width * channels).enumerate() {
                for channel in 0..channels {
                    for x in start..width.min(start + BAND) {
                        let (from_x, from_y) = source(x, y);
                        row[x * channels + channel] = self.pixels[(from_y * self.width + from_x) * channels + channel];
                    }
                }
            }
        }
        Self { width, height: self.width, channels, pixels }
    }

    /// Returns the part of the image inside `rect`, if there is any.
    pub fn crop(&self, rect: Rect) -> Option<Self> {
        let clip = |edge: i32, size: usize| (edge.max(0) as usize).min(size);
        let columns = clip(rect.left, self.width)..clip(rect.right, self.width);
        let rows = clip(rect.top, self.height)..clip(rect.bottom, self.height);
        if columns.is_empty() || rows.is_empty() {
            return None;
        }
        let width = columns.len();
        let height = rows.len();
        let mut pixels = Vec::with_capacity(width * height * self.channels);
        for y in rows {
            let start = (y * self.width + columns.start) * self.channels;
            pixels.extend_from_slice(&self.pixels[start..start + width * self.channels]);
        }
        Some(Self { width, height, channels: self.channels, pixels })
    }
}

/// Blends pixels with white. Each has `channels` samples and then its opacity.
fn remove_alpha(samples: &[u8], channels: usize) -> Vec<u8> {
    let mut blended = Vec::with_capacity(samples.len() / (channels + 1) * channels);
    for pixel in samples.chunks_exact(channels + 1) {
        let opacity = u32::from(pixel[channels]);
        for &sample in &pixel[..channels] {
            let ink = u32::from(255 - sample);
            blended.push(255 - ((ink * opacity + 127) / 255) as u8);
        }
    }
    blended
}
