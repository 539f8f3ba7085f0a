//! What a model card says that only the user can know.

use ocrtrain_job::{Error, Result};
use serde::{Deserialize, Serialize};

/// The names of these settings. They do not shape the model, so a resumed run may change them.
pub(crate) const CARD_SETTINGS: [&str; 5] = ["author", "license", "source", "transcription-rules", "card-language"];

/// The provenance in a run's model card. It is published as it is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Model card"))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct CardConfig {
    /// A person or an institution that made the model; may be repeated.
    #[serde(rename = "author")]
    #[cfg_attr(feature = "cli", arg(long = "author", id = "author", value_name = "NAME"))]
    pub authors: Vec<String>,
    /// The model's licence, such as Apache-2.0 or CC-BY-4.0.
    #[cfg_attr(feature = "cli", arg(long, alias = "licence", value_name = "ID"))]
    pub license: Option<String>,
    /// Where the ground truth is from, as a URL or in words; may be repeated.
    #[serde(rename = "source")]
    #[cfg_attr(feature = "cli", arg(long = "source", id = "source", value_name = "URL|TEXT"))]
    pub sources: Vec<String>,
    /// How the ground truth was transcribed, as a URL or in words.
    #[cfg_attr(feature = "cli", arg(long, value_name = "URL|TEXT"))]
    pub transcription_rules: Option<String>,
    /// A language that the model reads, by name or ISO 639-3 code; may be repeated [default: that of `--lang` or
    /// `--from`].
    #[serde(rename = "card-language")]
    #[cfg_attr(feature = "cli", arg(long = "card-language", id = "card-language", value_name = "L"))]
    pub languages: Vec<String>,
}

impl CardConfig {
    pub(crate) fn validate(&self) -> Result<()> {
        if let Some(language) = self.languages.iter().find(|language| iso_code(language).is_none()) {
            return Err(Error::Usage(format!("--card-language {language:?}: give its ISO 639-3 code, such as gez")));
        }
        let mut described = self.sources.iter().chain(&self.transcription_rules);
        if let Some(file) = described.find(|text| std::path::Path::new(text).is_file()) {
            return Err(Error::Usage(format!(
                "{file:?} is a file, and the model card would publish its path; give --source and \
                 --transcription-rules a URL or the words themselves"
            )));
        }
        Ok(())
    }
}

/// Any three letters are taken for a code, as most languages are not among Tesseract's.
pub(crate) fn iso_code(language: &str) -> Option<String> {
    let is_code = language.len() == 3 && language.bytes().all(|letter| letter.is_ascii_alphabetic());
    let known = ocrtrain_langdata::iso_code_of(language).map(String::from);
    known.or_else(|| is_code.then(|| language.to_lowercase()))
}
