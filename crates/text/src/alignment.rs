//! Aligns a reading with its transcription, to show which characters it got wrong.

use std::collections::HashSet;

use icu_segmenter::GraphemeClusterSegmenter;

use crate::units::is_mark;

/// A stretch of a transcription, and what was read in its place. Either of the two can be empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Confusion {
    /// The characters of the transcription.
    pub truth: String,
    /// The characters that were read.
    pub reading: String,
}

/// Returns a shortest list of edits that turns `truth` into `reading`, in order.
///
/// Neighbouring edits are joined, so that `m` read as `rn` is one confusion.
pub fn confusions(truth: &str, reading: &str) -> Vec<Confusion> {
    align(truth, reading).into_iter().filter(|stretch| stretch.truth != stretch.reading).collect()
}

/// Cuts both texts into stretches: their [`confusions`], and between those the stretches that were read correctly.
pub fn align(truth: &str, reading: &str) -> Vec<Confusion> {
    let truth: Vec<char> = truth.chars().collect();
    let reading: Vec<char> = reading.chars().collect();
    let distances = suffix_distances(&truth, &reading);

    let mut stretches = Vec::<Confusion>::new();
    let mut was_match = None;
    let mut i = 0;
    let mut j = 0;
    while i < truth.len() || j < reading.len() {
        let is_match = truth.get(i) == reading.get(j);
        let is_one_edit_nearer = |next_i: usize, next_j: usize| {
            distances.get(next_i).and_then(|row| row.get(next_j)) == Some(&(distances[i][j] - 1))
        };
        // Where edits are equally good, a substitution comes before a deletion, and that before an insertion.
        let (next_i, next_j) = if is_match || is_one_edit_nearer(i + 1, j + 1) {
            (i + 1, j + 1)
        } else if is_one_edit_nearer(i + 1, j) {
            (i + 1, j)
        } else {
            (i, j + 1)
        };

        if was_match != Some(is_match) {
            stretches.push(Confusion::default());
            was_match = Some(is_match);
        }
        if let Some(stretch) = stretches.last_mut() {
            stretch.truth.extend(&truth[i..next_i]);
            stretch.reading.extend(&reading[j..next_j]);
        }
        i = next_i;
        j = next_j;
    }
    stretches
}

/// Aligns as [`align`] does, but widens each confusion to whole clusters in both texts. A mark has no width of its own,
/// and a ligature cannot be drawn in part, so only such a stretch can be highlighted.
pub fn align_clusters(truth: &str, reading: &str) -> Vec<Confusion> {
    let [truth_cuts, reading_cuts] = [truth, reading].map(cluster_boundaries);
    let mut stretches = Vec::<Confusion>::new();
    let mut open = Confusion::default();
    let (mut in_truth, mut in_reading) = (0, 0);
    for Confusion { truth, reading } in align(truth, reading) {
        let steps = if truth == reading {
            truth.chars().map(|same| (same.into(), same.into())).collect()
        } else {
            vec![(truth, reading)]
        };
        for (truth, reading) in steps {
            in_truth += truth.len();
            in_reading += reading.len();
            open.truth += &truth;
            open.reading += &reading;
            if truth_cuts.contains(&in_truth) && reading_cuts.contains(&in_reading) {
                let closed = std::mem::take(&mut open);
                match stretches
                    .last_mut()
                    .filter(|last| (last.truth == last.reading) == (closed.truth == closed.reading))
                {
                    Some(last) => {
                        last.truth += &closed.truth;
                        last.reading += &closed.reading;
                    }
                    None => stretches.push(closed),
                }
            }
        }
    }
    stretches
}

/// The offsets between grapheme clusters, but for the one within the Arabic ligature of lam and alef.
fn cluster_boundaries(text: &str) -> HashSet<usize> {
    let is_within_lam_alef = |&offset: &usize| {
        text[..offset].trim_end_matches(is_mark).ends_with('ل') && text[offset..].starts_with(['ا', 'أ', 'إ', 'آ', 'ٱ'])
    };
    GraphemeClusterSegmenter::new()
        .segment_str(text)
        .filter(|offset| !is_within_lam_alef(offset))
        .chain([0, text.len()])
        .collect()
}

/// Returns a table in which `[i][j]` is the edit distance between `truth[i..]` and `reading[j..]`.
fn suffix_distances(truth: &[char], reading: &[char]) -> Vec<Vec<u32>> {
    let mut distances = vec![vec![0; reading.len() + 1]; truth.len() + 1];
    for i in (0..=truth.len()).rev() {
        for j in (0..=reading.len()).rev() {
            distances[i][j] = match (truth.get(i), reading.get(j)) {
                (Some(a), Some(b)) if a == b => distances[i + 1][j + 1],
                (Some(_), Some(_)) => 1 + distances[i + 1][j + 1].min(distances[i + 1][j]).min(distances[i][j + 1]),
                _ => (truth.len() - i + reading.len() - j) as u32,
            };
        }
    }
    distances
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes each stretch as `truth>reading`.
    fn written(stretches: Vec<Confusion>) -> Vec<String> {
        stretches.iter().map(|stretch| format!("{}>{}", stretch.truth, stretch.reading)).collect()
    }

    #[test]
    fn neighbouring_edits_are_one_confusion() {
        assert_eq!(written(confusions("modern times.", "rnodern tirnes")), ["m>rn", "m>rn", ".>"]);
        assert_eq!(written(confusions("", "x")), [">x"]);
        assert!(confusions("same", "same").is_empty());
    }

    #[test]
    fn a_confusion_of_marks_is_widened_to_its_cluster() {
        assert_eq!(written(align_clusters("bro\u{364}wn", "brown")), ["br>br", "o\u{364}>o", "wn>wn"]);
        assert_eq!(written(align_clusters("किताब", "कीताब")), ["कि>की", "ताब>ताब"]);
        assert_eq!(written(align_clusters("سلام", "سلأم")), ["س>س", "لا>لأ", "م>م"]);
    }

    #[test]
    fn an_alignment_holds_both_texts_whole() {
        assert_eq!(written(align("a modern.", "a rnodern")), ["a >a ", "m>rn", "odern>odern", ".>"]);
    }
}
