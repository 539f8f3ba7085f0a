//! Gives a finished run a language model, if one helps, and a calibration of its confidences.

use std::fmt::{self, Display, Formatter};

use ocrtrain_data::Line;
use ocrtrain_files::read_text;
use ocrtrain_job::Result;
use ocrtrain_recognize::{LanguageModel, Tuned};
use ocrtrain_text::{Order, clean_line, reorder};

use crate::config::TrainConfig;
use crate::rendered::TrainingText;
use crate::setup::EvaluationLines;

/// No more training lines than this are looked at, and no more held-out lines than [`MAX_TUNING_LINES`].
const MAX_LINES: usize = 30_000;
const MAX_TUNING_LINES: usize = 300;
/// A text is cut into lines of about this many bytes.
const LINE_BYTES: usize = 60;

/// What became of a run's language model, and why.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LanguageModelChoice {
    /// Its weight, if it is kept.
    pub weight: Option<f32>,
    /// The CER with it, on the held-out lines on which it was tuned.
    pub cer_with: f64,
    /// The CER without it, on the same lines.
    pub cer_without: f64,
}

impl LanguageModelChoice {
    pub(crate) fn of(tuned: &Tuned) -> Option<Self> {
        let [cer_without, cer_with] = tuned.cers?;
        Some(Self { weight: tuned.language_model.as_ref().map(LanguageModel::weight), cer_with, cer_without })
    }
}

impl Display for LanguageModelChoice {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let rates = format!("CER is {:.2}% with it and {:.2}% without", self.cer_with, self.cer_without);
        match self.weight {
            Some(weight) => write!(out, "a model of weight {weight} is kept for recognize, as {rates}"),
            None => write!(out, "no model is kept, as {rates}"),
        }
    }
}

/// The transcriptions and the text of `--text`, in visual order, without anything that is held out.
pub(crate) fn training_text(
    config: &TrainConfig,
    training: &[Line],
    text: Option<&TrainingText>,
    evaluation: EvaluationLines,
) -> Result<Vec<String>> {
    let mut lines: Vec<String> =
        training.iter().step_by(training.len().div_ceil(MAX_LINES).max(1)).map(Line::visual_text).collect();
    let running_text = match (&config.text, text, evaluation) {
        (Some(_), Some(text), EvaluationLines::Rendered(_)) => text.synthesiser.training_text(),
        (Some(file), ..) => read_text(file)?,
        (None, ..) => return Ok(lines),
    };
    let rules = config.ground_truth.rules()?;
    let mut add = |line: &str| lines.push(reorder(&rules.apply(&clean_line(line, Order::Logical), Order::Logical)));
    for mut row in running_text.lines().filter(|row| !row.trim().is_empty()) {
        while let Some((end, _)) = row.match_indices(' ').find(|&(at, _)| at >= LINE_BYTES && !config.has_whole_lines())
        {
            add(&row[..end]);
            row = &row[end..];
        }
        add(row);
    }
    Ok(lines)
}

/// The held-out lines on which to tune.
pub(crate) fn tuning_lines(held_out: &[Line]) -> Vec<Line> {
    held_out.iter().step_by(held_out.len().div_ceil(MAX_TUNING_LINES).max(1)).cloned().collect()
}
