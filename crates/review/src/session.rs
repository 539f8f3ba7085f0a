//! What the page is shown of the lines, and what its decisions do to their files.

use std::collections::HashMap;
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::Path;

use ocrtrain_data::Line;
use ocrtrain_data::state::{JOURNAL_FILE, Journal, LineState, Transcription, Verdict};
use ocrtrain_files::{Error as FileError, Origin, write_bytes};
use ocrtrain_image::Image;
use ocrtrain_job::{Error, Result};
use ocrtrain_text::{Order, align_clusters, clean_line};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::folder::{Contents, Folder};
use crate::ranking::RankedLine;

/// How many lines the page is given at once.
const BATCH: usize = 30;
/// A longer text is not compared with its reading, which would take long.
const MAX_MARKED_BYTES: usize = 8000;

/// The lists of the page. Each line is on exactly one of the first three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum List {
    /// The lines without a transcription.
    Drafts,
    /// The lines whose transcription has not been reviewed.
    Truth,
    /// The lines that have been accepted, or marked as unusable.
    Done,
    /// The transcriptions that the model doubts, whether they are done or not.
    Suspects,
    /// Every line.
    All,
}

/// How many lines each list has.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Counts {
    pub drafts: usize,
    pub truth: usize,
    pub done: usize,
    suspects: usize,
}

/// A line as the page shows it.
#[derive(Serialize)]
pub(crate) struct View {
    name: String,
    text: String,
    /// The positions of the doubtful code points in the text.
    doubtful: Vec<u32>,
    /// What the model read, if that is known.
    reading: Option<String>,
    confidence: Option<f32>,
    notes: Vec<String>,
    /// Why it cannot be decided on.
    fault: Option<String>,
    list: List,
    unusable: bool,
    /// Its corners on its page, if it is known to be from one.
    corners: Option<[[i32; 2]; 4]>,
    /// It changes whenever the line's files do. A decision is carried out only if it names the current one.
    revision: String,
}

#[derive(Serialize)]
pub(crate) struct Batch {
    lines: Vec<View>,
    /// Where the next batch starts, if there may be one.
    next: Option<usize>,
}

#[derive(Deserialize)]
pub(crate) struct Decision {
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

pub(crate) enum Outcome {
    /// The decision is on disk.
    Saved(View),
    /// The line has changed since the page was shown it, so nothing was written.
    Stale(View),
}

pub(crate) struct Session {
    pub folder: Folder,
    journal: Journal,
    lines: Vec<RankedLine>,
    by_name: HashMap<String, usize>,
}

impl RankedLine {
    fn list(&self) -> List {
        match self.files.state(None) {
            LineState::Draft | LineState::Edited => List::Drafts,
            LineState::Aligned | LineState::Transcribed => List::Truth,
            LineState::Reviewed | LineState::Unusable => List::Done,
        }
    }

    fn is_on(&self, list: List) -> bool {
        list == List::All || self.list() == list || (list == List::Suspects && self.suspicion > 0.0)
    }
}

impl Session {
    pub fn new(folder: Folder, lines: Vec<RankedLine>) -> Result<Self> {
        let journal = Journal::open(folder.check(&folder.root.join(JOURNAL_FILE))?.into())?;
        let by_name = lines.iter().enumerate().map(|(index, line)| (line.files.name.clone(), index)).collect();
        Ok(Self { folder, journal, lines, by_name })
    }

    pub fn counts(&self) -> Counts {
        let count = |list: List| self.lines.iter().filter(|line| line.is_on(list)).count();
        let [drafts, truth, done, suspects] = [List::Drafts, List::Truth, List::Done, List::Suspects].map(count);
        Counts { drafts, truth, done, suspects }
    }

    fn index_of(&self, name: &str) -> Result<usize> {
        self.by_name.get(name).copied().ok_or_else(|| Error::Usage("this folder has no such line".into()))
    }

    pub fn line(&self, name: &str) -> Result<&RankedLine> {
        Ok(&self.lines[self.index_of(name)?])
    }

    /// The lines of a list from a position on, without the first `skipped`. A `search` keeps only those that have it in
    /// their name or their text, in any letter case.
    pub fn batch(&mut self, list: List, search: &str, from: usize, skipped: usize) -> Batch {
        let search = clean_line(search, Order::Logical).to_lowercase();
        let has_it = |text: &str| clean_line(text, Order::Logical).to_lowercase().contains(&search);
        let matches = |line: &RankedLine| {
            let in_text = |contents: Contents| {
                contents.text().or(line.guess.as_ref().map(|guess| &*guess.text)).is_some_and(has_it)
            };
            search.is_empty() || has_it(&line.files.name) || self.folder.read(&line.files).is_ok_and(in_text)
        };
        let wanted =
            (from..self.lines.len()).filter(|&index| self.lines[index].is_on(list) && matches(&self.lines[index]));
        let mut indices: Vec<usize> = wanted.skip(skipped).take(BATCH + 1).collect();
        let next = if indices.len() > BATCH { indices.pop() } else { None };
        Batch { lines: indices.into_iter().map(|index| self.view(index)).collect(), next }
    }

    /// Those of these lines that the folder has.
    pub fn views(&mut self, names: &[String]) -> Vec<View> {
        names.iter().filter_map(|name| Some(self.view(self.index_of(name).ok()?))).collect()
    }

    /// A line's image as PNG, whatever its own format is.
    pub fn image(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.check(&self.line(name)?.files.image)?;
        Ok(Image::open(path)?.to_png().map_err(|problem| FileError::new(path, problem))?)
    }

    pub fn decide(&mut self, Decision { name, revision, action }: Decision) -> Result<Outcome> {
        let index = self.index_of(&name)?;
        let files = &self.lines[index].files;
        self.folder.check_writable(files)?;
        let contents = self.folder.read(files)?;
        if revision != self.revision(index, &contents) {
            return Ok(Outcome::Stale(self.view(index)));
        }
        let before = contents.verdict;
        let after = match (&action, self.journal.decisions(&name).last()) {
            (Action::Accept { text }, _) => {
                let text = usable_text(text)?;
                let is_as_in_row =
                    before.text.is_none() && contents.row.is_some_and(|row| clean_line(&row, Order::Logical) == text);
                Verdict { text: (!is_as_in_row).then_some(text), unusable: false }
            }
            (Action::Unusable, _) => Verdict { text: before.text.clone(), unusable: true },
            (Action::Undo, Some([earlier, decided])) if *decided == before => earlier.clone(),
            (Action::Undo, Some(_)) => return Ok(Outcome::Stale(self.view(index))),
            (Action::Undo, None) => return Err(Error::Usage("this line has no decision to undo".into())),
        };

        let truth = self.folder.truth_file(files);
        let mark = self.folder.mark_file(files);
        for file in [&truth, &mark, &self.folder.root.join(JOURNAL_FILE)] {
            self.folder.check(file)?;
        }
        self.journal.record(&name, matches!(action, Action::Undo), [&before, &after], || {
            if after.text != before.text {
                write_or_remove(&truth, after.text.as_ref().map(|text| format!("{text}\n")))?;
            }
            if after.unusable != before.unusable {
                write_or_remove(&mark, after.unusable.then(String::new))?;
            }
            Ok(())
        })?;
        self.lines[index].files.is_reviewed = !self.journal.decisions(&name).is_empty();
        Ok(Outcome::Saved(self.view(index)))
    }

    /// A hash of the line's image, texts and mark, and of the number of decisions that it has had.
    fn revision(&self, index: usize, contents: &Contents) -> String {
        let files = &self.lines[index].files;
        let image_facts = files.image.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        let mut hasher = XxHash3_64::new();
        (image_facts, contents.text(), &contents.verdict.text, contents.verdict.unusable).hash(&mut hasher);
        self.journal.decisions(&files.name).len().hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    }

    /// Reads a line afresh, and moves it to the list that it now belongs on.
    fn view(&mut self, index: usize) -> View {
        let files = &mut self.lines[index].files;
        let read = self.folder.read(files);
        if let Ok(Contents { verdict, row: None, .. }) = &read {
            files.transcription = verdict.text.as_ref().map(|_| Transcription::File(self.folder.truth_file(files)));
        }
        if let Ok(Contents { verdict, .. }) = &read {
            files.mark = verdict.unusable.then(|| self.folder.mark_file(files));
        }
        let fault = self.folder.check_writable(files).err().map(|error| error.to_string());
        let fault = fault.or(read.as_ref().err().map(Error::to_string));
        let contents = read.unwrap_or_default();

        let line @ RankedLine { files, guess, notes, place, .. } = &self.lines[index];
        let list = line.list();
        let text = clean_line(
            contents.text().or(guess.as_ref().map(|guess| &*guess.text)).unwrap_or_default(),
            Order::Logical,
        );
        let is_open = list != List::Done || line.is_on(List::Suspects);
        let guess = guess.as_ref().filter(|_| is_open);
        let doubtful = match guess {
            Some(guess) if guess.text != text => differences(&text, &guess.text),
            Some(guess) if list == List::Drafts => guess.doubtful.clone(),
            _ => Vec::new(),
        };
        View {
            name: files.name.clone(),
            doubtful,
            reading: guess.map(|guess| guess.text.clone()),
            confidence: guess.filter(|_| list == List::Drafts).map(|guess| guess.confidence),
            notes: if is_open { notes.clone() } else { Vec::new() },
            fault,
            list,
            unusable: contents.verdict.unusable,
            corners: place.as_ref().map(|place| place.corners),
            revision: self.revision(index, &contents),
            text,
        }
    }
}

/// Cleans a transcription, and refuses one that training would skip.
fn usable_text(text: &str) -> Result<String> {
    let line = Line::new(&Image::dot(), text, Order::Logical, Origin::file(Path::new("")));
    line.map(|line| line.text().into()).map_err(|problem| Error::Usage(problem.cause().into()))
}

fn write_or_remove(path: &Path, contents: Option<String>) -> Result<(), FileError> {
    match contents {
        Some(contents) => write_bytes(path, contents.as_bytes()),
        None => fs::remove_file(path).map_err(|cause| FileError::new(path, cause)),
    }
}

/// The positions of the code points in `text` that `reading` has otherwise. Where it has more, the next one counts.
fn differences(text: &str, reading: &str) -> Vec<u32> {
    if text.len().max(reading.len()) > MAX_MARKED_BYTES {
        return Vec::new();
    }
    let mut positions = Vec::new();
    let mut position = 0;
    for stretch in align_clusters(text, reading) {
        let length = stretch.truth.chars().count() as u32;
        if stretch.truth != stretch.reading {
            positions.extend(position..position + length.max(1));
        }
        position += length;
    }
    positions
}
