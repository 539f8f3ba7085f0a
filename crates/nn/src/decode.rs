//! From a line's output probabilities to its text, without dictionaries.

use ocrtrain_text::Codec;

/// How many readings stay in the running.
const BEAM: usize = 5;
/// How many codes are tried at each step, beside the blank.
const CANDIDATES: usize = 3;
/// A code or a reading that is this much less likely than the best is given up.
const NEGLIGIBLE: f32 = 1e-4;

/// The probability of each code at each step of a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Probabilities {
    values: Vec<f32>,
    classes: usize,
}

/// What some alignments of the steps so far spell.
#[derive(Clone, Default, PartialEq)]
struct Spelling {
    text: String,
    /// The codes of a character that is not complete yet.
    pending: Vec<u32>,
    last: Option<u32>,
}

struct Reading {
    spelling: Spelling,
    /// The probability of the alignments that end in a blank, and of those that end in the last code.
    ends: [f32; 2],
}

impl Reading {
    fn probability(&self) -> f32 {
        self.ends[0] + self.ends[1]
    }
}

impl Probabilities {
    pub(crate) fn new(values: Vec<f32>, classes: usize) -> Self {
        Self { values, classes }
    }

    /// The probabilities of each step, by code.
    pub fn steps(&self) -> impl Iterator<Item = &[f32]> {
        self.values.chunks(self.classes)
    }

    /// The mean probability of the best code, over the steps where that is not the blank. It is 0 if there are none.
    pub fn confidence(&self, blank: u32) -> f32 {
        let best = |step: &[f32]| Some(step.iter().copied().fold(0.0, f32::max)).filter(|&p| p > step[blank as usize]);
        let peaks: Vec<f32> = self.steps().filter_map(best).collect();
        peaks.iter().sum::<f32>() / peaks.len().max(1) as f32
    }

    /// The likeliest text, in visual order, by a beam search that sums over alignments and keeps to valid code sequences.
    pub fn decode(&self, codec: &Codec) -> String {
        let mut beam = vec![Reading { spelling: Spelling::default(), ends: [1.0, 0.0] }];
        for step in self.steps() {
            let (codes, mut next) = (candidates(step, codec.blank()), Vec::new());
            for reading in &beam {
                extend(reading, step, &codes, codec, &mut next);
            }
            next.sort_by(|a, b| b.probability().total_cmp(&a.probability()));
            next.truncate(BEAM);
            let best = next[0].probability().max(f32::MIN_POSITIVE);
            next.iter_mut().for_each(|reading| reading.ends = reading.ends.map(|p| p / best));
            let kept = 1 + next[1..].iter().take_while(|reading| reading.probability() > NEGLIGIBLE).count();
            next.truncate(kept);
            beam = next;
        }
        let complete = beam.iter().position(|reading| reading.spelling.pending.is_empty());
        beam.swap_remove(complete.unwrap_or(0)).spelling.text
    }
}

fn candidates(step: &[f32], blank: u32) -> Vec<u32> {
    let likely = |&code: &u32| code != blank && step[code as usize] > NEGLIGIBLE;
    let mut codes: Vec<u32> = (0..step.len() as u32).filter(likely).collect();
    codes.sort_by(|&a, &b| step[b as usize].total_cmp(&step[a as usize]));
    codes.truncate(CANDIDATES);
    codes
}

/// Adds to `next` every way in which `reading` can go through one more step.
fn extend(reading: &Reading, step: &[f32], codes: &[u32], codec: &Codec, next: &mut Vec<Reading>) {
    let mut add = |spelling: Spelling, ends: [f32; 2]| match next.iter_mut().find(|other| other.spelling == spelling) {
        Some(same) => same.ends = [same.ends[0] + ends[0], same.ends[1] + ends[1]],
        None => next.push(Reading { spelling, ends }),
    };
    let Reading { spelling, ends } = reading;
    let blank = step[codec.blank() as usize].max(f32::EPSILON);
    let held = spelling.last.map_or(0.0, |code| ends[1] * step[code as usize]);
    add(spelling.clone(), [reading.probability() * blank, held]);
    for &code in codes {
        // The same code twice running is one code, unless a blank came between.
        let before = if spelling.last == Some(code) { ends[0] } else { reading.probability() };
        let (ends, last) = ([0.0, before * step[code as usize]], Some(code));
        let pending = [&spelling.pending[..], &[code]].concat();
        if let Some(character) = codec.text_of(&pending) {
            add(Spelling { text: spelling.text.clone() + character, pending: Vec::new(), last }, ends);
        }
        if codec.continues(&pending) {
            add(Spelling { text: spelling.text.clone(), pending, last }, ends);
        }
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_text::wire::{Reader, Writer};
    use ocrtrain_text::{Recoder, Unicharset};

    use super::*;

    fn peaks(codes: &[usize], classes: usize) -> Probabilities {
        let step = |&code: &usize| (0..classes).map(move |class| if class == code { 0.96 } else { 0.01 });
        Probabilities::new(codes.iter().flat_map(step).collect(), classes)
    }

    #[test]
    fn repeats_merge_unless_a_blank_parts_them() {
        assert_eq!(peaks(&[1, 1, 3, 1, 0, 2, 2, 3], 4).decode(&Codec::from_texts(["ab"])), "aa b");
    }

    #[test]
    fn a_character_spread_over_two_steps_beats_the_blank() {
        let probabilities = Probabilities::new([[0.0, 0.4, 0.6]; 2].concat(), 3);
        assert_eq!(probabilities.decode(&Codec::from_texts(["a"])), "a");
    }

    #[test]
    fn characters_of_several_codes_can_be_prefixes_of_each_other() {
        let mut bytes = Vec::new();
        bytes.put(5u32);
        for codes in [&[0][..], &[4], &[4], &[1, 2], &[1, 2, 3]] {
            bytes.put(1i8);
            bytes.put_vector::<i32>(codes);
        }
        let recoder = Recoder::read(&mut Reader::new(&bytes)).unwrap();
        let codec = Codec::new(Unicharset::from_texts(["一二"]), recoder, None).unwrap();
        assert_eq!(peaks(&[1, 4, 2, 1, 2, 4, 3, 1, 2], 5).decode(&codec), "一二一");
    }
}
