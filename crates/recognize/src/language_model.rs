//! A character language model with its weight, and its file.

use std::sync::Arc;

use ocrtrain_files::Problem;
use serde::{Deserialize, Serialize};

use crate::calibration::Calibration;
use crate::ngrams::{Context, Ngrams};
use crate::versioned;

const KIND: &str = "language model";
/// A longer text would take more than a moment to load.
const MAX_CHARACTERS: usize = 1_000_000;

/// Says which characters are likely after which others.
#[derive(Clone)]
pub struct LanguageModel {
    stored: Stored,
    ngrams: Arc<Ngrams>,
}

/// The text is smaller than its counts, and is counted anew when it is loaded.
#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    /// What the logarithm of each character's probability is multiplied by.
    weight: f32,
    /// What is added for each character, as short readings would otherwise win.
    bonus: f32,
    calibration: Calibration,
    /// They are in visual order.
    lines: Vec<String>,
}

impl LanguageModel {
    /// Learns from lines in visual order, or from an even sample of very many. It has no weight yet.
    pub fn new(lines: Vec<String>) -> Self {
        let characters: usize = lines.iter().map(|line| line.chars().count()).sum();
        let lines = lines.into_iter().step_by(characters.div_ceil(MAX_CHARACTERS).max(1)).collect();
        Self::from_stored(Stored { weight: 0.0, bonus: 0.0, calibration: Calibration::default(), lines })
    }

    fn from_stored(stored: Stored) -> Self {
        Self { ngrams: Arc::new(Ngrams::new(&stored.lines)), stored }
    }

    /// Reads its file.
    pub fn from_json(text: &str) -> Result<Self, Problem> {
        Ok(Self::from_stored(versioned::from_json(text, KIND)?))
    }

    /// Writes its file.
    pub fn to_json(&self) -> String {
        versioned::to_json(&self.stored, KIND)
    }

    /// The weight that it has against the network.
    pub fn weight(&self) -> f32 {
        self.stored.weight
    }

    pub(crate) fn weighted(&self, weight: f32, bonus: f32) -> Self {
        Self { stored: Stored { weight, bonus, ..self.stored.clone() }, ngrams: self.ngrams.clone() }
    }

    /// The calibration of readings with it.
    pub fn calibration(&self) -> Calibration {
        self.stored.calibration
    }

    pub(crate) fn calibrate(&mut self, calibration: Calibration) {
        self.stored.calibration = calibration;
    }

    pub(crate) fn score(&self, context: Context, character: char) -> f32 {
        self.stored.weight * self.ngrams.probability(context, character).ln() + self.stored.bonus
    }
}
