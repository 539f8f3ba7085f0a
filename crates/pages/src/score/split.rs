//! Cuts a text into the stretches that correspond to the parts of another.

use ocrtrain_text::is_unspaced;

/// Less text than this at the end of a line is misread, and not a passage of its own.
const MIN_MISSED: usize = 12;

/// Cuts `text` into one stretch for each of `parts`, so that the sum of their edit distances is as small as it can be.
///
/// It halves the parts, finds the best cut between the halves, and goes on with each. So it needs memory only for a few
/// rows of the table of distances.
pub(super) fn split_like(text: &str, parts: &[String]) -> Vec<String> {
    let text: Vec<char> = text.chars().collect();
    let mut stretches = Vec::new();
    split(&text, parts, &mut stretches);
    stretches
}

fn split(text: &[char], parts: &[String], stretches: &mut Vec<String>) {
    if parts.len() <= 1 {
        stretches.extend(parts.first().map(|_| text.iter().collect::<String>()));
        return;
    }
    let (first, second) = parts.split_at(parts.len() / 2);
    let to_prefixes = distances_to_prefixes(first.concat().chars(), text);
    let reversed: Vec<char> = text.iter().rev().copied().collect();
    let to_suffixes = distances_to_prefixes(second.concat().chars().rev(), &reversed);
    let cut = (0..=text.len()).min_by_key(|&cut| to_prefixes[cut] + to_suffixes[text.len() - cut]).unwrap_or(0);
    split(&text[..cut], first, stretches);
    split(&text[cut..], second, stretches);
}

/// Cuts a stretch into what was missed before a line, what the line stands for, and what was missed after it.
///
/// Only whole words, of at least [`MIN_MISSED`] characters together, count as missed.
pub(super) fn around(reading: &str, stretch: &str) -> [String; 3] {
    let text: Vec<char> = stretch.chars().collect();
    let is_boundary = |text: &[char], cut: usize| text[cut - 1] == ' ' || text[cut] == ' ' || is_unspaced(text[cut]);
    // How much of the text to keep, from its start on.
    let kept = |reading: &mut dyn Iterator<Item = char>, text: &[char], is_open_at_start: bool| {
        let distances = distances(reading, text, is_open_at_start);
        let cuts = (1..text.len().saturating_sub(MIN_MISSED - 1)).filter(|&cut| is_boundary(text, cut));
        cuts.chain([text.len()]).rev().min_by_key(|&cut| distances[cut]).unwrap_or(0)
    };
    let end = kept(&mut reading.chars(), &text, true);
    let reversed: Vec<char> = text[..end].iter().rev().copied().collect();
    let start = end - kept(&mut reading.chars().rev(), &reversed, false);
    [&text[..start], &text[start..end], &text[end..]].map(String::from_iter)
}

fn distances_to_prefixes(part: impl Iterator<Item = char>, text: &[char]) -> Vec<u32> {
    distances(part, text, false)
}

/// The edit distance between `part` and each prefix of `text`, from the empty one on. If the text is open at its
/// start, any beginning of it may be left out for nothing.
fn distances(part: impl Iterator<Item = char>, text: &[char], is_open_at_start: bool) -> Vec<u32> {
    let mut row: Vec<u32> = (0..=text.len() as u32).map(|length| if is_open_at_start { 0 } else { length }).collect();
    for character in part {
        let mut diagonal = row[0];
        let mut left = diagonal + 1;
        row[0] = left;
        for (cell, &other) in row[1..].iter_mut().zip(text) {
            left = (diagonal + u32::from(character != other)).min(*cell + 1).min(left + 1);
            diagonal = std::mem::replace(cell, left);
        }
    }
    row
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_missed_line_is_told_from_the_line_beside_it() {
        let stretch = "The harbour was quiet. Nobody had expected them. Winter closed the road.";
        let parts = around("Nobody hed expected them. ", stretch).map(|part| part.trim().to_owned());
        assert_eq!(parts, ["The harbour was quiet.", "Nobody had expected them.", "Winter closed the road."]);
        assert_eq!(around("had expected", "We had expected it"), ["", "We had expected it", ""]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

        #[test]
        fn the_stretches_lose_nothing_and_add_no_edit(
            text in "[abé ]{0,40}",
            parts in prop::collection::vec("[abé ]{0,10}", 1..6),
        ) {
            let stretches = split_like(&text, &parts);
            let edits: usize = stretches.iter().zip(&parts).map(|(a, b)| strsim::levenshtein(a, b)).sum();
            prop_assert_eq!(edits, strsim::levenshtein(&text, &parts.concat()));
            prop_assert_eq!((stretches.len(), stretches.concat()), (parts.len(), text));
        }
    }
}
