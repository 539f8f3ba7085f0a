//! The files of one line, and the state that they are in.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Origin, mark, read_text};
use ocrtrain_image::Image;
use ocrtrain_text::{Order, clean_line};

use super::page_record::{LineRecord, PageRecord};

/// The end of the name of a line's transcription.
pub const TRUTH_SUFFIX: &str = ".gt.txt";
/// The end of the name of a file with a model's reading of a line. Such a file is never read as ground truth.
pub const DRAFT_SUFFIX: &str = ".pred.txt";
/// The end of the name of a file whose presence keeps a line from being used.
pub const UNUSABLE_SUFFIX: &str = ".unusable";
/// `draft` and `align` take over each other's files, so both write under this name.
pub const WRITER_NAME: &str = "draft";

/// A line image, with what belongs to it.
#[derive(Clone, Debug)]
pub struct LineFiles {
    /// The path of its files below the folder that was listed, without their types.
    pub name: String,
    /// Its image.
    pub image: PathBuf,
    /// The text that `train` would take for it.
    pub transcription: Option<Transcription>,
    /// Its `.pred.txt`.
    pub draft: Option<PathBuf>,
    /// Its `.unusable`.
    pub mark: Option<PathBuf>,
    /// Whether a decision about it stands in a journal of `review`.
    pub is_reviewed: bool,
    /// Whether any of its files, or their folder, is reached through a link.
    pub has_link: bool,
}

/// Where a line's text is kept.
#[derive(Clone, Debug, PartialEq)]
pub enum Transcription {
    /// In a text file of its own, which is `NAME.gt.txt` or `NAME.txt`.
    File(PathBuf),
    /// In a row of a manifest. A correction from `review` goes into `NAME.gt.txt`.
    Row {
        /// The row's text.
        text: String,
        /// Where the row is.
        row: Origin,
    },
    /// In this box, lstmf or XML file.
    Other(PathBuf),
}

/// How far a line has come. Only the first two states are nobody's work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineState {
    /// It has no transcription.
    Draft,
    /// It has the transcription that `align` gave it, and nobody has touched it.
    Aligned,
    /// It has no transcription, but somebody has changed its draft or its image.
    Edited,
    /// It has a transcription that has not been through `review`.
    Transcribed,
    /// Its transcription has been accepted in `review`.
    Reviewed,
    /// It is marked as unusable.
    Unusable,
}

impl LineFiles {
    /// The line's state. Only its `record` can show that it is aligned or edited, and without one no file is opened.
    pub fn state(&self, record: Option<&LineRecord>) -> LineState {
        match (&self.transcription, record) {
            _ if self.mark.is_some() => LineState::Unusable,
            (Some(_), _) if self.is_reviewed => LineState::Reviewed,
            (Some(Transcription::File(file)), Some(record))
                if is_as_aligned(file, record) && self.is_as_cut(record) =>
            {
                LineState::Aligned
            }
            (Some(_), _) => LineState::Transcribed,
            (None, Some(record)) if !self.is_as_cut(record) => LineState::Edited,
            (None, _) => LineState::Draft,
        }
    }

    /// Whether the image and any draft are as they were written.
    fn is_as_cut(&self, record: &LineRecord) -> bool {
        let has_same_image = match &record.image {
            Some(hash) => Image::open(&self.image).is_ok_and(|image| PageRecord::hash(image.fingerprint()) == *hash),
            None => has_writers_mark(&self.image),
        };
        has_same_image && self.draft.as_ref().is_none_or(|draft| holds(draft, &record.reading.text))
    }
}

fn is_as_aligned(file: &Path, record: &LineRecord) -> bool {
    match &record.aligned {
        Some(text) => holds(file, text),
        None => record.image.is_none() && has_writers_mark(file),
    }
}

/// A record of version 1 does not say what was written, so only the mark on a file can show that it is unchanged.
fn has_writers_mark(file: &Path) -> bool {
    file.canonicalize().is_ok_and(|file| mark::is_current(&file, WRITER_NAME))
}

fn holds(file: &Path, text: &str) -> bool {
    read_text(file).is_ok_and(|content| clean_line(&content, Order::Logical) == text)
}
