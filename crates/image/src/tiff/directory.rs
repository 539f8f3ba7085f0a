//! The directories of a TIFF, of which each describes one image, and a view of the file that has only one of them.
//!
//! The `tiff` crate finds a page by reading every directory before it, and decodes only the codings that it knows. A
//! view lets it open any page at once, and lets us replace the tags and strips that it could not read.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read, Seek, SeekFrom};

use ocrtrain_files::Problem;
use tiff::tags::Tag;

/// The type of a field that holds 32-bit numbers.
const LONG: u64 = 4;
const LONG_BYTES: usize = 4;
const SHORT_BYTES: usize = 2;
/// The bit of `NewSubfileType` that marks a smaller copy of another image.
const REDUCED: u64 = 1;

/// A file in either byte order, classic or BigTIFF.
#[derive(Clone, Copy)]
pub(super) struct Structure<'a> {
    bytes: &'a [u8],
    is_little_endian: bool,
    /// The size of an offset, of a field's count and of its value. It is also where the header has its offset.
    word_size: usize,
    /// The size of a directory's count of fields.
    count_size: usize,
}

impl<'a> Structure<'a> {
    /// Returns `None` if the file is not a TIFF.
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let (word_size, count_size) = match bytes.get(..4)? {
            b"II*\0" | b"MM\0*" => (4, 2),
            b"II+\0" | b"MM\0+" => (8, 8),
            _ => return None,
        };
        Some(Self { bytes, is_little_endian: bytes[0] == b'I', word_size, count_size })
    }

    /// Reads a number in the file's byte order.
    fn decode(&self, bytes: &[u8]) -> u64 {
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_little_endian { bytes.iter().rev().fold(0, push) } else { bytes.iter().fold(0, push) }
    }

    /// Writes a number of `size` bytes in the file's byte order.
    fn encode(&self, number: u64, size: usize) -> Vec<u8> {
        if self.is_little_endian {
            number.to_le_bytes()[..size].into()
        } else {
            number.to_be_bytes()[8 - size..].into()
        }
    }

    fn slice(&self, start: usize, length: usize) -> Option<&'a [u8]> {
        self.bytes.get(start..)?.get(..length)
    }

    /// A field is a tag, a type, a count, and a value or the offset of one.
    fn field_size(&self) -> usize {
        4 + 2 * self.word_size
    }

    /// Returns the directories in the order of their chain, up to the point where the chain is damaged or loops.
    pub fn directories(self) -> Vec<Directory<'a>> {
        let mut directories = Vec::new();
        let mut seen = HashSet::new();
        let mut pointer = self.word_size;
        // Directories that overlap could make a small file take very long.
        let mut bytes_left = self.bytes.len();
        while let Some((offset, fields)) = self.directory_at_pointer(pointer)
            && seen.insert(offset)
            && fields.len() <= bytes_left
        {
            directories.push(Directory { file: self, fields });
            pointer = offset + self.count_size + fields.len();
            bytes_left -= fields.len();
        }
        directories
    }

    /// Returns the offset and the fields of the directory whose offset is stored at `pointer`.
    fn directory_at_pointer(&self, pointer: usize) -> Option<(usize, &'a [u8])> {
        let offset = self.number_at(pointer, self.word_size)?;
        if offset == 0 {
            return None;
        }
        let field_count = self.number_at(offset, self.count_size)?;
        let fields = self.slice(offset + self.count_size, field_count.checked_mul(self.field_size())?)?;
        Some((offset, fields))
    }

    fn number_at(&self, start: usize, size: usize) -> Option<usize> {
        usize::try_from(self.decode(self.slice(start, size)?)).ok()
    }
}

pub(super) struct Directory<'a> {
    file: Structure<'a>,
    fields: &'a [u8],
}

impl<'a> Directory<'a> {
    pub fn file(&self) -> &'a [u8] {
        self.file.bytes
    }

    /// Yields the tag and all bytes of each field.
    fn fields(&self) -> impl Iterator<Item = (u64, &'a [u8])> {
        self.fields.chunks_exact(self.file.field_size()).map(|field| (self.file.decode(&field[..2]), field))
    }

    pub fn is_thumbnail(&self) -> bool {
        self.fields().any(|(tag, field)| {
            let field_type = self.file.decode(&field[2..4]);
            let size = if field_type == LONG { LONG_BYTES } else { SHORT_BYTES };
            let value = self.file.decode(&field[4 + self.file.word_size..][..size]);
            tag == u64::from(Tag::NewSubfileType.to_u16()) && value & REDUCED != 0
        })
    }

    pub fn edit(&self) -> Edit<'a> {
        let fields = self.fields().map(|(tag, field)| (tag, field.to_vec())).collect();
        Edit { file: self.file, fields, tail: Vec::new() }
    }
}

/// A directory that is being changed. The file stays as it is, and what is new stands after its end.
pub(super) struct Edit<'a> {
    file: Structure<'a>,
    fields: BTreeMap<u64, Vec<u8>>,
    tail: Vec<u8>,
}

impl<'a> Edit<'a> {
    /// Appends bytes after the end of the file, and returns their offset.
    pub fn add(&mut self, bytes: &[u8]) -> Result<u32, Problem> {
        let offset = u32::try_from(self.file.bytes.len() + self.tail.len())?;
        self.tail.extend(bytes);
        Ok(offset)
    }

    /// Adds or replaces a field of 32-bit numbers.
    pub fn set(&mut self, tag: Tag, values: &[u32]) -> Result<(), Problem> {
        let file = self.file;
        let mut value: Vec<u8> = values.iter().flat_map(|&value| file.encode(value.into(), LONG_BYTES)).collect();
        // A value that does not fit in its field is stored elsewhere, and the field has its offset.
        if value.len() > file.word_size {
            value = file.encode(self.add(&value)?.into(), file.word_size);
        }
        value.resize(file.word_size, 0);
        let tag = u64::from(tag.to_u16());
        let field =
            [file.encode(tag, 2), file.encode(LONG, 2), file.encode(values.len() as u64, file.word_size), value];
        self.fields.insert(tag, field.concat());
        Ok(())
    }

    /// Returns a view of the file that has this as its only directory.
    pub fn view(mut self) -> Result<View<'a>, Problem> {
        let file = self.file;
        let mut directory = file.encode(self.fields.len() as u64, file.count_size);
        directory.extend(self.fields.values().flatten());
        directory.extend(file.encode(0, file.word_size));
        let offset = self.add(&directory)?;
        let header = [&file.bytes[..file.word_size], &file.encode(offset.into(), file.word_size)].concat();
        Ok(View { header, bytes: file.bytes, tail: self.tail, position: 0 })
    }
}

/// Reads as the file would with another header and with `tail` after its end.
pub(super) struct View<'a> {
    /// It takes the place of the start of `bytes`.
    header: Vec<u8>,
    bytes: &'a [u8],
    tail: Vec<u8>,
    position: u64,
}

impl Read for View<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let position = usize::try_from(self.position).unwrap_or(usize::MAX);
        let mut rest = if position < self.header.len() {
            &self.header[position..]
        } else if position < self.bytes.len() {
            &self.bytes[position..]
        } else {
            self.tail.get(position - self.bytes.len()..).unwrap_or_default()
        };
        let length = rest.read(buffer)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Seek for View<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::Current(step) => self.position.saturating_add_signed(step),
            SeekFrom::End(step) => ((self.bytes.len() + self.tail.len()) as u64).saturating_add_signed(step),
        };
        Ok(self.position)
    }
}
