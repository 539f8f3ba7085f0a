//! The flags of `render`.

use std::path::PathBuf;

use ocrtrain_render::PageStyle;

use super::stock::StockFlags;
use crate::commands::{between, compat::no_effect, png_path};
use crate::language::Langdata;
use crate::typesetting::{FontArguments, WritingMode};

const MAX_EXPOSURE: i8 = 5;

/// Set text in fonts, as multi-page TIFFs with box files or as line images
#[derive(Clone, clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// The text to set, in UTF-8. A blank line starts a new paragraph
    #[arg(long, value_name = "FILE", required_unless_present = "lang", conflicts_with = "lang")]
    pub text: Option<PathBuf>,
    /// Write BASE.tif and BASE.box, with the text in each font in turn
    #[arg(long, value_name = "BASE", required_unless_present_any = ["line_images", "contact_sheet"])]
    pub outputbase: Option<PathBuf>,
    /// Write BASE.FONT.expN.tif and .box instead, for each font and each of these exposures, such as 0 or -1,0,1
    #[arg(long, value_name = "LIST", conflicts_with = "exposure", allow_hyphen_values = true, value_parser = exposures)]
    pub(super) exposures: Option<Exposures>,
    /// Write each line into this folder, as a PNG with a .gt.txt
    #[arg(long, value_name = "DIR")]
    pub(super) line_images: Option<PathBuf>,
    /// Write a PNG that shows some lines of every font
    #[arg(long, value_name = "FILE", value_parser = png_path)]
    pub(super) contact_sheet: Option<PathBuf>,
    /// Stop after this many pages of each font; 0 is no limit
    #[arg(long, value_name = "N", alias = "max_pages")]
    pub max_pages: Option<usize>,
    /// The type size
    #[arg(long, value_name = "POINTS", alias = "ptsize", default_value_t = PageStyle::default().size, value_parser = between(1f32, 500.0))]
    size: f32,
    /// Dots to the inch
    #[arg(long, value_name = "DPI", default_value_t = PageStyle::default().resolution)]
    #[arg(value_parser = between(30u32, 2400))]
    pub(super) resolution: u32,
    /// In pixels
    #[arg(long, value_name = "WIDTHxHEIGHT", default_value = "3600x4800", value_parser = page_size)]
    page_size: (u32, u32),
    /// On all four sides
    #[arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().margin)]
    margin: u32,
    /// Extra space between lines, which may be negative
    #[arg(long, value_name = "PIXELS", default_value_t = PageStyle::default().leading.into())]
    #[arg(value_parser = between(-i64::from(u32::MAX), u32::MAX.into()))]
    leading: i64,
    /// Extra space between characters
    #[arg(long, value_name = "EMS", default_value_t = 0.0, value_parser = between(-0.2f32, 5.0))]
    char_spacing: f32,
    /// Heavier print, up to 5, or lighter, down to -5
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = between(-MAX_EXPOSURE, MAX_EXPOSURE))]
    pub(super) exposure: i8,
    /// Start a new line wherever the text does, and not only after a blank line
    #[arg(long)]
    pub keep_line_breaks: bool,
    /// Which way the lines run
    #[arg(long, value_name = "MODE", alias = "writing_mode", default_value = "horizontal")]
    writing_mode: WritingMode,
    /// The chance that a word begins an underline
    #[arg(long, value_name = "P", alias = "underline_start_prob", default_value_t = 0.0, value_parser = between(0f32, 1.0))]
    underline: f32,
    /// The chance that the next word goes on with it
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = between(0f32, 1.0))]
    #[arg(alias = "underline_continuation_prob")]
    underline_continue: f32,
    /// Added to every side of every box, and of every clean line image
    #[arg(long, value_name = "PIXELS", alias = "box_padding", default_value_t = 0, value_parser = between(0u32, 200))]
    box_padding: u32,
    /// Make it look printed and scanned. 1, or no number, spans ordinary scans; the most is 2
    #[arg(long, value_name = "STRENGTH", num_args = 0..=1, default_missing_value = "1", value_parser = between(0f32, 2.0))]
    degrade: Option<f32>,
    /// Decides the degradation and the underlines
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pub fonts: FontArguments,
    #[command(flatten)]
    pub langdata: Langdata,
    #[command(flatten)]
    pub stock: StockFlags,
}

/// Never empty.
#[derive(Clone)]
pub struct Exposures(pub Vec<i8>);

fn exposures(text: &str) -> Result<Exposures, String> {
    let numbers = text.split([',', ' ']).filter(|number| !number.is_empty());
    let list: Vec<i8> = numbers.map(between(-MAX_EXPOSURE, MAX_EXPOSURE)).collect::<Result<_, _>>()?;
    if list.is_empty() { Err("expected numbers, such as -1,0,1".into()) } else { Ok(Exposures(list)) }
}

fn page_size(text: &str) -> Result<(u32, u32), &'static str> {
    let sides = text.split_once(['x', 'X']).and_then(|(width, height)| width.parse().ok().zip(height.parse().ok()));
    sides.ok_or("expected a width and a height, such as 2480x3508")
}

impl Arguments {
    /// Says which flags cannot apply.
    pub(super) fn note_inert_flags(&self) {
        if self.underline == 0.0 && self.underline_continue > 0.0 {
            no_effect("underline-continue", "no word begins an underline; add --underline");
        }
        self.stock.note_inert_flags();
    }

    pub(super) fn style(&self, exposure: i8) -> PageStyle {
        let mut style = PageStyle::default();
        (style.size, style.resolution, (style.width, style.height)) = (self.size, self.resolution, self.page_size);
        style.margin = self.margin;
        style.leading = self.leading.max(0) as u32;
        style.overlap = (-self.leading).max(0) as u32;
        style.character_spacing = self.char_spacing;
        (style.exposure, style.keep_line_breaks, style.writing) =
            (exposure, self.keep_line_breaks, self.writing_mode.into());
        (style.underline, style.box_padding) = ([self.underline, self.underline_continue], self.box_padding);
        (style.max_pages, style.degradation, style.seed) =
            (self.max_pages.filter(|&pages| pages > 0), self.degrade.unwrap_or(0.0), self.seed);
        self.stock.apply(&mut style);
        style
    }
}
