//! Cuts a text into the stretches that correspond to the parts of another.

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

/// The edit distance between `part` and each prefix of `text`, from the empty one on.
fn distances_to_prefixes(part: impl Iterator<Item = char>, text: &[char]) -> Vec<u32> {
    let mut row: Vec<u32> = (0..=text.len() as u32).collect();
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
