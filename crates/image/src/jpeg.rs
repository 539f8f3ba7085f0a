//! Tells a JPEG that is cut short. Decoders fill its missing part with grey and say nothing.

const START_OF_IMAGE: [u8; 2] = [0xFF, 0xD8];
const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];
const START_OF_SCAN: u8 = 0xDA;

/// Whether these bytes are a JPEG whose picture has no end. A thumbnail among its headers has an end of its own.
pub fn is_cut_short(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(&START_OF_IMAGE) else { return false };
    while let [0xFF, marker, high, low, ..] = *rest
        && marker != START_OF_SCAN
    {
        // A marker may be padded with further bytes of 0xFF.
        let length = if marker == 0xFF { 1 } else { 2 + usize::from(u16::from_be_bytes([high, low])) };
        rest = rest.get(length..).unwrap_or_default();
    }
    !rest.array_windows().rev().any(|pair| *pair == END_OF_IMAGE)
}
