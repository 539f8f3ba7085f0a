//! The text and the lists of a language: from a copy of Tesseract's langdata, built in, or from its installed model.

use std::path::{Path, PathBuf};

use ocrtrain_files::read_text;
use ocrtrain_model::Model;
use serde::{Deserialize, Serialize};

use crate::error::{Result, fail};
use crate::usage::refuse_if;
use crate::{model_words, models};

const TRAINING_TEXT: &str = "training_text";

/// A language whose text and word lists a job uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Language"))]
#[serde(default, rename_all = "kebab-case")]
pub struct Langdata {
    /// Use the text and word lists of this language, such as amh, am or Amharic. They are built in for ara, deu, ell,
    /// eng, fra, heb and rus, and come from Tesseract's installed model for any other.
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
        let Some(code) = self.code() else { return Ok(None) };
        Ok(Some(match self.installed_model()? {
            Some(model) => Text {
                name: format!("the words of the installed {code} model"),
                content: model_words::running_text(&model)?,
            },
            None => Text {
                name: format!("the built-in {code} text"),
                content: self.file(TRAINING_TEXT)?.unwrap_or_default(),
            },
        }))
    }

    /// Tesseract's code for the language. A name that is not known may be that of any model, and stays as it is.
    pub fn code(&self) -> Option<&str> {
        let language = self.lang.as_deref()?;
        let has_own_folder = self.langdata_dir.as_ref().is_some_and(|folder| folder.join(language).is_dir());
        Some(if has_own_folder { language } else { ocrtrain_langdata::code_of(language).unwrap_or(language) })
    }

    /// Whether the language has no files, so that only its installed model can serve.
    pub fn needs_a_model(&self) -> bool {
        let is_built_in = |code| ocrtrain_langdata::FILES.iter().any(|file| file.language == code);
        self.langdata_dir.is_none() && self.code().is_some_and(|code| !is_built_in(code))
    }

    /// Whether it is one of Tesseract's languages, of which this machine has nothing but the name.
    pub fn is_only_a_name(&self) -> bool {
        let is_missing =
            |code| ocrtrain_langdata::code_of(code).is_some() && models::installed(Path::new(code)).is_none();
        self.needs_a_model() && self.code().is_some_and(is_missing)
    }

    /// The model that the language's words come from, if it [needs one](Self::needs_a_model).
    pub fn installed_model(&self) -> Result<Option<Model>> {
        let Some(code) = self.code().filter(|_| self.needs_a_model()) else { return Ok(None) };
        if let Some(file) = models::installed(Path::new(code)) {
            return models::load(&file, &mut drop).map(Some);
        }
        let own_text = "give your own text with --text FILE or --langdata-dir DIR";
        if ocrtrain_langdata::iso_code_of(code).is_none() {
            fail!(
                "{code:?} is not a language of Tesseract's or an installed model; name one as amh, am or Amharic, or \
                 drop --lang and {own_text}"
            );
        }
        fail!(
            "there is no text for {code}; install Tesseract's model of it (the package tesseract-ocr-{} on Debian and \
             Ubuntu, or {code}.traineddata in the folder that TESSDATA_PREFIX names), or {own_text}",
            code.replace('_', "-")
        )
    }

    /// Where the file with this extension would be in `langdata_dir`.
    fn path(&self, extension: &str) -> Option<PathBuf> {
        let folder = self.langdata_dir.as_ref()?;
        let language = Path::new(self.code()?);
        // The files of a script are in `script/Latin` or in `Latin`, and are called `Latin.*` in both.
        Some(folder.join(language).join(language.file_name()?).with_added_extension(extension))
    }

    /// The content of the language's file with this extension, if it has one.
    pub fn file(&self, extension: &str) -> Result<Option<String>> {
        let Some(path) = self.path(extension) else {
            let code = self.code();
            let mut files = ocrtrain_langdata::FILES.iter();
            let built_in = files.find(|file| Some(file.language) == code && file.extension == extension);
            return Ok(built_in.map(|file| file.content.to_owned()));
        };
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
