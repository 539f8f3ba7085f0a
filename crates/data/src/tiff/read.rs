//! Reads the pages of a TIFF.
//!
//! The `image` crate would silently keep only the first page, and both it and `tiff` ignore reversed bit order. So
//! `tiff` is given a view of each page in which what it does not know has been made plain.

use std::borrow::Cow;
use std::io::Read;

use image::metadata::Orientation;
use tiff::decoder::{Decoder, Limits};
use tiff::tags::Tag;

use super::directory::{Directory, Edit, Structure, View};
use super::fax;
use super::samples::{apply_palette, read_samples};
use crate::image::{MAX_DECODED_BYTES, check_size};
use crate::{Image, Problem};

const ZERO_IS_WHITE: u16 = 0;
const ZERO_IS_BLACK: u16 = 1;
const PALETTE: u16 = 3;

const UNCOMPRESSED: u16 = 1;
const JPEG: u16 = 7;
const LZMA: u16 = 34925;
const ZSTD: u16 = 50000;

const LOWEST_BIT_FIRST: u16 = 2;
const T4_OPTIONS: Tag = Tag::Unknown(292);
/// The largest of XZ's presets takes a quarter of this.
const LZMA_MEMORY_KIB: u32 = 256 << 10;

pub(super) type Page<'a> = Decoder<View<'a>>;

/// A TIFF whose pages have been found.
pub(crate) struct Tiff<'a>(Vec<Directory<'a>>);

impl<'a> Tiff<'a> {
    /// It is `None` for any other kind of file. Damage is left for decoding to report.
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        Some(Self(Structure::of(bytes)?.directories()))
    }

    /// The numbers of the pages that are not thumbnails. As in Tesseract, a thumbnail takes up a number.
    pub fn full_pages(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.0).filter(|(_, directory)| !directory.is_thumbnail()).map(|(number, _)| number)
    }

    /// The pixels as they are stored, and how they are to be turned.
    pub fn read(&self, page: u32, max_pixels: u64) -> Result<(Image, Orientation), Problem> {
        let directory = self.0.get(page as usize);
        let directory = directory.ok_or_else(|| Problem::new(format!("it has no page {page}, or is truncated")))?;
        let mut decoder = open(directory.edit())?;
        let (width, height) = decoder.dimensions()?;
        check_size(width, height, max_pixels)?;
        let orientation = decoder.find_tag_unsigned(Tag::Orientation).ok().flatten().and_then(Orientation::from_exif);
        Ok((read_pixels(directory, &mut decoder)?, orientation.unwrap_or(Orientation::NoTransforms)))
    }
}

fn open(directory: Edit) -> Result<Page, Problem> {
    let mut limits = Limits::default();
    limits.decoding_buffer_size = MAX_DECODED_BYTES as usize;
    limits.intermediate_buffer_size = MAX_DECODED_BYTES as usize;
    Ok(Decoder::new(directory.view()?)?.with_limits(limits))
}

pub(super) fn unsupported(what: &str) -> Problem {
    Problem::new(format!("a TIFF with {what} is not supported; convert it to PNG"))
}

fn read_pixels(directory: &Directory, decoder: &mut Page) -> Result<Image, Problem> {
    let compression = decoder.find_tag_unsigned(Tag::Compression)?.unwrap_or(UNCOMPRESSED);
    let photometric = decoder.find_tag_unsigned(Tag::PhotometricInterpretation)?.unwrap_or(ZERO_IS_WHITE);
    let is_reversed = decoder.find_tag_unsigned(Tag::FillOrder)? == Some(LOWEST_BIT_FIRST) && compression != JPEG;
    if matches!(compression, fax::RUN_LENGTH | fax::GROUP_3) {
        let strips = chunks(decoder, directory.file(), is_reversed)?;
        return read_fax(decoder, &strips, compression, photometric == ZERO_IS_WHITE);
    }

    let mut plain = directory.edit();
    if is_reversed || matches!(compression, LZMA | ZSTD) {
        let chunks = chunks(decoder, directory.file(), is_reversed)?;
        replace_chunks(&mut plain, chunk_tags(decoder)?, chunks, compression)?;
    }
    if photometric != PALETTE {
        return read_samples(&mut open(plain)?);
    }
    // The indices are then decoded as shades.
    plain.set(Tag::PhotometricInterpretation, &[ZERO_IS_BLACK.into()])?;
    apply_palette(&read_samples(&mut open(plain)?)?, &decoder.get_tag_u16_vec(Tag::ColorMap)?)
}

/// The tags with the offsets and with the sizes of the strips or tiles.
fn chunk_tags(decoder: &mut Page) -> Result<[Tag; 2], Problem> {
    Ok(match decoder.find_tag(Tag::TileOffsets)? {
        Some(_) => [Tag::TileOffsets, Tag::TileByteCounts],
        None => [Tag::StripOffsets, Tag::StripByteCounts],
    })
}

/// The strips or tiles, with the highest bit of each byte first.
fn chunks<'a>(decoder: &mut Page, file: &'a [u8], is_reversed: bool) -> Result<Vec<Cow<'a, [u8]>>, Problem> {
    let [offsets, sizes] = chunk_tags(decoder)?;
    let mut chunks = Vec::new();
    let mut total = 0;
    for (start, size) in decoder.get_tag_u64_vec(offsets)?.into_iter().zip(decoder.get_tag_u64_vec(sizes)?) {
        let chunk = file.get(start as usize..start.saturating_add(size) as usize);
        let chunk = chunk.filter(|chunk| total + chunk.len() <= file.len());
        let chunk = chunk.ok_or_else(|| Problem::new("the file is truncated"))?;
        total += chunk.len();
        chunks.push(if is_reversed { chunk.iter().map(|byte| byte.reverse_bits()).collect() } else { chunk.into() });
    }
    Ok(chunks)
}

/// Those in a coding that `tiff` lacks are stored uncompressed.
fn replace_chunks(page: &mut Edit, tags: [Tag; 2], chunks: Vec<Cow<[u8]>>, compression: u16) -> Result<(), Problem> {
    let mut offsets = Vec::new();
    let mut sizes = Vec::new();
    let mut room = MAX_DECODED_BYTES;
    for chunk in chunks {
        let reader: Box<dyn Read> = match compression {
            LZMA => Box::new(lzma_rust2::XzReader::new_mem_limit(&*chunk, false, LZMA_MEMORY_KIB)),
            ZSTD => Box::new(ruzstd::decoding::StreamingDecoder::new(&*chunk)?),
            _ => Box::new(&*chunk),
        };
        let mut plain = Vec::new();
        room -= reader.take(room).read_to_end(&mut plain)? as u64;
        if room == 0 {
            return Err(Problem::new(format!("its samples are past the limit of {MAX_DECODED_BYTES} bytes; split it")));
        }
        offsets.push(page.add(&plain)?);
        sizes.push(plain.len() as u32);
    }
    if matches!(compression, LZMA | ZSTD) {
        page.set(Tag::Compression, &[UNCOMPRESSED.into()])?;
    }
    page.set(tags[0], &offsets)?;
    page.set(tags[1], &sizes)
}

fn read_fax(decoder: &mut Page, strips: &[Cow<[u8]>], compression: u16, zero_is_white: bool) -> Result<Image, Problem> {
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
    if zero_is_white {
        samples.iter_mut().for_each(|sample| *sample = !*sample);
    }
    Image::grey(width as usize, samples)
}
