//! Our line records: one Arrow IPC file, read through a memory map so that images stay on disk until they are used.

use std::{collections::HashMap, fs::File, io::Write, path::Path, sync::Arc};

use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, RecordBatch, StringArray, UInt32Array, UInt64Array};
use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, read_footer_length};
use arrow_ipc::writer::FileWriter;
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use ocrtrain_text::Order;
use rayon::prelude::*;

use crate::stored::{Stored, map};
use crate::{Dataset, Finding, Line, Origin, Problem, line::check_text};

/// The name of the record file in the folder that `extract` writes.
pub const FILE_NAME: &str = "lines.arrow";
/// The format that this release writes.
pub const VERSION: u32 = 1;
const VERSION_KEY: &str = "ocrtrain.records.version";
/// Far below the 2 GiB that the offsets of one Arrow column can address.
const BATCH_BYTES: usize = 16 << 20;

fn schema() -> Schema {
    let fields = vec![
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
    Schema::new_with_metadata(fields, HashMap::from([(VERSION_KEY.to_owned(), VERSION.to_string())]))
}

/// Writes a record file.
pub fn write(out: &mut impl Write, mut lines: &[Line]) -> Result<(), Problem> {
    let schema = Arc::new(schema());
    let mut writer = FileWriter::try_new(out, &schema)?;
    while !lines.is_empty() {
        let sizes = lines.iter().scan(0, |total, line| Some(std::mem::replace(total, *total + line.png.len())));
        let batch;
        (batch, lines) = lines.split_at(sizes.take_while(|&before| before < BATCH_BYTES).count());
        let numbers = |of: fn(&Line) -> Option<u32>| Arc::new(batch.iter().map(of).collect::<UInt32Array>());
        let flags = |of: fn(&Line) -> bool| Arc::new(BooleanArray::from(batch.iter().map(of).collect::<Vec<_>>()));
        let columns: Vec<ArrayRef> = vec![
            Arc::new(BinaryArray::from_iter_values(batch.iter().map(Line::png))),
            numbers(|line| Some(line.width)),
            numbers(|line| Some(line.height)),
            Arc::new(UInt64Array::from_iter_values(batch.iter().map(|line| line.image_hash))),
            Arc::new(StringArray::from_iter_values(batch.iter().map(|line| &line.text))),
            flags(|line| line.order == Order::Visual),
            flags(|line| line.vertical),
            Arc::new(StringArray::from_iter_values(batch.iter().map(|line| &line.origin.file))),
            numbers(|line| line.origin.page),
            numbers(|line| line.origin.number),
        ];
        writer.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
    }
    Ok(writer.finish()?)
}

/// Maps a record file. The lines' images refer to the mapping. Records that are damaged are skipped.
pub(crate) fn open(path: &Path) -> Result<Dataset, Problem> {
    read(map(&File::open(path)?)?, &Origin::file(path))
}

/// The lines of a record file, whose images refer to `bytes`. It fails if any record is damaged.
pub fn parse(bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Vec<Line>, Problem> {
    let dataset = read(bytes, &Origin::file(Path::new("")))?;
    if dataset.skipped.is_empty() { Ok(dataset.lines) } else { Err(damaged()) }
}

fn damaged() -> Problem {
    Problem::new("it is damaged or not a record file; run `ocrtrain extract` again")
}

fn read(bytes: impl AsRef<[u8]> + Send + 'static, file: &Origin) -> Result<Dataset, Problem> {
    let bytes = &Bytes::from_owner(bytes);
    let (body, trailer) = bytes.split_last_chunk::<10>().ok_or_else(damaged)?;
    let footer_start = read_footer_length(*trailer).ok().and_then(|length| body.len().checked_sub(length));
    let footer = arrow_ipc::root_as_footer(&body[footer_start.ok_or_else(damaged)?..]).map_err(|_| damaged())?;

    let metadata = footer.schema().and_then(|schema| schema.custom_metadata()).ok_or_else(damaged)?;
    let version = metadata.iter().find(|pair| pair.key() == Some(VERSION_KEY)).and_then(|pair| pair.value());
    let version: u32 = version.and_then(|version| version.parse().ok()).ok_or_else(damaged)?;
    if version != VERSION {
        return Err(Problem::new(format!(
            "its format is version {version}, and this release reads {VERSION}; upgrade ocrtrain"
        )));
    }

    let decoder = FileDecoder::new(Arc::new(schema()), footer.version()).with_require_alignment(true);
    let mut dataset = Dataset::default();
    let mut skip = |what: &str| {
        let problem = Problem::new(format!("{what} is damaged; run `ocrtrain extract` again"));
        dataset.skipped.push(Finding { origin: file.clone(), problem });
    };
    for (block, number) in footer.recordBatches().ok_or_else(damaged)?.iter().zip(1..) {
        let read_block = || {
            let start = usize::try_from(block.offset()).ok()?;
            let header = usize::try_from(block.metaDataLength()).ok().filter(|&header| header >= 8)?;
            let length = header.checked_add(usize::try_from(block.bodyLength()).ok()?)?;
            let buffer = Buffer::from(bytes.slice_ref(bytes.get(start..)?.get(..length)?));
            lines_of(&decoder.read_record_batch(block, &buffer).ok()??, bytes)
        };
        let Some(lines) = read_block() else {
            skip(&format!("block {number}, which may hold thousands of lines,"));
            continue;
        };
        for (line, row) in lines.into_iter().zip(1..) {
            match line {
                Some(line) => dataset.lines.push(line),
                None => skip(&format!("record {row} of block {number}")),
            }
        }
    }
    Ok(dataset)
}

/// A record that is damaged is `None`.
fn lines_of(batch: &RecordBatch, mapping: &Bytes) -> Option<Vec<Option<Line>>> {
    fn column<'a, T: 'static>(batch: &'a RecordBatch, name: &str) -> Option<&'a T> {
        batch.column_by_name(name)?.as_any().downcast_ref()
    }
    let (images, hashes): (&BinaryArray, &UInt64Array) = (column(batch, "image")?, column(batch, "image_hash")?);
    let (texts, files): (&StringArray, &StringArray) = (column(batch, "text")?, column(batch, "file")?);
    let (visual, vertical): (&BooleanArray, &BooleanArray) =
        (column(batch, "visual_order")?, column(batch, "vertical")?);
    let [widths, heights, pages, numbers] =
        ["width", "height", "page", "line"].map(|name| column::<UInt32Array>(batch, name));
    let line = |row: usize| {
        let number =
            |column: Option<&UInt32Array>| column.filter(|column| column.is_valid(row)).map(|column| column.value(row));
        check_text(texts.value(row)).ok()?;
        Some(Line {
            png: Stored::Mapped(mapping.slice_ref(images.value(row))),
            width: number(widths).filter(|&width| width > 0)?,
            height: number(heights).filter(|&height| height > 0)?,
            image_hash: hashes.value(row),
            text: texts.value(row).into(),
            order: if visual.value(row) { Order::Visual } else { Order::Logical },
            vertical: vertical.value(row),
            origin: Origin { file: files.value(row).into(), page: number(pages), number: number(numbers) },
        })
    };
    Some((0..batch.num_rows()).into_par_iter().map(line).collect())
}
