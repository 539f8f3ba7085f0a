//! The text of a line, with the position and the confidence of each character.

use std::ops::Range;

use ocrtrain_model::{Layer, Spec};
use ocrtrain_nn::{Decoded, DecodedUnit};
use serde::Serialize;

use crate::transcription::{Traced, trace};

/// How far a character may reach to either side of the steps at which it was read, in line heights.
const MAX_REACH: f64 = 0.5;

/// What a model reads in one line image.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reading {
    /// The text, in logical order.
    pub text: String,
    /// The chance that the whole text is right, from 0 to 1. It is 0 if nothing was read.
    pub confidence: f32,
    /// The characters, spaces included. They are in logical order too, and their texts join to [`text`](Self::text).
    pub characters: Vec<Character>,
}

/// One character of a [`Reading`].
///
/// It is one entry of the model's alphabet, so a ligature or an Indic cluster can be a single character. A letter and a
/// mark that were read apart are also one character if Unicode composes them.
///
/// The position is an estimate. A network marks only a point within or near each character, and the edges are set
/// halfway between those points.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Character {
    /// One or more code points.
    pub text: String,
    /// Its first column of pixels, in the image as it was given.
    pub left: u32,
    /// The column after its last one.
    pub right: u32,
    /// The probability that the network gave it, from 0 to 1. If it has several codes, the least sure one counts.
    pub confidence: f32,
}

/// How the steps of a network lie on a line image that has not been scaled.
pub(crate) struct Geometry {
    width: u32,
    height: f64,
    /// How many of the image's columns one step covers.
    step_width: f64,
}

impl Geometry {
    pub fn new(spec: &Spec, (width, height): (usize, usize)) -> Self {
        let mut stride = 1.0;
        for layer in spec.layers() {
            if let Layer::MaxPool(tile) | Layer::Stack(tile) = layer {
                stride *= tile.x as f64;
            }
        }
        let height = height as f64;
        Self { width: width as u32, height, step_width: stride * height / spec.height() as f64 }
    }

    /// The columns of each unit. A unit reaches halfway to its neighbours, but no further than [`MAX_REACH`].
    fn columns(&self, units: &[DecodedUnit]) -> Vec<Range<u32>> {
        let reach = MAX_REACH * self.height;
        let column_at = |step: usize| step as f64 * self.step_width;
        let halfway = |left: &DecodedUnit, right: &DecodedUnit| column_at(left.steps.end + right.steps.start) / 2.0;

        let mut columns = Vec::with_capacity(units.len());
        for (index, unit) in units.iter().enumerate() {
            let mut left = column_at(unit.steps.start) - reach;
            let mut right = column_at(unit.steps.end) + reach;
            if index > 0 {
                left = left.max(halfway(&units[index - 1], unit));
            }
            if let Some(next) = units.get(index + 1) {
                right = right.min(halfway(unit, next));
            }
            // Every unit has at least one column, and lies within the image.
            let left = (left.max(0.0).round() as u32).min(self.width.saturating_sub(1));
            let right = (right.round() as u32).min(self.width).max(left + 1);
            columns.push(left..right);
        }
        columns
    }
}

impl Reading {
    pub(crate) fn new(Decoded { units, probability }: Decoded, geometry: &Geometry) -> Self {
        let columns = geometry.columns(&units);
        let parts = trace(units.iter().map(|unit| unit.text));
        let characters: Vec<_> = parts.into_iter().map(|part| Character::new(part, &units, &columns)).collect();

        let text = characters.iter().map(|character| character.text.as_str()).collect();
        let confidence = if characters.is_empty() { 0.0 } else { probability as f32 };
        Self { text, confidence, characters }
    }
}

impl Character {
    /// A character covers the columns of all the units that it came from.
    fn new(part: Traced, units: &[DecodedUnit], columns: &[Range<u32>]) -> Self {
        let left = part.units.iter().map(|&unit| columns[unit].start).min().unwrap_or(0);
        let right = part.units.iter().map(|&unit| columns[unit].end).max().unwrap_or(0);
        let confidence = part.units.iter().map(|&unit| units[unit].confidence).fold(1.0, f32::min);
        Self { text: part.text, left, right, confidence }
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_nn::Probabilities;
    use ocrtrain_text::{Codec, Order};

    use super::*;
    use crate::transcription::transcription;

    /// A network that is 10 pixels high and takes a step for every two columns.
    const SPEC: &str = "[1,10,0,1 Mp2,2 O1c#]";
    /// Images are twice as high as the network, so a step covers four of their columns.
    const HEIGHT: usize = 20;
    const STEP_WIDTH: usize = 4;

    /// Reads an output that has the given code and probability at each step. The blank has the rest of the probability.
    fn read_steps(codec: &Codec, steps: &[(u32, f32)]) -> Reading {
        let classes = codec.recoder().outputs();
        let mut values = vec![0.0; steps.len() * classes];
        for (step, &(code, probability)) in values.chunks_mut(classes).zip(steps) {
            step[codec.blank() as usize] += 1.0 - probability;
            step[code as usize] += probability;
        }
        let output = Probabilities::from_values(values, classes).unwrap();
        let geometry = Geometry::new(&SPEC.parse().unwrap(), (steps.len() * STEP_WIDTH, HEIGHT));
        let reading = Reading::new(output.decode_units(codec), &geometry);
        assert_eq!(reading.text, transcription(&output.decode(codec), Order::Logical));
        reading
    }

    /// Reads an output that is certain of `visual`. Each code has the middle one of three steps, which is 12 columns.
    fn read_text(visual: &str) -> Reading {
        let codec = Codec::from_texts([visual]);
        let mut steps = Vec::new();
        for code in codec.encode(visual).unwrap() {
            steps.extend([(codec.blank(), 1.0), (code, 1.0), (codec.blank(), 1.0)]);
        }
        read_steps(&codec, &steps)
    }

    fn positions(reading: &Reading) -> Vec<(&str, Range<u32>)> {
        reading.characters.iter().map(|character| (character.text.as_str(), character.left..character.right)).collect()
    }

    #[test]
    fn positions_are_columns_of_the_image_before_it_was_scaled() {
        assert_eq!(positions(&read_text("ab c")), [("a", 0..12), ("b", 12..24), (" ", 24..36), ("c", 36..48)]);
    }

    #[test]
    fn a_right_to_left_line_starts_at_the_right_and_its_number_runs_from_the_left() {
        let reading = read_text("12 \u{5D1}\u{5D0}");
        assert_eq!(reading.text, "\u{5D0}\u{5D1} 12");
        let expected = [("\u{5D0}", 48..60), ("\u{5D1}", 36..48), (" ", 24..36), ("1", 0..12), ("2", 12..24)];
        assert_eq!(positions(&reading), expected);
    }

    #[test]
    fn a_right_to_left_word_in_a_left_to_right_line_is_turned_round() {
        let reading = read_text("ab \u{5D1}\u{5D0}");
        let expected = [("a", 0..12), ("b", 12..24), (" ", 24..36), ("\u{5D0}", 48..60), ("\u{5D1}", 36..48)];
        assert_eq!(positions(&reading), expected);
    }

    #[test]
    fn a_hangul_syllable_covers_its_three_codes() {
        assert_eq!(positions(&read_text("간너")), [("간", 0..36), ("너", 36..72)]);
    }

    #[test]
    fn a_composed_letter_covers_its_mark() {
        assert_eq!(positions(&read_text("e\u{301}x")), [("\u{E9}", 0..24), ("x", 24..36)]);
    }

    #[test]
    fn spaces_that_are_cleaned_away_are_not_characters() {
        assert_eq!(positions(&read_text(" a  b ")), [("a", 12..24), (" ", 24..36), ("b", 48..60)]);
    }

    #[test]
    fn a_character_does_not_reach_across_a_wide_margin() {
        let codec = Codec::from_texts(["a"]);
        let mut steps = vec![(codec.blank(), 1.0); 21];
        steps[10] = (codec.encode("a").unwrap()[0], 1.0);
        assert_eq!(positions(&read_steps(&codec, &steps)), [("a", 30..54)]);
    }

    #[test]
    fn confidences_are_the_probabilities_on_the_decoded_path() {
        let codec = Codec::from_texts(["ab"]);
        let codes = codec.encode("ab").unwrap();
        let reading = read_steps(&codec, &[(codes[0], 0.75), (codec.blank(), 1.0), (codes[1], 0.875)]);
        let confidences: Vec<f32> = reading.characters.iter().map(|character| character.confidence).collect();
        assert_eq!(confidences, [0.75, 0.875]);
        assert_eq!(reading.confidence, 0.65625);
    }

    #[test]
    fn an_empty_reading_has_no_confidence() {
        let codec = Codec::from_texts(["a"]);
        let empty = Reading { text: String::new(), confidence: 0.0, characters: Vec::new() };
        assert_eq!(read_steps(&codec, &[(codec.blank(), 1.0); 3]), empty);
        assert_eq!(read_steps(&codec, &[]), empty);
    }
}
