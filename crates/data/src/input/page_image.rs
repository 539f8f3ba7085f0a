//! Finds the image that a PAGE or ALTO file describes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ocrtrain_files::{Error, InFile, Kind, Problem, canonical};
use ocrtrain_layout::PageLayout;

use super::names::{File, Role};

/// Two parallel trees may have this many folders between their roots and their files.
const MAX_TREE_DEPTH: usize = 3;
const FORMAT_FOLDERS: [&str; 5] = ["page", "alto", "hocr", "xml", "gt"];

/// Searches for page images. It lists each folder only once, however many pages lie in it.
#[derive(Default)]
pub struct PageImages {
    listings: FolderCache<Listing>,
    subfolder_images: FolderCache<ImagesByStem>,
    parallel_images: FolderCache<ImagesByStem>,
}

impl PageImages {
    /// Finds the image of a layout that was read from the file `xml`.
    pub fn of(&self, xml: &Path, layout: &PageLayout) -> Result<PathBuf, Error> {
        self.find(xml, &layout.image_name).in_file(xml)
    }

    /// Finds the image to which `xml` gives the name `named`.
    ///
    /// Exports put the XML beside the image or in a folder beside it. The name can be relative to either place, can
    /// have a path from another machine or another letter case, or can be missing.
    fn find(&self, xml: &Path, named: &str) -> Result<PathBuf, Problem> {
        let xml_folder = xml.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let folders = [xml_folder.to_owned(), xml_folder.join("..")];
        let named = named.trim().replace('\\', "/");
        let file_name = named.rsplit('/').next().unwrap_or_default();

        // First, try the name exactly as it is written, with and without its path.
        for name in [&named, file_name] {
            for folder in &folders {
                let path = folder.join(name);
                if path.is_file() {
                    return Ok(path);
                }
            }
        }

        // Then look for a similar name in the same places.
        let query = Query::new(file_name, xml);
        let mut near_folders = Vec::new();
        if let Some(named_folder) = Path::new(&named).parent() {
            near_folders.extend(folders.iter().map(|folder| folder.join(named_folder)));
        }
        near_folders.extend_from_slice(&folders);
        let listings: Vec<Arc<Listing>> = near_folders.iter().map(|folder| self.listing(folder)).collect();
        let near_images: Vec<&ImagesByStem> = listings.iter().map(|listing| &listing.images).collect();
        if let Some(&path) = query.best_matches(&near_images).first() {
            return Ok(path.clone());
        }

        // Last, look in their subfolders and in parallel trees, where a match counts only if no other folder has one.
        let below_xml = self.images_in_subfolders(&folders[0]);
        let below_parent = self.images_in_subfolders(&folders[1]);
        let parallel;
        let mut matches = query.best_matches(&[&below_xml, &below_parent]);
        if matches.is_empty() {
            parallel = self.images_in_parallel_trees(xml_folder);
            matches = query.best_matches(&[&parallel]);
        }
        match matches[..] {
            [] => Err(Kind::NoPartner.problem(
                format!("its page image {named:?} was not found"),
                "put it beside the XML, in the folder above, or in a folder of images within either",
            )),
            [first, .., last] if first.parent() != last.parent() => Err(Kind::NoPartner.problem(
                format!("its page image could be {} or {}", first.display(), last.display()),
                "put the right one beside the XML, or give its folder in the XML",
            )),
            [first, ..] => Ok(first.clone()),
        }
    }

    fn listing(&self, folder: &Path) -> Arc<Listing> {
        self.listings.get_or_insert_with(folder, || Listing::read(folder))
    }

    /// Returns the images in the subfolders of `folder`.
    ///
    /// A subfolder with XML in it or just below it is left out. It is another book, whose pages may well have the same
    /// names.
    fn images_in_subfolders(&self, folder: &Path) -> Arc<ImagesByStem> {
        self.subfolder_images.get_or_insert_with(folder, || {
            let mut images = ImagesByStem::new();
            for subfolder in &self.listing(folder).subfolders {
                let listing = self.listing(subfolder);
                if listing.has_xml || listing.subfolders.iter().any(|inner| self.listing(inner).has_xml) {
                    continue;
                }
                for (stem, paths) in &listing.images {
                    images.entry(stem.clone()).or_default().extend_from_slice(paths);
                }
            }
            images
        })
    }

    /// Returns the images in the folders whose path differs from that of `folder` in one name, as `img/book` does from
    /// `page/book`. A folder with XML of its own is left out here too.
    fn images_in_parallel_trees(&self, folder: &Path) -> Arc<ImagesByStem> {
        self.parallel_images.get_or_insert_with(folder, || {
            let folder = canonical(folder);
            let mut images = ImagesByStem::new();
            for fork in folder.ancestors().skip(1).take(MAX_TREE_DEPTH) {
                let (Some(root), Ok(below)) = (fork.parent(), folder.strip_prefix(fork)) else { break };
                // In `book/page` beside `other book/page`, the name that differs is that of the book.
                if below.iter().any(|name| FORMAT_FOLDERS.contains(&lowercase(Some(name)).as_str())) {
                    break;
                }
                for tree in &self.listing(root).subfolders {
                    let listing = self.listing(&tree.join(below));
                    for (stem, paths) in listing.images.iter().filter(|_| !listing.has_xml) {
                        images.entry(stem.clone()).or_default().extend_from_slice(paths);
                    }
                }
            }
            images
        })
    }
}

/// The stems are in lower case.
type ImagesByStem = HashMap<String, Vec<PathBuf>>;

#[derive(Default)]
struct Listing {
    images: ImagesByStem,
    /// The subfolders that are not hidden.
    subfolders: Vec<PathBuf>,
    has_xml: bool,
}

impl Listing {
    /// A folder that cannot be read counts as empty.
    fn read(folder: &Path) -> Self {
        let mut listing = Self::default();
        let Ok(entries) = folder.read_dir() else { return listing };
        let mut paths: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            match File::recognize(&path) {
                Some(file) if file.is_image() => listing.images.entry(file.stem.to_lowercase()).or_default().push(path),
                Some(file) => listing.has_xml |= file.role == Role::Layout,
                None if path.is_dir() && !lowercase(path.file_name()).starts_with('.') => listing.subfolders.push(path),
                None => {}
            }
        }
        listing
    }
}

/// What the image may be called, in lower case.
struct Query {
    file_name: String,
    /// The stem of that name if it is an image's name, and then the stem of the XML file.
    stems: Vec<String>,
}

impl Query {
    fn new(file_name: &str, xml: &Path) -> Self {
        let mut stems = Vec::new();
        if let Some(file) = File::recognize(Path::new(file_name))
            && file.is_image()
        {
            stems.push(file.stem.to_lowercase());
        }
        stems.push(lowercase(xml.file_stem()));
        Self { file_name: file_name.to_lowercase(), stems }
    }

    /// Returns the images that have the whole name or, if there are none, those with the first stem that any has.
    fn best_matches<'a>(&self, places: &[&'a ImagesByStem]) -> Vec<&'a PathBuf> {
        let with_stem = |stem: &String| -> Vec<&'a PathBuf> {
            places.iter().filter_map(|images| images.get(stem)).flatten().collect()
        };
        let mut with_name = with_stem(&self.stems[0]);
        with_name.retain(|path| lowercase(path.file_name()) == self.file_name);
        if !with_name.is_empty() {
            return with_name;
        }
        self.stems.iter().map(with_stem).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

/// Remembers a value for each folder, by whichever path the folder is reached.
#[derive(Default)]
struct FolderCache<T>(Mutex<HashMap<PathBuf, Arc<T>>>);

impl<T> FolderCache<T> {
    fn get_or_insert_with(&self, folder: &Path, make: impl FnOnce() -> T) -> Arc<T> {
        let mut values = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        values.entry(canonical(folder)).or_insert_with(|| Arc::new(make())).clone()
    }
}

fn lowercase(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().to_lowercase()
}
