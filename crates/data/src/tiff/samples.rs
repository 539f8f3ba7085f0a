//! Brings a TIFF's samples, of whatever kind, to 8-bit grey or colour.

use image::{DynamicImage, ImageBuffer};
use tiff::decoder::DecodingResult;
use tiff::{ColorType, tags::Tag};

use super::read::{Page, unsupported};
use crate::{Image, Problem};

/// The meanings of an extra sample, besides plain transparency.
const UNSPECIFIED: u16 = 0;
const PREMULTIPLIED: u16 = 1;

/// `palette` has all the reds, then the greens, then the blues. `shades` has the indices, spread over 0 to 255.
pub(super) fn apply_palette(shades: &Image, palette: &[u16]) -> Result<Image, Problem> {
    let colours = palette.len() / 3;
    if !(2..=256).contains(&colours) || shades.channels != 1 {
        return Err(unsupported("this kind of palette"));
    }
    let colour = |&shade: &u8| {
        [0, 1, 2].map(|channel| narrow(palette[channel * colours + usize::from(shade) * (colours - 1) / 255]))
    };
    Ok(Image { channels: 3, pixels: shades.pixels.iter().flat_map(colour).collect(), ..*shades })
}

fn narrow(sample: u16) -> u8 {
    ((u32::from(sample) + 128) / 257) as u8
}

pub(super) fn read_samples(decoder: &mut Page) -> Result<Image, Problem> {
    let ((width, height), colour) = (decoder.dimensions()?, decoder.colortype()?);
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
        (DecodingResult::U16(samples), _) if colour.bit_depth() == 16 => samples.into_iter().map(narrow).collect(),
        _ => return Err(unsupported(&format!("{colour:?} samples"))),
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
            samples.chunks_exact_mut(3).for_each(luma_and_chroma_to_rgb);
            3
        }
        ColorType::CMYK(_) => {
            let light = |ink: u8, black: u8| (u16::from(!ink) * u16::from(!black) / 255) as u8;
            samples = samples.chunks_exact(4).flat_map(|inks| [0, 1, 2].map(|ink| light(inks[ink], inks[3]))).collect();
            3
        }
        _ => return Err(unsupported(&format!("{colour:?} samples"))),
    };
    let extra = decoder.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.unwrap_or_default();
    if channels % 2 == 0 && matches!(extra[..], [UNSPECIFIED | PREMULTIPLIED]) {
        for pixel in samples.chunks_exact_mut(channels) {
            let opacity = std::mem::replace(&mut pixel[channels - 1], 255);
            if extra[0] == PREMULTIPLIED {
                pixel.iter_mut().for_each(|sample| *sample = sample.saturating_add(255 - opacity));
            }
        }
    }
    let image = match channels {
        1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
        2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8),
        3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
    };
    image.map(Image::on_white).ok_or_else(|| unsupported("this layout of samples"))
}

/// From separate planes of this many pixels. Planes beyond `channels` have no stated meaning.
fn interleave(planes: &[u8], pixels: usize, channels: usize) -> Vec<u8> {
    let planes: Vec<&[u8]> = planes.chunks_exact(pixels).take(channels).collect();
    (0..pixels).flat_map(|pixel| planes.iter().map(move |plane| plane[pixel])).collect()
}

/// With the coefficients of JPEG.
fn luma_and_chroma_to_rgb(pixel: &mut [u8]) {
    let (luma, blue, red) = (f32::from(pixel[0]), f32::from(pixel[1]) - 128.0, f32::from(pixel[2]) - 128.0);
    let rgb = [luma + 1.402 * red, luma - 0.344_136 * blue - 0.714_136 * red, luma + 1.772 * blue];
    pixel.copy_from_slice(&rgb.map(|value| (value + 0.5) as u8));
}

/// Spreads samples of fewer than 8 bits over 0 to 255. Each row starts on a byte.
fn unpack(packed: &[u8], width: usize, bits: usize) -> Vec<u8> {
    let most = (1u8 << bits) - 1;
    let sample = move |row: &[u8], x: usize| (row[x * bits / 8] >> (8 - bits - x * bits % 8) & most) * (255 / most);
    let mut samples = Vec::with_capacity(packed.len() * 8 / bits);
    for row in packed.chunks_exact((width * bits).div_ceil(8)) {
        samples.extend((0..width).map(|x| sample(row, x)));
    }
    samples
}
