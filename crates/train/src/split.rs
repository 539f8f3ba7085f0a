//! Chooses the lines to hold out.

use foldhash::HashMap;
use ocrtrain_data::Line;
use rayon::prelude::*;

/// Splits off about a tenth of the lines, or none of fewer than ten: `(training, held out)`.
///
/// Copies of an image stay on one side. So do the lines of a page, which share its type, paper and words, unless there
/// is only one page. The choice depends only on the images, so it is the same for every seed.
pub fn hold_out(lines: Vec<Line>) -> (Vec<Line>, Vec<Line>) {
    hold_out_share(lines, 0.1)
}

/// The same for any share of the lines.
pub fn hold_out_share(mut lines: Vec<Line>, share: f64) -> (Vec<Line>, Vec<Line>) {
    // A share such as 1 - 0.9 falls just short of what it means.
    let wanted = (lines.len() as f64 * share + 1e-6) as usize;
    let has_several = |members: &Vec<Member>| members.iter().any(|member| member.group != members[0].group);
    let members = Some(members(&lines, true)).filter(has_several).unwrap_or_else(|| members(&lines, false));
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
