//! Reads the pages with each model, and gathers their scores.

use std::path::Path;

use ocrtrain_data::Finding;
use ocrtrain_files::{Origin, Problem};
use ocrtrain_job::eval_config::EvalConfig;
use ocrtrain_job::scores::{PageScore, Scores};
use ocrtrain_job::{Error, Notice, Result, StopHandle, fail};
use ocrtrain_recognize::Evaluation;

use super::count::{PageReadings, count};
use super::readers::{Read, Readers};
use super::running_text::{joined, rows};
use super::truth::{self, Truth};
use crate::event::PageEvent;
use crate::page::Page;
use crate::tesseract::segmentation_mode;
use crate::{discover, workers};

/// Only this many of the worst pages keep their preview.
const PREVIEWS: usize = 20;
/// Tesseract does not get every word right on a page where it is unsure of this many.
const MIN_UNSURE_WORDS: usize = 3;

/// Measures the error rates of models on whole pages, as the installed Tesseract lays them out and reads them,
/// or as [`recognize`](crate::recognize()) does if a line finder is named.
///
/// The inputs of `config` are pages. Its `text` is a file or a folder with their true text. Without it, the text is taken
/// from a `.txt` file of the page's name, or from its PAGE or ALTO file. Line breaks count as spaces. A page whose true
/// text is not sure is skipped.
pub fn evaluate_pages(config: &EvalConfig, mut on_event: impl FnMut(PageEvent) + Send) -> Result<Scores> {
    let psm = segmentation_mode(config.psm, config.vertical)?;
    let rules = config.rules()?;
    let found = discover::pages(&config.inputs)?;
    let (truths, passed_over) = truth::of_pages(found.pages, config.text.as_deref(), config.corrected)?;
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    let (readers, read_by) = Readers::open(config, psm, notify)?;
    notify(Notice::Skipped([found.passed_over, passed_over].concat()));

    let mut tally = Tally {
        evaluations: vec![Evaluation::default(); config.models().count()],
        pages: Vec::new(),
        unscored: found.failed,
    };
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
    let read = |page: Page| (page.to_string(), readers.read(&page, config.vertical, &rules));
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
    let mut scores = Scores::new(config.models().zip(tally.evaluations), tally.unscored, read_by)?;
    scores.pages = tally.pages;
    Ok(scores)
}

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
