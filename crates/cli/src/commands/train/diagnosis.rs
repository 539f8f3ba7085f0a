//! Tells a run that is not learning, and what is likely to be wrong with it.

use ocrtrain_data::Kind;
use ocrtrain_train::{Progress, Recipe};

use super::material::Material;
use crate::report::count;

/// A model with a higher CER has not left the plateau.
const ILLITERATE: f64 = 50.0;
/// By when a new network reads, and by when a trained one has improved, in lines.
const LINES_FROM_SCRATCH: u64 = 10_000;
const LINES_CONTINUED: u64 = 3000;
/// Leaving the plateau takes about this many updates.
const OPENING_STEPS: u64 = 1000;
/// A loss for each character below this means that the training lines are read well.
const FITTED_LOSS: f64 = 0.5;
/// How far from the default a learning rate can be and still work.
const RATE_RANGE: [f32; 2] = [0.1, 4.0];

/// Whether the model cannot read, or training has only harmed it.
pub fn has_failed(recipe: &Recipe, progress: &Progress) -> bool {
    let Some(((best, best_at), (latest, _))) = progress.best.zip(progress.latest) else { return false };
    let is_harmed = !recipe.from_scratch && best_at == 0 && latest > 1.5 * best + 1.0;
    is_harmed || best > ILLITERATE && (recipe.from_scratch || progress.lines > 0)
}

/// The same, after long enough that more patience is unlikely to help.
pub fn is_stuck(recipe: &Recipe, progress: &Progress) -> bool {
    has_failed(recipe, progress) && progress.lines >= patience(recipe)
}

fn patience(recipe: &Recipe) -> u64 {
    if recipe.from_scratch { LINES_FROM_SCRATCH } else { LINES_CONTINUED }
}

/// A warning, followed by the likely causes. Those for which there is evidence come first.
pub fn explain(recipe: &Recipe, progress: &Progress, material: &Material) -> Vec<String> {
    let is_early = progress.lines < patience(recipe);
    let (rate, usual) = (recipe.learning_rates[0], Recipe::new(recipe.from_scratch, 1).learning_rates[0]);
    let is_fitted = progress.loss.is_some_and(|loss| loss < FITTED_LOSS);
    let has = |kind| material.widespread_doubts.contains(&kind);
    let signs = [
        (rate > RATE_RANGE[1] * usual, format!("the learning rate is too high; try {usual} in place of {rate}")),
        (rate < RATE_RANGE[0] * usual, format!("the learning rate is too low; try {usual} in place of {rate}")),
        (has(Kind::Reversed), "the right-to-left text is stored in the wrong order; see `ocrtrain check`".into()),
        (has(Kind::Vertical), "the lines are vertical; add --vertical".into()),
        (has(Kind::SeveralLines), "the images hold several lines each; crop them to one".into()),
        (has(Kind::Inverted), "the text is light on dark; invert the images".into()),
        (recipe.frozen_layers > 0, "too much of the network is frozen; lower --freeze".into()),
        (
            recipe.from_scratch && !is_early && progress.steps < OPENING_STEPS,
            format!("there have been only {}; lower --batch-size", count(progress.steps, "update")),
        ),
        (
            is_fitted,
            "it reads its training lines well, so they are too few or unlike the evaluation lines; add more".into(),
        ),
        (is_early, format!("the run is too short; it can take {} lines of training", patience(recipe))),
        (
            !is_fitted,
            "the texts may not belong to their images; compare them in report.html, or with `ocrtrain check --model`"
                .into(),
        ),
        (recipe.from_scratch, "starting from a trained model needs far fewer lines; try --from".into()),
    ];
    let (cer, lines) = (progress.latest.map_or(100.0, |(cer, _)| cer), count(progress.lines, "line"));
    let fault = if is_early && recipe.from_scratch { "cannot read yet, or is not learning" } else { "is not learning" };
    let causes = signs.into_iter().filter(|(applies, _)| *applies).map(|(_, cause)| format!("  - {cause}"));
    [format!("warning: the model {fault}: CER is {cer:.1}% after {lines}. Likely causes:")]
        .into_iter()
        .chain(causes)
        .collect()
}
