//! Pixels: decoding them from files, writing them as TIFF, and scaling a line as Tesseract does.

#![warn(missing_docs)]

mod file;
pub mod jpeg;
mod normalise;
mod pixels;
mod rect;
mod scale;
pub mod tiff;

pub use file::{Decoded, IMAGE_TYPES, ImageFile};
pub use normalise::Scaled;
pub use pixels::{Image, MAX_DECODED_BYTES, MAX_LINE_PIXELS, check_size};
pub use rect::{LINE_MARGIN, Rect};
