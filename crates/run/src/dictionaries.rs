//! Decides which dictionaries the model of a finished run gets.
//!
//! Tesseract prefers words that are in a model's dictionaries. That misleads it on a text with other spellings, so the
//! dictionaries are either given the words of the training lines, or left out.

use std::fmt::{self, Display, Formatter};

use ocrtrain_data::Line;
use ocrtrain_job::language::DictionaryUse;
use ocrtrain_job::phrases::count;
use ocrtrain_job::{Result, fail, tesseract};
use ocrtrain_model::Model;
use ocrtrain_recognize::Evaluation;
use ocrtrain_train::Checkpoint;

use crate::config::TrainConfig;

/// Words are taken from at most this many training lines.
const MAX_LINES: usize = 50_000;

/// What a run did with its model's dictionaries, and why.
#[derive(Clone, Copy, Debug)]
pub struct DictionaryChoice {
    /// What it did.
    pub chosen: DictionaryUse,
    /// How many entries the training lines add, or would have added.
    pub new_entries: usize,
    /// The comparison that decided, if there was one.
    pub comparison: Option<DictionaryComparison>,
}

/// Tesseract's CER on the held-out lines, in percent.
#[derive(Clone, Copy, Debug)]
pub struct DictionaryComparison {
    /// With the extended dictionaries.
    pub extended: f64,
    /// With none.
    pub off: f64,
}

/// The best model of a run, as it is to be exported.
pub(crate) struct Settled {
    pub model: Model,
    pub choice: DictionaryChoice,
    /// Tesseract's reading with that model, if the choice needed one.
    pub reading: Option<Evaluation>,
}

/// The training lines whose words may be added to the model's dictionaries.
pub(crate) fn source_lines(config: &TrainConfig, model: &Model, training: &[Line]) -> Result<Vec<Line>> {
    if !model.has_dictionaries() {
        if config.dictionaries == Some(DictionaryUse::Extended) {
            fail!("--dictionaries extended: the model has no dictionaries; give --words, or drop the flag");
        }
        return Ok(Vec::new());
    }
    Ok(training.iter().step_by(training.len().div_ceil(MAX_LINES).max(1)).cloned().collect())
}

/// Returns `None` if the model has no dictionaries. `training` is from [`source_lines`], and `held_out` are the lines
/// that Tesseract reads, if any are held out.
pub(crate) fn settle(
    config: &TrainConfig,
    run: &Checkpoint,
    training: &[Line],
    held_out: Option<&[Line]>,
) -> Result<Option<Settled>> {
    // The latest model always has the dictionaries that the run began with, even if the run has ended once before.
    if !run.latest.has_dictionaries() {
        return Ok(None);
    }
    let mut model = run.best.clone().with_dictionaries_of(&run.latest);
    let mut choice = DictionaryChoice { chosen: DictionaryUse::Unchanged, new_entries: 0, comparison: None };
    let is_untrained = run.progress.best.is_none_or(|(_, lines)| lines == 0);
    let is_left_alone = is_untrained || training.is_empty() || config.language.names_a_dictionary();
    choice.chosen = match config.dictionaries {
        Some(asked) => asked,
        None if is_left_alone => DictionaryUse::Unchanged,
        None => DictionaryUse::Extended,
    };

    let mut reading = None;
    if choice.chosen == DictionaryUse::Off {
        model.drop_dictionaries();
    } else if choice.chosen == DictionaryUse::Extended {
        let texts: Vec<String> = training.iter().map(Line::visual_text).collect();
        choice.new_entries = model.add_words_of(texts.iter().map(String::as_str))?;
        if config.dictionaries.is_none()
            && let Some(lines) = held_out
        {
            reading = turn_off_if_better(&mut model, &mut choice, lines);
        }
    }
    Ok(Some(Settled { model, choice, reading }))
}

/// Has Tesseract read the lines with the model's dictionaries and without, and returns the better reading.
///
/// If Tesseract is missing or fails, the dictionaries stay. The closing measurements then tell of the failure.
fn turn_off_if_better(model: &mut Model, choice: &mut DictionaryChoice, lines: &[Line]) -> Option<Evaluation> {
    let mut plain = model.clone();
    plain.drop_dictionaries();
    let with_dictionaries = tesseract::evaluate_model(model, lines).ok()?;
    let without = tesseract::evaluate_model(&plain, lines).ok()?;
    let comparison = DictionaryComparison { extended: with_dictionaries.errors.cer(), off: without.errors.cer() };
    choice.comparison = Some(comparison);
    if comparison.extended <= comparison.off {
        return Some(with_dictionaries);
    }
    choice.chosen = DictionaryUse::Off;
    *model = plain;
    Some(without)
}

impl Display for DictionaryChoice {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let words = format!("{} from the training lines", count(self.new_entries, "word"));
        match (self.chosen, self.comparison) {
            (DictionaryUse::Unchanged, _) => out.write_str("unchanged"),
            (DictionaryUse::Extended, None) => write!(out, "extended by {words}"),
            (DictionaryUse::Extended, Some(cer)) => {
                write!(
                    out,
                    "extended by {words}, as Tesseract's CER is {:.2}% with it and {:.2}% without",
                    cer.extended, cer.off
                )
            }
            (DictionaryUse::Off, None) => out.write_str("off"),
            (DictionaryUse::Off, Some(cer)) => {
                write!(
                    out,
                    "off, as Tesseract's CER is {:.2}% without it and {:.2}% with it and {words}",
                    cer.off, cer.extended
                )
            }
        }
    }
}
