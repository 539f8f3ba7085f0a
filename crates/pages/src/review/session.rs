//! What the page is shown of the lines, and what its decisions do to their files.
//!
//! The files are read afresh for every request, so a change in an editor counts like one in another tab.

use std::collections::HashMap;
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::Path;

use ocrtrain_data::{Image, Line, Origin, write_bytes};
use ocrtrain_run::{About, Error, Result};
use ocrtrain_text::{Order, align, is_right_to_left};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use super::folder::Folder;
use super::journal::{self, Journal, Verdict};
use super::ranking::{RankedLine, Ranking};

/// How many lines the page is given at once.
const BATCH: usize = 30;
/// A longer text is not compared with its reading, which would take long.
const MAX_MARKED_BYTES: usize = 8000;

/// The three lists of the page. Each line is on exactly one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum List {
    /// The lines without a transcription.
    Drafts,
    /// The lines whose transcription has not been reviewed.
    Truth,
    /// The lines that have been accepted, or marked as unusable.
    Done,
}

/// How many lines each list has.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(super) struct Counts {
    pub drafts: usize,
    pub truth: usize,
    pub done: usize,
}

/// A line as the page shows it.
#[derive(Serialize)]
pub(super) struct View {
    name: String,
    text: String,
    /// The positions of the doubtful code points in the text.
    doubtful: Vec<u32>,
    /// What the model read, where a transcription differs from it.
    reading: Option<String>,
    confidence: Option<f32>,
    note: String,
    list: List,
    unusable: bool,
    right_to_left: bool,
    /// It changes whenever the line's files do. A decision is carried out only if it names the current one.
    revision: String,
}

#[derive(Serialize)]
pub(super) struct Batch {
    lines: Vec<View>,
    /// Where the next batch starts, if there is one.
    next: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Decision {
    name: String,
    revision: String,
    #[serde(flatten)]
    action: Action,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Action {
    Accept { text: String },
    Unusable,
    Undo,
}

pub(super) enum Outcome {
    /// The decision is on disk.
    Saved(View),
    /// The line has changed since the page was shown it, so nothing was written.
    Stale(View),
    NoSuchLine,
}

pub(super) struct Session {
    pub folder: Folder,
    pub palette: Vec<char>,
    journal: Journal,
    lines: Vec<RankedLine>,
    lists: Vec<List>,
    by_name: HashMap<String, usize>,
}

impl Session {
    pub fn new(folder: Folder, Ranking { lines, palette }: Ranking) -> Result<Self> {
        let journal = Journal::open(folder.path_of(journal::FILE_NAME)?)?;
        let by_name = lines.iter().enumerate().map(|(index, line)| (line.files.name.clone(), index)).collect();
        let mut session = Self { folder, palette, journal, lines, lists: Vec::new(), by_name };
        let files = session.lines.iter().map(|line| &line.files);
        session.lists =
            files.map(|files| session.list_of(&files.name, files.truth.is_some(), files.marker.is_some())).collect();
        Ok(session)
    }

    fn list_of(&self, name: &str, has_truth: bool, is_unusable: bool) -> List {
        if is_unusable || (has_truth && self.journal.earlier(name).is_some()) {
            List::Done
        } else if has_truth {
            List::Truth
        } else {
            List::Drafts
        }
    }

    pub fn counts(&self) -> Counts {
        let count = |list: List| self.lists.iter().filter(|&&own| own == list).count();
        Counts { drafts: count(List::Drafts), truth: count(List::Truth), done: count(List::Done) }
    }

    /// The lines of a list from a position on.
    pub fn batch(&self, list: List, from: usize) -> Batch {
        let mut positions = (from..self.lines.len()).filter(|&index| self.lists[index] == list);
        let lines = positions.by_ref().take(BATCH).map(|index| self.view(index)).collect();
        Batch { lines, next: positions.next() }
    }

    /// A line's image as PNG, whatever its own format is.
    pub fn image(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let Some(&index) = self.by_name.get(name) else { return Ok(None) };
        let path = self.folder.path_of(&self.lines[index].files.image)?;
        Ok(Some(Image::open(&path)?.to_png().map_err(|problem| ocrtrain_data::Error::new(&path, problem))?))
    }

    pub fn decide(&mut self, Decision { name, revision, action }: Decision) -> Result<Outcome> {
        let Some(&index) = self.by_name.get(&name) else { return Ok(Outcome::NoSuchLine) };
        let before = self.verdict(index)?;
        if revision != self.revision(index, &before) {
            self.lists[index] = self.list_of(&name, before.text.is_some(), before.unusable);
            return Ok(Outcome::Stale(self.view(index)));
        }
        let after = match &action {
            Action::Accept { text } => Verdict { text: Some(usable_text(text)?), unusable: false },
            Action::Unusable => Verdict { text: before.text.clone(), unusable: true },
            Action::Undo => match self.journal.earlier(&name) {
                Some(earlier) => earlier.clone(),
                None => return Err(Error::Usage("this line has no decision to undo".into())),
            },
        };

        let files = &self.lines[index].files;
        let truth = self.folder.path_of(&files.truth_file())?;
        let marker = self.folder.path_of(&files.marker_file())?;
        self.folder.path_of(journal::FILE_NAME)?;
        self.journal.record(&name, matches!(action, Action::Undo), [&before, &after], || {
            if after.text != before.text {
                write_or_remove(&truth, after.text.as_ref().map(|text| format!("{text}\n")))?;
            }
            if after.unusable != before.unusable {
                write_or_remove(&marker, after.unusable.then(String::new))?;
            }
            Ok(())
        })?;
        self.lists[index] = self.list_of(&name, after.text.is_some(), after.unusable);
        Ok(Outcome::Saved(self.view(index)))
    }

    fn verdict(&self, index: usize) -> Result<Verdict> {
        let files = &self.lines[index].files;
        let unusable = self.folder.path_of(&files.marker_file())?.exists();
        Ok(Verdict { text: self.folder.text(&files.truth_file())?, unusable })
    }

    /// A hash of the line's place, verdict and image. So it also differs if the port now serves another folder.
    fn revision(&self, index: usize, verdict: &Verdict) -> String {
        let image = self.folder.root.join(&self.lines[index].files.image);
        let image_facts = image.symlink_metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        let mut hasher = XxHash3_64::new();
        (image, image_facts, &verdict.text, verdict.unusable).hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    fn view(&self, index: usize) -> View {
        let RankedLine { files, guess, note, .. } = &self.lines[index];
        let texts = self.verdict(index).and_then(|verdict| match (&verdict.text, &files.draft) {
            (Some(text), _) => Ok((text.clone(), verdict)),
            (None, Some(draft)) => Ok((self.folder.text(draft)?.unwrap_or_default(), verdict)),
            (None, None) => Ok((guess.as_ref().map(|guess| guess.text.clone()).unwrap_or_default(), verdict)),
        });
        let note = texts.as_ref().map_or_else(Error::to_string, |_| note.clone());
        let (text, verdict) = texts.unwrap_or_default();

        let list = self.list_of(&files.name, verdict.text.is_some(), verdict.unusable);
        let guess = guess.as_ref().filter(|_| list != List::Done);
        let doubtful = match guess {
            Some(guess) if guess.text != text => differences(&text, &guess.text),
            Some(guess) if list == List::Drafts => guess.doubtful.clone(),
            _ => Vec::new(),
        };
        View {
            name: files.name.clone(),
            doubtful,
            reading: guess.filter(|guess| guess.text != text).map(|guess| guess.text.clone()),
            confidence: guess.filter(|_| list == List::Drafts).map(|guess| guess.confidence),
            note,
            list,
            unusable: verdict.unusable,
            right_to_left: is_right_to_left(&text),
            revision: self.revision(index, &verdict),
            text,
        }
    }
}

/// Cleans a transcription, and refuses one that training would skip.
fn usable_text(text: &str) -> Result<String> {
    let line =
        Image::grey(1, vec![0]).and_then(|dot| Line::new(&dot, text, Order::Logical, Origin::file(Path::new(""))));
    line.map(|line| line.text().into()).map_err(|problem| Error::Usage(problem.cause().into()))
}

fn write_or_remove(path: &Path, contents: Option<String>) -> Result<()> {
    match contents {
        Some(contents) => Ok(write_bytes(path, contents.as_bytes())?),
        None => fs::remove_file(path).about(path.display()),
    }
}

/// The positions of the code points in `text` that `reading` has otherwise. Where it has more, the next one counts.
fn differences(text: &str, reading: &str) -> Vec<u32> {
    if text.len().max(reading.len()) > MAX_MARKED_BYTES {
        return Vec::new();
    }
    let mut positions = Vec::new();
    let mut position = 0;
    for stretch in align(text, reading) {
        let length = stretch.truth.chars().count() as u32;
        if stretch.truth != stretch.reading {
            positions.extend(position..position + length.max(1));
        }
        position += length;
    }
    positions
}
