//! The sources of a run's lines, joined into one, and the share that each has in the end.

use ocrtrain_train::{LineSource, Mixture};

use crate::report::field;

/// Each source that is added dilutes those before it, so the shares are known only when all are in.
pub struct Mix {
    source: Box<dyn LineSource>,
    rows: Vec<Row>,
}

struct Row {
    name: &'static str,
    /// How many lines of an epoch it stands for, if any.
    lines: Option<usize>,
    /// What follows their share.
    text: String,
}

impl Mix {
    /// `text` describes the main source.
    pub fn new(source: Box<dyn LineSource>, text: String) -> Self {
        Self { rows: vec![Row { name: "training", lines: Some(source.epoch_lines()), text }], source }
    }

    /// Adds a source that makes up this share of the lines so far.
    pub fn with(mut self, extra: Box<dyn LineSource>, share: f64, name: &'static str, text: String) -> Self {
        let before = self.source.epoch_lines();
        self.source = Box::new(Mixture::new(self.source, extra, share));
        self.rows.push(Row { name, lines: Some(self.source.epoch_lines() - before), text });
        self
    }

    /// Adds a row that stands for no lines.
    pub fn noting(mut self, name: &'static str, text: String) -> Self {
        self.rows.push(Row { name, lines: None, text });
        self
    }

    /// The one source, and the rows that describe it.
    pub fn finish(self) -> (Box<dyn LineSource>, Vec<String>) {
        let epoch = self.source.epoch_lines();
        let describe = |(index, Row { name, lines, text }): (usize, Row)| {
            let share = lines.filter(|&lines| lines < epoch).map(|lines| 100.0 * lines as f64 / epoch as f64);
            match share {
                None => field(name, text),
                Some(share) if index == 0 => field(name, format_args!("{text}; they are {share:.0}% of lines")),
                Some(share) => field(name, format_args!("{share:.0}% of lines{text}")),
            }
        };
        let rows = self.rows.into_iter().enumerate().map(describe).collect();
        (self.source, rows)
    }
}
