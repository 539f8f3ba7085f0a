//! The settings with which text is set on pages.

use crate::capture::Capture;
use crate::error::Error;
use crate::polarity::Polarity;
use crate::writing::Writing;

/// Tesseract keeps box coordinates in 16 bits, and reads no larger image.
pub(crate) const MAX_SIDE: u32 = 32_767;
const MAX_PIXELS: u32 = 200_000_000;
const POINTS_PER_INCH: f32 = 72.0;

/// How text is set. Lengths are in pixels unless they say otherwise. The defaults are those of `text2image`.
#[derive(Clone, Copy, Debug)]
pub struct PageStyle {
    /// The type size, in points.
    pub size: f32,
    /// The resolution, in dots per inch.
    pub resolution: u32,
    /// The width of the page.
    pub width: u32,
    /// The height of the page.
    pub height: u32,
    /// The margin on each of the four sides.
    pub margin: u32,
    /// The extra space between lines.
    pub leading: u32,
    /// How much closer lines are moved to each other. They stay at least half of their height apart.
    pub overlap: u32,
    /// The extra space between characters, in ems.
    pub character_spacing: f32,
    /// A positive exposure thickens the strokes, and a negative one thins them.
    pub exposure: i8,
    /// Whether every row of the text starts a new line. Otherwise only a blank row does.
    pub keep_line_breaks: bool,
    /// The direction in which the lines run.
    pub writing: Writing,
    /// The probability that a word begins an underline, and the probability that the next word continues it.
    pub underline: [f32; 2],
    /// The padding that is added to every side of every box.
    pub box_padding: u32,
    /// The lines that do not fit on this many pages are left out.
    pub max_pages: Option<usize>,
    /// How worn the print and how poor the scan is. 0 is clean, and 1 covers the range of ordinary scans.
    pub degradation: f32,
    /// What a degraded line image imitates. A page is always a scan.
    pub capture: Capture,
    /// The shade of the ink. With both, every second page or line image has light ink.
    pub polarity: Polarity,
    /// Whether a degraded page is also rotated and bent.
    pub is_warped: bool,
    /// The seed for the underlines and the degradation.
    pub seed: u64,
}

impl PageStyle {
    /// The type size in pixels.
    pub(crate) fn em(&self) -> f32 {
        self.size * self.resolution as f32 / POINTS_PER_INCH
    }

    /// Returns the distance from one baseline to the next.
    pub(crate) fn line_pitch(&self, line_height: f32) -> f32 {
        (line_height + self.leading as f32 - self.overlap as f32).max(line_height / 2.0)
    }

    /// Checks the sizes of the page and of the type against their limits.
    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.width.max(self.height) > MAX_SIDE || self.width * self.height > MAX_PIXELS {
            let cause = format!("a page may have sides of up to {MAX_SIDE} pixels, and {MAX_PIXELS} in all");
            return Err(Error::Style(cause));
        }
        let em = self.em();
        if !(4.0..=1000.0).contains(&em) {
            let cause = format!("this size and resolution give type of {em:.0} pixels; it must be 4 to 1000");
            return Err(Error::Style(cause));
        }
        Ok(())
    }
}

impl Default for PageStyle {
    fn default() -> Self {
        Self {
            size: 12.0,
            resolution: 300,
            width: 3600,
            height: 4800,
            margin: 100,
            leading: 12,
            overlap: 0,
            character_spacing: 0.0,
            exposure: 0,
            keep_line_breaks: false,
            writing: Writing::Horizontal,
            underline: [0.0; 2],
            box_padding: 0,
            max_pages: None,
            degradation: 0.0,
            capture: Capture::Scan,
            polarity: Polarity::Dark,
            is_warped: true,
            seed: 0,
        }
    }
}
