//! Text, lists and alphabet settings for a language: built in, from Tesseract's langdata, or file by file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ocrtrain_data::read_text;
use ocrtrain_model::Language;
use ocrtrain_text::{Codec, Order, Radicals, Recoding, Units, clean_line};

use crate::report::count;

macro_rules! built_in {
    ($($language:literal: $($kind:literal)+;)+) => {
        &[$($(($language, $kind, include_str!(concat!("../../../langdata/", $language, "/", $language, ".", $kind))),)+)+]
    };
}

const TEXT: &str = "training_text";
/// The language, the file's extension in langdata, and its content.
const BUILT_IN: &[(&str, &str, &str)] = built_in! {
    "ara": "training_text";
    "deu": "training_text";
    "ell": "training_text";
    "eng": "training_text" "wordlist" "numbers" "punc";
    "fra": "training_text";
    "heb": "training_text";
    "rus": "training_text";
};
/// How many left-out entries of the dictionaries are shown.
const EXAMPLES: usize = 10;

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Language")]
pub struct Langdata {
    /// Use the text and lists of this language. Built in: ara, deu, ell, eng, fra, heb, rus
    #[arg(long, value_name = "L")]
    pub lang: Option<String>,
    /// Take --lang from a copy of Tesseract's langdata: L/L.training_text and the files beside it
    #[arg(long, value_name = "DIR", requires = "lang", alias = "langdata_dir")]
    langdata_dir: Option<PathBuf>,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct LanguageArguments {
    #[command(flatten)]
    pub langdata: Langdata,
    /// A word list for the model's dictionary, with one word on each row
    #[arg(long, value_name = "FILE", alias = "wordlist", help_heading = "Language")]
    words: Option<PathBuf>,
    /// Patterns for its number dictionary, in which a space stands for a digit
    #[arg(long, value_name = "FILE", help_heading = "Language")]
    numbers: Option<PathBuf>,
    /// Patterns for its punctuation dictionary, in which a space stands for a word
    #[arg(long, value_name = "FILE", help_heading = "Language")]
    punctuation: Option<PathBuf>,
    /// Settings for Tesseract to store in the model, in place of any that it has, as rows of `variable value`
    #[arg(long, value_name = "FILE", help_heading = "Language")]
    tesseract_config: Option<PathBuf>,
    /// What an entry of the alphabet holds, numbered as in Tesseract [default: 3]
    #[arg(long, value_name = "MODE", help_heading = "Language")]
    pub norm_mode: Option<NormMode>,
    /// How entries become outputs of the network [default: compressed]
    #[arg(long, value_name = "KIND", help_heading = "Language")]
    pub recoder: Option<RecoderKind>,
    /// Tesseract's radical-stroke.txt, by which the compressed recoder spells Han [default: that of --langdata-dir]
    #[arg(long, value_name = "FILE", help_heading = "Language")]
    pub radical_stroke: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum NormMode {
    /// A letter with its marks, or an Indic syllable
    #[value(name = "1", alias = "graphemes")]
    Graphemes,
    /// A code point, or an Indic half form or subscript
    #[value(name = "2", alias = "glyphs")]
    Glyphs,
    /// A code point
    #[value(name = "3", alias = "code-points")]
    CodePoints,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum RecoderKind {
    /// One for each code point, with Hangul spelled by letters and Han by radicals
    Compressed,
    /// One for each entry
    PassThrough,
}

impl Langdata {
    /// What to call the text of `file`, or else of the language if one was named, and that text.
    pub fn text(&self, file: Option<&Path>) -> Result<Option<(String, String)>> {
        if let Some(path) = file {
            return Ok(Some((path.display().to_string(), read_text(path)?)));
        }
        let Some(language) = &self.lang else { return Ok(None) };
        Ok(Some(match self.path(TEXT) {
            Some(path) => (path.display().to_string(), read_text(&path)?),
            None => (format!("the built-in {language} text"), self.file(TEXT)?.unwrap_or_default()),
        }))
    }

    fn path(&self, kind: &str) -> Option<PathBuf> {
        let (folder, language) = self.langdata_dir.as_ref().zip(self.lang.as_ref())?;
        // A script's model is in `script/Latin`, or in `Latin`, under the same file names.
        Some(folder.join(language).join(Path::new(language).file_name()?).with_added_extension(kind))
    }

    /// One of the language's files. Each is optional, but the language must exist.
    fn file(&self, kind: &str) -> Result<Option<String>> {
        let Some(language) = &self.lang else { return Ok(None) };
        if let Some(path) = self.path(kind) {
            let folder = path.parent().unwrap_or(&path);
            ensure!(
                folder.is_dir(),
                "{}: no such folder; --langdata-dir needs one for each language",
                folder.display()
            );
            return Ok(path.exists().then(|| read_text(&path)).transpose()?);
        }
        let files: Vec<_> = BUILT_IN.iter().filter(|(code, ..)| code.eq_ignore_ascii_case(language)).collect();
        let known: Vec<&str> = BUILT_IN.iter().filter(|(_, kind, _)| *kind == TEXT).map(|(code, ..)| *code).collect();
        ensure!(
            !files.is_empty(),
            "there is no built-in text for {language:?}, only for {}; give your own with --text or --langdata-dir",
            known.join(", ")
        );
        Ok(files.iter().find(|file| file.1 == kind).map(|file| file.2.to_owned()))
    }
}

impl LanguageArguments {
    /// The files that the flags name.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.words, &self.numbers, &self.punctuation, &self.tesseract_config, &self.radical_stroke]
            .into_iter()
            .flatten()
    }

    /// The lists that were named by their own flags and, `with_langdata`, the rest from the language's files.
    pub fn lists(&self, with_langdata: bool) -> Result<Language> {
        let fallback = |kind: &str| if with_langdata { self.langdata.file(kind) } else { Ok(None) };
        let rows = |named: &Option<PathBuf>, kind: &str| -> Result<Vec<String>> {
            let text = match named {
                Some(path) => read_text(path)?,
                None => fallback(kind)?.unwrap_or_default(),
            };
            let rows = if kind == "wordlist" { words(&text) } else { patterns(&text) };
            match named {
                Some(path) if rows.is_empty() => {
                    anyhow::bail!("{}: the list is empty; fill it or drop its flag", path.display())
                }
                _ => Ok(rows),
            }
        };
        let mut language = Language::default();
        language.words = rows(&self.words, "wordlist")?;
        language.numbers = rows(&self.numbers, "numbers")?;
        language.punctuation = rows(&self.punctuation, "punc")?;
        language.config = match &self.tesseract_config {
            Some(path) => Some(read_text(path)?),
            None => fallback("config")?,
        };
        Ok(language)
    }

    /// A new alphabet for texts in visual order.
    pub fn codec<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Result<Codec> {
        let units = self.norm_mode.map(Units::from).unwrap_or_default();
        if self.recoder == Some(RecoderKind::PassThrough) {
            ensure!(
                self.radical_stroke.is_none(),
                "--radical-stroke is for the compressed recoder; drop one of the two flags"
            );
            return Ok(Codec::from_units(texts, units, Recoding::PassThrough));
        }
        let in_langdata = self.langdata.langdata_dir.as_ref().map(|folder| folder.join("radical-stroke.txt"));
        let radicals = radicals(self.radical_stroke.clone().or(in_langdata.filter(|path| path.exists())).as_deref())?;
        Ok(Codec::from_units(texts, units, Recoding::Compressed(&radicals)))
    }
}

impl From<NormMode> for Units {
    fn from(mode: NormMode) -> Self {
        match mode {
            NormMode::Graphemes => Self::Graphemes,
            NormMode::Glyphs => Self::Glyphs,
            NormMode::CodePoints => Self::CodePoints,
        }
    }
}

pub fn words(list: &str) -> Vec<String> {
    clean_line(list, Order::Logical).split_whitespace().map(String::from).collect()
}

/// The rows of a list in which spaces count.
pub fn patterns(list: &str) -> Vec<String> {
    let clean = |row: &str| row.split(' ').map(|part| clean_line(part, Order::Logical)).collect::<Vec<_>>().join(" ");
    list.lines().map(clean).filter(|row| !row.is_empty()).collect()
}

/// Without a table, each Han character gets an output of its own.
pub fn radicals(table: Option<&Path>) -> Result<Radicals> {
    let read = |path: &Path| Radicals::parse(&read_text(path)?).with_context(|| path.display().to_string());
    table.map_or(Ok(Radicals::default()), read)
}

/// The sizes of the lists that went into a model, and what of them did not. It is `None` if there were no lists.
pub fn describe(language: &Language, left_out: &[&str]) -> Option<String> {
    let lists = [
        (&language.words, "word"),
        (&language.numbers, "number pattern"),
        (&language.punctuation, "punctuation pattern"),
    ];
    let sizes: Vec<String> =
        lists.iter().filter(|(list, _)| !list.is_empty()).map(|(list, noun)| count(list.len(), noun)).collect();
    let lost = match left_out.len() {
        0 => String::new(),
        lost => {
            format!("; left out {lost} that the alphabet cannot spell, such as {:?}", &left_out[..lost.min(EXAMPLES)])
        }
    };
    (!sizes.is_empty()).then(|| sizes.join(", ") + &lost)
}
