//! Finds out on held-out lines whether a language model helps, at which weight, and how far confidences can be trusted.

use ocrtrain_data::Line;
use ocrtrain_nn::Probabilities;
use ocrtrain_text::{Codec, ErrorCounts};
use rayon::prelude::*;

use crate::calibration::Calibration;
use crate::decoder::{Decoder, Language};
use crate::language_model::LanguageModel;
use crate::transcription::transcription;

/// The weights that are tried, with the heaviest first. A model is needed more on new pages than on held-out lines, so
/// the heavier one wins a tie.
const WEIGHTS: [f32; 4] = [0.8, 0.55, 0.35, 0.2];
/// The bonus with which each is tried, and those that are then tried with the best, as multiples of the weight. They are
/// about the nats that a character of text takes.
const FIRST_BONUS: f32 = 2.25;
const OTHER_BONUSES: [f32; 2] = [1.5, 3.0];
/// The best of so many settings gains a little by luck. So it must save at least this share of the errors, and this many.
const MIN_SAVED_SHARE: f64 = 0.02;
const MIN_SAVED: usize = 3;
/// A network with a higher CER than this does not read yet. A language model would only make text up, and slowly.
const MAX_CER: f64 = 60.0;

/// What a run has found out about decoding with its model.
pub struct Tuned {
    /// The calibration of readings without a language model.
    pub calibration: Calibration,
    /// The language model with its weight and its calibration, if it helps.
    pub language_model: Option<LanguageModel>,
    /// The CER without a language model and with the best that was tried, if any was.
    pub cers: Option<[f64; 2]>,
}

pub(crate) fn tune(outputs: &[(&Line, Probabilities)], codec: &Codec, untuned: Option<LanguageModel>) -> Tuned {
    let errors = |decoder: &Decoder| {
        let read = |(line, output): &(&Line, Probabilities)| transcription(&decoder.text(output, codec), line.order());
        let mut errors = ErrorCounts::default();
        for ((line, _), reading) in outputs.iter().zip(outputs.par_iter().map(read).collect::<Vec<_>>()) {
            errors.add(line.text(), &reading);
        }
        errors
    };
    let calibration = |decoder: &Decoder| {
        let of_line = |(line, output): &(&Line, Probabilities)| {
            let decoded = decoder.decode(output, codec);
            let text: String = decoded.units.iter().map(|unit| unit.text).collect();
            (decoded.probability, transcription(&text, line.order()) == line.text())
        };
        Calibration::fit(&outputs.par_iter().map(of_line).collect::<Vec<_>>())
    };
    let with =
        |model: &LanguageModel| Decoder { language: Some(Language::Characters(model.clone())), ..Decoder::default() };

    let mut tuned = Tuned { calibration: calibration(&Decoder::default()), language_model: None, cers: None };
    let plain = errors(&Decoder::default());
    let search = |model: LanguageModel| {
        let tried = |weight: f32, bonus: f32| {
            let model = model.weighted(weight, weight * bonus);
            (errors(&with(&model)), model)
        };
        let edits = |(errors, _): &(ErrorCounts, LanguageModel)| errors.character_edits();
        let best = WEIGHTS.map(|weight| tried(weight, FIRST_BONUS)).into_iter().min_by_key(edits)?;
        let others = OTHER_BONUSES.map(|bonus| tried(best.1.weight(), bonus));
        [best].into_iter().chain(others).min_by_key(edits)
    };
    if let Some((best, mut model)) = untuned.filter(|_| plain.cer() <= MAX_CER).and_then(search) {
        tuned.cers = Some([plain.cer(), best.cer()]);
        let saved = plain.character_edits().saturating_sub(best.character_edits());
        if saved >= MIN_SAVED && saved as f64 >= MIN_SAVED_SHARE * plain.character_edits() as f64 {
            model.calibrate(calibration(&with(&model)));
            tuned.language_model = Some(model);
        }
    }
    tuned
}
