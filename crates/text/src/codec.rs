//! Between transcriptions and the codes that a network emits.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use crate::{Error, Radicals, Recoder, Unicharset, Units, compress::jamo, is_right_to_left};

/// How the entries of a new alphabet become network outputs.
#[derive(Clone, Copy, Debug)]
pub enum Recoding<'a> {
    /// One output for each entry.
    PassThrough,
    /// See [`Recoder::compress`].
    Compressed(&'a Radicals),
}

/// A unicharset with its recoder and the code of the CTC blank.
#[derive(Clone, Debug)]
pub struct Codec {
    unicharset: Unicharset,
    recoder: Recoder,
    blank: u32,
    ids: HashMap<String, usize>,
    texts: HashMap<Vec<u32>, String>,
    /// The proper beginnings of the sequences in `texts`.
    prefixes: HashSet<Vec<u32>>,
    /// In bytes.
    longest_text: usize,
}

impl Codec {
    /// An alphabet with an entry for each code point of `texts`, and the compressed recoder.
    pub fn from_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        Self::from_units(texts, Units::CodePoints, Recoding::Compressed(&Radicals::default()))
    }

    /// The alphabet of `texts`, which are in visual order.
    pub fn from_units<'a>(texts: impl IntoIterator<Item = &'a str>, units: Units, recoding: Recoding) -> Self {
        Self::from_unicharset(Unicharset::from_units(texts, units), recoding)
    }

    /// A new recoder for a unicharset that opens with the space and Tesseract's two markers, as all of ours do.
    pub fn from_unicharset(unicharset: Unicharset, recoding: Recoding) -> Self {
        let recoder = match recoding {
            Recoding::PassThrough => Recoder::pass_through(unicharset.texts().len()),
            Recoding::Compressed(radicals) => Recoder::compress(&unicharset, radicals),
        };
        let blank = recoder.sequences().get(2).map_or(0, |codes| codes[0]);
        Self::index(unicharset, recoder, blank)
    }

    /// This alphabet with an entry added for each character of `texts` that it cannot spell. No id or code changes.
    ///
    /// Each gets a new output, except for a Hangul syllable whose letters all have outputs already.
    pub fn extended<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut missing = BTreeSet::new();
        for word in texts.into_iter().flat_map(str::split_whitespace).collect::<HashSet<_>>() {
            if self.spell(word).is_err() {
                missing.extend(word.matches(|_| true).filter(|&character| !self.ids.contains_key(character)));
            }
        }
        // An entry that a damaged recoder cannot emit must not be entered twice.
        let entries: HashSet<&str> = self.unicharset.texts().collect();
        missing.retain(|text| !entries.contains(text));

        let letters_of = |text: &str| text.parse().ok().and_then(jamo);
        let mut sequences = self.recoder.sequences()[..self.unicharset.texts().len()].to_vec();
        let syllables = self.unicharset.texts().zip(&sequences).filter(|(_, codes)| codes.len() == 3);
        let letters: HashMap<u32, u32> = syllables
            .filter_map(|(text, codes)| Some(letters_of(text)?.into_iter().zip(codes.clone())))
            .flatten()
            .collect();
        let mut unused = self.recoder.outputs() as u32..;
        for text in &missing {
            let spelled =
                letters_of(text).and_then(|parts| parts.iter().map(|part| letters.get(part).copied()).collect());
            sequences.push(spelled.unwrap_or_else(|| unused.by_ref().take(1).collect()));
        }
        let mut unicharset = self.unicharset.clone();
        unicharset.append(&missing.iter().copied().collect::<Vec<_>>());
        if missing.is_empty() { self.clone() } else { Self::index(unicharset, Recoder::of(sequences), self.blank) }
    }

    /// This alphabet with directions under which Tesseract does not print Arabic-Indic numbers backwards.
    pub fn with_numbers_in_order(&self) -> Self {
        Self { unicharset: self.unicharset.with_numbers_in_order(), ..self.clone() }
    }

    /// This alphabet for reading only the entries that are `allowed`. It still spells all of them.
    pub fn limited_to(&self, allowed: impl Fn(&str) -> bool) -> Self {
        let mut limited = self.clone();
        limited.texts.retain(|_, text| allowed(text));
        limited
    }

    /// Whether most of its letters run from right to left.
    pub fn is_right_to_left(&self) -> bool {
        is_right_to_left(&self.unicharset.printable().map(|(_, text)| text).collect::<String>())
    }

    /// Joins the parts of a model. Without `blank`, the blank is the code of the third entry, as in a starter
    /// traineddata.
    pub fn new(unicharset: Unicharset, recoder: Recoder, blank: Option<u32>) -> Result<Self, Error> {
        let (entries, sequences) = (unicharset.texts().len(), recoder.sequences());
        if sequences.len() < entries {
            let cause = format!("covers {} of the unicharset's {entries} entries", sequences.len());
            return Err(Error::Recoder(cause));
        }
        let blank = (blank.or(sequences.get(2).map(|codes| codes[0])))
            .filter(|&blank| (blank as usize) < recoder.outputs())
            .ok_or_else(|| Error::Recoder("has no code for the blank".into()))?;
        Ok(Self::index(unicharset, recoder, blank))
    }

    fn index(unicharset: Unicharset, recoder: Recoder, blank: u32) -> Self {
        let (mut ids, mut texts, mut prefixes) = (HashMap::default(), HashMap::default(), HashSet::default());
        for (id, text) in unicharset.printable() {
            let codes = &recoder.sequences()[id];
            if !codes.contains(&blank) {
                ids.insert(text.to_owned(), id);
                texts.insert(codes.clone(), text.to_owned());
                prefixes.extend((1..codes.len()).map(|length| codes[..length].to_vec()));
            }
        }
        let longest_text = ids.keys().map(String::len).max().unwrap_or(0);
        Self { unicharset, recoder, blank, ids, texts, prefixes, longest_text }
    }

    /// The characters.
    pub fn unicharset(&self) -> &Unicharset {
        &self.unicharset
    }

    /// Their codes.
    pub fn recoder(&self) -> &Recoder {
        &self.recoder
    }

    /// The code of the CTC blank, which Tesseract calls null.
    pub fn blank(&self) -> u32 {
        self.blank
    }

    /// The codes of a line in visual order, or the first character that the alphabet cannot spell.
    ///
    /// As in Tesseract, the shortest entry that lets the rest be spelled is taken at each point. Stock alphabets have
    /// no tatweel and no `fi` or `fl` ligature, because Tesseract drops the first and spells out the others: so do we,
    /// for an alphabet that lacks them.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>, char> {
        let mut codes = Vec::with_capacity(text.len());
        self.ids(text)?.into_iter().for_each(|id| codes.extend(&self.recoder.sequences()[id]));
        Ok(codes)
    }

    /// The entries whose codes [`encode`](Self::encode) gives.
    pub fn ids(&self, text: &str) -> Result<Vec<usize>, char> {
        let mut text = Cow::Borrowed(text);
        for (special, plain) in [("\u{640}", ""), ("\u{FB01}", "fi"), ("\u{FB02}", "fl")] {
            if text.contains(special) && !self.ids.contains_key(special) {
                text = text.replace(special, plain).into();
            }
        }
        self.spell(&text)
    }

    fn spell(&self, text: &str) -> Result<Vec<usize>, char> {
        // `first[i]` is the id and end of the entry that starts a complete spelling of `text[i..]`.
        let mut first = vec![None; text.len()];
        for (start, _) in text.char_indices().rev() {
            first[start] = self.entries_at(text, start).find(|&(_, end)| end == text.len() || first[end].is_some());
        }
        let (mut ids, mut position) = (Vec::with_capacity(text.len()), 0);
        while position < text.len() {
            let (id, end) = first[position].ok_or_else(|| self.first_unknown(text))?;
            ids.push(id);
            position = end;
        }
        Ok(ids)
    }

    /// The id and end of each entry that matches `text` at `start`, shortest first.
    fn entries_at<'a>(&'a self, text: &'a str, start: usize) -> impl Iterator<Item = (usize, usize)> + 'a {
        (start + 1..=text.len().min(start + self.longest_text))
            .filter_map(move |end| Some((*self.ids.get(text.get(start..end)?)?, end)))
    }

    /// The character at the farthest point that some sequence of entries reaches.
    fn first_unknown(&self, text: &str) -> char {
        let mut reached = HashSet::from_iter([0]);
        let mut unknown = char::REPLACEMENT_CHARACTER;
        for (start, character) in text.char_indices() {
            if reached.contains(&start) {
                unknown = character;
                reached.extend(self.entries_at(text, start).map(|(_, end)| end));
            }
        }
        unknown
    }

    /// The entry that exactly these codes spell.
    pub fn text_of(&self, codes: &[u32]) -> Option<&str> {
        self.texts.get(codes).map(String::as_str)
    }

    /// Whether more codes can follow these within one entry.
    pub fn continues(&self, codes: &[u32]) -> bool {
        self.prefixes.contains(codes)
    }
}

/// The fewest time steps in which CTC can emit `codes`: one each, and a blank between equal neighbours.
pub fn steps_needed(codes: &[u32]) -> usize {
    codes.len() + codes.windows(2).filter(|pair| pair[0] == pair[1]).count()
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
        assert_eq!((new.encode("ba 너간"), new.blank()), (old.encode("ba 너간"), old.blank()));
        assert_eq!(["±", "건", "물"].map(|text| new.encode(text).unwrap().len()), [1, 3, 1]);
        assert_eq!(new.recoder().outputs(), old.recoder().outputs() + 2);
    }

    #[test]
    fn repeats_need_a_blank_between_them() {
        assert_eq!(steps_needed(&[1, 1, 2, 1]), 5);
    }
}
