//! The Arrow files that kraken's `ketos compile` writes.
//!
//! Their column `lines` is a struct of the transcription, `text`, and the image file, `im`. Three boolean columns may
//! assign each line to a split.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_ipc::Footer;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::FileDecoder;
use bytes::Bytes;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_text::Order;
use rayon::prelude::*;

use crate::arrow_file::read_batch;
use crate::dataset::Dataset;
use crate::line::Line;
use crate::split::Split;
use crate::stored::Stored;

const LINES: &str = "lines";
const SPLITS: [(&str, Split); 3] = [("train", Split::Train), ("validation", Split::Validation), ("test", Split::Test)];

/// Returns `None` if the file is not one of kraken's. The lines' images refer to `bytes`.
pub(crate) fn read(footer: &Footer, bytes: &Bytes, file: &Origin, split: Split) -> Option<Dataset> {
    let schema = try_fb_to_schema(footer.schema()?).ok()?;
    schema.column_with_name(LINES)?;
    let decoder = FileDecoder::new(Arc::new(schema), footer.version()).with_require_alignment(true);
    let batches: Vec<_> = footer.recordBatches()?.iter().map(|block| read_batch(&decoder, block, bytes)).collect();
    let splits =
        batches.iter().flatten().flat_map(|batch| (0..batch.num_rows()).filter_map(|row| split_of(batch, row)));
    let wanted = split.among(splits);

    let mut dataset = Dataset::default();
    let mut rows_before = 0;
    for (batch, number) in batches.iter().zip(1..) {
        if let Some(batch) = batch
            && let Some(part) = lines_of(batch, rows_before, bytes, file, wanted)
        {
            dataset.append(part);
            rows_before += batch.num_rows();
        } else {
            let problem = Problem::new(format!("block {number} of its lines is damaged; run `ketos compile` again"));
            dataset.append(Dataset::from_skipped(problem, file));
        }
    }
    Some(dataset)
}

fn lines_of(batch: &RecordBatch, rows_before: usize, bytes: &Bytes, file: &Origin, wanted: Split) -> Option<Dataset> {
    let lines = batch.column_by_name(LINES)?.as_struct_opt()?;
    let texts = lines.column_by_name("text")?.as_string_opt::<i32>()?;
    let images = lines.column_by_name("im")?.as_binary_opt::<i32>()?;
    let line = |row: usize| {
        let origin = file.line(None, (rows_before + row + 1) as u32);
        if let Some(problem) = wanted.refusal(split_of(batch, row)) {
            return Dataset::from_skipped(problem, &origin);
        }
        let text = if texts.is_valid(row) { texts.value(row) } else { "" };
        let image = Stored::Mapped(bytes.slice_ref(images.value(row)));
        Dataset::from_line(Line::from_file(image, text, Order::Logical, origin.clone()), &origin)
    };
    Some(Dataset::concat((0..batch.num_rows()).into_par_iter().map(line).collect()))
}

fn split_of(batch: &RecordBatch, row: usize) -> Option<Split> {
    let is_set = |name: &str| {
        batch.column_by_name(name).and_then(|column| column.as_boolean_opt()).is_some_and(|flags| flags.value(row))
    };
    SPLITS.into_iter().find(|&(name, _)| is_set(name)).map(|(_, split)| split)
}
