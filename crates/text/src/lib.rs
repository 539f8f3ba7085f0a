//! Text as a line recognizer sees it: cleaned transcriptions, their order on the page, the alphabet that turns them
//! into network outputs, and the error rates that compare them.

#![warn(missing_docs)]

mod alignment;
mod clean;
mod codec;
mod compress;
mod error;
mod error_rate;
mod joining;
mod order;
mod properties;
mod quoting;
mod recoder;
mod rules;
mod unicharset;
mod units;
pub mod wire;

pub use alignment::{Confusion, align, align_clusters, confusions};
pub use clean::{clean_line, decode};
pub use codec::{Codec, Recoding, steps_needed};
pub use compress::Radicals;
pub use error::Error;
pub use error_rate::ErrorCounts;
pub use joining::{HYPHENS, SOFT_HYPHEN, joins_without_space};
pub use order::{Order, has_right_to_left, is_right_to_left, reorder};
pub use properties::{is_accented, is_unspaced, mirrored, script_code_of, script_of};
pub use quoting::{describe, escape_controls, quoted, quoted_character};
pub use recoder::Recoder;
pub use rules::Rules;
pub use unicharset::Unicharset;
pub use units::{Units, is_mark};
