//! Reads the pages of a TIFF.
//!
//! The `image` crate would silently keep only the first page, and both it and `tiff` ignore reversed bit order. So
//! `tiff` is given a view of each page, in which whatever it cannot read has been rewritten in a form that it can.

use std::borrow::Cow;
use std::io::Read;

use image::metadata::Orientation;
use ocrtrain_files::Problem;
use tiff::decoder::ifd::Value;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;

use super::directory::{Directory, Edit, Structure};
use super::fax;
use super::samples::{PageDecoder, apply_palette, read_samples, unsupported};
use crate::pixels::{Image, MAX_DECODED_BYTES, check_size};

// These are values of the PhotometricInterpretation tag.
const ZERO_IS_WHITE: u16 = 0;
const ZERO_IS_BLACK: u16 = 1;
const PALETTE: u16 = 3;

// These are values of the Compression tag.
const UNCOMPRESSED: u16 = 1;
const JPEG: u16 = 7;
const LZMA: u16 = 34925;
const ZSTD: u16 = 50000;

/// This value of the FillOrder tag says that the bits of each byte are reversed.
const LOWEST_BIT_FIRST: u16 = 2;
const T4_OPTIONS: Tag = Tag::Unknown(292);
/// The memory that decompression may use. The largest of XZ's presets takes a quarter of it.
const LZMA_MEMORY_KIB: u32 = 256 << 10;

/// A TIFF whose pages have been found.
pub struct Tiff<'a>(Vec<Directory<'a>>);

impl<'a> Tiff<'a> {
    /// Returns `None` if the file is not a TIFF. Any damage is reported later, when a page is read.
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        Some(Self(Structure::of(bytes)?.directories()))
    }

    /// Yields the numbers of the pages that are not thumbnails. As in Tesseract, a thumbnail takes up a number.
    pub fn full_pages(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.0).filter(|(_, directory)| !directory.is_thumbnail()).map(|(number, _)| number)
    }

    /// The dots across and down in a unit of length, and whether that is a centimetre and not an inch.
    pub fn resolution(&self, page: u32) -> Option<([f64; 2], bool)> {
        const CENTIMETRE: u16 = 3;
        let mut decoder = open(self.0.get(page as usize)?.edit()).ok()?;
        let mut dots = |tag| match decoder.find_tag(tag).ok()?? {
            Value::Rational(numerator, denominator) => Some(f64::from(numerator) / f64::from(denominator)),
            _ => None,
        };
        let dots = [dots(Tag::XResolution)?, dots(Tag::YResolution)?];
        Some((dots, decoder.find_tag_unsigned(Tag::ResolutionUnit).ok()? == Some(CENTIMETRE)))
    }

    /// Returns the pixels of a page as they are stored, and the orientation in which they are to be shown.
    pub fn read(&self, page: u32, max_pixels: u64) -> Result<(Image, Orientation), Problem> {
        let Some(directory) = self.0.get(page as usize) else {
            return Err(Problem::new(format!("it has no page {page}, or is truncated")));
        };
        let mut decoder = open(directory.edit())?;
        let (width, height) = decoder.dimensions()?;
        check_size(width, height, max_pixels)?;
        let orientation = decoder.find_tag_unsigned(Tag::Orientation).ok().flatten().and_then(Orientation::from_exif);
        Ok((read_pixels(directory, &mut decoder)?, orientation.unwrap_or(Orientation::NoTransforms)))
    }
}

fn open(directory: Edit) -> Result<PageDecoder, Problem> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_DECODED_BYTES as usize;
    limits.intermediate_buffer_size = MAX_DECODED_BYTES as usize;
    Ok(Decoder::new(directory.view()?)?.with_limits(limits))
}

fn read_pixels(directory: &Directory, decoder: &mut PageDecoder) -> Result<Image, Problem> {
    let compression = decoder.find_tag_unsigned(Tag::Compression)?.unwrap_or(UNCOMPRESSED);
    let photometric = decoder.find_tag_unsigned(Tag::PhotometricInterpretation)?.unwrap_or(ZERO_IS_WHITE);
    let is_reversed = decoder.find_tag_unsigned(Tag::FillOrder)? == Some(LOWEST_BIT_FIRST) && compression != JPEG;
    if matches!(compression, fax::RUN_LENGTH | fax::GROUP_3) {
        let strips = read_chunks(decoder, directory.file(), is_reversed)?;
        return read_fax(decoder, &strips, compression, photometric);
    }

    let mut plain = directory.edit();
    if is_reversed || matches!(compression, LZMA | ZSTD) {
        let chunks = read_chunks(decoder, directory.file(), is_reversed)?;
        replace_chunks(&mut plain, ChunkTags::of(decoder)?, chunks, compression)?;
    }
    if photometric != PALETTE {
        return read_samples(&mut open(plain)?);
    }
    // `tiff` cannot read a palette image, so the indices are decoded as if they were shades of grey.
    plain.set(Tag::PhotometricInterpretation, &[ZERO_IS_BLACK.into()])?;
    let indices = read_samples(&mut open(plain)?)?;
    apply_palette(&indices, &decoder.get_tag_u16_vec(Tag::ColorMap)?)
}

/// The tags that say where a page's chunks lie. A chunk is a strip or a tile.
struct ChunkTags {
    offsets: Tag,
    sizes: Tag,
}

impl ChunkTags {
    fn of(decoder: &mut PageDecoder) -> Result<Self, Problem> {
        Ok(match decoder.find_tag(Tag::TileOffsets)? {
            Some(_) => Self { offsets: Tag::TileOffsets, sizes: Tag::TileByteCounts },
            None => Self { offsets: Tag::StripOffsets, sizes: Tag::StripByteCounts },
        })
    }
}

/// Returns the chunks of a page, still compressed, with the highest bit of each byte first.
fn read_chunks<'a>(
    decoder: &mut PageDecoder,
    file: &'a [u8],
    is_reversed: bool,
) -> Result<Vec<Cow<'a, [u8]>>, Problem> {
    let tags = ChunkTags::of(decoder)?;
    let offsets = decoder.get_tag_u64_vec(tags.offsets)?;
    let sizes = decoder.get_tag_u64_vec(tags.sizes)?;
    let mut chunks = Vec::new();
    let mut total = 0;
    for (start, size) in offsets.into_iter().zip(sizes) {
        let chunk = match file.get(start as usize..start.saturating_add(size) as usize) {
            // Chunks that overlap could otherwise make a small file take much memory.
            Some(chunk) if total + chunk.len() <= file.len() => chunk,
            _ => return Err(Problem::new("the file is truncated")),
        };
        total += chunk.len();
        chunks.push(if is_reversed { chunk.iter().map(|byte| byte.reverse_bits()).collect() } else { chunk.into() });
    }
    Ok(chunks)
}

/// Makes a page refer to new chunks. If they are in a coding that `tiff` lacks, they are decompressed first.
fn replace_chunks(page: &mut Edit, tags: ChunkTags, chunks: Vec<Cow<[u8]>>, compression: u16) -> Result<(), Problem> {
    let mut offsets = Vec::new();
    let mut sizes = Vec::new();
    let mut bytes_left = MAX_DECODED_BYTES;
    for chunk in chunks {
        let reader: Box<dyn Read> = match compression {
            LZMA => Box::new(lzma_rust2::XzReader::new_mem_limit(&*chunk, false, LZMA_MEMORY_KIB)),
            ZSTD => Box::new(ruzstd::decoding::StreamingDecoder::new(&*chunk)?),
            _ => Box::new(&*chunk),
        };
        let mut plain = Vec::new();
        bytes_left -= reader.take(bytes_left).read_to_end(&mut plain)? as u64;
        if bytes_left == 0 {
            return Err(Problem::new(format!("its samples are past the limit of {MAX_DECODED_BYTES} bytes; split it")));
        }
        offsets.push(page.add(&plain)?);
        sizes.push(plain.len() as u32);
    }
    if matches!(compression, LZMA | ZSTD) {
        page.set(Tag::Compression, &[UNCOMPRESSED.into()])?;
    }
    page.set(tags.offsets, &offsets)?;
    page.set(tags.sizes, &sizes)
}

fn read_fax(
    decoder: &mut PageDecoder,
    strips: &[Cow<[u8]>],
    compression: u16,
    photometric: u16,
) -> Result<Image, Problem> {
    if decoder.find_tag(Tag::TileOffsets)?.is_some() {
        return Err(unsupported("Group 3 tiles"));
    }
    let (width, height) = decoder.dimensions()?;
    let options = decoder.find_tag_unsigned(T4_OPTIONS)?.unwrap_or(0);
    let strip_rows = decoder.chunk_dimensions().1.max(1);
    let mut samples = Vec::new();
    for (strip, top) in strips.iter().zip((0..height).step_by(strip_rows as usize)) {
        samples.extend(fax::decode(strip, (width, strip_rows.min(height - top)), compression, options)?);
    }
    if photometric == ZERO_IS_WHITE {
        for sample in &mut samples {
            *sample = !*sample;
        }
    }
    Image::grey(width as usize, samples)
}
