//! Finds the sources behind some inputs: it walks folders, follows lists and manifests, and
//! looks for the partners of named files.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ocrtrain_files::walk::{self, Visit};
use ocrtrain_files::{Error, InFile, Kind, Problem, Writer, read_text};
use same_file::is_same_file;

use super::names::{File, FolderFiles, Role, has_manifest_type, is_records, list_folder};
use super::refresh::is_newer;
use super::source::Source;
use super::{icdar, list, manifests, pairing};
use crate::manifest::ColumnNames;
use crate::records;

/// `extract` writes these beside its records, with the same lines.
const EXTRACTED_LSTMF: [&str; 3] = ["lines.lstmf", "train.lstmf", "eval.lstmf"];

/// The sources in a tree, and its folders. A manifest counts whatever it is called, and records do not.
pub(super) fn sources_with_any_manifest(root: &Path) -> Result<(Vec<Source>, Vec<PathBuf>), Error> {
    let mut finder = Finder { takes_any_manifest: true, ..Finder::default() };
    let folders = finder.add_tree(root)?;
    Ok((finder.sources, folders))
}

pub(super) fn sources(inputs: &[PathBuf], columns: ColumnNames) -> Result<Vec<Source>, Error> {
    let mut finder = Finder { columns, ..Finder::default() };
    for input in inputs {
        fs::metadata(input).in_file(input)?;
        if !finder.add_if_known(input)? {
            finder.add_list_or_manifest(input)?;
        }
    }
    Ok(finder.sources)
}

/// Keeps a [`Writer`] from replacing ground truth.
pub trait ReadingGroundTruth {
    /// Names inputs that the command gives to [`read`](crate::read). The files behind them are its inputs too.
    fn reading_ground_truth(self, inputs: &[PathBuf]) -> Self;
}

impl ReadingGroundTruth for Writer {
    fn reading_ground_truth(self, inputs: &[PathBuf]) -> Self {
        let files = InputFiles { inputs: inputs.into(), by_name: OnceLock::new() };
        self.reading(inputs).reading_any(move |file| files.includes(file))
    }
}

/// The files that reading some inputs would read. They are found once, when they are first asked about.
struct InputFiles {
    inputs: Vec<PathBuf>,
    by_name: OnceLock<HashMap<OsString, Vec<PathBuf>>>,
}

impl InputFiles {
    fn includes(&self, file: &Path) -> bool {
        if !is_records(file) && !has_manifest_type(file) && File::recognize(file).is_none() {
            return false;
        }
        let by_name = self.by_name.get_or_init(|| self.find());
        let namesakes = file.file_name().and_then(|name| by_name.get(name));
        namesakes.into_iter().flatten().any(|path| is_same_file(path, file).unwrap_or(false))
    }

    fn find(&self) -> HashMap<OsString, Vec<PathBuf>> {
        let mut by_name = HashMap::<OsString, Vec<PathBuf>>::new();
        let sources = sources(&self.inputs, ColumnNames::default()).unwrap_or_default();
        for path in sources.iter().flat_map(Source::files) {
            let namesakes = by_name.entry(path.file_name().unwrap_or_default().into()).or_default();
            // Every row of a manifest names the manifest too.
            if namesakes.last().is_none_or(|last| last != path) {
                namesakes.push(path.into());
            }
        }
        by_name
    }
}

#[derive(Default)]
struct Finder<'a> {
    columns: ColumnNames<'a>,
    takes_any_manifest: bool,
    /// The files of the current tree that may be manifests.
    candidates: Vec<PathBuf>,
    /// Its text files that have no image of their name.
    texts_alone: Vec<PathBuf>,
    sources: Vec<Source>,
    /// The folders of named files. Each is listed only once, so that naming many files of one folder takes linear time.
    listings: HashMap<PathBuf, Vec<File>>,
}

impl Finder<'_> {
    /// Adds a folder, or a file whose name says what it is. Returns whether `path` was one of those.
    fn add_if_known(&mut self, path: &Path) -> Result<bool, Error> {
        if path.join(records::FILE_NAME).is_file() {
            self.add_extracted_folder(path)?;
        } else if path.is_dir() {
            self.add_tree(path)?;
        } else if is_records(path) {
            self.sources.push(Source::Records { path: path.to_owned(), newer: Vec::new() });
        } else if let Some(file) = File::recognize(path) {
            return self.add_named_file(file);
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

        let mut within = Self { columns: self.columns, ..Self::default() };
        within.add_tree(folder)?;
        let mut newer = within.sources;
        let is_untranscribed = |source: &Source| matches!(source, Source::LoneImage { text: None, .. });
        newer.retain(|source| !is_untranscribed(source) && source.files().into_iter().any(is_new));
        self.sources.push(Source::Records { path, newer });
        Ok(())
    }

    /// Adds a folder and all folders below it, and returns those.
    fn add_tree(&mut self, root: &Path) -> Result<Vec<PathBuf>, Error> {
        let start = self.sources.len();
        let mut folders = Vec::new();
        for (folder, visit) in walk::folders(root) {
            match visit {
                Visit::First => {
                    self.add_files_of(&folder)?;
                    folders.push(folder);
                }
                Visit::Again => {
                    let cause = "it leads to a folder that is read under another name";
                    self.sources.push(Source::Warning(folder, Kind::Duplicated.problem(cause, "remove the link")));
                }
                Visit::Failed(problem) => self.sources.push(Source::Unusable(folder, problem)),
            }
        }
        let mut found = self.sources.split_off(start);
        icdar::pair(&mut found, &std::mem::take(&mut self.texts_alone));
        manifests::complete(&mut found, &std::mem::take(&mut self.candidates), &self.columns);
        self.sources.append(&mut found);
        Ok(folders)
    }

    fn add_files_of(&mut self, folder: &Path) -> Result<(), Error> {
        let FolderFiles { mut files, mut tables } = list_folder(folder)?;
        // The lines of such records were most likely extracted from the folder around them.
        if folder.join(records::FILE_NAME).is_file() {
            let cause = "extracted records within another input are not read";
            let problem = Kind::Duplicated.problem(cause, "move them, or name their folder");
            self.sources.push(Source::Unusable(folder.to_owned(), problem));
            files.retain(|file| !EXTRACTED_LSTMF.iter().any(|name| file.path.ends_with(name)));
        }
        let start = self.sources.len();
        let mut texts_alone = Vec::new();
        let mut files = files.into_iter().peekable();
        while let Some(first) = files.next() {
            let mut group = vec![first];
            while let Some(file) = files.next_if(|file| file.compare_stems(&group[0]).is_eq()) {
                group.push(file);
            }
            // A second extension, as in `NAME.ocr.txt`, marks a file that is not a transcription.
            if group[0].role == Role::PlainText && !group[0].stem.contains('.') {
                texts_alone.push(group[0].path.clone());
            }
            pairing::add_sources(group, &mut self.sources);
        }

        self.texts_alone.extend(texts_alone.iter().cloned());
        tables.extend(texts_alone.iter().cloned());
        self.candidates.extend(manifests::candidates(tables, self.takes_any_manifest));

        // Only where `NAME.txt` is how lines are transcribed may such a file be a line that has lost its image.
        if self.sources[start..].iter().any(|source| matches!(source, Source::LoneImage { text: Some(_), .. })) {
            let problem = Kind::NoPartner.problem("it has no image", "if it is a transcription, add its image");
            self.sources.extend(texts_alone.into_iter().map(|path| Source::Warning(path, problem.clone())));
        }
        Ok(())
    }

    /// Adds a file that the user named, with the partners that it needs. Returns false for a `.txt` file without an
    /// image, which may be a list or a manifest.
    fn add_named_file(&mut self, file: File) -> Result<bool, Error> {
        if file.role == Role::Layout {
            self.sources.push(Source::Layout { xml: file.path, is_named: true });
            return Ok(true);
        }
        let folder = file.path.parent().unwrap_or(Path::new("")).to_owned();
        if !self.listings.contains_key(&folder) {
            self.listings.insert(folder.clone(), list_folder(&folder)?.files);
        }
        let group = pairing::with_partners(file, &self.listings[&folder]);
        if group.iter().all(|member| member.role == Role::PlainText) {
            return Ok(false);
        }
        let start = self.sources.len();
        pairing::add_sources(group, &mut self.sources);
        icdar::pair(&mut self.sources[start..], &[]);
        Ok(true)
    }

    fn add_list_or_manifest(&mut self, path: &Path) -> Result<(), Error> {
        let text = match read_text(path) {
            Ok(text) => text,
            Err(error) if has_manifest_type(path) || File::recognize(path).is_some() => return Err(error),
            Err(_) => return Err(list::unknown_kind(path)),
        };
        if !list::begins_with_a_path(path, &text)
            && let Some(mut rows) = manifests::sources(path, &text, &self.columns)?
        {
            self.sources.append(&mut rows);
            return Ok(());
        }
        self.add_list(path, &text)
    }

    fn add_list(&mut self, list: &Path, text: &str) -> Result<(), Error> {
        for path in list::paths(list, text)? {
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
