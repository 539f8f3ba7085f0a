//! The settings for rendering a text.

use std::path::{Path, PathBuf, is_separator};

use ocrtrain_job::fonts::FontConfig;
use ocrtrain_job::langdata::{Langdata, Text};
use ocrtrain_job::usage::{check_png_name, check_range, refuse_if};
use ocrtrain_job::{Error, Result, fail, patterns};
use ocrtrain_render::{Capture, PageStyle};

/// Exposures go from minus this, the lightest print, to this, the heaviest.
pub const MAX_EXPOSURE: i8 = 5;
/// The strength of degradation that matches what `text2image` does by default.
pub const MILD_DEGRADATION: f32 = 0.5;
const DEFAULT_PATTERN_LINES: usize = 1000;
const MAX_PATTERN_LINES: usize = 1_000_000;

/// The settings of [`render`](fn@super::render). It needs a text, and at least one of the three kinds of output.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RenderConfig {
    /// The text to set, in UTF-8. A blank line starts a new paragraph.
    pub text: Option<PathBuf>,
    /// Regular expressions from which the text is made, in place of `text`. Each match is set on a line of its own.
    pub patterns: Vec<String>,
    /// How many lines are made from the patterns. The default is 1,000.
    pub lines: Option<usize>,
    /// The language whose text is set if no other is given.
    pub langdata: Langdata,
    /// The fonts. The default is the built-in font that lacks the least of the text.
    pub fonts: FontConfig,
    /// The size of the type and of the page, the spacing, and the degradation.
    pub style: PageStyle,
    /// Writes `BASE.tif` and `BASE.box`, with the text in each font in turn.
    pub outputbase: Option<PathBuf>,
    /// If there are any, each font gets `BASE.FONT.expN.tif` and `.box` for each of these, in place of the style's.
    pub exposures: Vec<i8>,
    /// Writes each line into this folder, as a PNG with a `.gt.txt`.
    pub line_images: Option<PathBuf>,
    /// Writes this PNG file, which shows some lines of every font.
    pub contact_sheet: Option<PathBuf>,
}

impl RenderConfig {
    /// Settings to write a text as `OUTPUTBASE.tif` and `OUTPUTBASE.box`.
    pub fn new(text: impl Into<PathBuf>, outputbase: impl Into<PathBuf>) -> Self {
        Self { text: Some(text.into()), outputbase: Some(outputbase.into()), ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.langdata.validate()?;
        refuse_if(
            self.outputbase.is_none() && self.line_images.is_none() && self.contact_sheet.is_none(),
            "there is nothing to write; give --outputbase, --line-images or --contact-sheet",
        )?;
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
        refuse_if(self.lines.is_some() && !has_patterns, "--lines counts the lines that are made from --pattern")?;
        check_range("--lines", self.lines, 1..=MAX_PATTERN_LINES)?;

        let style = &self.style;
        refuse_if(
            style.capture != Capture::Scan && self.outputbase.is_some(),
            "pages are always scans; for photographs, give --line-images in place of --outputbase",
        )?;
        refuse_if(
            style.capture != Capture::Scan && style.degradation == 0.0,
            "--capture says how lines are degraded, and --degrade 0 turns that off; drop one of the two flags",
        )?;
        check_range("--size", Some(style.size), 1.0..=500.0)?;
        check_range("--resolution", Some(style.resolution), 30..=2400)?;
        check_range("--underline", Some(style.underline[0]), 0.0..=1.0)?;
        check_range("--underline-continue", Some(style.underline[1]), 0.0..=1.0)?;
        check_range("--box-padding", Some(style.box_padding), 0..=200)?;
        check_range("--degrade", Some(style.degradation), 0.0..=2.0)?;
        // These are the widest bounds that the flags of `render` and of `text2image` allow between them.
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
        if self.exposures.is_empty() { vec![self.style.exposure] } else { self.exposures.clone() }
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
