//! `ocrtrain fonts`

use std::path::PathBuf;

use anyhow::Result;
use ocrtrain_job::fonts::{RankedFont, rank_fonts};
use ocrtrain_job::phrases::count;
use ocrtrain_text::describe;
use serde_json::{Value, json};

use crate::Langdata;
use crate::cli::terminal;

/// How many missing characters a line shows.
const SHOWN: usize = 6;

/// List fonts, or rank them by how much of a text they can draw
#[derive(clap::Args)]
pub struct Arguments {
    /// Rank the fonts by their coverage of this text, and show what each lacks
    #[arg(long, value_name = "FILE", conflicts_with = "lang")]
    text: Option<PathBuf>,
    /// List the fonts in this folder; may be repeated [default: the built-in fonts and the system's]
    #[arg(long, value_name = "DIR")]
    fonts_dir: Vec<PathBuf>,
    /// Print one JSON array, with every missing character
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    langdata: Langdata,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let fonts = rank_fonts(&self.fonts_dir, self.text.as_deref(), &self.langdata)?;
        if self.json {
            terminal::json(&fonts.iter().map(to_json).collect());
            return Ok(());
        }
        let name_width = fonts.iter().map(|font| font.name.chars().count()).max().unwrap_or(0);
        for font in &fonts {
            terminal::result(to_text(font, name_width).trim_end());
        }
        Ok(())
    }
}

fn to_json(font: &RankedFont) -> Value {
    json!({
        "name": font.name,
        "file": font.file.as_ref().map(|path| path.to_string_lossy()),
        "symbolic": font.is_symbolic,
        "coverage": font.coverage.as_ref().map(|coverage| 100.0 * coverage.share),
        "missing": font.coverage.as_ref().map(|coverage| &coverage.missing),
    })
}

fn to_text(font: &RankedFont, name_width: usize) -> String {
    let name = &font.name;
    let note = if font.is_symbolic { "(symbols, never chosen automatically) " } else { "" };
    let Some(coverage) = &font.coverage else {
        let file = font.file.as_ref().map_or("built in".into(), |path| path.to_string_lossy());
        return format!("{name:name_width$}  {note}{file}");
    };
    let examples: Vec<_> = coverage.missing.iter().take(SHOWN).map(|&character| describe(character)).collect();
    let lacks = match coverage.missing.len() {
        0 => String::new(),
        1..=SHOWN => format!("lacks {}", examples.join(" ")),
        many => format!("lacks {}, such as {}", count(many, "character"), examples.join(" ")),
    };
    // It is rounded down, so that 100% means all.
    let percent = (coverage.share * 1e4).floor() / 100.0;
    format!("{percent:6.2}%  {name:name_width$}  {note}{lacks}")
}
