//! Draws pages in parallel and writes them in order, a few at a time.

use std::collections::VecDeque;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use ocrtrain_data::boxes::LINE_END;
use ocrtrain_files::{Problem, Writer};
use ocrtrain_image::tiff::{FaxPage, FaxWriter};
use ocrtrain_job::notice::Output;
use ocrtrain_job::{Error, Result};
use ocrtrain_render::Document;
use rayon::prelude::*;

/// How many pages are drawn at once for each thread.
const PAGES_PER_THREAD: usize = 4;

/// A page that is yet to be drawn.
pub struct PlannedPage<'a> {
    pub document: Arc<Document<'a>>,
    /// Its index in the document.
    pub page: usize,
    /// The index of its file in the list of files.
    pub file: usize,
    /// Its index in that file.
    pub number: usize,
}

/// A page that is ready to be written.
struct DrawnPage {
    file: usize,
    image: FaxPage,
    /// Its part of the box file.
    boxes: String,
    lines: usize,
}

impl PlannedPage<'_> {
    fn draw(self) -> Result<DrawnPage> {
        let page = self.document.draw(self.page, self.number as u32)?;
        Ok(DrawnPage {
            file: self.file,
            image: FaxPage::new(&page.image),
            boxes: page.boxes.iter().map(|entry| format!("{entry}\n")).collect(),
            lines: page.boxes.iter().filter(|entry| entry.text == LINE_END).count(),
        })
    }
}

/// Plans some more pages, or returns `None` if there are no more.
type Planner<'p, 'a> = &'p mut dyn FnMut() -> Result<Option<Vec<PlannedPage<'a>>>>;

/// The pages of all files, in order. No page is planned or drawn long before its turn.
#[derive(Default)]
pub struct Stream<'a> {
    planned: VecDeque<PlannedPage<'a>>,
    drawn: VecDeque<DrawnPage>,
}

impl<'a> Stream<'a> {
    /// Writes `BASE.tif` and `BASE.box` with the pages of one file. If a page fails, neither file changes.
    pub fn write(
        &mut self,
        writer: &Writer,
        base: &Path,
        file: usize,
        resolution: u32,
        plan: Planner<'_, 'a>,
    ) -> Result<Output> {
        let image_path = base.with_added_extension("tif");
        let box_path = base.with_added_extension("box");
        writer.check(&image_path)?;
        writer.check(&box_path)?;
        let _lock = writer.lock(base)?;
        let mut next_page = self.next_page(file, plan)?;

        let mut pages = 0;
        let mut lines = 0;
        // Each file that an error abandons would add its own name to the message, so the first error is kept aside.
        let mut first_error: Option<Error> = None;
        let written = writer.write_with(&box_path, |box_file| {
            let image_written = writer.write_with(&image_path, |image_file| {
                let mut tiff = FaxWriter::new(image_file, resolution)?;
                while let Some(page) = next_page.take() {
                    tiff.add(&page.image)?;
                    box_file.write_all(page.boxes.as_bytes())?;
                    pages += 1;
                    lines += page.lines;
                    next_page = self.next_page(file, plan).map_err(|error| keep_first(&mut first_error, error))?;
                }
                Ok(box_file.flush()?)
            });
            image_written.map_err(|error| keep_first(&mut first_error, error.into()))
        });
        if let Err(error) = written {
            return Err(first_error.unwrap_or(error.into()));
        }
        Ok(Output::Pages { image: image_path, boxes: box_path, pages, lines })
    }

    /// The next page, unless it belongs to a later file or there is none.
    fn next_page(&mut self, file: usize, plan: Planner<'_, 'a>) -> Result<Option<DrawnPage>> {
        while self.drawn.is_empty() {
            if self.planned.is_empty() {
                let Some(pages) = plan()? else { return Ok(None) };
                self.planned = pages.into();
            }
            let count = self.planned.len().min(PAGES_PER_THREAD * rayon::current_num_threads());
            let batch: Vec<_> = self.planned.drain(..count).collect();
            self.drawn = batch.into_par_iter().map(PlannedPage::draw).collect::<Result<_>>()?;
        }
        Ok(self.drawn.pop_front_if(|page| page.file == file))
    }
}

/// Stores `error` unless there is an earlier one, and returns a problem that makes the writer abandon its file.
fn keep_first(first_error: &mut Option<Error>, error: Error) -> Problem {
    Problem::new(first_error.get_or_insert(error).to_string())
}
