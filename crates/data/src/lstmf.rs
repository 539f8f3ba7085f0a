//! `.lstmf` files, which are the line records of Tesseract's own trainer.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use bytes::Bytes;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_text::Order;
use ocrtrain_text::wire::{Reader, Writer};
use rayon::prelude::*;

use crate::dataset::Dataset;
use crate::line::Line;
use crate::stored::{Stored, map};

/// Only a file larger than this is mapped. A process can have only so many mappings, and there is often a file for each
/// line.
const MAX_READ_BYTES: u64 = 8 << 20;
/// Every record opens with this byte.
const RECORD_START: u8 = 1;

/// The fields of a record that we use.
struct Record<'a> {
    png: &'a [u8],
    text: &'a [u8],
    vertical: bool,
}

/// Reads the lines of a file. A record that is whole but unusable is skipped, and a broken file is an error.
pub fn parse(bytes: Vec<u8>, origin: &Origin) -> Result<Dataset, Problem> {
    read_lines(bytes.into(), Stored::Memory, origin)
}

pub(crate) fn open(path: &Path) -> Result<Dataset, Problem> {
    let origin = Origin::file(path);
    if path.metadata()?.len() <= MAX_READ_BYTES {
        parse(fs::read(path)?, &origin)
    } else {
        let mapping = map(&File::open(path)?)?;
        read_lines(Bytes::from_owner(mapping), Stored::Mapped, &origin)
    }
}

/// The lines' images refer to `bytes`, and `store` says whether those are in memory or mapped.
fn read_lines(bytes: Bytes, store: fn(Bytes) -> Stored, file: &Origin) -> Result<Dataset, Problem> {
    let mut reader = Reader::new(&bytes);
    let mut records = Vec::new();
    for _ in 0..reader.get::<u32>()? {
        records.push(read_record(&mut reader)?);
    }
    if records.is_empty() || !reader.rest().is_empty() {
        return Err(Problem::new("it does not hold the number of lines that it states; make it again"));
    }

    let to_line = |record: Record, origin: Origin| -> Result<Line, Problem> {
        let text = ocrtrain_text::decode(record.text)?;
        let line = Line::from_file(store(bytes.slice_ref(record.png)), &text, Order::Visual, origin)?;
        Ok(Line { vertical: record.vertical, ..line })
    };
    let parts = records.into_par_iter().enumerate().map(|(index, record)| {
        let origin = file.line(None, index as u32 + 1);
        Dataset::from_line(to_line(record, origin.clone()), &origin)
    });
    Ok(Dataset::concat(parts.collect()))
}

fn read_record<'a>(reader: &mut Reader<'a>) -> Result<Record<'a>, Problem> {
    if reader.get::<u8>()? != RECORD_START {
        return Err(Problem::new("it is not an lstmf file; make it again"));
    }
    let _image_name = reader.bytes()?;
    let _page = reader.get::<i32>()?;
    let png = reader.bytes()?;
    let _language = reader.bytes()?;
    let text = reader.bytes()?;
    let box_count = reader.get::<u32>()? as usize;
    let _box_edges = reader.array::<i16>(box_count.saturating_mul(4))?;
    for _ in 0..reader.get::<u32>()? {
        let _box_text = reader.bytes()?;
    }
    let vertical = reader.get::<i8>()? != 0;
    Ok(Record { png, text, vertical })
}

/// Writes lines in a scrambled order, as Tesseract does, because its trainer never shuffles.
pub fn write(out: &mut impl Write, lines: &[Line]) -> Result<(), Problem> {
    let mut scrambled: Vec<&Line> = lines.iter().collect();
    scrambled.sort_by_cached_key(|line| line.image_hash());
    out.write_all(&u32::try_from(lines.len())?.to_le_bytes())?;
    for line in scrambled {
        out.write_all(&record_bytes(line))?;
    }
    Ok(())
}

fn record_bytes(line: &Line) -> Vec<u8> {
    let text = line.visual_text();
    let language = "";
    let mut record = vec![RECORD_START];
    record.put_vector(line.origin.path().as_bytes());
    record.put(line.origin.page().unwrap_or(0));
    record.put_vector(line.png());
    record.put_vector(language.as_bytes());
    record.put_vector(text.as_bytes());

    // One box covers the whole line. Without any box, the trainer would try each line inverted as well.
    let box_count = 1u32;
    record.put(box_count);
    for edge in [0, 0, line.width, line.height] {
        record.put(i16::try_from(edge).unwrap_or(i16::MAX));
    }
    record.put(box_count);
    record.put_vector(text.as_bytes());

    record.put(i8::from(line.vertical));
    record
}
