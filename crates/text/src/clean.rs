//! Decodes and normalises text, so that every transcription is stored and compared in the same form.

use icu_normalizer::ComposingNormalizerBorrowed;
use icu_properties::{CodePointSetData, props::BidiControl};

use crate::error::Error;
use crate::order::{Order, has_right_to_left};

const BYTE_ORDER_MARK: char = '\u{FEFF}';

/// Decodes UTF-8, or UTF-16 that starts with a byte-order mark. The mark is removed, and every line break becomes `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, Error> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without a mark is often valid UTF-8, with a NUL after every letter.
    if malformed || text.contains('\0') {
        return Err(Error::Encoding);
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Normalises a line to NFC, leaves single spaces between its words, and removes the invisible direction marks.
///
/// Right-to-left text in visual order is not composed: its marks stand before their letters, and would join the wrong
/// ones.
pub fn clean_line(text: &str, order: Order) -> String {
    let direction_marks = CodePointSetData::new::<BidiControl>();
    let visible = text.replace(|c| c == BYTE_ORDER_MARK || direction_marks.contains(c), "");
    let spaced = visible.split_whitespace().collect::<Vec<_>>().join(" ");
    if order == Order::Visual && has_right_to_left(&spaced) {
        return spaced;
    }
    ComposingNormalizerBorrowed::new_nfc().normalize(&spaced).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_a_line_gives_the_same_text() {
        let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        for bytes in [
            "café au lait".into(),
            "\u{FEFF}café au lait\r\n\r\n".into(),
            " cafe\u{301}\u{A0}au \t\u{200E}lait\n".into(),
            utf16("\u{FEFF}café au lait\r\n"),
        ] {
            assert_eq!(clean_line(&decode(&bytes).unwrap(), Order::Logical), "café au lait");
        }
        assert!(decode(b"caf\xE9").is_err());
        assert!(decode(&utf16("no mark")).is_err());
    }

    #[test]
    fn a_reversed_mark_does_not_join_its_neighbour() {
        let alef_then_hamza = "\u{627}\u{654}\u{628}";
        assert_eq!(clean_line(alef_then_hamza, Order::Visual), alef_then_hamza);
        assert_eq!(clean_line(alef_then_hamza, Order::Logical), "\u{623}\u{628}");
    }
}
