//! The parts of an Arrow IPC file, which holds both our line records and kraken's.

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::{FileDecoder, read_footer_length};
use arrow_ipc::{Block, Footer};
use bytes::Bytes;

/// An Arrow file ends with the length of its footer and a magic word.
const TRAILER_BYTES: usize = 10;
/// The header of a block begins with a marker and a length.
const MIN_HEADER_BYTES: usize = 8;

pub(crate) fn read_footer(bytes: &[u8]) -> Option<Footer<'_>> {
    let (body, trailer) = bytes.split_last_chunk::<TRAILER_BYTES>()?;
    let length = read_footer_length(*trailer).ok()?;
    let start = body.len().checked_sub(length)?;
    arrow_ipc::root_as_footer(&body[start..]).ok()
}

/// Returns `None` if the block is damaged.
pub(crate) fn read_batch(decoder: &FileDecoder, block: &Block, file: &Bytes) -> Option<RecordBatch> {
    let start = usize::try_from(block.offset()).ok()?;
    let header_length = usize::try_from(block.metaDataLength()).ok()?;
    let body_length = usize::try_from(block.bodyLength()).ok()?;
    if header_length < MIN_HEADER_BYTES {
        return None;
    }
    let contents = file.get(start..)?.get(..header_length.checked_add(body_length)?)?;
    decoder.read_record_batch(block, &Buffer::from(file.slice_ref(contents))).ok()?
}
