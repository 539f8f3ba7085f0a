//! Finds the lines of a page in a running text, and decides which of them surely match.
//!
//! Both sides are compared as [keys](key), so that spacing, case and accents do not matter. [`search`] proposes
//! stretches of the text for each line, [`place`] chooses among them with the help of the page's other lines, and
//! [`judge`] either spells out a line's transcription or says why it is not sure.

mod judge;
mod key;
mod mismatch;
mod place;
mod search;
#[cfg(test)]
mod tests;
mod text;

pub use mismatch::Mismatch;
pub(crate) use text::RunningText;

use key::KeyedLine;

/// Returns the transcription of each line of a page, or the reason why it has none.
pub(crate) fn align_page(text: &RunningText, page_name: &str, lines: &[KeyedLine]) -> Vec<Result<String, Mismatch>> {
    let placements = place::place_lines(text, page_name, lines);
    let judge = |(line, placement): (_, &Option<_>)| match placement {
        Some(placement) => judge::transcription(text, line, placement),
        None => Err(Mismatch::NotFound),
    };
    lines.iter().zip(&placements).map(judge).collect()
}
