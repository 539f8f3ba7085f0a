//! Choosing the fonts for a text, and ranking fonts by how much of it they can draw.

use std::path::{Path, PathBuf};

use ocrtrain_render::{Coverage, Font, FontLibrary, Repertoire};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::compute::on_threads;
use crate::error::{Result, fail};
use crate::langdata::Langdata;
use crate::notice::{FontFault, Notice, Notify};

/// The name in [`FontConfig::fallbacks`] that turns fallback fonts off.
pub const NO_FALLBACK: &str = "none";
/// A font that draws less of a running text than this is the wrong one for it.
pub const MIN_OWN_SHARE: f64 = 0.5;

/// The fonts to render in. With neither names nor folders, they are the built-in DejaVu fonts, or the installed fonts
/// for a script that those lack.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Fonts"))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct FontConfig {
    /// A font's name or file; may be repeated [default: the built-in DejaVu fonts].
    #[serde(rename = "font")]
    #[cfg_attr(feature = "cli", arg(long = "font", value_name = "NAME|FILE"))]
    pub names: Vec<String>,
    /// A folder in which to look for fonts. Without `--font`, all of its fonts that suit the text are used.
    #[serde(rename = "fonts-dir")]
    #[cfg_attr(feature = "cli", arg(long = "fonts-dir", value_name = "DIR", alias = "fonts_dir"))]
    pub folders: Vec<PathBuf>,
    /// A font for the characters that a font lacks; may be repeated. With none, words with such characters are left out
    /// [default: auto, which finds one, or none for text2image].
    #[serde(rename = "fallback-font")]
    #[cfg_attr(feature = "cli", arg(long = "fallback-font", value_name = "NAME|FILE|auto|none"))]
    pub fallbacks: Vec<String>,
}

impl FontConfig {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.folders.is_empty()
    }

    /// The named fonts, or else all in the folders, or else the built-in ones.
    fn candidates(&self) -> Result<Vec<Font>> {
        Ok(FontLibrary::new(&self.folders)?.select(&self.names)?)
    }

    /// The fonts that the settings ask for, which by default are none.
    pub fn given(&self) -> Result<Vec<Font>> {
        if self.is_empty() { Ok(Vec::new()) } else { self.candidates() }
    }

    /// The given fonts and all of the system's, for lines that the user did not ask to have rendered.
    pub fn given_and_installed(&self) -> Result<Vec<Font>> {
        let mut fonts = self.given()?;
        fonts.extend(FontLibrary::new(&[])?.all());
        Ok(fonts)
    }

    /// The fonts for the text of a language. For one that is not built in, the default is every font that suits it.
    pub fn choose_for_language(
        &self,
        language: &Langdata,
        repertoire: &Repertoire,
        notify: Notify,
    ) -> Result<Vec<Font>> {
        if self.is_empty() && language.needs_a_model() {
            best_installed(repertoire)
        } else {
            self.choose_for(repertoire, notify)
        }
    }

    /// The fonts for a text with these characters.
    pub fn choose_for(&self, repertoire: &Repertoire, notify: Notify) -> Result<Vec<Font>> {
        let candidates = self.candidates()?;
        if !self.names.is_empty() {
            for font in candidates.iter().filter(|font| font.is_symbolic()) {
                notify(Notice::SymbolFont(font.name().into()));
            }
            return Ok(candidates);
        }

        if self.is_empty() && !candidates.iter().any(|font| draws_most(font, repertoire)) {
            return best_installed(repertoire);
        }

        let selection = repertoire.choose(candidates);
        let left_out = [
            (&selection.symbolic, FontFault::Symbolic),
            (&selection.unsuited, FontFault::PoorCoverage),
            (&selection.repeated, FontFault::Duplicate),
        ];
        for (fonts, fault) in left_out {
            // Built-in fonts that do not suit the text are of no interest, as nobody asked for them.
            if !fonts.is_empty() && !self.folders.is_empty() {
                notify(Notice::FontsLeftOut { fonts: names_of(fonts), fault });
            }
        }
        if selection.fonts.is_empty() {
            fail!("--fonts-dir has only symbol fonts; name one with --font to use it anyway");
        }
        Ok(selection.fonts)
    }
}

fn draws_most(font: &Font, repertoire: &Repertoire) -> bool {
    repertoire.coverage(font).share >= MIN_OWN_SHARE
}

/// The built-in and installed fonts that suit a text, or else those that come nearest to it.
fn best_installed(repertoire: &Repertoire) -> Result<Vec<Font>> {
    let installed = repertoire.choose(FontLibrary::new(&[])?.all()).fonts;
    let (suited, others): (Vec<_>, Vec<_>) = installed.into_iter().partition(|font| draws_most(font, repertoire));
    Ok(if suited.is_empty() { others } else { suited })
}

pub fn names_of<'a>(fonts: impl IntoIterator<Item = &'a Font>) -> Vec<String> {
    fonts.into_iter().map(|font| font.name().to_owned()).collect()
}

/// A font, and how well it suits a text.
#[derive(Clone, Debug)]
pub struct RankedFont {
    /// The name by which it can be chosen.
    pub name: String,
    /// Its file. A built-in font has none.
    pub file: Option<PathBuf>,
    /// Whether it draws symbols in place of letters. Such a font is never chosen automatically.
    pub is_symbolic: bool,
    /// How much of the text it draws, if there is a text.
    pub coverage: Option<Coverage>,
}

impl RankedFont {
    fn score(&self) -> f64 {
        match &self.coverage {
            None => 0.0,
            Some(_) if self.is_symbolic => -1.0,
            Some(coverage) => coverage.share,
        }
    }
}

/// Lists the fonts in `folders`, or else the built-in fonts and the system's.
///
/// They are ranked by their coverage of `text`, or else of the language's text. With neither, they are in order of name.
pub fn rank_fonts(folders: &[PathBuf], text: Option<&Path>, langdata: &Langdata) -> Result<Vec<RankedFont>> {
    on_threads(|| {
        let mut repertoire = None;
        if let Some(text) = langdata.text(text)?
            && repertoire.insert(Repertoire::new(&text.content)).is_empty()
        {
            fail!("{}: it has no text to rank fonts by", text.name);
        }
        let measure = |font: &Font| RankedFont {
            name: font.name().into(),
            file: font.file().map(Path::to_owned),
            is_symbolic: font.is_symbolic(),
            coverage: repertoire.as_ref().map(|repertoire| repertoire.coverage(font)),
        };
        let mut fonts: Vec<RankedFont> = FontLibrary::new(folders)?.all().par_iter().map(measure).collect();
        fonts.sort_by(|a, b| b.score().total_cmp(&a.score()).then(a.name.cmp(&b.name)));
        Ok(fonts)
    })
}
