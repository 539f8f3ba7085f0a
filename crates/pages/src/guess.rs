//! What the review page is told about a model and its readings.

use ocrtrain_data::state::Guess;
use ocrtrain_recognize::Reading;

/// A character whose confidence is below this is doubtful.
const DOUBTFUL: f32 = 0.9;

/// A reading, with the places of its doubtful characters.
pub fn guess(reading: &Reading) -> Guess {
    let confidences = reading.characters.iter().flat_map(|part| part.text.chars().map(|_| part.confidence));
    let doubtful = (0..).zip(confidences).filter(|&(_, confidence)| confidence < DOUBTFUL).map(|(index, _)| index);
    Guess { text: reading.text.clone(), confidence: reading.confidence, doubtful: doubtful.collect() }
}

/// Whether a character belongs on the palette: no plain keyboard has it, and it needs no input method of its own.
pub fn is_hard_to_type(character: char) -> bool {
    let is_ideograph_or_syllable =
        matches!(character, '\u{3040}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}' | '\u{20000}'..);
    !character.is_ascii() && !character.is_whitespace() && !character.is_control() && !is_ideograph_or_syllable
}
