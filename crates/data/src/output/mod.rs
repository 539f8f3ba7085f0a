//! The one way in which commands write files, so that nothing of a user's is lost.

mod lock;
pub(crate) mod mark;
mod replace;
mod warning;
mod writer;

pub use lock::Lock;
pub use replace::{write_bytes, write_with};
pub use warning::WriteWarning;
pub use writer::Writer;
