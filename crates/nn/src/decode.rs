//! From a line's output probabilities to the text that Tesseract would print without dictionaries.
//!
//! Tesseract neither takes the best code of each step nor sums over alignments. It looks for the best single path
//! through the two likeliest codes of each step and the blank, but lets the step on either side of a code's peak count
//! the blank's probability as well. Doubtful characters come out differently under any other rule, so this is a Viterbi
//! search with the same scores.

use ocrtrain_text::Codec;

/// Paths in the middle of a character can wait on blanks for ever, so only this many of them are kept.
const MAX_UNFINISHED: usize = 16;
/// The lowest score of one step.
const LOG_FLOOR: f32 = -20.0;
/// Tesseract measures confidence in steps of this size.
const CONFIDENCE_LEVELS: f32 = 127.0;

/// The probability of each code at each step of a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Probabilities {
    values: Vec<f32>,
    classes: usize,
}

/// Where a step lies in the run of one code. A run is an optional rise, one or more peak steps and an optional fall.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Blank,
    Rise(u32),
    Peak(u32),
    Fall(u32),
}

/// The best path to one state, which is its place and its pending codes.
#[derive(Clone)]
struct Path {
    place: Place,
    /// The codes of a character that is not complete yet.
    pending: Vec<u32>,
    score: f32,
    /// Its last character, as an index into [`Search::characters`].
    end: Option<usize>,
}

struct Search<'a> {
    codec: &'a Codec,
    paths: Vec<Path>,
    /// Every character that some path has emitted, with the one before it.
    characters: Vec<(Option<usize>, &'a str)>,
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
        let levels: Vec<f32> = self.steps().filter_map(best).map(|p| (p * CONFIDENCE_LEVELS).floor()).collect();
        levels.iter().sum::<f32>() / levels.len().max(1) as f32 / CONFIDENCE_LEVELS
    }

    /// The logarithm of the probability of some codes, summed over their alignments, with a floor under every step.
    pub fn log_likelihood(&self, labels: &[u32], blank: u32) -> f64 {
        let states = with_blanks(labels, blank);
        let mut alpha = vec![f64::MIN; states.len()];
        alpha[0] = 0.0;
        let add = |a: f64, b: f64| a.max(b) + (-(a - b).abs()).exp().ln_1p();
        for step in self.steps() {
            for state in (0..states.len()).rev() {
                let reach = if state >= 2 && states[state] != states[state - 2] { 2 } else { state.min(1) };
                let arriving = alpha[state - reach..state].iter().fold(alpha[state], |sum, &other| add(sum, other));
                alpha[state] = arriving + f64::from(step[states[state] as usize].ln().max(LOG_FLOOR));
            }
        }
        let impossible = f64::from(LOG_FLOOR) * states.len() as f64;
        alpha.into_iter().rev().take(2).reduce(add).unwrap_or(impossible).max(impossible)
    }

    /// What CTC trains each step towards for these codes: the share of their alignments that has each code there.
    pub fn targets(&self, labels: &[u32], blank: u32) -> Vec<Vec<f64>> {
        let floor = f64::from(LOG_FLOOR.exp());
        let emission = |step: &[f32], code: u32| f64::from(step[code as usize]).max(floor);
        // For each step, the scaled probability of arriving in each state, before that step's emission.
        let arrivals = |states: &[u32], steps: &mut dyn Iterator<Item = &[f32]>| {
            let mut arriving: Vec<f64> = (0..states.len()).map(|state| f64::from(state < 2)).collect();
            let advance = |step: &[f32]| {
                let here: Vec<f64> =
                    arriving.iter().zip(states).map(|(arriving, &code)| arriving * emission(step, code)).collect();
                let reach =
                    |state: usize| if state >= 2 && states[state] != states[state - 2] { 2 } else { state.min(1) };
                let total: f64 = here.iter().sum();
                let next = (0..states.len())
                    .map(|state| here[state - reach(state)..=state].iter().sum::<f64>() / total)
                    .collect();
                std::mem::replace(&mut arriving, next)
            };
            steps.map(advance).collect::<Vec<_>>()
        };
        let states = with_blanks(labels, blank);
        let backward =
            arrivals(&states.iter().rev().copied().collect::<Vec<_>>(), &mut self.values.rchunks(self.classes));
        let target = |((step, before), after): ((&[f32], Vec<f64>), &Vec<f64>)| {
            let mut shares = vec![0.0; self.classes];
            for ((&code, before), after) in states.iter().zip(before).zip(after.iter().rev()) {
                shares[code as usize] += before * emission(step, code) * after;
            }
            let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            shares.into_iter().map(|share| share / total).collect()
        };
        self.steps().zip(arrivals(&states, &mut self.steps())).zip(backward.iter().rev()).map(target).collect()
    }

    /// The text, in visual order.
    pub fn decode(&self, codec: &Codec) -> String {
        let start = Path { place: Place::Blank, pending: Vec::new(), score: 0.0, end: None };
        let mut search = Search { codec, paths: vec![start], characters: Vec::new() };
        self.steps().for_each(|step| search.advance(step));
        let best = search.paths.iter().find(|path| path.pending.is_empty() && !matches!(path.place, Place::Rise(_)));
        let chain = std::iter::successors(best.and_then(|path| path.end), |&index| search.characters[index].0);
        let backwards: Vec<&str> = chain.map(|index| search.characters[index].1).collect();
        backwards.into_iter().rev().collect()
    }
}

impl Search<'_> {
    /// Takes every path through one more step, and leaves them sorted with the best first.
    fn advance(&mut self, step: &[f32]) {
        let p = |code: u32| step[code as usize];
        let (likely, blank) = (two_likeliest(step), self.codec.blank());
        for path in std::mem::take(&mut self.paths) {
            let current = match path.place {
                Place::Blank => None,
                Place::Rise(code) | Place::Peak(code) | Place::Fall(code) => Some(code),
            };
            // The probability of the current code, if its run is at a peak and can go on.
            let mut lingering = 0.0;
            match path.place {
                Place::Rise(code) | Place::Peak(code) if likely.contains(&code) => {
                    self.offer(&path, Place::Peak(code), p(code));
                    if path.place == Place::Peak(code) {
                        self.offer(&path, Place::Fall(code), p(code) + p(blank));
                        lingering = p(code);
                    }
                }
                _ => {}
            }
            if matches!(path.place, Place::Rise(_)) {
                continue;
            }
            self.offer(&path, Place::Blank, p(blank));
            for code in likely.into_iter().filter(|&code| code != blank && Some(code) != current) {
                for spelled in self.spell(&path, code).into_iter().flatten() {
                    self.offer(&spelled, Place::Peak(code), p(code));
                    self.offer(&spelled, Place::Rise(code), p(code) + p(blank) + lingering);
                }
            }
        }
        self.paths.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut unfinished = 0;
        self.paths.retain(|path| {
            unfinished += usize::from(!path.pending.is_empty());
            path.pending.is_empty() || unfinished <= MAX_UNFINISHED
        });
    }

    /// What `path` can spell with one more code: a whole character, the start of a longer one, both or neither.
    fn spell(&mut self, path: &Path, code: u32) -> [Option<Path>; 2] {
        let pending = [&path.pending[..], &[code]].concat();
        let whole = self.codec.text_of(&pending).map(|text| {
            self.characters.push((path.end, text));
            Path { pending: Vec::new(), end: Some(self.characters.len() - 1), ..*path }
        });
        [whole, self.codec.continues(&pending).then_some(Path { pending, ..*path })]
    }

    /// Extends `path` to `place`, unless a better path has reached the same state.
    fn offer(&mut self, path: &Path, place: Place, probability: f32) {
        let next = Path { place, score: path.score + probability.ln().max(LOG_FLOOR), ..path.clone() };
        match self.paths.iter_mut().find(|other| other.place == place && other.pending == path.pending) {
            Some(rival) if rival.score < next.score => *rival = next,
            Some(_) => {}
            None => self.paths.push(next),
        }
    }
}

/// The states of CTC.
fn with_blanks(labels: &[u32], blank: u32) -> Vec<u32> {
    labels.iter().flat_map(|&code| [blank, code]).chain([blank]).collect()
}

fn two_likeliest(step: &[f32]) -> [u32; 2] {
    let mut best = [(0, f32::MIN); 2];
    for (code, &probability) in (0..).zip(step) {
        if probability > best[0].1 {
            best = [(code, probability), best[0]];
        } else if probability > best[1].1 {
            best[1] = (code, probability);
        }
    }
    best.map(|(code, _)| code)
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
    fn targets_weigh_every_alignment() {
        // `a-`, `-a` and `aa` have 0.24, 0.24 and 0.16.
        let targets = Probabilities::new([[0.0, 0.4, 0.6]; 2].concat(), 3).targets(&[1], 2);
        assert!(targets.len() == 2 && targets.iter().all(|step| (step[1] - 0.625).abs() < 1e-6 && step[0] == 0.0));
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
