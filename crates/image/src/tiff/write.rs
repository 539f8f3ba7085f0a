//! Writes black and white pages with CCITT Group 4, for which the `tiff` crate has no encoder.

use std::io::{Seek, Write};

use ocrtrain_files::Problem;
use tiff::encoder::{Rational, TiffEncoder};
use tiff::tags::{PhotometricInterpretation, Tag};

use crate::pixels::Image;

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
            (Tag::PhotometricInterpretation, PhotometricInterpretation::WhiteIsZero.to_u16()),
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
