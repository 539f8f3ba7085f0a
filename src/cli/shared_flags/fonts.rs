//! The flags that choose the fonts and the language of rendered text.

use std::path::PathBuf;

use ocrtrain_job::fonts::FontConfig;
use ocrtrain_job::langdata::Langdata;

/// The flags that choose fonts.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Fonts")]
pub struct FontFlags {
    /// A font's name or file; may be repeated [default: the built-in DejaVu fonts]
    #[arg(long = "font", value_name = "NAME|FILE")]
    names: Vec<String>,
    /// A folder in which to look for fonts. Without --font, all of its fonts that suit the text are used
    #[arg(long, value_name = "DIR", alias = "fonts_dir")]
    fonts_dir: Vec<PathBuf>,
    /// A font for the characters that a font lacks; may be repeated. With none, words with such characters are left out
    /// [default: auto, which finds one, or none for text2image]
    #[arg(long, value_name = "NAME|FILE|auto|none")]
    pub(super) fallback_font: Vec<String>,
}

impl FontFlags {
    /// The settings.
    pub fn config(&self) -> FontConfig {
        let mut config = FontConfig::default();
        config.names = self.names.clone();
        config.folders = self.fonts_dir.clone();
        config.fallbacks = self.fallback_font.clone();
        config
    }
}

/// The flags that choose a language.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Language")]
pub struct LangdataFlags {
    /// Use the text and word lists of this language. Built in: ara, deu, ell, eng, fra, heb, rus
    #[arg(long, value_name = "L")]
    lang: Option<String>,
    /// Take the files of --lang from this copy of Tesseract's langdata: L/L.training_text and those beside it
    #[arg(long, value_name = "DIR", requires = "lang", alias = "langdata_dir")]
    langdata_dir: Option<PathBuf>,
}

impl LangdataFlags {
    /// The settings.
    pub fn config(&self) -> Langdata {
        Langdata { lang: self.lang.clone(), langdata_dir: self.langdata_dir.clone() }
    }
}
