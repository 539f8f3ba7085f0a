//! Reads all inputs into one dataset, a chunk of sources at a time.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ocrtrain_files::{Error, Kind, Origin, canonical};
use rayon::prelude::*;

use super::discover;
use super::load::{Loaded, Loader};
use super::page_image::PageImages;
use super::source::Source;
use crate::dataset::{Dataset, Finding};
use crate::manifest::ColumnNames;
use crate::split::Split;
use crate::spool::Spool;
use crate::state::Notes;

/// This many sources are read in parallel at a time.
const CHUNK: usize = 4096;

/// Reads ground truth in parallel. An input is a folder, a line image with its `.gt.txt`, a page with its `.box` or XML
/// file, an `.lstmf` file, a file of our records or of kraken's, a list of any of these, or a manifest.
///
/// It fails only if an input is missing or of no known kind, or if a manifest's columns are unclear. Whatever else is
/// wrong is listed in the result.
pub fn read(inputs: &[PathBuf]) -> Result<Dataset, Error> {
    DatasetReader::default().read(inputs)
}

/// Options for reading ground truth. [`read`] uses the defaults.
#[derive(Clone, Debug)]
pub struct DatasetReader {
    /// Whether every line is treated as vertical text. See [`Line::as_vertical`](crate::Line::as_vertical).
    pub vertical: bool,
    /// The folder for the nameless temporary file that takes the images which do not fit in memory.
    pub temporary_folder: PathBuf,
    /// The column of a manifest that names the images, by its name or by its number from 1.
    pub image_column: Option<String>,
    /// The column of a manifest that has the texts, by its name or by its number from 1.
    pub text_column: Option<String>,
    /// The lines to read from a manifest or a kraken file that assigns them to splits.
    pub split: Split,
}

impl Default for DatasetReader {
    fn default() -> Self {
        Self {
            vertical: false,
            temporary_folder: std::env::temp_dir(),
            image_column: None,
            text_column: None,
            split: Split::All,
        }
    }
}

impl DatasetReader {
    /// Reads ground truth as [`read`] does. It also fails if the temporary file cannot be written.
    pub fn read(&self, inputs: &[PathBuf]) -> Result<Dataset, Error> {
        let mut sources = discover::sources(inputs, self.columns())?;
        let spool = Spool::new(&self.temporary_folder);
        let loader = Loader {
            postprocess: &|part| self.rotate_and_store(part, &spool),
            page_images: &PageImages::default(),
            notes: &Notes::default(),
            split: self.split,
            vertical: self.vertical,
        };

        // Chunks are split off the end, so that the memory of the sources that have been read can serve for their
        // lines. The list is reversed first, and each chunk again, to keep the order.
        sources.reverse();
        let mut collector = Collector::default();
        while !sources.is_empty() && !spool.has_failed() {
            let chunk = sources.split_off(sources.len().saturating_sub(CHUNK));
            let loaded: Vec<Loaded> = chunk.par_iter().map(|source| loader.load(source)).collect();
            for (source, loaded) in chunk.into_iter().zip(loaded).rev() {
                collector.add(source, loaded);
            }
        }
        spool.finish()?;
        Ok(collector.finish())
    }

    /// Whether any of the inputs is a manifest, or a folder whose lines come from one.
    pub fn finds_a_manifest(&self, inputs: &[PathBuf]) -> Result<bool, Error> {
        Ok(discover::sources(inputs, self.columns())?.iter().any(Source::is_from_a_manifest))
    }

    fn columns(&self) -> ColumnNames<'_> {
        ColumnNames { image: self.image_column.as_deref(), text: self.text_column.as_deref(), split: self.split }
    }

    fn rotate_and_store(&self, mut part: Dataset, spool: &Spool) -> Dataset {
        if self.vertical {
            // Each line is stored as soon as it has been rotated, so that a large part is never all in memory.
            return part.map_lines(|line| {
                let mut rotated = line.as_vertical()?;
                spool.store(&mut rotated);
                Ok(rotated)
            });
        }
        for line in &mut part.lines {
            spool.store(line);
        }
        part
    }
}

/// Joins the lines of all sources, and settles what can be known only once the XML files have been read.
#[derive(Default)]
struct Collector {
    dataset: Dataset,
    /// The first XML file that described each page image. An export can describe one page in both formats.
    xml_by_page_image: HashMap<PathBuf, PathBuf>,
    /// The images without a transcription, each under the index of its finding among the skipped.
    lone_images: HashMap<usize, PathBuf>,
    /// The images with only a `NAME.txt`, each under the index of its line.
    plain_lines: HashMap<usize, PathBuf>,
}

impl Collector {
    fn add(&mut self, source: Source, Loaded { dataset: mut part, page_image }: Loaded) {
        match (source, page_image) {
            (Source::Layout { xml, .. }, Some(image)) => {
                let first_xml = self.xml_by_page_image.entry(canonical(&image)).or_insert_with(|| xml.clone());
                if *first_xml != xml {
                    let cause = format!("its page was already read from {}", first_xml.display());
                    let problem = Kind::Duplicated.problem(cause, "name only one of them");
                    part = Dataset::from_skipped(problem, &Origin::file(&xml));
                }
            }
            (Source::LoneImage { image, .. }, _) if part.lines.is_empty() => {
                self.lone_images.insert(self.dataset.skipped.len(), image);
            }
            (Source::LoneImage { image, .. }, _) => {
                self.plain_lines.insert(self.dataset.lines.len(), image);
            }
            _ => {}
        }
        self.dataset.append(part);
    }

    /// Drops what was read from images that have turned out to be the pages of XML files.
    fn finish(mut self) -> Dataset {
        if !self.xml_by_page_image.is_empty() {
            let shadowing = self.readings_of_transcribed_images();
            self.xml_by_page_image.retain(|_, xml| !shadowing.contains(&*xml.to_string_lossy()));
            let is_page = |image: &PathBuf| self.xml_by_page_image.contains_key(&canonical(image));
            remove_where(&mut self.dataset.skipped, |index| self.lone_images.get(&index).is_some_and(is_page));
            remove_where(&mut self.dataset.lines, |index| self.plain_lines.get(&index).is_some_and(is_page));
            self.dataset.lines.retain(|line| !shadowing.contains(line.origin.path()));
            for warning in self.dataset.warnings.iter_mut().filter(|warning| shadowing.contains(warning.origin.path()))
            {
                let cause = "it is an OCR engine's output and is not read, as its image has a transcription";
                warning.problem = Kind::Duplicated.problem(cause, "move it to another folder");
            }
        }
        self.dataset
    }

    /// The XML files that hold an engine's output for an image which has a transcription of its own.
    fn readings_of_transcribed_images(&self) -> HashSet<String> {
        let is_uncorrected = |warning: &&Finding| warning.problem.kind() == Kind::Uncorrected;
        let readings: HashSet<&str> =
            self.dataset.warnings.iter().filter(is_uncorrected).map(|warning| warning.origin.path()).collect();
        if readings.is_empty() {
            return HashSet::new();
        }
        let whole_images = self.dataset.lines.iter().filter(|line| line.origin.number().is_none());
        let their_xml =
            whole_images.filter_map(|line| self.xml_by_page_image.get(&canonical(Path::new(line.origin.path()))));
        their_xml.map(|xml| xml.to_string_lossy().into_owned()).filter(|xml| readings.contains(xml.as_str())).collect()
    }
}

fn remove_where<T>(items: &mut Vec<T>, is_unwanted: impl Fn(usize) -> bool) {
    let mut indices = 0..;
    items.retain(|_| !indices.next().is_some_and(&is_unwanted));
}
