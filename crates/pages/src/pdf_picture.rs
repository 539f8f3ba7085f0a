//! What the stream of a picture in a PDF says about it.

use hayro::hayro_syntax::Filter;
use hayro::hayro_syntax::object::stream::ImageDecodeParams;
use hayro::hayro_syntax::object::{Array, Name, Object, Stream};
use ocrtrain_image::jpeg::is_cut_short;

/// A picture within a page's content has the short names of its keys.
fn number(picture: &Stream, key: &[u8], short_key: &[u8]) -> Option<u32> {
    picture.dict().get(key).or_else(|| picture.dict().get(short_key))
}

/// Its width and its height in pixels.
pub(crate) fn size_of(picture: &Stream) -> (f64, f64) {
    (number(picture, b"Width", b"W").unwrap_or(0).into(), number(picture, b"Height", b"H").unwrap_or(0).into())
}

pub(crate) fn masks_of<'a>(picture: &Stream<'a>) -> Vec<Stream<'a>> {
    [&b"Mask"[..], b"SMask"].into_iter().filter_map(|key| picture.dict().get(key)).collect()
}

/// Whether its data ends before its last rows. The renderer would leave those out, or fill them, and say nothing.
pub(crate) fn is_partial(picture: &Stream) -> bool {
    let (width, height) = size_of(picture);
    let (bits, channels) = match picture.filters()[..] {
        [Filter::DctDecode] => return is_cut_short(&picture.raw_data()),
        [Filter::JpxDecode] => return !picture.raw_data().array_windows().rev().any(|end| *end == [0xFF, 0xD9]),
        [.., Filter::DctDecode | Filter::JpxDecode | Filter::Jbig2Decode] => return false,
        _ => (number(picture, b"BitsPerComponent", b"BPC").unwrap_or(1), channels_of(picture)),
    };
    let wanted = ImageDecodeParams { width: width as u32, height: height as u32, ..ImageDecodeParams::default() };
    let Ok(decoded) = picture.decoded_image(&wanted) else { return true };
    let bits = decoded.image_data.map_or(bits, |facts| facts.bits_per_component.into());
    let row_bytes = (width * f64::from(bits * channels) / 8.0).ceil();
    // Some encoders leave out the last row, which costs no text.
    (decoded.data.len() as f64) < row_bytes * (height - 1.0)
}

/// The least number of samples that a pixel has.
fn channels_of(picture: &Stream) -> u32 {
    let dict = picture.dict();
    let profile = || dict.get::<Array>(b"ColorSpace")?.iter::<Object>().nth(1)?.into_stream()?.dict().get(b"N");
    match dict.get::<Name>(b"ColorSpace").as_deref() {
        Some(b"DeviceRGB") => 3,
        Some(b"DeviceCMYK") => 4,
        _ => profile().unwrap_or(1),
    }
}
