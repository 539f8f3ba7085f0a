//! Reads the lines of one source.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ocrtrain_text::{Order, clean_line};
use rayon::prelude::*;

use super::{Dataset, Finding, discover::Source, page_image};
use crate::boxes::{self, Entry};
use crate::files::{read_text_within, read_within};
use crate::image::{MAX_DECODED_BYTES, MAX_LINE_PIXELS, check_size};
use crate::layout::{self, LayoutLine, PageLayout};
use crate::line::check_text;
use crate::stored::Stored;
use crate::{Error, Image, Kind, LINE_MARGIN, Line, Origin, Problem, Rect, lstmf, read_text, records};

const MAX_TRANSCRIPTION_BYTES: u64 = 1 << 20;

pub(super) struct Loaded {
    pub dataset: Dataset,
    /// The image that an XML file describes.
    pub page_image: Option<PathBuf>,
}

/// `admit` is given every line, once and as soon as it is made.
pub(super) fn load(source: &Source, admit: &(dyn Fn(Dataset) -> Dataset + Sync)) -> Loaded {
    let mut page_image = None;
    let loaded = match source {
        Source::Pair { image, text } => pair(image, text).map(admit),
        Source::Page { image, boxes } => pages(image, boxes, admit),
        Source::Layout { xml, is_named } => layout(xml, *is_named, &mut page_image).map(admit),
        Source::Lstmf(path) => lstmf::open(path).map(admit).map_err(blame(path)),
        Source::Records(path) => {
            records::open(path).map(|lines| admit(Dataset { lines, ..Dataset::default() })).map_err(blame(path))
        }
        Source::LoneImage(path) => Err(blame(path)(
            Kind::NoPartner.problem("it has no transcription", "add a .gt.txt, .box or .xml file of the same name"),
        )),
        Source::Unusable(path, problem) => Err(blame(path)(problem.clone())),
    };
    Loaded {
        dataset: loaded.unwrap_or_else(|error| Dataset::of(Err(error.cause), &Origin::file(&error.path))),
        page_image,
    }
}

fn blame(path: &Path) -> impl Fn(Problem) -> Error {
    move |cause| Error::new(path, cause)
}

fn pair(image: &Path, transcription: &Path) -> Result<Dataset, Error> {
    let text = read_text_within(transcription, MAX_TRANSCRIPTION_BYTES)?;
    if let rows @ 2.. = text.lines().filter(|row| !clean_line(row, Order::Logical).is_empty()).count() {
        let problem = Kind::SeveralLines
            .problem(format!("it has {rows} lines of text"), "give each line its own image and transcription");
        return Err(Error::new(transcription, problem));
    }
    check_text(&clean_line(&text, Order::Logical)).map_err(blame(transcription))?;
    let (bytes, origin) = (read_within(image, MAX_DECODED_BYTES)?, Origin::file(image));
    Ok(Dataset::of(Line::from_file(Stored::Memory(bytes.into()), &text, Order::Logical, origin.clone()), &origin))
}

fn layout(xml: &Path, is_named: bool, found_image: &mut Option<PathBuf>) -> Result<Dataset, Error> {
    let Some(layout) = PageLayout::parse(&read_text_within(xml, layout::MAX_BYTES)?).map_err(blame(xml))? else {
        let problem = Problem::new("it is neither PAGE nor ALTO; export the pages in one of those");
        return if is_named { Err(Error::new(xml, problem)) } else { Ok(Dataset::default()) };
    };
    let image = found_image.insert(page_image::find(xml, &layout.image_name).map_err(blame(xml))?);
    if layout.lines.is_empty() {
        return Err(Error::new(xml, Kind::Empty.problem("it has no text lines", "export it with lines, or remove it")));
    }
    let bytes = read_within(image, MAX_DECODED_BYTES)?;
    if crate::tiff::has_several_pages(&bytes) {
        return Err(Error::new(image, Problem::new("the TIFF has several pages, and XML describes one; split it")));
    }
    let page = Image::decode_page(&bytes, 0).map_err(blame(image))?;
    let (scale, file) = (layout.scale((page.width, page.height)).map_err(blame(xml))?, Origin::file(xml));
    let cut_line = |(index, line): (usize, &LayoutLine)| {
        let origin = file.line(Some(0), index as u32 + 1);
        let mut dataset = Dataset::of(
            line.cut(&page, scale).and_then(|image| Line::new(&image, &line.text, Order::Logical, origin.clone())),
            &origin,
        );
        if line.has_reversed_words() {
            let cause = "its words are stored from left to right, going by their positions";
            dataset
                .warnings
                .push(Finding { origin, problem: Kind::Reversed.problem(cause, "reverse the order of the words") });
        }
        dataset
    };
    Ok(Dataset::join(layout.lines.par_iter().enumerate().map(cut_line).collect()))
}

/// Cuts each line out by its boxes, so none can be lost to layout analysis.
fn pages(image: &Path, box_file: &Path, admit: &(dyn Fn(Dataset) -> Dataset + Sync)) -> Result<Dataset, Error> {
    let lines = boxes::parse(&read_text(box_file)?).map_err(|cause| Error::new(box_file, cause))?;
    if lines.is_empty() {
        return Err(Error::new(box_file, Kind::Empty.problem("it has no boxes", "make it again, or remove it")));
    }
    let bytes = read_within(image, MAX_DECODED_BYTES)?;
    let mut by_page = BTreeMap::<u32, Vec<(u32, &[Entry])>>::new();
    for (number, entries) in (1..).zip(&lines) {
        by_page.entry(entries[0].page()).or_default().push((number, entries));
    }
    let (file, is_vertical) = (Origin::file(image), boxes::run_downwards(&lines));
    let cut_page = |(number, lines): (u32, Vec<(u32, &[Entry])>)| {
        let page = Image::decode_page(&bytes, number);
        let cut_line = |(line, entries)| {
            let origin = file.line(Some(number), line);
            Dataset::of(
                page.as_ref().map_err(Problem::clone).and_then(|page| cut(page, entries, is_vertical, &origin)),
                &origin,
            )
        };
        admit(Dataset::join(lines.into_iter().map(cut_line).collect()))
    };
    Ok(Dataset::join(by_page.into_par_iter().map(cut_page).collect()))
}

fn cut(page: &Image, entries: &[Entry], is_vertical: bool, origin: &Origin) -> Result<Line, Problem> {
    let bounds = entries.iter().map(|entry| entry.rect(page.height)).reduce(Rect::union);
    let image = bounds.and_then(|bounds| page.crop(bounds.grown(LINE_MARGIN, LINE_MARGIN))).ok_or_else(|| {
        Problem::new(format!(
            "its boxes lie outside the {} x {} page; use the image that they were made for",
            page.width, page.height
        ))
    })?;
    check_size(image.width as u32, image.height as u32, MAX_LINE_PIXELS)?;
    let text: String = entries.iter().map(|entry| entry.text.as_str()).collect();
    let image = if is_vertical { image.turned_left() } else { image };
    Ok(Line { vertical: is_vertical, ..Line::new(&image, &text, Order::Visual, origin.clone())? })
}
