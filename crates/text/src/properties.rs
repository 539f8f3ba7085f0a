//! The Unicode properties of a character, in the terms that a unicharset uses.

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::props::{BidiMirroringGlyph, GeneralCategory, GeneralCategoryGroup, Script};
use icu_properties::{CodePointMapData, PropertyNamesLong, PropertyNamesShort};

const LETTER: u8 = 1;
const LOWER: u8 = 2;
const UPPER: u8 = 4;
const DIGIT: u8 = 8;
const PUNCTUATION: u8 = 16;

/// Returns the long name of a character's script, such as `Latin` or `Common`.
pub fn script_of(character: char) -> &'static str {
    let script = CodePointMapData::<Script>::new().get(character);
    PropertyNamesLong::<Script>::new().get(script).unwrap_or("Unknown")
}

/// Returns the bits of a unicharset's second column, which say what kind of character it is.
pub(crate) fn flags(character: char) -> u8 {
    match CodePointMapData::<GeneralCategory>::new().get(character) {
        GeneralCategory::LowercaseLetter => LETTER | LOWER,
        GeneralCategory::UppercaseLetter => LETTER | UPPER,
        GeneralCategory::DecimalNumber => DIGIT,
        category if GeneralCategoryGroup::Letter.contains(category) => LETTER,
        category if GeneralCategoryGroup::Punctuation.contains(category) => PUNCTUATION,
        _ => 0,
    }
}

/// Returns the bidirectional class, numbered as in ICU's `UCharDirection`.
pub(crate) fn direction(character: char) -> usize {
    use unicode_bidi::BidiClass::*;
    let classes = [L, R, EN, ES, ET, AN, CS, B, S, WS, ON, LRE, LRO, AL, RLE, RLO, PDF, NSM, BN, FSI, LRI, RLI, PDI];
    classes.iter().position(|&class| class == unicode_bidi::bidi_class(character)).unwrap_or(0)
}

/// Returns the character that faces the other way, such as `)` for `(`, or else the character itself.
pub fn mirrored(character: char) -> char {
    CodePointMapData::<BidiMirroringGlyph>::new().get(character).mirroring_glyph.unwrap_or(character)
}

/// Whether Tesseract takes a character to belong to a script that has no spaces between its words.
pub fn is_unspaced(character: char) -> bool {
    matches!(script_of(character), "Han" | "Hangul" | "Hiragana" | "Katakana" | "Thai")
}

/// Whether a character is an accent, or a letter with one.
pub fn is_accented(character: char) -> bool {
    let combining_accents = '\u{300}'..='\u{36F}';
    let normaliser = DecomposingNormalizerBorrowed::new_nfd();
    normaliser.normalize_iter(std::iter::once(character)).any(|part| combining_accents.contains(&part))
}

/// Returns the same letter in the other case, where that is one character, or else the character itself.
pub(crate) fn other_case(character: char) -> char {
    let other: String = match flags(character) & (LOWER | UPPER) {
        LOWER => character.to_uppercase().collect(),
        UPPER => character.to_lowercase().collect(),
        _ => return character,
    };
    other.parse().unwrap_or(character)
}

/// Returns the plain form by which Tesseract compares words. Compatibility forms, quotes and dashes are folded.
pub(crate) fn folded(character: char) -> String {
    let plain = match character {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '`' | '\u{2018}'..='\u{201B}' | '\u{2032}' => '\'',
        '\u{201C}'..='\u{201F}' | '\u{2033}' => '"',
        other => other,
    };
    let folded = ComposingNormalizerBorrowed::new_nfkc().normalize(&plain.to_string()).into_owned();
    // Spacing accents decompose into a space and a mark, and a space would end the column.
    if folded.contains(' ') { character.to_string() } else { folded }
}

/// Returns the ISO 15924 code of a character's script, such as `Latn`.
pub fn script_code_of(character: char) -> &'static str {
    let script = CodePointMapData::<Script>::new().get(character);
    PropertyNamesShort::<Script>::new().get(script).unwrap_or("Zzzz")
}
