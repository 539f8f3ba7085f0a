//! Reads line images or pages, and gives the readings as text, JSON, ALTO or PAGE.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ocrtrain_data::{Image, Rect};
use ocrtrain_run::compute::ComputeConfig;
use ocrtrain_run::notice::Output;
use ocrtrain_run::output::with_writer;
use ocrtrain_run::{Error, Notice, Predictor, Result, StopHandle, fail, models};
use serde_json::json;

use crate::event::PageEvent;
use crate::page::Page;
use crate::reader::PageReader;
use crate::xml::{self, PlacedLine, Sheet};
use crate::{discover, workers};

/// How many line images are in memory at once.
const CHUNK: usize = 128;

/// The form in which readings are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// One line of text for each line.
    #[default]
    Text,
    /// One JSON object for each line, with the position and the confidence of every character.
    Json,
    /// ALTO 4.
    Alto,
    /// PAGE XML of 2019.
    Page,
}

/// The settings of [`recognize`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RecognizeConfig {
    /// The model: a `.traineddata` file, a checkpoint, a run's folder or an installed language.
    pub model: PathBuf,
    /// Images that each show one line, or else pages.
    pub inputs: Vec<PathBuf>,
    /// Whether the inputs are pages, whose lines are found as for [`draft`](crate::draft()).
    pub pages: bool,
    /// The form of the result.
    pub format: Format,
    /// A folder in which each image or page gets an XML file of its name.
    pub output: Option<PathBuf>,
    /// Whether the text is vertical.
    pub vertical: bool,
    /// The threads and the device.
    pub compute: ComputeConfig,
}

/// Reads the inputs, and gives each line of the result to `on_line`, unless the result goes into a folder.
///
/// An input that cannot be read is told of as a [`PageEvent::Failed`], and spoils no other. It returns their number.
pub fn recognize(
    config: &RecognizeConfig,
    mut on_line: impl FnMut(&str),
    mut on_event: impl FnMut(PageEvent),
) -> Result<usize> {
    let pages = if config.pages { discover::pages(&config.inputs)? } else { Vec::new() };
    let names: Vec<String> = if config.pages {
        pages.iter().map(|page| page.name.clone()).collect()
    } else {
        config.inputs.iter().map(|image| discover::stem(image)).collect()
    };
    check_destination(config, &names)?;

    let mut names = names.into_iter();
    let mut failures = 0;
    let mut alto_pages = Vec::new();
    let take = |sheet: Result<Sheet>, on_event: &mut dyn FnMut(PageEvent)| {
        let name = names.next().unwrap_or_default();
        match (sheet, &config.output) {
            (Ok(sheet), Some(folder)) => write_xml(config, &sheet, &folder.join(format!("{name}.xml")), on_event)?,
            (Ok(sheet), None) if config.format == Format::Alto => alto_pages.push(sheet),
            (Ok(sheet), None) => lines_of(config, &sheet).iter().for_each(|line| on_line(line)),
            (Err(error), _) => {
                // An unreadable image still gets its line of text, so that lines and arguments stay in step.
                if config.format == Format::Text && !config.pages {
                    on_line("");
                }
                failures += 1;
                on_event(PageEvent::Failed(error));
            }
        }
        Ok(())
    };
    if config.pages {
        read_pages(config, pages, &mut on_event, take)?;
    } else {
        read_line_images(config, &mut on_event, take)?;
    }
    if !alto_pages.is_empty() {
        for line in xml::alto(&alto_pages).lines() {
            on_line(line);
        }
    }
    Ok(failures)
}

fn check_destination(config: &RecognizeConfig, names: &[String]) -> Result<()> {
    let refuse = |message: &str| Err(Error::Usage(message.into()));
    match (config.format, &config.output) {
        (Format::Text | Format::Json, Some(_)) => refuse("--output is a folder for XML; add --format alto or page"),
        (Format::Page, None) if names.len() > 1 => refuse("a PAGE file holds one image; add --output DIR"),
        (_, None) => Ok(()),
        (_, Some(_)) => {
            let mut seen = HashMap::new();
            match names.iter().find(|name| seen.insert(name.to_lowercase(), ()).is_some()) {
                Some(name) => fail!("two inputs would both be written to {name}.xml; read them into separate folders"),
                None => Ok(()),
            }
        }
    }
}

type OnEvent<'a> = &'a mut dyn FnMut(PageEvent);

fn read_line_images(
    config: &RecognizeConfig,
    on_event: OnEvent,
    mut take: impl FnMut(Result<Sheet>, OnEvent) -> Result<()>,
) -> Result<()> {
    let mut model = Predictor::load_on(&config.model, &config.compute)?;
    model.set_vertical(config.vertical);
    for notice in model.notices() {
        on_event(PageEvent::Notice(notice.clone()));
    }
    for paths in config.inputs.chunks(CHUNK) {
        for (path, reading) in paths.iter().zip(model.recognize_files(paths)?) {
            let sheet = reading.and_then(|reading| {
                let mut line =
                    PlacedLine { bounds: Rect { left: 0, top: 0, right: 0, bottom: 0 }, runs_down: false, reading };
                // Only XML needs the size, for which the image is decoded again.
                if matches!(config.format, Format::Alto | Format::Page) {
                    let image = Image::open(path)?;
                    line.bounds = Rect { left: 0, top: 0, right: image.width() as i32, bottom: image.height() as i32 };
                    line.runs_down = config.vertical && !image.lies_flat();
                }
                let size = (line.bounds.right as usize, line.bounds.bottom as usize);
                Ok(Sheet { file: path.clone(), index: 0, size, lines: vec![line] })
            });
            take(sheet, on_event)?;
        }
    }
    Ok(())
}

fn read_pages(
    config: &RecognizeConfig,
    pages: Vec<Page>,
    on_event: OnEvent,
    mut take: impl FnMut(Result<Sheet>, OnEvent) -> Result<()>,
) -> Result<()> {
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    let reader = PageReader::new(&pages, &config.model, None, config.vertical, &config.compute, notify)?;
    let read = |page: Page| -> Result<_> {
        let read = reader.read(&page)?;
        let lines = read.lines.into_iter();
        let lines =
            lines.map(|line| PlacedLine { bounds: line.bounds, runs_down: line.is_vertical, reading: line.reading });
        let size = (read.width, read.height);
        let sheet = Sheet { file: page.file.clone(), index: page.index, size, lines: lines.collect() };
        Ok((page.to_string(), sheet, read.skipped))
    };
    on_event(PageEvent::Started { pages: pages.len() });
    workers::for_each(pages, workers::threads(&config.compute), &StopHandle::default(), read, |outcome| {
        let sheet = outcome.map(|(page, sheet, skipped)| {
            if !skipped.is_empty() {
                on_event(PageEvent::Notice(Notice::Skipped(skipped)));
            }
            on_event(PageEvent::Read { page, lines: sheet.lines.len() });
            sheet
        });
        take(sheet, on_event)
    })
}

/// The lines of output for one image or page, in any format but ALTO.
fn lines_of(config: &RecognizeConfig, sheet: &Sheet) -> Vec<String> {
    let to_json = |PlacedLine { bounds, reading, .. }: &PlacedLine| {
        let mut object = json!({
            "file": sheet.file.to_string_lossy(),
            "text": reading.text,
            "confidence": reading.confidence,
            "characters": reading.characters,
        });
        if config.pages {
            object["page"] = json!(sheet.index + 1);
            object["bounds"] = json!([bounds.left, bounds.top, bounds.right, bounds.bottom]);
        }
        object.to_string()
    };
    match config.format {
        Format::Json => sheet.lines.iter().map(to_json).collect(),
        Format::Page => xml::page(sheet).lines().map(String::from).collect(),
        _ => sheet.lines.iter().map(|line| line.reading.text.clone()).collect(),
    }
}

fn write_xml(config: &RecognizeConfig, sheet: &Sheet, path: &Path, on_event: OnEvent) -> Result<()> {
    let document =
        if config.format == Format::Page { xml::page(sheet) } else { xml::alto(std::slice::from_ref(sheet)) };
    with_writer("recognize", &mut |notice| on_event(PageEvent::Notice(notice)), |writer, notify| {
        let named_layouts = config.inputs.iter().filter(|input| input.file_name() == path.file_name());
        writer.reading(models::files(&config.model)).reading(named_layouts).write_bytes(path, document.as_bytes())?;
        notify(Notice::Wrote(Output::Xml(path.into())));
        Ok(())
    })
}
