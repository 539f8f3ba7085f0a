//! A model's configuration: rows of `variable value` that Tesseract reads when it loads the model.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fmt;

use ocrtrain_text::{Codec, is_unspaced};

use crate::Model;
use crate::container::{CONFIG, LEGACY_TEMPLATES};

const BLACKLIST: &str = "tessedit_char_blacklist";
const WHITELIST: &str = "tessedit_char_whitelist";
const UNBLACKLIST: &str = "tessedit_char_unblacklist";
const ENGINE: &str = "tessedit_ocr_engine_mode";
const LSTM_ONLY: &str = "1";
const SUB_LANGUAGES: &str = "tessedit_load_sublangs";
const KEEP_SPACES: &str = "preserve_interword_spaces";
/// Tesseract's own value of `invert_threshold`.
const INVERT_THRESHOLD: f32 = 0.7;

/// The variable that a row sets, and its value.
fn parse(row: &str) -> (&str, &str) {
    let (name, value) = row.split_once([' ', '\t']).unwrap_or((row, ""));
    (name, value.trim_start_matches([' ', '\t']))
}

impl Model {
    fn config(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(self.others.get(CONFIG).unwrap_or_default())
    }

    /// Whether the configuration sets this variable of Tesseract's.
    pub fn has_setting(&self, name: &str) -> bool {
        self.setting(name).is_some()
    }

    /// The value that the configuration gives a variable. Of several, the last counts.
    pub fn setting(&self, name: &str) -> Option<String> {
        self.config().lines().map(parse).rfind(|&(variable, _)| variable == name).map(|(_, value)| value.to_owned())
    }

    /// Adds a row to the end of the configuration, where it overrides any earlier one.
    pub fn add_setting(&mut self, name: &str, value: impl fmt::Display) {
        let mut config = self.others.take(CONFIG).unwrap_or_default();
        config.extend(config.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
        config.extend(format!("{name} {value}\n").bytes());
        self.others.set(CONFIG, config);
    }

    fn remove_setting(&mut self, name: &str) {
        let is_kept = |row: &&str| parse(row).0 != name;
        let rows: String = self.config().lines().filter(is_kept).map(|row| format!("{row}\n")).collect();
        self.others.take(CONFIG);
        if !rows.is_empty() {
            self.others.set(CONFIG, rows.into());
        }
    }

    /// A line that Tesseract reads with less confidence than this is also tried as white on black.
    pub fn invert_threshold(&self) -> f32 {
        if self.setting("tessedit_do_invert").is_some_and(|value| value.starts_with(['0', 'F', 'f', 'N', 'n'])) {
            return 0.0;
        }
        self.setting("invert_threshold").and_then(|value| value.trim().parse().ok()).unwrap_or(INVERT_THRESHOLD)
    }

    /// The alphabet as Tesseract reads with it, without what the configuration's whitelist and blacklist rule out.
    pub fn reading_codec(&self) -> Cow<'_, Codec> {
        let [white, black, unblack] = [WHITELIST, BLACKLIST, UNBLACKLIST].map(|list| self.listed_entries(list));
        let has_whitelist = self.setting(WHITELIST).is_some_and(|list| !list.is_empty());
        if !has_whitelist && black.is_empty() {
            return Cow::Borrowed(self.codec());
        }
        let is_allowed = |entry: &str| {
            unblack.contains(entry) || !black.contains(entry) && (!has_whitelist || white.contains(entry))
        };
        Cow::Owned(self.codec().limited_to(is_allowed))
    }

    /// The entries of the alphabet that spell the value of a setting. Characters that it lacks are passed over.
    fn listed_entries(&self, list: &str) -> HashSet<&str> {
        let value = self.setting(list).unwrap_or_default();
        let codec = self.codec();
        let entries: Vec<&str> = codec.unicharset().texts().collect();
        let one_by_one = |_| value.matches(|_| true).flat_map(|character| codec.ids(character)).flatten().collect();
        codec.ids(&value).unwrap_or_else(one_by_one).into_iter().map(|id| entries[id]).collect()
    }

    /// Undoes the inherited settings that would keep Tesseract from printing what this model is to learn from `texts`.
    /// Returns each change, with its reason, in words. All other settings stay.
    pub fn release_for<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut changes = Vec::new();
        if let Some(languages) = self.setting(SUB_LANGUAGES) {
            self.remove_setting(SUB_LANGUAGES);
            changes.push(format!("removed {SUB_LANGUAGES} {languages}, which would read beside this model"));
        }
        let has_other_engine = match self.setting(ENGINE) {
            Some(mode) => mode.trim() != LSTM_ONLY,
            None => self.others.get(LEGACY_TEMPLATES).is_some(),
        };
        if has_other_engine {
            self.remove_setting(ENGINE);
            self.add_setting(ENGINE, LSTM_ONLY);
            changes.push(format!("{ENGINE} {LSTM_ONLY}, as the legacy engine learns nothing from training"));
        }
        if !self.has_setting(BLACKLIST) && !self.has_setting(WHITELIST) {
            return changes;
        }

        let needed: BTreeSet<char> = texts.into_iter().flat_map(str::chars).collect();
        let blacklist = self.setting(BLACKLIST).unwrap_or_default();
        let (freed, left): (String, String) = blacklist.chars().partition(|character| needed.contains(character));
        if !freed.is_empty() {
            self.remove_setting(BLACKLIST);
            if !left.is_empty() {
                self.add_setting(BLACKLIST, left);
            }
            changes.push(format!("took {freed:?} off {BLACKLIST}, as the training text has it"));
        }
        let whitelist = self.setting(WHITELIST).unwrap_or_default();
        let missing: String = needed.iter().filter(|&&character| !whitelist.contains(character)).collect();
        if !whitelist.is_empty() && !missing.is_empty() {
            self.remove_setting(WHITELIST);
            self.add_setting(WHITELIST, whitelist + &missing);
            changes.push(format!("added {missing:?} to {WHITELIST}, as the training text has it"));
        }
        changes
    }

    /// Keeps Tesseract from printing a space between the characters of a script that has none, if the alphabet has
    /// such a script and the configuration does not say otherwise. Returns the change in words.
    pub fn keep_spacing(&mut self) -> Option<String> {
        let has_unspaced = self.codec().unicharset().printable().any(|(_, text)| text.starts_with(is_unspaced));
        (has_unspaced && !self.has_setting(KEEP_SPACES)).then(|| {
            self.add_setting(KEEP_SPACES, 1);
            format!("{KEEP_SPACES} 1, so that Tesseract adds no spaces to the text")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn configured(alphabet: &str, config: &str) -> Model {
        let mut model = Model::new("[1,1,0,2 O1c#]".parse().unwrap(), Codec::from_texts([alphabet]), 0).unwrap();
        model.others.set(CONFIG, config.into());
        model
    }

    fn readable(model: &Model) -> String {
        let codec = model.reading_codec();
        let text = |(id, _): (usize, &str)| codec.text_of(&codec.recoder().sequences()[id]);
        codec.unicharset().printable().filter_map(text).collect()
    }

    #[test]
    fn the_lists_rule_characters_out_as_in_tesseract() {
        for (config, expected) in [
            ("# tessedit_char_blacklist a\n", " 12ab"),
            ("tessedit_char_blacklist a\r\ntessedit_char_blacklist \t1?\r\n", " 2ab"),
            ("tessedit_char_whitelist 12", "12"),
            ("tessedit_char_whitelist 1 2\ntessedit_char_blacklist 2b\ntessedit_char_unblacklist b", " 1b"),
        ] {
            assert_eq!(readable(&configured("12ab", config)), expected, "{config:?}");
        }
    }

    #[test]
    fn fine_tuning_undoes_only_what_would_defeat_it() {
        let config = "tessedit_load_sublangs uzb\ntessedit_char_blacklist 1b\ntessedit_char_whitelist a\n\
                      tessedit_ocr_engine_mode 2\nsegment_nonalphabetic_script 1\n";
        let mut model = configured("12ab", config);
        assert_eq!(model.release_for(["a 1"]).len(), 4);
        assert_eq!(readable(&model), " 1a");
        assert_eq!((model.setting(SUB_LANGUAGES), model.setting(ENGINE)), (None, Some("1".into())));
        assert!(model.has_setting("segment_nonalphabetic_script") && model.release_for(["a 1"]).is_empty());
    }

    #[test]
    fn inversion_follows_its_two_settings() {
        let threshold = |config| configured("a", config).invert_threshold();
        assert_eq!(["", "invert_threshold 0.25", "tessedit_do_invert F"].map(threshold), [0.7, 0.25, 0.0]);
    }

    #[test]
    fn an_unspaced_script_gets_its_setting_unless_it_has_one() {
        assert!(configured("一", "").keep_spacing().is_some());
        assert!(configured("一", "preserve_interword_spaces 0").keep_spacing().is_none());
        assert!(configured("a", "").keep_spacing().is_none());
    }
}
