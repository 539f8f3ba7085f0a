//! The job that finds the regions and lines of pages, and reads nothing.

use std::path::PathBuf;

use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::line_finder::LineFinder;
use ocrtrain_job::notice::{Notify, Output};
use ocrtrain_job::output::queued_writer;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Notice, Result, StopHandle};
use ocrtrain_layout::{PageLayout, Schema};
use serde::{Deserialize, Serialize};

use crate::event::PageEvent;
use crate::finder::{Finder, FinderChoice};
use crate::page::{Page, Scan};
use crate::xml_folder::XmlFolder;
use crate::{discover, tesseract, workers};

/// Tesseract needs a model even to find lines.
const TESSERACT_MODEL: &str = "eng";

/// The kind of file that holds a page's lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LayoutFormat {
    /// PAGE XML of 2019.
    #[default]
    Page,
    /// ALTO 4.
    Alto,
}

/// The settings of [`segment`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct SegmentConfig {
    /// Page images, multi-page TIFFs, PDFs, or folders of these.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "PAGE"))]
    pub pages: Vec<PathBuf>,
    /// The folder for each page's NAME.xml.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub output: PathBuf,
    /// The kind of file.
    #[cfg_attr(feature = "cli", arg(long, default_value = "page"))]
    pub format: LayoutFormat,
    /// What finds the lines: builtin, tesseract, or a run or a file of train-segmenter [default: builtin; tesseract with
    /// `--psm` or `--vertical`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FINDER"))]
    pub segmenter: Option<PathBuf>,
    /// Have Tesseract find the lines, in this page segmentation mode [default: 3, or 5 with `--vertical`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub psm: Option<u8>,
    /// The text is vertical.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// Ends the job once the pages in hand have been written.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub stop: StopHandle,
    /// The threads and the device.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl SegmentConfig {
    /// Settings to find the lines of one file or folder of pages.
    pub fn new(pages: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { pages: vec![pages.into()], output: output.into(), ..Self::default() }
    }
}

/// Writes each page's regions, lines and reading order as XML, and tells of each file with a [`Notice::Wrote`].
///
/// A page that cannot be used is told of as a [`PageEvent::Failed`], and spoils no other. It returns their number.
pub fn segment(config: &SegmentConfig, mut on_event: impl FnMut(PageEvent)) -> Result<usize> {
    refuse_if(config.output.as_os_str().is_empty(), "the files need a folder; give --output")?;
    config.compute.validate()?;
    let found = discover::pages(&config.pages)?;
    let (writer, notices) = queued_writer("segment");
    let writer = writer.reading(found.pages.iter().map(Page::file));
    let folder = XmlFolder { folder: &config.output, writer: &writer };
    folder.protect(&found.pages, &found.pages.iter().map(|page| page.name.clone()).collect::<Vec<_>>())?;

    let mut choice = FinderChoice::new(config.segmenter.as_deref(), config.psm, config.vertical);
    choice.uses_given_lines = false;
    let notify = &mut |notice| on_event(PageEvent::Notice(notice));
    let load = |segmenter: &_, notify: Notify| LineFinder::open(segmenter, &config.compute, notify);
    let finder = choice.open(&found.pages, TESSERACT_MODEL.as_ref(), notify, load)?;

    let schema = if config.format == LayoutFormat::Alto { Schema::Alto } else { Schema::Page };
    let write_page = |page: Page| -> Result<_> {
        let scan = page.scan_for(None)?;
        let layout = PageLayout { image_name: folder.image_name(&page, &scan)?, ..find(&finder, &page, &scan)? };
        let file = folder.file(&page.name);
        writer.write_bytes(&file, layout.to_xml(schema).as_bytes())?;
        Ok((PageEvent::Read { page: page.to_string(), lines: layout.lines.len() }, file))
    };
    let mut failures = PageEvent::start(&found, &mut on_event);
    workers::for_each(found.pages, workers::threads(&config.compute), &config.stop, write_page, |outcome| {
        notices.try_iter().for_each(|notice| on_event(PageEvent::Notice(notice)));
        match outcome {
            Ok((read, file)) => {
                [read, PageEvent::Notice(Notice::Wrote(Output::Xml(file)))].into_iter().for_each(&mut on_event)
            }
            Err(error) => {
                failures += 1;
                on_event(PageEvent::Failed(error));
            }
        }
        Ok(())
    })?;
    Ok(failures)
}

fn find(finder: &Finder, page: &Page, scan: &Scan) -> Result<PageLayout> {
    let mut layout = match finder {
        Finder::Network(finder) => finder.find(&scan.image, None)?.arrange().0,
        Finder::Tesseract(reader) => tesseract::read(reader, page, scan, reader.psm())?.layout,
        Finder::Absent => PageLayout::blank(scan.size()),
    };
    for line in &mut layout.lines {
        line.text.clear();
        line.complete_baseline();
    }
    Ok(layout)
}
