//! Finds the sources behind some inputs: it walks folders, follows lists, and looks for the partners of named files.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use same_file::is_same_file;

use super::names::{File, Role, is_records, list_folder};
use super::refresh::is_newer;
use super::source::Source;
use super::walk::{self, Visit};
use super::{list, pairing};
use crate::error::{Error, InFile};
use crate::problem::{Kind, Problem};
use crate::records;

/// `extract` writes these beside its records, with the same lines.
const EXTRACTED_LSTMF: [&str; 3] = ["lines.lstmf", "train.lstmf", "eval.lstmf"];

pub(super) fn sources(inputs: &[PathBuf]) -> Result<Vec<Source>, Error> {
    let mut finder = Finder::default();
    for input in inputs {
        fs::metadata(input).in_file(input)?;
        if !finder.add_if_known(input)? {
            finder.add_list(input)?;
        }
    }
    Ok(finder.sources)
}

/// Whether reading these inputs would read this file.
pub(crate) fn includes(inputs: &[PathBuf], file: &Path) -> bool {
    if !is_records(file) && File::recognise(file).is_none() {
        return false;
    }
    let Ok(sources) = sources(inputs) else { return false };
    let is_the_file = |path: &Path| path.file_name() == file.file_name() && is_same_file(path, file).unwrap_or(false);
    sources.iter().flat_map(Source::files).any(is_the_file)
}

#[derive(Default)]
struct Finder {
    sources: Vec<Source>,
    /// The folders of named files. Each is listed only once, so that naming many files of one folder takes linear time.
    listings: HashMap<PathBuf, Vec<File>>,
}

impl Finder {
    /// Adds a folder, or a file whose name says what it is. Returns whether `path` was one of those.
    fn add_if_known(&mut self, path: &Path) -> Result<bool, Error> {
        if path.join(records::FILE_NAME).is_file() {
            self.add_extracted_folder(path)?;
        } else if path.is_dir() {
            self.add_tree(path)?;
        } else if is_records(path) {
            self.sources.push(Source::Records { path: path.to_owned(), newer: Vec::new() });
        } else if let Some(file) = File::recognise(path) {
            self.add_named_file(file)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Adds the records in a folder, with the ground truth there that is newer than they are. Older files are either in
    /// the records or were left out on purpose.
    fn add_extracted_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let path = folder.join(records::FILE_NAME);
        let written = path.metadata().and_then(|metadata| metadata.modified()).in_file(&path)?;
        // A file also counts as new if a folder that holds it has been moved here since.
        let is_new = |file: &Path| {
            let mut file_and_folders = file.ancestors().take_while(|&ancestor| ancestor != folder);
            file_and_folders.any(|path| is_newer(path, written))
        };

        let mut within = Self::default();
        within.add_tree(folder)?;
        let mut newer = within.sources;
        newer.retain(|source| !matches!(source, Source::LoneImage(_)) && source.files().into_iter().any(is_new));
        self.sources.push(Source::Records { path, newer });
        Ok(())
    }

    /// Adds a folder and all folders below it.
    fn add_tree(&mut self, root: &Path) -> Result<(), Error> {
        for (folder, visit) in walk::folders(root) {
            match visit {
                Visit::First => self.add_files_of(&folder)?,
                Visit::Again => {
                    let cause = "it leads to a folder that is read under another name";
                    self.sources.push(Source::Warning(folder, Kind::Duplicated.problem(cause, "remove the link")));
                }
                Visit::Failed(problem) => self.sources.push(Source::Unusable(folder, problem)),
            }
        }
        Ok(())
    }

    fn add_files_of(&mut self, folder: &Path) -> Result<(), Error> {
        let mut files = list_folder(folder)?;
        // The lines of such records were most likely extracted from the folder around them.
        if folder.join(records::FILE_NAME).is_file() {
            let cause = "extracted records within another input are not read";
            let problem = Kind::Duplicated.problem(cause, "move them, or name their folder");
            self.sources.push(Source::Unusable(folder.to_owned(), problem));
            files.retain(|file| !EXTRACTED_LSTMF.iter().any(|name| file.path.ends_with(name)));
        }
        let mut files = files.into_iter().peekable();
        while let Some(first) = files.next() {
            let mut group = vec![first];
            while let Some(file) = files.next_if(|file| file.compare_stems(&group[0]).is_eq()) {
                group.push(file);
            }
            pairing::add_sources(group, &mut self.sources);
        }
        Ok(())
    }

    /// Adds a file that the user named, with the partners that it needs.
    fn add_named_file(&mut self, file: File) -> Result<(), Error> {
        if file.role == Role::Layout {
            self.sources.push(Source::Layout { xml: file.path, is_named: true });
            return Ok(());
        }
        let folder = file.path.parent().unwrap_or(Path::new("")).to_owned();
        if !self.listings.contains_key(&folder) {
            self.listings.insert(folder.clone(), list_folder(&folder)?);
        }
        let group = pairing::with_partners(file, &self.listings[&folder]);
        pairing::add_sources(group, &mut self.sources);
        Ok(())
    }

    fn add_list(&mut self, list: &Path) -> Result<(), Error> {
        for path in list::read_paths(list)? {
            let fault = if !path.exists() {
                "does not exist"
            } else if !self.add_if_known(&path)? {
                "is not ground truth"
            } else {
                continue;
            };
            let problem = Problem::new(format!("it is listed in {} but {fault}; correct the list", list.display()));
            self.sources.push(Source::Unusable(path, problem));
        }
        Ok(())
    }
}
