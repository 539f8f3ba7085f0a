//! The one reader behind every command's `INPUT`. Each line that it meets is either returned or listed as skipped.

mod discover;
mod load;
mod page_image;

use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{Error, Kind, Line, Origin, Problem};
use discover::Source;
use load::Loaded;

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
        for part in parts {
            whole.lines.extend(part.lines);
            whole.skipped.extend(part.skipped);
            whole.warnings.extend(part.warnings);
        }
        whole
    }

    /// Takes every line to run down the page. See [`Line::as_vertical`].
    pub fn into_vertical(self) -> Self {
        let turned = self.lines.par_iter().map(|line| Self::of(line.as_vertical(), line.origin())).collect();
        Self::join(vec![Self { lines: Vec::new(), ..self }, Self::join(turned)])
    }

    /// Moves each line that `check` refuses to `skipped`.
    pub fn retain(&mut self, check: impl Fn(&Line) -> Result<(), Problem> + Sync) {
        let verdicts: Vec<_> = self.lines.par_iter().map(&check).collect();
        let mut verdicts = verdicts.into_iter();
        self.lines.retain(|line| match verdicts.next() {
            Some(Err(problem)) => {
                self.skipped.push(Finding { origin: line.origin.clone(), problem });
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
    let sources = discover::sources(inputs)?;
    let loaded: Vec<_> = sources.par_iter().map(load::load).collect();

    // Only the XML tells which images are its pages. An export can also describe one page in both formats.
    let mut pages = HashMap::new();
    let mut first_for = |image: &Path, xml: &Path| pages.entry(identity(image)).or_insert(xml.to_owned()).clone();
    let mut parts = Vec::new();
    for (source, Loaded { dataset, page_image }) in sources.iter().zip(loaded) {
        parts.push(match (source, page_image) {
            (Source::Layout { xml, .. }, Some(image)) if first_for(&image, xml) != *xml => {
                let cause = format!("its page was already read from {}", first_for(&image, xml).display());
                Dataset::of(Err(Kind::Duplicated.problem(cause, "name only one of them")), &Origin::file(xml))
            }
            _ => dataset,
        });
    }
    let is_page = |source: &Source| matches!(source, Source::LoneImage(image) if pages.contains_key(&identity(image)));
    Ok(Dataset::join(sources.iter().zip(parts).filter(|(source, _)| !is_page(source)).map(|(_, part)| part).collect()))
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
