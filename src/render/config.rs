//! The settings for rendering a text.

use std::path::{Path, PathBuf, is_separator};

use ocrtrain_job::fonts::FontConfig;
use ocrtrain_job::langdata::{Langdata, Text};
use ocrtrain_job::usage::{check_png_name, check_range, refuse_if};
use ocrtrain_job::{Error, Result, fail, patterns};
use ocrtrain_render::{Capture, PageStyle};
use serde::{Deserialize, Serialize};

use super::exposures::{Exposures, MAX_EXPOSURE};

/// The strength of degradation that matches what `text2image` does by default.
pub const MILD_DEGRADATION: f32 = 0.5;
const DEFAULT_PATTERN_LINES: usize = 1000;
const MAX_LAYOUTS: usize = 100_000;
const MAX_PATTERN_LINES: usize = 1_000_000;

/// The settings of [`render`](fn@super::render). It needs a text, and at least one of the four kinds of output.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct RenderConfig {
    /// The text to set, in UTF-8. A blank line starts a new paragraph.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE", required_unless_present_any = ["lang", "patterns"]))]
    pub text: Option<PathBuf>,
    /// Make the text from this regular expression, with one match on each line; may be repeated.
    #[serde(rename = "pattern")]
    #[cfg_attr(feature = "cli", arg(long = "pattern", value_name = "REGEX", allow_hyphen_values = true))]
    pub patterns: Vec<String>,
    /// How many lines to make from `--pattern` [default: 1000].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub lines: Option<usize>,
    /// Write BASE.tif and BASE.box, with the text in each font in turn.
    #[cfg_attr(feature = "cli", arg(long, value_name = "BASE"))]
    #[cfg_attr(feature = "cli", arg(required_unless_present_any = ["line_images", "contact_sheet", "layouts"]))]
    pub outputbase: Option<PathBuf>,
    /// Write BASE.FONT.expN.tif and .box instead, for each font and each of these exposures, such as 0 or -1,0,1.
    #[cfg_attr(feature = "cli", arg(long, value_name = "LIST", allow_hyphen_values = true))]
    pub exposures: Option<Exposures>,
    /// Write each line into this folder, as a PNG with a .gt.txt.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub line_images: Option<PathBuf>,
    /// Write a PNG that shows some lines of every font.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE"))]
    pub contact_sheet: Option<PathBuf>,
    /// Write pages with random layouts into this folder, each as a PNG with its PAGE XML, for train-segmenter.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub layouts: Option<PathBuf>,
    /// The language whose text is set if no other is given.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub langdata: Langdata,
    /// The fonts. The default is the built-in font that lacks the least of the text.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub fonts: FontConfig,
    /// The size of the type and of the page, the spacing, and the degradation.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub style: PageStyle,
}

impl RenderConfig {
    /// Settings to write a text as `OUTPUTBASE.tif` and `OUTPUTBASE.box`.
    pub fn new(text: impl Into<PathBuf>, outputbase: impl Into<PathBuf>) -> Self {
        Self { text: Some(text.into()), outputbase: Some(outputbase.into()), ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.langdata.validate()?;
        let has_plain_pages = self.outputbase.is_some() || self.line_images.is_some() || self.contact_sheet.is_some();
        refuse_if(
            !has_plain_pages && self.layouts.is_none(),
            "there is nothing to write; give --outputbase, --line-images, --contact-sheet or --layouts",
        )?;
        let PageStyle { seed, degradation, max_pages, is_warped, .. } = self.style;
        let has_style = self.style != PageStyle { seed, degradation, max_pages, is_warped, ..PageStyle::default() }
            || self.exposures.is_some();
        refuse_if(
            self.layouts.is_some() && (has_plain_pages || has_style),
            "--layouts chooses each page's style itself; give it only a text, fonts, --max-pages, --degrade and --seed",
        )?;
        check_range("--max-pages", max_pages.filter(|_| self.layouts.is_some()), 1..=MAX_LAYOUTS)?;
        check_png_name("--contact-sheet", self.contact_sheet.as_deref())?;
        if let Some(base) = &self.outputbase
            && (base.to_string_lossy().ends_with(is_separator) || base.file_name().is_none())
        {
            fail!("--outputbase needs a name after its folder, such as out/page");
        }

        let has_patterns = !self.patterns.is_empty();
        refuse_if(
            has_patterns && (self.text.is_some() || self.langdata.lang.is_some()),
            "--pattern cannot be used with --text or --lang, as each of them gives the text",
        )?;
        refuse_if(
            self.text.is_some() && self.langdata.lang.is_some(),
            "--text cannot be used with --lang, as each of them gives the text",
        )?;
        refuse_if(self.lines.is_some() && !has_patterns, "--lines counts the lines that are made from --pattern")?;
        check_range("--lines", self.lines, 1..=MAX_PATTERN_LINES)?;

        let style = &self.style;
        refuse_if(
            self.exposures.is_some() && style.exposure != 0,
            "--exposures cannot be used with --exposure; give one of them",
        )?;
        refuse_if(self.all_exposures().is_empty(), "--exposures is empty; give at least one number")?;
        let has_photographs = style.capture.is_some_and(|capture| capture != Capture::Scan);
        refuse_if(
            has_photographs && self.outputbase.is_some(),
            "pages are always scans; for photographs, give --line-images in place of --outputbase",
        )?;
        refuse_if(
            has_photographs && style.degradation == 0.0,
            "--capture says how lines are degraded, and --degrade 0 turns that off; drop one of the two flags",
        )?;
        check_range("--size", Some(style.size), 1.0..=500.0)?;
        check_range("--resolution", Some(style.resolution), 30..=2400)?;
        check_range("--underline", Some(style.underline), 0.0..=1.0)?;
        check_range("--underline-continue", Some(style.underline_continue), 0.0..=1.0)?;
        check_range("--box-padding", Some(style.box_padding), 0..=200)?;
        check_range("--degrade", Some(style.degradation), 0.0..=2.0)?;
        // These are the bounds of `text2image`'s own flag, at the least resolution.
        check_range("--char-spacing", Some(style.character_spacing), -2.4..=48.0)?;
        for exposure in self.all_exposures() {
            check_range("--exposure", Some(exposure), -MAX_EXPOSURE..=MAX_EXPOSURE)?;
        }
        Ok(())
    }

    pub(super) fn text_to_set(&self) -> Result<Text> {
        if !self.patterns.is_empty() {
            return patterns::text(&self.patterns, self.lines.unwrap_or(DEFAULT_PATTERN_LINES), self.style.seed);
        }
        let text = self.langdata.text(self.text.as_deref())?;
        text.ok_or_else(|| Error::Usage("there is no text to render; give --text, --pattern or --lang".into()))
    }

    /// The exposures at which each font is set. There is always at least one.
    pub(super) fn all_exposures(&self) -> Vec<i8> {
        self.exposures.clone().map_or(vec![self.style.exposure], |Exposures(list)| list)
    }

    /// What the names of the line images start with.
    pub(super) fn line_image_stem(&self) -> &Path {
        let from_pages = self.outputbase.as_deref().and_then(Path::file_name);
        let from_text = self.text.as_deref().and_then(Path::file_stem);
        let from_language = self.langdata.lang.as_ref().map(AsRef::as_ref);
        Path::new(from_pages.or(from_text).or(from_language).unwrap_or("pattern".as_ref()))
    }
}

/// A font's name as Tesseract's scripts put it into file names, such as `DejaVu_Sans_Bold`.
pub fn font_label(name: &str) -> String {
    name.replace(',', "").replace(|character: char| !character.is_alphanumeric() && character != '-', "_")
}
