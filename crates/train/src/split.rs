//! Chooses the lines to hold out.

use std::path::Path;

use foldhash::HashMap;
use ocrtrain_data::Line;
use rayon::prelude::*;
use twox_hash::XxHash3_64;

/// Splits off about a tenth of the lines, or none of fewer than ten: `(training, held out)`.
///
/// Copies of an image stay on one side. So do the lines of a page, which share its type, paper and words, unless there
/// is only one page. The choice depends only on the images, so it is the same for every seed.
pub fn hold_out(lines: Vec<Line>) -> (Vec<Line>, Vec<Line>) {
    hold_out_share(lines, 0.1)
}

/// The same for any share of the lines. It meets the share closely, so new lines can move old ones to the other side.
pub fn hold_out_share(lines: Vec<Line>, share: f64) -> (Vec<Line>, Vec<Line>) {
    // A share such as 1 - 0.9 falls just short of what it means.
    let wanted = (lines.len() as f64 * share + 1e-6) as usize;
    let (members, _) = grouped(&lines);
    let mut groups: Vec<&[Member]> = members.chunk_by(|a, b| a.group == b.group).collect();
    let mut is_held_out = vec![false; lines.len()];
    let mut take = |group: &[Member]| group.iter().map(|member| is_held_out[member.line] = true).count();
    let mut taken = 0;
    groups.retain(|group| {
        let fits = taken + group.len() <= wanted;
        taken += if fits { take(group) } else { 0 };
        !fits
    });
    // Every page may be larger than the share.
    if let Some(smallest) =
        groups.iter().min_by_key(|group| group.len()).filter(|_| 2 * taken < wanted && groups.len() > 1)
    {
        take(smallest);
    }
    divide(lines, is_held_out)
}

/// Splits off about this share of the lines, so that adding or removing lines moves no other: `(training, held out)`.
///
/// Lines stay together as in [`hold_out`]. Each page, or each image that is on none, draws its own lot. So the share
/// is met only on average. Lots cannot settle the smallest sets, where lines may still move: if the share comes to less
/// than a line, none is held out, and otherwise at least one page or image is, but never most of what should be trained on.
pub fn hold_out_by_lot(lines: Vec<Line>, share: f64) -> (Vec<Line>, Vec<Line>) {
    let wanted = lines.len() as f64 * share + 1e-6;
    let most = (lines.len() as f64 + wanted) / 2.0;
    let (members, by_page) = grouped(&lines);
    let lot_of = |group: &[Member]| {
        let pages = group.iter().filter_map(|member| page_lot(&lines[member.line])).filter(|_| by_page);
        pages.min().unwrap_or(group[0].group.0)
    };
    let groups = members.chunk_by(|a, b| a.group == b.group);
    let mut groups: Vec<(u64, &[Member])> = groups.map(|group| (lot_of(group), group)).collect();
    groups.sort_by_key(|&(lot, _)| lot);

    let mut is_held_out = vec![false; lines.len()];
    let mut taken = 0;
    for (lot, group) in groups {
        let is_drawn = (lot as f64) < share * u64::MAX as f64;
        if wanted >= 1.0 && (is_drawn || taken == 0) && (taken + group.len()) as f64 <= most {
            group.iter().for_each(|member| is_held_out[member.line] = true);
            taken += group.len();
        }
    }
    divide(lines, is_held_out)
}

/// It depends on the page's name and number, and not on its lines, so that more of a page can be transcribed.
fn page_lot(line: &Line) -> Option<u64> {
    let name = Path::new(line.origin().path()).file_stem().unwrap_or_default();
    Some(XxHash3_64::oneshot_with_seed(line.origin().page()?.into(), name.as_encoded_bytes()))
}

/// The lines in their groups, and whether those are pages.
fn grouped(lines: &[Line]) -> (Vec<Member>, bool) {
    let by_page = members(lines, true);
    if by_page.iter().any(|member| member.group != by_page[0].group) {
        (by_page, true)
    } else {
        (members(lines, false), false)
    }
}

fn divide(mut lines: Vec<Line>, is_held_out: Vec<bool>) -> (Vec<Line>, Vec<Line>) {
    let mut is_held_out = is_held_out.into_iter();
    let held_out = lines.extract_if(.., |_| is_held_out.next() == Some(true)).collect();
    (lines, held_out)
}

struct Member {
    /// The same for lines that must stay together: the image's hash and the index of one of them.
    group: (u64, usize),
    line: usize,
}

/// All lines, group after group, in an order that is scrambled by their images.
fn members(lines: &[Line], by_page: bool) -> Vec<Member> {
    fn root(parents: &mut [usize], mut line: usize) -> usize {
        while parents[line] != line {
            parents[line] = parents[parents[line]];
            line = parents[line];
        }
        line
    }
    let mut parents: Vec<usize> = (0..lines.len()).collect();
    let (mut images, mut pages) = (HashMap::default(), HashMap::default());
    for (index, line) in lines.iter().enumerate() {
        let same_page = line
            .origin()
            .page()
            .filter(|_| by_page)
            .map(|page| *pages.entry((line.origin().path(), page)).or_insert(index));
        for other in same_page.into_iter().chain([*images.entry(line.image_hash()).or_insert(index)]) {
            let (ours, theirs) = (root(&mut parents, index), root(&mut parents, other));
            parents[ours] = theirs;
        }
    }
    let member = |line| {
        let root = root(&mut parents, line);
        Member { group: (lines[root].image_hash(), root), line }
    };
    let mut members: Vec<Member> = (0..lines.len()).map(member).collect();
    members.par_sort_unstable_by_key(|member| member.group);
    members
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use ocrtrain_data::{Image, Origin};
    use ocrtrain_text::Order;

    use super::*;

    fn lines(count: u32) -> Vec<Line> {
        let line = |number: u32| {
            let image = Image::grey(4, number.to_le_bytes().into()).unwrap();
            Line::new(&image, &number.to_string(), Order::Logical, Origin::file(Path::new("line.png"))).unwrap()
        };
        (0..count).map(line).collect()
    }

    fn held_out(lines: Vec<Line>, share: f64) -> HashSet<u32> {
        hold_out_by_lot(lines, share).1.iter().map(|line| line.text().parse().unwrap()).collect()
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
        assert!(held_out(lines(9), 0.1).is_empty() && held_out(lines(100), 0.0).is_empty());
        for (count, share) in [(10, 0.1), (100, 0.01), (2, 0.5), (3, 0.9)] {
            assert!((1..count as usize).contains(&held_out(lines(count), share).len()), "{count} {share}");
        }
    }

    #[test]
    fn an_exact_share_is_exact_and_keeps_copies_together() {
        assert_eq!(hold_out_share(lines(50), 1.0 - 0.9).1.len(), 5);
        let (training, held_out) = hold_out([lines(50), lines(50)].concat());
        assert!(held_out.len() == 10 && held_out.iter().all(|line| !training.contains(line)));
    }
}
