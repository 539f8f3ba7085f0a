//! Our line records. They are one Arrow IPC file, which is mapped so that images stay on disk until they are used.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, RecordBatch, StringArray, UInt32Array, UInt64Array};
use arrow_ipc::reader::FileDecoder;
use arrow_ipc::writer::FileWriter;
use arrow_ipc::{Block, Footer};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_text::Order;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

use crate::arrow_file::{read_batch, read_footer};
use crate::dataset::{Dataset, Finding};
use crate::kraken;
use crate::line::{Line, check_text};
use crate::split::Split;
use crate::stored::{Stored, map};

/// The name of the record file in the folder that `extract` writes.
pub const FILE_NAME: &str = "lines.arrow";
/// The version of the format that this release writes.
pub const VERSION: u32 = 2;
const VERSION_KEY: &str = "ocrtrain.records.version";
/// A batch ends when its images reach this size, which is far below the 2 GiB that one Arrow column can address.
const BATCH_BYTES: usize = 16 << 20;

fn schema(version: u32) -> Schema {
    let mut fields = vec![
        Field::new("image", DataType::Binary, false),
        Field::new("width", DataType::UInt32, false),
        Field::new("height", DataType::UInt32, false),
        Field::new("image_hash", DataType::UInt64, false),
        Field::new("text", DataType::Utf8, false),
        Field::new("visual_order", DataType::Boolean, false),
        Field::new("vertical", DataType::Boolean, false),
        Field::new("file", DataType::Utf8, false),
        Field::new("page", DataType::UInt32, true),
        Field::new("line", DataType::UInt32, true),
    ];
    if version >= 2 {
        fields
            .extend([Field::new("cut_from", DataType::UInt64, true), Field::new("checksum", DataType::UInt64, false)]);
    }
    Schema::new_with_metadata(fields, HashMap::from([(VERSION_KEY.to_owned(), version.to_string())]))
}

/// A hash of all of a record but its image, which as a PNG has checksums of its own.
fn checksum(line: &Line) -> u64 {
    let optional = |number: Option<u32>| number.map_or(0, |number| u64::from(number) + 1);
    let numbers = [
        line.width.into(),
        line.height.into(),
        line.image_hash,
        (line.order == Order::Visual).into(),
        line.vertical.into(),
        optional(line.origin.page()),
        optional(line.origin.number()),
        line.cut_from.unwrap_or(0),
    ];
    let parts = [line.text.as_bytes(), line.origin.path().as_bytes()];
    parts
        .into_iter()
        .fold(XxHash3_64::oneshot(numbers.map(u64::to_le_bytes).as_flattened()), XxHash3_64::oneshot_with_seed)
}

/// Writes a record file.
pub fn write(out: &mut impl Write, lines: &[Line]) -> Result<(), Problem> {
    let mut writer = RecordWriter::new(out)?;
    writer.write(lines)?;
    writer.finish()
}

/// Writes a record file some lines at a time.
pub struct RecordWriter<W: Write>(FileWriter<W>);

impl<W: Write> RecordWriter<W> {
    /// Begins the file.
    pub fn new(out: W) -> Result<Self, Problem> {
        Ok(Self(FileWriter::try_new(out, &schema(VERSION))?))
    }

    /// Adds lines to the file.
    pub fn write(&mut self, mut lines: &[Line]) -> Result<(), Problem> {
        while !lines.is_empty() {
            let (batch, rest) = lines.split_at(first_batch_length(lines));
            self.0.write(&RecordBatch::try_new(self.0.schema().clone(), to_columns(batch))?)?;
            lines = rest;
        }
        Ok(())
    }

    /// Ends the file, which cannot be read before.
    pub fn finish(mut self) -> Result<(), Problem> {
        Ok(self.0.finish()?)
    }
}

fn first_batch_length(lines: &[Line]) -> usize {
    let mut bytes = 0;
    for (index, line) in lines.iter().enumerate() {
        if bytes >= BATCH_BYTES {
            return index;
        }
        bytes += line.png.len();
    }
    lines.len()
}

/// Returns the columns in the order of the [`schema`].
fn to_columns(lines: &[Line]) -> Vec<ArrayRef> {
    let numbers = |get: fn(&Line) -> Option<u32>| Arc::new(lines.iter().map(get).collect::<UInt32Array>());
    let flags = |get: fn(&Line) -> bool| Arc::new(BooleanArray::from(lines.iter().map(get).collect::<Vec<_>>()));
    vec![
        Arc::new(BinaryArray::from_iter_values(lines.iter().map(Line::png))),
        numbers(|line| Some(line.width)),
        numbers(|line| Some(line.height)),
        Arc::new(UInt64Array::from_iter_values(lines.iter().map(|line| line.image_hash))),
        Arc::new(StringArray::from_iter_values(lines.iter().map(|line| &line.text))),
        flags(|line| line.order == Order::Visual),
        flags(|line| line.vertical),
        Arc::new(StringArray::from_iter_values(lines.iter().map(|line| line.origin.path()))),
        numbers(|line| line.origin.page()),
        numbers(|line| line.origin.number()),
        Arc::new(lines.iter().map(|line| line.cut_from).collect::<UInt64Array>()),
        Arc::new(UInt64Array::from_iter_values(lines.iter().map(checksum))),
    ]
}

/// Maps a record file. The lines' images refer to the mapping. Records that are damaged are skipped.
pub(crate) fn open(path: &Path, split: Split) -> Result<Dataset, Problem> {
    let mapping = map(&File::open(path)?)?;
    read(&Bytes::from_owner(mapping), &Origin::file(path), split)
}

/// The version of a record file. A file of kraken's has none.
pub fn version_of(path: &Path) -> Option<u32> {
    read_version(&read_footer(&map(&File::open(path).ok()?).ok()?)?)
}

/// Reads the lines of a record file. Their images refer to `bytes`. It fails if any record is damaged.
pub fn parse(bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Vec<Line>, Problem> {
    let dataset = read(&Bytes::from_owner(bytes), &Origin::file(Path::new("")), Split::All)?;
    if dataset.skipped.is_empty() { Ok(dataset.lines) } else { Err(damaged()) }
}

fn damaged() -> Problem {
    Problem::new("it is damaged or not a record file; run `ocrtrain extract` again")
}

fn read(bytes: &Bytes, file: &Origin, split: Split) -> Result<Dataset, Problem> {
    let footer = read_footer(bytes).ok_or_else(damaged)?;
    let Some(version) = read_version(&footer) else {
        return kraken::read(&footer, bytes, file, split).ok_or_else(damaged);
    };
    if !(1..=VERSION).contains(&version) {
        return Err(Problem::new(format!(
            "its format is version {version}, and this release reads {VERSION}; upgrade ocrtrain"
        )));
    }

    let decoder = FileDecoder::new(Arc::new(schema(version)), footer.version()).with_require_alignment(true);
    let damaged_part = |part: String| Finding {
        origin: file.clone(),
        problem: Problem::new(format!("{part} is damaged; run `ocrtrain extract` again")),
    };
    let mut dataset = Dataset::default();
    for (block, number) in footer.recordBatches().ok_or_else(damaged)?.iter().zip(1..) {
        let Some(lines) = read_block(&decoder, block, bytes) else {
            dataset.skipped.push(damaged_part(format!("block {number}, which may hold thousands of lines,")));
            continue;
        };
        for (line, row) in lines.into_iter().zip(1..) {
            match line {
                Some(line) => dataset.lines.push(line),
                None => dataset.skipped.push(damaged_part(format!("record {row} of block {number}"))),
            }
        }
    }
    Ok(dataset)
}

fn read_version(footer: &Footer) -> Option<u32> {
    let metadata = footer.schema()?.custom_metadata()?;
    let entry = metadata.iter().find(|entry| entry.key() == Some(VERSION_KEY))?;
    entry.value()?.parse().ok()
}

/// Returns `None` if the whole block is damaged. Otherwise it returns each line, with `None` for a damaged one.
fn read_block(decoder: &FileDecoder, block: &Block, file: &Bytes) -> Option<Vec<Option<Line>>> {
    let batch = read_batch(decoder, block, file)?;
    let columns = Columns::of(&batch)?;
    Some((0..batch.num_rows()).into_par_iter().map(|row| columns.line(row, file)).collect())
}

/// The columns of a batch, each with its own type.
struct Columns<'a> {
    image: &'a BinaryArray,
    width: &'a UInt32Array,
    height: &'a UInt32Array,
    image_hash: &'a UInt64Array,
    text: &'a StringArray,
    visual_order: &'a BooleanArray,
    vertical: &'a BooleanArray,
    file: &'a StringArray,
    page: &'a UInt32Array,
    line: &'a UInt32Array,
    /// Version 1 lacks these two.
    cut_from: Option<&'a UInt64Array>,
    checksum: Option<&'a UInt64Array>,
}

impl<'a> Columns<'a> {
    fn of(batch: &'a RecordBatch) -> Option<Self> {
        let column = |name: &str| batch.column_by_name(name).map(|column| column.as_any());
        Some(Self {
            image: column("image")?.downcast_ref()?,
            width: column("width")?.downcast_ref()?,
            height: column("height")?.downcast_ref()?,
            image_hash: column("image_hash")?.downcast_ref()?,
            text: column("text")?.downcast_ref()?,
            visual_order: column("visual_order")?.downcast_ref()?,
            vertical: column("vertical")?.downcast_ref()?,
            file: column("file")?.downcast_ref()?,
            page: column("page")?.downcast_ref()?,
            line: column("line")?.downcast_ref()?,
            cut_from: column("cut_from").and_then(|column| column.downcast_ref()),
            checksum: column("checksum").and_then(|column| column.downcast_ref()),
        })
    }

    /// Returns the line in a row, or `None` if it is damaged. The columns lie within `mapping`.
    fn line(&self, row: usize, mapping: &Bytes) -> Option<Line> {
        let number = |column: &UInt32Array| if column.is_valid(row) { Some(column.value(row)) } else { None };
        let text = self.text.value(row);
        let width = number(self.width)?;
        let height = number(self.height)?;
        if width == 0 || height == 0 || check_text(text).is_err() {
            return None;
        }
        let line = Line {
            png: Stored::Mapped(mapping.slice_ref(self.image.value(row))),
            width,
            height,
            image_hash: self.image_hash.value(row),
            text: text.into(),
            order: if self.visual_order.value(row) { Order::Visual } else { Order::Logical },
            vertical: self.vertical.value(row),
            origin: Origin::new(self.file.value(row), number(self.page), number(self.line)),
            cut_from: self.cut_from.filter(|column| column.is_valid(row)).map(|column| column.value(row)),
        };
        self.checksum.is_none_or(|column| column.value(row) == checksum(&line)).then_some(line)
    }
}
