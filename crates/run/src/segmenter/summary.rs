//! The result of training a line finder.

use std::path::PathBuf;

use ocrtrain_job::phrases::{Field, count, duration, shell_quoted};
use ocrtrain_train::StopReason;
use serde::Serialize;

use crate::summary::path_as_text;

/// What a run of [`train_segmenter`](super::train_segmenter) has reached. It is also the run's `summary.json`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SegmenterSummary {
    /// The file with the best weights.
    #[serde(serialize_with = "path_as_text")]
    pub segmenter: PathBuf,
    /// Their line error on the evaluation pages, in percent. A run that was interrupted early has none.
    pub line_error: Option<f64>,
    /// The number of those pages that the run did not learn from.
    pub held_out_pages: usize,
    /// The number of crops that were trained on.
    pub crops: u64,
    /// The time that training took.
    pub seconds: f64,
    /// Why the run ended. The limit on crops is given as `max_lines`.
    pub stop_reason: StopReason,
    /// The number of pages and lines that could not be used.
    pub skipped: usize,
}

impl SegmenterSummary {
    /// The listing that the program prints.
    pub fn fields(&self) -> Vec<Field> {
        let reason = if self.stop_reason == StopReason::MaxLines {
            "--max-crops was reached".into()
        } else {
            self.stop_reason.to_string()
        };
        let pages = if self.held_out_pages > 0 {
            count(self.held_out_pages, "held-out page")
        } else {
            "the training pages".into()
        };
        let mut fields = vec![
            Field::new("finder", self.segmenter.display()),
            Field::new(
                "trained",
                format_args!("{} in {}; {reason}", count(self.crops, "crop"), duration(self.seconds)),
            ),
        ];
        fields.extend(self.line_error.map(|error| Field::new("line error", format_args!("{error:.2}% on {pages}"))));
        fields.push(Field::new(
            "use it",
            format_args!("ocrtrain segment PAGE --output DIR --segmenter {}", shell_quoted(&self.segmenter)),
        ));
        fields
    }
}
