//! Multi-page TIFF. Reading does not go through the `image` crate, which would silently keep only the first page.

use std::io::{Cursor, Seek, Write};

use image::{DynamicImage, ImageBuffer};
use tiff::decoder::{Decoder, DecodingResult};
use tiff::encoder::{Rational, TiffEncoder};
use tiff::{ColorType, tags::Tag};

use crate::{Image, Problem, image::check_size};

pub(crate) fn is_tiff(bytes: &[u8]) -> bool {
    [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| bytes.starts_with(*magic))
}

pub(crate) fn count_pages(bytes: &[u8]) -> Result<u32, Problem> {
    let (mut decoder, mut pages) = (Decoder::new(Cursor::new(bytes))?, 1);
    while decoder.more_images() {
        decoder.next_image()?;
        pages += 1;
    }
    Ok(pages)
}

pub(crate) fn read_page(bytes: &[u8], page: u32) -> Result<Image, Problem> {
    let mut decoder = Decoder::new(Cursor::new(bytes))?;
    decoder.seek_to_image(page as usize).map_err(|cause| Problem(format!("page {page}: {cause}")))?;
    let (width, height) = decoder.dimensions()?;
    check_size(width, height)?;
    let unsupported = |what: &str| Problem(format!("a TIFF with {what} is not supported; convert it to PNG"));
    if decoder.find_tag_unsigned::<u16>(Tag::FillOrder)? == Some(2) {
        return Err(unsupported("reversed bit order"));
    }
    let colour = decoder.colortype()?;
    let samples = match (decoder.read_image()?, colour) {
        (DecodingResult::U8(packed), ColorType::Gray(bits @ (1 | 2 | 4))) => {
            unpack(&packed, width as usize, bits.into())
        }
        (DecodingResult::U8(samples), _) if colour.bit_depth() == 8 => samples,
        (DecodingResult::U16(samples), _) if colour.bit_depth() == 16 => {
            samples.into_iter().map(|sample| ((u32::from(sample) + 128) / 257) as u8).collect()
        }
        _ => return Err(unsupported(&format!("{colour:?} samples"))),
    };
    let image = match colour {
        ColorType::Gray(_) => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageLuma8),
        ColorType::RGB(_) => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgb8),
        ColorType::RGBA(_) => ImageBuffer::from_raw(width, height, samples).map(DynamicImage::ImageRgba8),
        _ => return Err(unsupported(&format!("{colour:?} samples"))),
    };
    image.map(Image::on_white).ok_or_else(|| unsupported("separate colour planes"))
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

/// A black and white page, compressed with CCITT Group 4.
pub struct FaxPage {
    width: u32,
    height: u32,
    strip: Vec<u8>,
}

impl FaxPage {
    /// Compresses an image, taking values below 128 as black.
    pub fn new(image: &Image) -> Self {
        let mut encoder = fax::encoder::Encoder::new(fax::VecWriter::new());
        for row in image.pixels.chunks_exact(image.width * image.channels) {
            let colour = |&value: &u8| if value < 128 { fax::Color::Black } else { fax::Color::White };
            let Ok(()) = encoder.encode_line(row.iter().step_by(image.channels).map(colour), image.width as u32);
        }
        let Ok(bits) = encoder.finish();
        Self { width: image.width as u32, height: image.height as u32, strip: bits.finish() }
    }
}

/// Writes a TIFF page by page.
pub struct FaxWriter<W> {
    encoder: TiffEncoder<W>,
    dots_per_inch: u32,
}

impl<W: Write + Seek> FaxWriter<W> {
    /// Starts a file whose pages have this resolution.
    pub fn new(out: W, dots_per_inch: u32) -> Result<Self, Problem> {
        Ok(Self { encoder: TiffEncoder::new(out)?, dots_per_inch })
    }

    /// Appends a page.
    pub fn add(&mut self, page: &FaxPage) -> Result<(), Problem> {
        const GROUP_4: u16 = 4;
        const ZERO_IS_WHITE: u16 = 0;
        const INCH: u16 = 2;
        let mut directory = self.encoder.image_directory()?;
        let offset = u32::try_from(directory.write_data(&page.strip[..])?)?;
        for (tag, value) in [
            (Tag::ImageWidth, page.width),
            (Tag::ImageLength, page.height),
            (Tag::RowsPerStrip, page.height),
            (Tag::StripOffsets, offset),
            (Tag::StripByteCounts, page.strip.len() as u32),
        ] {
            directory.write_tag(tag, value)?;
        }
        for (tag, value) in [
            (Tag::BitsPerSample, 1),
            (Tag::SamplesPerPixel, 1),
            (Tag::Compression, GROUP_4),
            (Tag::PhotometricInterpretation, ZERO_IS_WHITE),
            (Tag::ResolutionUnit, INCH),
        ] {
            directory.write_tag(tag, value)?;
        }
        for tag in [Tag::XResolution, Tag::YResolution] {
            directory.write_tag(tag, Rational { n: self.dots_per_inch, d: 1 })?;
        }
        Ok(directory.finish()?)
    }
}
