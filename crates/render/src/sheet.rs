//! Puts many line images on one sheet, so that they can be judged by eye.

use ocrtrain_image::{Image, Scaled};

use crate::error::Error;
use crate::grey::GreyImage;

const WIDTH: usize = 1600;
const LINE_HEIGHT: usize = 48;
const GAP: usize = 6;
/// The background is grey, so that the edges of each crop show.
const BACKGROUND: u8 = 150;

/// Scales lines to one height as Tesseract scales them, and arranges them in rows. A line that is wider than the sheet
/// is cut off.
pub fn contact_sheet<'a>(lines: impl IntoIterator<Item = &'a Image>) -> Result<Image, Error> {
    let mut sheet = GreyImage { width: WIDTH, pixels: vec![BACKGROUND; WIDTH * GAP] };
    // Starting at the right edge makes the first line open a new row.
    let mut x = WIDTH;
    for line in lines {
        let scaled = Scaled::new(line, LINE_HEIGHT).map_err(|cause| Error::Style(cause.to_string()))?;
        let pixels = scaled.image().pixels();
        let width = scaled.image().width();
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
