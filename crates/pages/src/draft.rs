//! The two jobs that turn pages into line images with text.

use std::path::Path;
use std::sync::mpsc::channel;

use ocrtrain_run::{Notice, Result, fail, output};
use serde::Serialize;

use crate::align::{Mismatch, RunningText, align_page};
use crate::config::DraftConfig;
use crate::event::{LineCounts, PageEvent};
use crate::line_files::{Alignment, LineFolder};
use crate::page::Page;
use crate::reader::{PageReader, ReadPage};
use crate::record::is_hard_to_type;
use crate::{discover, workers};

/// What [`draft`] or [`align`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Drafted {
    /// How many pages were read.
    pub pages: usize,
    /// How many pages could not be used. Each was told of as a [`PageEvent::Failed`].
    pub failed_pages: usize,
    /// What became of their lines.
    #[serde(flatten)]
    pub lines: LineCounts,
}

/// Cuts pages into lines, and writes each as `NAME.png` with the model's reading as `NAME.pred.txt`.
///
/// A line that has been transcribed, edited or marked as unusable since an earlier call is left alone.
pub fn draft(config: &DraftConfig, on_event: impl FnMut(PageEvent) + Send) -> Result<Drafted> {
    write_lines(config, discover::pages(&config.pages)?, |_, read| vec![None; read.lines.len()], on_event)
}

/// Drafts pages, and writes each line that surely matches a stretch of their running text as ground truth.
///
/// `text` is a file, or a folder of `.txt` files. It fails if the text has none of the lines, and leaves the drafts.
pub fn align(config: &DraftConfig, text: &Path, on_event: impl FnMut(PageEvent) + Send) -> Result<Drafted> {
    let pages = discover::pages(&config.pages)?;
    let running_text = RunningText::open(text)?;
    let align_lines = |page: &Page, read: &ReadPage| {
        let readings: Vec<_> = read.lines.iter().map(|line| (&line.reading).into()).collect();
        align_page(&running_text, &page.name, &readings).into_iter().map(Some).collect()
    };
    let drafted = write_lines(config, pages, align_lines, on_event)?;

    let LineCounts { aligned, untouched, drafts, mismatches } = &drafted.lines;
    if aligned + untouched == 0 && !config.stop.is_stopped() {
        let missing = mismatches.get(&Mismatch::NotFound).copied().unwrap_or(0);
        fail!(
            "{}: no line of the pages surely matches this text, and {missing} of {drafts} are not in it at all, so only \
             drafts were written; check that it is the text of these pages, and that the model can read their script",
            text.display()
        );
    }
    Ok(drafted)
}

fn write_lines(
    config: &DraftConfig,
    pages: Vec<Page>,
    align_lines: impl Fn(&Page, &ReadPage) -> Vec<Alignment> + Sync,
    mut on_event: impl FnMut(PageEvent) + Send,
) -> Result<Drafted> {
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    let reader = PageReader::new(&pages, &config.model, config.psm, config.vertical, &config.compute, notify)?;
    let (sender, notices) = channel();
    // The two jobs take over each other's files, so they write under one name.
    let writer = output::writer("draft", move |notice| drop(sender.send(notice)));
    let _lock = writer.lock_folder(&config.output)?;
    let palette = reader.alphabet.chars().filter(|&character| is_hard_to_type(character)).collect();
    let folder = LineFolder { folder: &config.output, writer: &writer, palette };

    let write_page = |page: Page| -> Result<_> {
        let read = reader.read(&page)?;
        let lines = folder.write(&page, &read, align_lines(&page, &read))?;
        Ok((page.to_string(), lines, read.skipped))
    };
    on_event(PageEvent::Started { pages: pages.len() });
    let mut drafted = Drafted::default();
    workers::for_each(pages, workers::threads(&config.compute), &config.stop, write_page, |outcome| {
        for notice in notices.try_iter() {
            on_event(PageEvent::Notice(notice));
        }
        match outcome {
            Ok((page, lines, skipped)) => {
                if !skipped.is_empty() {
                    on_event(PageEvent::Notice(Notice::Skipped(skipped)));
                }
                drafted.pages += 1;
                drafted.lines.add(&lines);
                on_event(PageEvent::Drafted { page, lines });
            }
            Err(error) => {
                drafted.failed_pages += 1;
                on_event(PageEvent::Failed(error));
            }
        }
        Ok(())
    })?;

    if drafted.pages == 0 && drafted.failed_pages > 0 {
        fail!("no page could be used");
    }
    if drafted.lines.total() == 0 && !config.stop.is_stopped() {
        fail!("no line of text was found; if the pages are not blank, check that they are upright, or try --psm 6");
    }
    Ok(drafted)
}
