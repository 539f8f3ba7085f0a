//! The files of a language: built in, or from a copy of Tesseract's langdata.

use std::path::{Path, PathBuf};

use ocrtrain_files::read_text;
use serde::{Deserialize, Serialize};

use crate::error::{Result, fail};
use crate::usage::refuse_if;

const TRAINING_TEXT: &str = "training_text";

/// A language whose text and word lists a job uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Language"))]
#[serde(default, rename_all = "kebab-case")]
pub struct Langdata {
    /// Use the text and word lists of this language. Built in: ara, deu, ell, eng, fra, heb, rus.
    #[cfg_attr(feature = "cli", arg(long, value_name = "L"))]
    pub lang: Option<String>,
    /// Take the files of `--lang` from this copy of Tesseract's langdata: L/L.training_text and those beside it.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR", requires = "lang", alias = "langdata_dir"))]
    pub langdata_dir: Option<PathBuf>,
}

/// A text to render.
pub struct Text {
    /// What messages call it.
    pub name: String,
    pub content: String,
}

impl Langdata {
    pub fn validate(&self) -> Result<()> {
        refuse_if(self.langdata_dir.is_some() && self.lang.is_none(), "--langdata-dir needs a language; add --lang")
    }

    /// The text of `file`, or else that of the language. It is `None` if neither is given.
    pub fn text(&self, file: Option<&Path>) -> Result<Option<Text>> {
        if let Some(path) = file.map(Path::to_owned).or_else(|| self.path(TRAINING_TEXT)) {
            return Ok(Some(Text { name: path.display().to_string(), content: read_text(&path)? }));
        }
        let Some(language) = &self.lang else { return Ok(None) };
        let content = self.file(TRAINING_TEXT)?.unwrap_or_default();
        Ok(Some(Text { name: format!("the built-in {language} text"), content }))
    }

    /// Where the file with this extension would be in `langdata_dir`.
    fn path(&self, extension: &str) -> Option<PathBuf> {
        let folder = self.langdata_dir.as_ref()?;
        let language = Path::new(self.lang.as_ref()?);
        // The files of a script are in `script/Latin` or in `Latin`, and are called `Latin.*` in both.
        Some(folder.join(language).join(language.file_name()?).with_added_extension(extension))
    }

    /// The content of the language's file with this extension. Each file is optional, but the language must exist.
    pub fn file(&self, extension: &str) -> Result<Option<String>> {
        let Some(language) = &self.lang else { return Ok(None) };
        let Some(path) = self.path(extension) else { return built_in_file(language, extension) };
        let folder = path.parent().unwrap_or(&path);
        if !folder.is_dir() {
            fail!("{}: no such folder; --langdata-dir needs one for each language", folder.display());
        }
        if !path.exists() {
            return Ok(None);
        }
        Ok(Some(read_text(&path)?))
    }
}

fn built_in_file(language: &str, extension: &str) -> Result<Option<String>> {
    let all = ocrtrain_langdata::FILES;
    let own: Vec<_> = all.iter().filter(|file| file.language.eq_ignore_ascii_case(language)).collect();
    if own.is_empty() {
        let known: Vec<_> =
            all.iter().filter(|file| file.extension == TRAINING_TEXT).map(|file| file.language).collect();
        fail!(
            "there is no built-in text for {language:?}, only for {}; give your own with --text or --langdata-dir",
            known.join(", ")
        );
    }
    Ok(own.iter().find(|file| file.extension == extension).map(|file| file.content.to_owned()))
}
