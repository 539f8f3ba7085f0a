//! A text file that lists inputs, with one path on each row.

use std::path::{Path, PathBuf};

use super::names::File;
use crate::error::Error;
use crate::files::read_text;
use crate::problem::Problem;

/// Reads the paths of a list.
///
/// Any file of an unknown kind is tried as a list. So if no row looks like an input, the error says which kinds of file
/// can be read.
pub(super) fn read_paths(list: &Path) -> Result<Vec<PathBuf>, Error> {
    let text = read_text(list).map_err(|_| unknown_kind(list))?;
    let rows = text.lines().map(|row| row.trim().trim_matches('"')).filter(|row| !row.is_empty());
    let paths: Vec<PathBuf> = rows.map(|row| resolve(row, list)).collect();
    let looks_like_input = |path: &PathBuf| path.is_dir() || path.is_file() || File::recognise(path).is_some();
    if paths.iter().any(looks_like_input) { Ok(paths) } else { Err(unknown_kind(list)) }
}

/// A row is relative to the list's folder, or else to the working folder.
fn resolve(row: &str, list: &Path) -> PathBuf {
    // A list that was written on Windows has backslashes.
    let with_slashes = row.replace('\\', "/");
    let candidates = [list.with_file_name(row), row.into(), list.with_file_name(&with_slashes), with_slashes.into()];
    candidates.into_iter().find(|path| path.exists()).unwrap_or(row.into())
}

fn unknown_kind(path: &Path) -> Error {
    let is_hocr = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("hocr"));
    let description = if is_hocr {
        "hOCR is not read; convert it to PAGE or ALTO"
    } else {
        "it is not a folder, an image, a .gt.txt, .box, .lstmf or .xml file, extracted records, \
         or a UTF-8 list of these"
    };
    Error::new(path, Problem::new(description))
}
