//! A text file that lists inputs, with one path on each row.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Error, Problem};

use super::names::{File, Role};

fn rows(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(|row| row.trim().trim_matches('"')).filter(|row| !row.is_empty())
}

/// Whether the first row is a path and nothing else, so that the file is not a manifest.
pub(super) fn begins_with_a_path(list: &Path, text: &str) -> bool {
    rows(text).next().is_some_and(|row| resolve(row, list).exists())
}

/// Returns the paths in `text`, which is the content of `list`.
///
/// Any file of an unknown kind is tried as a list. So if no row looks like an input, the error says which kinds of file
/// can be read.
pub(super) fn paths(list: &Path, text: &str) -> Result<Vec<PathBuf>, Error> {
    let paths: Vec<PathBuf> = rows(text).map(|row| resolve(row, list)).collect();
    let has_known_name = |path: &Path| File::recognize(path).is_some_and(|file| file.role != Role::PlainText);
    let looks_like_input = |path: &PathBuf| path.is_dir() || path.is_file() || has_known_name(path);
    if paths.iter().any(looks_like_input) { Ok(paths) } else { Err(unknown_kind(list)) }
}

/// A row is relative to the list's folder, or else to the working folder.
fn resolve(row: &str, list: &Path) -> PathBuf {
    // A list that was written on Windows has backslashes.
    let with_slashes = row.replace('\\', "/");
    let candidates = [list.with_file_name(row), row.into(), list.with_file_name(&with_slashes), with_slashes.into()];
    candidates.into_iter().find(|path| path.exists()).unwrap_or(row.into())
}

pub(super) fn unknown_kind(path: &Path) -> Error {
    let is_hocr = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hocr"));
    let description = if is_hocr {
        "hOCR is not ground truth; `ocrtrain draft` cuts its lines for you to correct"
    } else {
        "it is not a folder, an image, a .gt.txt, .box, .lstmf or .xml file, extracted records, a UTF-8 list of \
         these, or a CSV, tab-separated or JSON Lines manifest with an image and a text in each row"
    };
    Error::new(path, Problem::new(description))
}
