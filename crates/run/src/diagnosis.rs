//! Tells a run that is not learning, and what is likely to be wrong with it.

use std::fmt::{self, Display, Formatter};

use ocrtrain_files::Kind;
use ocrtrain_job::phrases::count;
use ocrtrain_model::Model;
use ocrtrain_train::{Hardware, Optimiser, Progress, Recipe, Workload};

use crate::data::TrainingData;
use crate::initial_model::weight_count;

/// A model with a higher CER only guesses.
pub(crate) const GUESSING_CER: f64 = 50.0;
/// A new network reads after this many lines.
const PATIENCE_FROM_SCRATCH: u64 = 10_000;
/// A trained one has improved after this many.
const PATIENCE_FINE_TUNING: u64 = 3000;
/// A new network needs about this many updates before it prints anything but blanks.
const ADAMW_OPENING_UPDATES: u64 = 1000;
const MUON_OPENING_UPDATES: u64 = 200;
/// A loss for each character below this means that the training lines are read well.
const FITTED_LOSS: f64 = 0.5;
/// A learning rate works from about the first of these multiples of the default to the second.
const MIN_RATE_FACTOR: f32 = 0.1;
const MAX_RATE_FACTOR: f32 = 4.0;

/// A run that is not learning.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    /// The latest CER, in percent.
    pub cer: f64,
    /// How many lines have been trained on.
    pub lines: u64,
    /// Whether a new network may simply not have begun to read yet.
    pub may_be_too_early: bool,
    /// The likely causes. Those for which there is evidence come first.
    pub causes: Vec<Cause>,
}

/// A reason why a run may not be learning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// The learning rate is far from the default.
    LearningRate {
        /// The run's rate.
        rate: f32,
        /// The default.
        usual: f32,
    },
    /// Right-to-left text is stored in the wrong order.
    ReversedText,
    /// The lines are vertical.
    VerticalLines,
    /// The images hold several lines each.
    SeveralLines,
    /// The text is light on a dark ground.
    InvertedImages,
    /// Too much of the network is frozen.
    FrozenLayers,
    /// The batches are so large that there have been only this many updates.
    TooFewUpdates(u64),
    /// The training lines are read well, so they are too few or unlike the evaluation lines.
    Overfitting,
    /// The run is shorter than the number of lines that learning can take.
    TooShort(u64),
    /// The transcriptions may not belong to their images.
    WrongTranscriptions,
    /// A new network needs far more lines than a trained one.
    NoStartingModel,
}

impl Display for Cause {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match *self {
        Self::LearningRate { rate, usual } => {
            let fault = if rate > usual { "high" } else { "low" };
            write!(out, "the learning rate is too {fault}; try {usual} in place of {rate}")
        }
        Self::ReversedText => out.write_str("the right-to-left text is stored in the wrong order; see `ocrtrain check`"),
        Self::VerticalLines => out.write_str("the lines are vertical; add --vertical"),
        Self::SeveralLines => out.write_str("the images hold several lines each; crop them to one"),
        Self::InvertedImages => out.write_str("the text is light on dark; invert the images, or add --polarity light"),
        Self::FrozenLayers => out.write_str("too much of the network is frozen; lower --freeze"),
        Self::TooFewUpdates(updates) => {
            write!(out, "there have been only {}; lower --batch-size", count(updates, "update"))
        }
        Self::Overfitting => {
            out.write_str("it reads its training lines well, so they are too few or unlike the evaluation lines; add more")
        }
        Self::TooShort(lines) => write!(out, "the run is too short; it can take {lines} lines of training"),
        Self::WrongTranscriptions => {
            out.write_str("the texts may not belong to their images; compare them in report.html, or with `ocrtrain check --model`")
        }
        Self::NoStartingModel => out.write_str("starting from a trained model needs far fewer lines; try --from"),
    }
    }
}

/// Whether the model cannot read, or training has only harmed it.
pub(crate) fn has_failed(recipe: &Recipe, progress: &Progress) -> bool {
    let Some((best_cer, best_at)) = progress.best else { return false };
    let Some((latest_cer, _)) = progress.latest else { return false };
    let is_harmed = !recipe.from_scratch && best_at == 0 && latest_cer > 1.5 * best_cer + 1.0;
    let only_guesses = best_cer > GUESSING_CER && (recipe.from_scratch || progress.lines > 0);
    is_harmed || only_guesses
}

/// Whether the run has failed for so long that more patience is unlikely to help.
pub(crate) fn is_stuck(recipe: &Recipe, progress: &Progress) -> bool {
    has_failed(recipe, progress) && progress.lines >= patience(recipe)
}

fn patience(recipe: &Recipe) -> u64 {
    if recipe.from_scratch { PATIENCE_FROM_SCRATCH } else { PATIENCE_FINE_TUNING }
}

/// The default for the first of a recipe's learning rates. It depends on neither the lines nor the device.
fn usual_rate(recipe: &Recipe, model: &Model) -> f32 {
    let mut workload = Workload::new(weight_count(model), 1, Hardware::Cpu(1));
    workload.from_scratch = recipe.from_scratch;
    workload.recipe(recipe.optimiser, Some(recipe.batch_sizes[0])).learning_rates[0]
}

pub(crate) fn diagnose(recipe: &Recipe, progress: &Progress, data: &TrainingData) -> Diagnosis {
    let widespread = &data.widespread_warnings;
    let is_early = progress.lines < patience(recipe);
    let is_fitted = progress.loss.is_some_and(|loss| loss < FITTED_LOSS);
    let rate = recipe.learning_rates[0];
    let usual = usual_rate(recipe, &data.model);
    let opening_updates =
        if recipe.optimiser == Optimiser::AdamW { ADAMW_OPENING_UPDATES } else { MUON_OPENING_UPDATES };
    let signs = [
        (Cause::LearningRate { rate, usual }, rate > MAX_RATE_FACTOR * usual || rate < MIN_RATE_FACTOR * usual),
        (Cause::ReversedText, widespread.contains(&Kind::Reversed)),
        (Cause::VerticalLines, widespread.contains(&Kind::Vertical)),
        (Cause::SeveralLines, widespread.contains(&Kind::SeveralLines)),
        (Cause::InvertedImages, widespread.contains(&Kind::Inverted)),
        (Cause::FrozenLayers, recipe.frozen_layers > 0),
        (Cause::TooFewUpdates(progress.steps), recipe.from_scratch && !is_early && progress.steps < opening_updates),
        (Cause::Overfitting, is_fitted),
        (Cause::TooShort(patience(recipe)), is_early),
        (Cause::WrongTranscriptions, !is_fitted),
        (Cause::NoStartingModel, recipe.from_scratch),
    ];
    Diagnosis {
        cer: progress.latest.map_or(100.0, |(cer, _)| cer),
        lines: progress.lines,
        may_be_too_early: is_early && recipe.from_scratch,
        causes: signs.into_iter().filter(|&(_, applies)| applies).map(|(cause, _)| cause).collect(),
    }
}
