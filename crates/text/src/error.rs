//! The errors of this crate.

/// The reason why some bytes cannot be read as text, as a unicharset or as a recoder.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The bytes are not in an encoding that we read.
    #[error("it is not UTF-8 text; save it as UTF-8")]
    Encoding,
    /// Binary data stops in the middle of a field. The number is its length in bytes.
    #[error("it ends early, at byte {0}, so it is truncated or another kind of file")]
    Truncated(usize),
    /// A line of a unicharset cannot be understood.
    #[error("line {line} of the unicharset: {cause}")]
    Unicharset {
        /// The number of the line, counted from 1.
        line: usize,
        /// What is wrong with the line.
        cause: String,
    },
    /// A recoder is malformed or belongs to another unicharset.
    #[error("the recoder {0}")]
    Recoder(String),
    /// A line of a file of character rules cannot be used.
    #[error("line {line}: {cause}")]
    Rule {
        /// The number of the line, counted from 1.
        line: usize,
        /// What is wrong with the line, and the remedy.
        cause: String,
    },
    /// A row of a radical table cannot be understood. Rows are counted from 1.
    #[error("row {0} is not a decimal code point with 1 to 8 numbers below 29; use langdata's radical-stroke.txt")]
    Radicals(usize),
}
