//! Finds the image that a PAGE or ALTO file describes.

use std::path::{Path, PathBuf};

use super::discover::image_stem;
use crate::{Kind, Problem};

/// Exports put the XML beside the image or in a folder beside it, and give its name relative to either, with a path
/// from another machine, in another letter case, or not at all.
pub(super) fn find(xml: &Path, named: &str) -> Result<PathBuf, Problem> {
    let beside = xml.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let (named, folders) = (named.trim().replace('\\', "/"), [beside.to_owned(), beside.join("..")]);
    let file_name = named.rsplit('/').next().unwrap_or_default();
    let exact =
        [named.as_str(), file_name].into_iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    if let Some(path) = exact.into_iter().find(|path| path.is_file()) {
        return Ok(path);
    }

    let named_folders = folders.iter().filter_map(|folder| Some(folder.join(Path::new(&named).parent()?)));
    let mut files: Vec<PathBuf> = Vec::new();
    for folder in named_folders.chain(folders.iter().cloned()) {
        let start = files.len();
        files.extend(folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()));
        files[start..].sort();
    }
    let lowercase = |name: Option<&std::ffi::OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
    let stems = [image_stem(Path::new(file_name)), Some(lowercase(xml.file_stem()))];
    let by_stem =
        || stems.iter().flatten().find_map(|stem| files.iter().find(|file| image_stem(file).as_ref() == Some(stem)));
    let found = files.iter().find(|file| lowercase(file.file_name()) == file_name.to_lowercase()).or_else(by_stem);
    found.cloned().ok_or_else(|| {
        Kind::NoPartner
            .problem(format!("its page image {named:?} was not found"), "put it beside the XML, or in the folder above")
    })
}
