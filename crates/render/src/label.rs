//! Draws a short text in any script, for the legend of a chart.

use ocrtrain_image::Image;

use crate::coverage::Repertoire;
use crate::error::Error;
use crate::glyph_cache::GlyphCache;
use crate::library::FontLibrary;
use crate::line::{Anchor, TypesetLine};
use crate::shape::Typesetter;
use crate::writing::Writing;

const FONT: &str = "DejaVu Sans";

/// Draws `text` in black on white, in as many rows of about `width` pixels as it needs. A character that no installed
/// font has is spelled as its code point.
pub fn label(text: &str, size: f32, width: f32) -> Result<Vec<Image>, Error> {
    let mut library = FontLibrary::new(&[])?;
    let mut font = library.select(&[FONT.into()])?.remove(0);
    let repertoire = Repertoire::new(text);
    let mut missing = repertoire.coverage(&font).missing;
    let fallbacks = repertoire.add_fallbacks(&mut font, missing.clone(), library.fallbacks());
    missing.retain(|character| !fallbacks.iter().any(|fallback| fallback.characters.contains(character)));

    let typesetter = Typesetter::new(&font, size, Writing::Horizontal);
    let mut rows = vec![String::new()];
    for character in text.chars() {
        let spelled =
            if missing.contains(&character) { character.escape_unicode().to_string() } else { character.into() };
        match rows.last_mut() {
            Some(row) if typesetter.width(&format!("{row}{spelled}"))? <= width => *row += &spelled,
            _ => rows.push(spelled),
        }
    }
    let cache = GlyphCache::default();
    let draw =
        |row: &String| Ok(TypesetLine::new(typesetter, &cache, row, Anchor::LeftAt(0.0), 0.0)?.draw_clean(1)?.image);
    rows.iter().map(draw).collect()
}
