//! A regular expression that a whole reading must match.

use std::collections::{BTreeSet, HashSet};

use ocrtrain_files::Problem;
use ocrtrain_text::{Codec, has_right_to_left, reorder};
use regex_automata::dfa::dense::{self, DFA};
use regex_automata::dfa::{Automaton, StartKind};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::primitives::StateID;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition};

/// The most memory that a pattern's automaton may take.
const MAX_BYTES: usize = 16 << 20;

/// An automaton that takes a line's characters from left to right.
pub struct Pattern {
    automaton: DFA<Vec<u32>>,
    pub(crate) start: StateID,
}

impl Pattern {
    /// Makes one that matches whatever any of `sources` does, as far as this alphabet can spell it.
    pub fn new(sources: &[String], codec: &Codec) -> Result<Self, Problem> {
        let entries: Vec<&str> = codec.recoder().sequences().iter().filter_map(|codes| codec.text_of(codes)).collect();
        let characters: BTreeSet<char> = entries.iter().flat_map(|entry| entry.chars()).collect();
        let alphabet =
            ClassUnicode::new(characters.into_iter().map(|character| ClassUnicodeRange::new(character, character)));
        let mut choices = Vec::new();
        for source in sources {
            let hir = regex_syntax::parse(source).map_err(|cause| {
                let cause = cause.to_string();
                Problem::new(format!(
                    "'{source}' is not a regular expression ({})",
                    cause.lines().last().unwrap_or_default()
                ))
            })?;
            choices.push(in_visual_order(spellable(hir, &alphabet)?));
        }
        // Spaces at either end are dropped from every reading.
        let spaces =
            Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub: Box::new(Hir::literal(*b" ")) });
        let whole = Hir::concat(vec![spaces.clone(), Hir::alternation(choices), spaces]);

        let too_large = || Problem::new("it is too intricate; lower its counts");
        let graph = thompson::Config::new().nfa_size_limit(Some(MAX_BYTES)).which_captures(WhichCaptures::None);
        let graph = thompson::Compiler::new().configure(graph).build_from_hir(&whole).map_err(|_| too_large())?;
        let config = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored);
        let config = config.dfa_size_limit(Some(MAX_BYTES)).determinize_size_limit(Some(MAX_BYTES));
        let automaton = dense::Builder::new().configure(config).build_from_nfa(&graph).map_err(|_| too_large())?;
        let start = automaton.start_state(&start::Config::new().anchored(Anchored::Yes)).map_err(|_| too_large())?;
        let pattern = Self { automaton, start };
        if !pattern.can_be_spelled(&entries) {
            return Err(Problem::new(
                "the model's alphabet can spell nothing that matches it; choose another pattern or model",
            ));
        }
        Ok(pattern)
    }

    /// It is `None` if nothing that begins like this matches.
    pub(crate) fn advance(&self, state: StateID, text: &str) -> Option<StateID> {
        let next = text.bytes().fold(state, |state, byte| self.automaton.next_state(state, byte));
        // The automaton tells of a match one byte late, so it is a step further that shows whether a state is dead.
        let goes_on = || (0..=u8::MAX).any(|byte| !self.automaton.is_dead_state(self.automaton.next_state(next, byte)));
        (!self.automaton.is_dead_state(next) && (!self.automaton.is_match_state(next) || goes_on())).then_some(next)
    }

    pub(crate) fn matches(&self, state: StateID) -> bool {
        self.automaton.is_match_state(self.automaton.next_eoi_state(state))
    }

    fn can_be_spelled(&self, entries: &[&str]) -> bool {
        let mut seen = HashSet::from([self.start]);
        let mut waiting = vec![self.start];
        while let Some(state) = waiting.pop() {
            if self.matches(state) {
                return true;
            }
            waiting.extend(
                entries.iter().filter_map(|entry| self.advance(state, entry)).filter(|&next| seen.insert(next)),
            );
        }
        false
    }
}

/// Narrows each class to the alphabet, which keeps the automaton small, and drops the anchors at the ends.
fn spellable(hir: Hir, alphabet: &ClassUnicode) -> Result<Hir, Problem> {
    let each = |parts: Vec<Hir>| parts.into_iter().map(|part| spellable(part, alphabet)).collect::<Result<Vec<_>, _>>();
    Ok(match hir.into_kind() {
        HirKind::Empty | HirKind::Look(Look::Start | Look::End | Look::StartLF | Look::EndLF) => Hir::empty(),
        HirKind::Look(_) => {
            return Err(Problem::new("it has a word boundary, which a reading cannot be held to; remove it"));
        }
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(Class::Unicode(mut class)) => {
            class.intersect(alphabet);
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(class) => Hir::class(class),
        HirKind::Repetition(repetition) => {
            Hir::repetition(repetition.with(spellable((*repetition.sub).clone(), alphabet)?))
        }
        HirKind::Capture(capture) => spellable(*capture.sub, alphabet)?,
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(choices) => Hir::alternation(each(choices)?),
    })
}

/// Some of the characters that a pattern can match: the first of each range of each class.
fn sample(hir: &Hir) -> String {
    match hir.kind() {
        HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into(),
        HirKind::Class(Class::Unicode(class)) => class.iter().map(ClassUnicodeRange::start).collect(),
        kind => kind.subs().iter().map(sample).collect(),
    }
}

/// Turns round a pattern with right-to-left letters. Its numbers and other words keep their own order, as on the page.
fn in_visual_order(hir: Hir) -> Hir {
    if !has_right_to_left(&sample(&hir).replace(|character: char| !character.is_alphabetic(), "")) {
        return hir;
    }
    match hir.into_kind() {
        HirKind::Literal(literal) => Hir::literal(reorder(&String::from_utf8_lossy(&literal.0)).into_bytes()),
        HirKind::Repetition(repetition) => Hir::repetition(repetition.with(in_visual_order((*repetition.sub).clone()))),
        HirKind::Alternation(choices) => Hir::alternation(choices.into_iter().map(in_visual_order).collect()),
        HirKind::Concat(parts) => {
            let runs_rightwards = |part: &Hir| {
                !sample(part).contains(|character: char| {
                    character == ' ' || (character.is_alphabetic() && has_right_to_left(&character.to_string()))
                })
            };
            let runs = parts.chunk_by(|a, b| runs_rightwards(a) && runs_rightwards(b)).rev();
            Hir::concat(runs.flatten().cloned().map(in_visual_order).collect())
        }
        HirKind::Class(class) => Hir::class(class),
        _ => Hir::empty(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(source: &str, visual: &str) -> bool {
        let pattern = Pattern::new(&[source.into()], &Codec::from_texts([visual, "AB-0123456789 "])).unwrap();
        pattern.advance(pattern.start, visual).is_some_and(|state| pattern.matches(state))
    }

    #[test]
    fn the_whole_line_must_match_but_for_spaces_at_its_ends() {
        assert!(matches(r"^[AB]{2}-\d+$", " AB-12 "));
        assert!(matches("A|AB", "AB"));
        assert!(!matches(r"\d{2}", "123"));
        assert!(!matches(r"\d{2}", "1"));
    }

    #[test]
    fn a_right_to_left_pattern_is_written_in_the_order_of_reading() {
        assert!(matches("\u{5D0}[\u{5D1}\u{5D2}] \\d-\\d\\d", "1-23 \u{5D1}\u{5D0}"));
    }

    #[test]
    fn a_pattern_that_cannot_be_spelled_or_is_huge_is_refused() {
        let refusal =
            |source: &str| Pattern::new(&[source.into()], &Codec::from_texts(["ab"])).err().unwrap().to_string();
        assert!(refusal(r"a\d").contains("can spell nothing"));
        assert!(refusal("[ab]*a[ab]{40}").contains("too intricate"));
        assert!(refusal("a(").contains("unclosed group"));
    }
}
