//! The settings that shape a run's alphabet, its dictionaries and its rendered lines, as a checkpoint stores them.

use ocrtrain_job::settings::Named;
use ocrtrain_job::{Result, fallbacks};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::alphabet::Alphabet;
use crate::config::TrainConfig;

/// Those that are given, each under the name of its flag. A checksum stands for a file or a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ShapingSettings(Named);

impl ShapingSettings {
    pub fn of(config: &TrainConfig) -> Result<Self> {
        let checksum = |list: &[String]| (!list.is_empty()).then(|| crc32fast::hash(list.join("\n").as_bytes()));
        let language = &config.language;
        let lists = language.named_lists()?;
        let settings = json!({
            "rehearsal": config.rehearsal,
            "rendered-share": config.rendered_share,
            "degrade": config.degrade.map(as_typed),
            "writing-mode": config.writing_mode,
            "min-line-size": config.min_line_size.map(as_typed),
            "norm-mode": language.norm_mode,
            "recoder": language.recoder,
            "radical-stroke": language.radical_stroke.as_ref().map(|_| "FILE"),
            "tesseract-config": lists.config.as_ref().map(|text| crc32fast::hash(text.as_bytes())),
            "words": checksum(&lists.words),
            "numbers": checksum(&lists.numbers),
            "punctuation": checksum(&lists.punctuation),
            "pattern": checksum(&config.patterns),
            "keep-line-breaks": config.keep_line_breaks.then_some(true),
            "fallback-font": fallbacks::fingerprint(&config.fonts)?,
            "capture": config.capture,
            "polarity": config.polarity,
            "alphabet": Alphabet::of(config).sorted(),
        });
        let given = settings.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
        Ok(Self(given.map(|(name, value)| (name.clone(), value.clone())).collect()))
    }

    /// Reads the text of checkpoints up to version 3, such as `--degrade 1.5 --norm-mode CodePoints --alphabet "ab"`.
    /// Its values are in Rust's `Debug` form. The alphabet comes last, and is the only one that may hold a space.
    pub fn from_version_3(text: &str) -> Self {
        let (flags, alphabet) = text.split_once("--alphabet ").unzip();
        let words: Vec<&str> = flags.unwrap_or(text).split_whitespace().collect();
        let mut settings = Named::new();
        for [flag, value] in words.as_chunks().0 {
            let value = serde_json::from_str(value).unwrap_or_else(|_| kebab_case(value).into());
            settings.insert(flag.trim_start_matches('-').into(), value);
        }
        if let Some(quoted) = alphabet.and_then(|quoted| quoted.strip_prefix('"')?.strip_suffix('"')) {
            settings.insert("alphabet".into(), unescape(quoted).into());
        }
        Self(settings)
    }

    /// The first way in which these settings differ from those of `now`, such as `--degrade 1.5` or `no --words`.
    pub fn difference_from(&self, now: &Self) -> Option<String> {
        let name = self.0.keys().chain(now.0.keys()).find(|&name| self.0.get(name) != now.0.get(name))?;
        Some(match self.0.get(name) {
            None => format!("no --{name}"),
            Some(Value::Bool(_)) => format!("--{name}"),
            Some(checksum) if checksum.is_u64() => format!("another --{name}"),
            Some(value) => format!("--{name} {value}"),
        })
    }
}

/// A plain conversion would turn 0.1 into 0.10000000149011612.
fn as_typed(number: f32) -> f64 {
    number.to_string().parse().unwrap_or(number.into())
}

/// Turns `VerticalUpright` into `vertical-upright`.
fn kebab_case(variant: &str) -> String {
    let mut name = String::new();
    for character in variant.chars() {
        if character.is_ascii_uppercase() && !name.is_empty() {
            name.push('-');
        }
        name.push(character.to_ascii_lowercase());
    }
    name
}

/// Undoes the escapes that `Debug` gives to a string.
fn unescape(text: &str) -> String {
    let mut characters = text.chars();
    let next = || match characters.next()? {
        '\\' => match characters.next()? {
            'u' => {
                let digits: String = characters.by_ref().skip(1).take_while(|&digit| digit != '}').collect();
                char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
            }
            '0' => Some('\0'),
            'n' => Some('\n'),
            'r' => Some('\r'),
            't' => Some('\t'),
            literal => Some(literal),
        },
        plain => Some(plain),
    };
    std::iter::from_fn(next).collect()
}

#[cfg(test)]
mod tests {
    use ocrtrain_job::language::Recoder;
    use ocrtrain_render::{Capture, Polarity, Writing};
    use ocrtrain_text::Units;

    use super::*;

    #[test]
    fn the_text_of_version_3_gives_the_settings_that_it_was_written_from() {
        let mut config = TrainConfig::new("lines", "run");
        assert_eq!(ShapingSettings::from_version_3(""), ShapingSettings::of(&config).unwrap());

        config.rehearsal = Some(0.0);
        config.degrade = Some(0.1);
        config.writing_mode = Some(Writing::VerticalUpright);
        config.language.norm_mode = Some(Units::CodePoints);
        config.language.recoder = Some(Recoder::PassThrough);
        config.language.radical_stroke = Some("table".into());
        config.patterns = vec!["a".into()];
        config.keep_line_breaks = true;
        config.capture = Some(Capture::Photo);
        config.polarity = Some(Polarity::Both);
        config.alphabet = Some("\"'-\\u\u{94D}".into());
        let text = concat!(
            "--rehearsal 0.0 --degrade 0.1 --writing-mode VerticalUpright --norm-mode CodePoints --recoder PassThrough ",
            r#"--radical-stroke "FILE" --pattern 3904355907 --keep-line-breaks true --capture Photo --polarity Both "#,
            r#"--alphabet "\"'-\\u\u{94d}""#,
        );
        assert_eq!(ShapingSettings::from_version_3(text), ShapingSettings::of(&config).unwrap());
    }
}
