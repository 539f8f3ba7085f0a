//! The directories of a TIFF, of which each describes one image, and a view of the file that has only one of them.
//!
//! The `tiff` crate finds a page by reading every directory before it, and decodes only the codings that it knows. A
//! view lets it open any page at once, and lets us replace the tags and strips that it could not read.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Read, Seek, SeekFrom};

use tiff::tags::Tag;

use crate::Problem;

/// The type of a field of 32-bit numbers, and the size of one.
const LONG: u64 = 4;
const LONG_BYTES: usize = 4;
/// The bit of `NewSubfileType` that marks a smaller copy of another image.
const REDUCED: u64 = 1;

/// A file in either byte order, classic or BigTIFF.
#[derive(Clone, Copy)]
pub(super) struct Structure<'a> {
    bytes: &'a [u8],
    is_little_endian: bool,
    /// The size of an offset, of a field's count and of its value. It is also where the header has its offset.
    word: usize,
    /// The size of a directory's count of fields.
    count: usize,
}

impl<'a> Structure<'a> {
    /// It is `None` for any other kind of file.
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let (word, count) = match bytes.get(..4)? {
            b"II*\0" | b"MM\0*" => (4, 2),
            b"II+\0" | b"MM\0+" => (8, 8),
            _ => return None,
        };
        Some(Self { bytes, is_little_endian: bytes[0] == b'I', word, count })
    }

    fn number(&self, bytes: &[u8]) -> u64 {
        let push = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_little_endian { bytes.iter().rev().fold(0, push) } else { bytes.iter().fold(0, push) }
    }

    fn spell(&self, number: u64, size: usize) -> Vec<u8> {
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
        4 + 2 * self.word
    }

    /// The directories in the order of their chain. It ends where it is damaged or comes back on itself.
    pub fn directories(self) -> Vec<Directory<'a>> {
        let mut directories = Vec::new();
        let mut seen = HashSet::new();
        let mut pointer = self.word;
        // Directories that overlap could make a small file take very long.
        let mut room = self.bytes.len();
        while let Some((offset, fields)) = self.directory_behind(pointer)
            && seen.insert(offset)
            && fields.len() <= room
        {
            directories.push(Directory { file: self, fields });
            pointer = offset + self.count + fields.len();
            room -= fields.len();
        }
        directories
    }

    fn directory_behind(&self, pointer: usize) -> Option<(usize, &'a [u8])> {
        let offset = usize::try_from(self.number(self.slice(pointer, self.word)?)).ok().filter(|&offset| offset > 0)?;
        let fields = usize::try_from(self.number(self.slice(offset, self.count)?)).ok()?;
        Some((offset, self.slice(offset + self.count, fields.checked_mul(self.field_size())?)?))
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

    fn fields(&self) -> impl Iterator<Item = (u64, &'a [u8])> {
        self.fields.chunks_exact(self.file.field_size()).map(|field| (self.file.number(&field[..2]), field))
    }

    pub fn is_thumbnail(&self) -> bool {
        self.fields().any(|(tag, field)| {
            let size = if self.file.number(&field[2..4]) == LONG { LONG_BYTES } else { 2 };
            let value = self.file.number(&field[4 + self.file.word..][..size]);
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
    /// Returns the offset of these bytes.
    pub fn add(&mut self, bytes: &[u8]) -> Result<u32, Problem> {
        let offset = u32::try_from(self.file.bytes.len() + self.tail.len())?;
        self.tail.extend(bytes);
        Ok(offset)
    }

    pub fn set(&mut self, tag: Tag, values: &[u32]) -> Result<(), Problem> {
        let file = self.file;
        let mut value: Vec<u8> = values.iter().flat_map(|&value| file.spell(value.into(), LONG_BYTES)).collect();
        if value.len() > file.word {
            value = file.spell(self.add(&value)?.into(), file.word);
        }
        value.resize(file.word, 0);
        let tag = u64::from(tag.to_u16());
        let field = [file.spell(tag, 2), file.spell(LONG, 2), file.spell(values.len() as u64, file.word), value];
        self.fields.insert(tag, field.concat());
        Ok(())
    }

    /// The file with this as its only directory.
    pub fn view(mut self) -> Result<View<'a>, Problem> {
        let file = self.file;
        let mut directory = file.spell(self.fields.len() as u64, file.count);
        directory.extend(self.fields.values().flatten());
        directory.extend(file.spell(0, file.word));
        let offset = self.add(&directory)?;
        let header = [&file.bytes[..file.word], &file.spell(offset.into(), file.word)].concat();
        Ok(View { header, bytes: file.bytes, tail: self.tail, position: 0 })
    }
}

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
