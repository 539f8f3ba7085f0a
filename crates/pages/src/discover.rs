//! Finds the pages behind some files and folders, with their layouts, and gives each page a name.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ocrtrain_data::Finding;
use ocrtrain_data::scans::{PageImages, image_stem, is_image};
use ocrtrain_data::state::{DRAFT_SUFFIX, PageRecord, RECORD_SUFFIX};
use ocrtrain_files::walk::{self, Visit};
use ocrtrain_files::{Origin, Problem};
use ocrtrain_job::{About, Result, fail};
use ocrtrain_layout::PageLayout;

use crate::page::{Document, Page};
use crate::pdf;

const LAYOUT_TYPES: [&str; 4] = ["xml", "hocr", "html", "htm"];
/// Transkribus and others export the XML into one of these folders beside the images.
const LAYOUT_FOLDERS: [&str; 3] = ["page", "alto", "hocr"];
/// Scans come in these formats too, which cannot be decoded.
const FOREIGN_TYPES: [&str; 9] = ["avif", "djv", "djvu", "dng", "heic", "heif", "jpx", "jxl", "psd"];

/// What some inputs hold.
#[derive(Default)]
pub(crate) struct Found {
    pub pages: Vec<Page>,
    /// The files that stand for pages which cannot be read.
    pub failed: Vec<Finding>,
    /// The files that may or may not have been meant as pages.
    pub passed_over: Vec<Finding>,
}

/// A scan, with its PAGE, ALTO or hOCR file.
struct Files {
    scan: PathBuf,
    layout: Option<PathBuf>,
}

/// Lists the pages in the order of the inputs. A page that is named twice, or by its image and its XML, counts once.
pub(crate) fn pages(inputs: &[PathBuf]) -> Result<Found> {
    let is_page = |path: &Path| is_scan(path) || is_layout(path) || is_foreign(path);
    let mut files = Vec::new();
    for input in inputs {
        if input.metadata().about(input.display())?.is_dir() {
            files.extend(files_within(input, is_page)?);
        } else if is_page(input) {
            files.push(input.clone());
        } else {
            fail!("{}: it is not a page; give an image, a PDF, or PAGE, ALTO or hOCR", input.display());
        }
    }
    let mut found = Found::default();
    for file in files.extract_if(.., |file| is_foreign(file)) {
        let problem = Problem::new("its format cannot be read; convert it to PNG, TIFF or PDF");
        found.failed.push(Finding { origin: Origin::file(&file), problem });
    }
    let (layouts, scans) = files.into_iter().partition(|path| is_layout(path));
    let documents = pair(scans, layouts, &mut found)?;
    if documents.is_empty() {
        match found.failed.iter().chain(&found.passed_over).next() {
            Some(first) => fail!("{first}"),
            None => fail!("no pages found; expected images, PDFs, or PAGE, ALTO or hOCR files"),
        }
    }

    for (name, Files { scan, layout }) in names(&documents)?.into_iter().zip(documents) {
        let document = Arc::new(Document::open(scan, layout)?);
        for index in 0..document.pages {
            let name = if document.pages > 1 { format!("{name}_{:04}", index + 1) } else { name.clone() };
            found.pages.push(Page { document: document.clone(), index, name });
        }
    }
    let mut files_by_name = HashMap::new();
    for page in &found.pages {
        if let Some(other) = files_by_name.insert(page.name.to_lowercase(), page.file()) {
            fail!("{page} and {} would both be called {}; rename one", other.display(), page.name);
        }
    }
    Ok(found)
}

/// The wanted files in a folder and below it, in the order of their names. Hidden files are left out, and so are the
/// files of lines that were cut from pages.
pub(crate) fn files_within(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let mut all = Vec::new();
    for (path, visit) in walk::folders(folder) {
        match visit {
            Visit::First => {
                for entry in path.read_dir().about(path.display())? {
                    all.push(entry.about(path.display())?.path());
                }
            }
            Visit::Again => {}
            Visit::Failed(problem) => fail!("{}: {problem}", path.display()),
        }
    }
    all.sort_by_cached_key(|path| path.iter().map(in_natural_order).collect::<Vec<_>>());

    let mut files = Vec::new();
    let mut cut_lines = HashSet::new();
    for path in all {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with('.') {
            continue;
        }
        if let Some(line) = name.strip_suffix(DRAFT_SUFFIX) {
            cut_lines.insert(path.with_file_name(line));
        } else if name.ends_with(RECORD_SUFFIX) {
            cut_lines.extend(PageRecord::open(&path)?.lines.iter().map(|line| path.with_file_name(&line.name)));
        } else if is_wanted(&path) && path.is_file() {
            files.push(path);
        }
    }
    let line_of = |file: &Path| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        Some(file.with_file_name(image_stem(&name).or(name.strip_suffix(".gt.txt")).or(name.strip_suffix(".txt"))?))
    };
    files.retain(|file| line_of(file).is_none_or(|line| !cut_lines.contains(&line)));
    Ok(files)
}

/// A key by which `page2` comes before `page10`.
fn in_natural_order(name: &OsStr) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.as_encoded_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            key.extend(std::iter::repeat_n(b'0', 20usize.saturating_sub(run.len())));
        }
        key.extend(run.to_ascii_lowercase());
    }
    key
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn is_scan(path: &Path) -> bool {
    is_image(path) || pdf::is_pdf(path)
}

fn is_foreign(path: &Path) -> bool {
    FOREIGN_TYPES.iter().any(|extension| has_extension(path, extension))
}

pub(crate) fn is_layout(path: &Path) -> bool {
    LAYOUT_TYPES.iter().any(|extension| has_extension(path, extension))
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Pairs scans with layouts. A layout belongs to the scan of its own name beside it, or else to the image that it
/// names, or else to the only scan of its name.
fn pair(scans: Vec<PathBuf>, layouts: Vec<PathBuf>, found: &mut Found) -> Result<Vec<Files>> {
    let mut documents = Documents::default();
    let mut by_stem = HashMap::<String, Vec<usize>>::new();
    for file in scans {
        by_stem.entry(stem(&file).to_lowercase()).or_default().push(documents.position_of(file)?);
    }

    let page_images = PageImages::default();
    let mut unplaced = Vec::new();
    for path in layouts {
        let namesakes = by_stem.get(&stem(&path).to_lowercase()).map_or(&[][..], Vec::as_slice);
        let is_beside = |&&position: &&usize| documents.list[position].scan.parent() == path.parent();
        let position = match namesakes.iter().find(is_beside) {
            Some(&position) => position,
            None => match PageLayout::open(&path).map(|pages| pages.first().map(|page| page_images.of(&path, page))) {
                Ok(Some(Ok(image))) => documents.position_of(image)?,
                Ok(None) => continue,
                Ok(Some(Err(error))) => {
                    unplaced.push((path, namesakes, error, true));
                    continue;
                }
                Err(error) => {
                    unplaced.push((path, namesakes, error, false));
                    continue;
                }
            },
        };
        documents.list[position].layout.get_or_insert(path);
    }
    for (path, namesakes, error, is_a_page) in unplaced {
        match *namesakes {
            [only] if documents.list[only].layout.is_none() => documents.list[only].layout = Some(path),
            _ if is_a_page => found.failed.push(error.into()),
            _ => found.passed_over.push(error.into()),
        }
    }

    let mut documents = documents.list;
    for document in documents.iter_mut().filter(|document| document.layout.is_none()) {
        document.layout = layout_beside(&document.scan);
    }
    Ok(documents)
}

/// A list in which no file occurs twice.
#[derive(Default)]
struct Documents {
    list: Vec<Files>,
    positions: HashMap<PathBuf, usize>,
}

impl Documents {
    /// Adds the file if it is new.
    fn position_of(&mut self, scan: PathBuf) -> Result<usize> {
        let position = *self.positions.entry(scan.canonicalize().about(scan.display())?).or_insert(self.list.len());
        if position == self.list.len() {
            self.list.push(Files { scan, layout: None });
        }
        Ok(position)
    }
}

fn layout_beside(scan: &Path) -> Option<PathBuf> {
    let folders = [""].into_iter().chain(LAYOUT_FOLDERS).map(|folder| scan.with_file_name(folder));
    folders.into_iter().find_map(|folder| file_named(&folder, &stem(scan), &LAYOUT_TYPES))
}

/// The first file in a folder that has this stem and one of these extensions, in lower or in upper case.
pub(crate) fn file_named(folder: &Path, stem: &str, extensions: &[&str]) -> Option<PathBuf> {
    let spellings = extensions.iter().flat_map(|extension| [extension.to_lowercase(), extension.to_uppercase()]);
    spellings.map(|extension| folder.join(format!("{stem}.{extension}"))).find(|path| path.is_file())
}

/// A document is called by its stem. Where several have the same, the name of the folder is put before it.
fn names(documents: &[Files]) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let stems = documents.iter().map(|document| stem(&document.scan).to_lowercase());
    let shared: HashSet<String> = stems.filter(|stem| !seen.insert(stem.clone())).collect();
    let name = |Files { scan, .. }: &Files| {
        let name = stem(scan);
        if shared.contains(&name.to_lowercase()) { with_folder(scan, &name) } else { Ok(name) }
    };
    documents.iter().map(name).collect()
}

/// Puts the name of a file's folder before `name`.
pub(crate) fn with_folder(file: &Path, name: &str) -> Result<String> {
    let path = std::path::absolute(file)?;
    Ok(format!("{}_{name}", path.parent().and_then(Path::file_name).unwrap_or_default().display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_are_ordered_by_value() {
        let mut names = ["p10.png", "P2.png", "p1b.png", "p1.png"];
        names.sort_by_key(|name| in_natural_order(OsStr::new(name)));
        assert_eq!(names, ["p1.png", "p1b.png", "P2.png", "p10.png"]);
    }
}
