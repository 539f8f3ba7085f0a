//! Settings under the names of their flags, as a file or another language's keywords give them.

use ocrtrain_job::{Error, Result, settings};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::TrainConfig;

/// The settings of each group choose the same thing, so a flag for one of them displaces all.
const RIVALS: [&[&str]; 4] = [&["net-spec", "preset"], &["eval", "held-out"], &["text", "pattern"], &BUDGET];
pub(crate) const BUDGET: [&str; 3] = ["max-lines", "epochs", "max-time"];

/// Some settings of a run, each under the name of its flag. Serde reads them from any map.
///
/// A name may be written as `max-lines` or as `max_lines`, and `from` also as `from_model`. The ground truth is
/// `inputs`. A setting that may be repeated takes one value or a list, and a null is the same as no setting. An unknown
/// name, or a value of the wrong kind, is an error that names the setting.
///
/// ```
/// use ocrtrain_run::TrainSettings;
///
/// let settings: TrainSettings = serde_json::from_str(r#"{"inputs": "lines", "max_lines": 500}"#)?;
/// assert_eq!(settings.to_config()?.max_lines, Some(500));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct TrainSettings(pub(crate) Map<String, Value>);

impl TrainSettings {
    /// These settings, with the default of every other.
    pub fn to_config(&self) -> Result<TrainConfig> {
        settings::fill(self.0.clone())
    }

    /// Puts `given` in place of the same settings, and of those that choose the same thing in another way.
    pub fn take_over(&mut self, given: Self) {
        for name in given.0.keys() {
            self.give_way_to(name);
        }
        self.0.extend(given.0);
    }

    /// Drops the settings that choose the same thing as the one of this name, such as `epochs` for `max-lines`.
    pub fn give_way_to(&mut self, name: &str) {
        if let Some(rivals) = RIVALS.iter().find(|rivals| rivals.contains(&name)) {
            self.0.retain(|name, _| !rivals.contains(&name.as_str()));
        }
    }

    /// The settings in which `config` differs from the default.
    pub(crate) fn of(config: &TrainConfig) -> Result<Self> {
        let defaults = settings::all_of(&TrainConfig::default())?;
        let mut changed = settings::all_of(config)?;
        changed.retain(|name, value| defaults.get(name) != Some(&*value));
        Ok(Self(changed))
    }
}

impl TryFrom<Map<String, Value>> for TrainSettings {
    type Error = Error;

    fn try_from(given: Map<String, Value>) -> Result<Self> {
        Ok(Self(settings::normalize::<TrainConfig>(given, |_| true)?))
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::Units;
    use serde_json::json;

    use super::*;
    use ocrtrain_job::Preset;

    fn parse(settings: Value) -> serde_json::Result<TrainSettings> {
        serde_json::from_value(settings)
    }

    #[test]
    fn keywords_fill_the_same_settings_as_flags() {
        let keywords = json!({
            "inputs": "lines", "output": "run", "from_model": "eng", "max_lines": 500, "learning-rate": 0.01,
            "font": "Inter", "norm_mode": 1, "seed": null, "max_time": 60,
        });
        let mut expected = TrainConfig::new("lines", "run").from_model("eng");
        expected.max_lines = Some(500);
        expected.max_time = Some(60.0);
        expected.learning_rate = Some(0.01);
        expected.fonts.names = vec!["Inter".into()];
        expected.language.norm_mode = Some(Units::Graphemes);
        assert_eq!(parse(keywords).unwrap().to_config().unwrap(), expected);
    }

    #[test]
    fn each_fault_names_its_setting() {
        for (settings, expected) in [
            (json!({ "max_line": 5 }), "no setting called \"max_line\"; did you mean max-lines?"),
            (json!({ "max_lines": "many" }), "max_lines: invalid type"),
            (json!({ "threads": -1 }), "threads: invalid value"),
            (json!({ "preset": "quick" }), "preset: unknown variant `quick`"),
            (json!({ "max_lines": 5, "max-lines": 6 }), "max-lines is given twice"),
        ] {
            let message = parse(settings).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn a_given_setting_beats_its_own_and_its_rival_whatever_its_value() {
        let file = json!({ "inputs": ["old"], "seed": 7, "vertical": true, "epochs": 5, "net-spec": "[1,1,0,2 O1c#]" });
        let given = json!({ "inputs": "new", "output": "run", "vertical": false, "max-lines": 9, "preset": "fast" });
        let mut settings = parse(file).unwrap();
        settings.take_over(parse(given).unwrap());

        let mut expected = TrainConfig::new("new", "run");
        expected.seed = Some(7);
        expected.max_lines = Some(9);
        expected.preset = Some(Preset::Fast);
        assert_eq!(settings.to_config().unwrap(), expected);
    }
}
