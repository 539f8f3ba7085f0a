//! The settings with which text is set on pages.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::capture::Capture;
use crate::error::Error;
use crate::polarity::Polarity;
use crate::writing::Writing;

/// Tesseract keeps box coordinates in 16 bits, and reads no larger image.
pub(crate) const MAX_SIDE: u32 = 32_767;
const MAX_PIXELS: u32 = 200_000_000;
const POINTS_PER_INCH: f32 = 72.0;

/// How text is set. The defaults are those of `text2image`.
#[derive(Clone, Copy, Debug, PartialEq, SmartDefault, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args), command(next_help_heading = "Style"))]
#[serde(default, rename_all = "kebab-case")]
pub struct PageStyle {
    /// The size of the type.
    #[default(12.0)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "POINTS", alias = "ptsize"))]
    #[cfg_attr(feature = "cli", arg(default_value_t = PageStyle::default().size))]
    pub size: f32,
    /// The resolution of the page, in dots per inch.
    #[default(300)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DPI", default_value_t = PageStyle::default().resolution))]
    pub resolution: u32,
    /// The size of the page, in pixels.
    #[default(PageSize { width: 3600, height: 4800 })]
    #[cfg_attr(feature = "cli", arg(long, value_name = "WIDTHxHEIGHT", default_value_t = PageStyle::default().page_size))]
    pub page_size: PageSize,
    /// The margin on all four sides of the page.
    #[default(100)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().margin))]
    pub margin: u32,
    /// Extra space between lines. It may be negative, but lines stay at least half of their height apart.
    #[default(12)]
    #[cfg_attr(feature = "cli", arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().leading))]
    pub leading: i64,
    /// Extra space between characters.
    #[serde(rename = "char-spacing")]
    #[cfg_attr(feature = "cli", arg(long = "char-spacing", value_name = "EMS", default_value_t = 0.0))]
    pub character_spacing: f32,
    /// How heavy the print is, from -5 (light) to 5 (heavy).
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = 0))]
    pub exposure: i8,
    /// Start a new line wherever the text does, and not only after a blank line.
    #[cfg_attr(feature = "cli", arg(long))]
    pub keep_line_breaks: bool,
    /// Which way the lines run.
    #[serde(rename = "writing-mode")]
    #[cfg_attr(feature = "cli", arg(long = "writing-mode", alias = "writing_mode"))]
    #[cfg_attr(feature = "cli", arg(value_name = "MODE", default_value = "horizontal"))]
    pub writing: Writing,
    /// The chance that a word begins an underline.
    #[cfg_attr(feature = "cli", arg(long, value_name = "P", alias = "underline_start_prob", default_value_t = 0.0))]
    pub underline: f32,
    /// The chance that an underline goes on to the next word.
    #[cfg_attr(feature = "cli", arg(long, alias = "underline_continuation_prob"))]
    #[cfg_attr(feature = "cli", arg(value_name = "P", default_value_t = 0.0))]
    pub underline_continue: f32,
    /// Space to add on every side of each box, and of each clean line image.
    #[cfg_attr(feature = "cli", arg(long, value_name = "PIXELS", alias = "box_padding", default_value_t = 0))]
    pub box_padding: u32,
    /// Stop after this many pages of each font; 0 is no limit.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", alias = "max_pages"))]
    pub max_pages: Option<usize>,
    /// Make the pages look printed and scanned, from 0 to 2. The flag alone means 1, which covers ordinary scans.
    #[serde(rename = "degrade")]
    #[cfg_attr(feature = "cli", arg(long = "degrade", value_name = "STRENGTH", default_value_t = 0.0))]
    #[cfg_attr(feature = "cli", arg(num_args = 0..=1, default_missing_value = "1"))]
    #[cfg_attr(feature = "cli", arg(default_value_if("capture", clap::builder::ArgPredicate::IsPresent, "1")))]
    pub degradation: f32,
    /// What degraded line images imitate. The flag implies `--degrade` [default: scan].
    #[cfg_attr(feature = "cli", arg(long, value_name = "KIND"))]
    pub capture: Option<Capture>,
    /// The shade of the ink. With both, every second page or line image has light ink.
    #[cfg_attr(feature = "cli", arg(long, value_name = "INK", default_value = "dark"))]
    pub polarity: Polarity,
    /// Whether a degraded page is also rotated and bent.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    #[default(true)]
    pub is_warped: bool,
    /// The seed of the degradation, of the underlines and of the text from `--pattern`.
    #[cfg_attr(feature = "cli", arg(long, value_name = "N", default_value_t = 0))]
    pub seed: u64,
}

impl PageStyle {
    /// The type size in pixels.
    pub(crate) fn em(&self) -> f32 {
        self.size * self.resolution as f32 / POINTS_PER_INCH
    }

    /// Returns the distance from one baseline to the next.
    pub(crate) fn line_pitch(&self, line_height: f32) -> f32 {
        (line_height + self.leading as f32).max(line_height / 2.0)
    }

    /// Checks the sizes of the page and of the type against their limits.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let PageSize { width, height } = self.page_size;
        if width.max(height) > MAX_SIDE || width * height > MAX_PIXELS {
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

/// The size of a page in pixels, which is written as `2480x3508`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, PartialEq)]
#[serde(try_from = "String", into = "String")]
pub struct PageSize {
    /// Its width.
    pub width: u32,
    /// Its height.
    pub height: u32,
}

impl FromStr for PageSize {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sides = text.split_once(['x', 'X']).and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
        let (width, height) = sides.ok_or("expected a width and a height, such as 2480x3508")?;
        Ok(Self { width, height })
    }
}

impl Display for PageSize {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}x{}", self.width, self.height)
    }
}

impl TryFrom<String> for PageSize {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<PageSize> for String {
    fn from(size: PageSize) -> Self {
        size.to_string()
    }
}
