//! A model's configuration: rows of `variable value` that Tesseract reads when it loads the model.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::fmt;

use ocrtrain_text::Codec;

use crate::container::{CONFIG, LEGACY_TEMPLATES};
use crate::model::Model;
use crate::starter::{KEEP_SPACES, has_unspaced_script};

const BLACKLIST: &str = "tessedit_char_blacklist";
const WHITELIST: &str = "tessedit_char_whitelist";
const UNBLACKLIST: &str = "tessedit_char_unblacklist";
const ENGINE: &str = "tessedit_ocr_engine_mode";
const DO_INVERT: &str = "tessedit_do_invert";
const INVERT_THRESHOLD: &str = "invert_threshold";
const LSTM_ONLY: &str = "1";
const SUB_LANGUAGES: &str = "tessedit_load_sublangs";
/// Tesseract takes a boolean setting to be false if its value starts with one of these.
const FALSE_INITIALS: [char; 5] = ['0', 'F', 'f', 'N', 'n'];
const DEFAULT_INVERT_THRESHOLD: f32 = 0.7;

/// Returns the variable that a row sets, and its value.
fn parse_row(row: &str) -> (&str, &str) {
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

    /// Returns the value that the configuration gives a variable. If several rows set it, the last one counts.
    pub fn setting(&self, name: &str) -> Option<String> {
        let config = self.config();
        let (_, value) = config.lines().map(parse_row).rfind(|&(variable, _)| variable == name)?;
        Some(value.to_owned())
    }

    /// Adds a row to the end of the configuration, where it overrides any earlier one.
    pub fn add_setting(&mut self, name: &str, value: impl fmt::Display) {
        let mut config = self.others.take(CONFIG).unwrap_or_default();
        if !config.is_empty() && !config.ends_with(b"\n") {
            config.push(b'\n');
        }
        config.extend(format!("{name} {value}\n").bytes());
        self.others.set(CONFIG, config);
    }

    /// Sets a variable, in place of any rows that set it before.
    pub fn replace_setting(&mut self, name: &str, value: impl fmt::Display) {
        self.remove_setting(name);
        self.add_setting(name, value);
    }

    /// Says whether Tesseract reads a doubtful line a second time, as its negative. Returns whether that is a change.
    pub fn set_inversion(&mut self, is_on: bool) -> bool {
        if is_on == (self.invert_threshold() > 0.0) {
            return false;
        }
        self.remove_setting(INVERT_THRESHOLD);
        self.replace_setting(DO_INVERT, u8::from(is_on));
        true
    }

    fn remove_setting(&mut self, name: &str) {
        let mut kept = String::new();
        for row in self.config().lines() {
            let (variable, _) = parse_row(row);
            if variable != name {
                kept.push_str(row);
                kept.push('\n');
            }
        }
        self.others.take(CONFIG);
        if !kept.is_empty() {
            self.others.set(CONFIG, kept.into());
        }
    }

    /// Returns the confidence below which Tesseract reads a line a second time, as white text on black.
    pub fn invert_threshold(&self) -> f32 {
        if self.setting(DO_INVERT).is_some_and(|value| value.starts_with(FALSE_INITIALS)) {
            return 0.0;
        }
        let threshold = self.setting(INVERT_THRESHOLD).and_then(|value| value.trim().parse().ok());
        threshold.unwrap_or(DEFAULT_INVERT_THRESHOLD)
    }

    /// Returns the alphabet that Tesseract reads with, which lacks whatever the whitelist and the blacklist rule out.
    pub fn reading_codec(&self) -> Cow<'_, Codec> {
        let whitelist = self.listed_entries(WHITELIST);
        let blacklist = self.listed_entries(BLACKLIST);
        let unblacklist = self.listed_entries(UNBLACKLIST);
        let has_whitelist = self.setting(WHITELIST).is_some_and(|list| !list.is_empty());
        if !has_whitelist && blacklist.is_empty() {
            return Cow::Borrowed(self.codec());
        }
        let is_allowed = |entry: &str| {
            let is_ruled_out = blacklist.contains(entry) || (has_whitelist && !whitelist.contains(entry));
            !is_ruled_out || unblacklist.contains(entry)
        };
        Cow::Owned(self.codec().limited_to(is_allowed))
    }

    /// Returns the entries that spell the value of a setting. Characters that the alphabet lacks are ignored.
    fn listed_entries(&self, name: &str) -> HashSet<&str> {
        let value = self.setting(name).unwrap_or_default();
        let codec = self.codec();
        let ids = codec.ids(&value).unwrap_or_else(|_| {
            value.chars().flat_map(|character| codec.ids(&character.to_string()).unwrap_or_default()).collect()
        });
        let entries: Vec<&str> = codec.unicharset().texts().collect();
        ids.into_iter().map(|id| entries[id]).collect()
    }

    /// Undoes the inherited settings that would keep Tesseract from printing what this model is to learn from `texts`.
    /// All other settings stay.
    ///
    /// Returns a sentence for each change, which gives its reason.
    pub fn release_for<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let mut changes = Vec::new();
        changes.extend(self.remove_sub_languages());
        changes.extend(self.turn_off_legacy_engine());
        if self.has_setting(BLACKLIST) || self.has_setting(WHITELIST) {
            let needed: BTreeSet<char> = texts.into_iter().flat_map(str::chars).collect();
            changes.extend(self.remove_from_blacklist(&needed));
            changes.extend(self.add_to_whitelist(&needed));
        }
        changes
    }

    fn remove_sub_languages(&mut self) -> Option<String> {
        let languages = self.setting(SUB_LANGUAGES)?;
        self.remove_setting(SUB_LANGUAGES);
        Some(format!("removed {SUB_LANGUAGES} {languages}, which would read beside this model"))
    }

    fn turn_off_legacy_engine(&mut self) -> Option<String> {
        let uses_legacy_engine = match self.setting(ENGINE) {
            Some(mode) => mode.trim() != LSTM_ONLY,
            None => self.others.get(LEGACY_TEMPLATES).is_some(),
        };
        if !uses_legacy_engine {
            return None;
        }
        self.remove_setting(ENGINE);
        self.add_setting(ENGINE, LSTM_ONLY);
        Some(format!("{ENGINE} {LSTM_ONLY}, as the legacy engine learns nothing from training"))
    }

    fn remove_from_blacklist(&mut self, needed: &BTreeSet<char>) -> Option<String> {
        let blacklist = self.setting(BLACKLIST)?;
        let (removed, kept): (String, String) = blacklist.chars().partition(|character| needed.contains(character));
        if removed.is_empty() {
            return None;
        }
        self.remove_setting(BLACKLIST);
        if !kept.is_empty() {
            self.add_setting(BLACKLIST, kept);
        }
        Some(format!("took {removed:?} off {BLACKLIST}, as the training text has it"))
    }

    fn add_to_whitelist(&mut self, needed: &BTreeSet<char>) -> Option<String> {
        let whitelist = self.setting(WHITELIST)?;
        let missing: String = needed.iter().filter(|&&character| !whitelist.contains(character)).collect();
        if whitelist.is_empty() || missing.is_empty() {
            return None;
        }
        self.remove_setting(WHITELIST);
        self.add_setting(WHITELIST, whitelist + &missing);
        Some(format!("added {missing:?} to {WHITELIST}, as the training text has it"))
    }

    /// Keeps Tesseract from printing a space between the characters of a script that has none, if the alphabet has
    /// such a script and the configuration does not say otherwise. If that changes the model, it returns a sentence
    /// that says how.
    pub fn keep_spacing(&mut self) -> Option<String> {
        if !has_unspaced_script(self.codec()) || self.has_setting(KEEP_SPACES) {
            return None;
        }
        self.add_setting(KEEP_SPACES, 1);
        Some(format!("{KEEP_SPACES} 1, so that Tesseract adds no spaces to the text"))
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
        assert_eq!(model.setting(SUB_LANGUAGES), None);
        assert_eq!(model.setting(ENGINE), Some("1".into()));
        assert!(model.has_setting("segment_nonalphabetic_script"));
        assert!(model.release_for(["a 1"]).is_empty());
    }

    #[test]
    fn inversion_follows_its_two_settings() {
        let threshold = |config| configured("a", config).invert_threshold();
        assert_eq!(threshold(""), 0.7);
        assert_eq!(threshold("invert_threshold 0.25"), 0.25);
        assert_eq!(threshold("tessedit_do_invert F"), 0.0);
    }

    #[test]
    fn an_unspaced_script_gets_its_setting_unless_it_has_one() {
        assert!(configured("一", "").keep_spacing().is_some());
        assert!(configured("一", "preserve_interword_spaces 0").keep_spacing().is_none());
        assert!(configured("a", "").keep_spacing().is_none());
    }
}
