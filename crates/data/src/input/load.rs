//! Reads the lines of one source.

use std::{collections::BTreeMap, fs, path::Path};

use ocrtrain_text::Order;
use rayon::prelude::*;

use super::{Dataset, discover::Source};
use crate::boxes::{self, Entry};
use crate::{Error, Image, Line, Origin, Problem, Rect, lstmf, read_bytes, read_text, records};

/// What Tesseract leaves around a line's boxes.
const MARGIN: i32 = 4;

pub(super) fn load(source: &Source) -> Dataset {
    let loaded = match source {
        Source::Pair { image, text } => pair(image, text),
        Source::Page { image, boxes } => pages(image, boxes),
        Source::Lstmf(path) => read_bytes(path)
            .and_then(|bytes| lstmf::parse(bytes, &Origin::file(path)).map_err(|cause| Error::new(path, cause))),
        Source::Records(path) => match records::open(path) {
            Ok(lines) => Ok(Dataset { lines, skipped: Vec::new() }),
            Err(cause) => Err(Error::new(path, cause)),
        },
        Source::Unusable(path, problem) => Err(Error::new(path, problem.clone())),
    };
    loaded.unwrap_or_else(|error| Dataset::of(Err(error.cause), &Origin::file(&error.path)))
}

fn pair(image: &Path, transcription: &Path) -> Result<Dataset, Error> {
    let text = read_text(transcription)?;
    let rows = text.lines().filter(|row| !ocrtrain_text::clean_line(row, Order::Logical).is_empty()).count();
    if rows > 1 {
        let problem = Problem(format!("it has {rows} lines of text; give each line its own image and transcription"));
        return Err(Error::new(transcription, problem));
    }
    crate::line::check_text(&ocrtrain_text::clean_line(&text, Order::Logical))
        .map_err(|cause| Error::new(transcription, cause))?;
    let origin = Origin::file(image);
    Ok(Dataset::of(Line::from_file(read_bytes(image)?.into(), &text, Order::Logical, origin.clone()), &origin))
}

/// Cuts each line out by its boxes, so none can be lost to layout analysis.
fn pages(image: &Path, box_file: &Path) -> Result<Dataset, Error> {
    let lines = boxes::parse(&read_text(box_file)?).map_err(|cause| Error::new(box_file, cause))?;
    if lines.is_empty() {
        return Err(Error::new(box_file, Problem::new("it has no boxes")));
    }
    let bytes = fs::read(image).map_err(|cause| Error::new(image, cause))?;
    let mut by_page = BTreeMap::<u32, Vec<(u32, &[Entry])>>::new();
    for (number, entries) in (1..).zip(&lines) {
        by_page.entry(entries[0].page()).or_default().push((number, entries));
    }
    let file = Origin::file(image);
    let cut_page = |(number, lines): (u32, Vec<(u32, &[Entry])>)| {
        let page = Image::decode_page(&bytes, number);
        let cut_line = |(line, entries)| {
            let origin = file.line(Some(number), line);
            Dataset::of(page.as_ref().map_err(Problem::clone).and_then(|page| cut(page, entries, &origin)), &origin)
        };
        Dataset::join(lines.into_iter().map(cut_line).collect())
    };
    Ok(Dataset::join(by_page.into_par_iter().map(cut_page).collect()))
}

fn cut(page: &Image, entries: &[Entry], origin: &Origin) -> Result<Line, Problem> {
    let grown = |Rect { left, top, right, bottom }: Rect| Rect {
        left: left.saturating_sub(MARGIN),
        top: top.saturating_sub(MARGIN),
        right: right.saturating_add(MARGIN),
        bottom: bottom.saturating_add(MARGIN),
    };
    let bounds = entries.iter().map(|entry| entry.rect(page.height)).reduce(Rect::union);
    let image = bounds.and_then(|bounds| page.crop(grown(bounds))).ok_or_else(|| {
        Problem(format!("its boxes lie outside the {} x {} page; is this the right image?", page.width, page.height))
    })?;
    let text: String = entries.iter().map(|entry| entry.text.as_str()).collect();
    Line::new(&image, &text, Order::Visual, origin.clone())
}
