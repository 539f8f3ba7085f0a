//! Reads the lines of one source.

use std::path::{Path, PathBuf};

use ocrtrain_text::{Order, clean_line, is_unspaced};
use rayon::prelude::*;

use super::boxed::BoxFile;
use super::discover::Source;
use super::page_image::PageImages;
use super::{Admit, Dataset, renewal};
use crate::files::{read_text_within, read_within};
use crate::image::MAX_DECODED_BYTES;
use crate::image_file::ImageFile;
use crate::layout::{self, LayoutLine, PageLayout};
use crate::line::check_text;
use crate::stored::Stored;
use crate::{Error, Image, Kind, Line, Origin, Problem, lstmf, records};

const MAX_TRANSCRIPTION_BYTES: u64 = 1 << 20;
const CONVERT: &str = "convert it to PAGE or ALTO";
/// Files that people keep text in and that are not read: their extension, what they are, and what to do.
const UNREAD_KINDS: [(&str, &str, &str); 5] = [
    ("hocr", "is hOCR, which is not read", CONVERT),
    ("html", "is not read, even if it is hOCR", CONVERT),
    ("xml", "gave no lines for it", "if that is neither PAGE nor ALTO, convert it to one of those"),
    ("json", "is not read", CONVERT),
    ("txt", "is not read, as it may be an OCR result", "if it is the text of one line, rename it to end in .gt.txt"),
];

#[derive(Clone, Copy)]
pub(super) struct Loader<'a> {
    /// It is given every line, once and as soon as it is made.
    pub admit: Admit<'a>,
    pub page_images: &'a PageImages,
    /// Whether every line is taken to run down the page.
    pub vertical: bool,
}

pub(super) struct Loaded {
    pub dataset: Dataset,
    /// The image that an XML file describes.
    pub page_image: Option<PathBuf>,
}

fn blame(path: &Path) -> impl Fn(Problem) -> Error {
    move |cause| Error::new(path, cause)
}

impl Loader<'_> {
    pub fn load(&self, source: &Source) -> Loaded {
        let mut page_image = None;
        let loaded = match source {
            Source::Pair { image, text, boxes } => self.pair(image, text, boxes.as_deref()),
            Source::Page { image, boxes } => BoxFile::read(boxes).and_then(|file| file.cut_all(image, self.admit)),
            Source::Layout { xml, is_named } => self.layout(xml, *is_named, &mut page_image).map(self.admit),
            Source::Lstmf(path) => lstmf::open(path).map(self.admit).map_err(blame(path)),
            Source::Records { path, newer } => self.records(path, newer),
            Source::LoneImage(path) => Err(Error::new(path, without_transcription(path))),
            Source::Unusable(path, problem) => Err(Error::new(path, problem.clone())),
            Source::Doubtful(path, problem) => {
                let mut dataset = Dataset::default();
                dataset.warn(&Origin::file(path), Some(problem.clone()));
                Ok(dataset)
            }
        };
        let dataset = loaded.unwrap_or_else(|error| Dataset::of(Err(error.cause), &Origin::file(&error.path)));
        Loaded { dataset, page_image }
    }

    fn records(&self, path: &Path, newer: &[Source]) -> Result<Dataset, Error> {
        let records = (self.admit)(records::open(path).map_err(blame(path))?);
        if newer.is_empty() {
            return Ok(records);
        }
        // The newer lines are turned as the extracted ones were.
        let vertical = !records.lines.is_empty() && records.lines.iter().all(Line::is_vertical);
        let admit = |part: Dataset| (self.admit)(if vertical { part.into_vertical() } else { part });
        let loader = Loader { admit: &admit, vertical, ..*self };
        let newer = Dataset::join(newer.par_iter().map(|source| loader.load(source).dataset).collect());
        Ok(renewal::renew(path, records, newer))
    }

    /// A box file beside the two tells where on the image the text lies.
    fn pair(&self, image: &Path, transcription: &Path, boxes: Option<&Path>) -> Result<Dataset, Error> {
        let text = read_text_within(transcription, MAX_TRANSCRIPTION_BYTES)?;
        let rows = text.lines().filter(|row| !clean_line(row, Order::Logical).is_empty()).count();
        // tesstrain's own box files say nothing that the other two do not, so one that cannot be read is no loss.
        let boxes = boxes.and_then(|path| BoxFile::read(path).ok());
        let mut is_relied_on = boxes.as_ref().is_some_and(|file| file.lines.len() > 1);

        let mut dataset = match &boxes {
            Some(file) if is_relied_on && (rows > 1 || file.agrees_with(&text)) => file.cut_all(image, self.admit)?,
            _ if rows > 1 => {
                let problem = Kind::SeveralLines
                    .problem(format!("it has {rows} lines of text"), "give each line its own image and transcription");
                return Err(Error::new(transcription, problem));
            }
            _ => {
                check_text(&clean_line(&text, Order::Logical)).map_err(blame(transcription))?;
                let bytes = Stored::Memory(read_within(image, MAX_DECODED_BYTES)?.into());
                let decoded = ImageFile::new(&bytes).line().map_err(blame(image))?;
                let origin = Origin::file(image);
                let line = match boxes.as_ref().filter(|file| file.marks_a_part_of(decoded.shown_size())) {
                    Some(file) => {
                        is_relied_on = true;
                        file.cut(&decoded.shown(), &file.lines[0], &text, Order::Logical, &origin)
                    }
                    None => Line::from_decoded(bytes, decoded, &text, Order::Logical, origin.clone()),
                };
                (self.admit)(Dataset::of(line, &origin))
            }
        };
        if let Some(file) = boxes.filter(|file| is_relied_on && !file.agrees_with(&text)) {
            let used = if rows > 1 { file.path } else { transcription };
            let cause = format!("its text is not that of {}, and {} was used", file.path.display(), used.display());
            let problem = Kind::Conflicting.problem(cause, "correct or remove the one that is wrong");
            dataset.warn(&Origin::file(transcription), Some(problem));
        }
        Ok(dataset)
    }

    fn layout(&self, xml: &Path, is_named: bool, found_image: &mut Option<PathBuf>) -> Result<Dataset, Error> {
        let text = layout::decode(&read_within(xml, layout::MAX_BYTES)?).map_err(blame(xml))?;
        let Some(layout) = PageLayout::parse(&text).map_err(blame(xml))? else {
            let problem = Problem::new("it is neither PAGE nor ALTO; export the pages in one of those");
            return if is_named { Err(Error::new(xml, problem)) } else { Ok(Dataset::default()) };
        };
        let image = found_image.insert(self.page_images.find(xml, &layout.image_name).map_err(blame(xml))?);
        if layout.lines.is_empty() {
            let problem = Kind::Empty.problem("it has no text lines", "export it with lines, or remove it");
            return Err(Error::new(xml, problem));
        }
        let bytes = read_within(image, MAX_DECODED_BYTES)?;
        let pages = ImageFile::new(&bytes);
        let several = || Error::new(image, Problem::new("the TIFF has several pages, and XML describes one; split it"));
        let decoded = pages.page(pages.only_page().ok_or_else(several)?).map_err(blame(image))?;
        let (page, doubt) = decoded.measured_on(|size| layout.scale(size).is_ok());
        let scale = layout.scale((page.width, page.height)).map_err(blame(xml))?;

        let file = Origin::file(xml);
        let cut_line = |(index, line): (usize, &LayoutLine)| {
            let origin = file.line(Some(0), index as u32 + 1);
            self.layout_line(line, &page, scale, &origin).unwrap_or_else(|problem| Dataset::of(Err(problem), &origin))
        };
        let mut dataset = Dataset::join(layout.lines.par_iter().enumerate().map(cut_line).collect());
        dataset.warn(&file, doubt);
        dataset.warn(&file, layout.warning());
        Ok(dataset)
    }

    fn layout_line(&self, line: &LayoutLine, page: &Image, scale: (f64, f64), at: &Origin) -> Result<Dataset, Problem> {
        line.check()?;
        let cut = line.cut(page, scale)?;
        // A line of an alphabet that stands on the page is more likely turned than written vertically.
        let vertical = cut.was_standing && (self.vertical || line.text.contains(is_unspaced));
        let flat = Line::new(&cut.image, &line.text, Order::Logical, at.clone())?;
        let mut dataset = Dataset::of(Ok(Line { vertical, ..flat }), at);
        dataset.warn(at, cut.warning);
        if line.has_reversed_words() {
            let cause = "its words are stored from left to right, going by their positions";
            dataset.warn(at, Some(Kind::Reversed.problem(cause, "reverse the order of the words")));
        }
        Ok(dataset)
    }
}

fn without_transcription(image: &Path) -> Problem {
    for (extension, what, remedy) in UNREAD_KINDS {
        if image.with_extension(extension).is_file() {
            let cause = format!("it has no transcription, and the .{extension} file beside it {what}");
            return Kind::NoPartner.problem(cause, remedy);
        }
    }
    Kind::NoPartner.problem("it has no transcription", "add a .gt.txt, .box or .xml file of the same name")
}
