//! Reads the lines of one source.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Error, InFile, Kind, Origin, Problem, read_text_within, read_within};
use ocrtrain_image::{Decoded, Image, ImageFile, MAX_DECODED_BYTES};
use ocrtrain_layout as layout;
use ocrtrain_layout::{LayoutLine, PageLayout, Scale};
use ocrtrain_text::{Order, clean_line, is_unspaced};
use rayon::prelude::*;

use super::boxed::BoxFile;
use super::names::stem_of;
use super::page_image::PageImages;
use super::source::Source;
use super::{decisions, refresh};
use crate::dataset::Dataset;
use crate::line::{Line, check_text};
use crate::manifest::{LabelledBox, Numbered};
use crate::split::Split;
use crate::state::Notes;
use crate::stored::Stored;
use crate::{lstmf, records};

/// Labels for detection give these texts to boxes that are not to be learnt from. The last is PPOCRLabel's placeholder.
const ILLEGIBLE: [&str; 2] = ["###", "TEMPORARY"];
const MAX_TRANSCRIPTION_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Loader<'a> {
    /// Every line goes through this exactly once, as soon as it has been made. It rotates vertical lines, and moves
    /// images out of memory.
    pub postprocess: &'a (dyn Fn(Dataset) -> Dataset + Sync),
    pub page_images: &'a PageImages,
    pub notes: &'a Notes,
    /// The split that is read from a file of kraken's.
    pub split: Split,
    /// Whether every line is treated as vertical text.
    pub vertical: bool,
}

pub(super) struct Loaded {
    pub dataset: Dataset,
    /// The image that an XML file describes. It is set even if the lines then cannot be read.
    pub page_image: Option<PathBuf>,
}

impl Loader<'_> {
    /// Reads a source. One that cannot be read is listed as skipped.
    pub fn load(&self, source: &Source) -> Loaded {
        let mut page_image = None;
        let noted = source.subject().map(|file| (file, stem_of(file), self.notes.beside(file)));
        let is_marked = noted.as_ref().is_some_and(|(_, stem, beside)| beside.marks.contains_key(&**stem));
        let loaded = match source {
            _ if is_marked => {
                Err(Error::new(noted.as_ref().map_or(Path::new(""), |noted| noted.0), decisions::marked()))
            }
            Source::Pair { image, text, boxes } => self.load_pair(image, text, boxes.as_deref()),
            Source::Page { image, boxes } => {
                BoxFile::read(boxes).and_then(|box_file| box_file.cut_all(image, self.postprocess))
            }
            Source::Layout { xml, is_named } => self.load_layout(xml, *is_named, &mut page_image).map(self.postprocess),
            Source::Boxes { image, labels, boxes } => self.load_boxes(image, labels, boxes).map(self.postprocess),
            Source::Lstmf { path, .. } => lstmf::open(path).map(self.postprocess).in_file(path),
            Source::Records { path, newer } => self.load_records(path, newer),
            Source::LoneImage { image, text: Some(text) } => self.load_pair(image, text, None),
            Source::LoneImage { image, text: None } => Err(Error::new(image, self.missing_transcription(image))),
            Source::Row { row, set_aside: Some(problem), .. } => Ok(Dataset::from_skipped((**problem).clone(), row)),
            Source::Row { image, text, row, .. } => match self.notes.beside(image).correction(&stem_of(image)) {
                Some(corrected) => self.load_pair(image, &corrected, None),
                None => self.load_row(image, text, row),
            },
            Source::UnusableRow(row, problem) => Ok(Dataset::from_skipped(problem.clone(), row)),
            Source::Unusable(path, problem) => Err(Error::new(path, problem.clone())),
            Source::Warning(path, problem) => {
                let mut dataset = Dataset::default();
                dataset.warn(&Origin::file(path), problem.clone());
                Ok(dataset)
            }
        };
        let mut dataset = loaded.unwrap_or_else(|error| Dataset::from_skipped(error.cause, &Origin::file(&error.path)));
        if let (Some((_, stem, beside)), [line]) = (&noted, &mut dataset.lines[..]) {
            line.cut_from = beside.page_of(stem);
        }
        Loaded { dataset, page_image }
    }

    fn load_records(&self, path: &Path, newer: &[Source]) -> Result<Dataset, Error> {
        let mut records = records::open(path, self.split).in_file(path)?;
        decisions::apply_to_records(path, &mut records, self.notes);
        let records = (self.postprocess)(records);
        if newer.is_empty() {
            return Ok(records);
        }
        // If the records were extracted as vertical text, the newer lines are treated in the same way.
        let vertical = !records.lines.is_empty() && records.lines.iter().all(Line::is_vertical);
        let postprocess = |part: Dataset| (self.postprocess)(if vertical { part.into_vertical() } else { part });
        let loader = Loader { postprocess: &postprocess, vertical, ..*self };
        let mut newer = Dataset::concat(newer.par_iter().map(|source| loader.load(source).dataset).collect());
        newer.skipped.retain(|finding| finding.problem.kind() != Kind::Marked);
        Ok(refresh::merge(path, records, newer))
    }

    /// Reads an image with its `.gt.txt`. A box file beside the two can tell where on the image the text lies.
    fn load_pair(&self, image: &Path, transcription: &Path, boxes: Option<&Path>) -> Result<Dataset, Error> {
        let text = read_text_within(transcription, MAX_TRANSCRIPTION_BYTES)?;
        let rows = text.lines().filter(|row| !clean_line(row, Order::Logical).is_empty()).count();
        // tesstrain's own box files say nothing that the other two files do not, so an unreadable one is ignored.
        let box_file = boxes.and_then(|path| BoxFile::read(path).ok());

        if let Some(box_file) = &box_file
            && box_file.lines.len() > 1
        {
            let agrees = box_file.agrees_with(&text);
            if agrees || rows > 1 {
                let mut dataset = box_file.cut_all(image, self.postprocess)?;
                if !agrees {
                    dataset.warn(&Origin::file(transcription), conflict(box_file, box_file.path));
                }
                return Ok(dataset);
            }
        }
        if rows > 1 {
            let cause = format!("it has {rows} lines of text");
            let problem = Kind::SeveralLines.problem(cause, "give each line its own image and transcription");
            return Err(Error::new(transcription, problem));
        }

        check_text(&clean_line(&text, Order::Logical)).in_file(transcription)?;
        let bytes = Stored::Memory(read_within(image, MAX_DECODED_BYTES)?.into());
        let decoded = ImageFile::new(&bytes).decode_line().in_file(image)?;
        let origin = Origin::file(image);
        let cropping_boxes = box_file.as_ref().filter(|box_file| box_file.marks_a_part_of(decoded.shown_size()));
        let line = match cropping_boxes {
            Some(boxes) => boxes.cut(&decoded.into_shown(), &boxes.lines[0], &text, Order::Logical, origin.clone()),
            None => Line::from_decoded(bytes, decoded, &text, Order::Logical, origin.clone()),
        };
        let mut dataset = (self.postprocess)(Dataset::from_line(line, &origin));

        // A box file of one line that covers the whole image is not used, so its text does not matter.
        if let Some(box_file) = &box_file
            && (box_file.lines.len() > 1 || cropping_boxes.is_some())
            && !box_file.agrees_with(&text)
        {
            dataset.warn(&Origin::file(transcription), conflict(box_file, transcription));
        }
        Ok(dataset)
    }

    /// A fault of the text is reported at its row, and a fault of the image at its file.
    fn load_row(&self, image: &Path, text: &str, row: &Origin) -> Result<Dataset, Error> {
        if let Err(problem) = check_text(&clean_line(text, Order::Logical)) {
            return Ok(Dataset::from_skipped(problem, row));
        }
        let bytes = Stored::Memory(read_within(image, MAX_DECODED_BYTES)?.into());
        let origin = Origin::file(image);
        let line = Line::from_file(bytes, text, Order::Logical, origin.clone());
        Ok((self.postprocess)(Dataset::from_line(line, &origin)))
    }

    fn missing_transcription(&self, image: &Path) -> Problem {
        if self.notes.beside(image).drafts.contains_key(&*stem_of(image)) {
            return Kind::Draft
                .problem("it is a draft, which is never trained on", "correct it with `ocrtrain review`");
        }
        missing_transcription(image)
    }

    /// Reads a PAGE or ALTO file, and sets `page_image` as soon as its image has been found.
    fn load_layout(&self, xml: &Path, is_named: bool, page_image: &mut Option<PathBuf>) -> Result<Dataset, Error> {
        let text = layout::decode(&read_within(xml, layout::MAX_BYTES)?).in_file(xml)?;
        let Some(layout) = PageLayout::parse(&text).in_file(xml)? else {
            let problem = Problem::new("it is neither PAGE nor ALTO; export the pages in one of those");
            return if is_named { Err(Error::new(xml, problem)) } else { Ok(Dataset::default()) };
        };
        let image = self.page_images.of(xml, &layout)?;
        *page_image = Some(image.clone());
        if self.notes.beside(&image).marks.contains_key(&*stem_of(&image)) {
            return Err(Error::new(xml, decisions::marked()));
        }
        if layout.lines.is_empty() {
            let problem = Kind::Empty.problem("it has no text lines", "export it with lines, or remove it");
            return Err(Error::new(xml, problem));
        }
        let (page, orientation_warning) = decode_only_page(&image)?.into_fitting(|size| layout.scale(size).is_ok());
        let scale = layout.scale((page.width(), page.height())).in_file(xml)?;

        let file = Origin::file(xml);
        let parts = layout.lines.par_iter().enumerate().map(|(index, line)| {
            let origin = file.line(Some(0), index as u32 + 1);
            let part = self.cut_layout_line(line, &page, scale, &origin);
            part.unwrap_or_else(|problem| Dataset::from_skipped(problem, &origin))
        });
        let mut dataset = Dataset::concat(parts.collect());
        if let Some(warning) = orientation_warning {
            dataset.warn(&file, warning);
        }
        if let Some(warning) = layout.warning() {
            dataset.warn(&file, warning);
        }
        Ok(dataset)
    }

    /// Cuts the lines out of a photograph, as it is shown. Their origin is the photograph.
    fn load_boxes(&self, image: &Path, labels: &Path, boxes: &[Numbered]) -> Result<Dataset, Error> {
        if boxes.is_empty() {
            return Err(Error::new(
                image,
                Kind::Empty.problem(format!("{} gives it no box", labels.display()), "label it, or remove it"),
            ));
        }
        let photograph = decode_only_page(image)?.into_shown();
        let cut = |labelled: &LabelledBox, origin: &Origin| {
            if ILLEGIBLE.contains(&labelled.text.trim()) {
                return Err(Kind::Marked.problem("its box is marked as illegible", "give it a text to use it"));
            }
            // With four corners, the top edge says which way up the line is, and the bottom edge is straightened.
            let rotation = if let [start, end, _, _] = labelled.corners[..] { (end - start).degrees() } else { 0.0 };
            let baseline = if let [_, _, end, start] = labelled.corners[..] { vec![start, end] } else { Vec::new() };
            let line = LayoutLine {
                text: labelled.text.clone(),
                outline: labelled.corners.clone(),
                baseline,
                rotation,
                ..LayoutLine::default()
            };
            self.cut_layout_line(&line, &photograph, Scale { x: 1.0, y: 1.0 }, origin)
        };
        let part = |(number, labelled): &Numbered| {
            let origin = Origin::file(image).line(Some(0), *number);
            let line = labelled.as_ref().map_err(Problem::clone).and_then(|labelled| cut(labelled, &origin));
            line.unwrap_or_else(|problem| Dataset::from_skipped(problem, &origin))
        };
        Ok(Dataset::concat(boxes.iter().map(part).collect()))
    }

    fn cut_layout_line(
        &self,
        line: &LayoutLine,
        page: &Image,
        scale: Scale,
        origin: &Origin,
    ) -> Result<Dataset, Problem> {
        line.check()?;
        let cut = line.cut(page, scale)?;
        // Alphabetic text that runs up or down the page has more likely been rotated than written vertically.
        let vertical = cut.ran_vertically && (self.vertical || line.text.contains(is_unspaced));
        let flat = Line::new(&cut.image, &line.text, Order::Logical, origin.clone())?;

        let mut dataset = Dataset { lines: vec![Line { vertical, ..flat }], ..Dataset::default() };
        if let Some(warning) = cut.warning {
            dataset.warn(origin, warning);
        }
        if line.has_reversed_words() {
            let cause = "its words are stored from left to right, going by their positions";
            dataset.warn(origin, Kind::Reversed.problem(cause, "reverse the order of the words"));
        }
        Ok(dataset)
    }
}

fn decode_only_page(image: &Path) -> Result<Decoded, Error> {
    let bytes = read_within(image, MAX_DECODED_BYTES)?;
    let image_file = ImageFile::new(&bytes);
    let Some(page) = image_file.only_page() else {
        return Err(Error::new(image, Problem::new("the TIFF has several pages, and XML describes one; split it")));
    };
    image_file.decode_page(page).in_file(image)
}

/// Describes a transcription that differs from its box file. `used` is the one of the two whose text was taken.
fn conflict(box_file: &BoxFile, used: &Path) -> Problem {
    let cause = format!("its text is not that of {}, and {} was used", box_file.path.display(), used.display());
    Kind::Conflicting.problem(cause, "correct or remove the one that is wrong")
}

/// Describes an image without a transcription. If a file beside it may have been meant as one, it says why that file
/// was not used.
fn missing_transcription(image: &Path) -> Problem {
    const CONVERT: &str = "convert it to PAGE or ALTO";
    const DRAFT: &str = "cut its lines with `ocrtrain draft`, or convert it to PAGE or ALTO";
    let beside = |extension: &str, why_unused: &str, remedy: &str| {
        if !image.with_extension(extension).is_file() {
            return None;
        }
        let cause = format!("it has no transcription, and the .{extension} file beside it {why_unused}");
        Some(Kind::NoPartner.problem(cause, remedy))
    };
    let add = "add a .gt.txt, .box or .xml file of the same name";
    beside("hocr", "is hOCR, which is not ground truth", DRAFT)
        .or_else(|| beside("html", "is not ground truth, even if it is hOCR", DRAFT))
        .or_else(|| {
            beside("xml", "gave no lines for it", "if that is neither PAGE nor ALTO, convert it to one of those")
        })
        .or_else(|| beside("json", "is not read", CONVERT))
        .unwrap_or_else(|| Kind::NoPartner.problem("it has no transcription", add))
}
