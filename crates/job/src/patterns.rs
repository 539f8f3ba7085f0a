//! The values of `--pattern`, as a text to render.

use ocrtrain_render::{Font, Pattern, Repertoire};
use ocrtrain_text::describe;

use crate::error::{About, Error, Result, fail};
use crate::langdata::Text;

pub fn parse(sources: &[String]) -> Result<Vec<Pattern>> {
    let parse =
        |source: &String| source.parse().map_err(|cause| Error::Usage(format!("--pattern '{source}': {cause}")));
    sources.iter().map(parse).collect()
}

/// Draws this many lines from the patterns.
pub fn text(sources: &[String], lines: usize, seed: u64) -> Result<Text> {
    let content = Pattern::text(&parse(sources)?, lines, seed).about("--pattern")?;
    let name = match sources {
        [only] => format!("the pattern {only}"),
        _ => format!("{} patterns", sources.len()),
    };
    Ok(Text { name, content })
}

/// Refuses a font that lacks a character of the patterns. A line with a piece left out would no longer match them.
pub fn check_drawn(fonts: &[Font], repertoire: &Repertoire) -> Result<()> {
    for font in fonts {
        if let Some(&character) = repertoire.coverage(font).missing.first() {
            let character = describe(character);
            fail!("--pattern: {} cannot draw {character}; choose another --font, or a --fallback-font", font.name());
        }
    }
    Ok(())
}
