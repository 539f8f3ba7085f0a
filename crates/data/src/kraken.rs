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
use ocrtrain_text::Order;
use rayon::prelude::*;

use crate::arrow_file::read_batch;
use crate::dataset::Dataset;
use crate::line::Line;
use crate::origin::Origin;
use crate::problem::{Kind, Problem};
use crate::stored::Stored;

const LINES: &str = "lines";
const HELD_OUT_SPLITS: [&str; 2] = ["validation", "test"];

/// Returns `None` if the file is not one of kraken's. The lines' images refer to `bytes`.
pub(crate) fn read(footer: &Footer, bytes: &Bytes, file: &Origin) -> Option<Dataset> {
    let schema = try_fb_to_schema(footer.schema()?).ok()?;
    schema.column_with_name(LINES)?;
    let decoder = FileDecoder::new(Arc::new(schema), footer.version()).with_require_alignment(true);

    let mut dataset = Dataset::default();
    let mut rows_before = 0;
    let mut held_out = 0;
    for (block, number) in footer.recordBatches()?.iter().zip(1..) {
        let batch = read_batch(&decoder, block, bytes);
        if let Some(batch) = &batch
            && let Some(part) = lines_of(batch, rows_before, bytes, file)
        {
            dataset.append(part);
            rows_before += batch.num_rows();
            held_out += count_held_out(batch);
        } else {
            let problem = Problem::new(format!("block {number} of its lines is damaged; run `ketos compile` again"));
            dataset.append(Dataset::from_skipped(problem, file));
        }
    }
    if held_out > 0 {
        let cause = format!("it sets {held_out} lines aside for validation or testing, but all lines are read alike");
        dataset.warn(file, Kind::InTrainAndEval.problem(cause, "to keep them apart, compile a file for each split"));
    }
    Some(dataset)
}

fn lines_of(batch: &RecordBatch, rows_before: usize, bytes: &Bytes, file: &Origin) -> Option<Dataset> {
    let lines = batch.column_by_name(LINES)?.as_struct_opt()?;
    let texts = lines.column_by_name("text")?.as_string_opt::<i32>()?;
    let images = lines.column_by_name("im")?.as_binary_opt::<i32>()?;
    let line = |row: usize| {
        let origin = file.line(None, (rows_before + row + 1) as u32);
        let text = if texts.is_valid(row) { texts.value(row) } else { "" };
        let image = Stored::Mapped(bytes.slice_ref(images.value(row)));
        Dataset::from_line(Line::from_file(image, text, Order::Logical, origin.clone()), &origin)
    };
    Some(Dataset::concat((0..batch.num_rows()).into_par_iter().map(line).collect()))
}

fn count_held_out(batch: &RecordBatch) -> usize {
    let count = |split: &&str| Some(batch.column_by_name(split)?.as_boolean_opt()?.true_count());
    HELD_OUT_SPLITS.iter().filter_map(count).sum()
}
