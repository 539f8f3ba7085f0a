//! Settings as a TOML file: the one that `--config` reads, and the `config.toml` that every run writes.

use std::path::{Path, absolute};

use ocrtrain_files::{Writer, read_text};
use ocrtrain_job::notice::Notify;
use ocrtrain_job::settings::takes_paths;
use ocrtrain_job::{About, Error, Notice, Result, models, run_files};
use serde_json::{Map, Value};

use crate::card_config::CARD_SETTINGS;
use crate::config::TrainConfig;
use crate::settings::{BUDGET, TrainSettings};

/// The version of the format that this release writes. A file without one has this version.
const VERSION: u64 = 1;
const VERSION_KEY: &str = "version";
/// The settings whose values are paths if there is such a file, and names otherwise.
const PATHS_OR_NAMES: [&str; 3] = ["from", "font", "fallback-font"];

impl TrainSettings {
    /// Reads a TOML file. Its paths mean what they would mean on the command line.
    pub fn read(path: &Path) -> Result<Self> {
        parse(&read_text(path)?).about(path.display())
    }
}

fn parse(text: &str) -> Result<TrainSettings> {
    let mut settings: Map<String, Value> = toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(start).filter(|&byte| byte == b'\n').count();
        Error::Usage(format!("line {line} is not TOML: {}", error.message().replace('\n', ", ")))
    })?;
    if let Some(version) = settings.shift_remove(VERSION_KEY)
        && version != VERSION
    {
        return Err(Error::Usage(format!(
            "its version is {version}, and this release reads {VERSION}; upgrade ocrtrain"
        )));
    }
    // TOML has no null, so one can only have come from `nan` or `inf`.
    if let Some((name, _)) = settings.iter().find(|(_, value)| value.is_null()) {
        return Err(Error::Usage(format!("{name}: expected a finite number")));
    }
    settings.try_into()
}

/// Writes the `config.toml` that repeats a run from any working folder. `compute` is the device and the number of
/// threads that the run has come to use, on which its last bits depend.
pub fn write(writer: &Writer, config: &TrainConfig, compute: Option<(&str, usize)>, notify: Notify) -> Result<()> {
    match to_toml(config, compute) {
        Ok(text) => writer.write_bytes(&config.output.join(run_files::CONFIG), text.as_bytes())?,
        // A path that is not Unicode has no place in TOML, and is no reason to refuse the run.
        Err(cause) => notify(Notice::ConfigNotWritten(cause.to_string())),
    }
    Ok(())
}

/// Writes the `config.toml` of a resumed run. Such a run need not repeat all of its flags, so the file keeps those that
/// it began with, and takes only the ones that may change.
pub fn update(writer: &Writer, config: &TrainConfig, compute: Option<(&str, usize)>, notify: Notify) -> Result<()> {
    let path = config.output.join(run_files::CONFIG);
    let (Ok(mut settings), Ok(TrainSettings(mut given))) = (TrainSettings::read(&path), TrainSettings::of(config))
    else {
        return if path.exists() { Ok(()) } else { write(writer, config, compute, notify) };
    };
    let may_change = [&BUDGET[..], &CARD_SETTINGS, &["target-cer", "dictionaries"]].concat();
    given.retain(|name, _| may_change.contains(&name.as_str()));
    let before = settings.clone();
    settings.take_over(TrainSettings(given));
    if settings != before { write(writer, &settings.to_config()?, None, notify) } else { Ok(()) }
}

/// The settings with those that a resumed run began with, and has not repeated, for the model card.
pub fn with_provenance(config: &TrainConfig) -> TrainConfig {
    if !config.resume {
        return config.clone();
    }
    let stored = TrainSettings::read(&config.output.join(run_files::CONFIG)).and_then(|settings| settings.to_config());
    match stored {
        Ok(TrainConfig { card, from, .. }) => TrainConfig { card, from, ..config.clone() },
        Err(_) => config.clone(),
    }
}

fn to_toml(config: &TrainConfig, compute: Option<(&str, usize)>) -> Result<String> {
    let mut settings = TrainSettings::of(config)?.0;
    settings.retain(|name, _| name != "resume" && name != "refresh-profile");
    if let Some((device, threads)) = compute {
        settings.insert("device".into(), device.into());
        settings.insert("threads".into(), threads.into());
    }
    for (name, value) in &mut settings {
        let may_be_a_name = PATHS_OR_NAMES.contains(&name.as_str());
        let is_path = |text: &str| {
            if may_be_a_name { is_model_or_font(Path::new(text)) } else { takes_paths::<TrainConfig>(name) }
        };
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| make_absolute(item, is_path)),
            single => make_absolute(single, is_path),
        }
    }

    let table = toml::to_string(&settings).map_err(|cause| Error::Failed(cause.to_string()))?;
    let release = env!("CARGO_PKG_VERSION");
    Ok(format!(
        "# To repeat this run of ocrtrain {release}: ocrtrain train --config config.toml --output ANOTHER_FOLDER\n\
         {VERSION_KEY} = {VERSION}\n{table}"
    ))
}

/// A folder that only happens to have the name of a language is neither.
fn is_model_or_font(path: &Path) -> bool {
    path.exists() && models::locate(path).is_ok_and(|file| file.starts_with(path))
}

fn make_absolute(value: &mut Value, is_path: impl Fn(&str) -> bool) {
    if let Value::String(text) = value
        && is_path(text)
        && let Ok(path) = absolute(&text)
        && let Some(path) = path.to_str()
    {
        *text = path.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_written_file_gives_the_same_settings() {
        let mut config = TrainConfig::new(absolute("lines").unwrap(), absolute("a \"run\"").unwrap()).from_model("eng");
        config.patterns = vec![r"\d{2}'[a-z]".into()];
        config.learning_rate = Some(0.007);
        config.seed = Some(u64::MAX);
        let text = to_toml(&config, None).unwrap();
        assert!(text.contains("\nlearning-rate = 0.007\n"), "{text}");
        assert_eq!(parse(&text).unwrap().to_config().unwrap(), config);
    }

    #[test]
    fn only_paths_are_made_absolute() {
        let given =
            "eval = 'a'\nfonts-dir = 'a'\nwords = 'a'\noutput = 'a'\nname = 'a'\npattern = 'a'\nfrom = 'a'\nlang = 'a'";
        let written = to_toml(&parse(given).unwrap().to_config().unwrap(), None).unwrap();
        let is_absolute = |line: &&str| line.contains(absolute("a").unwrap().to_str().unwrap());
        let paths: Vec<&str> = written.lines().filter(is_absolute).filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(paths, ["output", "eval", "fonts-dir", "words"]);
    }

    #[test]
    fn each_fault_is_a_usage_error_that_says_where_it_is() {
        for (text, expected) in [
            ("seed = 1\nfont = Inter", "line 2 is not TOML"),
            ("version = 2", "upgrade ocrtrain"),
            ("dropout = nan", "dropout: expected a finite number"),
            ("[train]\nseed = 1", "no setting called \"train\""),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.is_usage() && error.to_string().contains(expected), "{error}");
        }
    }
}
