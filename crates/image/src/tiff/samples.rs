//! Converts a TIFF's samples, of whatever kind, to 8-bit grey or colour.

use image::{DynamicImage, ImageBuffer};
use ocrtrain_files::Problem;
use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};
use tiff::tags::Tag;

use super::directory::View;
use crate::pixels::Image;

// These are values of the ExtraSamples tag. Any other value is taken to mean plain transparency.
const UNSPECIFIED: u16 = 0;
const PREMULTIPLIED: u16 = 1;

pub(super) type PageDecoder<'a> = Decoder<View<'a>>;

pub(super) fn unsupported(what: &str) -> Problem {
    Problem::new(format!("a TIFF with {what} is not supported; convert it to PNG"))
}

/// Looks up the colour of each pixel. `indices` has been decoded as grey, so its values are spread over 0 to 255.
/// `palette` has all the reds, then the greens, then the blues.
pub(super) fn apply_palette(indices: &Image, palette: &[u16]) -> Result<Image, Problem> {
    let colours = palette.len() / 3;
    if !(2..=256).contains(&colours) || indices.channels != 1 {
        return Err(unsupported("this kind of palette"));
    }
    let colour = |&shade: &u8| {
        let index = usize::from(shade) * (colours - 1) / 255;
        [0, 1, 2].map(|channel| to_8_bits(palette[channel * colours + index]))
    };
    Ok(Image { channels: 3, pixels: indices.pixels.iter().flat_map(colour).collect(), ..*indices })
}

pub(super) fn read_samples(decoder: &mut PageDecoder) -> Result<Image, Problem> {
    let (width, height) = decoder.dimensions()?;
    let colour = decoder.colortype()?;
    let unsupported_colour = || unsupported(&format!("{colour:?} samples"));
    let mut decoded = DecodingResult::U8(Vec::new());
    let layout = decoder.read_image_to_buffer(&mut decoded)?;
    if decoded.as_buffer(0).byte_len() < layout.complete_len {
        return Err(unsupported("colour planes of this size"));
    }

    let mut samples = match (decoded, colour) {
        (DecodingResult::U8(packed), ColorType::Gray(bits @ (1 | 2 | 4))) => {
            unpack(&packed, width as usize, bits.into())
        }
        (DecodingResult::U8(samples), _) if colour.bit_depth() == 8 => samples,
        (DecodingResult::U16(samples), _) if colour.bit_depth() == 16 => samples.into_iter().map(to_8_bits).collect(),
        _ => return Err(unsupported_colour()),
    };
    if layout.planes > 1 {
        samples = interleave(&samples, width as usize * height as usize, colour.num_samples().into());
    }

    let channels = match colour {
        ColorType::Gray(_) => 1,
        ColorType::GrayA(_) | ColorType::Multiband { num_samples: 2, .. } => 2,
        ColorType::RGB(_) => 3,
        ColorType::RGBA(_) => 4,
        ColorType::YCbCr(8) => {
            ycbcr_to_rgb(&mut samples);
            3
        }
        ColorType::CMYK(_) => {
            samples = cmyk_to_rgb(&samples);
            3
        }
        _ => return Err(unsupported_colour()),
    };
    let extra_samples = decoder.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.unwrap_or_default();
    let has_extra_sample = channels == 2 || channels == 4;
    if has_extra_sample && let [meaning @ (UNSPECIFIED | PREMULTIPLIED)] = extra_samples[..] {
        make_opaque(&mut samples, channels, meaning);
    }

    let image = match channels {
        1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
        2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8),
        3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
    };
    image.map(Image::on_white).ok_or_else(|| unsupported("this layout of samples"))
}

fn to_8_bits(sample: u16) -> u8 {
    ((u32::from(sample) + 128) / 257) as u8
}

/// Spreads samples of fewer than 8 bits over 0 to 255. Each row starts on a new byte.
fn unpack(packed: &[u8], width: usize, bits: usize) -> Vec<u8> {
    let highest = (1u8 << bits) - 1;
    let sample = move |row: &[u8], x: usize| {
        let first_bit = x * bits;
        let shift = 8 - bits - first_bit % 8;
        ((row[first_bit / 8] >> shift) & highest) * (255 / highest)
    };
    let mut samples = Vec::with_capacity(packed.len() * 8 / bits);
    for row in packed.chunks_exact((width * bits).div_ceil(8)) {
        samples.extend((0..width).map(|x| sample(row, x)));
    }
    samples
}

/// Interleaves separate planes of this many pixels. Planes beyond `channels` have no stated meaning, and are dropped.
fn interleave(planes: &[u8], pixels: usize, channels: usize) -> Vec<u8> {
    let planes: Vec<&[u8]> = planes.chunks_exact(pixels).take(channels).collect();
    (0..pixels).flat_map(|pixel| planes.iter().map(move |plane| plane[pixel])).collect()
}

/// Converts in place, with the coefficients that JPEG uses.
fn ycbcr_to_rgb(samples: &mut [u8]) {
    for pixel in samples.chunks_exact_mut(3) {
        let luma = f32::from(pixel[0]);
        let blue = f32::from(pixel[1]) - 128.0;
        let red = f32::from(pixel[2]) - 128.0;
        let rgb = [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue];
        pixel.copy_from_slice(&rgb.map(|value| (value + 0.5) as u8));
    }
}

fn cmyk_to_rgb(samples: &[u8]) -> Vec<u8> {
    let to_rgb = |&[cyan, magenta, yellow, black]: &[u8; 4]| {
        [cyan, magenta, yellow].map(|ink| (u16::from(!ink) * u16::from(!black) / 255) as u8)
    };
    let (pixels, _) = samples.as_chunks();
    pixels.iter().flat_map(to_rgb).collect()
}

/// Sets the last sample of each pixel to opaque. If it was a premultiplied opacity, the pixel is first put on white.
fn make_opaque(samples: &mut [u8], channels: usize, meaning: u16) {
    for pixel in samples.chunks_exact_mut(channels) {
        let opacity = std::mem::replace(&mut pixel[channels - 1], 255);
        if meaning == PREMULTIPLIED {
            for sample in pixel {
                *sample = sample.saturating_add(255 - opacity);
            }
        }
    }
}
