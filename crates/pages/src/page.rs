//! One page of a scan, which is decoded only when its turn comes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ocrtrain_data::scans::ScanFile;
use ocrtrain_data::{Image, PageLayout};
use ocrtrain_run::{About, Error, Result, fail};

use crate::pdf;

/// A page, and where to find it.
pub(crate) struct Page {
    pub file: PathBuf,
    /// Its position among the pages of the file, from 0.
    pub index: usize,
    /// How many pages the file has.
    pub pages_in_file: usize,
    /// The name that the files of its lines start with.
    pub name: String,
    pub layout_file: Option<Arc<LayoutFile>>,
}

/// A PAGE, ALTO or hOCR file. It is read once, however many pages it describes.
pub(crate) struct LayoutFile {
    pub path: PathBuf,
    layouts: OnceLock<Result<Vec<PageLayout>, String>>,
}

/// The pixels of a page.
pub(crate) struct Scan {
    pub image: Image,
    /// The number under which Tesseract finds these same pixels in the page's file, if it does.
    pub number_in_file: Option<u32>,
}

impl LayoutFile {
    pub fn new(path: PathBuf) -> Self {
        Self { path, layouts: OnceLock::new() }
    }
}

/// How many pages a file has.
pub(crate) fn count_pages(path: &Path) -> Result<usize> {
    let file = ScanFile::open(path)?;
    if pdf::is_pdf(path) { pdf::count_pages(file).about(path.display()) } else { Ok(file.pages().len()) }
}

impl Page {
    /// The lines that the page comes with. XML of any other kind, such as a library's catalogue entry, gives none.
    pub fn layout(&self) -> Result<Option<&PageLayout>> {
        let Some(LayoutFile { path, layouts }) = self.layout_file.as_deref() else { return Ok(None) };
        let layouts = layouts.get_or_init(|| PageLayout::open(path).map_err(|error| error.to_string()));
        let layouts = layouts.as_ref().map_err(|message| Error::Failed(message.clone()))?;
        if !layouts.is_empty() && layouts.len() != self.pages_in_file {
            fail!(
                "{}: it describes {} pages, but {} has {}; give each page its own two files",
                path.display(),
                layouts.len(),
                self.file.display(),
                self.pages_in_file
            );
        }
        Ok(layouts.get(self.index))
    }

    /// Decodes the page. The file is opened afresh, so that nothing of its other pages stays in memory.
    pub fn scan(&self) -> Result<Scan> {
        let file = ScanFile::open(&self.file)?;
        if pdf::is_pdf(&self.file) {
            return Ok(Scan { image: pdf::page_image(file, self.index).about(self)?, number_in_file: None });
        }
        let number = file.pages().get(self.index).copied().unwrap_or(0);
        let decoded = file.decode(number, self.layout()?).map_err(|problem| Error::Failed(problem.to_string()));
        let (image, is_as_stored) = decoded.about(self)?;
        Ok(Scan { image, number_in_file: is_as_stored.then_some(number) })
    }
}

impl fmt::Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file.display())?;
        if self.pages_in_file > 1 {
            write!(out, ", page {}", self.index + 1)?;
        }
        Ok(())
    }
}
