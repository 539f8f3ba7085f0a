//! The settings of drafting and of aligning.

use std::path::PathBuf;

use ocrtrain_job::compute::ComputeConfig;
use ocrtrain_job::usage::refuse_if;
use ocrtrain_job::{Result, StopHandle};
use serde::{Deserialize, Serialize};

/// The settings of [`draft`](crate::draft()) and [`align`](crate::align()).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct DraftConfig {
    /// Page images, multi-page TIFFs, PDFs, files of PAGE, ALTO or hOCR, or folders of these.
    #[cfg_attr(feature = "cli", arg(required = true, value_name = "PAGE"))]
    pub pages: Vec<PathBuf>,
    /// A .traineddata file, a checkpoint, a run's folder, or an installed Tesseract language such as eng.
    #[cfg_attr(feature = "cli", arg(long))]
    pub model: PathBuf,
    /// The folder for the lines. Lines in it that have been corrected are left alone.
    #[cfg_attr(feature = "cli", arg(long, value_name = "DIR"))]
    pub output: PathBuf,
    /// What finds the lines of a page: builtin, tesseract, or a run or a file of train-segmenter [default: the page's
    /// own PAGE, ALTO or hOCR file, or else builtin; tesseract with `--psm` or `--vertical`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FINDER"))]
    pub segmenter: Option<PathBuf>,
    /// Have Tesseract find the lines, in this page segmentation mode [default: 3, or 5 with `--vertical`].
    #[cfg_attr(feature = "cli", arg(long, value_name = "N"))]
    pub psm: Option<u8>,
    /// The text is vertical.
    #[cfg_attr(feature = "cli", arg(long))]
    pub vertical: bool,
    /// Ends the job once the pages in hand have been written.
    #[serde(skip)]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub stop: StopHandle,
    /// The threads and the device.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub compute: ComputeConfig,
}

impl DraftConfig {
    /// Settings to cut one file or folder of pages into lines.
    pub fn new(pages: impl Into<PathBuf>, model: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self { pages: vec![pages.into()], model: model.into(), output: output.into(), ..Self::default() }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        refuse_if(self.model.as_os_str().is_empty(), "the lines need a model that reads them; give --model")?;
        refuse_if(self.output.as_os_str().is_empty(), "the lines need a folder; give --output")
    }
}

/// The settings of [`align`](crate::align()).
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::Args))]
#[serde(default, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct AlignConfig {
    /// The text of the pages: one file, or a folder of .txt files. Its line breaks do not matter.
    #[cfg_attr(feature = "cli", arg(long, value_name = "FILE|DIR"))]
    pub text: PathBuf,
    /// Which form to keep where the text respells the pages: page, text, or one of the forms that align lists; may be
    /// repeated [default: such lines stay drafts].
    #[cfg_attr(feature = "cli", arg(long, value_name = "FORM", allow_hyphen_values = true))]
    pub keep: Vec<String>,
    /// The pages, the model and the folder for the lines.
    #[serde(flatten)]
    #[cfg_attr(feature = "cli", command(flatten))]
    pub draft: DraftConfig,
}

impl AlignConfig {
    /// Settings to find the lines of some pages in a file or a folder of text.
    pub fn new(draft: DraftConfig, text: impl Into<PathBuf>) -> Self {
        Self { text: text.into(), keep: Vec::new(), draft }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        self.draft.validate()?;
        refuse_if(self.text.as_os_str().is_empty(), "there is nothing to find the lines in; give --text")
    }
}
