//! Cuts a page into lines, and has a model read them.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ocrtrain_data::{Finding, Image, Origin, Problem, Rect};
use ocrtrain_recognise::Reading;
use ocrtrain_run::compute::ComputeConfig;
use ocrtrain_run::notice::Notify;
use ocrtrain_run::{Error, Predictor, Result};

use crate::page::Page;
use crate::tesseract::{Tesseract, segmentation_mode};

/// Reads pages. Any number of threads may use it, and they take turns at the model.
pub(crate) struct PageReader {
    model: Mutex<Predictor>,
    /// It is needed only if a page does not come with its lines.
    tesseract: Option<Tesseract>,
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
    /// A line of vertical text stands as it does on the page. Any other has been turned to lie flat.
    pub image: Image,
    /// Where it lies on the page.
    pub bounds: Rect,
    /// Whether it runs down the page.
    pub is_vertical: bool,
    pub reading: Reading,
}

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
        let mut version = Tesseract::find("to find the lines of a page that has no PAGE, ALTO or hOCR file");
        if pages.iter().any(|page| page.layout_file.is_none()) {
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
        let tesseract = version.ok().map(|version| Tesseract::new(version, model, mode, &mut drop)).transpose()?;
        Ok(Self { alphabet: predictor.alphabet(), model: Mutex::new(predictor), tesseract, vertical })
    }

    pub fn read(&self, page: &Page) -> Result<ReadPage> {
        let scan = page.scan()?;
        let found;
        let layout = match (page.layout()?, &self.tesseract) {
            (Some(layout), _) => layout,
            (None, Some(tesseract)) => {
                found = tesseract.read(page, &scan)?;
                &found
            }
            (None, None) => {
                let remedy = "install Tesseract to find its lines";
                return Err(Error::Failed(format!("{page}: the file beside it is not PAGE, ALTO or hOCR; {remedy}")));
            }
        };
        let source = page.layout_file.as_ref().map_or(&page.file, |file| &file.path);
        let cuts =
            layout.cut(&scan.image, self.vertical).map_err(|problem| ocrtrain_data::Error::new(source, problem))?;

        let mut read = ReadPage {
            width: scan.image.width(),
            height: scan.image.height(),
            fingerprint: scan.image.fingerprint(),
            lines: Vec::new(),
            skipped: Vec::new(),
        };
        drop(scan);
        let images: Vec<Image> = cuts.iter().flatten().map(|cut| cut.image.clone()).collect();
        let mut readings = self.model.lock().unwrap_or_else(PoisonError::into_inner).recognize(&images)?.into_iter();
        for (number, cut) in (1..).zip(cuts) {
            let line = cut.and_then(|cut| {
                let reading = readings.next().unwrap_or_else(|| Err(Problem::new("it was not read")))?;
                Ok(ReadLine { image: cut.image, bounds: cut.bounds, is_vertical: cut.runs_down, reading })
            });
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
}
