//! The one reader behind every command's `INPUT`. Each line that it meets is either returned or listed as skipped.

mod boxed;
mod discover;
mod load;
mod names;
mod page_image;
mod renewal;
mod walk;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{Error, Kind, Line, Origin, Problem, stored::Spool};
use discover::Source;
pub(crate) use discover::includes;
use load::{Loaded, Loader};
use page_image::PageImages;

/// How many files or pairs of files are read at a time.
const CHUNK: usize = 4096;

/// Takes lines as they are made, to turn them and to move their images out of memory.
type Admit<'a> = &'a (dyn Fn(Dataset) -> Dataset + Sync);

/// A problem with its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The file or line.
    pub origin: Origin,
    /// The cause, and what to do about it.
    pub problem: Problem,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.origin, self.problem)
    }
}

/// The usable lines of some inputs, and an account of the rest.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    /// In the order of the inputs and, within a folder, of file names.
    pub lines: Vec<Line>,
    /// Unusable lines, and files that could not be read or paired.
    pub skipped: Vec<Finding>,
    /// What only the reader could notice about lines that are usable.
    pub warnings: Vec<Finding>,
}

impl Dataset {
    pub(crate) fn of(line: Result<Line, Problem>, origin: &Origin) -> Self {
        match line {
            Ok(line) => Self { lines: vec![line], ..Self::default() },
            Err(problem) => Self { skipped: vec![Finding { origin: origin.clone(), problem }], ..Self::default() },
        }
    }

    pub(crate) fn join(parts: Vec<Self>) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.append(part));
        whole
    }

    fn warn(&mut self, origin: &Origin, problem: Option<Problem>) {
        self.warnings.extend(problem.map(|problem| Finding { origin: origin.clone(), problem }));
    }

    fn append(&mut self, part: Self) {
        if self.lines.is_empty() {
            self.lines = part.lines;
        } else {
            self.lines.extend(part.lines);
        }
        self.skipped.extend(part.skipped);
        self.warnings.extend(part.warnings);
    }

    /// Takes every line to run down the page. See [`Line::as_vertical`].
    pub fn into_vertical(self) -> Self {
        self.changed(Line::as_vertical)
    }

    /// Replaces each line, or moves it to `skipped`.
    fn changed(self, change: impl Fn(&Line) -> Result<Line, Problem> + Sync) -> Self {
        let parts = self.lines.par_iter().map(|line| Self::of(change(line), line.origin())).collect();
        Self::join(vec![Self { lines: Vec::new(), ..self }, Self::join(parts)])
    }

    /// Moves each line that `check` refuses to `skipped`.
    pub fn retain(&mut self, check: impl Fn(&Line) -> Result<(), Problem> + Sync) {
        let verdicts: Vec<_> = self.lines.par_iter().map(|line| check(line).map_err(Box::new)).collect();
        let mut verdicts = verdicts.into_iter();
        self.lines.retain(|line| match verdicts.next() {
            Some(Err(problem)) => {
                self.skipped.push(Finding { origin: line.origin.clone(), problem: *problem });
                false
            }
            _ => true,
        });
    }
}

/// Reads folders, line images with `.gt.txt`, pages with `.box` or XML, `.lstmf` files, records and lists of these, in
/// parallel.
///
/// It fails only if an input is missing or of no known kind. Whatever is wrong inside one is listed in the result.
pub fn read(inputs: &[PathBuf]) -> Result<Dataset, Error> {
    Reader::default().read(inputs)
}

/// The choices that [`read`] leaves as they are by default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reader {
    /// Whether every line is taken to run down the page. See [`Line::as_vertical`].
    pub vertical: bool,
    /// Where images that are too many for memory are kept, in a file without a name.
    pub temporary_folder: PathBuf,
}

impl Default for Reader {
    fn default() -> Self {
        Self { vertical: false, temporary_folder: std::env::temp_dir() }
    }
}

impl Reader {
    /// See [`read`]. It also fails if the temporary file cannot be written.
    pub fn read(&self, inputs: &[PathBuf]) -> Result<Dataset, Error> {
        let (mut sources, spool) = (discover::sources(inputs)?, Spool::new(&self.temporary_folder));
        let admit = |mut part: Dataset| {
            if self.vertical {
                part = part.changed(|line| {
                    let mut turned = line.as_vertical()?;
                    spool.take(&mut turned);
                    Ok(turned)
                });
            } else {
                part.lines.iter_mut().for_each(|line| spool.take(line));
            }
            part
        };

        let loader = Loader { admit: &admit, page_images: &PageImages::default(), vertical: self.vertical };

        // Only the XML tells which images are its pages. An export can also describe one page in both formats.
        let (mut whole, mut pages, mut lone_images) = (Dataset::default(), HashMap::new(), HashMap::new());
        let mut first_for = |image: &Path, xml: &Path| pages.entry(identity(image)).or_insert(xml.to_owned()).clone();
        // From the end, so that the memory of those that have been read serves for their lines.
        sources.reverse();
        while !sources.is_empty() && !spool.has_failed() {
            let chunk = sources.split_off(sources.len().saturating_sub(CHUNK));
            let loaded: Vec<_> = chunk.par_iter().map(|source| loader.load(source)).collect();
            for (source, Loaded { mut dataset, page_image }) in chunk.into_iter().zip(loaded).rev() {
                match (source, page_image) {
                    (Source::Layout { xml, .. }, Some(image)) if first_for(&image, &xml) != xml => {
                        let cause = format!("its page was already read from {}", first_for(&image, &xml).display());
                        let problem = Kind::Duplicated.problem(cause, "name only one of them");
                        dataset = Dataset::of(Err(problem), &Origin::file(&xml));
                    }
                    (Source::LoneImage(image), _) => drop(lone_images.insert(whole.skipped.len(), image)),
                    _ => {}
                }
                whole.append(dataset);
            }
        }
        let mut images = (0..).map(|finding| lone_images.get(&finding));
        whole.skipped.retain(|_| images.next().flatten().is_none_or(|image| !pages.contains_key(&identity(image))));
        spool.finish().map(|()| whole)
    }
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
