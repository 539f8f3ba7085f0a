//! The two jobs that turn pages into line images with text.

use std::path::Path;
use std::sync::mpsc::channel;

use ocrtrain_data::state::{Mismatch, PageRecord, WRITER_NAME};
use ocrtrain_job::{Notice, Result, decoding, fail, output};

use crate::align::{AlignedPage, Matched, RunningText, Substitutions};
use crate::config::{AlignConfig, DraftConfig};
use crate::discover::{self, Found};
use crate::drafted::Drafted;
use crate::event::{LineCounts, PageEvent};
use crate::finder::FinderChoice;
use crate::guess::is_hard_to_type;
use crate::line_folder::{LineFolder, OpenLine, Verdict};
use crate::page::Page;
use crate::reader::PageReader;
use crate::{page_names, workers};

/// A page whose lines have been written as drafts.
struct DraftedPage {
    /// What messages call it, and the name of its record.
    title: String,
    name: String,
    left_alone: usize,
    /// The other lines.
    lines: Vec<OpenLine>,
    aligned: Option<AlignedPage>,
}

/// Cuts pages into lines, and writes each as `NAME.png` with the model's reading as `NAME.pred.txt`.
///
/// A line that has been aligned, transcribed, edited or marked as unusable since an earlier call is left alone.
pub fn draft(config: &DraftConfig, mut on_event: impl FnMut(PageEvent) + Send) -> Result<Drafted> {
    config.validate()?;
    write_lines(config, discover::pages(&config.pages)?, None, &[], &mut on_event)
}

/// Drafts pages, and writes each line that surely matches a stretch of their running text as ground truth.
///
/// It fails if the text has none of the lines, and leaves the drafts.
pub fn align(config: &AlignConfig, mut on_event: impl FnMut(PageEvent) + Send) -> Result<Drafted> {
    config.validate()?;
    let AlignConfig { text, keep, draft } = config;
    let found = discover::pages(&draft.pages)?;
    let drafted = write_lines(draft, found, Some(&RunningText::open(text)?), keep, &mut on_event)?;

    let LineCounts { aligned, untouched, drafts, mismatches } = &drafted.lines;
    if aligned + untouched == 0 && drafted.substitutions.is_empty() && !draft.stop.is_stopped() {
        let missing = mismatches.get(&Mismatch::NotFound).copied().unwrap_or(0);
        fail!(
            "{}: no line of the pages surely matches this text, and {missing} of {drafts} are not in it at all, so only \
             drafts were written; check that it is the text of these pages, and that the model can read their script",
            text.display()
        );
    }
    Ok(drafted)
}

type OnEvent<'a> = &'a mut dyn FnMut(PageEvent);

fn write_lines(
    config: &DraftConfig,
    found: Found,
    text: Option<&RunningText>,
    keep: &[String],
    on_event: OnEvent,
) -> Result<Drafted> {
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    let choice = FinderChoice::new(config.segmenter.as_deref(), config.psm, config.vertical);
    // `align` looks for what the pages spell differently, which a language model would hide.
    let language_model = text.map(|_| Path::new(decoding::NONE));
    let reader = PageReader::new(&found.pages, &config.model, language_model, choice, &config.compute, notify)?;
    let (sender, notices) = channel();
    let writer = output::writer(WRITER_NAME, move |notice| drop(sender.send(notice)));
    let _lock = writer.lock_folder(&config.output)?;
    let palette = reader.alphabet.chars().filter(|&character| is_hard_to_type(character)).collect();
    let folder = LineFolder::open(&config.output, &writer, palette)?;

    let mut drafted = Drafted { failed_pages: PageEvent::start(&found, on_event), ..Drafted::default() };
    let names = name_pages(config, &found.pages, &folder)?;
    let write_page = |(page, name): (Page, String)| -> Result<_> {
        let read = reader.read(&page)?;
        let (lines, left_alone) = folder.write(&page, &name, &read)?;
        let aligned = text.map(|text| AlignedPage::new(text, &page.name, read.lines.iter().map(|line| &line.reading)));
        Ok((DraftedPage { title: page.to_string(), name, left_alone, lines, aligned }, read.skipped))
    };
    let mut waiting = Vec::new();
    let pages = found.pages.into_iter().zip(names).collect();
    workers::for_each(pages, workers::threads(&config.compute), &config.stop, write_page, |outcome| {
        notices.try_iter().for_each(|notice| on_event(PageEvent::Notice(notice)));
        let (page, skipped) = match outcome {
            Ok(written) => written,
            Err(error) => {
                drafted.failed_pages += 1;
                on_event(PageEvent::Failed(error));
                return Ok(());
            }
        };
        if !skipped.is_empty() {
            on_event(PageEvent::Notice(Notice::Skipped(skipped)));
        }
        if text.is_some() {
            on_event(PageEvent::Read { page: page.title.clone(), lines: page.left_alone + page.lines.len() });
            waiting.push(page);
        } else {
            drafted.add_drafts(page, on_event);
        }
        Ok(())
    })?;

    // Whether the text respells the pages shows only in many of them, so an interrupted job leaves drafts.
    if let Some(text) = text.filter(|_| !config.stop.is_stopped()) {
        let evidence = waiting.iter().flat_map(|page| &page.aligned).flat_map(AlignedPage::evidence);
        let substitutions = Substitutions::find(evidence, &reader.alphabet, keep);
        drafted.substitutions = substitutions.listed();
        substitutions.check_choices()?;
        for page in waiting.drain(..) {
            let Some(mut aligned) = page.aligned else { continue };
            aligned.allow_for(text, &substitutions);
            let verdict = |line: OpenLine| {
                (line.name, verdict(line.earlier, aligned.lines[line.index].clone(), text, &substitutions))
            };
            let mut lines = folder.settle(&page.name, page.lines.into_iter().map(verdict).collect())?;
            lines.untouched += page.left_alone;
            drafted.add(page.title, lines, on_event);
        }
    }

    if config.stop.is_stopped() {
        waiting.into_iter().for_each(|page| drafted.add_drafts(page, on_event));
        return Ok(drafted);
    }
    if drafted.pages == 0 && drafted.failed_pages > 0 {
        fail!("no page could be used");
    }
    if drafted.lines.total() == 0 {
        fail!("no line of text was found; if the pages are not blank, try --psm 6 or another --segmenter");
    }
    Ok(drafted)
}

impl Drafted {
    fn add_drafts(&mut self, page: DraftedPage, on_event: OnEvent) {
        let drafts = page.lines.iter().filter(|line| line.earlier.is_none()).count();
        let untouched = page.left_alone + page.lines.len() - drafts;
        self.add(page.title, LineCounts { drafts, untouched, ..LineCounts::default() }, on_event);
    }

    fn add(&mut self, page: String, lines: LineCounts, on_event: OnEvent) {
        self.pages += 1;
        self.lines.add(&lines);
        on_event(PageEvent::Drafted { page, lines });
    }
}

/// The pages are decoded an extra time for this, but only if the folder has pages already.
fn name_pages(config: &DraftConfig, pages: &[Page], folder: &LineFolder) -> Result<Vec<String>> {
    let mut fingerprints = Vec::new();
    if !folder.known_pages.is_empty() {
        // A page that cannot be decoded is named when its turn comes.
        let fingerprint = |page: &Page| page.scan().ok().map(|scan| PageRecord::hash(scan.image.fingerprint()));
        workers::for_each(
            pages.iter().collect(),
            workers::threads(&config.compute),
            &config.stop,
            fingerprint,
            |hash| {
                fingerprints.push(hash);
                Ok(())
            },
        )?;
    }
    page_names::assign(pages, &fingerprints, &folder.known_pages, &config.output)
}

/// An `earlier` transcription is taken back only for cause: the text no longer has it, or turns out to respell it.
fn verdict(
    earlier: Option<(String, bool)>,
    matched: Result<Matched, Mismatch>,
    text: &RunningText,
    substitutions: &Substitutions,
) -> Verdict {
    match (matched.and_then(|matched| substitutions.apply(&matched)), earlier) {
        (Ok(new), Some(old)) if new == old => Verdict::Unchanged,
        (Ok((text, chosen)), _) => Verdict::Aligned { text, chosen },
        (Err(Mismatch::NotFound), Some(_)) | (Err(_), Some((_, true))) => Verdict::Unchanged,
        (Err(mismatch @ (Mismatch::Substitution | Mismatch::Markup)), _) => Verdict::Draft(mismatch),
        (Err(_), Some((old, _))) if text.contains(&old) => Verdict::Unchanged,
        (Err(mismatch), _) => Verdict::Draft(mismatch),
    }
}
