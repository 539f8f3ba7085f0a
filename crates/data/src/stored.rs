//! Where the lines' images lie, so that memory does not grow with them.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::{Deref, Range};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use memmap2::Mmap;

use crate::{Error, Line, Problem};

/// The images that one reading of inputs keeps in memory, in bytes. The rest go to a temporary file.
const IN_MEMORY: usize = 64 << 20;
const WRITE_BUFFER: usize = 1 << 20;

/// The bytes of an image.
#[derive(Clone, Debug)]
pub(crate) enum Stored {
    Memory(Bytes),
    /// Within a file that has been [mapped](map).
    Mapped(Bytes),
    /// Within a [`Spool`], which must be finished before they are read.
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
    // it, and we only ever replace records and lstmf files by renaming.
    unsafe {
        Mmap::map(file)
    }
}

/// A file without a name that takes images while inputs are read. It goes when the last of its lines does.
pub(crate) struct Spool<'a> {
    folder: &'a Path,
    mapping: Arc<OnceLock<Mmap>>,
    state: Mutex<State>,
}

struct State {
    /// How many more bytes may stay in memory.
    room: usize,
    written: usize,
    /// Absent until it is needed, and an error once anything has failed.
    file: Option<io::Result<BufWriter<File>>>,
}

impl<'a> Spool<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self::with_room(folder, IN_MEMORY)
    }

    fn with_room(folder: &'a Path, room: usize) -> Self {
        Self { folder, mapping: Arc::default(), state: Mutex::new(State { room, written: 0, file: None }) }
    }

    /// Moves the line's image out of memory, if there is no room left for it.
    pub fn take(&self, line: &mut Line) {
        let Stored::Memory(png) = &line.png else { return };
        let State { room, written, file } = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(left) = room.checked_sub(png.len()) {
            *room = left;
            return;
        }
        let open = || tempfile::tempfile_in(self.folder).map(|file| BufWriter::with_capacity(WRITE_BUFFER, file));
        *file = Some(file.take().unwrap_or_else(open).and_then(|mut file| file.write_all(png).map(|()| file)));
        let range = *written..*written + png.len();
        *written = range.end;
        line.png = Stored::Spooled(self.mapping.clone(), range);
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state.lock().unwrap_or_else(PoisonError::into_inner).file, Some(Err(_)))
    }

    /// Makes the images readable again.
    pub fn finish(self) -> Result<(), Error> {
        let Some(file) = self.state.into_inner().unwrap_or_else(PoisonError::into_inner).file else { return Ok(()) };
        let mapping = file.and_then(|file| map(&file.into_inner()?)).map_err(|cause| {
            let problem = format!("cannot keep the lines' images in a temporary file here: {cause}; make room");
            Error::new(self.folder, Problem::new(problem))
        })?;
        self.mapping.get_or_init(|| mapping);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::Order;

    use super::*;
    use crate::{Image, Origin};

    fn lines() -> Vec<Line> {
        let line = |shade: u8| {
            let image = Image::grey(4, (0..shade * 4).collect()).unwrap();
            Line::new(&image, "a", Order::Logical, Origin::file(Path::new("a"))).unwrap()
        };
        (1..6).map(line).collect()
    }

    #[test]
    fn images_beyond_the_room_move_to_a_file_that_leaves_no_trace() {
        let (folder, mut taken) = (tempfile::tempdir().unwrap(), lines());
        let spool = Spool::with_room(folder.path(), taken[0].png().len());
        taken.iter_mut().for_each(|line| spool.take(line));
        spool.finish().unwrap();
        assert_eq!(taken, lines());
        assert_eq!(taken.iter().filter(|line| matches!(line.png, Stored::Spooled(..))).count(), 4);
        drop(taken);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_spool_that_cannot_be_written_is_an_error() {
        let spool = Spool::with_room(Path::new("no/such/folder"), 0);
        spool.take(&mut lines()[0]);
        assert!(
            spool.has_failed() && spool.finish().unwrap_err().to_string().starts_with("no/such/folder: cannot keep")
        );
    }
}
