//! The places in which a line's image can be kept, so that memory does not grow with the number of lines.

use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use memmap2::Mmap;

/// The bytes of an image.
#[derive(Clone, Debug)]
pub(crate) enum Stored {
    Memory(Bytes),
    /// They lie within a file that has been [mapped](map).
    Mapped(Bytes),
    /// They lie within a temporary file. It is mapped once it is complete, and until then they read as empty.
    Spooled(Arc<OnceLock<Mmap>>, Range<usize>),
}

impl Deref for Stored {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Memory(bytes) | Self::Mapped(bytes) => bytes,
            Self::Spooled(mapping, range) => mapping.get().map_or(&[], |mapping| &mapping[range.clone()]),
        }
    }
}

impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Stored {}

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    #[allow(unsafe_code)]
    // SAFETY: a mapping is sound as long as its file is not changed in place. A spool has no name by which to change
    // it, and we only ever replace records and lstmf files by renaming. We never write to a scan, and map it only while
    // one of its pages is decoded.
    unsafe {
        Mmap::map(file)
    }
}
