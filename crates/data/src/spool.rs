//! A temporary file for the images that do not fit in memory while inputs are read.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use memmap2::Mmap;
use ocrtrain_files::{Error, Problem};

use crate::line::Line;
use crate::stored::{Stored, map};

/// One reading of inputs keeps this many bytes of images in memory. The rest go to the file.
const MEMORY_BUDGET: usize = 64 << 20;
const WRITE_BUFFER: usize = 1 << 20;

/// The file has no name, so it disappears when the last of its lines is dropped.
pub(crate) struct Spool<'a> {
    folder: &'a Path,
    mapping: Arc<OnceLock<Mmap>>,
    state: Mutex<State>,
}

struct State {
    /// How many more bytes may stay in memory.
    budget: usize,
    written: usize,
    /// It is `None` until it is needed, and an error once anything has failed.
    file: Option<io::Result<BufWriter<File>>>,
}

impl<'a> Spool<'a> {
    pub fn new(folder: &'a Path) -> Self {
        Self::with_budget(folder, MEMORY_BUDGET)
    }

    fn with_budget(folder: &'a Path, budget: usize) -> Self {
        Self { folder, mapping: Arc::default(), state: Mutex::new(State { budget, written: 0, file: None }) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Moves the line's image to the file if the budget has no room for it. The image then cannot be read until
    /// [`finish`](Self::finish) has been called, which also reports any failure.
    pub fn store(&self, line: &mut Line) {
        let Stored::Memory(png) = &line.png else { return };
        let mut state = self.state();
        if png.len() <= state.budget {
            state.budget -= png.len();
            return;
        }

        let file = state.file.get_or_insert_with(|| self.create_file());
        if let Ok(writer) = file
            && let Err(cause) = writer.write_all(png)
        {
            *file = Err(cause);
        }
        let start = state.written;
        state.written += png.len();
        line.png = Stored::Spooled(self.mapping.clone(), start..state.written);
    }

    fn create_file(&self) -> io::Result<BufWriter<File>> {
        Ok(BufWriter::with_capacity(WRITE_BUFFER, tempfile::tempfile_in(self.folder)?))
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.state().file, Some(Err(_)))
    }

    /// Maps the file, which makes its images readable.
    pub fn finish(self) -> Result<(), Error> {
        let Some(file) = self.state().file.take() else { return Ok(()) };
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
    use ocrtrain_files::Origin;
    use ocrtrain_image::Image;

    fn lines() -> Vec<Line> {
        let line = |rows: u8| {
            let image = Image::grey(4, (0..rows * 4).collect()).unwrap();
            Line::new(&image, "a", Order::Logical, Origin::file(Path::new("a"))).unwrap()
        };
        (1..6).map(line).collect()
    }

    #[test]
    fn images_beyond_the_budget_move_to_a_file_that_leaves_no_trace() {
        let folder = tempfile::tempdir().unwrap();
        let mut stored = lines();
        let spool = Spool::with_budget(folder.path(), stored[0].png().len());
        for line in &mut stored {
            spool.store(line);
        }
        spool.finish().unwrap();
        assert_eq!(stored, lines());
        assert_eq!(stored.iter().filter(|line| matches!(line.png, Stored::Spooled(..))).count(), 4);
        drop(stored);
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }

    #[test]
    fn a_spool_that_cannot_be_written_is_an_error() {
        let spool = Spool::with_budget(Path::new("no/such/folder"), 0);
        spool.store(&mut lines()[0]);
        assert!(spool.has_failed());
        assert!(spool.finish().unwrap_err().to_string().starts_with("no/such/folder: cannot keep"));
    }
}
