//! The scan of a page that comes from an image file. A JPEG keeps its bytes, and any other its pixels.

use std::io::{self, Write};

use ocrtrain_data::scans::ScanFile;
use ocrtrain_image::{Image, ImageFile, jpeg};
use ocrtrain_job::Result;
use ocrtrain_layout::Point;
use pdf_writer::{Filter, Name, Ref};

use super::objects::{Objects, compress};
use crate::page::Page;

const POINTS_PER_INCH: f64 = 72.0;
/// An image that states no resolution, or one that no scanner has, is taken to have this many dots per inch.
const DEFAULT_RESOLUTION: f64 = 300.0;
const PLAUSIBLE_RESOLUTIONS: std::ops::RangeInclusive<f64> = 70.0..=2400.0;
/// A page may have sides of up to this many points.
const MAX_SIDE: f64 = 14_400.0;
/// For each of EXIF's eight orientations, the matrix that shows the stored picture rightly in a unit square.
const ORIENTATIONS: [[i8; 6]; 8] = [
    [1, 0, 0, 1, 0, 0],
    [-1, 0, 0, 1, 1, 0],
    [-1, 0, 0, -1, 1, 1],
    [1, 0, 0, -1, 0, 1],
    [0, -1, -1, 0, 1, 1],
    [0, -1, 1, 0, 0, 1],
    [0, 1, 1, 0, 0, 0],
    [0, 1, -1, 0, 1, 0],
];

pub(crate) struct Picture {
    bytes: Vec<u8>,
    filter: Filter,
    /// Its width and height as it is stored.
    stored: (usize, usize),
    is_grey: bool,
    bits: i32,
    orientation: [i8; 6],
    /// The size of its page, in points.
    pub(super) size: Point,
}

impl Picture {
    /// `image` is the page as it was read.
    pub fn of(page: &Page, image: &Image) -> Result<Self> {
        let file = ScanFile::open(page.file())?;
        let number = file.pages().get(page.index).copied().unwrap_or(0);
        let stated = ImageFile::new(file.as_ref()).resolution(number);
        let resolution = stated.filter(|dots| dots.iter().all(|dots| PLAUSIBLE_RESOLUTIONS.contains(dots)));
        let [across, down] = resolution.unwrap_or([DEFAULT_RESOLUTION; 2]);
        let shown = (image.width(), image.height());
        let size = Point { x: shown.0 as f64 / across, y: shown.1 as f64 / down } * POINTS_PER_INCH;
        let size = size * (MAX_SIDE / size.x.max(size.y)).min(1.0);
        let is_grey = image.channels() == 1;

        if let Some(jpeg::Header { size: stored, orientation }) = jpeg::plain_header(file.as_ref()) {
            // A page whose lines were marked on the stored picture has not been turned.
            let is_turned = orientation < 5 || shown == (stored.1, stored.0);
            let orientation = ORIENTATIONS[if is_turned { usize::from(orientation) - 1 } else { 0 }];
            return Ok(Self {
                bytes: file.as_ref().into(),
                filter: Filter::DctDecode,
                stored,
                is_grey,
                bits: 8,
                orientation,
                size,
            });
        }
        let is_bilevel = is_grey && image.pixels().iter().all(|&shade| shade == 0 || shade == u8::MAX);
        let (bytes, bits) = if is_bilevel { (compress(&to_bits(image))?, 1) } else { (compress(image.pixels())?, 8) };
        Ok(Self {
            bytes,
            filter: Filter::FlateDecode,
            stored: shown,
            is_grey,
            bits,
            orientation: ORIENTATIONS[0],
            size,
        })
    }

    /// The matrix with which it fills its page.
    pub(super) fn placement(&self) -> [f32; 6] {
        std::array::from_fn(|index| f32::from(self.orientation[index]) * [self.size.x, self.size.y][index % 2] as f32)
    }

    pub(super) fn write(&self, objects: &mut Objects, out: &mut dyn Write) -> io::Result<Ref> {
        objects.add(out, |chunk, id| {
            chunk
                .image_xobject(id, &self.bytes)
                .width(self.stored.0 as i32)
                .height(self.stored.1 as i32)
                .color_space_name(Name(if self.is_grey { b"DeviceGray" } else { b"DeviceRGB" }))
                .bits_per_component(self.bits)
                .filter(self.filter);
        })
    }
}

/// Each row starts with a new byte.
fn to_bits(image: &Image) -> Vec<u8> {
    let to_byte =
        |shades: &[u8]| shades.iter().enumerate().fold(0, |byte, (bit, shade)| byte | (shade & (0x80 >> bit)));
    image.pixels().chunks_exact(image.width()).flat_map(|row| row.chunks(8).map(to_byte)).collect()
}
