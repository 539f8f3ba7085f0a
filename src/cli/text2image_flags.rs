//! The flags of `text2image` that differ from ours by more than their spelling.

use std::path::PathBuf;

use ocrtrain_render::PageStyle;

use crate::cli::terminal;
use crate::cli::values::between;
use crate::render::MILD_DEGRADATION;

/// The strength of degradation that stands for `--distort_image`.
const STRONG_DEGRADATION: f32 = 1.5;
const POINTS_PER_INCH: f32 = 72.0;

#[derive(clap::Args)]
#[group(skip)]
#[command(rename_all = "snake_case", next_help_heading = "As in text2image")]
pub struct Text2imageFlags {
    /// The page's width
    #[arg(long, value_name = "PIXELS", conflicts_with = "page_size")]
    xsize: Option<u32>,
    /// The page's height
    #[arg(long, value_name = "PIXELS", conflicts_with = "page_size")]
    ysize: Option<u32>,
    /// Extra space between characters, in pixels for each point of the type size
    #[arg(long = "char_spacing", value_name = "N", conflicts_with = "character_spacing", value_parser = between(-1f32, 20.0))]
    spacing_per_point: Option<f32>,
    /// The same as --degrade 0.5
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", conflicts_with = "degradation")]
    pub degrade_image: Option<bool>,
    /// The same as --degrade 1.5
    #[arg(long, value_name = "BOOL", num_args = 0..=1, default_missing_value = "true", conflicts_with = "degradation")]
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

impl Text2imageFlags {
    pub fn note_inert_flags(&self) {
        if self.strip_unrenderable_words == Some(false) {
            let reason = "a word that a font cannot draw is left out and listed, or set with a --fallback-font";
            terminal::no_effect("strip_unrenderable_words", reason);
        }
        if self.ligatures == Some(true) {
            let reason = "a font's usual ligatures are always drawn, and labelled by their letters";
            terminal::no_effect("ligatures", reason);
        }
        if self.fontconfig_tmpdir.is_some() {
            terminal::no_effect("fontconfig_tmpdir", "fonts are found without a cache");
        }
    }

    pub fn apply_to(&self, style: &mut PageStyle) {
        style.page_size.width = self.xsize.unwrap_or(style.page_size.width);
        style.page_size.height = self.ysize.unwrap_or(style.page_size.height);
        style.is_warped = self.rotate_image.unwrap_or(style.is_warped);
        if let Some(spacing) = self.spacing_per_point {
            style.character_spacing = spacing * POINTS_PER_INCH / style.resolution as f32;
        }
        // A strength from --degrade stands.
        if style.degradation == 0.0 {
            if self.distort_image == Some(true) {
                style.degradation = STRONG_DEGRADATION;
            } else if self.degrade_image == Some(true) {
                style.degradation = MILD_DEGRADATION;
            }
        }
    }
}
