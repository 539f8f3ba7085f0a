//! Reads a page with each of the models that are compared: in Tesseract, or with a line finder and our own network.

use ocrtrain_files::InFile;
use ocrtrain_image::{Image, Scaled};
use ocrtrain_job::eval_config::EvalConfig;
use ocrtrain_job::notice::Notify;
use ocrtrain_job::scores::{PageScore, ReadBy};
use ocrtrain_job::tesseract::{PageReading, Tesseract, require};
use ocrtrain_job::{Notice, Result, fail, models};
use ocrtrain_layout::{CutLine, Point};
use ocrtrain_text::Rules;

use super::count::PageReadings;
use super::running_text::rows;
use crate::finder::FinderChoice;
use crate::page::{Page, Scan};
use crate::reader::{PageReader, ReadPage};
use crate::tesseract;

/// The images of lines and of pages are kept only for a report, so they are scaled to this height and to this side.
const LINE_HEIGHT: usize = 48;
const PREVIEW_SIDE: usize = 1000;

/// What was read on a page, and how many words Tesseract was unsure of with every model.
pub(super) type Read = Result<(PageReadings, usize)>;

/// There is at least one.
pub(super) enum Readers {
    Tesseract(Vec<Tesseract>),
    Own(Vec<PageReader>),
}

impl Readers {
    pub fn open(config: &EvalConfig, psm: u8, notify: Notify) -> Result<(Self, ReadBy)> {
        if config.segmenter.is_none() {
            let version = require("to read whole pages")?;
            config.compute.note_unused_gpu(notify);
            let readers =
                config.models().map(|model| models::for_tesseract(model, psm, notify)).collect::<Result<_>>()?;
            return Ok((Self::Tesseract(readers), ReadBy::Tesseract { version, psm }));
        }
        let choice = FinderChoice::new(config.segmenter.as_deref(), config.psm, config.vertical);
        let mut device = None;
        let notify = &mut |notice| {
            if let Notice::Device(chosen) = &notice {
                device = Some(chosen.clone());
            }
            notify(notice);
        };
        let readers = config
            .models()
            .map(|model| PageReader::new(&[], model, config.language_model.as_deref(), choice, &config.compute, notify))
            .collect::<Result<_>>()?;
        let Some(device) = device else { fail!("no device was chosen") };
        Ok((Self::Own(readers), ReadBy::Ocrtrain(device)))
    }

    pub fn read(&self, page: &Page, vertical: bool, rules: &Rules) -> Read {
        match self {
            Self::Tesseract(readers) => read_in_tesseract(page, readers, vertical, rules),
            Self::Own(readers) => {
                let readings: Vec<ReadPage> = readers.iter().map(|reader| reader.read(page)).collect::<Result<_>>()?;
                let texts =
                    |read: &ReadPage| read.lines.iter().flat_map(|line| rows(&line.reading.text, rules)).collect();
                let with_words = readings[0].lines.iter().filter(|line| !rows(&line.reading.text, rules).is_empty());
                let places = with_words.map(|line| place(&line.cut)).collect();
                Ok((
                    PageReadings {
                        score: score(page, &readings[0].scan),
                        by_model: readings.iter().map(texts).collect(),
                        places,
                    },
                    0,
                ))
            }
        }
    }
}

fn read_in_tesseract(page: &Page, readers: &[Tesseract], vertical: bool, rules: &Rules) -> Read {
    let scan = page.scan()?;
    let read = |reader: &Tesseract| tesseract::read(reader, page, &scan, reader.psm());
    let readings: Vec<PageReading> = readers.iter().map(read).collect::<Result<_>>()?;
    let by_model: Vec<Vec<String>> = readings.iter().map(|reading| rows(&reading.text, rules)).collect();

    // The text has a row for each line that has any word.
    let layout = &readings[0].layout;
    let cuts = layout.cut(&scan.image, vertical).in_file(page.file())?;
    let with_words = cuts.into_iter().zip(layout.texts()).filter(|(_, text)| !rows(text, rules).is_empty());
    let mut places: Vec<_> = with_words.map(|(cut, _)| place(&cut.ok()?)).collect();
    if places.len() != by_model[0].len() {
        places = vec![None; by_model[0].len()];
    }
    let unsure_words = readings.iter().map(|reading| reading.layout.unsure_words).min().unwrap_or(0);
    Ok((PageReadings { score: score(page, &scan), by_model, places }, unsure_words))
}

fn place(cut: &CutLine) -> Option<(Image, [Point; 4])> {
    let flat = if cut.runs_down { &cut.image.turned_left() } else { &cut.image };
    Some((Scaled::new(flat, LINE_HEIGHT).ok()?.image().clone(), cut.corners))
}

/// It has no errors and no lines yet.
fn score(page: &Page, scan: &Scan) -> PageScore {
    PageScore {
        page: page.to_string(),
        size: scan.size(),
        preview: scan.image.to_preview(PREVIEW_SIDE).ok(),
        ..PageScore::default()
    }
}
