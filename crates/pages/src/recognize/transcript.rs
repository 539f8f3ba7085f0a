//! What is kept of a page or a line image once it has been read, which is all that its output needs.

use std::path::{Path, PathBuf};

use ocrtrain_files::Writer;
use ocrtrain_image::Image;
use ocrtrain_job::Result;
use ocrtrain_layout::{CutLine, PageLayout};
use ocrtrain_recognize::Reading;
use serde_json::json;

use super::config::{Format, RecognizeConfig};
use crate::page::Page;
use crate::placed::PlacedLine;
use crate::reader::{ReadLine, ReadPage};
use crate::searchable::Picture;
use crate::xml_folder::{XmlFolder, filled_in, path_from};

pub(super) struct Transcript {
    file: PathBuf,
    /// Its position among the pages of the file, from 0.
    index: usize,
    pub layout: PageLayout,
    pub lines: Vec<PlacedLine>,
    /// Its own document, if ALTO or PAGE is wanted.
    pub xml: Option<String>,
    /// Its scan, if a PDF is wanted and it does not come from one.
    pub picture: Option<Picture>,
}

impl Transcript {
    pub fn of_line(config: &RecognizeConfig, path: &Path, reading: Reading) -> Result<Self> {
        // Only markup needs the size, for which the image is decoded again.
        let is_plain = matches!(config.format, Format::Text | Format::Json);
        let image = if is_plain { Image::dot() } else { Image::open(path)? };
        let line = PlacedLine::new(&CutLine::whole(image, config.vertical), reading);
        let image_name = if is_plain { String::new() } else { path_from(config.folder(), path)? };
        let layout = PageLayout { image_name, ..line.to_page() };
        let xml = config.format.schema().map(|schema| layout.to_xml(schema));
        Ok(Self { file: path.into(), index: 0, layout, lines: vec![line], xml, picture: None })
    }

    pub fn of_page(config: &RecognizeConfig, writer: &Writer, page: &Page, read: ReadPage) -> Result<Self> {
        let ReadPage { scan, mut layout, is_layout_given, lines, .. } = read;
        layout.lines.iter_mut().for_each(|line| line.text.clear());
        let place = |ReadLine { index, cut, reading }| {
            let line = PlacedLine::new(&cut, reading);
            line.fill(&mut layout.lines[index]);
            line
        };
        let lines = lines.into_iter().map(place).collect();
        layout.image_name = match (config.format.schema(), config.folder()) {
            (Some(_), Some(folder)) => XmlFolder { folder, writer }.image_name(page, &scan)?,
            (_, folder) => path_from(folder, page.file())?,
        };
        let to_xml = |schema| {
            if is_layout_given { filled_in(page, &layout, scan.size(), schema) } else { Ok(layout.to_xml(schema)) }
        };
        let xml = config.format.schema().map(to_xml).transpose()?;
        let needs_picture = config.format == Format::Pdf && page.pdf().is_none();
        let picture = needs_picture.then(|| Picture::of(page, &scan.image)).transpose()?;
        Ok(Self { file: page.file().into(), index: page.index, layout, lines, xml, picture })
    }

    /// A row for each line.
    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{}\n", line.reading.text)).collect()
    }

    /// An object for each line. Those of a page also say where it lies.
    pub fn json(&self, is_page: bool) -> String {
        let to_json = |PlacedLine { bounds, reading, .. }: &PlacedLine| {
            let mut object = json!({
                "file": self.file.to_string_lossy(),
                "text": reading.text,
                "confidence": reading.confidence,
                "characters": reading.characters,
            });
            if is_page {
                object["page"] = json!(self.index + 1);
                object["bounds"] = json!([bounds.left, bounds.top, bounds.right, bounds.bottom]);
            }
            format!("{object}\n")
        };
        self.lines.iter().map(to_json).collect()
    }
}
