//! What lies beside the line images of a folder: drafts, marks, the records of their pages, and journals.

use std::collections::{HashMap, HashSet};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ocrtrain_files::{canonical, without_suffix};

use super::journal::{JOURNAL_FILE, Journal};
use super::line_files::{DRAFT_SUFFIX, TRUTH_SUFFIX, UNUSABLE_SUFFIX};
use super::page_record::{PageRecord, RECORD_SUFFIX};

/// The notes of any number of folders, each of which is read when it is first asked about.
#[derive(Default)]
pub(crate) struct Notes {
    folders: Mutex<HashMap<PathBuf, Arc<FolderNotes>>>,
    journals: Mutex<HashMap<PathBuf, Option<Arc<Journal>>>>,
}

/// Lines are known here by their stems.
#[derive(Default)]
pub(crate) struct FolderNotes {
    folder: PathBuf,
    pub drafts: HashMap<String, PathBuf>,
    pub marks: HashMap<String, PathBuf>,
    /// The records of pages, by the names of those pages.
    pub records: HashMap<String, PathBuf>,
    /// The files that are links.
    pub links: HashSet<PathBuf>,
    /// The journals of this folder and of those around it, each with what its names for these lines begin with.
    journals: Vec<(Arc<Journal>, String)>,
    pages: OnceLock<HashMap<String, u64>>,
}

impl Notes {
    /// The notes of the folder that holds a file.
    pub fn beside(&self, file: &Path) -> Arc<FolderNotes> {
        self.of(file.parent().unwrap_or(Path::new("")))
    }

    pub fn of(&self, folder: &Path) -> Arc<FolderNotes> {
        let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(notes) = folders.get(folder) {
            return notes.clone();
        }
        let notes = Arc::new(FolderNotes::read(folder, self.journals_over(folder)));
        folders.insert(folder.to_owned(), notes.clone());
        notes
    }

    fn journals_over(&self, folder: &Path) -> Vec<(Arc<Journal>, String)> {
        let mut journals = self.journals.lock().unwrap_or_else(PoisonError::into_inner);
        let folder = canonical(&folder.join("."));
        let mut found = Vec::new();
        for root in folder.ancestors() {
            // `review` itself refuses a journal that it cannot read.
            let open = || {
                Some(root.join(JOURNAL_FILE)).filter(|path| path.is_file()).and_then(|path| Journal::open(path).ok())
            };
            if let Some(journal) = journals.entry(root.to_owned()).or_insert_with(|| open().map(Arc::new)) {
                let below = folder.strip_prefix(root).unwrap_or(&folder).iter();
                found
                    .push((journal.clone(), below.map(|name| format!("{}{MAIN_SEPARATOR}", name.display())).collect()));
            }
        }
        found
    }
}

impl FolderNotes {
    /// A folder that cannot be listed has no notes.
    fn read(folder: &Path, journals: Vec<(Arc<Journal>, String)>) -> Self {
        let mut notes = Self { folder: folder.to_owned(), journals, ..Self::default() };
        for entry in folder.join(".").read_dir().into_iter().flatten().flatten() {
            let file_name = entry.file_name();
            let name = file_name.to_string_lossy();
            let kinds = [
                (DRAFT_SUFFIX, &mut notes.drafts),
                (UNUSABLE_SUFFIX, &mut notes.marks),
                (RECORD_SUFFIX, &mut notes.records),
            ];
            for (suffix, files) in kinds {
                if let Some(stem) = without_suffix(&name, suffix).filter(|stem| !stem.starts_with("._")) {
                    files.insert(stem.into(), folder.join(&file_name));
                }
            }
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                notes.links.insert(folder.join(&file_name));
            }
        }
        notes
    }

    pub fn has_decisions(&self) -> bool {
        !self.marks.is_empty() || !self.journals.is_empty()
    }

    pub fn is_reviewed(&self, stem: &str) -> bool {
        self.journals.iter().any(|(journal, prefix)| !journal.decisions(&format!("{prefix}{stem}")).is_empty())
    }

    /// The transcription that `review` has written for a line. It beats the line's row in a manifest, and its record.
    pub fn correction(&self, stem: &str) -> Option<PathBuf> {
        let file = || self.folder.join(format!("{stem}{TRUTH_SUFFIX}"));
        self.is_reviewed(stem).then(file).filter(|file| file.is_file())
    }

    /// The fingerprint of the page that a line was cut from. A record that cannot be read says nothing.
    pub fn page_of(&self, stem: &str) -> Option<u64> {
        let read_pages = || {
            let mut pages = HashMap::new();
            for record in self.records.values().filter_map(|path| PageRecord::open(path).ok()) {
                if let Ok(page) = u64::from_str_radix(&record.fingerprint, 16) {
                    pages.extend(record.lines.into_iter().map(|line| (line.name, page)));
                }
            }
            pages
        };
        self.pages.get_or_init(read_pages).get(stem).copied()
    }
}
