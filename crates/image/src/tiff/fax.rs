//! The fax codings that the `tiff` crate lacks: Group 3, and its run-length ancestor.

use hayro_ccitt::{DecodeSettings, Decoder, EncodingMode};
use ocrtrain_files::Problem;

// These are values of the Compression tag.
pub(super) const RUN_LENGTH: u16 = 2;
pub(super) const GROUP_3: u16 = 3;
/// This bit of the T4Options tag says that a row may be coded by its differences from the row above.
const TWO_DIMENSIONAL: u32 = 1;

/// Collects decoded rows, with 0 for a clear bit and 255 for a set one.
struct Rows {
    width: usize,
    samples: Vec<u8>,
}

impl Decoder for Rows {
    /// `changes` has the columns at which the colour changes. A row starts with clear bits.
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.samples.len();
        let ends = changes.iter().map(|&end| (end as usize).min(self.width)).chain([self.width]);
        for (end, value) in ends.zip([0, 255].into_iter().cycle()) {
            self.samples.resize((start + end).max(self.samples.len()), value);
        }
    }
}

/// Decodes one strip, with 255 for a set bit. `options` is the value of the T4Options tag.
pub(super) fn decode(
    strip: &[u8],
    (columns, rows): (u32, u32),
    compression: u16,
    options: u32,
) -> Result<Vec<u8>, Problem> {
    let settings = DecodeSettings {
        columns,
        rows,
        end_of_block: false,
        end_of_line: compression == GROUP_3,
        rows_are_byte_aligned: compression == RUN_LENGTH,
        encoding: if options & TWO_DIMENSIONAL == 0 { EncodingMode::Group3_1D } else { EncodingMode::Group3_2D },
        strict: false,
        cancel: None,
    };
    let mut decoded = Rows { width: columns as usize, samples: Vec::new() };
    hayro_ccitt::decode(strip, &mut decoded, &settings)?;
    if decoded.samples.len() != columns as usize * rows as usize {
        return Err(Problem::new("a strip ends early"));
    }
    Ok(decoded.samples)
}
