//! What a file's name says: its role in the ground truth, and which other files it belongs with.

use std::cmp::Ordering;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::error::{Error, InFile};
use crate::image_file::IMAGE_TYPES;

/// The end of the name of a file with a model's reading of a line. Such a file is never read as ground truth.
pub const DRAFT_SUFFIX: &str = ".pred.txt";
/// The end of the name of a file whose presence keeps a line from being used.
pub const UNUSABLE_SUFFIX: &str = ".unusable";

const TRANSCRIPTION_TYPES: [(&str, Role); 6] = [
    (UNUSABLE_SUFFIX, Role::Unusable),
    (".gt.txt", Role::Text),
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
    Unusable,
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
    pub fn recognise(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        if strip_suffix_in_any_case(&name, DRAFT_SUFFIX).is_some() {
            return None;
        }
        let image_types = IMAGE_TYPES.into_iter().zip((0..).map(Role::Image));
        for (suffix, role) in TRANSCRIPTION_TYPES.into_iter().chain(image_types) {
            let Some(stem) = strip_suffix_in_any_case(&name, suffix) else { continue };
            let without_version = IMAGE_VERSIONS.iter().find_map(|version| strip_suffix_in_any_case(stem, version));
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
    let stem = IMAGE_TYPES.iter().find_map(|suffix| strip_suffix_in_any_case(name, suffix))?;
    Some(IMAGE_VERSIONS.iter().find_map(|version| strip_suffix_in_any_case(stem, version)).unwrap_or(stem))
}

fn strip_suffix_in_any_case<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let stem_length = name.len().checked_sub(suffix.len())?;
    let (stem, end) = name.split_at_checked(stem_length)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

pub(super) fn is_records(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("arrow"))
}

/// Lists the ground truth in a folder. Files with the same stem lie together, with the preferred one first.
pub(super) fn list_folder(folder: &Path) -> Result<Vec<File>, Error> {
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    let mut files = Vec::new();
    for entry in fs::read_dir(listed).in_file(listed)? {
        let entry = entry.in_file(listed)?;
        let Some(file) = File::recognise(&folder.join(entry.file_name())) else { continue };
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
    Ok(files)
}
