//! What a file's name says: its role in the ground truth, and which other files it belongs with.

use std::cmp::Ordering;
use std::fs;
use std::path::{Path, PathBuf};

use ocrtrain_files::{Error, InFile, without_suffix};
use ocrtrain_image::IMAGE_TYPES;
use rayon::prelude::*;

use crate::state::{DRAFT_SUFFIX, TRUTH_SUFFIX};

const TRANSCRIPTION_TYPES: [(&str, Role); 5] = [
    (TRUTH_SUFFIX, Role::Text),
    (".box", Role::Boxes),
    (".lstmf", Role::Lstmf),
    (".xml", Role::Layout),
    (".txt", Role::PlainText),
];
/// OCRopus puts these before the type, for a binarised, a normalised and a raw image. As in tesstrain, an image with
/// none of them is preferred.
const IMAGE_VERSIONS: [&str; 3] = [".bin", ".nrm", ".raw"];

/// The kinds of file, in the order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Text,
    Boxes,
    Lstmf,
    /// The number is the index of its type in [`IMAGE_TYPES`].
    Image(u8),
    Layout,
    /// A `NAME.txt`, which is a transcription only if its image has no other.
    PlainText,
}

/// A file whose name says that it is a part of some ground truth.
#[derive(Clone)]
pub(super) struct File {
    pub path: PathBuf,
    pub role: Role,
    /// The name without its type and version.
    pub stem: Box<str>,
    /// Whether the name has one of the [`IMAGE_VERSIONS`].
    pub is_version: bool,
}

impl File {
    pub fn recognize(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        if without_suffix(&name, DRAFT_SUFFIX).is_some() {
            return None;
        }
        let image_types = IMAGE_TYPES.into_iter().zip((0..).map(Role::Image));
        for (suffix, role) in TRANSCRIPTION_TYPES.into_iter().chain(image_types) {
            let Some(stem) = without_suffix(&name, suffix) else { continue };
            let without_version = IMAGE_VERSIONS.iter().find_map(|version| without_suffix(stem, version));
            return Some(Self {
                path: path.to_owned(),
                role,
                stem: without_version.unwrap_or(stem).into(),
                is_version: without_version.is_some(),
            });
        }
        None
    }

    pub fn is_image(&self) -> bool {
        matches!(self.role, Role::Image(_))
    }

    /// Compares stems without regard to letter case. Files with equal stems stand for the same line or page.
    pub fn compare_stems(&self, other: &Self) -> Ordering {
        // This case needs no allocation, which matters when a million files are sorted.
        if self.stem.is_ascii() && other.stem.is_ascii() {
            let ours = self.stem.bytes().map(|byte| byte.to_ascii_lowercase());
            let theirs = other.stem.bytes().map(|byte| byte.to_ascii_lowercase());
            return ours.cmp(theirs);
        }
        self.stem.to_lowercase().cmp(&other.stem.to_lowercase())
    }

    /// Of two files with the same stem, the lesser is preferred.
    fn compare_preference(&self, other: &Self) -> Ordering {
        self.role.cmp(&other.role).then(self.is_version.cmp(&other.is_version)).then_with(|| self.path.cmp(&other.path))
    }
}

/// Returns an image's name without its type and version, or `None` if the name is not an image's.
pub fn image_stem(name: &str) -> Option<&str> {
    let stem = IMAGE_TYPES.iter().find_map(|suffix| without_suffix(name, suffix))?;
    Some(IMAGE_VERSIONS.iter().find_map(|version| without_suffix(stem, version)).unwrap_or(stem))
}

/// The name of a file of ground truth without its type and version.
pub(super) fn stem_of(path: &Path) -> Box<str> {
    File::recognize(path).map(|file| file.stem).unwrap_or_default()
}

pub(super) fn is_records(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("arrow"))
}

/// Whether a file can be nothing but a manifest or a list.
pub(super) fn has_manifest_type(path: &Path) -> bool {
    let types = ["csv", "tsv", "json", "jsonl", "ndjson"];
    path.extension().is_some_and(|extension| types.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

pub(super) struct FolderFiles {
    /// Files with the same stem lie together, with the preferred one first.
    pub files: Vec<File>,
    /// The files that have a manifest's type.
    pub tables: Vec<PathBuf>,
}

/// Lists the ground truth in a folder.
pub(super) fn list_folder(folder: &Path) -> Result<FolderFiles, Error> {
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let mut files = Vec::new();
    let mut tables = Vec::new();
    for entry in fs::read_dir(listed).in_file(listed)? {
        let entry = entry.in_file(listed)?;
        let path = folder.join(entry.file_name());
        let Some(file) = File::recognize(&path) else {
            tables.extend(Some(path).filter(|path| has_manifest_type(path)));
            continue;
        };
        // macOS leaves a `._NAME` of metadata beside each file that it copies.
        if file.stem.starts_with("._") {
            continue;
        }
        // The first test needs no system call, and the second follows links.
        if entry.file_type().is_ok_and(|kind| kind.is_file()) || file.path.is_file() {
            files.push(file);
        }
    }
    files.par_sort_unstable_by(|a, b| a.compare_stems(b).then_with(|| a.compare_preference(b)));
    Ok(FolderFiles { files, tables })
}
