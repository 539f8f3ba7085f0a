//! Finds out why Tesseract reads a model worse than we do.

use std::fmt::{self, Display, Formatter};

use ocrtrain_data::Line;
use ocrtrain_job::{Result, tesseract};
use ocrtrain_model::Model;
use ocrtrain_recognize::Evaluation;
use ocrtrain_text::ErrorCounts;

use crate::diagnosis::GUESSING_CER;

/// On held-out lines the two differ by less than this, in points of CER, unless something is amiss.
const HELD_OUT_GAP: f64 = 0.3;
/// The same on training lines, which are few, and which the network may know by heart.
const TRAINING_GAP: f64 = 2.0;

/// Why Tesseract reads a model worse than we do. A cause is named only if removing it closes half of the gap or more.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Discrepancy {
    /// The model's dictionaries mislead it.
    Dictionaries,
    /// It adds or drops spaces.
    Spaces,
    /// It prints the right characters in another order.
    Order,
    /// The model has another model read beside it.
    SubLanguages,
    /// None of these explains it, so it is probably another of the model's settings.
    Unknown,
}

/// Both readings of the same lines with one model.
pub(crate) struct Readings<'a> {
    pub model: &'a Model,
    pub lines: &'a [Line],
    pub ours: &'a Evaluation,
    pub theirs: &'a Evaluation,
}

impl Readings<'_> {
    /// How many points of CER Tesseract is worse by.
    pub fn gap(&self) -> f64 {
        self.theirs.errors.cer() - self.ours.errors.cer()
    }

    /// The likely cause, if Tesseract is clearly worse.
    pub fn explain(&self, is_held_out: bool) -> Result<Option<Discrepancy>> {
        let tolerance = if is_held_out { HELD_OUT_GAP } else { TRAINING_GAP };
        // Two readers that guess are bound to differ.
        if self.gap() <= tolerance || self.ours.errors.cer() > GUESSING_CER {
            return Ok(None);
        }
        let cause = if self.is_due_to_dictionaries()? {
            Discrepancy::Dictionaries
        } else if self.halves_with(without_spaces) {
            Discrepancy::Spaces
        } else if self.halves_with(sorted) {
            Discrepancy::Order
        } else if self.model.has_setting("tessedit_load_sublangs") {
            Discrepancy::SubLanguages
        } else {
            Discrepancy::Unknown
        };
        Ok(Some(cause))
    }

    fn is_due_to_dictionaries(&self) -> Result<bool> {
        if !self.model.has_dictionaries() {
            return Ok(false);
        }
        let mut plain = self.model.clone();
        plain.drop_dictionaries();
        let plain_cer = tesseract::evaluate_model(&plain, self.lines)?.errors.cer();
        Ok(plain_cer - self.ours.errors.cer() <= self.gap() / 2.0)
    }

    /// Whether half of Tesseract's extra edits go away when every text is normalised in this way.
    fn halves_with(&self, normalise: fn(&str) -> String) -> bool {
        let extra_edits = |normalise| edits(self.theirs, normalise).saturating_sub(edits(self.ours, normalise));
        2 * extra_edits(normalise) <= extra_edits(str::to_owned)
    }
}

/// The edits that remain when both texts of each line have been normalised.
fn edits(evaluation: &Evaluation, normalise: fn(&str) -> String) -> usize {
    let mut counts = ErrorCounts::default();
    for line in evaluation.worst() {
        counts.add(&normalise(&line.truth), &normalise(&line.reading));
    }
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

impl Display for Discrepancy {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
        Self::Dictionaries => "its dictionaries mislead it; try export --no-dictionaries",
        Self::Spaces => {
            "it adds or drops spaces; for a script without them, the model needs preserve_interword_spaces 1"
        }
        Self::Order => {
            "it prints the right characters in another order, as it can in lines that mix both directions"
        }
        Self::SubLanguages => {
            "the model's tessedit_load_sublangs has another model read beside it; remove that with --tesseract-config"
        }
        Self::Unknown => {
            "the likeliest cause is a setting in the model; compare the readings with eval --tesseract and without"
        }
    })
    }
}
