//! The forms in which a program may hand over the image of a line.

use std::path::{Path, PathBuf};

use ocrtrain_files::{Origin, Problem, read_within};
use ocrtrain_image::{Image, MAX_DECODED_BYTES, MAX_LINE_PIXELS, check_size};
use ocrtrain_text::Order;

use crate::line::Line;
use crate::stored::Stored;

/// The image of one line, which need not have been decoded yet.
#[derive(Clone, Debug)]
pub enum ImageSource {
    /// An image file.
    File(PathBuf),
    /// The bytes of an image file.
    Bytes(Vec<u8>),
    /// Pixels.
    Pixels(Image),
}

impl ImageSource {
    /// The file, if it is one.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) => Some(path),
            _ => None,
        }
    }

    /// Returns the pixels. The problem does not name the file.
    pub fn decode(&self) -> Result<Image, Problem> {
        match self {
            Self::File(path) => Image::open(path).map_err(|error| error.cause),
            Self::Bytes(bytes) => Image::decode(bytes),
            Self::Pixels(image) => check_line_size(image).map(|()| image.clone()),
        }
    }

    /// Joins the image to its text, which is in logical order.
    pub fn into_line(self, text: &str, origin: Origin) -> Result<Line, Problem> {
        let bytes = match self {
            Self::File(path) => read_within(&path, MAX_DECODED_BYTES).map_err(|error| error.cause)?,
            Self::Bytes(bytes) => bytes,
            Self::Pixels(image) => {
                check_line_size(&image)?;
                return Line::new(&image, text, Order::Logical, origin);
            }
        };
        Line::from_file(Stored::Memory(bytes.into()), text, Order::Logical, origin)
    }
}

fn check_line_size(image: &Image) -> Result<(), Problem> {
    let side = |pixels: usize| u32::try_from(pixels).unwrap_or(u32::MAX);
    check_size(side(image.width()), side(image.height()), MAX_LINE_PIXELS)
}
