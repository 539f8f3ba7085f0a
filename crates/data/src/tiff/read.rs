//! Reads one page of a TIFF.
//!
//! The `image` crate would silently keep only the first page, and both it and `tiff` ignore reversed bit order. So
//! `tiff` is given a copy of the file in which what it does not know has been made plain.

use std::borrow::Cow;
use std::io::Cursor;
use std::ops::Range;

use image::{DynamicImage, ImageBuffer};
use tiff::decoder::{Decoder, DecodingResult, Limits};
use tiff::{ColorType, tags::Tag};

use super::fax;
use crate::image::{MAX_DECODED_BYTES, check_size};
use crate::{Image, Problem};

const ZERO_IS_WHITE: u16 = 0;
const ZERO_IS_BLACK: u16 = 1;
const PALETTE: u16 = 3;
const JPEG: u16 = 7;
const PREMULTIPLIED: u16 = 1;
const T4_OPTIONS: Tag = Tag::Unknown(292);

type Page<'a> = Decoder<Cursor<&'a [u8]>>;

pub(crate) fn is_tiff(bytes: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| bytes.starts_with(*magic))
}

/// Whether `bytes` are a TIFF with more than one page. Damage is left for decoding to report.
pub(crate) fn has_several_pages(bytes: &[u8]) -> bool {
    is_tiff(bytes) && count_pages(bytes).is_ok_and(|pages| pages > 1)
}

fn count_pages(bytes: &[u8]) -> Result<u32, Problem> {
    let (mut decoder, mut pages) = (open(bytes, 0)?, 1);
    while decoder.more_images() {
        decoder.next_image()?;
        pages += 1;
    }
    Ok(pages)
}

fn open(bytes: &[u8], page: u32) -> Result<Page<'_>, Problem> {
    let mut limits = Limits::default();
    (limits.decoding_buffer_size, limits.intermediate_buffer_size) =
        (MAX_DECODED_BYTES as usize, MAX_DECODED_BYTES as usize);
    let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(limits);
    decoder.seek_to_image(page as usize).map_err(|cause| Problem::new(format!("page {page}: {cause}")))?;
    Ok(decoder)
}

fn unsupported(what: &str) -> Problem {
    Problem::new(format!("a TIFF with {what} is not supported; convert it to PNG"))
}

pub(crate) fn read_page(bytes: &[u8], page: u32, max_pixels: u64) -> Result<Image, Problem> {
    let mut decoder = open(bytes, page)?;
    let (width, height) = decoder.dimensions()?;
    check_size(width, height, max_pixels)?;
    let compression = decoder.find_tag_unsigned(Tag::Compression)?.unwrap_or(1);
    let photometric = decoder.find_tag_unsigned(Tag::PhotometricInterpretation)?.unwrap_or(ZERO_IS_WHITE);

    let mut plain = Cow::Borrowed(bytes);
    if decoder.find_tag_unsigned::<u16>(Tag::FillOrder)? == Some(2) && compression != JPEG {
        for chunk in chunks(&mut decoder, bytes.len())? {
            plain.to_mut()[chunk].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        }
    }
    if matches!(compression, fax::RUN_LENGTH | fax::GROUP_3) {
        return read_fax(&mut decoder, &plain, compression, photometric == ZERO_IS_WHITE);
    }
    if photometric != PALETTE {
        return read_samples(&mut open(&plain, page)?);
    }
    let directory = decoder.ifd_pointer().map_or(0, |pointer| pointer.0 as usize);
    present_as_grey(plain.to_mut(), directory).ok_or_else(|| unsupported("this kind of palette"))?;
    apply_palette(&read_samples(&mut open(&plain, page)?)?, &decoder.get_tag_u16_vec(Tag::ColorMap)?)
}

/// Where the strips or tiles lie in a file of this length.
fn chunks(decoder: &mut Page, length: usize) -> Result<Vec<Range<usize>>, Problem> {
    let is_tiled = decoder.find_tag(Tag::TileOffsets)?.is_some();
    let tags =
        if is_tiled { [Tag::TileOffsets, Tag::TileByteCounts] } else { [Tag::StripOffsets, Tag::StripByteCounts] };
    let ranges = decoder.get_tag_u64_vec(tags[0])?.into_iter().zip(decoder.get_tag_u64_vec(tags[1])?);
    let ranges: Vec<_> = ranges.map(|(start, size)| start as usize..start.saturating_add(size) as usize).collect();
    match ranges.iter().all(|range| range.end <= length) && ranges.iter().map(Range::len).sum::<usize>() <= length {
        true => Ok(ranges),
        false => Err(Problem::new("the file is truncated")),
    }
}

fn read_fax(decoder: &mut Page, bytes: &[u8], compression: u16, zero_is_white: bool) -> Result<Image, Problem> {
    if decoder.find_tag(Tag::TileOffsets)?.is_some() {
        return Err(unsupported("Group 3 tiles"));
    }
    let ((width, height), options) = (decoder.dimensions()?, decoder.find_tag_unsigned(T4_OPTIONS)?.unwrap_or(0));
    let (mut samples, strip_rows) = (Vec::new(), decoder.chunk_dimensions().1.max(1));
    for (strip, top) in chunks(decoder, bytes.len())?.into_iter().zip((0..height).step_by(strip_rows as usize)) {
        samples.extend(fax::decode(&bytes[strip], (width, strip_rows.min(height - top)), compression, options)?);
    }
    if zero_is_white {
        samples.iter_mut().for_each(|sample| *sample = !*sample);
    }
    Image::grey(width as usize, samples)
}

/// Changes the photometric tag of the directory at this offset, so that palette indices are decoded as shades.
fn present_as_grey(bytes: &mut [u8], directory: usize) -> Option<()> {
    let (is_little_endian, is_big_tiff) = (bytes[0] == b'I', bytes[2..4].contains(&b'+'));
    let spell = |value: u16| if is_little_endian { value.to_le_bytes() } else { value.to_be_bytes() };
    let (count_size, entry_size, value_start) = if is_big_tiff { (8, 20, 12) } else { (2, 12, 8) };
    let mut entries = bytes.get_mut(directory.checked_add(count_size)?..)?.chunks_exact_mut(entry_size);
    let entry = entries.find(|entry| entry[..2] == spell(Tag::PhotometricInterpretation.to_u16()))?;
    (entry[value_start..][..2] == spell(PALETTE))
        .then(|| entry[value_start..][..2].copy_from_slice(&spell(ZERO_IS_BLACK)))
}

/// `palette` has all the reds, then the greens, then the blues. `shades` has the indices, spread over 0 to 255.
fn apply_palette(shades: &Image, palette: &[u16]) -> Result<Image, Problem> {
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

fn read_samples(decoder: &mut Page) -> Result<Image, Problem> {
    let ((width, height), colour) = (decoder.dimensions()?, decoder.colortype()?);
    let mut samples = match (decoder.read_image()?, colour) {
        (DecodingResult::U8(packed), ColorType::Gray(bits @ (1 | 2 | 4))) => {
            unpack(&packed, width as usize, bits.into())
        }
        (DecodingResult::U8(samples), _) if colour.bit_depth() == 8 => samples,
        (DecodingResult::U16(samples), _) if colour.bit_depth() == 16 => samples.into_iter().map(narrow).collect(),
        _ => return Err(unsupported(&format!("{colour:?} samples"))),
    };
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
    if channels % 2 == 0
        && decoder.find_tag_unsigned_vec::<u16>(Tag::ExtraSamples)?.is_some_and(|kinds| kinds == [PREMULTIPLIED])
    {
        for pixel in samples.chunks_exact_mut(channels) {
            let paper = 255 - std::mem::replace(&mut pixel[channels - 1], 255);
            pixel.iter_mut().for_each(|sample| *sample = sample.saturating_add(paper));
        }
    }
    let image = match channels {
        1 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
        2 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLumaA8),
        3 => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
    };
    image.map(Image::on_white).ok_or_else(|| unsupported("separate colour planes"))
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
