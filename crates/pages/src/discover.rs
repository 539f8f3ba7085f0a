//! Finds the pages behind some files and folders, with their layouts, and gives each page a name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ocrtrain_data::PageLayout;
use ocrtrain_data::scans::{PageImages, is_image};
use ocrtrain_run::{About, Result, fail};
use walkdir::{DirEntry, WalkDir};

use crate::page::{LayoutFile, Page, count_pages};
use crate::{line_files, pdf};

const LAYOUT_TYPES: [&str; 3] = ["xml", "hocr", "html"];
/// Transkribus and others export the XML into one of these folders beside the images.
const LAYOUT_FOLDERS: [&str; 3] = ["page", "alto", "hocr"];

/// A file of one or more pages.
struct Document {
    file: PathBuf,
    layout: Option<PathBuf>,
}

/// Lists the pages in the order of the inputs. A page that is named twice, or by its image and its XML, counts once.
pub(crate) fn pages(inputs: &[PathBuf]) -> Result<Vec<Page>> {
    let mut files = Vec::new();
    for input in inputs {
        if input.metadata().about(input.display())?.is_dir() {
            files.extend(files_within(input, |path| is_scan(path) || is_layout(path))?);
        } else if is_scan(input) || is_layout(input) {
            files.push(input.clone());
        } else {
            fail!("{}: it is not a page; give an image, a PDF, or PAGE, ALTO or hOCR", input.display());
        }
    }
    let (layouts, scans) = files.into_iter().partition(|path| is_layout(path));
    let documents = documents(scans, layouts)?;
    if documents.is_empty() {
        fail!("no pages found; expected images, PDFs, or PAGE, ALTO or hOCR files");
    }

    let mut pages = Vec::new();
    for (name, Document { file, layout }) in names(&documents)?.into_iter().zip(documents) {
        let pages_in_file = count_pages(&file)?;
        let layout_file = layout.map(|path| Arc::new(LayoutFile::new(path)));
        for index in 0..pages_in_file {
            let name = if pages_in_file > 1 { format!("{name}_{:04}", index + 1) } else { name.clone() };
            pages.push(Page { file: file.clone(), index, pages_in_file, name, layout_file: layout_file.clone() });
        }
    }
    let mut files_by_name = HashMap::new();
    for page in &pages {
        if let Some(other) = files_by_name.insert(page.name.to_lowercase(), &page.file) {
            fail!("{page} and {} would both be called {}; rename one", other.display(), page.name);
        }
    }
    Ok(pages)
}

/// The wanted files in a folder and below it, in the order of their names. Hidden files are left out, and so are lines
/// that were cut from pages.
pub(crate) fn files_within(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let walk = WalkDir::new(folder).follow_links(true).sort_by_key(|entry| in_natural_order(entry.path()));
    let mut files = Vec::new();
    for entry in walk.into_iter().filter_entry(is_visible) {
        let entry = entry.map_err(std::io::Error::from).about(folder.display())?;
        if entry.file_type().is_file() && is_wanted(entry.path()) && !line_files::is_cut_line(entry.path()) {
            files.push(entry.into_path());
        }
    }
    Ok(files)
}

/// A key by which `page2` comes before `page10`.
fn in_natural_order(path: &Path) -> Vec<u8> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let mut key = Vec::new();
    for run in name.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit()) {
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

fn is_layout(path: &Path) -> bool {
    LAYOUT_TYPES.iter().any(|extension| has_extension(path, extension))
}

pub(crate) fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Pairs scans with layouts. A layout belongs to the only scan of its own name, or else to the image that it names.
fn documents(scans: Vec<PathBuf>, layouts: Vec<PathBuf>) -> Result<Vec<Document>> {
    let mut documents = Documents::default();
    let mut by_stem = HashMap::<String, Vec<usize>>::new();
    for file in scans {
        by_stem.entry(stem(&file).to_lowercase()).or_default().push(documents.position_of(file)?);
    }

    let page_images = PageImages::default();
    for path in layouts {
        let position = match by_stem.get(&stem(&path).to_lowercase()).map(Vec::as_slice) {
            Some(&[only]) => only,
            _ => match PageLayout::open(&path)?.first() {
                Some(layout) => documents.position_of(page_images.of(&path, layout)?)?,
                None => continue,
            },
        };
        documents.list[position].layout.get_or_insert(path);
    }

    let mut documents = documents.list;
    for document in documents.iter_mut().filter(|document| document.layout.is_none()) {
        document.layout = layout_beside(&document.file);
    }
    Ok(documents)
}

/// A list in which no file occurs twice.
#[derive(Default)]
struct Documents {
    list: Vec<Document>,
    positions: HashMap<PathBuf, usize>,
}

impl Documents {
    /// Adds the file if it is new.
    fn position_of(&mut self, file: PathBuf) -> Result<usize> {
        let position = *self.positions.entry(file.canonicalize().about(file.display())?).or_insert(self.list.len());
        if position == self.list.len() {
            self.list.push(Document { file, layout: None });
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
fn names(documents: &[Document]) -> Result<Vec<String>> {
    let mut seen = HashSet::new();
    let stems = documents.iter().map(|document| stem(&document.file).to_lowercase());
    let shared: HashSet<String> = stems.filter(|stem| !seen.insert(stem.clone())).collect();

    let mut names = Vec::new();
    for Document { file, .. } in documents {
        let mut name = stem(file);
        if shared.contains(&name.to_lowercase()) {
            let path = std::path::absolute(file)?;
            let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
            name = format!("{}_{name}", folder.to_string_lossy());
        }
        names.push(name);
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_are_ordered_by_value() {
        let mut names = ["p10.png", "P2.png", "p1b.png", "p1.png"];
        names.sort_by_key(|name| in_natural_order(Path::new(name)));
        assert_eq!(names, ["p1.png", "p1b.png", "P2.png", "p10.png"]);
    }
}
