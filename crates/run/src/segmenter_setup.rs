//! What a run of `train-segmenter` is about to do.

use std::path::PathBuf;

use ocrtrain_job::phrases::{Field, count, duration};
use ocrtrain_train::Budget;

/// The pages and the plan of a run that trains a line finder.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SegmenterSetup {
    /// The number of pages that it learns from.
    pub pages: usize,
    /// The number of their lines.
    pub lines: usize,
    /// The number of other pages that it is scored on. If there are none, it is scored on the same pages.
    pub held_out_pages: usize,
    /// The line finder that it starts from, unless it starts from scratch or is resumed.
    pub from: Option<PathBuf>,
    /// How many crops it has been trained on already.
    pub resumed_at: u64,
    pub(crate) budget: Budget,
}

impl SegmenterSetup {
    /// A listing of all this.
    pub fn fields(&self) -> Vec<Field> {
        let start = match (&self.from, self.resumed_at) {
            (Some(from), 0) => format!("from {}", from.display()),
            (None, 0) => "from scratch".into(),
            (_, crops) => format!("resumed at {}", count(crops, "crop")),
        };
        let evaluation = match self.held_out_pages {
            0 => "the training pages, as there are too few to hold any out".into(),
            pages => format!("{} that it does not learn from", count(pages, "page")),
        };
        let limits: Vec<String> = self
            .budget
            .lines
            .map(|crops| count(crops, "crop"))
            .into_iter()
            .chain(self.budget.seconds.map(duration))
            .collect();
        vec![
            Field::new("start", start),
            Field::new("training", format_args!("{} with {}", count(self.pages, "page"), count(self.lines, "line"))),
            Field::new("evaluation", evaluation),
            Field::new("budget", limits.join(", or ")),
        ]
    }
}
