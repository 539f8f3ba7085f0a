//! Finds out why Tesseract reads a model worse than we do.

use anyhow::Result;
use ocrtrain_data::Line;
use ocrtrain_device::Device;
use ocrtrain_model::Model;
use ocrtrain_text::ErrorCounts;
use ocrtrain_train::Evaluation;

use crate::{device, tesseract};

/// The two differ by less than this, in points of CER, unless something is amiss.
const HELD_OUT_GAP: f64 = 0.3;
/// The same on training lines, which are few, and which the network may know by heart.
const TRAINING_GAP: f64 = 2.0;
/// A model with a higher CER guesses, and the guesses of two readers differ.
const ILLITERATE: f64 = 50.0;

/// A warning with the likely cause, if `theirs` is clearly worse than our own reading of the same lines.
///
/// A cause is named only if taking it away closes at least half of the gap.
pub fn explain(
    model: &Model,
    lines: &[Line],
    theirs: &Evaluation,
    device: &Device,
    is_held_out: bool,
) -> Result<Option<String>> {
    let ours = device::evaluate(device, model, lines)?;
    let gap = theirs.errors.cer() - ours.errors.cer();
    if gap <= if is_held_out { HELD_OUT_GAP } else { TRAINING_GAP } || ours.errors.cer() > ILLITERATE {
        return Ok(None);
    }
    let extra_edits = |change| edits(theirs, change).saturating_sub(edits(&ours, change));
    let goes_away = |change| 2 * extra_edits(change) <= extra_edits(str::to_owned);
    let is_due_to_dictionaries = || -> Result<bool> {
        let mut plain = model.clone();
        plain.drop_dictionaries();
        Ok(tesseract::evaluate_model(&plain, lines)?.errors.cer() - ours.errors.cer() <= gap / 2.0)
    };

    let cause = if is_due_to_dictionaries()? {
        "its dictionaries mislead it; try export --no-dictionaries"
    } else if goes_away(without_spaces) {
        "it adds or drops spaces; for a script without them, the model needs preserve_interword_spaces 1"
    } else if goes_away(sorted) {
        "it prints the right characters in another order, as it can in lines that mix both directions"
    } else if model.has_setting("tessedit_load_sublangs") {
        "the model's tessedit_load_sublangs has another model read beside it; remove that with --tesseract-config"
    } else {
        "the likeliest cause is a setting in the model; compare the readings with eval --tesseract and without"
    };
    Ok(Some(format!("Tesseract reads {gap:.2} points worse than ocrtrain: {cause}")))
}

/// The edits that remain when both texts of each line have been changed.
fn edits(evaluation: &Evaluation, change: fn(&str) -> String) -> usize {
    let mut counts = ErrorCounts::default();
    evaluation.worst().into_iter().for_each(|line| counts.add(&change(&line.truth), &change(&line.reading)));
    counts.character_edits()
}

fn without_spaces(text: &str) -> String {
    text.replace(' ', "")
}

fn sorted(text: &str) -> String {
    let mut characters: Vec<char> = text.chars().collect();
    characters.sort_unstable();
    characters.into_iter().collect()
}
