//! `ocrtrain fonts`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use ocrtrain_render::{Coverage, Font, FontLibrary, Repertoire};
use ocrtrain_text::describe;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::language::Langdata;
use crate::report::{self, count};

/// How many missing characters a row shows.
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

struct Row<'a> {
    font: &'a Font,
    is_symbolic: bool,
    coverage: Option<Coverage>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let text = self.langdata.text(self.text.as_deref())?;
        let repertoire = text.map(|(name, text)| (name, Repertoire::new(&text)));
        if let Some((name, repertoire)) = &repertoire {
            ensure!(!repertoire.is_empty(), "{name}: it has no text to rank fonts by");
        }
        let fonts = FontLibrary::new(&self.fonts_dir)?.all();
        let measure = |font| Row {
            font,
            is_symbolic: Font::is_symbolic(font),
            coverage: repertoire.as_ref().map(|(_, text)| text.coverage(font)),
        };
        let mut rows: Vec<Row> = fonts.par_iter().map(measure).collect();
        rows.sort_by(|a, b| b.rank().total_cmp(&a.rank()).then(a.font.name().cmp(b.font.name())));
        if self.json {
            return report::json(&rows.iter().map(Row::to_json).collect::<Value>());
        }
        let width = rows.iter().map(|row| row.font.name().chars().count()).max().unwrap_or(0);
        rows.iter().try_for_each(|row| report::result(row.to_text(width).trim_end()))
    }
}

impl Row<'_> {
    fn rank(&self) -> f64 {
        self.coverage.as_ref().map_or(0.0, |coverage| if self.is_symbolic { -1.0 } else { coverage.share })
    }

    fn to_json(&self) -> Value {
        json!({
            "name": self.font.name(),
            "file": self.font.file().map(|path| path.to_string_lossy()),
            "symbolic": self.is_symbolic,
            "coverage": self.coverage.as_ref().map(|coverage| 100.0 * coverage.share),
            "missing": self.coverage.as_ref().map(|coverage| &coverage.missing),
        })
    }

    fn to_text(&self, width: usize) -> String {
        let (name, note) =
            (self.font.name(), if self.is_symbolic { "(symbols, never chosen automatically) " } else { "" });
        let Some(Coverage { share, missing, .. }) = &self.coverage else {
            let file = self.font.file().map_or("built in".into(), |path| path.to_string_lossy());
            return format!("{name:width$}  {note}{file}");
        };
        let shown = missing.iter().take(SHOWN).map(|&character| describe(character)).collect::<Vec<_>>().join(" ");
        let lacks = match missing.len() {
            0 => String::new(),
            1..=SHOWN => format!("lacks {shown}"),
            many => format!("lacks {}, such as {shown}", count(many, "character")),
        };
        // Rounded down, so that 100% means all.
        format!("{:6.2}%  {name:width$}  {note}{lacks}", (share * 1e4).floor() / 100.0)
    }
}
