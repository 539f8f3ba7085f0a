//! The lines in the folder that is reviewed, and the only way in which their files are reached.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ocrtrain_data::scans::{DRAFT_SUFFIX, UNUSABLE_SUFFIX, image_stem};
use ocrtrain_data::{Finding, Origin, Problem, read_text};
use ocrtrain_run::{About, Result, fail};
use ocrtrain_text::{Order, clean_line};
use walkdir::{DirEntry, WalkDir};

use crate::line_files::TRUTH_SUFFIX;
use crate::record;

const MAX_TEXT_BYTES: u64 = 1 << 20;
const OUTSIDE: &str = "it is a link that leads out of the folder; copy the file in, or review the folder that holds it";

pub(super) struct Folder {
    /// The canonical path.
    pub root: PathBuf,
}

/// The files of one line.
#[derive(Debug, Default)]
pub(super) struct LineFiles {
    /// The path of its files below the folder, without their types.
    pub name: String,
    /// These are paths below the folder too. A text need not be spelled like the image, but for its letter case.
    pub image: String,
    pub truth: Option<String>,
    pub draft: Option<String>,
    pub marker: Option<String>,
}

/// What the folder holds. Listing it opens no file.
#[derive(Default)]
pub(super) struct Listing {
    /// In the order of their names.
    pub lines: Vec<LineFiles>,
    /// The records that `draft` wrote for pages.
    pub records: Vec<String>,
    pub skipped: Vec<Finding>,
}

fn without_suffix<'a>(name: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    end.eq_ignore_ascii_case(suffix).then_some(stem)
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        let root = path.canonicalize().about(path.display())?;
        if !root.is_dir() {
            fail!("{}: it is not a folder; give the folder that holds the line images", path.display());
        }
        Ok(Self { root })
    }

    pub fn list(&self) -> Result<Listing> {
        let is_visible =
            |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let mut listing = Listing::default();
        let mut by_name = BTreeMap::<String, LineFiles>::new();
        for entry in WalkDir::new(&self.root).into_iter().filter_entry(is_visible) {
            let entry = entry.map_err(std::io::Error::from).about(self.root.display())?;
            let mut skip = |description: &str| {
                listing
                    .skipped
                    .push(Finding { origin: Origin::file(entry.path()), problem: Problem::new(description) });
            };
            let Some(file) = entry.path().strip_prefix(&self.root).ok().and_then(Path::to_str) else {
                skip("its name is not Unicode; rename it");
                continue;
            };
            if entry.path_is_symlink() && self.path_of(file).is_err() {
                skip(OUTSIDE);
                continue;
            }
            if entry.file_type().is_dir() {
                continue;
            }

            if let Some(name) = without_suffix(file, TRUTH_SUFFIX) {
                by_name.entry(name.into()).or_default().truth = Some(file.into());
            } else if let Some(name) = without_suffix(file, DRAFT_SUFFIX) {
                by_name.entry(name.into()).or_default().draft = Some(file.into());
            } else if let Some(name) = without_suffix(file, UNUSABLE_SUFFIX) {
                by_name.entry(name.into()).or_default().marker = Some(file.into());
            } else if file.ends_with(record::SUFFIX) {
                listing.records.push(file.into());
            } else if let Some(name) = image_stem(file) {
                // Of several versions of an image, the one with the plainest name is shown.
                let image = &mut by_name.entry(name.into()).or_default().image;
                if image.is_empty() || (file.len(), file) < (image.len(), image.as_str()) {
                    *image = file.into();
                }
            }
        }
        listing.lines = paired(by_name, &mut listing.skipped, &self.root);
        Ok(listing)
    }

    /// The path of a file below the folder. It fails if links lead from there out of the folder.
    pub fn path_of(&self, file: &str) -> Result<PathBuf> {
        let path = self.root.join(file);
        let existing = if path.symlink_metadata().is_ok() { &path } else { path.parent().unwrap_or(&path) };
        if !existing.canonicalize().is_ok_and(|target| target.starts_with(&self.root)) {
            fail!("{}: {OUTSIDE}", path.display());
        }
        Ok(path)
    }

    /// The text in a file, on one line. It is `None` if there is no such file.
    pub fn text(&self, file: &str) -> Result<Option<String>> {
        let path = self.path_of(file)?;
        match path.metadata() {
            Err(_) => Ok(None),
            Ok(metadata) if !metadata.is_file() || metadata.len() > MAX_TEXT_BYTES => {
                fail!("{}: it is not the text of one line; remove it", path.display())
            }
            Ok(_) => Ok(Some(clean_line(&read_text(&path)?, Order::Logical))),
        }
    }
}

/// Keeps the names that have an image. A text whose name differs from an image's only in letter case goes with it.
fn paired(by_name: BTreeMap<String, LineFiles>, skipped: &mut Vec<Finding>, root: &Path) -> Vec<LineFiles> {
    let mut lines = Vec::new();
    let mut imageless = BTreeMap::new();
    for (name, files) in by_name {
        if files.image.is_empty() {
            imageless.insert(name.to_lowercase(), files);
        } else {
            lines.push(LineFiles { name, ..files });
        }
    }
    if !imageless.is_empty() {
        for line in lines.iter_mut().filter(|line| line.truth.is_none()) {
            line.truth = imageless.remove(&line.name.to_lowercase()).and_then(|files| files.truth);
        }
    }
    for text in imageless.into_values().filter_map(|files| files.truth.or(files.draft)) {
        skipped.push(Finding { origin: Origin::file(&root.join(text)), problem: Problem::new("it has no image") });
    }
    lines
}

impl LineFiles {
    /// The file that holds the transcription, or that will.
    pub fn truth_file(&self) -> String {
        self.truth.clone().unwrap_or_else(|| format!("{}{TRUTH_SUFFIX}", self.name))
    }

    /// The file whose presence marks the line as unusable.
    pub fn marker_file(&self) -> String {
        self.marker.clone().unwrap_or_else(|| format!("{}{UNUSABLE_SUFFIX}", self.name))
    }
}
