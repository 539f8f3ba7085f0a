//! Has Tesseract read the pages with each model, and gathers their scores.

use std::path::Path;

use ocrtrain_data::Finding;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_image::Scaled;
use ocrtrain_job::eval_config::EvalConfig;
use ocrtrain_job::scores::{PageScore, ReadBy, Scores};
use ocrtrain_job::tesseract::{PageReading, Tesseract, require};
use ocrtrain_job::{Error, Notice, Result, StopHandle, fail, models};
use ocrtrain_layout::CutLine;
use ocrtrain_recognize::Evaluation;
use ocrtrain_text::Rules;

use super::count::{PageReadings, count};
use super::running_text::{joined, rows};
use super::truth::{self, Truth};
use crate::event::PageEvent;
use crate::page::Page;
use crate::tesseract::{self, segmentation_mode};
use crate::{discover, workers};

/// The images of lines and of pages are kept only for a report, so they are scaled to this height and to this side.
const LINE_HEIGHT: usize = 48;
const PREVIEW_SIDE: usize = 1000;
/// Only this many of the worst pages keep their preview.
const PREVIEWS: usize = 20;
/// Tesseract does not get every word right on a page where it is unsure of this many.
const MIN_UNSURE_WORDS: usize = 3;

/// Measures the error rates of models on whole pages, as the installed Tesseract lays them out and reads them.
///
/// The inputs of `config` are pages. Its `text` is a file or a folder with their true text. Without it, the text is taken
/// from a `.txt` file of the page's name, or from its PAGE or ALTO file. Line breaks count as spaces. A page whose true
/// text is not sure is skipped.
pub fn evaluate_pages(config: &EvalConfig, mut on_event: impl FnMut(PageEvent) + Send) -> Result<Scores> {
    let psm = segmentation_mode(config.psm, config.vertical)?;
    let rules = config.rules()?;
    let found = discover::pages(&config.inputs)?;
    let (truths, passed_over) = truth::of_pages(found.pages, config.text.as_deref(), config.corrected)?;
    let version = require("to read whole pages")?;
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    config.compute.note_unused_gpu(notify);
    let readers = config.models().map(|model| models::for_tesseract(model, psm, notify)).collect::<Result<Vec<_>>>()?;
    notify(Notice::Skipped([found.passed_over, passed_over].concat()));

    let mut tally =
        Tally { evaluations: vec![Evaluation::default(); readers.len()], pages: Vec::new(), unscored: found.failed };
    let mut texts = Vec::new();
    let mut pages = Vec::new();
    for Truth { pages: own, text, may_be_output } in truths {
        match text {
            Ok(text) => {
                texts.push((joined(&rows(&text, &rules), "").concat(), own.len(), may_be_output));
                pages.extend(own);
            }
            Err(problem) => tally.skip(own.iter().map(Page::to_string), &problem),
        }
    }

    on_event(PageEvent::Started { pages: pages.len() });
    let mut texts = texts.into_iter().peekable();
    let mut waiting = Vec::new();
    let read = |page: Page| (page.to_string(), read_page(&page, &readers, config.vertical, &rules));
    workers::for_each(pages, workers::threads(&config.compute), &StopHandle::default(), read, |(page, read)| {
        if let Ok((readings, _)) = &read {
            on_event(PageEvent::Read { page: page.clone(), lines: readings.places.len() });
        }
        waiting.push((page, read));
        if let Some((text, _, may_be_output)) = texts.next_if(|&(_, pages, _)| pages == waiting.len()) {
            tally.add(&text, may_be_output, std::mem::take(&mut waiting));
        }
        Ok(())
    })?;

    on_event(PageEvent::Notice(Notice::Skipped(tally.unscored.clone())));
    if let Some(first) = tally.unscored.first().filter(|_| tally.pages.is_empty()) {
        fail!("no page can be scored: {first}");
    }
    let mut scores =
        Scores::new(config.models().zip(tally.evaluations), tally.unscored, ReadBy::Tesseract { version, psm })?;
    scores.pages = tally.pages;
    Ok(scores)
}

/// What was read on a page, and how many words Tesseract was unsure of with every model.
type Read = Result<(PageReadings, usize)>;

struct Tally {
    evaluations: Vec<Evaluation>,
    /// The worst comes first.
    pages: Vec<PageScore>,
    unscored: Vec<Finding>,
}

impl Tally {
    fn skip(&mut self, pages: impl Iterator<Item = String>, problem: &Problem) {
        self.unscored
            .extend(pages.map(|page| Finding { origin: Origin::file(Path::new(&page)), problem: problem.clone() }));
    }

    /// Scores pages that share a text. If one of them cannot be read, none of them can be scored.
    fn add(&mut self, truth: &str, may_be_output: bool, pages: Vec<(String, Read)>) {
        let (names, read): (Vec<String>, Vec<Read>) = pages.into_iter().unzip();
        let without_name =
            |error: Error| Problem::new(error.to_string().trim_start_matches(&format!("{}: ", names[0])));
        let scores = read.into_iter().collect::<Result<Vec<_>>>().map_err(without_name).and_then(|read| {
            let (readings, unsure_words): (Vec<PageReadings>, Vec<usize>) = read.into_iter().unzip();
            let reads_truth = |model: usize| {
                joined(&readings.iter().flat_map(|page| page.by_model[model].clone()).collect::<Vec<_>>(), "").concat()
                    == truth
            };
            let is_unsure = unsure_words.iter().sum::<usize>() >= MIN_UNSURE_WORDS;
            if may_be_output && is_unsure && (0..self.evaluations.len()).any(reads_truth) {
                return Err(truth::is_output());
            }
            count(truth, readings, &mut self.evaluations)
        });
        match scores {
            Ok(scores) => scores.into_iter().for_each(|score| self.insert(score)),
            Err(problem) => self.skip(names.into_iter(), &problem),
        }
    }

    fn insert(&mut self, score: PageScore) {
        let place = self.pages.partition_point(|other| other.cer() >= score.cer());
        self.pages.insert(place, score);
        if let Some(score) = self.pages.get_mut(place.max(PREVIEWS)) {
            score.preview = None;
        }
    }
}

fn read_page(page: &Page, readers: &[Tesseract], vertical: bool, rules: &Rules) -> Read {
    let scan = page.scan()?;
    let read = |reader: &Tesseract| tesseract::read(reader, page, &scan, reader.psm());
    let readings: Vec<PageReading> = readers.iter().map(read).collect::<Result<_>>()?;
    let by_model: Vec<Vec<String>> = readings.iter().map(|reading| rows(&reading.text, rules)).collect();

    // The text has a row for each line that has any word.
    let layout = &readings[0].layout;
    let cuts = layout.cut(&scan.image, vertical).map_err(|problem| ocrtrain_files::Error::new(page.file(), problem))?;
    let with_words = cuts.into_iter().zip(layout.texts()).filter(|(_, text)| !rows(text, rules).is_empty());
    let place = |cut: Result<CutLine, Problem>| {
        let cut = cut.ok()?;
        let flat = if cut.runs_down { cut.image.turned_left() } else { cut.image };
        Some((Scaled::new(&flat, LINE_HEIGHT).ok()?.image().clone(), cut.corners))
    };
    let mut places: Vec<_> = with_words.map(|(cut, _)| place(cut)).collect();
    if places.len() != by_model[0].len() {
        places = vec![None; by_model[0].len()];
    }

    let size = (scan.image.width(), scan.image.height());
    let score = PageScore {
        page: page.to_string(),
        size,
        preview: scan.image.to_preview(PREVIEW_SIDE).ok(),
        ..PageScore::default()
    };
    let unsure_words = readings.iter().map(|reading| reading.layout.unsure_words).min().unwrap_or(0);
    Ok((PageReadings { score, by_model, places }, unsure_words))
}
