//! Which characters a reading gets wrong.

/// A stretch of a transcription, and what was read in its place. One of the two can be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Confusion {
    /// What the transcription has.
    pub truth: String,
    /// What was read.
    pub reading: String,
}

/// The edits of one shortest way from `truth` to `reading`, in order. Neighbouring edits are joined, so that `m` read
/// as `rn` is one confusion.
pub fn confusions(truth: &str, reading: &str) -> Vec<Confusion> {
    align(truth, reading).into_iter().filter(|stretch| stretch.truth != stretch.reading).collect()
}

/// Both texts whole, as their [`confusions`] with the stretches between those, in which truth and reading are equal.
pub fn align(truth: &str, reading: &str) -> Vec<Confusion> {
    let [truth, reading] = [truth, reading].map(|text| text.chars().collect::<Vec<_>>());
    // `left[i][j]` is the distance between `truth[i..]` and `reading[j..]`.
    let mut left = vec![vec![0; reading.len() + 1]; truth.len() + 1];
    for i in (0..=truth.len()).rev() {
        for j in (0..=reading.len()).rev() {
            left[i][j] = match (truth.get(i), reading.get(j)) {
                (Some(a), Some(b)) if a == b => left[i + 1][j + 1],
                (Some(_), Some(_)) => 1 + left[i + 1][j + 1].min(left[i + 1][j]).min(left[i][j + 1]),
                _ => (truth.len() - i + reading.len() - j) as u32,
            };
        }
    }
    let (mut i, mut j, mut found, mut was_right) = (0, 0, Vec::<Confusion>::new(), None);
    while i < truth.len() || j < reading.len() {
        let is_right = truth.get(i) == reading.get(j);
        let is_on_the_way = |&(i2, j2): &(usize, usize)| {
            is_right || left.get(i2).and_then(|row| row.get(j2)) == Some(&(left[i][j] - 1))
        };
        let next = [(i + 1, j + 1), (i + 1, j)].into_iter().find(is_on_the_way).unwrap_or((i, j + 1));
        if was_right.replace(is_right) != Some(is_right) {
            found.push(Confusion::default());
        }
        if let Some(open) = found.last_mut() {
            open.truth.extend(&truth[i..next.0]);
            open.reading.extend(&reading[j..next.1]);
        }
        (i, j) = next;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbouring_edits_are_one_confusion() {
        let pairs = |truth, reading| -> Vec<String> {
            confusions(truth, reading).iter().map(|found| format!("{}>{}", found.truth, found.reading)).collect()
        };
        assert_eq!(pairs("modern times.", "rnodern tirnes"), ["m>rn", "m>rn", ".>"]);
        assert_eq!(pairs("", "x"), [">x"]);
        assert!(pairs("same", "same").is_empty());
    }

    #[test]
    fn an_alignment_holds_both_texts_whole() {
        let stretches: Vec<_> =
            align("a modern.", "a rnodern").into_iter().map(|it| it.truth + ">" + &it.reading).collect();
        assert_eq!(stretches, ["a >a ", "m>rn", "odern>odern", ".>"]);
    }
}
