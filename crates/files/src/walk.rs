//! Finds the folders within a folder, each once, however many links lead to it.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use crate::problem::Problem;
use crate::read::canonical;

/// How a walk has met a folder.
pub enum Visit {
    /// The folder has not been seen before.
    First,
    /// The path leads to a folder that has been seen under another path.
    Again,
    /// It cannot be read.
    Failed(Problem),
}

/// Returns `root` and the folders below it that are not hidden, in the order of their paths.
///
/// Links are followed last, so that a folder goes by its own path where it has one.
pub fn folders(root: &Path) -> Vec<(PathBuf, Visit)> {
    let mut found = Vec::new();
    let mut seen = HashSet::new();
    let mut roots = BTreeSet::from([root.to_owned()]);
    while let Some(root) = roots.pop_first() {
        let mut walk = WalkDir::new(&root).into_iter().filter_entry(may_be_wanted_folder);
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    found.push((error.path().unwrap_or(&root).to_owned(), Visit::Failed(error.into())));
                    continue;
                }
            };
            if entry.depth() > 0 && entry.path_is_symlink() {
                match entry.path().metadata() {
                    Ok(target) if target.is_dir() => {
                        roots.insert(entry.into_path());
                    }
                    Ok(_) => {}
                    Err(cause) => {
                        let problem = Problem::new(format!("the link leads nowhere ({cause}); mend or remove it"));
                        found.push((entry.into_path(), Visit::Failed(problem)));
                    }
                }
            } else if seen.insert(canonical(entry.path())) {
                found.push((entry.into_path(), Visit::First));
            } else {
                found.push((entry.into_path(), Visit::Again));
                walk.skip_current_dir();
            }
        }
    }
    found.sort_by(|(a, _), (b, _)| a.cmp(b));
    found
}

/// Whether an entry is the root itself, or a folder or link that is not hidden.
fn may_be_wanted_folder(entry: &DirEntry) -> bool {
    let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
    let may_be_folder = entry.file_type().is_dir() || entry.path_is_symlink();
    entry.depth() == 0 || (may_be_folder && !is_hidden)
}
