//! Tells a JPEG that is cut short. Decoders fill its missing part with grey and say nothing.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::jpeg::JpegDecoder;
use image::metadata::Orientation;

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

/// What the start of a JPEG says about it.
pub struct Header {
    /// The width and the height as it is stored.
    pub size: (usize, usize),
    /// EXIF's number, from 1 to 8, for the way in which it is to be turned.
    pub orientation: u8,
}

/// Returns `None` unless the bytes are a JPEG in grey or in three colours, which any program shows alike.
pub fn plain_header(bytes: &[u8]) -> Option<Header> {
    let mut rest = bytes.strip_prefix(&[0xFF, 0xD8])?;
    // The segments are skipped up to the one that starts a frame.
    while let [0xFF, marker, high, low, ..] = *rest
        && !(0xC0..=0xC2).contains(&marker)
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?;
    }
    let [0xFF, _, _, _, 8, _, _, _, _, 1 | 3, ..] = *rest else { return None };
    let mut decoder = JpegDecoder::new(Cursor::new(bytes)).ok()?;
    let (width, height) = decoder.dimensions();
    Some(Header {
        size: (width as usize, height as usize),
        orientation: decoder.orientation().map_or(1, Orientation::to_exif),
    })
}
