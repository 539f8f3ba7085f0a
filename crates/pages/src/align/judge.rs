//! Decides whether a placed line surely matches, and spells out its transcription.
//!
//! A misread letter is no reason for doubt, since such lines are the ones worth training on. The signs of a wrong
//! transcription are a whole word that only one side has, and an end that could lie elsewhere.

use ocrtrain_data::state::Mismatch;
use ocrtrain_text::{HYPHENS, Order, clean_line, is_unspaced};

use super::key::{DASH, KeyedLine};
use super::place::{Neighbour, Placement, edit_rate};
use super::search::Step;
use super::text::{Gap, RunningText};

/// The edits for each key that a line may have if other lines adjoin it at neither end, at one, or at both.
const MAX_EDIT_RATES: [f64; 3] = [0.06, 0.2, 0.3];
/// Lines that are joined to each other confirm their place if they have the keys of this many runs of the index.
const SUPPORT_GRAMS: usize = 4;
/// This many edits in a row are a different word. One fewer are so if the model is sure of what it read.
const DIFFERENT_WORD_EDITS: usize = 4;
/// The model is sure of a character whose confidence is at least this.
const SURE: f32 = 0.95;
/// An end that no other line adjoins must have this many keys read rightly.
const EXACT_END_KEYS: usize = 2;

pub(super) fn transcription(text: &RunningText, line: &KeyedLine, placement: &Placement) -> Result<String, Mismatch> {
    let Placement { found, before, after, has_rival, support } = placement;
    let comparison = Comparison { text, line, steps: &found.steps };
    let joints = [before, after].into_iter().filter(|&&neighbour| neighbour == Neighbour::Adjoining).count();

    let crosses_files = (found.span.start + 1..found.span.end).any(|position| text.gap(position) == Gap::FileEdge);
    let is_whole_file = [found.span.start, found.span.end].iter().all(|&end| text.gap(end) == Gap::FileEdge);
    if *support < SUPPORT_GRAMS * text.gram_length && !(is_whole_file && found.span.len() >= text.gram_length) {
        return Err(if found.cost == 0 { Mismatch::Unconfirmed } else { Mismatch::NotFound });
    }
    if edit_rate(found) > MAX_EDIT_RATES[joints] || comparison.has_different_word() || comparison.has_different_case() {
        return Err(Mismatch::Differs);
    }
    if crosses_files || (*has_rival && joints < 2) {
        return Err(Mismatch::Unconfirmed);
    }

    // Only the line before can show that a word was broken, and only a hyphen that was read can be transcribed.
    let starts_well = text.is_word_boundary(found.span.start) || *before == Neighbour::Adjoining;
    let ends_well = text.is_word_boundary(found.span.end) || found.breaks_word;
    let start_is_sure = starts_well && comparison.is_sure_end(found.steps.iter(), *before);
    let end_is_sure = ends_well && comparison.is_sure_end(found.steps.iter().rev(), *after);
    if !start_is_sure || !end_is_sure {
        return Err(Mismatch::UnsureEnd);
    }

    let mut transcription = comparison.spelled_out();
    if found.breaks_word {
        transcription.push(text.hyphen);
    }
    Ok(clean_line(&transcription, Order::Logical))
}

/// What the text has in a line's place, whether or not that is sure.
pub(super) fn spelled_out(text: &RunningText, line: &KeyedLine, placement: &Placement) -> String {
    Comparison { text, line, steps: &placement.found.steps }.spelled_out()
}

struct Comparison<'a> {
    text: &'a RunningText,
    line: &'a KeyedLine,
    steps: &'a [Step],
}

impl Comparison<'_> {
    fn is_exact(&self, step: &Step) -> bool {
        matches!(*step, Step::Paired { read, text } if self.line.0[read].key == self.text.keys[text])
    }

    fn is_sure_of(&self, step: &Step) -> bool {
        match *step {
            Step::Paired { read, .. } | Step::Added { read } => self.line.0[read].confidence >= SURE,
            Step::Missed { .. } => true,
        }
    }

    fn has_different_word(&self) -> bool {
        let runs = self.steps.chunk_by(|a, b| self.is_exact(a) == self.is_exact(b));
        let mut runs_of_edits = runs.filter(|run| !self.is_exact(&run[0]));
        runs_of_edits.any(|run| {
            let is_sure = run.iter().all(|step| self.is_sure_of(step));
            run.len() + usize::from(is_sure) >= DIFFERENT_WORD_EDITS
        }) || self.misses_word()
            || self.adds_word()
    }

    /// Whether nothing was read for a word of the text.
    fn misses_word(&self) -> bool {
        let of_text: Vec<(usize, bool)> = (self.steps.iter())
            .filter_map(|step| match *step {
                Step::Paired { text, .. } => Some((text, false)),
                Step::Missed { text } => Some((text, true)),
                Step::Added { .. } => None,
            })
            .collect();
        let mut words = of_text.chunk_by(|_, &(next, _)| !self.text.is_word_boundary(next));
        words.any(|word| {
            let has_letter = word.iter().any(|&(position, _)| self.text.keys[position].is_alphanumeric());
            has_letter && word.iter().all(|&(_, is_missed)| is_missed)
        })
    }

    /// Whether a word was read of which the text has nothing, such as the number of a verse.
    fn adds_word(&self) -> bool {
        let mut is_added = vec![false; self.line.0.len()];
        for step in self.steps {
            if let Step::Added { read } = *step {
                is_added[read] = true;
            }
        }
        let characters: Vec<_> = self.line.0.iter().zip(is_added).collect();
        let mut words = characters.chunk_by(|_, (next, _)| !next.follows_space && !is_unspaced(next.key));
        words.any(|word| {
            let is_letter = |(character, _): &(&super::key::ReadCharacter, bool)| character.key.is_alphanumeric();
            word.iter().any(is_letter) && word.iter().all(|&(_, is_added)| is_added)
        })
    }

    /// Whether a heading is printed in capitals that the text does not have, or the reverse.
    fn has_different_case(&self) -> bool {
        let differs = |step: &Step| match *step {
            Step::Paired { read, text } => {
                self.line.0[read].original.is_uppercase() != self.text.written(text).starts_with(char::is_uppercase)
            }
            _ => false,
        };
        self.steps
            .windows(DIFFERENT_WORD_EDITS)
            .any(|steps| steps.iter().all(|step| self.is_exact(step) && differs(step)))
    }

    /// `steps` run inwards from one end of the line.
    fn is_sure_end<'s>(&self, steps: impl Iterator<Item = &'s Step>, neighbour: Neighbour) -> bool {
        let outermost: Vec<&Step> = steps.take(EXACT_END_KEYS).collect();
        match (neighbour, outermost[0]) {
            // What was not read at an end may well have been cut off.
            (_, Step::Missed { .. }) => false,
            (Neighbour::Adjoining, step @ Step::Added { .. }) => !self.is_sure_of(step),
            (Neighbour::Adjoining, _) => true,
            (Neighbour::Absent, _) => outermost.iter().all(|step| self.is_exact(step)),
            (Neighbour::Disputing, _) => false,
        }
    }

    /// The text of the match, as it would be written on one line.
    fn spelled_out(&self) -> String {
        let mut spelled = String::new();
        let mut was_read = true;
        for step in self.steps {
            let (position, space_was_read) = match *step {
                Step::Paired { read, text } => (text, Some(self.line.0[read].follows_space)),
                Step::Missed { text } => (text, None),
                Step::Added { .. } => continue,
            };
            if !spelled.is_empty() && self.text.gap(position) != Gap::None {
                if self.follows_broken_word(position) && space_was_read == Some(false) {
                    // The text breaks a word that this line has whole. The hyphen stays only if it is printed.
                    if !was_read {
                        spelled.pop();
                    }
                } else if self.text.gap(position) == Gap::Space || self.line_break_is_space(position, space_was_read) {
                    spelled.push(' ');
                }
            }
            spelled += self.text.written(position);
            was_read = space_was_read.is_some();
        }
        spelled
    }

    /// Whether a letter and a hyphen stand directly before this key, which is a letter too.
    fn follows_broken_word(&self, position: usize) -> bool {
        let text = self.text;
        matches!(text.keys[..=position], [.., letter, DASH, next] if letter.is_alphabetic() && next.is_alphabetic())
            && text.gap(position - 1) == Gap::None
            && text.written(position - 1).starts_with(HYPHENS)
    }

    /// Between two letters the reading decides. Models are unreliable beside punctuation, so there the text's habit does.
    fn line_break_is_space(&self, position: usize, space_was_read: Option<bool>) -> bool {
        let is_spaced_letter = |&key: &char| key.is_alphanumeric() && !is_unspaced(key);
        if self.text.keys[position - 1..=position].iter().all(is_spaced_letter) {
            space_was_read.unwrap_or(true)
        } else {
            self.text.is_usually_spaced(position)
        }
    }
}
