//! The settings that shape a model's alphabet and dictionaries.

use std::path::{Path, PathBuf};

use ocrtrain_files::read_text;
use ocrtrain_model::Language;
use ocrtrain_text::{Codec, Order, Radicals, Recoding, Units, clean_line};
use serde::{Deserialize, Serialize};

use crate::error::{About, Result, fail};
use crate::langdata::Langdata;
use crate::model_words;
use crate::usage::refuse_if;

/// The alphabet and the dictionaries of a new model. A file that is named here replaces that of the language.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Language"))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct LanguageConfig {
    /// A word list for the model's dictionary, with one word on each line.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", alias = "wordlist"))]
    pub words: Option<PathBuf>,
    /// Patterns for the model's number dictionary, in which a space stands for a digit.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub numbers: Option<PathBuf>,
    /// Patterns for the model's punctuation dictionary, in which a space stands for a word.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub punctuation: Option<PathBuf>,
    /// Settings for Tesseract to store in the model, as lines of `variable value`. They replace any that it has.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub tesseract_config: Option<PathBuf>,
    /// What one entry of the alphabet holds, numbered as in Tesseract [default: 3].
    #[cfg_attr(feature = "cli", arg(long, value_name = "MODE"))]
    pub norm_mode: Option<Units>,
    /// How the entries of the alphabet become outputs of the network [default: compressed].
    #[cfg_attr(feature = "cli", arg(long, value_name = "KIND"))]
    pub recoder: Option<Recoder>,
    /// Tesseract's radical-stroke.txt, by which the compressed recoder spells Han [default: that of `--langdata-dir`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub radical_stroke: Option<PathBuf>,
}

/// How the entries of an alphabet become outputs of the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Recoder {
    /// Each code point has an output. Hangul is spelled by its letters, and Han by its radicals.
    Compressed,
    /// Each entry has an output.
    PassThrough,
}

/// What becomes of a model's dictionaries when its run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum DictionaryUse {
    /// They stay as they are.
    Unchanged,
    /// The words of the training lines are added to them.
    Extended,
    /// They are left out.
    Off,
}

impl LanguageConfig {
    /// `has_starting_model` says whether the alphabet is inherited, so that no setting may shape it.
    pub fn validate(&self, has_starting_model: bool) -> Result<()> {
        let shapes_alphabet = self.norm_mode.is_some() || self.recoder.is_some() || self.radical_stroke.is_some();
        refuse_if(
            has_starting_model && shapes_alphabet,
            "--from cannot be used with --norm-mode, --recoder or --radical-stroke, as it brings its own alphabet",
        )
    }

    /// Whether a list is named for any of the three dictionaries.
    pub fn names_a_dictionary(&self) -> bool {
        self.words.is_some() || self.numbers.is_some() || self.punctuation.is_some()
    }

    /// Whether any setting is given.
    pub fn shapes_a_model(&self) -> bool {
        self.files().next().is_some() || self.norm_mode.is_some() || self.recoder.is_some()
    }

    /// The files that are named one by one.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.words, &self.numbers, &self.punctuation, &self.tesseract_config, &self.radical_stroke]
            .into_iter()
            .flatten()
    }

    /// Only the lists that are named one by one.
    pub fn named_lists(&self) -> Result<Language> {
        self.lists(&Langdata::default())
    }

    /// The lists that are named one by one, and those of a language for the rest.
    pub fn lists(&self, fallback: &Langdata) -> Result<Language> {
        let installed = fallback.installed_model()?.map(|model| model_words::lists(&model)).transpose()?;
        let installed = installed.unwrap_or_default();
        let list = |named: &Option<PathBuf>, extension: &str, parse: fn(&str) -> Vec<String>, installed| {
            let Some(path) = named else { return Ok(fallback.file(extension)?.map_or(installed, |list| parse(&list))) };
            let entries = parse(&read_text(path)?);
            if entries.is_empty() {
                fail!("{}: the list is empty; fill it or drop its flag", path.display());
            }
            Ok(entries)
        };
        let mut language = Language {
            words: list(&self.words, "wordlist", parse_words, installed.words)?,
            numbers: list(&self.numbers, "numbers", parse_patterns, installed.numbers)?,
            punctuation: list(&self.punctuation, "punc", parse_patterns, installed.punctuation)?,
            ..Language::default()
        };
        language.config = match &self.tesseract_config {
            Some(path) => Some(read_text(path)?),
            None => fallback.file("config")?,
        };
        Ok(language)
    }

    /// A new alphabet for texts in visual order.
    pub fn codec<'a>(&self, langdata: &Langdata, texts: impl IntoIterator<Item = &'a str>) -> Result<Codec> {
        let units = self.norm_mode.unwrap_or_default();
        if self.recoder == Some(Recoder::PassThrough) {
            if self.radical_stroke.is_some() {
                fail!("--radical-stroke is for the compressed recoder; drop one of the two flags");
            }
            return Ok(Codec::from_units(texts, units, Recoding::PassThrough));
        }
        let in_langdata = langdata.langdata_dir.as_ref().map(|folder| folder.join("radical-stroke.txt"));
        let table = self.radical_stroke.clone().or(in_langdata.filter(|path| path.exists()));
        let radicals = read_radicals(table.as_deref())?;
        Ok(Codec::from_units(texts, units, Recoding::Compressed(&radicals)))
    }
}

/// The words of a word list.
pub fn parse_words(list: &str) -> Vec<String> {
    clean_line(list, Order::Logical).split_whitespace().map(String::from).collect()
}

/// The lines of a list of patterns. Their spaces are kept, as each stands for a digit or a word.
pub fn parse_patterns(list: &str) -> Vec<String> {
    let clean = |line: &str| {
        let parts: Vec<String> = line.split(' ').map(|part| clean_line(part, Order::Logical)).collect();
        parts.join(" ")
    };
    list.lines().map(clean).filter(|pattern| !pattern.is_empty()).collect()
}

/// Reads a `radical-stroke.txt`. Without one, each Han character gets an output of its own.
pub fn read_radicals(table: Option<&Path>) -> Result<Radicals> {
    match table {
        Some(path) => Radicals::parse(&read_text(path)?).about(path.display()),
        None => Ok(Radicals::default()),
    }
}
