//! What turns a network's output into text: Tesseract's own rule, or a search with what is known of the language.

use ocrtrain_model::{Dictionary, WordPrefix};
use ocrtrain_nn::{Decoded, Guide, Probabilities};
use ocrtrain_text::{Codec, HYPHENS, is_mark, is_unspaced};
use regex_automata::util::primitives::StateID;

use crate::calibration::Calibration;
use crate::language_model::LanguageModel;
use crate::ngrams::{Context, LINE_END};
use crate::pattern::Pattern;

/// What a word that is not in the dictionary costs, in nats.
const UNKNOWN_WORD: f32 = -2.0;

/// What is known of the language.
pub enum Language {
    /// Which characters follow which.
    Characters(LanguageModel),
    /// Which words there are.
    Words(Dictionary),
}

/// By default it knows nothing, and gives what Tesseract would without its dictionaries.
#[derive(Default)]
pub struct Decoder {
    /// What makes some readings likelier than others.
    pub language: Option<Language>,
    /// What every reading must match.
    pub pattern: Option<Pattern>,
    /// What makes confidences true.
    pub calibration: Calibration,
}

impl Decoder {
    fn is_guided(&self) -> bool {
        self.language.is_some() || self.pattern.is_some()
    }

    /// The text in visual order.
    pub(crate) fn text(&self, output: &Probabilities, codec: &Codec) -> String {
        if self.is_guided() { output.decode_guided(codec, self) } else { output.decode(codec) }
    }

    pub(crate) fn decode<'a>(&self, output: &Probabilities, codec: &'a Codec) -> Decoded<'a> {
        let decoded =
            if self.is_guided() { output.decode_guided_units(codec, self) } else { output.decode_units(codec) };
        Decoded { probability: self.calibration.apply(decoded.probability), ..decoded }
    }
}

/// What a [`Decoder`] remembers of the start of a line.
#[derive(Clone, Copy)]
pub struct State {
    context: Context,
    word: Word,
    in_pattern: StateID,
}

/// The letters since the last character that is not one.
#[derive(Clone, Copy, PartialEq)]
enum Word {
    None,
    /// They begin a word as they stand, or in lower case, or both.
    Known([Option<WordPrefix>; 2]),
    /// They begin no word, and that has been paid for.
    Unknown,
}

impl Word {
    fn advance(self, dictionary: &Dictionary, text: &str) -> (Self, f32) {
        let is_letter =
            text.starts_with(|first: char| (first.is_alphabetic() || is_mark(first)) && !is_unspaced(first));
        let [exact, lower] = match self {
            // The rest of a word may be on the next line, and French shortens words before an apostrophe.
            _ if text.starts_with(HYPHENS) || text.starts_with(['\'', '’']) => return (Self::None, 0.0),
            _ if !is_letter => return (Self::None, self.cost_of_ending()),
            Self::Unknown => return (self, 0.0),
            Self::None => [Some(WordPrefix::EMPTY); 2],
            Self::Known(prefixes) => prefixes,
        };
        let is_first = self == Self::None;
        let extend = |prefix: Option<WordPrefix>, text: &str| dictionary.extend(prefix?, text);
        // After a small letter, a capital is not excused.
        let was_upper_case = is_first || exact != lower;
        let lower = if was_upper_case { extend(lower, &text.to_lowercase()) } else { extend(lower, text) };
        match [extend(exact, text), lower] {
            [None, None] => (Self::Unknown, UNKNOWN_WORD),
            prefixes => (Self::Known(prefixes), 0.0),
        }
    }

    fn cost_of_ending(self) -> f32 {
        match self {
            Self::Known(prefixes) if !prefixes.iter().flatten().any(|prefix| prefix.is_word) => UNKNOWN_WORD,
            _ => 0.0,
        }
    }
}

impl Guide for Decoder {
    type State = State;

    fn start(&self) -> State {
        let in_pattern = self.pattern.as_ref().map_or(StateID::ZERO, |pattern| pattern.start);
        State { context: Context::line_start(), word: Word::None, in_pattern }
    }

    fn advance(&self, mut state: State, text: &str) -> Option<(State, f32)> {
        if let Some(pattern) = &self.pattern {
            state.in_pattern = pattern.advance(state.in_pattern, text)?;
        }
        let mut score = 0.0;
        match &self.language {
            Some(Language::Characters(model)) => {
                for character in text.chars() {
                    score += model.score(state.context, character);
                    state.context = state.context.then(character);
                }
            }
            Some(Language::Words(dictionary)) => (state.word, score) = state.word.advance(dictionary, text),
            None => {}
        }
        Some((state, score))
    }

    fn finish(&self, state: State) -> Option<f32> {
        let score = match &self.language {
            Some(Language::Characters(model)) => model.score(state.context, LINE_END),
            _ => state.word.cost_of_ending(),
        };
        self.pattern.as_ref().is_none_or(|pattern| pattern.matches(state.in_pattern)).then_some(score)
    }

    fn group(&self, state: State) -> Option<u32> {
        self.pattern.as_ref().map(|_| state.in_pattern.as_u32())
    }
}

#[cfg(test)]
mod tests {
    use ocrtrain_model::{Language as Lists, Model};

    use super::*;

    /// An output in which each of these choices has a step, with a blank step after it. The blank has the rest.
    fn output(codec: &Codec, steps: &[&[(&str, f32)]]) -> Probabilities {
        let classes = codec.recoder().outputs();
        let mut values = Vec::new();
        for choices in steps.iter().flat_map(|&choices| [choices, &[]]) {
            let mut step = vec![0.0; classes];
            choices.iter().for_each(|&(text, probability)| step[codec.encode(text).unwrap()[0] as usize] = probability);
            step[codec.blank() as usize] = 1.0 - step.iter().sum::<f32>();
            values.extend(step);
        }
        Probabilities::from_values(values, classes).unwrap()
    }

    const DOUBTFUL_CAT: [&[(&str, f32)]; 3] = [&[("c", 1.0)], &[("o", 0.6), ("a", 0.4)], &[("t", 1.0)]];

    #[test]
    fn a_language_model_or_a_dictionary_settles_a_doubt() {
        let mut model = Model::new(Default::default(), Codec::from_texts(["cato"]), 0).unwrap();
        model.set_language(&Lists { words: vec!["cat".into()], ..Lists::default() });
        let read = |language| {
            Decoder { language, ..Decoder::default() }.text(&output(model.codec(), &DOUBTFUL_CAT), model.codec())
        };
        assert_eq!(read(None), "cot");
        assert_eq!(
            read(Some(Language::Characters(LanguageModel::new(vec!["cat".into(), "to".into()]).weighted(0.5, 0.5)))),
            "cat"
        );
        assert_eq!(read(model.dictionary().unwrap().map(Language::Words)), "cat");
    }

    #[test]
    fn a_pattern_binds_and_a_bad_fit_has_no_confidence() {
        let codec = Codec::from_texts(["cato12-"]);
        let read = |source: &str| {
            let decoder =
                Decoder { pattern: Some(Pattern::new(&[source.into()], &codec).unwrap()), ..Decoder::default() };
            let decoded = decoder.decode(&output(&codec, &DOUBTFUL_CAT), &codec);
            let text: String = decoded.units.iter().map(|unit| unit.text).collect();
            // A pattern allows spaces at the ends, which a transcription drops. Here they tie with the blank.
            (text.trim().to_owned(), (100.0 * decoded.probability).round())
        };
        assert_eq!(read("c.t"), ("cot".into(), 60.0));
        assert_eq!(read("[cat]+"), ("cat".into(), 40.0));
        assert_eq!(read("[a-z]+-1"), ("co-1".into(), 0.0));
        assert_eq!(read("co"), ("co".into(), 0.0));
        assert_eq!(read("c{9}"), (String::new(), 0.0));
    }
}
