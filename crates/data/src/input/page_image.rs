//! Finds the image that a PAGE or ALTO file describes.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::names::{File, Role};
use crate::{Kind, Problem};

/// Lists each folder once, however many pages lie in it.
#[derive(Default)]
pub(super) struct PageImages {
    listings: Cache<Listing>,
    /// For each folder, the images of those of its subfolders that hold no pages of their own.
    image_folders: Cache<Images>,
}

type Cache<T> = Mutex<HashMap<PathBuf, Arc<T>>>;

#[derive(Default)]
struct Listing {
    images: Images,
    folders: Vec<PathBuf>,
    has_xml: bool,
}

/// Images by their stems in lower case.
#[derive(Default)]
struct Images(HashMap<String, Vec<PathBuf>>);

/// What the image may be called, in lower case.
struct Wanted {
    name: String,
    /// That of the name, and that of the XML.
    stems: Vec<String>,
}

fn lowercase(name: Option<&OsStr>) -> String {
    name.unwrap_or_default().to_string_lossy().to_lowercase()
}

fn image_stem(path: &Path) -> Option<String> {
    File::recognise(path).filter(|file| matches!(file.role, Role::Image(_))).map(|file| file.stem.to_lowercase())
}

fn cached<T>(cache: &Cache<T>, folder: &Path, make: impl FnOnce() -> T) -> Arc<T> {
    let mut known = cache.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(folder.canonicalize().unwrap_or_else(|_| folder.into())).or_insert_with(|| Arc::new(make())).clone()
}

impl Wanted {
    /// The images that match best: by the whole name, or else by a stem.
    fn among<'a>(&self, places: &[&'a Images]) -> Vec<&'a PathBuf> {
        let with_stem = |stem: &String| -> Vec<&PathBuf> {
            places.iter().filter_map(|images| images.0.get(stem)).flatten().collect()
        };
        let mut by_name = self.stems.first().map(with_stem).unwrap_or_default();
        by_name.retain(|path| lowercase(path.file_name()) == self.name);
        let by_stems = self.stems.iter().map(with_stem);
        std::iter::once(by_name).chain(by_stems).find(|found| !found.is_empty()).unwrap_or_default()
    }
}

impl PageImages {
    /// Exports put the XML beside the image or in a folder beside it, and give its name relative to either, with a path
    /// from another machine, in another letter case, or not at all.
    pub fn find(&self, xml: &Path, named: &str) -> Result<PathBuf, Problem> {
        let beside = xml.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let folders = [beside.to_owned(), beside.join("..")];
        let named = named.trim().replace('\\', "/");
        let file_name = named.rsplit('/').next().unwrap_or_default();
        let mut exact = [&named, file_name].into_iter().flat_map(|name| folders.iter().map(move |it| it.join(name)));
        if let Some(path) = exact.find(|path| path.is_file()) {
            return Ok(path);
        }

        let stems = image_stem(Path::new(file_name)).into_iter().chain([lowercase(xml.file_stem())]).collect();
        let wanted = Wanted { name: file_name.to_lowercase(), stems };
        let named_folders = folders.iter().filter_map(|folder| Some(folder.join(Path::new(&named).parent()?)));
        let near: Vec<_> = named_folders.chain(folders.clone()).map(|folder| self.listing(&folder)).collect();
        if let Some(path) = wanted.among(&near.iter().map(|listing| &listing.images).collect::<Vec<_>>()).first() {
            return Ok(path.to_path_buf());
        }

        let further = folders.map(|folder| self.in_subfolders(&folder));
        match wanted.among(&[&further[0], &further[1]])[..] {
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
        cached(&self.listings, folder, || {
            let mut paths: Vec<PathBuf> =
                folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
            paths.sort();
            let mut listing = Listing::default();
            for path in paths {
                match File::recognise(&path) {
                    Some(File { role: Role::Image(_), stem, .. }) => {
                        listing.images.0.entry(stem.to_lowercase()).or_default().push(path);
                    }
                    Some(file) => listing.has_xml |= file.role == Role::Layout,
                    None if path.is_dir() && !lowercase(path.file_name()).starts_with('.') => {
                        listing.folders.push(path)
                    }
                    None => {}
                }
            }
            listing
        })
    }

    /// A folder with XML in it or just below it is another book, whose pages may well have the same names.
    fn in_subfolders(&self, folder: &Path) -> Arc<Images> {
        cached(&self.image_folders, folder, || {
            let mut all = Images::default();
            for subfolder in &self.listing(folder).folders {
                let listing = self.listing(subfolder);
                if listing.has_xml || listing.folders.iter().any(|inner| self.listing(inner).has_xml) {
                    continue;
                }
                for (stem, paths) in &listing.images.0 {
                    all.0.entry(stem.clone()).or_default().extend_from_slice(paths);
                }
            }
            all
        })
    }
}
