//! Decodes image files, which may have several pages and may say that their pixels are to be turned.

use std::io::Cursor;
use std::path::Path;

use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageReader};

use crate::files::read_within;
use crate::image::{MAX_DECODED_BYTES, MAX_LINE_PIXELS, check_size};
use crate::tiff::Tiff;
use crate::{Error, Image, Kind, Problem};

/// An A0 sheet at 300 dpi has 140 million.
const MAX_PAGE_PIXELS: u64 = 200_000_000;

pub(crate) enum ImageFile<'a> {
    Tiff(Tiff<'a>),
    Other(&'a [u8]),
}

/// An image as its file stores it, with what the file's EXIF data or TIFF tag says of how to show it.
pub(crate) struct Decoded {
    pub stored: Image,
    orientation: Orientation,
}

impl<'a> ImageFile<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Tiff::open(bytes).map_or(Self::Other(bytes), Self::Tiff)
    }

    /// The number of its one page. It is `None` if it has several.
    pub fn only_page(&self) -> Option<u32> {
        let Self::Tiff(tiff) = self else { return Some(0) };
        let mut pages = tiff.full_pages();
        let first = pages.next().unwrap_or(0);
        pages.next().is_none().then_some(first)
    }

    pub fn line(&self) -> Result<Decoded, Problem> {
        let page = self.only_page().ok_or_else(|| {
            Kind::SeveralLines
                .problem("the TIFF has several pages, where one line is expected", "split it, or use a box file")
        })?;
        self.decode(page, MAX_LINE_PIXELS)
    }

    pub fn page(&self, number: u32) -> Result<Decoded, Problem> {
        self.decode(number, MAX_PAGE_PIXELS)
    }

    fn decode(&self, page: u32, max_pixels: u64) -> Result<Decoded, Problem> {
        let decoded = match self {
            Self::Tiff(tiff) => tiff.read(page, max_pixels),
            Self::Other(_) if page > 0 => Err(Problem::new(format!("it has no page {page}"))),
            Self::Other(bytes) => decode_single(bytes, max_pixels),
        };
        match decoded {
            Ok((stored, orientation)) => Ok(Decoded { stored, orientation }),
            Err(cause) => Err(Problem::new(format!("cannot decode the image: {cause}"))),
        }
    }
}

fn decode_single(bytes: &[u8], max_pixels: u64) -> Result<(Image, Orientation), Problem> {
    let mut decoder = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?.into_decoder()?;
    let (width, height) = decoder.dimensions();
    let pixel_bytes = u64::from(decoder.color_type().bytes_per_pixel());
    check_size(width, height, max_pixels.min(MAX_DECODED_BYTES / pixel_bytes))?;
    // Damaged EXIF data is no reason to refuse the pixels.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((Image::on_white(DynamicImage::from_decoder(decoder)?), orientation))
}

impl Decoded {
    pub fn is_stored_as_shown(&self) -> bool {
        self.orientation == Orientation::NoTransforms
    }

    /// The width and the height as a viewer shows it.
    pub fn shown_size(&self) -> (usize, usize) {
        use Orientation::{FlipHorizontal, FlipVertical, NoTransforms, Rotate180};
        match self.orientation {
            NoTransforms | Rotate180 | FlipHorizontal | FlipVertical => (self.stored.width, self.stored.height),
            _ => (self.stored.height, self.stored.width),
        }
    }

    /// The image as a viewer shows it.
    pub fn shown(self) -> Image {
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

    /// The page that some coordinates were made for, given whether they `fit` a width and a height.
    ///
    /// Some programs turn a page as its file says before they measure on it, and some do not. Where the coordinates fit
    /// either way, the page is taken as it is shown, with a warning.
    pub fn measured_on(self, fit: impl Fn((usize, usize)) -> bool) -> (Image, Option<Problem>) {
        if self.is_stored_as_shown() {
            return (self.stored, None);
        }
        match (fit((self.stored.width, self.stored.height)), fit(self.shown_size())) {
            (true, false) => (self.stored, None),
            (true, true) => {
                let cause = "its image says that it is to be turned, and the lines were cut from the turned page";
                let remedy = "if they were marked on the page as it is stored, remove the image's orientation tag";
                (self.shown(), Some(Kind::Orientation.problem(cause, remedy)))
            }
            (false, _) => (self.shown(), None),
        }
    }
}

impl Image {
    /// Decodes a PNG, TIFF, JPEG, PNM, BMP or WebP file that shows one line, and turns it as the file says.
    pub fn decode(bytes: &[u8]) -> Result<Self, Problem> {
        Ok(ImageFile::new(bytes).line()?.shown())
    }

    /// Decodes a page of such a file, counting from 0.
    pub fn decode_page(bytes: &[u8], page: u32) -> Result<Self, Problem> {
        Ok(ImageFile::new(bytes).page(page)?.shown())
    }

    /// Reads and [decodes](Self::decode) a file. One that is past the limit is refused unread.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::decode(&read_within(path, MAX_DECODED_BYTES)?).map_err(|cause| Error::new(path, cause))
    }
}
