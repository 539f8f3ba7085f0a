//! The flags of `text2image` that differ from ours by more than their spelling.

use std::path::PathBuf;

use ocrtrain_render::PageStyle;

use crate::commands::{between, compat::no_effect};

/// The strengths of degradation that stand for `text2image`'s two kinds.
pub const MILD: f32 = 0.5;
const DISTORTED: f32 = 1.5;

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(rename_all = "snake_case", next_help_heading = "As in text2image")]
pub struct StockFlags {
    /// The page's width
    #[arg(long, value_name = "PIXELS", conflicts_with = "page_size")]
    xsize: Option<u32>,
    /// The page's height
    #[arg(long, value_name = "PIXELS", conflicts_with = "page_size")]
    ysize: Option<u32>,
    /// Extra space between characters, in pixels for each point of the type size
    #[arg(long = "char_spacing", value_name = "N", conflicts_with = "char_spacing", value_parser = between(-1f32, 20.0))]
    spacing_per_point: Option<f32>,
    /// Like --degrade 0.5
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", conflicts_with = "degrade")]
    pub degrade_image: Option<bool>,
    /// Like --degrade 1.5
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", conflicts_with = "degrade")]
    distort_image: Option<bool>,
    /// Whether degraded pages are also turned and warped [default: true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true")]
    rotate_image: Option<bool>,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true")]
    strip_unrenderable_words: Option<bool>,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "true")]
    ligatures: Option<bool>,
    #[arg(long, hide = true)]
    fontconfig_tmpdir: Option<PathBuf>,
}

impl StockFlags {
    /// Says which flags cannot apply.
    pub fn note_inert_flags(&self) {
        if self.strip_unrenderable_words == Some(false) {
            no_effect("strip_unrenderable_words", "a word that a font cannot draw is always left out and listed");
        }
        if self.ligatures == Some(true) {
            no_effect("ligatures", "a font's usual ligatures are always drawn, and labelled by their letters");
        }
        self.fontconfig_tmpdir.iter().for_each(|_| no_effect("fontconfig_tmpdir", "fonts are found without a cache"));
    }

    pub fn apply(&self, style: &mut PageStyle) {
        (style.width, style.height) = (self.xsize.unwrap_or(style.width), self.ysize.unwrap_or(style.height));
        if let Some(spacing) = self.spacing_per_point {
            style.character_spacing = spacing * 72.0 / style.resolution as f32;
        }
        style.degradation = match (self.distort_image, self.degrade_image) {
            _ if style.degradation > 0.0 => style.degradation,
            (Some(true), _) => DISTORTED,
            (_, Some(true)) => MILD,
            _ => 0.0,
        };
        style.is_warped = self.rotate_image.unwrap_or(style.is_warped);
    }
}
