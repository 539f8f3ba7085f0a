//! One face of a font, and what it can draw.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use skrifa::raw::TableProvider;
use skrifa::{GlyphId, ScalerFont};

/// The PANOSE family of pictures and symbols.
const PANOSE_SYMBOL: u8 = 5;
/// A font is tested on these letters to see whether it draws symbols in their place.
const TEST_LETTERS: [char; 4] = ['a', 'e', 'o', 'T'];
/// A glyph name that starts with one of these is only a number, and does not say what the glyph shows.
const NUMBERED_NAMES: [&str; 5] = ["gid", "cid", "glyph", "uni", "u0"];

/// One face of a font, or one named instance of a variable font.
#[derive(Clone)]
pub struct Font {
    name: String,
    file: Option<PathBuf>,
    pub(crate) face: skrifa::Font,
    /// Whether it is neither bold, light nor italic.
    pub(crate) is_regular: bool,
    /// Whether each glyph that has been measured leaves any ink. Clones of the font share this, because measuring can
    /// mean tracing the outline, and a font is measured against a text both when it is chosen and when it is used.
    has_ink: Arc<Mutex<HashMap<GlyphId, bool>>>,
    /// The fonts that draw characters which this one lacks.
    substitutes: Vec<Font>,
    /// For each such character, the index of its font among those.
    substituted: HashMap<char, usize>,
}

impl Font {
    /// Creates a font that counts as regular.
    pub(crate) fn new(name: String, file: Option<PathBuf>, face: skrifa::Font) -> Self {
        Self {
            name,
            file,
            face,
            is_regular: true,
            has_ink: Arc::default(),
            substitutes: Vec::new(),
            substituted: HashMap::new(),
        }
    }

    /// Its family and style, or the name of its file if it was opened by path.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its file, unless it is built in.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub(crate) fn add_substitute(&mut self, substitute: Font, characters: &[char]) {
        self.substituted.extend(characters.iter().map(|&character| (character, self.substitutes.len())));
        self.substitutes.push(substitute);
    }

    /// The index of the substitute that draws a character, if this font does not draw it itself.
    pub(crate) fn substitute_for(&self, character: char) -> Option<usize> {
        self.substituted.get(&character).copied()
    }

    /// The substitute with this index, or else this font.
    pub(crate) fn or_substitute(&self, index: Option<usize>) -> &Self {
        index.map_or(self, |index| &self.substitutes[index])
    }

    pub(crate) fn glyph(&self, character: char) -> Option<GlyphId> {
        if character.is_control() {
            return None;
        }
        // Glyph 0 is the box that stands for a missing character.
        self.face.charmap().map_unicode(character).filter(|glyph| glyph.to_u32() != 0)
    }

    /// Returns those of `characters` that it cannot draw. That includes any whose glyph is blank or only a bitmap.
    pub(crate) fn missing(&self, characters: &[char]) -> Vec<char> {
        let outlines = ScalerFont::unhinted(self.face.clone(), None);
        let metrics = self.face.glyph_metrics();
        let measure =
            |glyph| outlines.outline(glyph).is_some() && metrics.extents(glyph).is_some_and(|ink| ink.width != 0.0);
        let mut has_ink = self.has_ink.lock().unwrap_or_else(PoisonError::into_inner);
        let mut missing = Vec::new();
        for &character in characters.iter().filter(|&&character| !needs_no_glyph(character)) {
            let is_drawn = match self.glyph(character) {
                Some(glyph) => *has_ink.entry(glyph).or_insert_with(|| measure(glyph)),
                None => false,
            };
            if !is_drawn && self.substitute_for(character).is_none() {
                missing.push(character);
            }
        }
        missing
    }

    /// Whether it draws symbols in place of the Latin letters, as Symbol and Dingbats do.
    pub fn is_symbolic(&self) -> bool {
        let letters: Vec<(char, GlyphId)> =
            TEST_LETTERS.into_iter().filter_map(|letter| Some((letter, self.glyph(letter)?))).collect();
        if letters.is_empty() {
            return false;
        }
        let has_symbol_panose =
            self.face.tables().os2().is_ok_and(|table| table.panose_10().first() == Some(&PANOSE_SYMBOL));
        has_symbol_panose
            || self.face.charmap().unicode_is_symbol()
            || letters.iter().all(|&(letter, glyph)| self.is_named_as_something_else(glyph, letter))
    }

    /// Whether the name of a glyph says that it does not show `letter`, as `alpha` does for `a`.
    fn is_named_as_something_else(&self, glyph: GlyphId, letter: char) -> bool {
        let name = self.face.glyph_name(glyph).map(|name| name.to_string()).unwrap_or_default();
        let stem = name.split(['.', '_', '-']).next().unwrap_or_default();
        let says_nothing = stem.is_empty() || NUMBERED_NAMES.iter().any(|prefix| stem.starts_with(prefix));
        !says_nothing && !stem.eq_ignore_ascii_case(&letter.to_string())
    }

    /// Hashes the measurements of the glyphs for these characters. Copies of one design get the same hash.
    pub(crate) fn fingerprint(&self, characters: &[char]) -> u64 {
        let metrics = self.face.glyph_metrics();
        let measurements = |character: char| {
            let glyph = self.glyph(character)?;
            let ink = metrics.extents(glyph)?;
            Some([metrics.h_advance(glyph), ink.width, ink.height].map(f32::to_bits))
        };
        let mut hasher = DefaultHasher::new();
        for &character in characters {
            measurements(character).hash(&mut hasher);
        }
        hasher.finish()
    }
}

/// Whether a character is a joiner or a variation selector, which only steers shaping.
fn needs_no_glyph(character: char) -> bool {
    matches!(character, '\u{34F}' | '\u{200C}' | '\u{200D}' | '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}')
}
