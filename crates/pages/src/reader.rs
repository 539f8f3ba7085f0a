//! Cuts a page into lines, and has a model read them.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use ocrtrain_data::Finding;
use ocrtrain_files::{InFile, Origin, Problem};
use ocrtrain_image::Image;
use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::line_finder::LineFinder;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::tesseract::Tesseract;
use ocrtrain_job::{Predictor, Result, fail};
use ocrtrain_layout::{CutLine, PageLayout};
use ocrtrain_recognize::Reading;
use ocrtrain_segment::trimmed_to_ink;
use ocrtrain_text::is_right_to_left;

use crate::finder::{Finder, FinderChoice};
use crate::page::{Page, Scan};
use crate::tesseract::{self, BLOCK};

/// Lines are read well if their characters have at least this mean confidence.
const LEGIBLE: f32 = 0.9;
/// A page that is not read this well is tried upside down too.
const SURELY_UPRIGHT: f32 = 0.95;
/// It is taken to be upside down if the mean confidence is higher by this much that way.
const CLEARLY_BETTER: f32 = 0.04;
/// That is tried on this many of its longest lines.
const TRIED_LINES: usize = 4;
/// Lines that a file gives are trimmed to their ink if that raises their mean confidence by this much.
const GAIN_OF_TRIMMING: f32 = 0.002;

/// Reads pages. Any number of threads may use it, and they take turns at the model.
pub(crate) struct PageReader {
    model: Mutex<Predictor>,
    finder: Finder,
    uses_given_lines: bool,
    /// Whether the user has left the page segmentation mode open.
    may_change_mode: bool,
    vertical: bool,
    /// The characters that the model can print.
    pub alphabet: String,
}

/// A page that has been read.
pub(crate) struct ReadPage {
    pub scan: Scan,
    /// Its regions and lines in the pixels of the scan, without the readings.
    pub layout: PageLayout,
    /// Whether that is the layout which the page came with.
    pub is_layout_given: bool,
    /// The lines in reading order.
    pub lines: Vec<ReadLine>,
    /// The lines that could not be cut out or read.
    pub skipped: Vec<Finding>,
}

pub(crate) struct ReadLine {
    /// Its index among the lines of the layout.
    pub index: usize,
    pub cut: CutLine,
    pub reading: Reading,
}

/// A line's index in its layout, with its cut.
type Cut = Result<(usize, CutLine), Problem>;
type Lines = Vec<Result<ReadLine, Problem>>;

impl PageReader {
    pub fn new(
        pages: &[Page],
        model: &Path,
        language_model: Option<&Path>,
        choice: FinderChoice,
        compute: &ComputeConfig,
        notify: Notify,
    ) -> Result<Self> {
        let mut predictor = Predictor::load_for(model, compute, None, language_model)?;
        predictor.set_vertical(choice.vertical);
        let finder = choice.open(pages, model, notify, |segmenter, _| predictor.line_finder(segmenter))?;
        predictor.notices().iter().cloned().for_each(notify);
        Ok(Self {
            alphabet: predictor.alphabet(),
            model: Mutex::new(predictor),
            finder,
            uses_given_lines: choice.uses_given_lines,
            may_change_mode: choice.psm.is_none() && !choice.vertical,
            vertical: choice.vertical,
        })
    }

    pub fn set_patterns(&mut self, patterns: &[String]) -> Result<()> {
        self.model.get_mut().unwrap_or_else(PoisonError::into_inner).set_patterns(patterns)
    }

    pub fn read(&self, page: &Page) -> Result<ReadPage> {
        let given = if self.uses_given_lines { page.layout()? } else { None };
        let scan = page.scan_for(given)?;
        let source = given.and(page.document.layout_file.as_deref()).unwrap_or(page.file());
        let (layout, lines) = match (given, &self.finder) {
            (Some(layout), _) => self.read_given(layout, &scan, source)?,
            (None, Finder::Network(finder)) => self.find_with_network(finder, page, &scan)?,
            (None, Finder::Tesseract(tesseract)) => self.find_with_tesseract(tesseract, page, &scan)?,
            (None, Finder::Absent) => {
                fail!("{page}: the file beside it is not PAGE, ALTO or hOCR; install Tesseract to find its lines")
            }
        };

        let mut read =
            ReadPage { scan, layout, is_layout_given: given.is_some(), lines: Vec::new(), skipped: Vec::new() };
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

    /// Stock models read marks into a blank margin, and a model that has learned from loose outlines needs them loose.
    fn read_given(&self, layout: &PageLayout, scan: &Scan, source: &Path) -> Result<(PageLayout, Lines)> {
        let (layout, as_given) = self.read_layout(layout, scan, source)?;
        let confidence = mean_confidence(as_given.iter().flatten());
        if self.vertical || confidence < LEGIBLE - CLEARLY_BETTER || as_given.iter().any(Result::is_err) {
            return Ok((layout, as_given));
        }
        let (_, trimmed) = self.read_layout(&trimmed_to_ink(&scan.image, layout.clone()), scan, source)?;
        let is_better = trimmed.iter().all(Result::is_ok)
            && mean_confidence(trimmed.iter().flatten()) >= confidence + GAIN_OF_TRIMMING;
        Ok((layout, if is_better { trimmed } else { as_given }))
    }

    /// The network can mistake which way up a page is and from which side it is read. The readings settle both.
    fn find_with_network(&self, finder: &LineFinder, page: &Page, scan: &Scan) -> Result<(PageLayout, Lines)> {
        let mut found = finder.find(&scan.image, None)?;
        let (_, mut lines) = self.read_layout(&found.arrange().0, scan, page.file())?;
        let is_upright = found.direction().x > found.direction().y.abs();
        if self.is_upside_down(&lines, if is_upright { LEGIBLE } else { 0.0 })? {
            found = finder.find(&scan.image, Some(found.direction() * -1.0))?;
            (_, lines) = self.read_layout(&found.arrange().0, scan, page.file())?;
        }

        let (_, as_read) = found.arrange();
        let with_letters =
            lines.iter().flatten().map(|line| &line.reading.text).filter(|text| text.contains(char::is_alphabetic));
        let leftwards: isize =
            with_letters.map(|text| text.len() as isize * if is_right_to_left(text) { 1 } else { -1 }).sum();
        found.is_right_to_left = leftwards > 0;
        let (layout, order) = found.arrange();
        let mut by_number: HashMap<usize, _> = as_read.into_iter().zip(lines).collect();
        let in_order = order.iter().filter_map(|number| by_number.remove(number));
        let lines = in_order.enumerate().map(|(index, line)| line.map(|line| ReadLine { index, ..line })).collect();
        Ok((layout, lines))
    }

    fn find_with_tesseract(&self, tesseract: &Tesseract, page: &Page, scan: &Scan) -> Result<(PageLayout, Lines)> {
        let in_mode = |psm| self.read_layout(&tesseract::read(tesseract, page, scan, psm)?.layout, scan, page.file());
        let (mut layout, lines) = in_mode(tesseract.psm())?;
        if lines.is_empty() && self.may_change_mode {
            // A ticket or a label has too little text for columns. On a blank page, this mode finds lines in the grain.
            let block = in_mode(BLOCK)?;
            return Ok(if mean_confidence(block.1.iter().flatten()) >= LEGIBLE { block } else { (layout, lines) });
        }
        // Tesseract finds the lines of a page that is upside down, but does not notice that it is.
        if !self.is_upside_down(&lines, LEGIBLE)? {
            return Ok((layout, lines));
        }
        layout.passages.reverse();
        layout.lines.iter_mut().for_each(|line| line.baseline.clear());
        let turned = lines.into_iter().rev().map(|line| line.map(|line| (line.index, line.cut.turned_over())));
        Ok((layout, self.read_cuts(turned.collect())?))
    }

    /// Whether the lines read clearly better the other way up, and with at least this mean confidence.
    fn is_upside_down(&self, lines: &Lines, least_confidence: f32) -> Result<bool> {
        let mut longest: Vec<&ReadLine> = lines.iter().flatten().collect();
        longest.sort_by_key(|line| Reverse(line.cut.image.width().max(line.cut.image.height())));
        longest.truncate(TRIED_LINES);
        let as_found = mean_confidence(longest.iter().copied());
        if as_found >= SURELY_UPRIGHT {
            return Ok(false);
        }
        let turned = self.read_cuts(longest.iter().map(|line| Ok((line.index, line.cut.turned_over()))).collect())?;
        Ok(mean_confidence(turned.iter().flatten()) >= least_confidence.max(as_found + CLEARLY_BETTER))
    }

    /// Returns the layout in the pixels of the scan, and its lines in reading order.
    fn read_layout(&self, layout: &PageLayout, scan: &Scan, source: &Path) -> Result<(PageLayout, Lines)> {
        let cuts = layout.cut(&scan.image, self.vertical).in_file(source)?;
        let numbered = layout.reading_order().zip(cuts).map(|(index, cut)| Ok((index, cut?)));
        Ok((layout.in_pixels_of(scan.size()).in_file(source)?, self.read_cuts(numbered.collect())?))
    }

    fn read_cuts(&self, cuts: Vec<Cut>) -> Result<Lines> {
        let images: Vec<Image> = cuts.iter().flatten().map(|(_, cut)| cut.image.clone()).collect();
        let mut readings = self.model.lock().unwrap_or_else(PoisonError::into_inner).recognize(&images)?.into_iter();
        let mut next_reading = || readings.next().unwrap_or_else(|| Err(Problem::new("it was not read")));
        Ok(cuts
            .into_iter()
            .map(|cut| cut.and_then(|(index, cut)| Ok(ReadLine { index, cut, reading: next_reading()? })))
            .collect())
    }
}

/// It is 0 for lines in which nothing was read.
fn mean_confidence<'a>(lines: impl Iterator<Item = &'a ReadLine>) -> f32 {
    let confidences: Vec<f32> =
        lines.flat_map(|line| &line.reading.characters).map(|character| character.confidence).collect();
    confidences.iter().sum::<f32>() / confidences.len().max(1) as f32
}
