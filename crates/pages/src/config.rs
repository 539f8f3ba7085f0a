//! The settings that drafting and aligning share.

use std::path::PathBuf;

use ocrtrain_job::StopHandle;
use ocrtrain_job::compute::ComputeConfig;

/// The settings of [`draft`](crate::draft()) and [`align`](crate::align()).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DraftConfig {
    /// Page images, multi-page TIFFs, PDFs, files of PAGE, ALTO or hOCR, or folders of these.
    pub pages: Vec<PathBuf>,
    /// The model that reads the lines: a `.traineddata` file, a checkpoint, a run's folder or an installed language.
    pub model: PathBuf,
    /// The folder for the lines.
    pub output: PathBuf,
    /// The page segmentation mode in which Tesseract finds the lines. The default is 3, or 5 for vertical text.
    pub psm: Option<u8>,
    /// Whether the text is vertical.
    pub vertical: bool,
    /// For `align`, which form to keep where the text respells the pages: `page`, `text`, or a form that it has listed.
    pub keep: Vec<String>,
    /// The threads and the device.
    pub compute: ComputeConfig,
    /// Ends the job once the pages in hand have been written.
    pub stop: StopHandle,
}

impl DraftConfig {
    /// Settings to cut one file or folder of pages into lines.
    pub fn new(pages: impl Into<PathBuf>, model: impl Into<PathBuf>, output: impl Into<PathBuf>) -> Self {
        Self {
            pages: vec![pages.into()],
            model: model.into(),
            output: output.into(),
            psm: None,
            vertical: false,
            keep: Vec::new(),
            compute: ComputeConfig::default(),
            stop: StopHandle::default(),
        }
    }
}
