//! The codes of a text that the alphabet may not spell in full.

use ocrtrain_text::Codec;

/// The part of a text that an alphabet can spell.
pub(crate) struct KnownCodes {
    pub codes: Vec<u32>,
    /// How many characters were left out because the alphabet lacks them.
    pub unknown: usize,
}

/// Encodes a text in visual order, leaving out the characters that the alphabet lacks.
pub(crate) fn known_codes(codec: &Codec, text: &str) -> KnownCodes {
    let mut known = text.to_owned();
    loop {
        match codec.encode(&known) {
            Ok(codes) => return KnownCodes { codes, unknown: text.chars().count() - known.chars().count() },
            Err(character) => known = known.replace(character, ""),
        }
    }
}
