//! Settings under the names of their flags, as a file or another language's keywords give them.

use ocrtrain_job::{Error, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::TrainConfig;
use crate::validate::check_numbers;

/// Other names that a setting is known by. Python cannot have a keyword called `from`.
const ALIASES: [(&str, &str); 4] =
    [("from-model", "from"), ("optimizer", "optimiser"), ("wordlist", "words"), ("input", "inputs")];
/// The settings of each group choose the same thing, so a flag for one of them displaces all.
const RIVALS: [&[&str]; 4] = [&["net-spec", "preset"], &["eval", "held-out"], &["text", "pattern"], &BUDGET];
pub(crate) const BUDGET: [&str; 3] = ["max-lines", "epochs", "max-time"];
/// A known name is suggested in place of an unknown one if their Jaro-Winkler similarity is above this.
const MIN_SIMILARITY: f64 = 0.8;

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
        serde_json::from_value(Value::Object(self.0.clone())).map_err(|cause| Error::Usage(cause.to_string()))
    }

    /// `flags`, with these settings wherever it has its default.
    pub fn overridden_by(mut self, flags: &TrainConfig) -> Result<TrainConfig> {
        // JSON has no infinity or NaN, so such a flag would be lost on the way.
        check_numbers(flags)?;
        let given = Self::of(flags)?.0;
        self.take_over(given);
        let mut config = self.to_config()?;
        config.compute.probe_program = flags.compute.probe_program.clone();
        Ok(config)
    }

    /// Puts `given` in place of the same settings and of their rivals.
    pub(crate) fn take_over(&mut self, given: Map<String, Value>) {
        for group in RIVALS {
            if group.iter().any(|&name| given.contains_key(name)) {
                self.0.retain(|name, _| !group.contains(&name.as_str()));
            }
        }
        self.0.extend(given);
    }

    /// The settings in which `config` differs from the default.
    pub(crate) fn of(config: &TrainConfig) -> Result<Self> {
        let defaults = all_settings(&TrainConfig::default())?;
        let mut settings = all_settings(config)?;
        settings.retain(|name, value| defaults.get(name) != Some(&*value));
        Ok(Self(settings))
    }
}

impl TryFrom<Map<String, Value>> for TrainSettings {
    type Error = Error;

    fn try_from(given: Map<String, Value>) -> Result<Self> {
        let defaults = all_settings(&TrainConfig::default())?;
        let mut settings = Map::new();
        for (spelling, value) in given {
            let name = flag_name(&spelling);
            let Some(default) = defaults.get(&name) else { return Err(unknown(&spelling, &name, &defaults)) };
            if value.is_null() {
                continue;
            }
            let value = fitted(&name, value, default).map_err(|cause| Error::Usage(format!("{spelling}: {cause}")))?;
            if settings.insert(name.clone(), value).is_some() {
                return Err(Error::Usage(format!("{name} is given twice, in two spellings; remove one")));
            }
        }
        Ok(Self(settings))
    }
}

/// The way through text keeps an `f32` as short as it was typed.
fn all_settings(config: &TrainConfig) -> Result<Map<String, Value>> {
    let settings = serde_json::to_string(config).and_then(|text| serde_json::from_str(&text));
    settings.map_err(|cause| Error::Usage(format!("the settings cannot be written as text: {cause}")))
}

fn flag_name(spelling: &str) -> String {
    let name = spelling.to_ascii_lowercase().replace('_', "-");
    match ALIASES.iter().find(|&&(alias, _)| alias == name) {
        Some(&(_, flag)) => flag.into(),
        None => name,
    }
}

fn unknown(spelling: &str, name: &str, known: &Map<String, Value>) -> Error {
    let similarity = |other: &str| strsim::jaro_winkler(name, other);
    let nearest = known.keys().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
    let remedy = match nearest {
        Some(nearest) if similarity(nearest) > MIN_SIMILARITY => format!("did you mean {nearest}?"),
        _ => "settings are named after the flags in `ocrtrain train --help`".into(),
    };
    Error::Usage(format!("there is no setting called {spelling:?}; {remedy}"))
}

/// Returns a value in the form that its setting takes. A whole number may stand for a word, as in `norm-mode = 3`.
fn fitted(name: &str, value: Value, default: &Value) -> serde_json::Result<Value> {
    let check = |value: Value| {
        let alone = Map::from_iter([(name.to_owned(), value.clone())]);
        serde_json::from_value::<TrainConfig>(Value::Object(alone)).map(|_| value)
    };
    if default.is_array() && !value.is_array() {
        return check(Value::Array(vec![value]));
    }
    match value.as_u64() {
        Some(number) => check(value).or_else(|cause| check(number.to_string().into()).map_err(|_| cause)),
        None => check(value),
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
    fn a_flag_beats_its_own_setting_and_its_rival() {
        let file = parse(json!({ "inputs": ["old"], "seed": 7, "max-lines": 5, "net-spec": "[1,1,0,2 O1c#]" }));
        let mut flags = TrainConfig::new("new", "run");
        flags.max_lines = Some(9);
        flags.preset = Some(Preset::Fast);
        let config = file.unwrap().overridden_by(&flags).unwrap();
        flags.seed = Some(7);
        assert_eq!(config, flags);
    }
}
