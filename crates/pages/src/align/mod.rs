//! Finds the lines of a page in a running text, and decides which of them surely match.
//!
//! Both sides are compared as [keys](key), so that spacing, case and accents do not matter. [`search`] proposes
//! stretches of the text for each line, [`place`] chooses among them with the help of the page's other lines, and
//! [`judge`] either spells out a line's transcription or says why it is not sure. [`markup`] and [`substitutions`]
//! then keep out what an editor has added or changed.

mod differences;
mod judge;
mod key;
mod markup;
mod place;
mod search;
mod substitutions;
#[cfg(test)]
mod tests;
mod text;

use ocrtrain_data::state::Mismatch;
use ocrtrain_recognize::Reading;

pub(crate) use differences::Matched;
use key::KeyedLine;
pub use substitutions::Substitution;
pub(crate) use substitutions::Substitutions;
pub(crate) use text::RunningText;

/// A line's reading: each character with its confidence.
type Characters = Vec<(char, f32)>;

/// The lines of one page, set against the running text.
pub(crate) struct AlignedPage {
    name: String,
    readings: Vec<Characters>,
    /// What the text has for each line, or the reason why that is not sure.
    pub lines: Vec<Result<Matched, Mismatch>>,
    /// The lines that have their place but differ too much, as they may through a substitution.
    differing: Vec<Matched>,
}

impl AlignedPage {
    pub fn new<'a>(text: &RunningText, name: &str, readings: impl Iterator<Item = &'a Reading>) -> Self {
        let characters = |reading: &Reading| {
            let parts = reading.characters.iter();
            parts.flat_map(|part| part.text.chars().map(|character| (character, part.confidence))).collect()
        };
        Self::of_characters(text, name, readings.map(characters).collect())
    }

    fn of_characters(text: &RunningText, name: &str, readings: Vec<Characters>) -> Self {
        let (lines, differing) = match_lines(text, name, &readings, &readings);
        Self { name: name.into(), readings, lines, differing }
    }

    /// The lines in which to look for substitutions.
    pub fn evidence(&self) -> impl Iterator<Item = &Matched> + Clone {
        self.lines.iter().flatten().chain(&self.differing)
    }

    /// Tries the lines that were not sure again, with their words spelled as the text is known to spell them.
    pub fn allow_for(&mut self, text: &RunningText, substitutions: &Substitutions) {
        let respelled: Vec<Characters> = self.readings.iter().map(|reading| substitutions.respell(reading)).collect();
        if respelled != self.readings {
            let (again, _) = match_lines(text, &self.name, &respelled, &self.readings);
            for (line, again) in self.lines.iter_mut().zip(again).filter(|(line, again)| line.is_err() && again.is_ok())
            {
                *line = again;
            }
        }
    }
}

/// Looks for the lines as they are `spelled`, and compares what it finds with their `readings`. Also returns those
/// that differ too much.
fn match_lines(
    text: &RunningText,
    page_name: &str,
    spelled: &[Characters],
    readings: &[Characters],
) -> (Vec<Result<Matched, Mismatch>>, Vec<Matched>) {
    let lines: Vec<KeyedLine> = spelled.iter().map(|line| KeyedLine::new(line.iter().copied())).collect();
    let placements = place::place_lines(text, page_name, &lines);
    let mut differing = Vec::new();
    let judge = |((line, reading), placement): ((_, &Characters), &Option<_>)| {
        let placement = placement.as_ref().ok_or(Mismatch::NotFound)?;
        let verdict = judge::transcription(text, line, placement);
        if verdict == Err(Mismatch::Differs) {
            differing.push(Matched::new(reading, judge::spelled_out(text, line, placement)).without_ends());
        }
        let matched = Matched::new(reading, verdict?);
        if markup::is_suspected_in(&matched) { Err(Mismatch::Markup) } else { Ok(matched) }
    };
    (lines.iter().zip(readings).zip(&placements).map(judge).collect(), differing)
}
