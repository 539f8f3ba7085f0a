//! Finds the images that a manifest names.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ocrtrain_image::IMAGE_TYPES;
use ocrtrain_text::{Order, clean_line};

pub(super) fn is_image_name(field: &str) -> bool {
    let name = field.trim().trim_end_matches(']').trim_matches('"');
    let extension = name.rfind('.').map_or("", |dot| &name[dot..]);
    IMAGE_TYPES.iter().any(|known| extension.eq_ignore_ascii_case(known))
}

pub(crate) struct ImageFinder {
    /// The folder that the manifest's paths start from.
    base: PathBuf,
    /// The files of each folder in which a name was not found, under their [`loose`] names.
    listings: HashMap<PathBuf, HashMap<String, PathBuf>>,
}

impl ImageFinder {
    /// Takes the first likely folder that has any image of `sample`. All rows share it, so that a missing image is
    /// never replaced with one of the same name from somewhere else.
    pub fn new(manifest: &Path, sample: &[&str]) -> Self {
        let own = manifest.parent().unwrap_or(Path::new(""));
        for base in [own.to_owned(), own.join("images"), manifest.with_extension(""), PathBuf::new(), own.join("..")] {
            let mut finder = Self::within(base);
            if sample.iter().any(|name| finder.find(name).is_ok()) {
                return finder;
            }
        }
        Self::within(own.to_owned())
    }

    fn within(base: PathBuf) -> Self {
        Self { base, listings: HashMap::new() }
    }

    /// The error is the path at which the image was expected.
    pub fn find(&mut self, name: &str) -> Result<PathBuf, PathBuf> {
        let as_written = self.base.join(name);
        if as_written.is_file() {
            return Ok(as_written);
        }
        // A manifest from Windows has backslashes, and its names may differ from the files' in letter case.
        let path = self.base.join(name.replace('\\', "/"));
        if path.is_file() {
            return Ok(path);
        }
        let (Some(folder), Some(file_name)) = (path.parent(), path.file_name()) else { return Err(as_written) };
        let listing = self.listings.entry(folder.to_owned()).or_insert_with(|| list(folder));
        listing.get(&loose(file_name)).filter(|path| path.is_file()).cloned().ok_or(as_written)
    }
}

/// A name without regard to its letter case, or to how its accents are encoded.
fn loose(name: &OsStr) -> String {
    clean_line(&name.to_string_lossy(), Order::Logical).to_lowercase()
}

/// A loose name that fits several files leads to none.
fn list(folder: &Path) -> HashMap<String, PathBuf> {
    let mut listing = HashMap::new();
    for entry in folder.join(".").read_dir().into_iter().flatten().flatten() {
        let name = entry.file_name();
        listing.entry(loose(&name)).and_modify(PathBuf::clear).or_insert_with(|| folder.join(name));
    }
    listing
}
