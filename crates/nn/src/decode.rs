//! From a line's output probabilities to the text that Tesseract would print without dictionaries, or
//! to the likeliest one under a guide.

mod beam;
mod ctc;
mod search;

use std::ops::Range;

use ocrtrain_text::Codec;

pub use beam::Guide;
use search::Phase;

/// Tesseract rounds a probability down to one of this many levels when it measures confidence.
const CONFIDENCE_LEVELS: f32 = 127.0;

/// The probability of each code at each step of a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Probabilities {
    values: Vec<f32>,
    classes: usize,
}

/// A line's text, from left to right.
#[derive(Clone, Debug, Default)]
pub struct Decoded<'a> {
    /// The entries of the alphabet that spell it.
    pub units: Vec<DecodedUnit<'a>>,
    /// The probability that the network gives to just this text.
    pub probability: f64,
}

/// One entry of the alphabet in a decoded line. It may have several codes, and several code points.
#[derive(Clone, Debug, PartialEq)]
pub struct DecodedUnit<'a> {
    /// Its text, as the alphabet has it.
    pub text: &'a str,
    /// The steps from the peak of its first code to the peak of its last. They are usually fewer than its ink covers.
    pub steps: Range<usize>,
    /// The highest probability that its code reaches, from 0 to 1. If it has several codes, the least sure one counts.
    pub confidence: f32,
}

impl Probabilities {
    pub(crate) fn new(values: Vec<f32>, classes: usize) -> Self {
        Self { values, classes }
    }

    /// Takes `classes` probabilities for each step, step after step. Returns `None` if they do not make whole steps.
    pub fn from_values(values: Vec<f32>, classes: usize) -> Option<Self> {
        if classes == 0 || !values.len().is_multiple_of(classes) {
            return None;
        }
        Some(Self::new(values, classes))
    }

    /// The probabilities of each step, by code.
    pub fn steps(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.classes)
    }

    /// The mean probability of the best code, over the steps where that is not the blank. It is 0 if there are none.
    pub fn confidence(&self, blank: u32) -> f32 {
        let mut levels = 0.0;
        let mut counted: usize = 0;
        for step in self.steps() {
            let best = step.iter().copied().fold(0.0, f32::max);
            if best > step[blank as usize] {
                levels += (best * CONFIDENCE_LEVELS).floor();
                counted += 1;
            }
        }
        levels / counted.max(1) as f32 / CONFIDENCE_LEVELS
    }

    /// The logarithm of the probability of some codes, summed over their alignments. Each step's probability has a
    /// floor, so the result is always finite.
    pub fn log_likelihood(&self, labels: &[u32], blank: u32) -> f64 {
        ctc::log_likelihood(self.steps(), labels, blank)
    }

    /// What CTC trains each step towards for these codes: the share of their alignments that has each code there.
    pub fn targets(&self, labels: &[u32], blank: u32) -> Vec<Vec<f64>> {
        let steps: Vec<&[f32]> = self.steps().collect();
        ctc::targets(&steps, labels, blank)
    }

    /// The text, in visual order.
    pub fn decode(&self, codec: &Codec) -> String {
        search::best_units(self.steps(), codec).concat()
    }

    /// The same text as [`decode`](Self::decode) gives, unit by unit, with the steps and the confidence of each.
    pub fn decode_units<'a>(&self, codec: &'a Codec) -> Decoded<'a> {
        let (texts, visits) = search::best_path(self.steps(), codec);
        let mut units = Vec::with_capacity(texts.len());
        // These describe the unit whose codes are being passed.
        let mut steps: Option<Range<usize>> = None;
        let mut confidence = 1.0f32;
        let mut codes = Vec::new();
        for run in visits.chunk_by(|a, b| a.phase.code() == b.phase.code()) {
            let Some(code) = run[0].phase.code() else { continue };
            codes.push(code);
            let mut highest = 0.0f32;
            for visit in run {
                let probability = self.values[visit.step * self.classes + code as usize];
                highest = highest.max(probability);
                // At a rise or a fall the blank often has nearly all the probability. Such steps are left out.
                if visit.phase == Phase::Peak(code) || probability > 0.5 {
                    let start = steps.map_or(visit.step, |steps| steps.start);
                    steps = Some(start..visit.step + 1);
                }
            }
            confidence = confidence.min(highest);
            if run[0].is_complete {
                let text = texts[units.len()];
                units.push(DecodedUnit { text, steps: steps.take().unwrap_or_default(), confidence });
                confidence = 1.0;
            }
        }
        Decoded { units, probability: ctc::probability(self.steps(), &codes, codec.blank()) }
    }

    /// The likeliest text under a guide, in visual order. It is empty if the guide allows none that fits.
    pub fn decode_guided(&self, codec: &Codec, guide: &impl Guide) -> String {
        beam::best_spelling(self.steps(), codec, guide)
            .iter()
            .flat_map(|spelling| &spelling.units)
            .map(|&(text, _)| text)
            .collect()
    }

    /// The same text as [`decode_guided`](Self::decode_guided) gives, unit by unit.
    pub fn decode_guided_units<'a>(&self, codec: &'a Codec, guide: &impl Guide) -> Decoded<'a> {
        let Some(beam::Spelling { codes, units }) = beam::best_spelling(self.steps(), codec, guide) else {
            return Decoded::default();
        };
        let steps: Vec<&[f32]> = self.steps().collect();
        let ranges = ctc::best_alignment(&steps, &codes, codec.blank());
        let peak = |index: usize| {
            steps[ranges[index].clone()].iter().map(|step| step[codes[index] as usize]).fold(0.0, f32::max)
        };
        let mut end = 0;
        let place = |(text, count): (&'a str, usize)| {
            end += count;
            let confidence = (end - count..end).map(peak).fold(1.0, f32::min);
            DecodedUnit { text, steps: ranges[end - count].start..ranges[end - 1].end, confidence }
        };
        Decoded {
            units: units.into_iter().map(place).collect(),
            probability: ctc::probability(self.steps(), &codes, codec.blank()),
        }
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::wire::{Reader, Writer};
    use ocrtrain_text::{Recoder, Unicharset};

    use super::*;

    /// One step for each code, at which that code is nearly certain.
    fn peaks(codes: &[usize], classes: usize) -> Probabilities {
        let mut values = vec![0.01; codes.len() * classes];
        for (step, code) in codes.iter().enumerate() {
            values[step * classes + code] = 0.96;
        }
        Probabilities::new(values, classes)
    }

    /// The blank is 4, `一` is spelled 1 2, and `二` is spelled 1 2 3.
    fn codec_with_prefixes() -> Codec {
        let mut bytes = Vec::new();
        bytes.put(5u32);
        for codes in [&[0][..], &[4], &[4], &[1, 2], &[1, 2, 3]] {
            bytes.put(1i8);
            bytes.put_vector::<i32>(codes);
        }
        let recoder = Recoder::read(&mut Reader::new(&bytes)).unwrap();
        Codec::new(Unicharset::from_texts(["一二"]), recoder, None).unwrap()
    }

    fn unit(text: &str, steps: Range<usize>, confidence: f32) -> DecodedUnit<'_> {
        DecodedUnit { text, steps, confidence }
    }

    #[test]
    fn repeats_merge_unless_a_blank_parts_them() {
        assert_eq!(peaks(&[1, 1, 3, 1, 0, 2, 2, 3], 4).decode(&Codec::from_texts(["ab"])), "aa b");
    }

    #[test]
    fn targets_weigh_every_alignment() {
        // The alignments `a-`, `-a` and `aa` have the probabilities 0.24, 0.24 and 0.16.
        let targets = Probabilities::new([[0.0, 0.4, 0.6]; 2].concat(), 3).targets(&[1], 2);
        assert_eq!(targets.len(), 2);
        assert!(targets.iter().all(|step| (step[1] - 0.625).abs() < 1e-6 && step[0] == 0.0));
    }

    #[test]
    fn a_character_spread_over_two_steps_beats_the_blank() {
        let probabilities = Probabilities::new([[0.0, 0.4, 0.6]; 2].concat(), 3);
        assert_eq!(probabilities.decode(&Codec::from_texts(["a"])), "a");
    }

    #[test]
    fn characters_of_several_codes_can_be_prefixes_of_each_other() {
        assert_eq!(peaks(&[1, 4, 2, 1, 2, 4, 3, 1, 2], 5).decode(&codec_with_prefixes()), "一二一");
    }

    #[test]
    fn a_unit_has_the_steps_at_which_its_code_is_likely() {
        let codec = Codec::from_texts(["ab"]);
        let units = peaks(&[3, 1, 1, 3, 1, 0, 2, 2, 3], 4).decode_units(&codec).units;
        assert_eq!(units, [unit("a", 1..3, 0.96), unit("a", 4..5, 0.96), unit(" ", 5..6, 0.96), unit("b", 6..8, 0.96)]);
    }

    #[test]
    fn a_unit_of_several_codes_spans_them_all_and_is_as_sure_as_the_weakest() {
        let codec = codec_with_prefixes();
        let mut probabilities = peaks(&[1, 4, 2, 1, 2, 4, 3, 4], 5);
        probabilities.values[4 * 5 + 2] = 0.8;
        assert_eq!(probabilities.decode_units(&codec).units, [unit("一", 0..3, 0.96), unit("二", 3..7, 0.8)]);
    }

    #[test]
    fn units_join_to_the_decoded_text_and_do_not_overlap_whatever_the_probabilities() {
        let codec = codec_with_prefixes();
        for seed in 0..200u32 {
            let scrambled =
                |index: u32| (index + 150 * seed).pow(2).wrapping_mul(2_654_435_761) as f32 / u32::MAX as f32;
            let probabilities = Probabilities::new((0..150).map(scrambled).collect(), 5);
            let units = probabilities.decode_units(&codec).units;
            assert_eq!(units.iter().map(|unit| unit.text).collect::<String>(), probabilities.decode(&codec));
            assert!(units.iter().all(|unit| !unit.steps.is_empty() && (0.0..=1.0).contains(&unit.confidence)));
            assert!(units.is_sorted_by(|left, right| left.steps.end <= right.steps.start));
        }
    }

    #[test]
    fn values_must_make_whole_steps() {
        assert!(Probabilities::from_values(vec![0.5; 4], 2).is_some());
        assert!(Probabilities::from_values(vec![0.5; 3], 2).is_none());
        assert!(Probabilities::from_values(Vec::new(), 0).is_none());
    }
}
