//! The result of an export.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use ocrtrain_job::phrases::count;
use ocrtrain_model::Precision;
use serde_json::{Value, json};

/// What [`export`](super::export) wrote.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Exported {
    /// The model files, which are all the same.
    pub files: Vec<PathBuf>,
    /// How the weights are stored.
    pub precision: Precision,
    /// The size of the file.
    pub bytes: usize,
    /// What storing the weights as int8 costs, if they were converted or lines were given.
    pub int8_cost: Option<Int8Cost>,
}

impl Exported {
    /// The same as a JSON object.
    pub fn to_json(&self) -> Value {
        let int8_cost = match self.int8_cost {
            Some(Int8Cost::Measured { cer_before, cer_after, lines, .. }) => {
                json!({ "cer_before": cer_before, "cer_after": cer_after, "lines": lines })
            }
            Some(Int8Cost::NoLines) | None => Value::Null,
        };
        let files: Value = self.files.iter().map(|file| file.to_string_lossy()).collect();
        json!({ "files": files, "precision": self.precision.to_string(), "bytes": self.bytes, "int8_cost": int8_cost })
    }
}

/// The accuracy that a model loses as int8.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Int8Cost {
    /// Both forms of the model have read the same lines.
    Measured {
        /// The CER of the model as it was, in percent.
        cer_before: f64,
        /// The CER of the exported model, in percent.
        cer_after: f64,
        /// How many lines they read.
        lines: usize,
        /// Where the lines came from.
        source: TestLines,
    },
    /// No lines were given, and no font draws the model's script.
    NoLines,
}

impl Display for Int8Cost {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self::Measured { cer_before, cer_after, lines, source } = *self else {
            return out.write_str(
                "what int8 costs is not measured, as no font here draws this script; give lines with --eval",
            );
        };
        let which = match source {
            TestLines::Given => "of --eval",
            TestLines::OfTheRun => "that the run was evaluated on",
            TestLines::Rendered => "rendered from the model's own words",
        };
        let points = cer_after - cer_before;
        let lines = count(lines, "line");
        write!(out, "int8 costs {points:.2} points: CER {cer_after:.2}%, from {cer_before:.2}%, on {lines} {which}")
    }
}

/// The lines on which the cost of int8 is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestLines {
    /// Those of `--eval`.
    Given,
    /// Those that the model's run was evaluated on.
    OfTheRun,
    /// Lines that are rendered from the model's own words.
    Rendered,
}
