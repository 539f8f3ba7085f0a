//! The running text of a book, with an index by which any line can be found in it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use ocrtrain_files::read_text;
use ocrtrain_job::{Result, fail};
use ocrtrain_text::{HYPHENS, Order, SOFT_HYPHEN, clean_line, is_unspaced};

use super::key::{DASH, key_of};
use super::markup;
use crate::discover::{files_within, has_extension, stem};

/// The limit for all of the text. It is that of some 30,000 pages.
const MAX_BYTES: usize = 100_000_000;
/// The index holds every run of this many keys.
const GRAM_LENGTH: usize = 6;
/// A text with more different keys than this is in a script whose characters each say more, so its runs are half as long.
const LARGE_ALPHABET: usize = 300;
/// A run that occurs more often than this is looked for only at so many places.
const MAX_OCCURRENCES: usize = 32;

/// What stands between two keys of the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gap {
    None,
    /// A line break with no space beside it. It may fall anywhere, even within a word.
    LineBreak,
    Space,
    /// The beginning or the end of a file.
    FileEdge,
}

#[derive(Default)]
pub(crate) struct RunningText {
    pub(super) keys: Vec<char>,
    /// The gap before each key.
    gaps: Vec<Gap>,
    /// The characters as they were written, without the spaces.
    characters: String,
    /// Where each key's character and its marks begin in `characters`.
    offsets: Vec<u32>,
    /// The keys of each file, by its stem in lower case.
    files: HashMap<String, Range<usize>>,
    /// The hash and the position of every run of keys, sorted.
    grams: Vec<(u32, u32)>,
    pub(super) gram_length: usize,
    /// For two [kinds](kind_of) of character, how much more often there is a space between them than not.
    spacing: HashMap<(char, char), i32>,
    /// The hyphen that the text itself uses most.
    pub(super) hyphen: char,
}

impl RunningText {
    /// Reads a file, or all `.txt` files in a folder.
    pub fn open(path: &Path) -> Result<Self> {
        let is_text = |file: &Path| has_extension(file, "txt");
        let files = if path.is_dir() { files_within(path, is_text)? } else { vec![path.to_owned()] };
        let mut text = Self::default();
        for file in files {
            if ["xml", "html", "hocr", "pdf", "docx", "odt", "rtf"].iter().any(|kind| has_extension(&file, kind)) {
                fail!("{}: it is not plain text; save its text as a .txt file", file.display());
            }
            let contents = read_text(&file)?;
            if text.characters.len() + contents.len() > MAX_BYTES {
                fail!(
                    "{}: the limit for a running text is {MAX_BYTES} bytes; align one volume at a time",
                    path.display()
                );
            }
            let name = stem(&file).to_lowercase();
            text.add(name.strip_suffix(".gt").unwrap_or(&name), &contents);
        }
        if text.keys.is_empty() {
            fail!(
                "{}: it has no text; give the text of the pages, as a file or a folder of .txt files",
                path.display()
            );
        }
        Ok(text.indexed())
    }

    pub(super) fn add(&mut self, name: &str, contents: &str) {
        let start = self.keys.len();
        let mut gap = Gap::FileEdge;
        for row in markup::removed_from(contents).split('\n') {
            if gap != Gap::FileEdge && (row.is_empty() || row.starts_with(char::is_whitespace)) {
                gap = Gap::Space;
            }
            let visible = row.replace(|c: char| c == SOFT_HYPHEN || (c.is_control() && !c.is_whitespace()), "");
            for character in clean_line(&visible, Order::Logical).chars() {
                if character == ' ' {
                    gap = Gap::Space;
                    continue;
                }
                if let Some(key) = key_of(character) {
                    self.push(key, gap);
                    gap = Gap::None;
                }
                self.characters.push(character);
            }
            if gap == Gap::None && !row.ends_with(SOFT_HYPHEN) {
                gap = if row.ends_with(char::is_whitespace) { Gap::Space } else { Gap::LineBreak };
            }
        }
        self.files.insert(name.into(), start..self.keys.len());
    }

    fn push(&mut self, key: char, gap: Gap) {
        if let Some(&previous) = self.keys.last()
            && let Gap::Space | Gap::None = gap
        {
            *self.spacing.entry((kind_of(previous), kind_of(key))).or_default() +=
                if gap == Gap::Space { 1 } else { -1 };
        }
        self.keys.push(key);
        self.gaps.push(gap);
        self.offsets.push(self.characters.len() as u32);
    }

    pub(super) fn indexed(mut self) -> Self {
        let alphabet: HashSet<char> = self.keys.iter().copied().collect();
        let is_ideographic = self.keys.iter().filter(|&&key| key >= '\u{3040}').count() > self.keys.len() / 2;
        let says_more = alphabet.len() > LARGE_ALPHABET || is_ideographic;
        self.gram_length = if says_more { GRAM_LENGTH / 2 } else { GRAM_LENGTH };
        self.grams = self.keys.windows(self.gram_length).map(hash).zip(0..).collect();
        self.grams.sort_unstable();
        let uses = |&hyphen: &char| self.characters.matches(hyphen).count();
        self.hyphen = HYPHENS.into_iter().rev().max_by_key(uses).unwrap_or(DASH);
        self
    }

    /// Where a run of [`gram_length`](Self::gram_length) keys occurs.
    pub(super) fn occurrences(&self, gram: &[char]) -> impl Iterator<Item = usize> {
        let wanted = hash(gram);
        let first = self.grams.partition_point(|&(hash, _)| hash < wanted);
        let same = self.grams[first..].iter().take_while(move |&&(hash, _)| hash == wanted);
        same.take(MAX_OCCURRENCES).map(|&(_, position)| position as usize)
    }

    /// Whether the text has a transcription, apart from its spaces and from a hyphen at its end.
    pub fn contains(&self, transcription: &str) -> bool {
        let wanted: String = transcription.trim_end_matches(HYPHENS).split_whitespace().collect();
        self.characters.contains(&wanted)
    }

    /// The keys of the file that is named after a page.
    pub(super) fn file_of(&self, page_name: &str) -> Option<Range<usize>> {
        self.files.get(&page_name.to_lowercase()).cloned()
    }

    /// The gap before a key. After the last key, a file ends.
    pub(super) fn gap(&self, position: usize) -> Gap {
        self.gaps.get(position).copied().unwrap_or(Gap::FileEdge)
    }

    /// Whether a line can begin at this key without a hyphen being added to the line before.
    pub(super) fn is_word_boundary(&self, position: usize) -> bool {
        if self.gap(position) != Gap::None {
            return true;
        }
        let before = self.keys[position - 1];
        let after = self.keys[position];
        before == DASH || is_unspaced(before) || is_unspaced(after) || self.written(position).starts_with('—')
    }

    /// Whether the text usually has a space between characters like this key and the one before it.
    pub(super) fn is_usually_spaced(&self, position: usize) -> bool {
        let kinds = (kind_of(self.keys[position - 1]), kind_of(self.keys[position]));
        self.spacing.get(&kinds).is_none_or(|&surplus| surplus >= 0)
    }

    /// The character of a key with its marks, as they were written.
    pub(super) fn written(&self, position: usize) -> &str {
        let end = self.offsets.get(position + 1).map_or(self.characters.len(), |&offset| offset as usize);
        &self.characters[self.offsets[position] as usize..end]
    }
}

/// All letters and digits of scripts that use spaces are of one kind, and those of other scripts are of a second.
fn kind_of(key: char) -> char {
    match key {
        _ if is_unspaced(key) => '字',
        _ if key.is_alphanumeric() => 'a',
        _ => key,
    }
}

fn hash(gram: &[char]) -> u32 {
    gram.iter().fold(0u32, |hash, &key| (hash.rotate_left(5) ^ u32::from(key)).wrapping_mul(0x9E37_79B1))
}
