//! Finds the forms that an editor has put in place of the printed ones, such as `et` for `&`.
//!
//! A model that misreads a letter is mostly unsure of it, and reads that letter rightly far more often. So a difference
//! that recurs where the model is sure, and in a good share of the places that show its form, is likely an editor's.
//! Only a person can say for certain, so its lines stay drafts until they have chosen.

use std::cmp::Reverse;
use std::collections::HashMap;

use ocrtrain_data::state::Mismatch;
use ocrtrain_job::{Error, Result};
use serde::Serialize;

use super::differences::{Difference, Matched, Stretch, is_in_word};

/// A difference is a substitution if it has the count and the share of either pair.
const EVIDENCE: [(usize, f64); 2] = [(3, 0.3), (8, 0.05)];
/// No form that is less than a word is longer than this many characters.
const MAX_LETTERS: usize = 4;
const KEEP_PAGE: &str = "page";
const KEEP_TEXT: &str = "text";

/// A form that the running text has where the model surely reads another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Substitution {
    /// What the model reads. `-y` stands for a `y` at the end of a word, and `v-` for a `v` at its beginning.
    pub page: String,
    /// What the text has.
    pub text: String,
    /// How often the model is sure of it.
    pub count: usize,
    /// A word that has it, as it is read and as the text spells it.
    pub example: [String; 2],
    /// The form that `--keep` has chosen, if it has.
    pub kept: Option<String>,
}

/// Where in a word a form stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Place {
    Anywhere,
    End,
    Start,
    Whole,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Key {
    place: Place,
    read: String,
    written: String,
}

pub(crate) struct Substitutions<'a> {
    found: HashMap<Key, Substitution>,
    keep: &'a [String],
}

/// The ways to describe a difference, from the most general on, each with the stretch that it is about.
fn keys<'a>(matched: &Matched, difference: &'a Difference) -> Vec<(Key, &'a Stretch)> {
    let Difference { letters, words } = difference;
    let mut places = vec![(Place::Anywhere, letters)];
    if letters.range.end == words.range.end {
        places.push((Place::End, letters));
    }
    if letters.range.start == words.range.start {
        places.push((Place::Start, letters));
    }
    places.push((Place::Whole, words));
    let key = |(place, stretch): (Place, &'a Stretch)| {
        (Key { place, read: stretch.read.clone(), written: matched.text[stretch.range.clone()].into() }, stretch)
    };
    places.into_iter().map(key).collect()
}

impl Key {
    fn spelled(&self, form: &str) -> String {
        match self.place {
            _ if form.is_empty() => String::new(),
            Place::End => format!("-{form}"),
            Place::Start => format!("{form}-"),
            Place::Anywhere | Place::Whole => form.into(),
        }
    }
}

impl<'a> Substitutions<'a> {
    /// `alphabet` is the model's. What it cannot print it must misread, however sure it is.
    pub fn find<'m>(lines: impl Iterator<Item = &'m Matched> + Clone, alphabet: &str, keep: &'a [String]) -> Self {
        let differences =
            || lines.clone().flat_map(|line| line.differences.iter().map(move |difference| (line, difference)));
        let mut counts = HashMap::<Key, usize>::new();
        for (key, _) in
            differences().flat_map(|(line, difference)| keys(line, difference)).filter(|(_, stretch)| stretch.is_sure)
        {
            *counts.entry(key).or_default() += 1;
        }
        counts.retain(|key, count| {
            *count >= EVIDENCE[0].0 && key.written.chars().all(|c| c == ' ' || alphabet.contains(c))
        });
        let shown = times_shown(lines.clone(), counts.keys());
        counts.retain(|key, &mut count| {
            let share = count as f64 / shown[&key.read][key.place as usize].max(count) as f64;
            EVIDENCE.iter().any(|&(least_count, least_share)| count >= least_count && share >= least_share)
        });

        let mut found = HashMap::new();
        for (line, difference) in differences() {
            // A substitution goes by the narrowest place that accounts for nearly all of it.
            let candidates: Vec<_> =
                keys(line, difference).into_iter().filter(|(key, _)| counts.contains_key(key)).collect();
            let most = candidates.iter().map(|(key, _)| counts[key]).max().unwrap_or(0);
            let mut fitting = candidates.into_iter().filter(|(key, _)| 10 * counts[key] >= 9 * most);
            let Some((key, _)) = fitting.next_back() else { continue };
            found.entry(key.clone()).or_insert_with(|| {
                let [page, text] = [&key.read, &key.written].map(|form| key.spelled(form));
                let example = [difference.words.read.clone(), line.text[difference.words.range.clone()].into()];
                Substitution { kept: choice(keep, &page, &text), page, text, count: counts[&key], example }
            });
        }
        Self { found, keep }
    }

    /// The substitutions, the commonest first.
    pub fn listed(&self) -> Vec<Substitution> {
        let mut list: Vec<Substitution> = self.found.values().cloned().collect();
        list.sort_by_key(|found| (Reverse(found.count), found.page.clone(), found.text.clone()));
        list
    }

    /// Refuses a value of `--keep` that chooses nothing, or that contradicts another.
    pub fn check_choices(&self) -> Result<()> {
        let has = |form: &str| self.keep.iter().any(|kept| kept == form);
        let is_known = |form: &String| {
            [KEEP_PAGE, KEEP_TEXT].contains(&form.as_str())
                || self.found.values().any(|found| found.page == *form || found.text == *form)
        };
        if let Some(unknown) = self.keep.iter().find(|form| !is_known(form)) {
            return Err(Error::Usage(format!(
                "--keep {unknown:?}: give page, text, or a form that align lists without the flag"
            )));
        }
        if (has(KEEP_PAGE) && has(KEEP_TEXT)) || self.found.values().any(|found| has(&found.page) && has(&found.text)) {
            return Err(Error::Usage("--keep names both forms of a substitution; drop one".into()));
        }
        Ok(())
    }

    /// A reading in which each whole word that has a substitution has the text's form.
    pub(super) fn respell(&self, reading: &[(char, f32)]) -> Vec<(char, f32)> {
        let mut respelled = Vec::new();
        for word in reading.chunk_by(|a, b| is_in_word(a.0) && is_in_word(b.0)) {
            let read: String = word.iter().map(|&(character, _)| character).collect();
            let known = self.found.iter().filter(|(key, _)| key.place == Place::Whole && key.read == read);
            match known.max_by_key(|(key, found)| (found.count, &key.written)) {
                Some((key, _)) => respelled.extend(key.written.chars().map(|character| (character, 1.0))),
                None => respelled.extend(word),
            }
        }
        respelled
    }

    /// A line's transcription with the chosen forms, and whether it has any.
    pub fn apply(&self, line: &Matched) -> Result<(String, bool), Mismatch> {
        let mut text = line.text.clone();
        let mut has_choice = false;
        let mut unchanged_up_to = text.len();
        for difference in line.differences.iter().rev() {
            let keys = keys(line, difference);
            let Some((found, stretch)) = keys.iter().find_map(|(key, stretch)| Some((self.found.get(key)?, stretch)))
            else {
                if self.may_hide_one(&keys) {
                    return Err(Mismatch::Substitution);
                }
                continue;
            };
            let kept = found.kept.as_ref().ok_or(Mismatch::Substitution)?;
            if *kept == found.page && stretch.range.end <= unchanged_up_to {
                text.replace_range(stretch.range.clone(), &stretch.read);
                unchanged_up_to = stretch.range.start;
            }
            has_choice = true;
        }
        Ok((text, has_choice))
    }

    /// Whether the text has the editor's form where neither form was read, so that the page may show the other.
    fn may_hide_one(&self, keys: &[(Key, &Stretch)]) -> bool {
        self.found.iter().filter(|(_, found)| found.kept.as_ref() != Some(&found.text)).any(|(known, _)| {
            let has_form = |key: &Key| match key.place {
                Place::Anywhere => key.written.contains(&known.written),
                Place::End => key.written.ends_with(&known.written),
                Place::Start => key.written.starts_with(&known.written),
                Place::Whole => key.written == known.written,
            };
            !known.written.is_empty() && keys.iter().any(|(key, _)| key.place == known.place && has_form(key))
        })
    }
}

/// A form that is named beats the choice of a side.
fn choice(keep: &[String], page: &str, text: &str) -> Option<String> {
    let names = [(page, page), (text, text), (KEEP_PAGE, page), (KEEP_TEXT, text)];
    names.into_iter().find(|(name, _)| keep.iter().any(|kept| kept == name)).map(|(_, form)| form.into())
}

/// How often the model surely reads the form of each key, for each [`Place`] in order.
fn times_shown<'k, 'm>(
    lines: impl Iterator<Item = &'m Matched>,
    keys: impl Iterator<Item = &'k Key>,
) -> HashMap<String, [usize; 4]> {
    let mut shown: HashMap<String, [usize; 4]> = keys.map(|key| (key.read.clone(), [0; 4])).collect();
    for Matched { sure_reading: reading, .. } in lines {
        for (start, _) in reading.char_indices() {
            let is_start = !reading[..start].ends_with(is_in_word);
            for (count, (offset, last)) in reading[start..].char_indices().enumerate() {
                let end = start + offset + last.len_utf8();
                let is_end = !reading[end..].starts_with(is_in_word);
                if let Some(counts) = shown.get_mut(&reading[start..end]) {
                    for (count, applies) in counts.iter_mut().zip([true, is_end, is_start, is_start && is_end]) {
                        *count += usize::from(applies);
                    }
                }
                if count + 1 >= MAX_LETTERS && (is_end || !is_start) {
                    break;
                }
            }
        }
    }
    shown
}
