//! Text as a line recogniser sees it: cleaned transcriptions, their order on the page, the alphabet that turns them
//! into network outputs, and the error rates that compare them.

#![warn(missing_docs)]

mod alignment;
mod clean;
mod codec;
mod compress;
mod error_rate;
mod order;
mod properties;
mod recoder;
mod unicharset;
mod units;
pub mod wire;

pub use alignment::{Confusion, align, confusions};
pub use clean::{clean_line, decode};
pub use codec::{Codec, Recoding, steps_needed};
pub use compress::Radicals;
pub use error_rate::ErrorCounts;
pub use order::{Order, has_right_to_left, is_right_to_left, reorder};
pub use properties::{is_accented, is_unspaced, mirrored, script_of};
pub use recoder::Recoder;
pub use unicharset::Unicharset;
pub use units::{Units, is_mark};

/// Why some bytes are not the text, alphabet or recoder that they should be.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The bytes are in no encoding that we read.
    #[error("it is not UTF-8 text; save it as UTF-8")]
    Encoding,
    /// Binary data stops in the middle of a field.
    #[error("it ends early, at byte {0}, so it is truncated or another kind of file")]
    Truncated(usize),
    /// A line of a unicharset cannot be understood.
    #[error("line {line} of the unicharset: {cause}")]
    Unicharset {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// A recoder is malformed or belongs to another unicharset.
    #[error("the recoder {0}")]
    Recoder(String),
    /// A row of a radical table cannot be understood.
    #[error("row {0} is not a decimal code point with 1 to 8 numbers below 29; use langdata's radical-stroke.txt")]
    Radicals(usize),
}

/// Names a character so that look-alikes and invisible ones can be told apart: `'£' (U+00A3)`.
pub fn describe(character: char) -> String {
    format!("{character:?} (U+{:04X})", u32::from(character))
}
