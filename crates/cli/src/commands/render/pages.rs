//! Draws pages in parallel and writes them in order, a few at a time.

use std::fmt::Write as _;
use std::io::Write;
use std::iter::Peekable;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use ocrtrain_data::tiff::{FaxPage, FaxWriter};
use ocrtrain_data::{Problem, Writer, boxes::LINE_END};
use ocrtrain_render::Document;
use rayon::prelude::*;

use crate::report::count;

/// A page that is yet to be drawn.
#[derive(Clone)]
pub struct Sheet<'a> {
    pub document: Arc<Document<'a>>,
    /// Within its document.
    pub index: usize,
    /// Its file's place in the list of files, and its own place in that file.
    pub file: usize,
    pub number: usize,
}

/// A page that is ready to be written.
pub struct Drawn {
    file: usize,
    image: FaxPage,
    boxes: String,
    lines: usize,
}

impl Sheet<'_> {
    fn draw(self) -> Result<Drawn> {
        let (page, mut boxes) = (self.document.draw(self.index, self.number as u32)?, String::new());
        page.boxes.iter().try_for_each(|entry| writeln!(boxes, "{entry}"))?;
        let lines = page.boxes.iter().filter(|entry| entry.text == LINE_END).count();
        Ok(Drawn { file: self.file, image: FaxPage::new(&page.image), boxes, lines })
    }
}

/// Nothing is drawn, and no group is asked for, until its turn comes. A group that failed is passed on as one failed page.
pub fn draw<'a>(groups: impl Iterator<Item = Result<Vec<Sheet<'a>>>>) -> impl Iterator<Item = Result<Drawn>> {
    let batches = groups.flat_map(|group| match group {
        Ok(sheets) => sheets.chunks(4 * rayon::current_num_threads()).map(|batch| Ok(batch.to_vec())).collect(),
        Err(error) => vec![Err(error)],
    });
    batches.flat_map(|batch| match batch {
        Ok(sheets) => sheets.into_par_iter().map(Sheet::draw).collect(),
        Err(error) => vec![Err(error)],
    })
}

/// Takes the pages of one file from the stream, and returns a row that says what was written. If a page fails, neither
/// the TIFF nor the box file changes.
pub fn write(
    writer: &Writer,
    base: &Path,
    file: usize,
    resolution: u32,
    stream: &mut Peekable<impl Iterator<Item = Result<Drawn>>>,
) -> Result<String> {
    let [image_path, box_path] = ["tif", "box"].map(|extension| base.with_added_extension(extension));
    writer.check(&image_path)?;
    writer.check(&box_path)?;
    let _lock = writer.lock(base)?;
    stream.next_if(Result::is_err).transpose()?;
    // The first failure is kept as it is, because each file that it abandons would add its own name to it.
    let (mut pages, mut lines, mut failure) = (0, 0, None);
    let written = writer.write_with(&box_path, |box_file| {
        let image_written = writer.write_with(&image_path, |image_file| {
            let mut tiff = FaxWriter::new(image_file, resolution)?;
            while let Some(page) = stream.next_if(|page| page.as_ref().map_or(true, |page| page.file == file)) {
                let page = page.map_err(|error| Problem::new(failure.insert(error).to_string()))?;
                tiff.add(&page.image)?;
                box_file.write_all(page.boxes.as_bytes())?;
                (pages, lines) = (pages + 1, lines + page.lines);
            }
            Ok(box_file.flush()?)
        });
        image_written.map_err(|error| Problem::new(failure.get_or_insert(error.into()).to_string()))
    });
    written.map_err(|error| failure.unwrap_or(error.into()))?;
    let (lines, pages) = (count(lines, "line"), count(pages, "page"));
    Ok(format!("wrote {} and {}: {lines} on {pages}", image_path.display(), box_path.display()))
}
