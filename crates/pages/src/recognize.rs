//! Reads line images or pages, and gives the readings as text, JSON, ALTO or PAGE.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ocrtrain_image::Image;
use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::notice::Output;
use ocrtrain_job::output::{self, with_writer};
use ocrtrain_job::{Error, Notice, Predictor, Result, StopHandle, fail, models};
use ocrtrain_layout::{CutLine, PageLayout};
use ocrtrain_recognize::Reading;
use serde_json::json;

use crate::discover::{self, Found};
use crate::event::PageEvent;
use crate::page::Page;
use crate::placed::{PlacedLine, PlacedPage};
use crate::reader::{PageReader, ReadLine};
use crate::{workers, xml};

/// How many line images are in memory at once.
const CHUNK: usize = 128;
const WRITER_NAME: &str = "recognize";

/// The form in which readings are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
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
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[non_exhaustive]
pub struct RecognizeConfig {
    /// A .traineddata file, a checkpoint, a run's folder, or an installed Tesseract language such as eng.
    pub model: PathBuf,
    /// Images that each show one line, or pages with `--pages`. With `-`, the paths of line images are read from
    /// standard input, and each is answered at once.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "IMAGE"))]
    pub inputs: Vec<PathBuf>,
    /// The inputs are whole pages, whose lines are found as for draft.
    #[cfg_attr(feature = "cli", arg(long))]
    pub pages: bool,
    /// The page segmentation mode in which Tesseract finds the lines [default: 3, or 5 with `--vertical`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub psm: Option<u8>,
    /// The form of the result.
    #[cfg_attr(feature = "cli", arg(long, default_value = "text"))]
    pub format: Format,
    /// Write the XML of each image into this folder, as NAME.xml.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub output: Option<PathBuf>,
    /// The text is vertical. Rotate line images that are taller than they are wide.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// The threads and the device.
    #[cfg_attr(feature = "cli", command(flatten))]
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
    if config.psm.is_some() && !config.pages {
        return Err(Error::Usage("--psm says how the lines of pages are found; add --pages".into()));
    }
    let found = if config.pages { discover::pages(&config.inputs)? } else { Found::default() };
    let names: Vec<String> = if config.pages {
        found.pages.iter().map(|page| page.name.clone()).collect()
    } else {
        config.inputs.iter().map(|image| discover::stem(image)).collect()
    };
    check_destination(config, &names)?;
    protect_layouts(config, &found.pages, &names)?;

    let mut names = names.into_iter();
    let mut failures = found.failed.len();
    let mut alto_pages = Vec::new();
    let take = |placed: Result<PlacedPage>, on_event: &mut dyn FnMut(PageEvent)| {
        let name = names.next().unwrap_or_default();
        match (placed, &config.output) {
            (Ok(placed), Some(folder)) => write_xml(config, &placed, &folder.join(format!("{name}.xml")), on_event)?,
            (Ok(placed), None) if config.format == Format::Alto => alto_pages.push(placed),
            (Ok(placed), None) => lines_of(config, &placed)?.iter().for_each(|line| on_line(line)),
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
        read_pages(config, found, &mut on_event, take)?;
    } else {
        read_line_images(config, &mut on_event, take)?;
    }
    if !alto_pages.is_empty() {
        for line in xml::alto(&alto_pages)?.lines() {
            on_line(line);
        }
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
    let is_line_for_line = matches!(config.format, Format::Text | Format::Json);
    if !is_line_for_line || config.pages || config.psm.is_some() || config.output.is_some() {
        let remedy = "name the files to use --pages, --psm, --output or XML";
        return Err(Error::Usage(format!("- answers each line image with one line of text or JSON; {remedy}")));
    }
    let mut model = load_for_lines(config, None, &mut on_event)?;
    let mut failures = 0;
    for path in paths {
        for reading in model.recognize_files(&[&path])? {
            match reading {
                Ok(reading) => lines_of(config, &place(config, &path, reading)?)?.iter().for_each(|line| on_line(line)),
                Err(error) => {
                    let as_json = json!({ "file": path.to_string_lossy(), "error": error.to_string() }).to_string();
                    on_line(if config.format == Format::Json { &as_json } else { "" });
                    failures += 1;
                    on_event(PageEvent::Failed(error));
                }
            }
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

/// Refuses to put a reading in the place of XML that gave a page its lines, or that holds a transcription.
fn protect_layouts(config: &RecognizeConfig, pages: &[Page], names: &[String]) -> Result<()> {
    let Some(folder) = &config.output else { return Ok(()) };
    let writer = output::writer(WRITER_NAME, drop);
    let layout_files = pages.iter().filter_map(|page| page.document.layout_file.as_ref()?.canonicalize().ok());
    let inputs: HashSet<PathBuf> = layout_files.collect();
    for path in names.iter().map(|name| folder.join(format!("{name}.xml"))) {
        let is_reading = |pages: Vec<PageLayout>| pages.iter().all(|page| page.has_confidences);
        let is_precious = |file: PathBuf| inputs.contains(&file) || !PageLayout::open(&file).map_or(true, is_reading);
        if !writer.has_written(&path) && path.canonicalize().is_ok_and(is_precious) {
            fail!("{}: it is one of this command's inputs, or ground truth; choose another --output", path.display());
        }
    }
    Ok(())
}

type OnEvent<'a> = &'a mut dyn FnMut(PageEvent);

fn read_line_images(
    config: &RecognizeConfig,
    on_event: OnEvent,
    mut take: impl FnMut(Result<PlacedPage>, OnEvent) -> Result<()>,
) -> Result<()> {
    let mut model = load_for_lines(config, Some(config.inputs.len()), on_event)?;
    for paths in config.inputs.chunks(CHUNK) {
        for (path, reading) in paths.iter().zip(model.recognize_files(paths)?) {
            take(reading.and_then(|reading| place(config, path, reading)), on_event)?;
        }
    }
    Ok(())
}

fn load_for_lines(config: &RecognizeConfig, lines: Option<usize>, on_event: OnEvent) -> Result<Predictor> {
    let mut model = Predictor::load_for(&config.model, &config.compute, lines)?;
    model.set_vertical(config.vertical);
    for notice in model.notices() {
        on_event(PageEvent::Notice(notice.clone()));
    }
    Ok(model)
}

/// A line image as a page with one line.
fn place(config: &RecognizeConfig, path: &Path, reading: Reading) -> Result<PlacedPage> {
    // Only XML needs the size, for which the image is decoded again.
    let is_xml = matches!(config.format, Format::Alto | Format::Page);
    let image = if is_xml { Image::open(path)? } else { Image::dot() };
    let size = (image.width(), image.height());
    let line = PlacedLine::new(&CutLine::whole(image, config.vertical), reading);
    Ok(PlacedPage { file: path.into(), index: 0, size, lines: vec![line] })
}

fn read_pages(
    config: &RecognizeConfig,
    found: Found,
    on_event: OnEvent,
    mut take: impl FnMut(Result<PlacedPage>, OnEvent) -> Result<()>,
) -> Result<()> {
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    let reader = PageReader::new(&found.pages, &config.model, config.psm, config.vertical, &config.compute, notify)?;
    let read = |page: Page| -> Result<_> {
        let read = reader.read(&page)?;
        let lines = read.lines.into_iter().map(|ReadLine { cut, reading }| PlacedLine::new(&cut, reading));
        let size = (read.width, read.height);
        let placed = PlacedPage { file: page.file().into(), index: page.index, size, lines: lines.collect() };
        Ok((page.to_string(), placed, read.skipped))
    };
    PageEvent::start(&found, on_event);
    workers::for_each(found.pages, workers::threads(&config.compute), &StopHandle::default(), read, |outcome| {
        let placed = outcome.map(|(page, placed, skipped)| {
            if !skipped.is_empty() {
                on_event(PageEvent::Notice(Notice::Skipped(skipped)));
            }
            on_event(PageEvent::Read { page, lines: placed.lines.len() });
            placed
        });
        take(placed, on_event)
    })
}

/// The lines of output for one image or page, in any format but ALTO.
fn lines_of(config: &RecognizeConfig, placed: &PlacedPage) -> Result<Vec<String>> {
    let to_json = |PlacedLine { bounds, reading, .. }: &PlacedLine| {
        let mut object = json!({
            "file": placed.file.to_string_lossy(),
            "text": reading.text,
            "confidence": reading.confidence,
            "characters": reading.characters,
        });
        if config.pages {
            object["page"] = json!(placed.index + 1);
            object["bounds"] = json!([bounds.left, bounds.top, bounds.right, bounds.bottom]);
        }
        object.to_string()
    };
    Ok(match config.format {
        Format::Json => placed.lines.iter().map(to_json).collect(),
        Format::Page => xml::page(placed)?.lines().map(String::from).collect(),
        _ => placed.lines.iter().map(|line| line.reading.text.clone()).collect(),
    })
}

fn write_xml(config: &RecognizeConfig, placed: &PlacedPage, path: &Path, on_event: OnEvent) -> Result<()> {
    let document =
        if config.format == Format::Page { xml::page(placed)? } else { xml::alto(std::slice::from_ref(placed))? };
    with_writer(WRITER_NAME, &mut |notice| on_event(PageEvent::Notice(notice)), |writer, notify| {
        writer.reading(models::files(&config.model)).write_bytes(path, document.as_bytes())?;
        notify(Notice::Wrote(Output::Xml(path.into())));
        Ok(())
    })
}
