//! The flags of `render`.

use std::path::PathBuf;

use ocrtrain_job::fonts::NO_FALLBACK;
use ocrtrain_render::{Capture, PageStyle, Polarity, Writing};

use super::fonts::{FontFlags, LangdataFlags};
use super::text2image_spellings::Text2imageFlags;
use super::values::{Exposures, between, capture, polarity, writing_mode};
use crate::Notice;
use crate::render::RenderConfig;

/// Set text in fonts, as multi-page TIFFs with box files or as line images
#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct RenderFlags {
    /// The text to set, in UTF-8. A blank line starts a new paragraph
    #[arg(long, value_name = "FILE", required_unless_present_any = ["lang", "pattern"], conflicts_with = "lang")]
    text: Option<PathBuf>,
    /// Make the text from this regular expression, with one match on each line; may be repeated
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Vec<String>,
    /// How many lines to make from --pattern [default: 1000]
    #[arg(long, value_name = "N")]
    lines: Option<usize>,
    /// Write BASE.tif and BASE.box, with the text in each font in turn
    #[arg(long, value_name = "BASE", required_unless_present_any = ["line_images", "contact_sheet"])]
    outputbase: Option<PathBuf>,
    /// Write BASE.FONT.expN.tif and .box instead, for each font and each of these exposures, such as 0 or -1,0,1
    #[arg(long, value_name = "LIST", conflicts_with = "exposure", allow_hyphen_values = true)]
    exposures: Option<Exposures>,
    /// Write each line into this folder, as a PNG with a .gt.txt
    #[arg(long, value_name = "DIR")]
    line_images: Option<PathBuf>,
    /// Write a PNG that shows some lines of every font
    #[arg(long, value_name = "FILE")]
    contact_sheet: Option<PathBuf>,
    /// Stop after this many pages of each font; 0 is no limit
    #[arg(long, value_name = "N", alias = "max_pages")]
    max_pages: Option<usize>,
    /// The size of the type
    #[arg(long, value_name = "POINTS", alias = "ptsize", default_value_t = PageStyle::default().size)]
    size: f32,
    /// The resolution of the page, in dots per inch
    #[arg(long, value_name = "DPI", default_value_t = PageStyle::default().resolution)]
    resolution: u32,
    /// The size of the page, in pixels
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "3600x4800", value_parser = page_size)]
    page_size: (u32, u32),
    /// The margin on all four sides of the page
    #[arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().margin)]
    margin: u32,
    /// Extra space between lines, which may be negative
    #[arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().leading.into())]
    #[arg(value_parser = between(-i64::from(u32::MAX), u32::MAX.into()))]
    leading: i64,
    /// Extra space between characters
    #[arg(long, value_name = "EMS", default_value_t = 0.0, value_parser = between(-0.2f32, 5.0))]
    char_spacing: f32,
    /// How heavy the print is, from -5 (light) to 5 (heavy)
    #[arg(long, value_name = "N", default_value_t = 0)]
    exposure: i8,
    /// Start a new line wherever the text does, and not only after a blank line
    #[arg(long)]
    keep_line_breaks: bool,
    /// Which way the lines run
    #[arg(long, value_name = "MODE", alias = "writing_mode", default_value = "horizontal", value_parser = writing_mode())]
    writing_mode: Writing,
    /// The chance that a word begins an underline
    #[arg(long, value_name = "P", alias = "underline_start_prob", default_value_t = 0.0)]
    underline: f32,
    /// The chance that an underline goes on to the next word
    #[arg(long, value_name = "P", default_value_t = 0.0)]
    #[arg(alias = "underline_continuation_prob")]
    underline_continue: f32,
    /// Space to add on every side of each box, and of each clean line image
    #[arg(long, value_name = "PIXELS", alias = "box_padding", default_value_t = 0)]
    box_padding: u32,
    /// Make the pages look printed and scanned, from 0 to 2. The flag alone means 1, which covers ordinary scans
    #[arg(long, value_name = "STRENGTH", num_args = 0..=1, default_missing_value = "1")]
    degrade: Option<f32>,
    /// What degraded line images imitate. The flag implies --degrade [default: scan]
    #[arg(long, value_name = "KIND", value_parser = capture())]
    capture: Option<Capture>,
    /// The shade of the ink
    #[arg(long, value_name = "INK", default_value = "dark", value_parser = polarity())]
    polarity: Polarity,
    /// The seed of the degradation, of the underlines and of the text from --pattern
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    fonts: FontFlags,
    #[command(flatten)]
    langdata: LangdataFlags,
    #[command(flatten)]
    text2image: Text2imageFlags,
}

fn page_size(text: &str) -> Result<(u32, u32), &'static str> {
    let sides = text.split_once(['x', 'X']).and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    sides.ok_or("expected a width and a height, such as 2480x3508")
}

impl RenderFlags {
    /// The settings.
    pub fn config(&self) -> RenderConfig {
        let mut config = RenderConfig::default();
        config.text = self.text.clone();
        config.patterns = self.pattern.clone();
        config.lines = self.lines;
        config.langdata = self.langdata.config();
        config.fonts = self.fonts.config();
        config.style = self.style();
        config.outputbase = self.outputbase.clone();
        config.exposures = self.exposures.clone().map(|list| list.0).unwrap_or_default();
        config.line_images = self.line_images.clone();
        config.contact_sheet = self.contact_sheet.clone();
        config
    }

    /// The flags that were given but cannot apply.
    pub fn inert_flags(&self) -> Vec<Notice> {
        let mut inert = Vec::new();
        if self.underline == 0.0 && self.underline_continue > 0.0 {
            inert.push(Notice::NoEffect {
                flag: "underline-continue",
                reason: "no word begins an underline; add --underline",
            });
        }
        inert.extend(self.text2image.inert_flags());
        inert
    }

    /// `text2image` keeps the lines of its text, sets them in one font, and degrades its pages unless it is told not to.
    pub(crate) fn use_text2image_defaults(&mut self) {
        self.keep_line_breaks = true;
        if self.fonts.fallback_font.is_empty() {
            self.fonts.fallback_font.push(NO_FALLBACK.into());
        }
        self.text2image.degrade_image.get_or_insert(true);
    }

    fn style(&self) -> PageStyle {
        let mut style = PageStyle {
            size: self.size,
            resolution: self.resolution,
            width: self.page_size.0,
            height: self.page_size.1,
            margin: self.margin,
            leading: self.leading.max(0) as u32,
            overlap: (-self.leading).max(0) as u32,
            character_spacing: self.char_spacing,
            exposure: self.exposure,
            keep_line_breaks: self.keep_line_breaks,
            writing: self.writing_mode,
            underline: [self.underline, self.underline_continue],
            box_padding: self.box_padding,
            max_pages: self.max_pages.filter(|&pages| pages > 0),
            degradation: self.degrade.unwrap_or(if self.capture.is_some() { 1.0 } else { 0.0 }),
            capture: self.capture.unwrap_or_default(),
            polarity: self.polarity,
            seed: self.seed,
            ..PageStyle::default()
        };
        self.text2image.apply_to(&mut style);
        style
    }
}
