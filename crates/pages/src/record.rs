//! The file `PAGE.draft.json`, which says where each line of a page was cut from and how sure its reading is.

use std::path::{Path, PathBuf};

use ocrtrain_data::{Rect, read_text};
use ocrtrain_recognise::Reading;
use ocrtrain_run::{Result, fail};
use serde::{Deserialize, Serialize};

use crate::align::Mismatch;

pub(crate) const SUFFIX: &str = ".draft.json";
const VERSION: u32 = 1;
/// A character whose confidence is below this is doubtful.
const DOUBTFUL: f32 = 0.9;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PageRecord {
    version: u32,
    /// The page's file, and its number if the file has several.
    pub page: String,
    /// A hash of the page's pixels, in hexadecimal.
    pub fingerprint: String,
    /// The characters of the model's alphabet that are hard to type.
    pub palette: String,
    pub lines: Vec<LineRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LineRecord {
    /// The name of its files, without their types.
    pub name: String,
    /// Its left, top, right and bottom edges on the page, in pixels.
    pub bounds: [i32; 4],
    pub reading: Guess,
    /// Why `align` left it as a draft.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Mismatch>,
}

/// What a model read in a line.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Guess {
    pub text: String,
    pub confidence: f32,
    /// The positions of the doubtful code points in the text.
    pub doubtful: Vec<u32>,
}

/// The one field that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl Guess {
    pub fn new(reading: &Reading) -> Self {
        let confidences = reading.characters.iter().flat_map(|part| part.text.chars().map(|_| part.confidence));
        let doubtful = (0..).zip(confidences).filter(|&(_, confidence)| confidence < DOUBTFUL).map(|(index, _)| index);
        Self { text: reading.text.clone(), confidence: reading.confidence, doubtful: doubtful.collect() }
    }
}

impl LineRecord {
    /// Whether this line and one with these bounds share more than half of the smaller one's area.
    pub fn overlaps(&self, other: Rect) -> bool {
        let area = |left: i32, top: i32, right: i32, bottom: i32| {
            (f64::from(right) - f64::from(left)).max(0.0) * (f64::from(bottom) - f64::from(top)).max(0.0)
        };
        let [left, top, right, bottom] = self.bounds;
        let shared = area(left.max(other.left), top.max(other.top), right.min(other.right), bottom.min(other.bottom));
        2.0 * shared > area(left, top, right, bottom).min(area(other.left, other.top, other.right, other.bottom))
    }
}

impl PageRecord {
    pub fn new(page: String, fingerprint: u64, palette: String) -> Self {
        Self { version: VERSION, page, fingerprint: format!("{fingerprint:016x}"), palette, lines: Vec::new() }
    }

    pub fn path(folder: &Path, page_name: &str) -> PathBuf {
        folder.join(format!("{page_name}{SUFFIX}"))
    }

    pub fn open(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        let record = serde_json::from_str::<Self>(&text);
        let version = match &record {
            Ok(record) => record.version,
            Err(_) => serde_json::from_str(&text).map_or(VERSION, |Versioned { version }| version),
        };
        if version > VERSION {
            fail!("{}: it has version {version}, and this release reads {VERSION}; upgrade ocrtrain", path.display());
        }
        match record {
            Ok(record) if record.lines.iter().all(|line| is_file_name(&line.name)) => Ok(record),
            Ok(_) => fail!("{}: a line's name in it is a path; remove the file", path.display()),
            Err(cause) => fail!("{}: it is damaged ({cause}); remove it, which loses no transcription", path.display()),
        }
    }
}

fn is_file_name(name: &str) -> bool {
    Path::new(name).file_name().is_some_and(|file_name| file_name == name)
}

/// Whether a character belongs on the palette: no plain keyboard has it, and it needs no input method of its own.
pub(crate) fn is_hard_to_type(character: char) -> bool {
    let is_ideograph_or_syllable =
        matches!(character, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{20000}'..);
    !character.is_ascii() && !character.is_whitespace() && !character.is_control() && !is_ideograph_or_syllable
}
