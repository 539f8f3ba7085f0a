//! One page of a scan, which is decoded only when its turn comes.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ocrtrain_data::scans::ScanFile;
use ocrtrain_image::Image;
use ocrtrain_job::{About, Error, Result, fail};
use ocrtrain_layout::PageLayout;

use crate::pdf::{self, PdfFile};

/// A page, and where to find it.
#[derive(Clone)]
pub struct Page {
    pub document: Arc<Document>,
    /// Its position among the pages of the file, from 0.
    pub index: usize,
    /// The name of its file without the type, with its number if the file has several.
    pub name: String,
}

/// A file of one or more pages. What has been parsed of it is kept until its last page is dropped.
pub struct Document {
    pub file: PathBuf,
    pub pages: usize,
    /// Its PAGE, ALTO or hOCR file.
    pub layout_file: Option<PathBuf>,
    layouts: OnceLock<Result<Vec<PageLayout>, String>>,
    pdf: OnceLock<Result<PdfFile, String>>,
}

/// The pixels of a page.
pub struct Scan {
    pub image: Image,
    /// The number under which Tesseract finds these same pixels in the page's file, if it does.
    pub number_in_file: Option<u32>,
}

impl Scan {
    pub(crate) fn size(&self) -> (usize, usize) {
        (self.image.width(), self.image.height())
    }
}

impl Document {
    /// Counts the pages of a file.
    pub fn open(file: PathBuf, layout_file: Option<PathBuf>) -> Result<Self> {
        let scans = ScanFile::open(&file)?;
        let pages =
            if pdf::is_pdf(&file) { PdfFile::open(scans).about(file.display())?.pages() } else { scans.pages().len() };
        Ok(Self { file, pages, layout_file, layouts: OnceLock::new(), pdf: OnceLock::new() })
    }
}

/// The value that `open` gave for the first page of a document, or its error.
fn cached<T>(cell: &OnceLock<Result<T, String>>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    let opened = cell.get_or_init(|| open().map_err(|error| error.to_string()));
    opened.as_ref().map_err(|message| Error::Failed(message.clone()))
}

impl Page {
    pub fn file(&self) -> &Path {
        &self.document.file
    }

    /// The lines that the page comes with. XML of any other kind, such as a library's catalogue entry, gives none.
    pub fn layout(&self) -> Result<Option<&PageLayout>> {
        let Document { file, pages, layout_file: Some(path), layouts, .. } = &*self.document else { return Ok(None) };
        let layouts = cached(layouts, || Ok(PageLayout::open(path)?))?;
        if !layouts.is_empty() && layouts.len() != *pages {
            fail!(
                "{}: it describes {} pages, but {} has {pages}; give each page its own two files",
                path.display(),
                layouts.len(),
                file.display()
            );
        }
        Ok(layouts.get(self.index))
    }

    /// The name of its file, without the type and without its own number.
    pub fn document_name(&self) -> &str {
        self.name.rsplit_once('_').filter(|_| self.document.pages > 1).map_or(&self.name, |(name, _)| name)
    }

    /// Its file, if that is a PDF.
    pub(crate) fn pdf(&self) -> Option<Result<&PdfFile>> {
        pdf::is_pdf(self.file()).then(|| cached(&self.document.pdf, || PdfFile::open(ScanFile::open(self.file())?)))
    }

    /// Decodes the page.
    pub fn scan(&self) -> Result<Scan> {
        self.scan_for(self.layout()?)
    }

    /// Decodes the page, in the orientation that `layout` was made for.
    pub(crate) fn scan_for(&self, layout: Option<&PageLayout>) -> Result<Scan> {
        if let Some(pdf) = self.pdf() {
            return Ok(Scan { image: pdf.and_then(|pdf| pdf.image(self.index)).about(self)?, number_in_file: None });
        }
        let file = ScanFile::open(self.file())?;
        let number = file.pages().get(self.index).copied().unwrap_or(0);
        let decoded = file.decode(number, layout).map_err(|problem| Error::Failed(problem.to_string()));
        let (image, is_as_stored) = decoded.about(self)?;
        Ok(Scan { image, number_in_file: is_as_stored.then_some(number) })
    }
}

impl fmt::Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}", self.file().display())?;
        if self.document.pages > 1 {
            write!(out, ", page {}", self.index + 1)?;
        }
        Ok(())
    }
}
