//! Reading files within limits, saying what is wrong with one, and the one way in which commands write, so that nothing
//! of a user's is lost.

#![warn(missing_docs)]

mod error;
mod lock;
pub mod mark;
mod origin;
mod problem;
mod read;
mod replace;
pub mod walk;
mod warning;
mod writer;

pub use error::{Error, InFile};
pub use lock::Lock;
pub use origin::Origin;
pub use problem::{Kind, Problem};
pub use read::{canonical, read_bytes, read_text, read_text_within, read_within, without_suffix};
pub use replace::{write_bytes, write_with};
pub use warning::WriteWarning;
pub use writer::Writer;
