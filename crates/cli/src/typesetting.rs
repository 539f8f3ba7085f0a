//! The flags that choose fonts and their direction, for every command that renders.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_render::{Font, FontLibrary, Repertoire, Selection, Writing};

use crate::report::count;

/// How many fonts are named before the rest are only counted.
const NAMED: usize = 4;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum WritingMode {
    /// Across the page, in the direction of the script
    Horizontal,
    /// Down the page from the right, with Latin letters and digits on their sides
    Vertical,
    /// The same with every character upright
    VerticalUpright,
}

impl From<WritingMode> for Writing {
    fn from(mode: WritingMode) -> Self {
        match mode {
            WritingMode::Horizontal => Self::Horizontal,
            WritingMode::Vertical => Self::Vertical,
            WritingMode::VerticalUpright => Self::VerticalUpright,
        }
    }
}

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Fonts")]
pub struct FontArguments {
    /// A font's name or file; may be repeated [default: the built-in DejaVu fonts]
    #[arg(long = "font", value_name = "NAME|FILE")]
    pub names: Vec<String>,
    /// A folder in which to look for fonts. Without --font, all of its fonts that suit the text are used
    #[arg(long, value_name = "DIR", alias = "fonts_dir")]
    pub fonts_dir: Vec<PathBuf>,
}

impl FontArguments {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty() && self.fonts_dir.is_empty()
    }

    /// The named fonts, or else all in the folders, or else the defaults.
    pub fn candidates(&self) -> Result<Vec<Font>> {
        Ok(FontLibrary::new(&self.fonts_dir)?.select(&self.names)?)
    }

    /// The fonts to set `text` in. `say` is told of those that are passed over.
    pub fn choose(&self, text: &str, say: &mut dyn FnMut(String)) -> Result<Vec<Font>> {
        let candidates = self.candidates()?;
        if !self.names.is_empty() {
            for font in candidates.iter().filter(|font| font.is_symbolic()) {
                say(format!(
                    "warning: {} draws other shapes for letters, so its images will not match the text",
                    font.name()
                ));
            }
            return Ok(candidates);
        }
        let Selection { fonts, symbolic, unsuited, repeated, .. } = Repertoire::new(text).choose(candidates);
        let passed_over = [
            (symbolic, "drawing symbols for letters"),
            (unsuited, "lacking much of the text"),
            (repeated, "looking like another"),
        ];
        for (fonts, reason) in passed_over.iter().filter(|(fonts, _)| !fonts.is_empty() && !self.is_empty()) {
            say(format!("left out for {reason}: {}", names(fonts.iter())));
        }
        ensure!(!fonts.is_empty(), "--fonts-dir has only symbol fonts; name one with --font to use it anyway");
        Ok(fonts)
    }
}

/// A few fonts by name, or many by number and example.
pub fn names<'a>(fonts: impl Iterator<Item = &'a Font>) -> String {
    let names: Vec<&str> = fonts.map(Font::name).collect();
    match names.len() {
        ..=NAMED => names.join(", "),
        many => format!("{} ({}, ...)", count(many, "font"), names[..NAMED - 1].join(", ")),
    }
}
