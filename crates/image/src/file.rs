//! Decodes image files, which may have several pages and may say that their pixels are to be rotated.

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageReader};
use ocrtrain_files::{Error, InFile, Kind, Problem, read_within};

use crate::jpeg;
use crate::pixels::{Image, MAX_DECODED_BYTES, MAX_LINE_PIXELS, check_size};
use crate::tiff::Tiff;

/// Where two images share a name, the one whose type comes first here is used.
pub const IMAGE_TYPES: [&str; 14] =
    [".png", ".tif", ".tiff", ".jpg", ".jpeg", ".pnm", ".pgm", ".pbm", ".ppm", ".bmp", ".webp", ".jp2", ".j2k", ".gif"];
/// A JPEG 2000 file begins with a box, and its bare code stream with two markers.
const JPEG_2000_SIGNATURES: [&[u8]; 2] = [b"\0\0\0\x0CjP  ", b"\xFF\x4F\xFF\x51"];
/// The limit for one page. An A0 sheet at 300 dpi has 140 million pixels.
const MAX_PAGE_PIXELS: u64 = 200_000_000;

/// The bytes of an image file, not yet decoded.
pub enum ImageFile<'a> {
    /// A TIFF, which may have several pages.
    Tiff(Tiff<'a>),
    /// A file in any other format, which has only one page.
    Other(&'a [u8]),
}

/// An image as its file stores it, with the orientation that the file's EXIF data or TIFF tag gives it.
pub struct Decoded {
    /// Its pixels, before they are rotated.
    pub stored: Image,
    orientation: Orientation,
}

impl<'a> ImageFile<'a> {
    /// Tells the two kinds of file apart.
    pub fn new(bytes: &'a [u8]) -> Self {
        Tiff::open(bytes).map_or(Self::Other(bytes), Self::Tiff)
    }

    /// Returns the number of the file's one page, or `None` if it has several.
    pub fn only_page(&self) -> Option<u32> {
        let Self::Tiff(tiff) = self else { return Some(0) };
        let mut pages = tiff.full_pages();
        let first = pages.next().unwrap_or(0);
        if pages.next().is_some() { None } else { Some(first) }
    }

    /// The dots per inch across and down that a TIFF, a JPEG or a PNG states for a page.
    pub fn resolution(&self, page: u32) -> Option<[f64; 2]> {
        const CENTIMETRES_PER_INCH: f64 = 2.54;
        let (dots, is_per_centimetre) = match *self {
            Self::Tiff(ref tiff) => tiff.resolution(page)?,
            Self::Other(
                &[0xFF, 0xD8, 0xFF, 0xE0, _, _, b'J', b'F', b'I', b'F', 0, _, _, unit @ (1 | 2), a, b, c, d, ..],
            ) => ([[a, b], [c, d]].map(|dots| u16::from_be_bytes(dots).into()), unit == 2),
            Self::Other(bytes) => {
                let stated = png::Decoder::new(Cursor::new(bytes)).read_info().ok()?.info().pixel_dims?;
                ([stated.xppu, stated.yppu].map(|per_metre| f64::from(per_metre) / 100.0), true)
            }
        };
        Some(dots.map(|dots| if is_per_centimetre { (dots * CENTIMETRES_PER_INCH).round() } else { dots }))
    }

    /// Decodes a file that should show one line.
    pub fn decode_line(&self) -> Result<Decoded, Problem> {
        let Some(page) = self.only_page() else {
            let cause = "the TIFF has several pages, where one line is expected";
            return Err(Kind::SeveralLines.problem(cause, "split it, or use a box file"));
        };
        self.decode(page, MAX_LINE_PIXELS)
    }

    /// Decodes a whole page, by its number from 0.
    pub fn decode_page(&self, page: u32) -> Result<Decoded, Problem> {
        self.decode(page, MAX_PAGE_PIXELS)
    }

    fn decode(&self, page: u32, max_pixels: u64) -> Result<Decoded, Problem> {
        let decoded = match self {
            Self::Tiff(tiff) => tiff.read(page, max_pixels),
            Self::Other(_) if page > 0 => Err(Problem::new(format!("it has no page {page}"))),
            Self::Other(bytes) => decode_other(bytes, max_pixels),
        };
        match decoded {
            Ok((stored, orientation)) => Ok(Decoded { stored, orientation }),
            Err(cause) => Err(Problem::new(format!("cannot decode the image: {cause}"))),
        }
    }
}

fn decode_other(bytes: &[u8], max_pixels: u64) -> Result<(Image, Orientation), Problem> {
    if JPEG_2000_SIGNATURES.iter().any(|signature| bytes.starts_with(signature)) {
        let settings = hayro_jpeg2000::DecodeSettings { strict: true, ..Default::default() };
        return decode_with(hayro_jpeg2000::Image::new(bytes, &settings)?, max_pixels);
    }
    if jpeg::is_cut_short(bytes) {
        return Err(Problem::new("the JPEG is cut short; get a new copy"));
    }
    decode_with(ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?, max_pixels)
}

fn decode_with(mut decoder: impl ImageDecoder, max_pixels: u64) -> Result<(Image, Orientation), Problem> {
    let (width, height) = decoder.dimensions();
    let pixel_bytes = u64::from(decoder.color_type().bytes_per_pixel());
    check_size(width, height, max_pixels.min(MAX_DECODED_BYTES / pixel_bytes))?;
    // Damaged EXIF data is no reason to refuse the pixels.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((Image::on_white(DynamicImage::from_decoder(decoder)?), orientation))
}

impl Decoded {
    /// Whether the file asks for no rotation.
    pub fn is_stored_as_shown(&self) -> bool {
        self.orientation == Orientation::NoTransforms
    }

    /// Returns the width and the height of the image as a viewer shows it.
    pub fn shown_size(&self) -> (usize, usize) {
        use Orientation::{FlipHorizontal, FlipVertical, NoTransforms, Rotate180};
        match self.orientation {
            NoTransforms | Rotate180 | FlipHorizontal | FlipVertical => (self.stored.width, self.stored.height),
            _ => (self.stored.height, self.stored.width),
        }
    }

    /// Returns the image as a viewer shows it.
    pub fn into_shown(self) -> Image {
        if self.is_stored_as_shown() {
            return self.stored;
        }
        let Image { width, height, channels, pixels } = self.stored;
        let image = match channels {
            1 => ImageBuffer::from_raw(width as u32, height as u32, pixels).map(DynamicImage::ImageLuma8),
            _ => ImageBuffer::from_raw(width as u32, height as u32, pixels).map(DynamicImage::ImageRgb8),
        };
        let mut image = image.unwrap_or_default();
        image.apply_orientation(self.orientation);
        Image::on_white(image)
    }

    /// Returns the page in the orientation that some coordinates were made for. `coordinates_fit` says whether they fit
    /// a page of a given width and height.
    ///
    /// Some programs rotate a page as its file says before they measure on it, and some do not. If the coordinates fit
    /// either way, the page is taken as it is shown, and a warning is returned with it.
    pub fn into_fitting(self, coordinates_fit: impl Fn((usize, usize)) -> bool) -> (Image, Option<Problem>) {
        if self.is_stored_as_shown() {
            return (self.stored, None);
        }
        let fit_as_stored = coordinates_fit((self.stored.width, self.stored.height));
        let fit_as_shown = coordinates_fit(self.shown_size());
        if fit_as_stored && fit_as_shown {
            let cause = "its image says that it is to be turned, and the lines were cut from the turned page";
            let remedy = "if they were marked on the page as it is stored, remove the image's orientation tag";
            (self.into_shown(), Some(Kind::Orientation.problem(cause, remedy)))
        } else if fit_as_stored {
            (self.stored, None)
        } else {
            (self.into_shown(), None)
        }
    }
}

impl Image {
    /// Decodes a PNG, TIFF, JPEG, JPEG 2000, PNM, BMP, GIF or WebP file that shows one line, and rotates it as the file says.
    pub fn decode(bytes: &[u8]) -> Result<Self, Problem> {
        Ok(ImageFile::new(bytes).decode_line()?.into_shown())
    }

    /// Decodes one page of a file in any of the same formats. Pages are counted from 0.
    pub fn decode_page(bytes: &[u8], page: u32) -> Result<Self, Problem> {
        Ok(ImageFile::new(bytes).decode_page(page)?.into_shown())
    }

    /// Reads a file and [decodes](Self::decode) it. A file that is too large is refused without being read.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::decode(&read_within(path, MAX_DECODED_BYTES)?).in_file(path)
    }
}
