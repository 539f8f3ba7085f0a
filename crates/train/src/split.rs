//! Chooses the lines to hold out for evaluation.

use std::cmp::Reverse;
use std::path::Path;

use ocrtrain_data::Line;
use twox_hash::XxHash3_64;

use crate::groups::{Groups, Member};

/// A share such as `1 - 0.9` is slightly less than the tenth that it stands for. This makes up the difference.
const ROUNDING_SLACK: f64 = 1e-6;

/// Splits off about a tenth of the lines, and returns `(training, held out)`. Of fewer than ten lines, none is held
/// out.
///
/// Copies of an image stay on one side. So do the lines of a page, which share its type, paper and words, unless there
/// is only one page. The choice depends only on the images, so it is the same for every seed.
pub fn hold_out(lines: Vec<Line>) -> (Vec<Line>, Vec<Line>) {
    hold_out_share(lines, 0.1)
}

/// The same as [`hold_out`] for any share of the lines. It meets the share closely, so adding lines can move old ones
/// to the other side.
pub fn hold_out_share(lines: Vec<Line>, share: f64) -> (Vec<Line>, Vec<Line>) {
    let wanted = (lines.len() as f64 * share + ROUNDING_SLACK) as usize;
    let groups = Groups::new(&lines);
    let mut chosen = Vec::new();
    let mut too_large = Vec::new();
    for group in groups.iter() {
        if chosen.len() + group.len() <= wanted {
            chosen.extend(group);
        } else {
            too_large.push(group);
        }
    }
    // Every page may be larger than the share. Then the smallest is held out, as long as another is left to train on.
    if 2 * chosen.len() < wanted
        && too_large.len() > 1
        && let Some(&smallest) = too_large.iter().min_by_key(|group| group.len())
    {
        chosen.extend(smallest);
    }
    divide(lines, &chosen)
}

/// Splits off about this share of the lines in such a way that adding or removing lines moves no other line. Returns
/// `(training, held out)`.
///
/// Lines stay together as in [`hold_out`]. A hash of each page, or of each image that is on no page, decides its side.
/// So the share is met only on average.
///
/// The smallest sets need further rules, and there lines may still move. If the share comes to less than one line, none
/// is held out. Otherwise at least one page or image is held out, but never more than half of the lines that should be
/// trained on.
pub fn hold_out_by_lot(lines: Vec<Line>, share: f64) -> (Vec<Line>, Vec<Line>) {
    let wanted = lines.len() as f64 * share + ROUNDING_SLACK;
    let most = (lines.len() as f64 + wanted) / 2.0;
    let groups = Groups::new(&lines);
    let hash_of = |group: &[Member]| {
        let image_hash = group[0].group.image_hash;
        if !groups.are_pages {
            return image_hash;
        }
        group.iter().filter_map(|member| page_hash(&lines[member.line])).min().unwrap_or(image_hash)
    };
    let mut by_hash: Vec<(u64, &[Member])> = groups.iter().map(|group| (hash_of(group), group)).collect();
    by_hash.sort_by_key(|&(hash, _)| hash);

    let mut chosen = Vec::new();
    for (hash, group) in by_hash {
        let is_within_share = (hash as f64) < share * u64::MAX as f64;
        let fits = (chosen.len() + group.len()) as f64 <= most;
        if wanted >= 1.0 && (is_within_share || chosen.is_empty()) && fits {
            chosen.extend(group);
        }
    }
    divide(lines, &chosen)
}

/// Deals the lines into `folds` parts of about the same size, and returns `(training, held out)`, where the part with
/// the index `fold` is held out. It returns `None` if there are fewer different images than folds.
///
/// Copies of an image stay together. So do the lines of a page, if there are at least as many pages as folds.
pub fn hold_out_fold(lines: Vec<Line>, folds: usize, fold: usize) -> Option<(Vec<Line>, Vec<Line>)> {
    let groups = Groups::at_least(folds, &lines);
    let mut largest_first: Vec<&[Member]> = groups.iter().collect();
    largest_first.sort_by_key(|group| Reverse(group.len()));
    let mut parts: Vec<Vec<&Member>> = vec![Vec::new(); folds];
    for group in largest_first {
        parts.iter_mut().min_by_key(|part| part.len())?.extend(group);
    }
    if parts.iter().any(Vec::is_empty) {
        return None;
    }
    Some(divide(lines, parts.get(fold)?))
}

/// A hash of the name and the number of a line's page, or else of its pixels. It does not depend on the page's lines, so a page stays on its
/// side when more of it is transcribed.
fn page_hash(line: &Line) -> Option<u64> {
    let Some(page) = line.origin().page() else { return line.cut_from() };
    let name = Path::new(line.origin().path()).file_stem().unwrap_or_default();
    Some(XxHash3_64::oneshot_with_seed(page.into(), name.as_encoded_bytes()))
}

/// Returns `(training, held out)`. The lines of each side keep their order.
fn divide(mut lines: Vec<Line>, chosen: &[&Member]) -> (Vec<Line>, Vec<Line>) {
    let mut is_chosen = vec![false; lines.len()];
    for member in chosen {
        is_chosen[member.line] = true;
    }
    // This takes the lines out in place, so that a large set is not held twice.
    let mut is_chosen = is_chosen.into_iter();
    let held_out = lines.extract_if(.., |_| is_chosen.next() == Some(true)).collect();
    (lines, held_out)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use ocrtrain_files::Origin;
    use ocrtrain_image::Image;
    use ocrtrain_text::Order;

    use super::*;

    /// Distinct images, each with its number as its text.
    fn lines(count: u32) -> Vec<Line> {
        let line = |number: u32| {
            let image = Image::grey(4, number.to_le_bytes().into()).unwrap();
            Line::new(&image, &number.to_string(), Order::Logical, Origin::file(Path::new("line.png"))).unwrap()
        };
        (0..count).map(line).collect()
    }

    /// The numbers of the lines that are held out.
    fn held_out(lines: Vec<Line>, share: f64) -> HashSet<u32> {
        let (_, held_out) = hold_out_by_lot(lines, share);
        held_out.iter().map(|line| line.text().parse().unwrap()).collect()
    }

    #[test]
    fn new_lines_move_no_old_one_and_the_share_is_met_on_average() {
        let of_all = held_out(lines(3000), 0.1);
        assert!((250..350).contains(&of_all.len()));
        for count in [60, 61, 200, 1000] {
            let expected = of_all.iter().copied().filter(|&number| number < count).collect();
            assert_eq!(held_out(lines(count).into_iter().rev().collect(), 0.1), expected, "{count}");
        }
    }

    #[test]
    fn the_smallest_sets_keep_lines_on_both_sides() {
        assert!(held_out(lines(9), 0.1).is_empty());
        assert!(held_out(lines(100), 0.0).is_empty());
        for (count, share) in [(10, 0.1), (100, 0.01), (2, 0.5), (3, 0.9)] {
            assert!((1..count as usize).contains(&held_out(lines(count), share).len()), "{count} {share}");
        }
    }

    #[test]
    fn every_line_is_in_one_fold_with_its_copies() {
        let with_copies = [lines(21), lines(2)].concat();
        let mut seen = Vec::new();
        for fold in 0..4 {
            let (training, held_out) = hold_out_fold(with_copies.clone(), 4, fold).unwrap();
            assert!((5..=6).contains(&held_out.len()) && training.len() + held_out.len() == 23);
            assert!(held_out.iter().all(|line| !training.contains(line)));
            seen.extend(held_out);
        }
        assert!(seen.len() == 23 && with_copies.iter().all(|line| seen.contains(line)));
        assert!(hold_out_fold(lines(3), 4, 0).is_none());
    }

    #[test]
    fn an_exact_share_is_exact_and_keeps_copies_together() {
        assert_eq!(hold_out_share(lines(50), 1.0 - 0.9).1.len(), 5);
        let (training, held_out) = hold_out([lines(50), lines(50)].concat());
        assert_eq!(held_out.len(), 10);
        assert!(held_out.iter().all(|line| !training.contains(line)));
    }
}
