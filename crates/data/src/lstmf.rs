//! `.lstmf`, the line records of Tesseract's own trainer.

use std::{fs::File, io::Write, path::Path};

use bytes::Bytes;
use ocrtrain_text::Order;
use ocrtrain_text::wire::{Reader, Writer};
use rayon::prelude::*;

use crate::stored::{Stored, map};
use crate::{Dataset, Line, Origin, Problem};

/// A larger file is mapped. A process can have only so many mappings, and there is often a file for each line.
const MAX_READ_BYTES: u64 = 8 << 20;

struct Record<'a> {
    png: &'a [u8],
    text: &'a [u8],
    vertical: bool,
}

fn read_record<'a>(reader: &mut Reader<'a>) -> Result<Record<'a>, Problem> {
    if reader.get::<u8>()? != 1 {
        return Err(Problem::new("it is not an lstmf file; make it again"));
    }
    let (_image_name, _page) = (reader.bytes()?, reader.get::<i32>()?);
    let (png, _language, text) = (reader.bytes()?, reader.bytes()?, reader.bytes()?);
    let boxes = reader.get::<u32>()? as usize;
    reader.array::<i16>(boxes.saturating_mul(4))?;
    for _ in 0..reader.get::<u32>()? {
        reader.bytes()?;
    }
    Ok(Record { png, text, vertical: reader.get::<i8>()? != 0 })
}

/// The lines of a file. A line that is whole but unusable is skipped; a broken file is an error.
pub fn parse(bytes: Vec<u8>, origin: &Origin) -> Result<Dataset, Problem> {
    lines_of(bytes.into(), Stored::Memory, origin)
}

pub(crate) fn open(path: &Path) -> Result<Dataset, Problem> {
    match path.metadata()?.len() {
        ..=MAX_READ_BYTES => parse(std::fs::read(path)?, &Origin::file(path)),
        _ => lines_of(Bytes::from_owner(map(&File::open(path)?)?), Stored::Mapped, &Origin::file(path)),
    }
}

fn lines_of(bytes: Bytes, store: fn(Bytes) -> Stored, origin: &Origin) -> Result<Dataset, Problem> {
    let mut reader = Reader::new(&bytes);
    let records = (0..reader.get::<u32>()?).map(|_| read_record(&mut reader)).collect::<Result<Vec<_>, _>>()?;
    if records.is_empty() || !reader.rest().is_empty() {
        return Err(Problem::new("it does not hold the number of lines that it states; make it again"));
    }
    let line = |(index, record): (usize, Record)| {
        let origin = origin.line(None, index as u32 + 1);
        let read = || {
            let text = ocrtrain_text::decode(record.text)?;
            let line = Line::from_file(store(bytes.slice_ref(record.png)), &text, Order::Visual, origin.clone())?;
            Ok(Line { vertical: record.vertical, ..line })
        };
        Dataset::of(read(), &origin)
    };
    Ok(Dataset::join(records.into_par_iter().enumerate().map(line).collect()))
}

/// Writes lines in a scrambled order, as Tesseract does, because its trainer never shuffles.
pub fn write(out: &mut impl Write, lines: &[Line]) -> Result<(), Problem> {
    let mut scrambled: Vec<&Line> = lines.iter().collect();
    scrambled.sort_by_cached_key(|line| line.image_hash());
    out.write_all(&u32::try_from(lines.len())?.to_le_bytes())?;
    for line in scrambled {
        let (mut record, text) = (vec![1], line.visual_text());
        record.put_vector(line.origin.file.as_bytes());
        record.put(line.origin.page.unwrap_or(0));
        record.put_vector(line.png());
        record.put_vector::<u8>(&[]);
        record.put_vector(text.as_bytes());
        // One box for the whole line. With none, the trainer would try each line inverted as well.
        record.put(1u32);
        [0, 0, line.width, line.height]
            .into_iter()
            .for_each(|edge| record.put(i16::try_from(edge).unwrap_or(i16::MAX)));
        record.put(1u32);
        record.put_vector(text.as_bytes());
        record.put(i8::from(line.vertical));
        out.write_all(&record)?;
    }
    Ok(())
}
