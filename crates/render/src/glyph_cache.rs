//! Keeps the glyphs that have been rasterised, for all threads to use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use skrifa::{GlyphId, HintOptions, ScalerFont};

use crate::error::Error;
use crate::raster::{GlyphMask, rasterise};
use crate::shape::{ShapedGlyph, Typesetter};

/// The cache is emptied when it grows past this size.
const MAX_CACHED_BYTES: usize = 96 << 20;

/// The default cache serves any font and size, and does not hint.
#[derive(Default)]
pub(crate) struct GlyphCache {
    entries: Mutex<Entries>,
    hinter: Option<ScalerFont>,
}

#[derive(Default)]
struct Entries {
    masks: HashMap<Key, Arc<GlyphMask>>,
    bytes: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Key {
    font_number: usize,
    size_bits: u32,
    exposure: i8,
    id: GlyphId,
    substitute: Option<usize>,
    is_rotated: bool,
}

impl GlyphCache {
    /// Creates a cache for one font at one size only. It fits outlines to the pixels as `text2image` does, so that
    /// Tesseract reads the pages of both programs alike.
    pub fn hinted(typesetter: Typesetter) -> Self {
        let hinter = ScalerFont::hinted(typesetter.font.face.clone(), typesetter.size, HintOptions::auto_fallback());
        Self { entries: Mutex::default(), hinter: Some(hinter) }
    }

    pub fn mask(&self, typesetter: Typesetter, glyph: &ShapedGlyph) -> Result<Arc<GlyphMask>, Error> {
        let Typesetter { font, font_number, size, exposure, .. } = typesetter;
        let &ShapedGlyph { id, substitute, is_rotated, .. } = glyph;
        let key = Key { font_number, size_bits: size.to_bits(), exposure, id, substitute, is_rotated };
        if let Some(mask) = self.entries().masks.get(&key) {
            return Ok(mask.clone());
        }

        // The lock is not held meanwhile, so that other threads can go on.
        let mask = Arc::new(match &self.hinter {
            Some(hinter) if substitute.is_none() => rasterise(typesetter, hinter, glyph)?,
            _ => {
                let font = font.or_substitute(substitute);
                rasterise(
                    Typesetter { font, ..typesetter },
                    &ScalerFont::unhinted(font.face.clone(), Some(size)),
                    glyph,
                )?
            }
        });
        let mut entries = self.entries();
        if entries.bytes > MAX_CACHED_BYTES {
            *entries = Entries::default();
        }
        entries.bytes += mask.coverage.len();
        entries.masks.insert(key, mask.clone());
        Ok(mask)
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
