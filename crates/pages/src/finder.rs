//! What finds the lines of a page that does not come with them: our network, or Tesseract.

use std::path::Path;

use ocrtrain_job::line_finder::{self, BUILT_IN, LineFinder};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::tesseract::{Tesseract, require};
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Result, models};
use ocrtrain_segment::Segmenter;

use crate::page::Page;
use crate::tesseract::segmentation_mode;

const TESSERACT: &str = "tesseract";

/// The settings that say where lines come from.
#[derive(Clone, Copy)]
pub(crate) struct FinderChoice<'a> {
    segmenter: Option<&'a Path>,
    pub psm: Option<u8>,
    pub vertical: bool,
    /// Whether a page's PAGE, ALTO or hOCR file gives its lines.
    pub uses_given_lines: bool,
}

pub(crate) enum Finder {
    Network(LineFinder),
    Tesseract(Tesseract),
    /// Every page comes with its lines, and Tesseract is not installed.
    Absent,
}

impl<'a> FinderChoice<'a> {
    /// The lines that a page comes with are used unless a line finder is named.
    pub fn new(segmenter: Option<&'a Path>, psm: Option<u8>, vertical: bool) -> Self {
        Self { segmenter, psm, vertical, uses_given_lines: segmenter.is_none() }
    }

    /// `model` is the one that Tesseract gets, and `load` puts a network on the job's device.
    pub fn open(
        self,
        pages: &[Page],
        model: &Path,
        notify: Notify,
        load: impl FnOnce(&Segmenter, Notify) -> Result<LineFinder>,
    ) -> Result<Finder> {
        let mode = segmentation_mode(self.psm, self.vertical)?;
        let wants_tesseract = self.psm.is_some() || self.vertical;
        if !self.segmenter.map_or(wants_tesseract, |name| name.as_os_str().eq_ignore_ascii_case(TESSERACT)) {
            refuse_if(wants_tesseract, "--psm and --vertical need Tesseract's lines; drop them or --segmenter")?;
            let segmenter = line_finder::load(self.segmenter.unwrap_or(BUILT_IN.as_ref()), notify)?;
            return Ok(Finder::Network(load(&segmenter, notify)?));
        }
        let all_have_lines = self.uses_given_lines && pages.iter().all(|page| page.document.layout_file.is_some());
        refuse_if(
            all_have_lines && self.psm.is_some(),
            "--psm has no effect, as every page comes with its lines; drop it",
        )?;
        match require("to find the lines of a page that has no PAGE, ALTO or hOCR file") {
            Err(_) if all_have_lines => Ok(Finder::Absent),
            // Loading the model for ourselves tells of anything that is wrong with it.
            version => version.and_then(|_| Ok(Finder::Tesseract(models::for_tesseract(model, mode, &mut drop)?))),
        }
    }
}
