//! The probability of each character after the five before it, with interpolated Kneser-Ney smoothing.

use foldhash::HashMap;

const ORDER: u32 = 6;
/// This much is taken from every count, and shared out as the next shorter context would.
const DISCOUNT: f32 = 0.85;
/// A character takes this many bits of a [`Context`].
const BITS: u32 = 21;
/// It stands before and after each line.
pub(crate) const LINE_END: char = '\n';

/// The last few characters, with the latest in the lowest bits. None of them is zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Context(u128);

impl Context {
    pub fn line_start() -> Self {
        (1..ORDER).fold(Self(0), |context, _| context.then(LINE_END))
    }

    pub fn then(self, character: char) -> Self {
        Self(self.0 << BITS | (u128::from(character) + 1)).last(ORDER)
    }

    fn last(self, characters: u32) -> Self {
        Self(self.0 & ((1 << (BITS * characters)) - 1))
    }
}

#[derive(Clone, Copy, Default)]
struct Counts {
    /// How often a sequence of the full order occurs, or after how many different characters a shorter one does.
    own: u32,
    /// The sum of that count over the sequences that are one character longer, and their number.
    continuations: u32,
    kinds: u32,
}

pub(crate) struct Ngrams(HashMap<Context, Counts>);

impl Ngrams {
    pub fn new(lines: &[String]) -> Self {
        let mut counts = HashMap::<Context, Counts>::default();
        for line in lines {
            let mut context = Context::line_start();
            for character in line.chars().chain([LINE_END]) {
                for length in (0..ORDER).rev() {
                    let own = &mut counts.entry(context.last(length).then(character)).or_default().own;
                    *own += 1;
                    let is_new = *own == 1;
                    let before = counts.entry(context.last(length)).or_default();
                    before.continuations += 1;
                    before.kinds += u32::from(is_new);
                    if !is_new {
                        break;
                    }
                }
                context = context.then(character);
            }
        }
        Self(counts)
    }

    pub fn probability(&self, context: Context, character: char) -> f32 {
        let counts = |sequence| self.0.get(&sequence).copied().unwrap_or_default();
        // All characters that the text lacks count as one more.
        let mut probability = 1.0 / (counts(Context(0)).kinds + 1) as f32;
        for length in 0..ORDER {
            let Counts { continuations, kinds, .. } = counts(context.last(length));
            if continuations == 0 {
                break;
            }
            let own = counts(context.last(length).then(character)).own as f32;
            probability = ((own - DISCOUNT).max(0.0) + DISCOUNT * kinds as f32 * probability) / continuations as f32;
        }
        probability
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_probabilities_after_any_text_sum_to_one_and_favour_what_was_seen() {
        let ngrams = Ngrams::new(&["abracadabra".into(), "cadabra bar".into()]);
        let after = |text: &str| text.chars().fold(Context::line_start(), Context::then);
        for text in ["", "a", "abracad", "zzz", "bra b"] {
            let sum: f32 = "abrcd \nz".chars().map(|character| ngrams.probability(after(text), character)).sum();
            assert!((sum - 1.0).abs() < 1e-5, "{text}: {sum}");
        }
        assert!(ngrams.probability(after("cadab"), 'r') > 0.7);
    }
}
