//! Tesseract's table from unicharset entries to sequences of network outputs.

use crate::error::Error;
use crate::wire::{Reader, Writer};

/// Tesseract spells an entry with at most this many codes.
pub(crate) const MAX_SEQUENCE: usize = 9;
const MAX_CODES: i32 = 1 << 16;

/// The codes of each unicharset entry. Stock Chinese and Korean models spell one character with several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Recoder {
    sequences: Vec<Vec<u32>>,
}

impl Recoder {
    /// Builds a recoder in which entry `i` has code `i`.
    pub fn pass_through(entries: usize) -> Self {
        Self { sequences: (0..entries as u32).map(|id| vec![id]).collect() }
    }

    pub(crate) fn from_sequences(sequences: Vec<Vec<u32>>) -> Self {
        Self { sequences }
    }

    /// Reads the `lstm-recoder` component of a traineddata.
    pub fn read(reader: &mut Reader) -> Result<Self, Error> {
        let mut sequences = Vec::new();
        for id in 0..reader.get::<u32>()? {
            let _is_normalised = reader.get::<i8>()?;
            let codes = reader.vector::<i32>()?;
            if !(1..=MAX_SEQUENCE).contains(&codes.len()) || codes.iter().any(|code| !(0..MAX_CODES).contains(code)) {
                return Err(Error::Recoder(format!("has impossible codes for entry {id}")));
            }
            sequences.push(codes.into_iter().map(|code| code as u32).collect());
        }
        Ok(Self { sequences })
    }

    /// Writes the `lstm-recoder` component of a traineddata.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        out.put(self.sequences.len() as u32);
        for codes in &self.sequences {
            let is_normalised = 1i8;
            out.put(is_normalised);
            out.put_vector(codes);
        }
        out
    }

    /// The codes of each entry, by id.
    pub fn sequences(&self) -> &[Vec<u32>] {
        &self.sequences
    }

    /// How many outputs a network needs for these codes.
    pub fn outputs(&self) -> usize {
        self.sequences.iter().flatten().max().map_or(0, |&code| code as usize + 1)
    }
}
