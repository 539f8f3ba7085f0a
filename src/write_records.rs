//! Streams images and their texts into a file of line records.

use std::fs;
use std::path::{Path, PathBuf};

use ocrtrain_data::records::{self, RecordWriter};
use ocrtrain_data::{Finding, ImageSource, Line};
use ocrtrain_files::{Origin, Problem, Writer};
use ocrtrain_job::compute::{Compute, ComputeConfig};
use ocrtrain_job::output::with_writer;
use ocrtrain_job::{Error, Notice, Result};
use rayon::prelude::*;

/// This many lines are held in memory, and are decoded side by side.
const CHUNK_LINES: usize = 256;

/// Stores pairs of a line image and its text, for every job to take as an input. Returns the number of lines.
///
/// `path` is the file to write if it ends in `.arrow`, and otherwise its folder. The pairs are taken a few at a time, on
/// the caller's thread. `on_unusable` is given each pair that cannot be used: it returns `Ok` to leave the pair out, or
/// an error to give up. After any error, no file has been written or changed.
pub fn write_records<E: From<Error>>(
    pairs: impl Iterator<Item = Result<(ImageSource, String), E>>,
    path: &Path,
    mut on_unusable: impl FnMut(Finding) -> Result<(), E>,
    mut notify: impl FnMut(Notice),
) -> Result<usize, E> {
    let is_file = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("arrow"));
    let file = if is_file { path.to_owned() } else { path.join(records::FILE_NAME) };
    let new_folders: Vec<PathBuf> =
        file.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned).collect();

    let mut chunks = Chunks { pairs, compute: Compute::start(&ComputeConfig::default())?, file: &file, taken: 0 };
    let outcome = with_writer("write_records", &mut notify, |writer, _| {
        write(&writer, &file, || chunks.next_lines(&mut on_unusable))
    });
    if outcome.is_err() {
        // Only an empty folder can be removed in this way, and one that stays does no harm.
        new_folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
    outcome
}

/// Writes the lines that `next_lines` gives until it gives `None`.
fn write<E: From<Error>>(
    writer: &Writer,
    file: &Path,
    mut next_lines: impl FnMut() -> Result<Option<Vec<Line>>, E>,
) -> Result<usize, E> {
    let mut callers_error = None;
    let written = writer.write_with(file, |out| {
        let mut records = RecordWriter::new(out)?;
        let mut count = 0;
        let mut set_aside = |error| {
            callers_error = Some(error);
            Problem::new("the lines came to an early end")
        };
        while let Some(lines) = next_lines().map_err(&mut set_aside)? {
            records.write(&lines)?;
            count += lines.len();
        }
        if count == 0 {
            return Err(Problem::new("there are no lines; give at least one usable image with its text"));
        }
        records.finish()?;
        Ok(count)
    });
    written.map_err(|error| callers_error.unwrap_or_else(|| Error::from(error).into()))
}

struct Chunks<'a, I> {
    pairs: I,
    compute: Compute,
    file: &'a Path,
    /// How many pairs have been taken.
    taken: u32,
}

impl<E, I: Iterator<Item = Result<(ImageSource, String), E>>> Chunks<'_, I> {
    /// A line is known by the file of its image, or else by its place among the pairs.
    fn next_lines(&mut self, mut on_unusable: impl FnMut(Finding) -> Result<(), E>) -> Result<Option<Vec<Line>>, E> {
        let records = Origin::file(self.file);
        let mut chunk = Vec::new();
        for pair in self.pairs.by_ref().take(CHUNK_LINES) {
            let (image, text) = pair?;
            self.taken += 1;
            let origin = image.path().map_or_else(|| records.line(None, self.taken), Origin::file);
            chunk.push((image, text, origin));
        }
        if chunk.is_empty() {
            return Ok(None);
        }

        let to_line = |(image, text, origin): (ImageSource, String, Origin)| {
            image.into_line(&text, origin.clone()).map_err(|problem| Finding { origin, problem })
        };
        let outcomes: Vec<_> = self.compute.install(|| chunk.into_par_iter().map(to_line).collect());
        let mut lines = Vec::new();
        for outcome in outcomes {
            match outcome {
                Ok(line) => lines.push(line),
                Err(finding) => on_unusable(finding)?,
            }
        }
        Ok(Some(lines))
    }
}
