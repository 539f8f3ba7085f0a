//! What a file's name says: its part in the ground truth, and which other files it belongs with.

use std::cmp::Ordering;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::Error;

/// Where two images share a name, the earlier kind is used.
const IMAGE_TYPES: [&str; 11] =
    [".png", ".tif", ".tiff", ".jpg", ".jpeg", ".pnm", ".pgm", ".pbm", ".ppm", ".bmp", ".webp"];
/// Marks that OCRopus puts before the type: binarised, normalised and raw. As in tesstrain, no mark comes first.
const IMAGE_VERSIONS: [&str; 3] = [".bin", ".nrm", ".raw"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Text,
    Boxes,
    Lstmf,
    /// With its rank among the types.
    Image(u8),
    Layout,
}

#[derive(Clone)]
pub(super) struct File {
    pub path: PathBuf,
    pub role: Role,
    pub stem: Box<str>,
    /// Whether it has one of the [`IMAGE_VERSIONS`].
    pub is_version: bool,
}

fn strip_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

pub(super) fn is_records(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("arrow"))
}

impl File {
    pub fn recognise(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let others = [(".gt.txt", Role::Text), (".box", Role::Boxes), (".lstmf", Role::Lstmf), (".xml", Role::Layout)];
        let mut kinds = others.into_iter().chain(IMAGE_TYPES.into_iter().zip((0..).map(Role::Image)));
        let (stem, role) = kinds.find_map(|(suffix, role)| Some((strip_suffix(&name, suffix)?, role)))?;
        let plain = IMAGE_VERSIONS.iter().find_map(|version| strip_suffix(stem, version));
        Some(Self { path: path.to_owned(), role, stem: plain.unwrap_or(stem).into(), is_version: plain.is_some() })
    }

    /// Orders stems without regard to letter case. Files for which it is equal stand for the same line or page.
    pub fn compare(&self, other: &Self) -> Ordering {
        if self.stem.is_ascii() && other.stem.is_ascii() {
            let [ours, theirs] = [self, other].map(|file| file.stem.bytes().map(|byte| byte.to_ascii_lowercase()));
            return ours.cmp(theirs);
        }
        self.stem.to_lowercase().cmp(&other.stem.to_lowercase())
    }

    fn rank(&self) -> (Role, bool, &Path) {
        (self.role, self.is_version, &self.path)
    }
}

/// The files of a folder. Those that stand for the same line or page lie together, best first.
pub(super) fn listing(folder: &Path) -> Result<Vec<File>, Error> {
    let mut files = Vec::new();
    let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
    for entry in fs::read_dir(listed).map_err(|cause| Error::new(listed, cause))? {
        let entry = entry.map_err(|cause| Error::new(listed, cause))?;
        let is_file = |file: &File| entry.file_type().is_ok_and(|kind| kind.is_file()) || file.path.is_file();
        // macOS leaves a `._NAME` of metadata beside each file that it copies.
        let file = File::recognise(&folder.join(entry.file_name()));
        files.extend(file.filter(|file| !file.stem.starts_with("._") && is_file(file)));
    }
    files.par_sort_unstable_by(|a, b| a.compare(b).then_with(|| a.rank().cmp(&b.rank())));
    Ok(files)
}
