//! The file `PAGE.draft.json`, which says where each line of a page was cut from and what was written for it.

use std::fmt;
use std::path::{Path, PathBuf};

use ocrtrain_files::{Error, InFile, Problem, read_text};
use serde::{Deserialize, Serialize};

/// The end of the name of a page's record.
pub const RECORD_SUFFIX: &str = ".draft.json";
const VERSION: u32 = 2;

/// The lines that were cut from one page. Version 1 lacks the fields that are optional.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PageRecord {
    version: u32,
    /// The page's file as it was named, and its number if the file has several.
    pub page: String,
    /// Where to find the page again.
    pub source: Option<PageSource>,
    /// A hash of the page's pixels, in hexadecimal. The page is known by it, whatever its file is called.
    pub fingerprint: String,
    /// The characters of the model's alphabet that are hard to type.
    pub palette: String,
    /// Its lines.
    pub lines: Vec<LineRecord>,
}

/// One page of a file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PageSource {
    /// The file, relative to the record's folder, so that the two can be moved together.
    pub file: String,
    /// The page's position in it, from 0.
    pub index: usize,
}

/// One line, as it was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineRecord {
    /// The name of its files, without their types.
    pub name: String,
    /// The left, top, right and bottom edges of the upright box around it on the page, in pixels.
    pub bounds: [i32; 4],
    /// Its own corners on the page, clockwise from the top of its beginning.
    pub corners: Option<[[i32; 2]; 4]>,
    /// A hash of its image's pixels, in hexadecimal.
    pub image: Option<String>,
    /// What the model read.
    pub reading: Guess,
    /// The transcription that `align` wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aligned: Option<String>,
    /// Whether that has a form which the user chose with `--keep`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub chosen: bool,
    /// Why `align` left it as a draft.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Mismatch>,
}

/// What a model read in a line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Guess {
    /// The text.
    pub text: String,
    /// The chance that all of it is right.
    pub confidence: f32,
    /// The positions of the doubtful code points in the text.
    pub doubtful: Vec<u32>,
}

/// Why `align` did not take a line as ground truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mismatch {
    /// The text has nothing like it. It may be a header, a page number, or a stain.
    NotFound,
    /// The text has something like it, but the reading differs too much, or by a whole word.
    Differs,
    /// It is not certain where in the text it begins or ends.
    UnsureEnd,
    /// It fits several places in the text, or it fits one that the lines around it do not confirm.
    Unconfirmed,
    /// The text has a mark, such as that of a note, which may not be printed.
    Markup,
    /// The text has a form that an editor seems to have put in place of the printed one.
    Substitution,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::NotFound => "not found in the text",
            Self::Differs => "too different from the text",
            Self::UnsureEnd => "with an unsure beginning or end",
            Self::Unconfirmed => "not confirmed by the lines around",
            Self::Markup => "with a mark in the text that may not be printed",
            Self::Substitution => "spelled otherwise in the text",
        })
    }
}

/// The one field that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl PageRecord {
    /// A record that has no lines yet.
    pub fn new(page: String, source: Option<PageSource>, fingerprint: u64, palette: String) -> Self {
        Self { version: VERSION, page, source, fingerprint: Self::hash(fingerprint), palette, lines: Vec::new() }
    }

    /// A hash as a record holds it.
    pub fn hash(fingerprint: u64) -> String {
        format!("{fingerprint:016x}")
    }

    /// Where the record of a page lies.
    pub fn path(folder: &Path, page_name: &str) -> PathBuf {
        folder.join(format!("{page_name}{RECORD_SUFFIX}"))
    }

    /// Reads a record of this version or of an earlier one.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::parse(&read_text(path)?).in_file(path)
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let record = serde_json::from_str::<Self>(text);
        let version = match &record {
            Ok(record) => record.version,
            Err(_) => serde_json::from_str(text).map_or(VERSION, |Versioned { version }| version),
        };
        Err(Problem::new(match record {
            _ if version > VERSION => {
                format!("it has version {version}, and this release reads {VERSION}; upgrade ocrtrain")
            }
            Ok(record) if record.lines.iter().all(|line| is_file_name(&line.name)) => return Ok(record),
            Ok(_) => "a line's name in it is a path; remove the file".into(),
            Err(cause) => format!("it is damaged ({cause}); remove it, which loses no transcription"),
        }))
    }
}

fn is_file_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|file_name| file_name == name)
}
