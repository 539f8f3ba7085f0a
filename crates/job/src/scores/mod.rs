//! How well each model has read the same lines or pages.

mod json;

use std::path::{Path, PathBuf};

use ocrtrain_data::Finding;
use ocrtrain_layout::Point;
use ocrtrain_recognize::{Difference, ENOUGH_LINES, Evaluation};
use ocrtrain_text::ErrorCounts;

use crate::device_choice::DeviceChoice;
use crate::error::{Result, fail};

/// How well each model read the same lines.
#[derive(Debug)]
#[non_exhaustive]
pub struct Scores {
    /// The first model's score.
    pub first: Score,
    /// The scores of the models that it is compared with.
    pub compared: Vec<Score>,
    /// How many lines, or whole pages, were not scored.
    pub skipped: usize,
    /// Each of those, with the reason.
    pub unscored: Vec<Finding>,
    /// If whole pages were read, the result for each. The first model's worst comes first.
    pub pages: Vec<PageScore>,
    /// The errors of the first model on lines with its language model or its dictionary, if it has one.
    pub with_language_model: Option<ErrorCounts>,
    /// What did the reading.
    pub reader: ReadBy,
}

/// What read the lines.
#[derive(Clone, Debug)]
pub enum ReadBy {
    /// Our own network, on this device, without dictionaries.
    Ocrtrain(DeviceChoice),
    /// The installed Tesseract.
    Tesseract {
        /// Its name and version.
        version: String,
        /// The page segmentation mode.
        psm: u8,
    },
}

/// One model's result.
#[derive(Debug)]
#[non_exhaustive]
pub struct Score {
    /// The model, as it was named.
    pub model: PathBuf,
    /// Its error rates, confusions and worst lines.
    pub evaluation: Evaluation,
    /// The 95% confidence interval of its CER, in percent.
    pub interval: [f64; 2],
    /// How it differs from the first model. The first model itself has none.
    pub difference: Option<Difference>,
}

/// How one whole page was read. All but its errors are those of the first model.
#[derive(Clone, Debug, Default)]
pub struct PageScore {
    /// Its file, and its number if the file has several.
    pub page: String,
    /// The errors of each model, in order.
    pub errors: Vec<ErrorCounts>,
    /// The passages of its text for which no line was found.
    pub missed: Vec<String>,
    /// The lines that were found.
    pub lines: Vec<FoundLine>,
    /// Its width and its height in pixels.
    pub size: (usize, usize),
    /// A small copy as a JPEG file. Only the worst pages have one.
    pub preview: Option<Vec<u8>>,
}

/// A line that Tesseract has found on a page.
#[derive(Clone, Debug)]
pub struct FoundLine {
    /// Its corners, unless it could not be cut out.
    pub corners: Option<[Point; 4]>,
    /// What was read, if the page's text has nothing for it.
    pub invented: Option<String>,
    /// Whether it was read without any error.
    pub is_exact: bool,
}

impl PageScore {
    /// The first model's CER.
    pub fn cer(&self) -> f64 {
        self.errors.first().map_or(0.0, ErrorCounts::cer)
    }

    /// What was read in the lines that the page's text lacks.
    pub fn invented(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter_map(|line| line.invented.as_deref())
    }
}

impl Scores {
    /// Scores the evaluations of one or more models, which must be of the same lines.
    pub fn new<'a>(
        mut models: impl Iterator<Item = (&'a Path, Evaluation)>,
        unscored: Vec<Finding>,
        reader: ReadBy,
    ) -> Result<Self> {
        let Some(first) = models.next().map(|model| Score::new(model, None)) else {
            fail!("there is no model to score")
        };
        let compared = models.map(|model| Score::new(model, Some(&first))).collect();
        Ok(Self {
            first,
            compared,
            skipped: unscored.len(),
            unscored,
            pages: Vec::new(),
            with_language_model: None,
            reader,
        })
    }

    /// The score of every model, in order.
    pub fn all(&self) -> impl Iterator<Item = &Score> {
        std::iter::once(&self.first).chain(&self.compared)
    }

    /// Whether the lines are too few for their error rate to say much about others.
    pub fn has_too_few_lines(&self) -> bool {
        self.first.evaluation.lines < ENOUGH_LINES
    }
}

impl Score {
    fn new((model, evaluation): (&Path, Evaluation), first: Option<&Self>) -> Self {
        let difference = first.map(|first| evaluation.difference_from(&first.evaluation));
        Self { model: model.into(), interval: evaluation.interval(), difference, evaluation }
    }

    /// How many lines were read without any error.
    pub fn exact_lines(&self) -> usize {
        self.evaluation.exact_lines()
    }

    /// The share of lines that were read without any error, in percent.
    pub fn exact(&self) -> f64 {
        100.0 * self.exact_lines() as f64 / self.evaluation.lines.max(1) as f64
    }
}
