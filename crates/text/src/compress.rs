//! Tesseract's compressed recoder, which spells Hangul by its letters and Han by its radicals.

use std::collections::{BTreeSet, HashMap};

use crate::recoder::MAX_SEQUENCE;
use crate::{Error, Recoder, Unicharset, unicharset::SPECIAL_ENTRIES};

const SYLLABLES: std::ops::RangeInclusive<u32> = 0xAC00..=0xD7A3;
/// The numbers of Hangul's leading consonants, vowels and endings.
const JAMO: [u32; 3] = [19, 21, 28];
/// The numbers in a radical table are below this.
const RADIX: u32 = 29;
/// The blank's code, until the codes are renumbered.
const BLANK: u32 = 1;

/// The radicals and strokes of Han characters: `radical-stroke.txt` from Tesseract's langdata.
#[derive(Clone, Debug, Default)]
pub struct Radicals(HashMap<char, Vec<u32>>);

impl Radicals {
    /// Reads rows of a decimal code point and its numbers.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let rows = text.lines().map(str::trim).zip(1..).filter(|(row, _)| !row.is_empty() && !row.starts_with('#'));
        let entry = |row: &str| {
            let numbers: Vec<u32> = row.split_whitespace().map(|number| number.parse().ok()).collect::<Option<_>>()?;
            let (&code_point, parts) = numbers.split_first()?;
            let fits = (1..MAX_SEQUENCE).contains(&parts.len()) && parts.iter().all(|&part| part < RADIX);
            Some((char::from_u32(code_point)?, parts.to_vec())).filter(|_| fits)
        };
        rows.map(|(row, number)| entry(row).ok_or(Error::Radicals(number))).collect::<Result<_, _>>().map(Self)
    }
}

/// The leading consonant, vowel and ending of a Hangul syllable, numbered one kind after another.
pub(crate) fn jamo(syllable: char) -> Option<[u32; 3]> {
    let index = Some(u32::from(syllable)).filter(|code| SYLLABLES.contains(code))? - SYLLABLES.start();
    let [leads, vowels, endings] = JAMO;
    Some([index / (vowels * endings), leads + index / endings % vowels, leads + vowels + index % endings])
}

impl Recoder {
    /// Gives each code point a code, except that Hangul syllables and the characters in `radicals` are spelled with
    /// several. The two marker entries share the last code, which is the CTC blank.
    pub fn compress(unicharset: &Unicharset, radicals: &Radicals) -> Self {
        let code_points: BTreeSet<char> = unicharset.printable().flat_map(|(_, text)| text.chars()).collect();
        let first_jamo = unicharset.texts().len().max(code_points.len() + 1) as u32;
        let first_radical = first_jamo + JAMO.iter().sum::<u32>();

        let (mut direct, mut repeats) = (HashMap::from([(' ', 0)]), HashMap::new());
        let mut spell = |text: &str| -> Vec<u32> {
            let single = text.parse::<char>().ok();
            if let Some(parts) = single.and_then(|character| radicals.0.get(&character)) {
                let number = parts.iter().fold(0u32, |number, &part| number.wrapping_mul(RADIX).wrapping_add(part));
                let seen: u32 = *repeats.entry(number).and_modify(|seen| *seen += 1).or_default();
                let tiebreak = (seen > 0).then_some(RADIX + seen);
                return parts.iter().copied().chain(tiebreak).map(|part| first_radical + part).collect();
            }
            if let Some(letters) = single.and_then(jamo) {
                return letters.map(|letter| first_jamo + letter).to_vec();
            }
            let mut code = |character| {
                let next = direct.len() as u32 + BLANK;
                *direct.entry(character).or_insert(next)
            };
            text.chars().map(&mut code).collect()
        };
        let spelled = |(id, text)| if (1..SPECIAL_ENTRIES).contains(&id) { vec![BLANK] } else { spell(text) };
        let mut sequences: Vec<Vec<u32>> = unicharset.texts().enumerate().map(spelled).collect();

        // A radical has another code in each position, so that the network knows how far into a character it is.
        let mut offset = 0;
        for position in 0..MAX_SEQUENCE {
            let mut span = 0;
            for code in sequences.iter_mut().filter_map(|codes| codes.get_mut(position)) {
                span = code.saturating_sub(first_radical).max(span);
                *code += offset;
            }
            if span == 0 {
                break;
            }
            offset += span + 1;
        }

        let used: BTreeSet<u32> = sequences.iter().flatten().copied().filter(|&code| code != BLANK).collect();
        let dense: HashMap<u32, u32> = used.into_iter().chain([BLANK]).zip(0..).collect();
        sequences.iter_mut().flatten().for_each(|code| *code = dense[code]);
        Self::of(sequences)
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
