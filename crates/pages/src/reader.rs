//! Cuts a page into lines, and has a model read them.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ocrtrain_data::Finding;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_image::Image;
use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::tesseract::{Tesseract, require};
use ocrtrain_job::{Error, Predictor, Result, fail, models};
use ocrtrain_layout::{CutLine, PageLayout};
use ocrtrain_recognize::Reading;

use crate::page::{Page, Scan};
use crate::tesseract::{self, AUTOMATIC, BLOCK, segmentation_mode};

/// Lines are read well if their characters have at least this mean confidence.
const LEGIBLE: f32 = 0.9;
/// A page that is not read this well is tried upside down too.
const SURELY_UPRIGHT: f32 = 0.95;
/// It is taken to be upside down if the mean confidence is higher by this much that way.
const CLEARLY_BETTER: f32 = 0.04;
/// That is tried on this many of its longest lines.
const TRIED_LINES: usize = 4;

/// Reads pages. Any number of threads may use it, and they take turns at the model.
pub(crate) struct PageReader {
    model: Mutex<Predictor>,
    /// It is needed only if a page does not come with its lines.
    tesseract: Option<Tesseract>,
    /// Whether the user has left the page segmentation mode open.
    may_change_mode: bool,
    vertical: bool,
    /// The characters that the model can print.
    pub alphabet: String,
}

/// A page that has been read.
pub(crate) struct ReadPage {
    pub width: usize,
    pub height: usize,
    /// A hash of its pixels.
    pub fingerprint: u64,
    pub lines: Vec<ReadLine>,
    /// The lines that could not be cut out or read.
    pub skipped: Vec<Finding>,
}

pub(crate) struct ReadLine {
    pub cut: CutLine,
    pub reading: Reading,
}

type Lines = Vec<Result<ReadLine, Problem>>;

impl PageReader {
    pub fn new(
        pages: &[Page],
        model: &Path,
        psm: Option<u8>,
        vertical: bool,
        compute: &ComputeConfig,
        notify: Notify,
    ) -> Result<Self> {
        let mode = segmentation_mode(psm, vertical)?;
        let mut version = require("to find the lines of a page that has no PAGE, ALTO or hOCR file");
        if pages.iter().any(|page| page.document.layout_file.is_none()) {
            version = Ok(version?);
        } else if psm.is_some() {
            return Err(Error::Usage("--psm has no effect, as every page comes with its lines; drop it".into()));
        }
        let mut predictor = Predictor::load_on(model, compute)?;
        predictor.set_vertical(vertical);
        for notice in predictor.notices() {
            notify(notice.clone());
        }
        // Loading the model has told of anything that is wrong with it.
        let tesseract = version.ok().map(|_| models::for_tesseract(model, mode, &mut drop)).transpose()?;
        let may_change_mode = psm.is_none() && mode == AUTOMATIC;
        Ok(Self { alphabet: predictor.alphabet(), model: Mutex::new(predictor), tesseract, may_change_mode, vertical })
    }

    pub fn read(&self, page: &Page) -> Result<ReadPage> {
        let scan = page.scan()?;
        let source = page.document.layout_file.as_deref().unwrap_or(page.file());
        let lines = match (page.layout()?, &self.tesseract) {
            (Some(layout), _) => self.read_layout(layout, &scan, source)?,
            (None, Some(tesseract)) => self.find_and_read(tesseract, page, &scan)?,
            (None, None) => {
                fail!("{page}: the file beside it is not PAGE, ALTO or hOCR; install Tesseract to find its lines")
            }
        };

        let Scan { image, .. } = scan;
        let mut read = ReadPage {
            width: image.width(),
            height: image.height(),
            fingerprint: image.fingerprint(),
            lines: Vec::new(),
            skipped: Vec::new(),
        };
        for (number, line) in (1..).zip(lines) {
            match line {
                Ok(line) => read.lines.push(line),
                Err(problem) => {
                    let origin = Origin::file(source).line(Some(page.index as u32), number);
                    read.skipped.push(Finding { origin, problem });
                }
            }
        }
        Ok(read)
    }

    fn find_and_read(&self, tesseract: &Tesseract, page: &Page, scan: &Scan) -> Result<Lines> {
        let in_mode = |psm| self.read_layout(&tesseract::read(tesseract, page, scan, psm)?.layout, scan, page.file());
        let lines = in_mode(tesseract.psm())?;
        if lines.is_empty() && self.may_change_mode {
            // A ticket or a label has too little text for columns. On a blank page, this mode finds lines in the grain.
            let block = in_mode(BLOCK)?;
            return Ok(if mean_confidence(block.iter().flatten()) >= LEGIBLE { block } else { lines });
        }
        if !self.is_upside_down(&lines)? {
            return Ok(lines);
        }
        let turned = lines.into_iter().rev().map(|line| Ok(line?.cut.turned_over()));
        self.read_cuts(turned.collect())
    }

    /// Tesseract finds the lines of a page that is upside down, but does not notice that it is.
    fn is_upside_down(&self, lines: &Lines) -> Result<bool> {
        let mut longest: Vec<&ReadLine> = lines.iter().flatten().collect();
        longest.sort_by_key(|line| Reverse(line.cut.image.width().max(line.cut.image.height())));
        longest.truncate(TRIED_LINES);
        let as_found = mean_confidence(longest.iter().copied());
        if as_found >= SURELY_UPRIGHT {
            return Ok(false);
        }
        let turned = self.read_cuts(longest.iter().map(|line| Ok(line.cut.turned_over())).collect())?;
        Ok(mean_confidence(turned.iter().flatten()) >= LEGIBLE.max(as_found + CLEARLY_BETTER))
    }

    fn read_layout(&self, layout: &PageLayout, scan: &Scan, source: &Path) -> Result<Lines> {
        let cuts = layout.cut(&scan.image, self.vertical);
        self.read_cuts(cuts.map_err(|problem| ocrtrain_files::Error::new(source, problem))?)
    }

    fn read_cuts(&self, cuts: Vec<Result<CutLine, Problem>>) -> Result<Lines> {
        let images: Vec<Image> = cuts.iter().flatten().map(|cut| cut.image.clone()).collect();
        let mut readings = self.model.lock().unwrap_or_else(PoisonError::into_inner).recognize(&images)?.into_iter();
        let mut next_reading = || readings.next().unwrap_or_else(|| Err(Problem::new("it was not read")));
        Ok(cuts.into_iter().map(|cut| Ok(ReadLine { cut: cut?, reading: next_reading()? })).collect())
    }
}

/// It is 0 for lines in which nothing was read.
fn mean_confidence<'a>(lines: impl Iterator<Item = &'a ReadLine>) -> f32 {
    let confidences: Vec<f32> =
        lines.flat_map(|line| &line.reading.characters).map(|character| character.confidence).collect();
    confidences.iter().sum::<f32>() / confidences.len().max(1) as f32
}
