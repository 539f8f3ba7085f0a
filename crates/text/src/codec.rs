//! Converts between transcriptions and the codes that a network emits.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::compress::{Radicals, jamo};
use crate::error::Error;
use crate::order::is_right_to_left;
use crate::recoder::Recoder;
use crate::unicharset::Unicharset;
use crate::units::Units;

/// The id of the unicharset entry whose code a new model uses as the CTC blank.
const BLANK_ENTRY: usize = 2;
/// What Tesseract writes in place of the tatweel and of the `fi` and `fl` ligatures.
const REPLACEMENTS: [(&str, &str); 3] = [("\u{640}", ""), ("\u{FB01}", "fi"), ("\u{FB02}", "fl")];

/// How the entries of a new alphabet become network outputs.
#[derive(Clone, Copy, Debug)]
pub enum Recoding<'a> {
    /// Each entry has an output of its own.
    PassThrough,
    /// Hangul and Han characters share outputs. See [`Recoder::compress`].
    Compressed(&'a Radicals),
}

/// A model's alphabet: a unicharset with its recoder and the code of the CTC blank.
#[derive(Clone, Debug)]
pub struct Codec {
    unicharset: Unicharset,
    recoder: Recoder,
    blank: u32,
    id_by_text: HashMap<String, usize>,
    text_by_codes: HashMap<Vec<u32>, String>,
    /// Every sequence of codes that begins an entry without completing it.
    prefixes: HashSet<Vec<u32>>,
    longest_entry_bytes: usize,
}

/// An entry that was found in a text.
#[derive(Clone, Copy)]
struct Match {
    id: usize,
    /// The byte offset at which the entry ends.
    end: usize,
}

impl Codec {
    /// Builds an alphabet with an entry for each code point of `texts`, and with the compressed recoder.
    pub fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from_units(texts, Units::CodePoints, Recoding::Compressed(&Radicals::default()))
    }

    /// Builds the alphabet of `texts`, which are in visual order.
    pub fn from_units<'a>(texts: impl IntoIterator<Item = &'a str>, units: Units, recoding: Recoding) -> Self {
        Self::from_unicharset(Unicharset::from_units(texts, units), recoding)
    }

    /// Builds a new recoder for a unicharset. The unicharset must open with the space and Tesseract's two markers, as
    /// all of ours do.
    pub fn from_unicharset(unicharset: Unicharset, recoding: Recoding) -> Self {
        let recoder = match recoding {
            Recoding::PassThrough => Recoder::pass_through(unicharset.texts().len()),
            Recoding::Compressed(radicals) => Recoder::compress(&unicharset, radicals),
        };
        let blank = default_blank(&recoder).unwrap_or(0);
        Self::with_lookup_tables(unicharset, recoder, blank)
    }

    /// Joins the parts of a model. Without `blank`, the blank is the code of the third entry, as in a starter
    /// traineddata.
    pub fn new(unicharset: Unicharset, recoder: Recoder, blank: Option<u32>) -> Result<Self, Error> {
        let entries = unicharset.texts().len();
        let covered = recoder.sequences().len();
        if covered < entries {
            return Err(Error::Recoder(format!("covers {covered} of the unicharset's {entries} entries")));
        }
        match blank.or(default_blank(&recoder)) {
            Some(blank) if (blank as usize) < recoder.outputs() => {
                Ok(Self::with_lookup_tables(unicharset, recoder, blank))
            }
            _ => Err(Error::Recoder("has no code for the blank".into())),
        }
    }

    fn with_lookup_tables(unicharset: Unicharset, recoder: Recoder, blank: u32) -> Self {
        let mut id_by_text = HashMap::default();
        let mut text_by_codes = HashMap::default();
        let mut prefixes = HashSet::default();
        for (id, text) in unicharset.printable() {
            let codes = &recoder.sequences()[id];
            if codes.contains(&blank) {
                continue;
            }
            id_by_text.insert(text.to_owned(), id);
            text_by_codes.insert(codes.clone(), text.to_owned());
            for length in 1..codes.len() {
                prefixes.insert(codes[..length].to_vec());
            }
        }
        let longest_entry_bytes = id_by_text.keys().map(String::len).max().unwrap_or(0);
        Self { unicharset, recoder, blank, id_by_text, text_by_codes, prefixes, longest_entry_bytes }
    }

    /// Returns this alphabet with an entry added for each character of `texts` that it cannot spell. No existing id or
    /// code changes.
    ///
    /// Each new entry gets a new output, except for a Hangul syllable whose letters all have outputs already.
    pub fn extended<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Self {
        let missing = self.missing_characters(texts);
        if missing.is_empty() {
            return self.clone();
        }

        let code_by_jamo = self.code_by_jamo();
        let spell_with_known_jamo = |text: &str| -> Option<Vec<u32>> {
            let letters = jamo(text.parse().ok()?)?;
            letters.iter().map(|letter| code_by_jamo.get(letter).copied()).collect()
        };
        let mut sequences = self.recoder.sequences()[..self.unicharset.texts().len()].to_vec();
        let mut next_code = self.recoder.outputs() as u32;
        for text in &missing {
            if let Some(codes) = spell_with_known_jamo(text) {
                sequences.push(codes);
            } else {
                sequences.push(vec![next_code]);
                next_code += 1;
            }
        }

        let mut unicharset = self.unicharset.clone();
        unicharset.append(&missing);
        Self::with_lookup_tables(unicharset, Recoder::from_sequences(sequences), self.blank)
    }

    /// Returns the characters that must be added before every word of `texts` can be spelled, in code point order.
    fn missing_characters<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        let words: HashSet<&str> = texts.into_iter().flat_map(str::split_whitespace).collect();
        let mut missing = BTreeSet::new();
        for word in words {
            if self.spell(word).is_err() {
                let characters = word.matches(|_| true);
                missing.extend(characters.filter(|&character| !self.id_by_text.contains_key(character)));
            }
        }
        // A damaged recoder may be unable to emit an entry that the unicharset has. It must not be added again.
        let entries: HashSet<&str> = self.unicharset.texts().collect();
        missing.into_iter().filter(|text| !entries.contains(text)).collect()
    }

    /// Finds the code of each Hangul letter, from the syllables that the recoder spells with three codes.
    fn code_by_jamo(&self) -> HashMap<u32, u32> {
        let mut code_by_jamo = HashMap::default();
        for (text, codes) in self.unicharset.texts().zip(self.recoder.sequences()) {
            if let Some(letters) = text.parse().ok().and_then(jamo)
                && codes.len() == letters.len()
            {
                code_by_jamo.extend(letters.into_iter().zip(codes.iter().copied()));
            }
        }
        code_by_jamo
    }

    /// Returns this alphabet with its directions changed so that Tesseract does not print Arabic-Indic numbers
    /// backwards.
    pub fn with_numbers_in_order(&self) -> Self {
        Self { unicharset: self.unicharset.with_numbers_in_order(), ..self.clone() }
    }

    /// Returns an alphabet that decodes only the entries that are `allowed`. It still encodes all of them.
    pub fn limited_to(&self, allowed: impl Fn(&str) -> bool) -> Self {
        let mut limited = self.clone();
        limited.text_by_codes.retain(|_, text| allowed(text));
        limited
    }

    /// Returns an alphabet of only the space and the entries that are `allowed`, with the old code of each of its
    /// codes. The codes keep their order, and entries that shared a code still do.
    pub fn restricted(&self, allowed: impl Fn(&str) -> bool) -> (Self, Vec<u32>) {
        let entries = self.unicharset.printable().map(|(_, text)| text);
        let unicharset = Unicharset::from_entries(entries.filter(|&text| allowed(text)));
        let blank = [self.blank];
        let codes_of = |text: &str| self.id_by_text.get(text).map_or(&blank[..], |&id| &self.recoder.sequences()[id]);

        let used: BTreeSet<u32> = unicharset.texts().flat_map(codes_of).copied().chain(blank).collect();
        let old_codes: Vec<u32> = used.into_iter().collect();
        let renumber = |&code: &u32| old_codes.partition_point(|&other| other < code) as u32;
        let sequences = unicharset.texts().map(|text| codes_of(text).iter().map(renumber).collect()).collect();
        let codec = Self::with_lookup_tables(unicharset, Recoder::from_sequences(sequences), renumber(&self.blank));
        (codec, old_codes)
    }

    /// Whether most of the alphabet's letters run from right to left.
    pub fn is_right_to_left(&self) -> bool {
        let all_entries: String = self.unicharset.printable().map(|(_, text)| text).collect();
        is_right_to_left(&all_entries)
    }

    /// The list of entries.
    pub fn unicharset(&self) -> &Unicharset {
        &self.unicharset
    }

    /// The table from entries to codes.
    pub fn recoder(&self) -> &Recoder {
        &self.recoder
    }

    /// The code of the CTC blank, which Tesseract calls null.
    pub fn blank(&self) -> u32 {
        self.blank
    }

    /// Returns the codes of a line in visual order. The error is the first character that the alphabet cannot spell.
    ///
    /// As in Tesseract, the shortest entry that lets the rest be spelled is taken at each point. Stock alphabets have
    /// no tatweel and no `fi` or `fl` ligature, because Tesseract drops the first and spells out the others. We do the
    /// same for an alphabet that lacks them.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>, char> {
        let mut codes = Vec::with_capacity(text.len());
        for id in self.ids(text)? {
            codes.extend(&self.recoder.sequences()[id]);
        }
        Ok(codes)
    }

    /// Returns the ids of the entries with which [`encode`](Self::encode) spells a line.
    pub fn ids(&self, text: &str) -> Result<Vec<usize>, char> {
        let mut text = Cow::Borrowed(text);
        for (special, replacement) in REPLACEMENTS {
            if text.contains(special) && !self.id_by_text.contains_key(special) {
                text = text.replace(special, replacement).into();
            }
        }
        self.spell(&text)
    }

    fn spell(&self, text: &str) -> Result<Vec<usize>, char> {
        // `first[i]` is the shortest entry that starts a complete spelling of `text[i..]`.
        let mut first: Vec<Option<Match>> = vec![None; text.len()];
        for (start, _) in text.char_indices().rev() {
            let lets_the_rest_be_spelled = |found: &Match| found.end == text.len() || first[found.end].is_some();
            first[start] = self.matches_at(text, start).find(lets_the_rest_be_spelled);
        }

        let mut ids = Vec::with_capacity(text.len());
        let mut position = 0;
        while position < text.len() {
            let found = first[position].ok_or_else(|| self.first_unknown(text))?;
            ids.push(found.id);
            position = found.end;
        }
        Ok(ids)
    }

    /// Returns each entry that matches `text` at the byte offset `start`, shortest first.
    fn matches_at<'a>(&'a self, text: &'a str, start: usize) -> impl Iterator<Item = Match> + 'a {
        let farthest_end = text.len().min(start + self.longest_entry_bytes);
        (start + 1..=farthest_end).filter_map(move |end| {
            let id = *self.id_by_text.get(text.get(start..end)?)?;
            Some(Match { id, end })
        })
    }

    /// Returns the character at the farthest point that any sequence of entries reaches.
    fn first_unknown(&self, text: &str) -> char {
        let mut reached = HashSet::from_iter([0]);
        let mut unknown = char::REPLACEMENT_CHARACTER;
        for (start, character) in text.char_indices() {
            if reached.contains(&start) {
                unknown = character;
                reached.extend(self.matches_at(text, start).map(|found| found.end));
            }
        }
        unknown
    }

    /// Returns the entry that exactly these codes spell.
    pub fn text_of(&self, codes: &[u32]) -> Option<&str> {
        self.text_by_codes.get(codes).map(String::as_str)
    }

    /// Whether these codes are the beginning of a longer entry.
    pub fn continues(&self, codes: &[u32]) -> bool {
        self.prefixes.contains(codes)
    }
}

fn default_blank(recoder: &Recoder) -> Option<u32> {
    recoder.sequences().get(BLANK_ENTRY).map(|codes| codes[0])
}

/// Returns the fewest time steps in which CTC can emit `codes`: one for each, and a blank between equal neighbours.
pub fn steps_needed(codes: &[u32]) -> usize {
    let repeats = codes.windows(2).filter(|pair| pair[0] == pair[1]).count();
    codes.len() + repeats
}

#[cfg(test)]
mod tests {
    use super::*;

    fn codec(entries: &[&str]) -> Codec {
        let lines: String = entries.iter().map(|entry| format!("{entry} 0\n")).collect();
        let count = entries.len() + 3;
        let unicharset = Unicharset::parse(&format!("{count}\nNULL 0\nJoined 7\n|Broken|0|1 f\n{lines}")).unwrap();
        Codec::new(unicharset, Recoder::pass_through(count), None).unwrap()
    }

    #[test]
    fn the_shortest_entry_wins_unless_it_leads_nowhere() {
        let codec = codec(&["a", "b", "ab", "ac"]);
        assert_eq!(codec.encode("ab ac"), Ok(vec![3, 4, 0, 6]));
        assert_eq!(codec.encode("ac £a"), Err('£'));
        assert_eq!(codec.encode("Joined"), Err('J'));
    }

    #[test]
    fn ligatures_are_spelled_out_only_where_the_alphabet_lacks_them() {
        assert_eq!(codec(&["f", "i"]).encode("\u{FB01}"), Ok(vec![3, 4]));
        assert_eq!(codec(&["f", "i", "\u{FB01}"]).encode("\u{FB01}"), Ok(vec![5]));
    }

    #[test]
    fn extending_changes_no_old_code_and_reuses_the_letters_of_hangul() {
        let old = Codec::from_texts(["ab 간너"]);
        let new = old.extended(["a±b 건 물"]);
        assert_eq!(new.encode("ba 너간"), old.encode("ba 너간"));
        assert_eq!(new.blank(), old.blank());
        assert_eq!(["±", "건", "물"].map(|text| new.encode(text).unwrap().len()), [1, 3, 1]);
        assert_eq!(new.recoder().outputs(), old.recoder().outputs() + 2);
    }

    #[test]
    fn restricting_keeps_the_order_of_the_codes_that_are_left() {
        let old = Codec::from_texts(["ab12 간너"]);
        let (new, old_codes) = old.restricted(|text| "2b너".contains(text));
        let in_old_codes: Vec<u32> =
            new.encode("2b 너").unwrap().iter().map(|&code| old_codes[code as usize]).collect();
        assert_eq!(Ok(in_old_codes), old.encode("2b 너"));
        assert_eq!(old_codes[new.blank() as usize], old.blank());
        assert_eq!(new.recoder().outputs(), old_codes.len());
        assert_eq!(new.encode("a"), Err('a'));
    }

    #[test]
    fn repeats_need_a_blank_between_them() {
        assert_eq!(steps_needed(&[1, 1, 2, 1]), 5);
    }
}
