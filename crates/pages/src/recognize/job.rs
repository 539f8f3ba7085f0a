//! The jobs that read line images and pages.

use std::path::PathBuf;

use ocrtrain_files::Writer;
use ocrtrain_job::output::queued_writer;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Notice, Predictor, Result, models};
use serde_json::json;

use super::config::{Format, RecognizeConfig};
use super::destination::Destination;
use super::transcript::Transcript;
use crate::discover::{self, Found};
use crate::event::PageEvent;
use crate::finder::FinderChoice;
use crate::page::Page;
use crate::reader::PageReader;
use crate::workers;

/// How many line images are in memory at once.
const CHUNK: usize = 128;

type OnEvent<'a> = &'a mut dyn FnMut(PageEvent);
type Take<'a> = &'a mut dyn FnMut(Option<&Page>, Result<Transcript>, OnEvent) -> Result<()>;

/// Reads the inputs, and gives each line of the result to `on_line`, unless the result goes into files. In text, the
/// first line of each later page starts with a form feed.
///
/// An input that cannot be read is told of as a [`PageEvent::Failed`], and spoils no other. It returns their number.
pub fn recognize(
    config: &RecognizeConfig,
    mut on_line: impl FnMut(&str),
    mut on_event: impl FnMut(PageEvent),
) -> Result<usize> {
    config.validate()?;
    let found = if config.pages { discover::pages(&config.inputs)? } else { Found::default() };
    let (writer, notices) = queued_writer("recognize");
    let writer = writer.reading(models::files(&config.model)).reading(found.pages.iter().map(Page::file));
    let mut destination = Destination::new(config, &found.pages, &writer, &mut on_line)?;

    let mut failures = found.failed.len();
    let take: Take = &mut |page, transcript, on_event| {
        let transcript = transcript.map_err(|error| on_event(PageEvent::Failed(error))).ok();
        failures += usize::from(transcript.is_none());
        let written = destination.take(page, transcript);
        notices.try_iter().for_each(|notice| on_event(PageEvent::Notice(notice)));
        written?.into_iter().for_each(|output| on_event(PageEvent::Notice(Notice::Wrote(output))));
        Ok(())
    };
    if config.pages {
        read_pages(config, found, &writer, &mut on_event, take)?;
    } else {
        read_line_images(config, &mut on_event, take)?;
    }
    Ok(failures)
}

/// Reads line images as their paths arrive, and gives one line of text or JSON for each before it asks for the next.
/// The `inputs` of `config` are not used. It returns the number of images that could not be read.
pub fn recognize_each(
    config: &RecognizeConfig,
    paths: impl Iterator<Item = PathBuf>,
    mut on_line: impl FnMut(&str),
    mut on_event: impl FnMut(PageEvent),
) -> Result<usize> {
    let is_json = config.format == Format::Json;
    refuse_if(
        !(is_json || config.format == Format::Text) || config.pages || config.psm.is_some() || config.output.is_some(),
        "- answers each line image with one line of text or JSON; name the files to use --pages, --psm, --output or XML",
    )?;
    config.validate()?;
    let mut model = load_for_lines(config, None, &mut on_event)?;
    let mut failures = 0;
    for path in paths {
        for reading in model.recognize_files(&[&path])? {
            match reading {
                Ok(reading) if is_json => on_line(Transcript::of_line(config, &path, reading)?.json(false).trim_end()),
                Ok(reading) => on_line(&reading.text),
                Err(error) => {
                    let as_json = json!({ "file": path.to_string_lossy(), "error": error.to_string() }).to_string();
                    on_line(if is_json { &as_json } else { "" });
                    failures += 1;
                    on_event(PageEvent::Failed(error));
                }
            }
        }
    }
    Ok(failures)
}

fn load_for_lines(config: &RecognizeConfig, lines: Option<usize>, on_event: OnEvent) -> Result<Predictor> {
    let mut model = Predictor::load_for(&config.model, &config.compute, lines, config.language_model.as_deref())?;
    model.set_patterns(&config.patterns)?;
    model.set_vertical(config.vertical);
    for notice in model.notices() {
        on_event(PageEvent::Notice(notice.clone()));
    }
    Ok(model)
}

fn read_line_images(config: &RecognizeConfig, on_event: OnEvent, take: Take) -> Result<()> {
    let mut model = load_for_lines(config, Some(config.inputs.len()), on_event)?;
    for paths in config.inputs.chunks(CHUNK).take_while(|_| !config.stop.is_stopped()) {
        for (path, reading) in paths.iter().zip(model.recognize_files(paths)?) {
            take(None, reading.and_then(|reading| Transcript::of_line(config, path, reading)), on_event)?;
        }
    }
    Ok(())
}

fn read_pages(config: &RecognizeConfig, found: Found, writer: &Writer, on_event: OnEvent, take: Take) -> Result<()> {
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    let choice = FinderChoice::new(config.segmenter.as_deref(), config.psm, config.vertical);
    let mut reader = PageReader::new(
        &found.pages,
        &config.model,
        config.language_model.as_deref(),
        choice,
        &config.compute,
        notify,
    )?;
    reader.set_patterns(&config.patterns)?;
    let read = |page: Page| {
        let outcome = reader.read(&page).and_then(|mut read| {
            let skipped = std::mem::take(&mut read.skipped);
            Ok((Transcript::of_page(config, writer, &page, read)?, skipped))
        });
        (page, outcome)
    };
    PageEvent::start(&found, on_event);
    workers::for_each(found.pages, workers::threads(&config.compute), &config.stop, read, |(page, outcome)| {
        let transcript = outcome.map(|(transcript, skipped)| {
            if !skipped.is_empty() {
                on_event(PageEvent::Notice(Notice::Skipped(skipped)));
            }
            on_event(PageEvent::Read { page: page.to_string(), lines: transcript.lines.len() });
            transcript
        });
        take(Some(&page), transcript, on_event)
    })
}
