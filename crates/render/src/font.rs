//! One face of a font, and what it can draw.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use skrifa::raw::TableProvider;
use skrifa::{GlyphId, ScalerFont};

/// The PANOSE family of pictures and symbols.
const PANOSE_SYMBOL: u8 = 5;

/// One face of a font, or one named instance of a variable font.
#[derive(Clone)]
pub struct Font {
    pub(crate) name: String,
    pub(crate) file: Option<PathBuf>,
    pub(crate) face: skrifa::Font,
    /// Whether it is neither bold, light nor italic.
    pub(crate) is_plain: bool,
}

/// Joiners and variation selectors only steer shaping, and need no glyph.
fn is_invisible(character: char) -> bool {
    matches!(character, '\u{34F}' | '\u{200C}' | '\u{200D}' | '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}')
}

impl Font {
    /// Its family and style, or its file's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its file, unless it is built in.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub(crate) fn glyph(&self, character: char) -> Option<GlyphId> {
        self.face.charmap().map_unicode(character).filter(|glyph| glyph.to_u32() != 0 && !character.is_control())
    }

    /// Those of `characters` that it cannot draw. A glyph that is blank, or only a bitmap, draws nothing.
    pub(crate) fn missing(&self, characters: impl IntoIterator<Item = char>) -> Vec<char> {
        let (outlines, metrics) = (ScalerFont::unhinted(self.face.clone(), None), self.face.glyph_metrics());
        let has_ink =
            |glyph| outlines.outline(glyph).is_some() && metrics.extents(glyph).is_some_and(|ink| ink.width != 0.0);
        characters.into_iter().filter(|&c| !is_invisible(c) && !self.glyph(c).is_some_and(has_ink)).collect()
    }

    /// Whether it draws other shapes for the Latin letters, as Symbol and Dingbats do.
    pub fn is_symbolic(&self) -> bool {
        let letters = ['a', 'e', 'o', 'T'].into_iter().filter_map(|letter| Some((letter, self.glyph(letter)?)));
        let is_misnamed = |(letter, glyph): &(char, GlyphId)| {
            let name = self.face.glyph_name(*glyph).map(|name| name.to_string()).unwrap_or_default();
            let stem = name.split(['.', '_', '-']).next().unwrap_or_default();
            let says_nothing =
                stem.is_empty() || ["gid", "cid", "glyph", "uni", "u0"].iter().any(|start| stem.starts_with(start));
            !says_nothing && !stem.eq_ignore_ascii_case(&letter.to_string())
        };
        let letters: Vec<_> = letters.collect();
        let says_so = self.face.tables().os2().is_ok_and(|table| table.panose_10().first() == Some(&PANOSE_SYMBOL));
        !letters.is_empty() && (says_so || self.face.charmap().unicode_is_symbol() || letters.iter().all(is_misnamed))
    }

    /// A number that is the same for fonts whose glyphs for these characters have the same measurements.
    pub(crate) fn likeness(&self, characters: &[char]) -> u64 {
        let (metrics, mut hasher) = (self.face.glyph_metrics(), DefaultHasher::new());
        for glyph in characters.iter().map(|&character| self.glyph(character)) {
            let sizes = glyph
                .and_then(|glyph| metrics.extents(glyph).map(|ink| [metrics.h_advance(glyph), ink.width, ink.height]));
            sizes.map(|sizes| sizes.map(f32::to_bits)).hash(&mut hasher);
        }
        hasher.finish()
    }
}
