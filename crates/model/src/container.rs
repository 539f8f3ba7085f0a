//! The `.traineddata` container: a table of offsets, then the components in slot order.

use std::collections::BTreeMap;

use ocrtrain_text::wire::{Reader, Writer};

use crate::error::Error;

/// The table has a slot for each kind of component that Tesseract knows.
const SLOTS: usize = 24;
/// The table has this offset for a component that the file lacks.
const ABSENT: i64 = -1;

pub(crate) const CONFIG: usize = 0;
/// Tesseract runs its legacy engine only if a model has these.
pub(crate) const LEGACY_TEMPLATES: usize = 3;
pub(crate) const LSTM: usize = 17;
pub(crate) const PUNCTUATION: usize = 18;
pub(crate) const WORDS: usize = 19;
pub(crate) const NUMBERS: usize = 20;
pub(crate) const UNICHARSET: usize = 21;
pub(crate) const RECODER: usize = 22;
pub(crate) const VERSION: usize = 23;

/// The components of a traineddata, not yet interpreted.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Container(BTreeMap<usize, Vec<u8>>);

impl Container {
    /// The suffix that each component has as a file of its own, by slot.
    pub const SUFFIXES: [&str; SLOTS] = [
        "config",
        "unicharset",
        "unicharambigs",
        "inttemp",
        "pffmtable",
        "normproto",
        "punc-dawg",
        "word-dawg",
        "number-dawg",
        "freq-dawg",
        "fixed-length-dawgs",
        "cube-unicharset",
        "cube-word-dawg",
        "shapetable",
        "bigram-dawg",
        "unambig-dawg",
        "params-model",
        "lstm",
        "lstm-punc-dawg",
        "lstm-word-dawg",
        "lstm-number-dawg",
        "lstm-unicharset",
        "lstm-recoder",
        "version",
    ];

    /// Splits a file into its components.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut reader = Reader::new(bytes);
        let slots = reader.get::<u32>()? as usize;
        if !(1..=SLOTS).contains(&slots) {
            return Err(Error::Format("it is not a traineddata file".into()));
        }
        let offsets = reader.array::<i64>(slots)?;
        let table_end = bytes.len() - reader.rest().len();

        // A component ends where the next one starts, so they are read from the last to the first.
        let mut end = bytes.len();
        let mut components = BTreeMap::new();
        for (slot, &offset) in offsets.iter().enumerate().rev() {
            if offset == ABSENT {
                continue;
            }
            let start = usize::try_from(offset).unwrap_or(usize::MAX);
            if !(table_end..=end).contains(&start) {
                let cause = format!("its {} component lies outside the file; it is truncated", name(slot));
                return Err(Error::Format(cause));
            }
            components.insert(slot, bytes[start..end].to_vec());
            end = start;
        }
        Ok(Self(components))
    }

    /// Joins the components into a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.put(SLOTS as u32);
        let mut offset = size_of::<u32>() + SLOTS * size_of::<i64>();
        for slot in 0..SLOTS {
            out.put(if self.0.contains_key(&slot) { offset as i64 } else { ABSENT });
            offset += self.get(slot).map_or(0, <[u8]>::len);
        }
        for component in self.0.values() {
            out.extend(component);
        }
        out
    }

    /// The name and size in bytes of each component.
    pub fn components(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.0.iter().map(|(&slot, bytes)| (name(slot), bytes.len()))
    }

    /// The slot, suffix and bytes of each component.
    pub fn parts(&self) -> impl Iterator<Item = (usize, &'static str, &[u8])> {
        self.0.iter().map(|(&slot, bytes)| (slot, Self::SUFFIXES[slot], &bytes[..]))
    }

    /// Sets the component that has one of the [`SUFFIXES`](Self::SUFFIXES), or removes it if `bytes` is empty.
    pub fn replace(&mut self, suffix: &str, bytes: Vec<u8>) -> Result<(), Error> {
        let Some(slot) = Self::SUFFIXES.iter().position(|&known| known == suffix) else {
            let cause = format!("no component is called {suffix:?}; they are {}", Self::SUFFIXES.join(", "));
            return Err(Error::Format(cause));
        };
        if bytes.is_empty() {
            self.take(slot);
        } else {
            self.set(slot, bytes);
        }
        Ok(())
    }

    /// The `lstm` component, which a starter traineddata lacks.
    pub fn network(&self) -> Option<&[u8]> {
        self.get(LSTM)
    }

    pub(crate) fn get(&self, slot: usize) -> Option<&[u8]> {
        self.0.get(&slot).map(Vec::as_slice)
    }

    pub(crate) fn set(&mut self, slot: usize, bytes: Vec<u8>) {
        self.0.insert(slot, bytes);
    }

    pub(crate) fn take(&mut self, slot: usize) -> Option<Vec<u8>> {
        self.0.remove(&slot)
    }
}

/// Returns the name by which users are told of a component. Those of the legacy engine all share one.
fn name(slot: usize) -> &'static str {
    if (CONFIG + 1..LSTM).contains(&slot) { "legacy engine" } else { Container::SUFFIXES[slot] }
}
