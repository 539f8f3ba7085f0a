//! Many line images on one sheet, to judge them by eye.

use ocrtrain_data::{Image, Scaled};

use crate::{Error, plane::Plane};

const WIDTH: usize = 1600;
const LINE_HEIGHT: usize = 48;
const GAP: usize = 6;
/// Grey, so that the edges of each crop show.
const BACKGROUND: u8 = 150;

/// Lines scaled to one height as Tesseract scales them, in rows. A line that is wider than the sheet is cut off.
pub fn contact_sheet<'a>(lines: impl IntoIterator<Item = &'a Image>) -> Result<Image, Error> {
    let mut sheet = Plane { width: WIDTH, pixels: vec![BACKGROUND; WIDTH * GAP] };
    let mut x = WIDTH;
    for line in lines {
        let scaled = Scaled::new(line, LINE_HEIGHT).map_err(|cause| Error::Style(cause.to_string()))?;
        let (pixels, width) = (scaled.image().pixels(), scaled.image().width());
        let shown = width.min(WIDTH - 2 * GAP);
        if x + shown + GAP > WIDTH {
            sheet.pixels.resize(sheet.pixels.len() + WIDTH * (LINE_HEIGHT + GAP), BACKGROUND);
            x = GAP;
        }
        let top = sheet.height() - LINE_HEIGHT - GAP;
        for (out, row) in sheet.pixels[top * WIDTH..].chunks_mut(WIDTH).zip(pixels.chunks(width)) {
            out[x..x + shown].copy_from_slice(&row[..shown]);
        }
        x += shown + GAP;
    }
    sheet.into_image()
}
