//! The installed Tesseract, which finds and reads the lines of a page.

use ocrtrain_job::tesseract::{PAGE_MODES, PageReading, Tesseract};
use ocrtrain_job::usage::check_range;
use ocrtrain_job::{About, Result};

use crate::page::{Page, Scan};

/// Tesseract's own default, in which it finds the columns and the blocks of a page.
const AUTOMATIC: u8 = 3;
const VERTICAL_BLOCK: u8 = 5;
/// The mode in which it takes the page for one block of lines.
pub(crate) const BLOCK: u8 = 6;

/// The page segmentation mode that was asked for, or else the default.
pub(crate) fn segmentation_mode(psm: Option<u8>, vertical: bool) -> Result<u8> {
    check_range("--psm", psm, PAGE_MODES)?;
    Ok(psm.unwrap_or(if vertical { VERTICAL_BLOCK } else { AUTOMATIC }))
}

pub(crate) fn read(tesseract: &Tesseract, page: &Page, scan: &Scan, psm: u8) -> Result<PageReading> {
    let stored = scan.number_in_file.map(|number| (page.file(), number));
    tesseract.read_page(&scan.image, stored, psm).about(page)
}
