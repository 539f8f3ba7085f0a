//! Tesseract's compressed recoder, which spells Hangul by its letters and Han by its radicals.

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;

use crate::error::Error;
use crate::recoder::{MAX_SEQUENCE, Recoder};
use crate::unicharset::{SPECIAL_ENTRIES, Unicharset};

const HANGUL_SYLLABLES: RangeInclusive<u32> = 0xAC00..=0xD7A3;
/// Hangul has this many leading consonants, vowels and endings. Together they are its letters, the jamo.
const LEADS: u32 = 19;
const VOWELS: u32 = 21;
const ENDINGS: u32 = 28;
/// Every number in a radical table is below this.
const RADIX: u32 = 29;
/// The blank has this code until the codes are renumbered.
const BLANK: u32 = 1;

/// The radicals and strokes of Han characters, as `radical-stroke.txt` in Tesseract's langdata lists them.
#[derive(Clone, Debug, Default)]
pub struct Radicals(HashMap<char, Vec<u32>>);

impl Radicals {
    /// Reads a table in which each row has a decimal code point and then the numbers of its parts.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut table = HashMap::new();
        for (row, number) in text.lines().map(str::trim).zip(1..) {
            if row.is_empty() || row.starts_with('#') {
                continue;
            }
            let (character, parts) = parse_row(row).ok_or(Error::Radicals(number))?;
            table.insert(character, parts);
        }
        Ok(Self(table))
    }
}

fn parse_row(row: &str) -> Option<(char, Vec<u32>)> {
    let numbers: Vec<u32> = row.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let (&code_point, parts) = numbers.split_first()?;
    if !(1..MAX_SEQUENCE).contains(&parts.len()) || parts.iter().any(|&part| part >= RADIX) {
        return None;
    }
    Some((char::from_u32(code_point)?, parts.to_vec()))
}

/// Returns the leading consonant, the vowel and the ending of a Hangul syllable.
///
/// The three kinds share one numbering, with the consonants first and the endings last.
pub(crate) fn jamo(syllable: char) -> Option<[u32; 3]> {
    let code_point = u32::from(syllable);
    if !HANGUL_SYLLABLES.contains(&code_point) {
        return None;
    }
    let index = code_point - HANGUL_SYLLABLES.start();
    let lead = index / (VOWELS * ENDINGS);
    let vowel = index / ENDINGS % VOWELS;
    let ending = index % ENDINGS;
    Some([lead, LEADS + vowel, LEADS + VOWELS + ending])
}

impl Recoder {
    /// Gives each code point a code, except that Hangul syllables and the characters in `radicals` are spelled with
    /// several. The two marker entries share the last code, which is the CTC blank.
    pub fn compress(unicharset: &Unicharset, radicals: &Radicals) -> Self {
        let mut speller = Speller::new(unicharset, radicals);
        let mut sequences = Vec::new();
        for (id, text) in unicharset.texts().enumerate() {
            let is_marker = (1..SPECIAL_ENTRIES).contains(&id);
            sequences.push(if is_marker { vec![BLANK] } else { speller.spell(text) });
        }
        separate_positions(&mut sequences, speller.first_radical);
        renumber(&mut sequences);
        Self::from_sequences(sequences)
    }
}

/// Gives entries provisional codes, from three ranges: plain code points first, then jamo, then radicals.
struct Speller<'a> {
    radicals: &'a Radicals,
    first_jamo: u32,
    first_radical: u32,
    plain_codes: HashMap<char, u32>,
    /// How many characters so far have had each sequence of radicals, which is read as a number in base [`RADIX`].
    sequence_counts: HashMap<u32, u32>,
}

impl<'a> Speller<'a> {
    fn new(unicharset: &Unicharset, radicals: &'a Radicals) -> Self {
        let code_points: BTreeSet<char> = unicharset.printable().flat_map(|(_, text)| text.chars()).collect();
        let first_jamo = unicharset.texts().len().max(code_points.len() + 1) as u32;
        Self {
            radicals,
            first_jamo,
            first_radical: first_jamo + LEADS + VOWELS + ENDINGS,
            plain_codes: HashMap::from([(' ', 0)]),
            sequence_counts: HashMap::new(),
        }
    }

    fn spell(&mut self, text: &str) -> Vec<u32> {
        if let Ok(character) = text.parse::<char>() {
            if let Some(parts) = self.radicals.0.get(&character) {
                return self.spell_with_radicals(parts);
            }
            if let Some(letters) = jamo(character) {
                return letters.map(|letter| self.first_jamo + letter).to_vec();
            }
        }
        text.chars().map(|character| self.plain_code(character)).collect()
    }

    /// A character that has the same radicals as an earlier one gets a further code, which tells the two apart.
    fn spell_with_radicals(&mut self, parts: &[u32]) -> Vec<u32> {
        let mut codes: Vec<u32> = parts.iter().map(|part| self.first_radical + part).collect();
        let sequence = parts.iter().fold(0u32, |number, &part| number.wrapping_mul(RADIX).wrapping_add(part));
        let earlier = self.sequence_counts.entry(sequence).or_default();
        if *earlier > 0 {
            codes.push(self.first_radical + RADIX + *earlier);
        }
        *earlier += 1;
        codes
    }

    fn plain_code(&mut self, character: char) -> u32 {
        let next = self.plain_codes.len() as u32 + BLANK;
        *self.plain_codes.entry(character).or_insert(next)
    }
}

/// Gives a radical a different code in each position, so that the network knows how far into a character it is.
fn separate_positions(sequences: &mut [Vec<u32>], first_radical: u32) {
    let mut offset = 0;
    for position in 0..MAX_SEQUENCE {
        let mut highest_radical = 0;
        for code in sequences.iter_mut().filter_map(|codes| codes.get_mut(position)) {
            highest_radical = code.saturating_sub(first_radical).max(highest_radical);
            *code += offset;
        }
        if highest_radical == 0 {
            break;
        }
        offset += highest_radical + 1;
    }
}

/// Numbers the codes from 0 without gaps, and puts the blank last.
fn renumber(sequences: &mut [Vec<u32>]) {
    let used: BTreeSet<u32> = sequences.iter().flatten().copied().filter(|&code| code != BLANK).collect();
    let new_codes: HashMap<u32, u32> = used.into_iter().chain([BLANK]).zip(0..).collect();
    for code in sequences.iter_mut().flatten() {
        *code = new_codes[code];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codes(text: &str, table: &str) -> Vec<Vec<u32>> {
        let recoder = Recoder::compress(&Unicharset::from_texts([text]), &Radicals::parse(table).unwrap());
        recoder.sequences()[SPECIAL_ENTRIES..].to_vec()
    }

    #[test]
    fn syllables_share_the_codes_of_their_letters() {
        assert_eq!(codes("a가간나", ""), [vec![1], vec![2, 4, 5], vec![2, 4, 6], vec![3, 4, 5]]);
    }

    #[test]
    fn characters_with_the_same_radicals_are_told_apart() {
        assert_eq!(codes("一丁七", "19968 3 4\n19969 3 4\n"), [vec![2, 3], vec![2, 3, 4], vec![1]]);
        assert!(Radicals::parse("19968 3\n\n19969 x").unwrap_err().to_string().contains("row 3"));
    }
}
