//! From the text that the network emits to the form that transcriptions have.
//!
//! The network emits units of its alphabet from left to right. Cleaning drops some of their code points and composes
//! others, and reordering moves them. [`transcription`] gives the resulting text, and [`trace`] also says which units
//! each part of that text came from.

use ocrtrain_text::{Order, clean_line, has_right_to_left, is_right_to_left, reorder};
use unicode_bidi::{Level, ParagraphBidiInfo};

/// A part of a text, with the units of the network's output that it came from.
#[derive(Clone, Debug, Default)]
pub(crate) struct Traced {
    pub text: String,
    /// Indices of units. There are several where cleaning has composed code points of different units.
    pub units: Vec<usize>,
}

impl Traced {
    fn append(&mut self, other: Self) {
        self.text.push_str(&other.text);
        self.units.extend(other.units);
    }
}

/// Cleans the network's output, and puts it in this order.
pub(crate) fn transcription(decoded: &str, order: Order) -> String {
    let visual = clean_line(decoded, Order::Visual);
    match order {
        Order::Visual => visual,
        Order::Logical => clean_line(&reorder(&visual), Order::Logical),
    }
}

/// Divides the [`transcription`] of these units, in logical order, into the parts that different units gave.
pub(crate) fn trace<'a>(units: impl Iterator<Item = &'a str>) -> Vec<Traced> {
    let mut decoded = Vec::new();
    for (index, text) in units.enumerate() {
        push_code_points(&mut decoded, text, &[index]);
    }
    let visual = clean_traced(decoded, Order::Visual);
    let logical = clean_traced(reorder_traced(visual), Order::Logical);

    // The code points of one unit are joined again.
    let mut parts: Vec<Traced> = Vec::new();
    for point in logical {
        match parts.last_mut() {
            Some(part) if point.units.iter().any(|unit| part.units.contains(unit)) => part.append(point),
            _ => parts.push(point),
        }
    }
    parts
}

fn push_code_points(points: &mut Vec<Traced>, text: &str, units: &[usize]) {
    for character in text.chars() {
        points.push(Traced { text: character.into(), units: units.to_vec() });
    }
}

fn joined(points: &[Traced]) -> String {
    points.iter().map(|point| point.text.as_str()).collect()
}

/// [`clean_line`] for a text that is given code point by code point.
///
/// It cleans the whole line, and then matches the old code points against the result. So the result is always that of
/// `clean_line`, whatever its rules are.
fn clean_traced(points: Vec<Traced>, order: Order) -> Vec<Traced> {
    let line = clean_line(&joined(&points), order);
    let mut unmatched = line.as_str();
    let mut cleaned = Vec::with_capacity(points.len());
    // The code points that have no match yet, because they are composed with later ones.
    let mut group = Traced::default();
    for point in points {
        group.append(point);
        if let Some(length) = matching_length(&group.text, unmatched) {
            let (matched, rest) = unmatched.split_at(length);
            push_code_points(&mut cleaned, matched, &group.units);
            unmatched = rest;
            group = Traced::default();
        }
    }
    push_code_points(&mut cleaned, unmatched, &group.units);
    cleaned
}

/// How many bytes at the start of `cleaned` came from `original`. It is 0 if cleaning has dropped `original`, and
/// `None` if that cannot be told without the code points that follow.
fn matching_length(original: &str, cleaned: &str) -> Option<usize> {
    if cleaned.starts_with(original) {
        return Some(original.len());
    }
    if original.trim().is_empty() && cleaned.starts_with(' ') {
        return Some(1);
    }
    let composed = clean_line(original, Order::Logical);
    if cleaned.starts_with(&composed) { Some(composed.len()) } else { None }
}

/// [`reorder`] for a text that is given code point by code point.
fn reorder_traced(points: Vec<Traced>) -> Vec<Traced> {
    let line = joined(&points);
    if !has_right_to_left(&line) {
        return points;
    }
    let direction = if is_right_to_left(&line) { Level::rtl() } else { Level::ltr() };
    let (levels, runs) = ParagraphBidiInfo::new(&line, Some(direction)).visual_runs(0..line.len());

    // Levels and runs are counted in bytes.
    let index_at = |byte: usize| line[..byte].chars().count();
    let mut reordered = Vec::with_capacity(points.len());
    for run in runs {
        let members = points[index_at(run.start)..index_at(run.end)].iter().cloned();
        if levels[run.start].is_rtl() {
            reordered.extend(members.rev());
        } else {
            reordered.extend(members);
        }
    }
    reordered
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each part as its text, followed by the distinct units that it came from.
    fn parts(units: &[&str]) -> Vec<String> {
        let mut parts = Vec::new();
        for mut part in trace(units.iter().copied()) {
            part.units.sort();
            part.units.dedup();
            parts.push(format!("{}{:?}", part.text, part.units));
        }
        parts
    }

    #[test]
    fn spaces_and_direction_marks_are_cleaned_away() {
        assert_eq!(parts(&[" ", "a", "\u{200E}", "\u{A0}", " ", "b", " "]), ["a[1]", " [3]", "b[5]"]);
    }

    #[test]
    fn a_composed_letter_comes_from_all_of_its_units() {
        assert_eq!(parts(&["e", "\u{301}", "x", "\u{301}"]), ["\u{E9}[0, 1]", "x[2]", "\u{301}[3]"]);
        // In visual order the hamza stands before its alef, so the two are composed only after reordering.
        assert_eq!(parts(&["\u{628}", "\u{654}", "\u{627}"]), ["\u{623}[1, 2]", "\u{628}[0]"]);
    }

    #[test]
    fn a_unit_of_several_code_points_stays_whole() {
        assert_eq!(parts(&["ffi", "क्षि"]), ["ffi[0]", "क्षि[1]"]);
        // The ligature of lam and alef is stored from left to right, like all else.
        assert_eq!(parts(&["\u{627}\u{644}", "\u{628}"]), ["\u{628}[1]", "\u{644}\u{627}[0]"]);
    }

    #[test]
    fn the_parts_of_every_short_line_join_to_its_transcription() {
        let alphabet = ["a", "1", " ", "(", "\u{301}", "\u{323}", "\u{200F}", "\u{627}", "\u{654}", "\u{5D0}\u{5B8}"];
        for number in 0..10_000 {
            let units = [1, 10, 100, 1000].map(|place| alphabet[number / place % 10]);
            let parts = trace(units.into_iter());
            assert_eq!(joined(&parts), transcription(&units.concat(), Order::Logical), "{units:?}");
            assert!(parts.iter().all(|part| !part.text.is_empty() && !part.units.is_empty()), "{units:?}");
        }
    }
}
