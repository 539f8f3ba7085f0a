//! The settings for reading.

use std::path::{Path, PathBuf};

use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Result, StopHandle};
use ocrtrain_layout::Schema;
use serde::{Deserialize, Serialize};

use crate::discover::has_extension;

/// The form in which readings are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// One line of text for each line, with a form feed between pages.
    #[default]
    Text,
    /// One JSON object for each line, with the position and the confidence of every character.
    Json,
    /// ALTO 4.
    Alto,
    /// PAGE XML of 2019.
    Page,
    /// A searchable PDF, with invisible text over the scan.
    Pdf,
    /// hOCR.
    Hocr,
}

/// The settings of [`recognize`](crate::recognize()).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct RecognizeConfig {
    /// A .traineddata file, a checkpoint, a run's folder, or an installed Tesseract language such as eng.
    pub model: PathBuf,
    /// Images that each show one line, or pages with `--pages`. With `-`, the paths of line images are read from
    /// standard input, and each is answered at once.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "IMAGE"))]
    pub inputs: Vec<PathBuf>,
    /// The inputs are whole pages, whose lines are found as for draft.
    #[cfg_attr(feature = "cli", arg(long))]
    pub pages: bool,
    /// What finds the lines of a page: builtin, tesseract, or a run or a file of train-segmenter [default: the page's
    /// own PAGE, ALTO or hOCR file, or else builtin; tesseract with `--psm` or `--vertical`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FINDER"))]
    pub segmenter: Option<PathBuf>,
    /// Have Tesseract find the lines, in this page segmentation mode [default: 3, or 5 with `--vertical`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub psm: Option<u8>,
    /// Read with this language model of a run, or with none [default: the run's own, or else the model's dictionary].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE|none"))]
    pub language_model: Option<PathBuf>,
    /// Give the likeliest reading of each line that matches this regular expression as a whole; may be repeated.
    #[serde(rename = "pattern")]
    #[cfg_attr(feature = "cli", arg(long = "pattern", value_name = "REGEX", allow_hyphen_values = true))]
    pub patterns: Vec<String>,
    /// The form of the result.
    #[cfg_attr(feature = "cli", arg(long, default_value = "text"))]
    pub format: Format,
    /// Write into this folder: NAME.xml for each page, or NAME.txt, NAME.pdf or NAME.hocr for each file. A name such as
    /// book.pdf gets all pages in that one file.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub output: Option<PathBuf>,
    /// The text is vertical. Rotate line images that are taller than they are wide.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// Ends the job once the pages in hand have been read. A book that is not whole by then is not written.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub stop: StopHandle,
    /// The threads and the device.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl Format {
    pub(super) fn schema(self) -> Option<Schema> {
        match self {
            Self::Alto => Some(Schema::Alto),
            Self::Page => Some(Schema::Page),
            _ => None,
        }
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Text => "txt",
            Self::Json => "json",
            Self::Alto | Self::Page => "xml",
            Self::Pdf => "pdf",
            Self::Hocr => "hocr",
        }
    }
}

impl RecognizeConfig {
    /// Settings to read one file or folder of whole pages.
    pub fn of_pages(model: impl Into<PathBuf>, pages: impl Into<PathBuf>) -> Self {
        Self { model: model.into(), inputs: vec![pages.into()], pages: true, ..Self::default() }
    }

    pub(super) fn validate(&self) -> Result<()> {
        refuse_if(self.psm.is_some() && !self.pages, "--psm says how the lines of pages are found; add --pages")?;
        refuse_if(self.segmenter.is_some() && !self.pages, "--segmenter finds the lines of pages; add --pages")?;
        refuse_if(self.format == Format::Pdf && !self.pages, "a PDF is made of whole pages; add --pages")?;
        refuse_if(self.format == Format::Pdf && self.output.is_none(), "a PDF needs a folder; add --output DIR")?;
        let is_named_as_a_book =
            |output: &PathBuf| !output.is_dir() && ["pdf", "hocr"].iter().any(|kind| has_extension(output, kind));
        refuse_if(
            self.output.as_ref().is_some_and(is_named_as_a_book) && self.only_book().is_none(),
            "--output is named as a file of another kind than --format; make the two agree",
        )?;
        refuse_if(self.format == Format::Json && self.output.is_some(), "JSON goes to standard output; drop --output")
    }

    /// The one file that gets every page, if the output is named as one.
    pub(super) fn only_book(&self) -> Option<&Path> {
        let is_book = |output: &&Path| has_extension(output, self.format.extension()) && !output.is_dir();
        self.output.as_deref().filter(is_book).filter(|_| self.format.schema().is_none())
    }

    /// The folder that the result goes into.
    pub(super) fn folder(&self) -> Option<&Path> {
        self.only_book().map_or(self.output.as_deref(), Path::parent)
    }
}
