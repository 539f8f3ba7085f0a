//! Pixels in the two forms that Tesseract's recogniser takes: 8-bit grey and 8-bit colour.

use std::borrow::Cow;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, ExtendedColorType, ImageEncoder};
use twox_hash::XxHash3_64;

use crate::Problem;

/// A line across a broadsheet at 1200 dpi has 5 million.
pub(crate) const MAX_LINE_PIXELS: u64 = 25_000_000;
/// Of an image file, and of its samples before they are brought to 8 bits.
pub(crate) const MAX_DECODED_BYTES: u64 = 800 << 20;

/// A rectangle of pixels, counted from the top left. `right` and `bottom` lie just outside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

impl Rect {
    /// With `across` more pixels at the left and at the right, and `down` more above and below.
    pub fn grown(self, across: i32, down: i32) -> Self {
        Self {
            left: self.left.saturating_sub(across),
            top: self.top.saturating_sub(down),
            right: self.right.saturating_add(across),
            bottom: self.bottom.saturating_add(down),
        }
    }

    /// The smallest rectangle around both.
    pub fn union(self, other: Self) -> Self {
        Self {
            left: self.left.min(other.left),
            top: self.top.min(other.top),
            right: self.right.max(other.right),
            bottom: self.bottom.max(other.bottom),
        }
    }
}

/// An image of at least one pixel, row by row, in which 0 is black.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    pub(crate) width: usize,
    pub(crate) height: usize,
    /// 1 or 3.
    pub(crate) channels: usize,
    pub(crate) pixels: Vec<u8>,
}

pub(crate) fn check_size(width: u32, height: u32, limit: u64) -> Result<(), Problem> {
    match u64::from(width) * u64::from(height) {
        0 => Err(Problem::new("it has no pixels")),
        pixels if pixels > limit => {
            Err(Problem::new(format!("it is {width} x {height}, and the limit is {limit} pixels; scale it down")))
        }
        _ => Ok(()),
    }
}

impl Image {
    /// A grey image with rows of `width` pixels.
    pub fn grey(width: usize, pixels: Vec<u8>) -> Result<Self, Problem> {
        Self::with_channels(width, 1, pixels)
    }

    /// The same with a red, a green and a blue byte for each pixel.
    pub fn colour(width: usize, pixels: Vec<u8>) -> Result<Self, Problem> {
        Self::with_channels(width, 3, pixels)
    }

    fn with_channels(width: usize, channels: usize, pixels: Vec<u8>) -> Result<Self, Problem> {
        if pixels.is_empty() || !pixels.len().is_multiple_of(width.saturating_mul(channels)) {
            return Err(Problem::new(format!("{} pixels do not make rows of {width}", pixels.len() / channels)));
        }
        Ok(Self { width, height: pixels.len() / width / channels, channels, pixels })
    }

    /// Of the size and the shades. A grey picture has the same one whether it was stored as grey or as colour.
    pub(crate) fn hash(&self) -> u64 {
        let green = || self.pixels.iter().skip(1).step_by(3).copied().collect();
        let shades: Cow<[u8]> = if self.channels == 1 { Cow::Borrowed(&self.pixels) } else { Cow::Owned(green()) };
        XxHash3_64::oneshot_with_seed(self.width as u64, &shades)
    }

    /// Brings an image to 8 bits, with white behind anything transparent.
    pub(crate) fn on_white(image: DynamicImage) -> Self {
        let (width, height) = (image.width() as usize, image.height() as usize);
        let channels = if image.color().has_color() { 3 } else { 1 };
        let blend = |with_alpha: Vec<u8>| {
            let blend_pixel = |pixel: &[u8], channel: usize| {
                255 - ((u32::from(255 - pixel[channel]) * u32::from(pixel[channels]) + 127) / 255) as u8
            };
            let pixels = with_alpha.chunks_exact(channels + 1);
            pixels.flat_map(|pixel| (0..channels).map(move |channel| blend_pixel(pixel, channel))).collect()
        };
        let pixels = match (channels, image.color().has_alpha()) {
            (1, false) => image.into_luma8().into_raw(),
            (1, true) => blend(image.into_luma_alpha8().into_raw()),
            (_, false) => image.into_rgb8().into_raw(),
            (_, true) => blend(image.into_rgba8().into_raw()),
        };
        Self { width, height, channels, pixels }
    }

    /// The image as a PNG file.
    pub fn to_png(&self) -> Result<Vec<u8>, Problem> {
        let (mut png, colour) =
            (Vec::new(), if self.channels == 1 { ExtendedColorType::L8 } else { ExtendedColorType::Rgb8 });
        let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Fast, FilterType::Up);
        encoder.write_image(&self.pixels, self.width as u32, self.height as u32, colour)?;
        Ok(png)
    }

    /// In pixels.
    pub fn width(&self) -> usize {
        self.width
    }

    /// In pixels.
    pub fn height(&self) -> usize {
        self.height
    }

    /// One byte for each grey pixel, or three for each colour one.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    /// Whether it is clearly wider than it is high, as no vertical line is before it is turned.
    pub fn lies_flat(&self) -> bool {
        2 * self.width > 3 * self.height
    }

    /// Turned a quarter anticlockwise, which lays a vertical line flat as Tesseract does.
    pub fn turned_left(&self) -> Self {
        self.turned(|x, y| (self.width - 1 - y, x))
    }

    /// Turned a quarter clockwise.
    pub fn turned_right(&self) -> Self {
        self.turned(|x, y| (y, self.height - 1 - x))
    }

    fn turned(&self, source: impl Fn(usize, usize) -> (usize, usize)) -> Self {
        // A band of columns at a time, so that the rows which it reads stay in the cache.
        const BAND: usize = 64;
        let (width, channels, mut pixels) = (self.height, self.channels, vec![0; self.pixels.len()]);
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

    /// The part inside `rect`, if there is any.
    pub(crate) fn crop(&self, rect: Rect) -> Option<Self> {
        let clip = |edge: i32, size: usize| (edge.max(0) as usize).min(size);
        let columns = clip(rect.left, self.width) * self.channels..clip(rect.right, self.width) * self.channels;
        let rows = clip(rect.top, self.height)..clip(rect.bottom, self.height);
        if columns.is_empty() || rows.is_empty() {
            return None;
        }
        let row = |y: usize| &self.pixels[y * self.width * self.channels..][columns.clone()];
        let pixels = rows.clone().map(row).collect::<Vec<_>>().concat();
        Some(Self { width: columns.len() / self.channels, height: rows.len(), channels: self.channels, pixels })
    }
}
